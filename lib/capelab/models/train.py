"""Fine-tuning a summarizer on pairs of texts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from capelab.models.optimize import Schedule, optimize

_IGNORED = -100  # the label that the loss skips


@dataclass(frozen=True)
class Training(Schedule):
    summary_tokens: int = field(default=64, metadata={"ge": 2})


class Example(NamedTuple):
    """The loss skips the target's tokens that touch one of the `skipped` [start, end) spans."""

    source: str
    target: str
    skipped: Sequence[Sequence[int]] = ()


def encode(tokenizer: Any, examples: Sequence[Example], source_tokens: int, summary_tokens: int) -> tuple[Any, Any]:
    """The model's inputs, and which of the target's tokens count in the loss."""
    options = {"padding": True, "truncation": True, "return_tensors": "pt"}
    inputs = tokenizer([e.source for e in examples], max_length=source_tokens, **options)
    targets = tokenizer(
        text_target=[e.target for e in examples], max_length=summary_tokens, return_offsets_mapping=True, **options
    )
    counted = targets["attention_mask"].bool()
    inputs["labels"] = targets["input_ids"].masked_fill(~counted, _IGNORED)
    for row, example in enumerate(examples):
        starts, ends = targets["offset_mapping"][row].T
        for start, end in example.skipped:
            counted[row] &= (ends <= start) | (starts >= end)
    return inputs, counted


def prepare_loss(
    model: Any, tokenizer: Any, examples: Sequence[Example], source_tokens: int, summary_tokens: int
) -> tuple[int, Callable[[], Any]]:
    """How many tokens count in these examples' loss, and a function that computes its mean."""
    inputs, counted = encode(tokenizer, examples, source_tokens, summary_tokens)
    # The decoder reads the skipped tokens, and only the loss leaves them out.
    inputs["decoder_input_ids"] = model.prepare_decoder_input_ids_from_labels(inputs["labels"])
    inputs["labels"] = inputs["labels"].masked_fill(~counted, _IGNORED)
    return int(counted.sum()), lambda: model(**inputs.to(model.device), use_cache=False).loss


def fine_tune(
    model: Any,
    tokenizer: Any,
    examples: Sequence[Example],
    source_tokens: int,
    training: Training,
    seed: int,
    state_file: Path | None = None,
    label: str = "training",
) -> list[float]:
    """Train `model` in place, and return each step's cross-entropy."""

    def prepare(positions: list[int]) -> tuple[int, Callable[[], Any]]:
        return prepare_loss(model, tokenizer, [examples[i] for i in positions], source_tokens, training.summary_tokens)

    return optimize(model, len(examples), prepare, training, seed, state_file, label)
