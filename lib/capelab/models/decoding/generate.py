"""Batched text generation: CTranslate2 in fp32 on a CPU, transformers elsewhere."""

import importlib.util
import math
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from capelab.common.memo import Store
from capelab.models.checkpoint import (
    Checkpoint,
    best_device,
    generation_settings,
    load_config,
    load_tokenizer,
    sorted_batches,
)
from capelab.models.decoding import chat, shortcuts
from capelab.models.decoding.sampling import Sampling, seed_of
from capelab.models.states import reuse_states

# The architectures whose CTranslate2 output the tests compare with transformers.
_CONVERTIBLE = {"t5", "bart"}
# A model's own generation settings that only `generate` follows, each with the value that turns it off.
_ONLY_IN_TRANSFORMERS: dict[str, Any] = {
    "repetition_penalty": 1,
    "encoder_repetition_penalty": 1,
    "encoder_no_repeat_ngram_size": 0,
    "suppress_tokens": [],
    "begin_suppress_tokens": [],
    "bad_words_ids": [],
    "sequence_bias": [],
    "exponential_decay_length_penalty": None,
}
_BATCH_TOKENS = 16_384  # source tokens, times the number of beams
_CHAT_BATCH_TOKENS = 8_192  # fewer, since every layer keeps each prompt
_GPU_BYTES = 2**32  # a GPU takes that many tokens for each such part of its free memory
_WORKERS = 2  # one step is too small to keep several threads busy, so two batches run side by side

# Changes the logits of the next token, given the input's tokens. Both tensors have a row for each text being written.
Steer = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Decoding:
    """How a summary is generated. Lengths count generated tokens."""

    beams: int = field(default=1, metadata={"ge": 1})
    min_tokens: int = field(default=0, metadata={"ge": 0})
    max_tokens: int = field(default=64, metadata={"ge": 2})
    length_penalty: float = 1.0
    no_repeat_ngram: int = field(default=0, metadata={"ge": 0})

    def __post_init__(self) -> None:
        if self.min_tokens > self.max_tokens:
            raise ValueError(f"min_tokens is {self.min_tokens}, which is above max_tokens, {self.max_tokens}")

    def generation_options(self) -> dict[str, Any]:
        """The same settings, as transformers names them."""
        options: dict[str, Any] = {
            "do_sample": False,
            "use_cache": True,  # which Trainer turns off in the models that it saves
            "num_beams": self.beams,
            "num_return_sequences": 1,
            "min_new_tokens": self.min_tokens,
            "max_new_tokens": self.max_tokens,
            "no_repeat_ngram_size": self.no_repeat_ngram,
        }
        if self.beams > 1:
            options |= {"length_penalty": self.length_penalty, "early_stopping": True}
        return options


class Loadable(Protocol):
    """A checkpoint, or a recipe for a model. Its tokenizer and architecture are those of `origin`."""

    @property
    def name(self) -> str: ...

    @property
    def origin(self) -> Checkpoint: ...

    @property
    def fingerprint(self) -> str: ...

    def load(self) -> Any: ...


def _special_settings(generation: Any) -> set[str]:
    return {name for name, off in _ONLY_IN_TRANSFORMERS.items() if getattr(generation, name, None) not in (None, off)}


def _is_plain(config: Any, generation: Any) -> bool:
    return config.model_type in _CONVERTIBLE and not _special_settings(generation)


def choose_engine(config: Any, generation: Any) -> str:
    """The engine that decodes this architecture, with these generation settings, on this machine."""
    usable = best_device() == "cpu" and importlib.util.find_spec("ctranslate2") is not None
    return "ctranslate2" if usable and _is_plain(config, generation) else "transformers"


def saved_options(checkpoint: Checkpoint, decoding: Decoding) -> dict[str, Any]:
    """The generation settings with which plain transformers writes what a `Generator` does."""
    options = decoding.generation_options()
    if not load_config(checkpoint).is_encoder_decoder:
        options["eos_token_id"] = chat.stop_tokens(load_tokenizer(checkpoint), generation_settings(checkpoint))
    return options


class Generator:
    """Turns texts into generated texts with one model. With `states`, it takes that model over for decoding alone."""

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        source_tokens: int,
        decoding: Decoding,
        engine: str | None = None,
        states: Store | None = None,
        steer: Steer | None = None,
    ) -> None:
        self._tokenizer = tokenizer
        self._steer = steer
        self._source_tokens = source_tokens
        self._decoding = decoding
        self._is_chat = not model.config.is_encoder_decoder
        self._options = decoding.generation_options()
        if self._is_chat:
            stops = chat.stop_tokens(tokenizer, model.generation_config)
            self._options |= {"eos_token_id": stops, "pad_token_id": stops[0]}
        self._can_answer = self._is_chat and _special_settings(model.generation_config) <= {"repetition_penalty"}
        self.engine = engine or choose_engine(model.config, model.generation_config)
        self._forced_first = model.generation_config.forced_bos_token_id
        self._forces_end = model.generation_config.forced_eos_token_id is not None
        self._model = _convert(model, tokenizer) if self.engine == "ctranslate2" else model.to(best_device())
        self._batch_tokens = (_CHAT_BATCH_TOKENS if self._is_chat else _BATCH_TOKENS) * _gpu_scale()
        is_plain = _is_plain(model.config, model.generation_config)
        self._is_greedy = bool(states or steer) and decoding.beams == 1 and is_plain
        if states:
            reuse_states(model, states)
        if states and model.config.model_type == "t5":
            shortcuts.attend_to_states(model)
            self._batch_tokens *= 2

    def __call__(self, texts: Sequence[str]) -> list[str]:
        sources = self._sources(texts)
        if self.engine == "ctranslate2":
            return self._texts(self._translate(sources))
        return self._texts(self._in_batches(sources, self._decoding.beams, self._search))

    def sample(self, texts: Sequence[str], sampling: Sampling, seed: int) -> list[list[str]]:
        """Several outputs for each text. The engine must be transformers."""
        draw = partial(self._draw, sampling=sampling, seed=seed)
        return list(map(self._texts, self._in_batches(self._sources(texts), sampling.samples, draw)))

    def _sources(self, texts: Sequence[str]) -> list[list[int]]:
        if self._is_chat:
            return chat.prompt_tokens(self._tokenizer, texts, self._source_tokens)
        return list(self._tokenizer(list(texts), truncation=True, max_length=self._source_tokens)["input_ids"])

    def _texts(self, generated: list[list[int]]) -> list[str]:
        return [self._tokenizer.decode(tokens, skip_special_tokens=True).strip() for tokens in generated]

    def _in_batches(self, sources: list[list[int]], rows_each: int, work: Callable[..., list[Any]]) -> list[Any]:
        """`work`'s result for each source. Where a batch is too large for a GPU, it goes on with smaller ones."""
        import torch

        results: dict[int, Any] = {}
        while left := [position for position in range(len(sources)) if position not in results]:
            first = next(sorted_batches([len(sources[each]) for each in left], self._batch_tokens // rows_each))
            batch = [left[each] for each in first]
            try:
                results |= zip(batch, work([sources[position] for position in batch]), strict=True)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self._batch_tokens //= 2
        return [results[position] for position in range(len(sources))]

    def _search(self, sources: list[list[int]]) -> list[list[int]]:
        if self._can_answer and self._decoding.beams == 1 and not self._steer:
            return chat.answer(self._model, sources, 1, lambda logits, _: logits.argmax(-1), self._options)
        loop = {"custom_generate": shortcuts.greedy} if self._is_greedy else {}
        return self._generate(sources, self._options | loop)

    def _draw(self, sources: list[list[int]], sampling: Sampling, seed: int) -> list[list[list[int]]]:
        import torch

        each = sampling.samples
        if self._can_answer:
            answers = chat.answer(self._model, sources, each, sampling.chooser(sources, seed), self._options)
            return [answers[start : start + each] for start in range(0, len(answers), each)]
        drawn = []
        for source in sources:
            torch.manual_seed(seed_of(source, seed))
            drawn.append(self._generate([source], self._options | sampling.generation_options()))
        return drawn

    def _generate(self, sources: list[list[int]], options: dict[str, Any]) -> list[list[int]]:
        """A chat model's prompt is given as vectors, so that no rule against repeating can count its tokens."""
        import torch

        model = self._model
        tokens, mask = (each.to(model.device) for each in chat.padded(sources, "left" if self._is_chat else "right"))
        if steer := self._steer:  # a row's padding repeats its own tokens, so that its batch does not matter
            read = tokens.where(mask.bool(), tokens.gather(1, mask.argmax(1, keepdim=True)))
            read = read.repeat_interleave(self._decoding.beams, 0)
            options = options | {"logits_processor": [lambda _, logits: steer(read, logits)]}
        with torch.inference_mode():
            inputs = {"inputs_embeds": model.get_input_embeddings()(tokens)} if self._is_chat else {"input_ids": tokens}
            return [row.tolist() for row in model.generate(**inputs, attention_mask=mask, **options)]

    def _translate(self, sources: list[list[int]]) -> list[list[int]]:
        as_tokens, settings = self._tokenizer.convert_ids_to_tokens, self._decoding
        prefix = None if self._forced_first is None else [as_tokens([self._forced_first])] * len(sources)
        results = self._model.translate_batch(
            [as_tokens(source) for source in sources],
            target_prefix=prefix,
            max_batch_size=_batch_size(sources, settings.beams),
            max_input_length=0,
            beam_size=settings.beams,
            length_penalty=settings.length_penalty,
            no_repeat_ngram_size=settings.no_repeat_ngram,
            min_decoding_length=settings.min_tokens,
            max_decoding_length=settings.max_tokens - self._forces_end,  # transformers spends the last on its end mark
        )
        return [self._tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]


def _gpu_scale() -> int:
    import torch

    return max(1, int(torch.cuda.mem_get_info()[0]) // _GPU_BYTES) if best_device() == "cuda" else 1


def _batch_size(sources: list[list[int]], beams: int) -> int:
    """A batch for each worker, as large as memory allows: every step reads all the weights, however few its rows."""
    fitting = _BATCH_TOKENS // (beams * max(map(len, sources)))
    return max(1, min(fitting, math.ceil(len(sources) / _WORKERS)))


def _convert(model: Any, tokenizer: Any) -> Any:
    """A CTranslate2 translator for a model in memory. Nothing stays on disk."""
    import ctranslate2
    import torch

    class InMemory(ctranslate2.converters.TransformersConverter):
        def load_model(self, *_: Any, **__: Any) -> Any:
            return model

        def load_tokenizer(self, *_: Any, **__: Any) -> Any:
            return tokenizer

    # The converter expects this attribute of BART, whose layers always normalise afterwards.
    if model.config.model_type == "bart":
        model.config.normalize_before = False
    with tempfile.TemporaryDirectory() as folder:
        model.config.save_pretrained(folder)
        converted = InMemory(folder).convert(f"{folder}/converted")
        threads = torch.get_num_threads()
        workers = min(_WORKERS, threads)
        translator = ctranslate2.Translator(
            converted, compute_type="float32", inter_threads=workers, intra_threads=threads // workers
        )
    torch.set_num_threads(threads)  # the two libraries can share one OpenMP, and CTranslate2 has just lowered it
    return translator
