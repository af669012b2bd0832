"""A summarizer as a value: weights, the way they are used, and what went into them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.memo import Store, uncached
from capelab.common.stats import shuffled
from capelab.models import parallel
from capelab.models.adapters import Adapted, add_lora, as_adapted
from capelab.models.checkpoint import Checkpoint, empty_model, load_tokenizer, save_model
from capelab.models.decoding.chat import fitting_ends
from capelab.models.decoding.generate import Decoding, Loadable, Steer
from capelab.models.decoding.sampling import Sampling
from capelab.models.decoding.writer import Writer
from capelab.models.memory import return_freed_memory
from capelab.models.states import reuse_states
from capelab.models.training.optimize import training_precision
from capelab.models.training.train import Batch, Example, Preference, Training, encode, fine_tune


@dataclass(frozen=True)
class Usage:
    """How a model is prompted, trained and decoded. Training gives it `vocabulary` tokens, so that it can be merged."""

    prompt: str
    source_tokens: int
    vocabulary: int
    training: Training
    decoding: Decoding
    seed: int
    repeat: int = 0  # another number gives another order of batches

    @property
    def batch_seed(self) -> int:
        return self.seed + self.repeat

    @property
    def around(self) -> tuple[str, str]:
        """The prompt's text before the document, and after it. A prompt with no `{document}` all goes before."""
        before, place, after = self.prompt.partition("{document}")
        return (before if place else f"{before} ").lstrip(), after.rstrip()

    def prompted(self, document: str) -> str:
        before, after = self.around
        return f"{before}{document}{after}".strip()


@dataclass(frozen=True)
class History:
    """What went into a system: each training's seconds, by its weights; what chose its data; and in what precision."""

    trainings: Mapping[str, float] = field(default_factory=dict)
    chosen_by: frozenset[str] = frozenset()
    precisions: frozenset[str] = frozenset()

    def __or__(self, other: History) -> History:
        trainings = {**self.trainings, **other.trainings}
        return History(trainings, self.chosen_by | other.chosen_by, self.precisions | other.precisions)

    @property
    def precision(self) -> str:
        """`bf16` or `fp32`, both if the trainings differ, and empty if nothing was trained."""
        return " ".join(sorted(self.precisions))


@dataclass(frozen=True)
class Summarizer:
    """Cheap to make and to pass around: the weights are loaded only for work that the store has not seen."""

    weights: Loadable
    usage: Usage
    store: Store = field(compare=False, repr=False)
    history: History = field(default=History(), compare=False, repr=False)

    def using(self, **changes: Any) -> Summarizer:
        """The same weights, with some fields of their `Usage` changed."""
        return replace(self, usage=replace(self.usage, **changes))

    def load(self) -> Any:
        """The transformers model, in fp32."""
        return self.weights.load()

    @property
    def tokenizer(self) -> Any:
        return load_tokenizer(self.weights.origin)

    @property
    def room(self) -> int:
        """The tokens that a document and the text before it may take. One is spared for the joint with the rest."""
        _, after = self.usage.around
        return self.usage.source_tokens - (len(self.tokenizer.tokenize(after)) + 1 if after else 0)

    def summarize(self, documents: Iterable[str], steer: Steer | None = None) -> list[str]:
        """A summary of each document. What a function has steered is not cached, since the function may be edited."""
        return self._write(documents, f"summarizing, {self.weights.name}", steer=steer)

    def sample(self, documents: Iterable[str], sampling: Sampling) -> list[list[str]]:
        """Several summaries of each document, drawn at random."""
        return self._write(documents, "sampling", sampling)

    def fine_tune(self, pairs: pd.DataFrame, name: str = "model", chosen_by: str = "") -> Summarizer:
        """A copy, trained further on the pairs' `document` and `summary`. The name is only for showing.

        A `skipped` column holds spans of the summary that the loss leaves out. With a `rejected` column, the model
        learns by DPO to prefer the summary to that. `chosen_by` is the metric that picked the pairs, if one did.
        """
        for column in ("id", "document", "summary"):
            if column not in pairs or pairs[column].isna().any():
                raise StudyError(f"Every pair to train on needs a value in the column {column}.")
        usage, texts = self.usage, hashlib.sha256()
        for example in (examples := self._examples(shuffled(pairs, usage.seed))):
            texts.update(json.dumps(example).encode())
        recipe = [usage.source_tokens, repr(usage.training), usage.batch_seed, usage.vocabulary]
        recipe += ["frozen encoder"] if usage.training.frozen_encoder else []
        key = ["fine-tune", 3, self.weights.fingerprint, texts.hexdigest(), *recipe]
        with self.store.metered() as meter:
            trained = Checkpoint(name, *self.store.model(key, partial(self._train, examples, name)))
        metrics = frozenset([chosen_by] if chosen_by else [])
        added = History({trained.fingerprint: meter.seconds}, metrics, frozenset([training_precision()]))
        tuned = self.with_adapter(trained) if trained.is_adapter else replace(self, weights=trained)
        return replace(tuned, history=self.history | added)

    def with_adapter(self, adapter: Checkpoint) -> Summarizer:
        start = as_adapted(self.weights)
        assert start, "an adapter goes on a checkpoint, or on other adapters"
        return replace(self, weights=Adapted(start.origin, (*start.terms, (adapter, 1.0)), adapter.name))

    def encode(self, pairs: pd.DataFrame) -> Batch:
        """The pairs as the one batch that training would make of them."""
        limits = self.usage.source_tokens, self.usage.training.summary_tokens
        return encode(empty_model(self.weights.origin), self.tokenizer, list(self._examples(pairs)), *limits)

    def trainable(self) -> Any:
        """The transformers model as a training starts from it: only what is to be trained needs a gradient."""
        model, usage, training = self.load(), self.usage, self.usage.training
        if usage.vocabulary != model.config.vocab_size:  # BART's summarizers lack its last token, the mask
            model.resize_token_embeddings(usage.vocabulary)
        if training.frozen_encoder:
            model.get_encoder().requires_grad_(False)  # with the embeddings, and an output layer that is tied to them
        rank = training.lora_rank
        return add_lora(model, rank, usage.batch_seed, training.frozen_encoder) if rank else model

    def train(self, model: Any, pairs: pd.DataFrame) -> list[float]:
        """Train a model from `trainable` in place, with no cache, and return each step's loss."""
        recipe = self.usage.source_tokens, self.usage.training, self.usage.batch_seed
        return fine_tune(model, self.tokenizer, self._examples(pairs), *recipe)

    @property
    def losses(self) -> list[float]:
        """The loss at each step of the fine-tuning that made this model."""
        newest = self.weights.terms[-1][0] if isinstance(self.weights, Adapted) else self.weights.origin
        return list(json.loads((newest.folder / "losses.json").read_bytes()))

    def _train(self, examples: _Examples, name: str, folder: Path, scratch: Path) -> None:
        return_freed_memory()
        model, usage = self.trainable(), self.usage
        if usage.training.frozen_encoder:
            reuse_states(model, self.store)
        recipe = (usage.source_tokens, usage.training, usage.batch_seed)
        losses = fine_tune(model, self.tokenizer, examples, *recipe, scratch / "state.pt", f"training the {name}")
        save_model(model, self.tokenizer, folder)
        if parallel.is_first():
            (folder / "losses.json").write_text(json.dumps(losses), encoding="utf-8")

    def _write(
        self, documents: Iterable[str], label: str, sampling: Sampling | None = None, steer: Steer | None = None
    ) -> list[Any]:
        texts = list(documents)  # one text would give its letters, and a table the names of its columns
        if isinstance(documents, str | pd.DataFrame) or not all(isinstance(text, str) for text in texts):
            raise StudyError('Give a list of documents, such as [text] or pairs["document"], with none missing.')
        usage, memo = self.usage, uncached if steer else self.store.map
        write = Writer(
            self.weights, usage.source_tokens, usage.decoding, label, memo, sampling, usage.seed, steer=steer
        )
        if usage.training.frozen_encoder and empty_model(self.weights.origin).config.is_encoder_decoder:
            write.states = self.store
        return write([usage.prompted(document) for document in self._fitted(texts)])

    def _fitted(self, documents: Iterable[str]) -> Iterable[str]:
        """An input is cut at its end. So where the prompt goes on after the document, the document is cut first."""
        _, after = self.usage.around
        return visible(self, documents) if after else documents

    def _examples(self, pairs: pd.DataFrame) -> _Examples:
        return _Examples(pairs.assign(document=self._fitted(pairs["document"])), self.usage)


def visible(model: Summarizer, documents: Iterable[str]) -> list[str]:
    """The part of each document that fits in the model's input, beside the prompt."""
    limit, (before, _) = model.room, model.usage.around
    texts = [(before + document.strip()).strip() for document in documents]
    key = ["visible", 2, model.weights.origin.fingerprint, limit]
    ends = model.store.map("tokenizing", key, texts, partial(fitting_ends, model.tokenizer, limit=limit), 512)
    return [text[len(before) : end] for text, end in zip(texts, ends, strict=True)]


@dataclass(frozen=True)
class _Examples(Sequence[Any]):
    """A frame's rows as examples, made one at a time so that a large corpus is never a Python list."""

    pairs: pd.DataFrame
    usage: Usage

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, position: Any) -> Any:
        row = self.pairs.iloc[position]
        source = self.usage.prompted(row["document"])
        if "rejected" in row:
            return Preference(source, row["summary"], row["rejected"])
        return Example(source, row["summary"], row.get("skipped", ()))
