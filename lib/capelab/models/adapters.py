"""LoRA adapters, and weighted sums of them.

An adapter moves a layer's weight by scale x B x A. Moves are added as those products, never factor by factor. A sum of
products is itself one product, of the factors laid side by side, so any sum of adapters is one adapter of larger rank.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from capelab.common.errors import StudyError
from capelab.models.checkpoint import ADAPTER_CONFIG, Checkpoint, check_tokenizer, empty_model, hash_folder, locate
from capelab.models.weights import ADAPTER_FILES, StoredWeights

IN_ENCODER = r"(.*\.)?encoder\..*"  # the names of an encoder's layers
_PREFIX = "base_model.model."  # what PEFT puts before a layer's name
# With any of these, an adapter is more than a product added to the published weights.
_NOT_PLAIN = (
    "use_dora", "use_qalora", "use_bdlora", "lora_bias", "modules_to_save", "layer_replication", "target_parameters",
    "trainable_token_indices", "alora_invocation_tokens", "arrow_config", "kasa_config",
)  # fmt: skip
_PLAIN_STARTS = (True, False, "gaussian", "eva", "orthogonal")  # the others, such as PiSSA, also change the base
# Unless a tied output layer gets weights of its own, PEFT adds its move to the embeddings too. And once it has them,
# PEFT writes a config with which BART loses its embeddings.
_REMEDY = (
    "Merge it into its base with PEFT, and use that checkpoint. If the base ties lm_head to its embeddings, first run "
    "`model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())`, and keep the base's config.json."
)


class Factors(NamedTuple):
    """A layer's move is `up @ down`. The scale is already in `up`."""

    down: Any
    up: Any


@dataclass(frozen=True)
class Adapted:
    """A checkpoint plus a weighted sum of adapters. With no adapter it is that checkpoint."""

    origin: Checkpoint
    terms: tuple[tuple[Checkpoint, float], ...] = ()
    name: str = field(default="adapted", compare=False)

    @property
    def fingerprint(self) -> str:
        moves = (f"{float(weight)!r} {adapter.fingerprint}" for adapter, weight in self.terms)
        return " + ".join([self.origin.fingerprint, *moves])

    def plus(self, other: Adapted, times: float) -> Adapted:
        """With `times` the other's adapters added. One that cancels is dropped."""
        weights = dict(self.terms)
        for adapter, weight in other.terms:
            weights[adapter] = weights.get(adapter, 0.0) + times * weight
        return Adapted(self.origin, tuple(term for term in weights.items() if abs(term[1]) > 1e-12), self.name)

    @cached_property
    def factors(self) -> dict[str, Factors]:
        """The whole sum, by layer. Only the adapters are read, and none of the checkpoint's weights."""
        import torch

        found: dict[str, list[Factors]] = {}
        for adapter, weight in self.terms:
            for layer, (down, up) in read_factors(adapter).items():
                self._check_fit(adapter, layer, (up.shape[0], down.shape[1]))
                found.setdefault(layer, []).append(Factors(down, weight * up))
        joined = {
            layer: Factors(torch.cat([down for down, _ in parts]), torch.cat([up for _, up in parts], dim=1))
            for layer, parts in found.items()
        }
        if broken := [layer for layer, (down, up) in joined.items() if not math.isfinite(down.norm() * up.norm())]:
            raise StudyError(f"Cannot merge: {broken[0]} would hold NaN or infinity. Check the adapters and alpha.")
        return joined

    def move(self, weight: str) -> Any:
        """What is added to the tensor of this name: a tensor of its shape, or 0."""
        layer = weight.removesuffix(".weight")
        if layer not in self.factors:
            return 0.0
        down, up = self.factors[layer]
        return (up @ down).T if is_transposed(self.origin, layer) else up @ down

    def load(self) -> Any:
        """An ordinary model, with the moves added in fp32."""
        model = self.origin.load()
        for layer in self.factors:
            model.get_submodule(layer).weight.data += self.move(f"{layer}.weight")
        return model

    def _check_fit(self, adapter: Checkpoint, layer: str, shape: tuple[int, int]) -> None:
        model = empty_model(self.origin)
        try:
            weight = model.get_parameter(f"{layer}.weight")
        except AttributeError:
            raise StudyError(f"{adapter.name} adapts {layer}, which {self.origin.name} does not have.") from None
        if tuple(weight.shape) != (shape[::-1] if is_transposed(self.origin, layer) else shape):
            raise StudyError(f"{adapter.name} was not made for {self.origin.name}: {layer} has another shape there.")
        if weight is model.get_input_embeddings().weight:
            raise StudyError(f"{adapter.name} adapts {layer}, which transformers may tie to the embeddings. {_REMEDY}")


def is_transposed(origin: Checkpoint, layer: str) -> bool:
    return type(empty_model(origin).get_submodule(layer)).__name__ == "Conv1D"  # GPT-2's linear layer


def save_adapter(origin: Checkpoint, factors: Mapping[str, Factors], folder: Path) -> None:
    """Write these layers' moves as one PEFT adapter, whose scale is 1. Zeros bring every layer to the same rank.

    The config holds only what is needed, because an older PEFT refuses a key that it does not know.
    """
    from safetensors.torch import save_file
    from torch.nn.functional import pad

    rank = max(len(down) for down, _ in factors.values())
    tensors = {}
    for layer, (down, up) in factors.items():
        tensors[f"{_PREFIX}{layer}.lora_A.weight"] = pad(down, (0, 0, 0, rank - len(down))).contiguous()
        tensors[f"{_PREFIX}{layer}.lora_B.weight"] = pad(up, (0, rank - len(down))).contiguous()
    save_file(tensors, folder / ADAPTER_FILES[0], {"format": "pt"})
    name, _, revision = origin.pinned.partition("@")
    config = {
        "peft_type": "LORA",
        "task_type": task_type(empty_model(origin)),
        "base_model_name_or_path": str(origin.folder.absolute()) if Path(name).expanduser().is_dir() else name,
        "revision": revision or None,
        "r": rank,
        "lora_alpha": rank,
        "fan_in_fan_out": any(is_transposed(origin, layer) for layer in factors),
        "inference_mode": True,
        "target_modules": sorted(factors),
    }
    (folder / ADAPTER_CONFIG).write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")


def with_its_adapter(name: str | Path, **how: bool) -> Checkpoint | Adapted:
    """The model of this name. If it is an adapter, that is the model that it names, with the adapter on it."""
    found = locate(name, **how)
    if not found.is_adapter:
        return found
    if not (base := _named_base(found)):
        raise StudyError(f"{found.name} does not name its base. Set base_model_name_or_path in {ADAPTER_CONFIG}.")
    return tuned_from(locate(base, **how), found)


def tuned_from(base: Checkpoint, tuned: Checkpoint) -> Checkpoint | Adapted:
    """A checkpoint as it is, or an adapter on `base`. One that shows that it was made for another base is refused."""
    if tuned.is_adapter and (named := _named_base(tuned)) and not _is_name_of(base, named):
        raise StudyError(
            f"{tuned.name} is an adapter for {named}, and not for {base.name}. If those are the same model, set "
            f"base_model_name_or_path to {base.name} in its {ADAPTER_CONFIG}, with no revision."
        )
    check_tokenizer(tuned, base)
    return Adapted(base, ((tuned, 1.0),), tuned.name) if tuned.is_adapter else tuned


def _named_base(adapter: Checkpoint) -> str:
    config = _config(adapter)
    name, revision = config.get("base_model_name_or_path") or "", config.get("revision") or "main"
    return name if revision == "main" or Path(name).is_dir() else f"{name}@{revision}"


def _is_name_of(base: Checkpoint, name: str) -> bool:
    """A folder that is here must hold the base's files. A download or a moved folder is known by its last name."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder.samefile(base.folder) or hash_folder(folder) == hash_folder(base.folder)
    return name in (base.name, base.fingerprint) or folder.name.partition("@")[0] == base.folder.resolve().name


def read_factors(adapter: Checkpoint) -> dict[str, Factors]:
    from peft.utils.other import get_pattern_key

    config = _config(adapter)
    stored = StoredWeights(adapter, lambda name: name.removeprefix(_PREFIX))
    layers = [name.removesuffix(".lora_A.weight") for name in stored.shapes if name.endswith(".lora_A.weight")]
    expected = {f"{layer}.lora_{factor}.weight" for layer in layers for factor in "AB"}
    if odd := sorted(expected ^ set(stored.shapes)):
        raise StudyError(f"{adapter.name} holds {odd[0]}, which is not a factor of a linear layer's move. {_REMEDY}")
    alphas = config.get("alpha_pattern") or {}
    factors = {}
    for layer in layers:
        down, up = (stored[f"{layer}.lora_{factor}.weight"].float() for factor in "AB")
        alpha = alphas.get(get_pattern_key(list(alphas), layer), config["lora_alpha"])
        factors[layer] = Factors(down, up * alpha / (math.sqrt(len(down)) if config.get("use_rslora") else len(down)))
    return factors


def _config(adapter: Checkpoint) -> Mapping[str, Any]:
    try:
        config = dict(json.loads((adapter.folder / ADAPTER_CONFIG).read_bytes()))
    except (ValueError, TypeError) as error:
        raise StudyError(f"{adapter.name}: {ADAPTER_CONFIG} is damaged ({error}).") from error
    extras = [name for name in _NOT_PLAIN if config.get(name)]
    if config.get("init_lora_weights", True) not in _PLAIN_STARTS:
        extras.append(config["init_lora_weights"])
    if config.get("peft_type") != "LORA" or "lora_alpha" not in config or extras:
        uses = extras[0] if extras else config.get("peft_type")
        raise StudyError(f"{adapter.name} is not a plain LoRA adapter: it uses {uses}. {_REMEDY}")
    return config


def task_type(model: Any) -> str:
    return "SEQ_2_SEQ_LM" if model.config.is_encoder_decoder else "CAUSAL_LM"


def add_lora(model: Any, rank: int, seed: int, frozen_encoder: bool = False) -> Any:
    """The model with a new adapter on each linear layer but the output's and a frozen encoder's. Only that trains."""
    import peft
    import torch

    torch.manual_seed(seed)  # so an expert and its anti-expert start alike
    layers = {"target_modules": "all-linear", "exclude_modules": IN_ENCODER if frozen_encoder else None}
    config = peft.LoraConfig(task_type=task_type(model), r=rank, lora_alpha=rank, **layers)
    return peft.get_peft_model(model, config)


def as_adapted(weights: Any) -> Adapted | None:
    """Any weights as a checkpoint plus adapters, if they are that."""
    if isinstance(weights, Checkpoint):
        return Adapted(weights, name=weights.name)
    return weights if isinstance(weights, Adapted) else getattr(weights, "as_adapters", None)
