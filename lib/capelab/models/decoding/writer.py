"""Generating through a memo, with a model that is loaded only if it is needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from typing import Any

from capelab.common.errors import StudyError
from capelab.common.memo import Memo, Store, uncached
from capelab.models.checkpoint import generation_settings, load_config, load_tokenizer, within_memory
from capelab.models.decoding.chat import ALWAYS_THINKS, check_chat_model
from capelab.models.decoding.generate import Decoding, Generator, Loadable, Steer, choose_engine
from capelab.models.decoding.sampling import Sampling
from capelab.models.memory import return_freed_memory


@dataclass
class Writer:
    """Generates from a model that is loaded on first use, so not at all if the memo has every text.

    It writes one text for each input. With `sampling`, it draws a list of them instead, from `seed`.
    """

    weights: Loadable
    source_tokens: int
    decoding: Decoding
    label: str
    _memo: Memo = uncached
    sampling: Sampling | None = None
    seed: int = 0
    states: Store | None = None  # where to keep the encoder's states, if anywhere
    steer: Steer | None = None

    @property
    def engine(self) -> str:
        if self.sampling or self.states or self.steer:
            return "transformers"
        return choose_engine(load_config(self.weights.origin), generation_settings(self.weights.origin))

    @cached_property
    def _model(self) -> Generator:
        return_freed_memory()
        if not load_config(origin := self.weights.origin).is_encoder_decoder:
            check_chat_model(origin)
        # A model in memory may have settings that its origin lacks, so it must qualify for CTranslate2 by itself.
        engine = None if self.engine == "ctranslate2" else self.engine
        model, tokenizer = self.weights.load(), load_tokenizer(origin)
        return Generator(model, tokenizer, self.source_tokens, self.decoding, engine, self.states, self.steer)

    def __call__(self, texts: Sequence[str]) -> list[Any]:
        # The versions count, because a release can change what is written. Transformers loads the model for either.
        versions = {name: metadata.version(name) for name in (self.engine, "transformers")}
        drawing = [repr(self.sampling), self.seed] if self.sampling else []
        key = ["summary", 4, self.weights.fingerprint, versions, self.source_tokens, repr(self.decoding), *drawing]
        return self._memo(self.label, key, texts, self._write, 32 if self.sampling else 128)

    @within_memory("Choose a smaller model or fewer beams")
    def _write(self, texts: list[str]) -> list[Any]:
        if self.sampling:
            return self._model.sample(texts, self.sampling, self.seed)
        written = self._model(texts)
        if any(text.startswith("<think>") for text in written):  # not every template shows that it will
            raise StudyError(f"{self.weights.origin.name} {ALWAYS_THINKS}")
        return written
