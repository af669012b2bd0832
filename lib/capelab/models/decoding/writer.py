"""Generating through a memo, with a model that is loaded only if it is needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from capelab.common.errors import StudyError
from capelab.common.memo import Memo, forgetful
from capelab.models.checkpoint import generation_settings, load_config, load_tokenizer
from capelab.models.decoding.chat import ALWAYS_THINKS
from capelab.models.decoding.generate import Decoding, Generator, Loadable, choose_engine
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
    _memo: Memo = forgetful
    sampling: Sampling | None = None
    seed: int = 0

    @cached_property
    def _model(self) -> Generator:
        return_freed_memory()
        settings = self.source_tokens, self.decoding, "transformers" if self.sampling else None
        return Generator(self.weights.load(), load_tokenizer(self.weights.origin), *settings)

    def __call__(self, texts: Sequence[str]) -> list[Any]:
        origin, fingerprint = self.weights.origin, self.weights.fingerprint
        settings = self.source_tokens, repr(self.decoding)
        if self.sampling:
            key = ["samples", 2, fingerprint, *settings, repr(self.sampling), self.seed]
        else:
            engine = choose_engine(load_config(origin), generation_settings(origin))
            key = ["summary", 3, fingerprint, engine, *settings]
        return self._memo(self.label, key, texts, self._write, 32 if self.sampling else 128)

    def _write(self, texts: list[str]) -> list[Any]:
        if self.sampling:
            return self._model.sample(texts, self.sampling, self.seed)
        written = self._model(texts)
        if any(text.startswith("<think>") for text in written):  # not every template shows that it will
            raise StudyError(f"{self.weights.origin.name} {ALWAYS_THINKS}")
        return written
