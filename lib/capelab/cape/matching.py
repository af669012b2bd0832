"""Which tensor of the expert and of the anti-expert goes with each of the base's. No weights are kept in memory."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from capelab.common.errors import StudyError
from capelab.models.checkpoint import Checkpoint, empty_model, load_config
from capelab.models.weights import StoredWeights

# Settings that change what the weights mean while leaving their names and shapes alone.
_ARCHITECTURE = ("model_type", "num_attention_heads", "activation_function", "dense_act_fn", "scale_decoder_outputs")


class Match(NamedTuple):
    """One tensor: its name in the model, and in each checkpoint's files. Only a constant may be absent from one."""

    name: str
    in_base: str
    in_expert: str | None
    in_anti: str | None


class Matching:
    """Making it checks that the three checkpoints can be merged."""

    def __init__(self, base: Checkpoint, expert: Checkpoint, anti: Checkpoint) -> None:
        for other in (expert, anti):
            _check_architecture(base, other)
        self.skeleton = empty_model(base)
        self._prefix = f"{self.skeleton.base_model_prefix}."
        self.base, self.expert, self.anti = (StoredWeights(each, self._prefix) for each in (base, expert, anti))
        self._tensors = self.skeleton.state_dict(keep_vars=True)
        for weights in (self.expert, self.anti):
            self._refuse_extra_tensors(weights)
        self.matches = [self._match(names) for tied in self._tied_names() for names in self._distinct(tied)]

    def _tied_names(self) -> list[list[str]]:
        """Each tensor's names. A tied matrix has several, and files differ in which of them they keep."""
        groups: dict[int, list[str]] = {}
        for name, tensor in self._tensors.items():
            groups.setdefault(id(tensor), []).append(name)
        return list(groups.values())

    def _distinct(self, tied: list[str]) -> list[list[str]]:
        """A matrix that the base stores with other values under a second name is not tied, whatever the config says."""
        stored = [name for name in tied if self._short(name) in self.base.shapes]
        if not stored:
            if self._is_weight(tied[0]):
                raise StudyError(f"{self.base.name} lacks weights that a summarizer needs, such as {tied[0]}.")
            return []
        apart = [name for name in stored[1:] if not self._equal(self.base, name, stored[0])]
        return [[name for name in tied if name not in apart], *([name] for name in apart)]

    def _match(self, names: list[str]) -> Match:
        in_base = self._find(self.base, names)
        assert in_base
        return Match(names[0], in_base, self._find(self.expert, names), self._find(self.anti, names))

    def _find(self, weights: StoredWeights, names: list[str]) -> str | None:
        stored = [self._short(name) for name in names if self._short(name) in weights.shapes]
        if not stored and self._is_weight(names[0]):
            raise StudyError(f"Cannot merge: {names[0]} is in {self.base.name} but not in {weights.name}.")
        shape = tuple(self._tensors[names[0]].shape)
        for name in stored:
            if weights.shapes[name] != shape:
                shapes = f"{shape} in {self.base.name} but {weights.shapes[name]} in {weights.name}"
                raise StudyError(f"Cannot merge: {name} has shape {shapes}.")
            if name != stored[0] and not self._equal(weights, name, stored[0]):
                ties = f"{name} is tied to {stored[0]} in {self.base.name} but not in {weights.name}"
                raise StudyError(f"Cannot merge: {ties}.")
        return stored[0] if stored else None

    def _refuse_extra_tensors(self, other: StoredWeights) -> None:
        known = set(map(self._short, self._tensors))
        unused = [*(self.skeleton._keys_to_ignore_on_load_unexpected or ()), r"\.version$"]
        for name in other.shapes:
            if name not in known and not any(re.search(pattern, name) for pattern in unused):
                raise StudyError(f"Cannot merge: {name} is in {other.name} but not in {self.base.name}.")

    def _short(self, name: str) -> str:
        return name.removeprefix(self._prefix)

    def _is_weight(self, name: str) -> bool:
        return bool(self._tensors[name].requires_grad)

    def _equal(self, weights: StoredWeights, first: str, second: str) -> Any:
        return weights[self._short(first)].equal(weights[self._short(second)])


def _check_architecture(base: Checkpoint, other: Checkpoint) -> None:
    configs = load_config(base), load_config(other)
    for setting in _ARCHITECTURE:
        ours, theirs = (getattr(config, setting, None) for config in configs)
        if ours != theirs:
            raise StudyError(f"Cannot merge: {setting} is {ours} in {base.name} but {theirs} in {other.name}.")
