"""Vectors for the words of a claim, from an encoder that reads it after its evidence."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from capelab.common.memo import Memo, uncached
from capelab.common.text import word_spans
from capelab.models.checkpoint import best_device, load_tokenizer
from capelab.models.judges.nli import MAX_TOKENS, NLIModel, Pair, load_classifier, pair_batches

Span = Sequence[int]


def tapped_layers(config: Any) -> list[int]:
    """A third of the way up, two thirds, and the top. Lower layers know the word, and upper ones its support."""
    return [round(config.num_hidden_layers * third / 3) for third in (1, 2, 3)]


def word_vectors(
    model: Any, tokenizer: Any, pairs: Sequence[Pair], spans: Sequence[Sequence[Span]]
) -> Iterator[tuple[int, Any]]:
    """For each pair, in no set order: its position, and a row for each of its claim's [start, end) spans.

    A row is the tapped layers' states at the word's last piece. A word that was cut off takes the last piece read.
    """
    import torch

    for batch, inputs, encodings in pair_batches(tokenizer, pairs, model):
        states = model.base_model(**inputs, output_hidden_states=True).hidden_states
        tapped = torch.cat([states[layer] for layer in tapped_layers(model.config)], dim=-1)
        for position, encoding, vectors in zip(batch, encodings, tapped, strict=True):
            yield position, vectors[_last_pieces(encoding, spans[position])]


def has_fast_bfloat16() -> bool:
    import torch

    processor: Any = getattr(torch.cpu, "get_capabilities", dict)()  # older versions of PyTorch do not say
    return bool(processor.get("avx512_bf16") or processor.get("amx_bf16"))


def _last_pieces(encoding: Any, spans: Sequence[Span]) -> list[int]:
    sides = zip(encoding.offsets, encoding.sequence_ids, strict=True)
    pieces = [(i, start) for i, ((start, _), side) in enumerate(sides) if side == 1]
    return [max((i for i, start in pieces if start < end), default=0) for _, end in spans]


class WordReader(NLIModel):
    """An NLI model that also gives a value for each word of the hypothesis: its vector times some `weights`.

    With `rounded`, it computes in bfloat16 on a processor that is fast at that, and reads one pair at a time, so that
    no pair's rounding depends on another.
    """

    def __init__(self, name: str, weights: Sequence[float] = (), memo: Memo = uncached, rounded: bool = False) -> None:
        self.weights = list(weights)
        self.in_bfloat16 = rounded and best_device() == "cpu" and has_fast_bfloat16()
        super().__init__(name, memo)

    @cached_property
    def _model(self) -> Any:
        model = load_classifier(self.checkpoint)
        return model.bfloat16() if self.in_bfloat16 else model

    def vectors(self, pairs: Sequence[Pair]) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each pair, in no set order: its position, its probabilities, and a row for each word.

        A row is the word's states in three of the upper layers. The top one works on the first token alone.
        """
        import torch

        depth = self._model.config.num_hidden_layers
        layers = [depth - 1 - steps * max(1, depth // 6) for steps in (2, 1, 0)]
        batches = pair_batches(load_tokenizer(self.checkpoint), pairs, self._model, singly=self.in_bfloat16)
        for batch, inputs, encodings in batches:
            with torch.inference_mode():
                output = self._model(**inputs, output_hidden_states=True)
                probabilities = output.logits.float().softmax(-1)[:, self.order].cpu().numpy()
                states = torch.cat([output.hidden_states[layer] for layer in layers], dim=-1).float().cpu().numpy()
            for position, encoding, own, vectors in zip(batch, encodings, probabilities, states, strict=True):
                yield position, own, vectors[_last_pieces(encoding, word_spans(pairs[position][1]))]

    def probe(self, pairs: Sequence[Pair]) -> list[list[float]]:
        """For each pair, its three probabilities and then its words' values."""
        key = ["words", 3, self.checkpoint.fingerprint, MAX_TOKENS, self.weights, self.in_bfloat16]
        return self._memo(f"NLI, {self.name.rpartition('/')[2][:24]}", key, pairs, self._probe, 128, "sentences")

    def _probe(self, pairs: list[Pair]) -> list[list[float]]:
        rows = {
            position: [*own.tolist(), *(words @ self.weights).tolist()] for position, own, words in self.vectors(pairs)
        }
        return [rows[position] for position in range(len(pairs))]
