"""Decoder-only models: prompting through the chat template, and decoding a document's answers side by side."""

import inspect
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from capelab.common.errors import StudyError
from capelab.models.checkpoint import Checkpoint, empty_model, load_tokenizer

# These stand for the two turns, to find what a template puts around them.
_QUESTION, _ANSWER = "\ue001", "\ue000"
_TURNS = [{"role": "user", "content": _QUESTION}, {"role": "assistant", "content": _ANSWER}]
# A model that can think aloud first is told not to, and a template that asks for today's date always gets the same.
_TEMPLATE_OPTIONS = {"enable_thinking": False, "strftime_now": datetime(2024, 7, 26).strftime}
ALWAYS_THINKS = "always reasons first, and that would be scored as its summary. Use a model that answers at once."


def check_chat_model(checkpoint: Checkpoint) -> None:
    """Refuse a model that cannot be decoded here, or whose first words would not be its answer."""
    model, tokenizer, name = empty_model(checkpoint), load_tokenizer(checkpoint), checkpoint.name
    has_mamba = any("Mamba" in type(module).__name__ for module in model.modules())
    if has_mamba or "past_key_values" not in inspect.signature(model.forward).parameters:
        raise StudyError(f"{name} has recurrent layers, such as Mamba's, or keeps no cache. Neither is supported.")
    if not tokenizer.chat_template:
        raise StudyError(f"{name} is a decoder-only model with no chat template. Use its instruction-tuned version.")
    _, asked, opening = _rendered(tokenizer, _TURNS[:1], add_generation_prompt=True).partition(_QUESTION)
    before_answer = _rendered(tokenizer, _TURNS).partition(_QUESTION)[2].partition(_ANSWER)[0]
    if not asked:
        raise StudyError(f"The chat template of {name} leaves out a user's turn that is plain text.")
    if opening.rfind("<think>") > opening.rfind("</think>"):
        raise StudyError(f"{name} {ALWAYS_THINKS}")
    opening, before_answer = (re.sub(r"</?think>|\s", "", text) for text in (opening, before_answer))
    if before_answer.startswith(opening) and (mark := before_answer.removeprefix(opening)):
        raise StudyError(f"{name} must write {mark} before its answer, and may reason first. Use another model.")


def _rendered(tokenizer: Any, turns: list[dict[str, str]], **options: bool) -> str:
    return str(tokenizer.apply_chat_template(turns, tokenize=False, **_TEMPLATE_OPTIONS, **options))


def fitting_ends(tokenizer: Any, texts: Sequence[str], limit: int, **options: bool) -> list[int]:
    """How many of each text's characters fit in `limit` tokens."""
    encoded = tokenizer(list(texts), truncation=True, max_length=limit, return_offsets_mapping=True, **options)
    return [max((end for _, end in spans), default=0) for spans in encoded["offset_mapping"]]


def prompt_tokens(tokenizer: Any, texts: Sequence[str], limit: int) -> list[list[int]]:
    """Each text as the user's turn. It is cut before the template is applied, so the turn's end is never lost."""
    ends = fitting_ends(tokenizer, texts, limit, add_special_tokens=False)
    turns = [[{"role": "user", "content": text[:end]}] for text, end in zip(texts, ends, strict=True)]
    return list(tokenizer.apply_chat_template(turns, add_generation_prompt=True, **_TEMPLATE_OPTIONS)["input_ids"])


def end_of_turn(tokenizer: Any) -> int:
    """The token with which the template closes an answer. It is not always the tokenizer's end of text."""
    after = _rendered(tokenizer, _TURNS).rpartition(_ANSWER)[2].strip()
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
    options: dict[str, Any],
) -> list[list[int]]:
    """`each` answers to every prompt, which is read once for all of them. A finished answer leaves the batch.

    `choose(logits, answers)` picks the next token for the answers of those numbers. `options` are as for `generate`,
    but the rules against repeating count the answer alone, so that quoting the prompt is free.
    """
    import torch
    import transformers

    stops = options["eos_token_id"]
    rules = transformers.LogitsProcessorList()
    if penalty := model.generation_config.repetition_penalty:
        rules.append(transformers.RepetitionPenaltyLogitsProcessor(float(penalty)))
    if size := options["no_repeat_ngram_size"]:
        rules.append(transformers.NoRepeatNGramLogitsProcessor(size))
    tokens, mask = (tensor.to(model.device) for tensor in padded(prompts, "left"))
    written: list[list[int]] = [[] for _ in range(len(prompts) * each)]
    running = list(range(len(written)))
    rows = torch.tensor(running, device=model.device) // each  # each running answer's row in the model's input
    cache = None
    with torch.inference_mode():
        for step in range(options["max_new_tokens"]):
            inputs = {"attention_mask": mask, "position_ids": positions(mask)[:, -tokens.shape[1] :]}
            output = model(tokens, **inputs, past_key_values=cache, use_cache=True, logits_to_keep=1)
            logits = rules(tokens.new_tensor([written[number] for number in running]), output.logits[rows, -1])
            if step < options["min_new_tokens"]:
                logits[:, stops] = -torch.inf
            chosen = choose(logits, running).tolist()
            going_on = [place for place, token in enumerate(chosen) if token not in stops]
            if not going_on:
                break
            running, rows, cache = [running[place] for place in going_on], rows[going_on], output.past_key_values
            for number, place in zip(running, going_on, strict=True):
                written[number].append(chosen[place])
            if rows.tolist() != list(range(len(mask))):
                cache.reorder_cache(rows)
            mask = torch.nn.functional.pad(mask[rows], (0, 1), value=1)
            tokens = tokens.new_tensor([written[number][-1:] for number in running])
            rows = torch.arange(len(running), device=model.device)
    return written
