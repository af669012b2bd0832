"""Shortcuts for T5 and BART in transformers. They give the text of plain `generate`, for less work."""

from functools import partial
from typing import Any


def greedy(model: Any, tokens: Any, logits_processor: Any, stopping_criteria: Any, **given: Any) -> Any:
    """The loop for `generate`, as its `custom_generate`. A finished text is padded, and the model skips it."""
    import torch

    states, mask, cache = given["encoder_outputs"][0], given["attention_mask"], given["past_key_values"]
    running = torch.arange(len(tokens), device=tokens.device)
    while len(running):
        last = tokens[running, -1:]
        output = model(None, mask, last, encoder_outputs=(states,), past_key_values=cache, use_cache=True)
        logits = output.logits.new_zeros(len(tokens), output.logits.shape[-1])
        logits[running] = output.logits[:, -1]
        chosen = torch.full_like(tokens[:, :1], model.config.pad_token_id)
        chosen[running, 0] = logits_processor(tokens, logits)[running].argmax(-1)
        tokens = torch.cat([tokens, chosen], 1)
        if (done := stopping_criteria(tokens[running], None)).any():
            cache.reorder_cache((~done).nonzero()[:, 0])
            running, states, mask = (each[~done] for each in (running, states, mask))
    return tokens


def attend_to_states(model: Any) -> None:
    """Have a T5, which then can only `generate`, do without cross-attention keys and values for its input."""
    for block in model.decoder.block:
        attention = block.layer[1].EncDecAttention
        attention.forward = partial(_attend, attention)


def _attend(layer: Any, hidden: Any, key_value_states: Any, mask: Any, **_: Any) -> tuple[Any, None, None]:
    """The two projections are linear, so they go on one token's query and result, and not on each of the states."""
    import torch

    states, heads = key_value_states[:, None], (layer.n_heads, -1)
    keys, values = (each.weight.unflatten(0, heads) for each in (layer.k, layer.v))
    queries = torch.einsum("bthk,hkd->bthd", layer.q(hidden).unflatten(2, heads), keys).contiguous()
    read = torch.nn.functional.scaled_dot_product_attention(queries, states, states, mask, scale=1)
    return layer.o(torch.einsum("bthd,hkd->bthk", read, values).flatten(2)), None, None
