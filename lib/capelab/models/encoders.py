"""Vectors for the words of a claim, from an encoder that reads it after its evidence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from capelab.models.nli import Pair, pair_batches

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

    for batch, inputs, encodings in pair_batches(tokenizer, pairs, model.device):
        states = model.base_model(**inputs, output_hidden_states=True).hidden_states
        tapped = torch.cat([states[layer] for layer in tapped_layers(model.config)], dim=-1)
        for position, encoding, vectors in zip(batch, encodings, tapped, strict=True):
            pieces = [(i, start) for i, (start, _) in enumerate(encoding.offsets) if encoding.sequence_ids[i] == 1]
            rows = [max((i for i, start in pieces if start < end), default=0) for _, end in spans[position]]
            yield position, vectors[rows]
