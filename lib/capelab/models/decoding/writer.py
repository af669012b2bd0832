"""Generating through a memo, with a model that is loaded only if it is needed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from capelab.common.memo import Memo, forgetful, stated
from capelab.models.checkpoint import generation_settings, load_config, load_tokenizer
from capelab.models.decoding.generate import Decoding, Generator, Loadable, choose_engine
from capelab.models.decoding.sampling import Sampling
from capelab.models.memory import return_freed_memory


class Writer:
    """Generates from a model that is loaded on first use, so not at all if the memo has every text."""

    def __init__(
        self, model: Loadable, source_tokens: int, decoding: Decoding, label: str, memo: Memo = forgetful
    ) -> None:
        self._source = model
        self._settings = (source_tokens, decoding)
        self._label = label
        self._memo = memo

    @cached_property
    def _model(self) -> Generator:
        return_freed_memory()
        return Generator(self._source.load(), load_tokenizer(self._source.origin), *self._settings)

    def __call__(self, texts: Sequence[str]) -> list[str]:
        engine = choose_engine(load_config(self._source.origin), generation_settings(self._source.origin))
        source_tokens, decoding = self._settings
        key = ["summary", 2, self._source.fingerprint, engine, source_tokens, stated(decoding)]
        return self._memo(self._label, key, texts, self._write, 128)

    def _write(self, texts: list[str]) -> list[str]:
        return self._model(texts)


class Sampler:
    """Like `Writer`, but it draws several texts for each input. They are cached together, a small chunk at a time."""

    def __init__(
        self, model: Loadable, source_tokens: int, decoding: Decoding, sampling: Sampling, seed: int, memo: Memo
    ) -> None:
        self._source = model
        self._settings = (source_tokens, decoding)
        self._drawing = (sampling, seed)
        self._memo = memo

    @cached_property
    def _model(self) -> Generator:
        return_freed_memory()
        return Generator(self._source.load(), load_tokenizer(self._source.origin), *self._settings, "transformers")

    def __call__(self, texts: Sequence[str]) -> list[list[str]]:
        (source_tokens, decoding), (sampling, seed) = self._settings, self._drawing
        key = ["samples", 1, self._source.fingerprint, source_tokens, stated(decoding), stated(sampling), seed]
        return self._memo("sampling", key, texts, self._sample, 32)

    def _sample(self, texts: list[str]) -> list[list[str]]:
        return self._model.sample(texts, *self._drawing)
