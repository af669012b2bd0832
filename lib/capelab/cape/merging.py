"""The contrast itself: base + alpha x (expert - anti-expert), weight by weight."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from capelab.cape.matching import ModelWeights
from capelab.common.errors import StudyError
from capelab.models.adapters import Adapted, as_adapted, save_adapter
from capelab.models.checkpoint import Checkpoint, load_config, save_settings
from capelab.models.decoding.generate import Loadable
from capelab.models.summarizer import Summarizer
from capelab.models.weights import filling, write_weights

_PIECE = 2**18  # weights at a time, few enough to stay in the processor's cache
_LARGEST = 3e38  # about the largest number in fp32

# How a merge is saved. The smallest form is an adapter if the experts are adapters, and otherwise an fp32 checkpoint.
Form = Literal["smallest", "fp32", "base's dtype"]


def merge(base: Summarizer, expert: Summarizer, anti: Summarizer, alpha: float) -> Summarizer:
    """The summarizer whose weights are base + alpha x (expert - anti)."""
    if any(isinstance(model.weights, Merged) for model in (expert, anti)):
        raise StudyError("An expert is a fine-tuned model, and cannot itself be a merge.")
    weights = Merged(base.weights, expert.weights, anti.weights, alpha)
    return replace(base, weights=weights, history=base.history | expert.history | anti.history)


@dataclass(frozen=True)
class Merged:
    """A recipe for merged weights. The arithmetic is in fp32: half precision would round the contrast away.

    Each of the three is a checkpoint, with or without adapters on it.
    """

    base: Loadable
    expert: Loadable
    anti: Loadable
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

    @property
    def as_adapters(self) -> Adapted | None:
        """The merge as adapters on the base's checkpoint, if the two experts differ only in their adapters."""
        base, expert, anti = map(as_adapted, (self.base, self.expert, self.anti))
        if not (base and expert and anti and expert.origin == anti.origin):
            return None
        return base.plus(expert, self.alpha).plus(anti, -self.alpha)

    def load(self) -> Any:
        """The merged model, in memory."""
        import torch

        if adapted := self.as_adapters:
            return adapted.load()
        base = ModelWeights(self.origin)
        experts = base.matched(self.expert), base.matched(self.anti)
        model = self.base.load()
        for name in (untied := base.untied_in(*experts)):
            layer = model.get_submodule(name.removesuffix(".weight"))
            layer.weight = torch.nn.Parameter(layer.weight.detach().clone())
        weights = model.state_dict()
        for name in base.distinct + untied:
            flat = weights[name].view(-1)
            for piece, merged in self._pieces(name, flat, *experts):
                piece.copy_(merged)
        return model

    def save(
        self, folder: Path, card: str, generation: dict[str, Any] | None = None, form: Form = "smallest"
    ) -> float | None:
        """Write an adapter or a checkpoint, whole or not at all, without ever holding a model in memory.

        In the base's dtype, this returns the size of the rounding errors, as a share of the size of the contrast.
        """
        with filling(folder) as scratch:
            save_settings(self.origin, generation or {}, scratch)
            (scratch / "README.md").write_text(card, encoding="utf-8")
            if form == "smallest" and (adapted := self.as_adapters):
                if not adapted.factors:
                    raise StudyError("The adapters cancel, so the merge would be the base.")
                save_adapter(self.origin, adapted.factors, scratch)
                return None
            return self._write_checkpoint(scratch, keep_dtype=form == "base's dtype")

    def _write_checkpoint(self, folder: Path, keep_dtype: bool) -> float | None:
        import torch

        base = ModelWeights(self.base)
        experts = base.matched(self.expert), base.matched(self.anti)
        largest = max(base.distinct, key=lambda name: math.prod(base.stored.shapes[name]))
        dtype = base.stored[largest].dtype if keep_dtype else torch.float32
        config = load_config(self.origin)
        config.update({"dtype": dtype, "architectures": [type(base.skeleton).__name__]})
        if (untied := base.untied_in(*experts)) and not config.is_encoder_decoder:
            config.tie_word_embeddings = False  # in T5 and BART, it would also untie the encoder's and the decoder's
        config.save_pretrained(folder)
        squares = {"contrast": 0.0, "errors": 0.0}

        def pieces() -> Iterator[Any]:
            for name in base.distinct + untied:
                for start, merged in self._pieces(name, base[name], *experts):
                    if keep_dtype:
                        squares["contrast"] += (merged - start).square().sum().item()
                        squares["errors"] += (merged.to(dtype) - merged).square().sum().item()
                    yield merged

        shapes = {base.stored.places[name][1]: base.stored.shapes[name] for name in base.distinct}
        shapes |= {name: base.stored.shapes[base.holders[name]] for name in untied}
        write_weights(folder / "model.safetensors", shapes, dtype, pieces())
        if not math.isfinite(squares["errors"]):
            raise StudyError(f"Cannot merge: a weight is too large for {dtype}. Save the merge in fp32.")
        return math.sqrt(squares["errors"] / squares["contrast"]) if squares["contrast"] else None

    def _pieces(self, name: str, base: Any, expert: ModelWeights, anti: ModelWeights) -> Iterator[tuple[Any, Any]]:
        """A flat tensor of the base, piece by piece: as it is, and merged. A constant that an expert lacks stays."""
        moves = (expert[name], anti[name]) if name in expert.holders and name in anti.holders else (base, base)
        for start, better, worse in zip(*(tensor.split(_PIECE) for tensor in (base, *moves)), strict=True):
            merged = start.float().add(better.float() - worse.float(), alpha=self.alpha)
            if not math.isfinite(merged.sum()):
                raise StudyError(f"Cannot merge: {name} would hold NaN or infinity. Check the models and alpha.")
            yield start, merged


class Directions(NamedTuple):
    """The length of the base's weights, the lengths of the two moves away from them, and the moves' cosine."""

    base: float
    expert: float
    anti: float
    cosine: float


def directions(base: Summarizer, expert: Summarizer, anti: Summarizer) -> Directions:
    weights = ModelWeights(base.weights)
    experts = weights.matched(expert.weights), weights.matched(anti.weights)
    base_squared = expert_squared = anti_squared = product = 0.0
    for name in weights.distinct:
        if all(name in each.holders for each in experts):
            start = weights[name].float()
            to_expert, to_anti = (each[name] - start for each in experts)
            base_squared += start.square().sum().item()
            expert_squared += to_expert.square().sum().item()
            anti_squared += to_anti.square().sum().item()
            product += (to_expert * to_anti).sum().item()
    cosine = product / math.sqrt(expert_squared * anti_squared) if expert_squared and anti_squared else math.nan
    return Directions(math.sqrt(base_squared), math.sqrt(expert_squared), math.sqrt(anti_squared), cosine)
