"""The contrast itself: base + alpha x (expert - anti-expert), weight by weight."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from capelab.cape.matching import Match, Matching
from capelab.common.errors import StudyError
from capelab.common.files import filling
from capelab.models.checkpoint import Checkpoint, load_tokenizer, save_generation_settings
from capelab.models.generate import Loadable
from capelab.models.summarizer import Summarizer
from capelab.models.weights import write_weights

_PIECE = 2**18  # weights at a time, few enough to stay in the processor's cache
_LARGEST = 3e38  # about the largest number in fp32


def merge(base: Summarizer, expert: Summarizer, anti: Summarizer, alpha: float) -> Summarizer:
    """The summarizer whose weights are base + alpha x (expert - anti)."""
    weights = Merged(base.weights, expert.weights.origin, anti.weights.origin, alpha)
    if any(isinstance(model.weights, Merged) for model in (expert, anti)):
        raise StudyError("An expert is a fine-tuned model, and cannot itself be a merge.")
    return replace(base, weights=weights, history=base.history | expert.history | anti.history)


@dataclass(frozen=True)
class Merged:
    """A recipe for merged weights. The arithmetic is in fp32: half precision would round the contrast away."""

    base: Loadable
    expert: Checkpoint
    anti: Checkpoint
    alpha: float

    def __post_init__(self) -> None:
        if not abs(self.alpha) < _LARGEST:
            raise StudyError(f"Alpha must be a finite number, usually from 0.2 to 1, and not {self.alpha}.")

    @property
    def name(self) -> str:
        return f"alpha {self.alpha:g}"

    @property
    def origin(self) -> Checkpoint:
        return self.base.origin

    @property
    def fingerprint(self) -> str:
        return f"{self.base.fingerprint} + {float(self.alpha)!r} ({self.expert.fingerprint} - {self.anti.fingerprint})"

    def load(self) -> Any:
        """The merged model, in memory."""
        matching = Matching(self.origin, self.expert, self.anti)
        model = self.base.load()
        weights = model.state_dict()
        for match in matching.matches:
            flat = weights[match.name].view(-1)
            for piece, merged in zip(flat.split(_PIECE), self._pieces(flat, match, matching), strict=True):
                piece.copy_(merged)
        return model

    def save(self, folder: Path, card: str, generation: dict[str, Any] | None = None) -> None:
        """Write an ordinary checkpoint, whole or not at all, without ever holding a model in memory."""
        assert self.base is self.origin, "only a merge of checkpoints is saved"
        with filling(folder) as scratch:
            matching = Matching(self.origin, self.expert, self.anti)
            load_tokenizer(self.origin).save_pretrained(scratch)
            save_generation_settings(self.origin, generation or {}, scratch)
            config = matching.skeleton.config
            config.update({"dtype": "float32", "architectures": [type(matching.skeleton).__name__]})
            config.save_pretrained(scratch)
            (scratch / "README.md").write_text(card, encoding="utf-8")
            shapes = {match.name: matching.base.shapes[match.in_base] for match in matching.matches}
            pieces = (
                piece
                for match in matching.matches
                for piece in self._pieces(matching.base[match.in_base].reshape(-1), match, matching)
            )
            write_weights(scratch / "model.safetensors", shapes, pieces)

    def _pieces(self, base: Any, match: Match, matching: Matching) -> Iterator[Any]:
        """One flat tensor of the base, merged, a piece at a time."""
        if not (match.in_expert and match.in_anti):
            yield from base.float().split(_PIECE)
            return
        tensors = base, matching.expert[match.in_expert].reshape(-1), matching.anti[match.in_anti].reshape(-1)
        for start, expert, anti in zip(*(tensor.split(_PIECE) for tensor in tensors), strict=True):
            merged = start.float().add(expert.float() - anti.float(), alpha=self.alpha)
            if not math.isfinite(merged.sum()):
                raise StudyError(f"Cannot merge: {match.name} would hold NaN or infinity. Check the models and alpha.")
            yield merged


class Directions(NamedTuple):
    """The length of the base's weights, the lengths of the two moves away from them, and the moves' cosine."""

    base: float
    expert: float
    anti: float
    cosine: float


def directions(base: Summarizer, expert: Summarizer, anti: Summarizer) -> Directions:
    matching = Matching(base.weights.origin, expert.weights.origin, anti.weights.origin)
    base_squared = expert_squared = anti_squared = product = 0.0
    for match in matching.matches:
        if match.in_expert and match.in_anti:
            start = matching.base[match.in_base].float()
            to_expert = matching.expert[match.in_expert] - start
            to_anti = matching.anti[match.in_anti] - start
            base_squared += start.square().sum().item()
            expert_squared += to_expert.square().sum().item()
            anti_squared += to_anti.square().sum().item()
            product += (to_expert * to_anti).sum().item()
    cosine = product / math.sqrt(expert_squared * anti_squared) if expert_squared and anti_squared else math.nan
    return Directions(math.sqrt(base_squared), math.sqrt(expert_squared), math.sqrt(anti_squared), cosine)
