"""Decoder-only models: prompting through the chat template, and decoding a document's answers side by side."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from capelab.common.errors import StudyError

_ANSWER = "\ue000"  # stands for an answer, to find what the template puts after one


def check_template(tokenizer: Any, name: str) -> None:
    if not tokenizer.chat_template:
        raise StudyError(f"{name} is a decoder-only model with no chat template. Use its instruction-tuned version.")


def prompt_tokens(tokenizer: Any, texts: Sequence[str], limit: int) -> list[list[int]]:
    """Each text as the user's turn. It is cut before the template is applied, so the turn's end is never lost."""
    encoded = tokenizer(
        list(texts), add_special_tokens=False, truncation=True, max_length=limit, return_offsets_mapping=True
    )
    ends = [max((end for _, end in spans), default=0) for spans in encoded["offset_mapping"]]
    turns = [[{"role": "user", "content": text[:end]}] for text, end in zip(texts, ends, strict=True)]
    # A model that can think aloud first is told not to. Other templates ignore that.
    options = {"add_generation_prompt": True, "enable_thinking": False, "return_dict": True}
    return list(tokenizer.apply_chat_template(turns, **options)["input_ids"])


def end_of_turn(tokenizer: Any) -> int:
    """The token with which the template closes an answer. It is not always the tokenizer's end of text."""
    turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": _ANSWER}]
    after = tokenizer.apply_chat_template(turns, tokenize=False).rpartition(_ANSWER)[2].strip()
    return int([*tokenizer(after, add_special_tokens=False)["input_ids"], tokenizer.eos_token_id][0])


def stop_tokens(tokenizer: Any, generation: Any) -> list[int]:
    own = generation.eos_token_id
    return sorted({end_of_turn(tokenizer), *(own if isinstance(own, list) else [own])} - {None})


def padded(rows: Sequence[Sequence[int]], side: str) -> tuple[Any, Any]:
    """Tokens and their mask. Many chat models have no padding token, and behind the mask any token will do."""
    import torch
    from torch.nn.utils.rnn import pad_sequence

    tokens = pad_sequence([torch.tensor(row, dtype=torch.long) for row in rows], True, -1, side)
    return tokens.clamp(min=0), (tokens >= 0).long()


def positions(mask: Any) -> Any:
    """Padding on the left takes up no position."""
    return (mask.cumsum(1) - 1).clamp(min=0)


def answer(
    model: Any,
    prompts: Sequence[Sequence[int]],
    each: int,
    choose: Callable[[Any, list[int]], Any],
    stops: list[int],
    lengths: tuple[int, int],
) -> list[list[int]]:
    """`each` answers to every prompt, which is read once for all of them. A finished answer leaves the batch.

    `choose(logits, answers)` picks the next token for the answers of those numbers. `lengths` are the two limits.
    """
    import torch

    tokens, mask = (tensor.to(model.device) for tensor in padded(prompts, "left"))
    written: list[list[int]] = [[] for _ in range(len(prompts) * each)]
    running = list(range(len(written)))
    with torch.inference_mode():
        output = model(tokens, attention_mask=mask, position_ids=positions(mask), use_cache=True, logits_to_keep=1)
        rows = torch.tensor(running, device=model.device) // each  # each running answer's row in that output
        for step in range(lengths[1]):
            logits = output.logits[rows, -1]
            if step < lengths[0]:
                logits[:, stops] = -torch.inf
            chosen = choose(logits, running).tolist()
            going_on = [place for place, token in enumerate(chosen) if token not in stops]
            running, rows = [running[place] for place in going_on], rows[going_on]
            for number, place in zip(running, going_on, strict=True):
                written[number].append(chosen[place])
            if not running or step + 1 == lengths[1]:
                break
            if rows.tolist() != list(range(len(mask))):
                output.past_key_values.reorder_cache(rows)
            mask = torch.nn.functional.pad(mask[rows], (0, 1), value=1)
            last = torch.tensor([written[number][-1:] for number in running], device=model.device)
            place_of_last = positions(mask)[:, -1:]
            output = model(
                last, attention_mask=mask, position_ids=place_of_last, past_key_values=output.past_key_values
            )
            rows = torch.arange(len(running), device=model.device)
    return written
