"""Which stored tensor is which of a model's weights, and whether models can be merged. No weights stay in memory."""

from __future__ import annotations

from typing import Any

from capelab.common.errors import StudyError
from capelab.models.adapters import as_adapted
from capelab.models.checkpoint import empty_model
from capelab.models.decoding.generate import Loadable
from capelab.models.weights import StoredWeights

# Settings that change what the weights mean while leaving their names and shapes alone.
_ARCHITECTURE = ("model_type", "num_attention_heads", "activation_function", "dense_act_fn", "scale_decoder_outputs")


class ModelWeights:
    """A model's tensors, by their names in transformers. Making it checks that the files hold them all."""

    def __init__(self, model: Loadable) -> None:
        from transformers.conversion_mapping import get_model_conversion_mapping

        adapted = as_adapted(model)
        assert adapted, "a merge of checkpoints has no files"
        self._adapted, self.name = adapted, model.origin.name
        self.skeleton = empty_model(model.origin)
        if getattr(self.skeleton.config, "quantization_config", None):
            raise StudyError(f"{self.name} is quantized. Use a version of it with 16-bit or 32-bit weights.")
        self._tensors = self.skeleton.state_dict(keep_vars=True)
        self._conversions = get_model_conversion_mapping(self.skeleton)
        self.stored = StoredWeights(model.origin, self._name_in_model)
        tied: dict[int, list[str]] = {}
        for name, tensor in self._tensors.items():
            tied.setdefault(id(tensor), []).append(name)
        # For each name, the stored tensor that holds it. Only a constant may have none.
        self.holders = {name: holder for names in tied.values() for name, holder in self._holders(names).items()}
        self.distinct = list(dict.fromkeys(self.holders.values()))

    def __getitem__(self, name: str) -> Any:
        """The tensor, flat, with its adapters' move if it has any."""
        stored = self.stored[self.holders[name]]
        return (stored.float() + self._adapted.move(name) if self._adapted.terms else stored).reshape(-1)

    def _name_in_model(self, in_file: str) -> str:
        """Transformers renames some tensors as it loads them, and files may leave off the model's prefix."""
        name = in_file
        for conversion in self._conversions:
            name, is_converted = conversion.rename_source_key(name)
            if is_converted and hasattr(conversion, "operations"):
                raise StudyError(f"{self.name} cannot be merged: transformers rearranges {in_file} as it loads it.")
        return name if name in self._tensors else f"{self.skeleton.base_model_prefix}.{name}"

    def _holders(self, tied: list[str]) -> dict[str, str]:
        """Files differ in which names of a tied matrix they keep. One that is stored with other values is not tied."""
        stored, tensor = [name for name in tied if name in self.stored.shapes], self._tensors[tied[0]]
        if not stored and tensor.requires_grad:
            raise StudyError(f"{self.name} lacks weights that a summarizer needs, such as {tied[0]}.")
        if odd := [name for name in stored if self.stored.shapes[name] != tensor.shape]:
            raise StudyError(f"{self.name} is damaged: {odd[0]} has another shape than its config.json says.")
        apart = [name for name in stored[1:] if not self.stored[name].equal(self.stored[stored[0]])]
        return {name: name if name in apart else stored[0] for name in tied if stored}

    def matched(self, model: Loadable) -> ModelWeights:
        """Another model's weights, if they can be added to these."""
        other = ModelWeights(model)
        for setting in _ARCHITECTURE:
            ours, theirs = (getattr(each.skeleton.config, setting, None) for each in (self, other))
            if ours != theirs:
                raise StudyError(f"Cannot merge: {setting} is {ours} in {self.name} but {theirs} in {other.name}.")
        for one, another in ((self, other), (other, self)):
            if extra := [name for name in one._tensors if name not in another._tensors]:
                raise StudyError(f"Cannot merge: {extra[0]} is in {one.name} but not in {another.name}.")
        for name in self.holders:
            ours, theirs = (tuple(each._tensors[name].shape) for each in (self, other))
            if ours != theirs:
                raise StudyError(f"Cannot merge: {name} has shape {ours} in {self.name} but {theirs} in {other.name}.")
        return other

    def untied_in(self, *others: ModelWeights) -> list[str]:
        """The names that share a tensor here, but have their own in one of the others, and so in a merge with it."""
        ties = self.holders.items()
        return [name for name, to in ties if any(each.holders.get(name) != each.holders.get(to) for each in others)]
