"""Encoding each input once: models with the same encoder share its states through the store."""

import hashlib
from functools import partial
from importlib import metadata
from typing import Any

from capelab.common.memo import Store, digest

_ABOUT_THE_FILES = ("_name_or_path", "architectures", "dtype", "transformers_version")


def reuse_states(model: Any, store: Store) -> Any:
    """The same model, whose encoder now reads only the inputs that the store lacks, with no dropout.

    States are kept under a hash of the encoder's weights and the model's settings, so neither may change from here on.
    Those that a training in bf16 computed are kept apart, so that decoding always reads fp32's.
    """
    import torch

    encoder = model.get_encoder()
    # Adding 0 turns -0.0 into 0.0, as a merge does.
    weights = [hashlib.sha256((each.cpu() + 0).numpy().data).hexdigest() for each in encoder.state_dict().values()]
    settings = {name: value for name, value in model.config.to_dict().items() if name not in _ABOUT_THE_FILES}
    key = digest("encoder states", 1, weights, str(sorted(settings.items())), metadata.version("transformers"))

    def run(tokens: Any) -> Any:
        with torch.no_grad():
            return type(encoder).forward(encoder.eval(), input_ids=tokens[None])

    def as_bytes(tokens: Any) -> bytes:
        return bytes(run(tokens).last_hidden_state.float().cpu().numpy().tobytes())

    def forward(input_ids: Any, attention_mask: Any, **_: Any) -> Any:
        rows = [tokens[read.bool()] for tokens, read in zip(input_ids, attention_mask, strict=True)]
        in_bf16 = torch.is_autocast_enabled(input_ids.device.type)
        found = bytearray().join(store.blob([key, in_bf16, row.tolist()], partial(as_bytes, row)) for row in rows)
        flat = torch.frombuffer(found, dtype=torch.float32).view(sum(map(len, rows)), -1).to(input_ids.device)
        states = flat.new_zeros(*input_ids.shape, flat.shape[1])
        states[attention_mask.bool()] = flat
        return output_class(last_hidden_state=states)

    output_class = type(run(torch.tensor([0], device=model.device)))  # some families have their own
    encoder.forward = forward
    return model
