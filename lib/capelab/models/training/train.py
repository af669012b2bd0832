"""Fine-tuning a summarizer: on its targets, or by direct preference optimization (DPO; Rafailov et al., 2023)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from capelab.common.progress import bar
from capelab.models.checkpoint import best_device
from capelab.models.decoding import chat
from capelab.models.training.optimize import Schedule, autocast, optimize

_IGNORED = -100  # the label that the loss skips
_BETA = 0.1  # DPO's default: the smaller it is, the further the model may move


@dataclass(frozen=True)
class Training(Schedule):
    summary_tokens: int = field(default=64, metadata={"ge": 2})
    lora_rank: int | None = field(default=None, metadata={"ge": 1})  # None trains every weight
    frozen_encoder: bool = field(default=False, repr=False)  # it is in a cache key only when it is on


class Example(NamedTuple):
    """The loss skips the target's tokens that touch one of the `skipped` [start, end) spans."""

    source: str
    target: str
    skipped: Sequence[Sequence[int]] = ()


class Preference(NamedTuple):
    source: str
    target: str
    rejected: str


class Batch(NamedTuple):
    """The last positions of the output for `inputs` predict `labels`. Only the `counted` ones are in the loss."""

    inputs: dict[str, Any]
    labels: Any
    counted: Any


def encode(model: Any, tokenizer: Any, examples: Sequence[Example], source_tokens: int, summary_tokens: int) -> Batch:
    """A skipped token is still read by the decoder. A chat model's prompt is read, and is never in the loss."""
    import torch

    is_chat = not model.config.is_encoder_decoder
    sources = [example.source for example in examples]
    cut = {"truncation": True, "max_length": summary_tokens - is_chat, "return_offsets_mapping": True}
    targets = tokenizer(text_target=[example.target for example in examples], add_special_tokens=not is_chat, **cut)
    end = [chat.end_of_turn(tokenizer)] if is_chat else []
    labels, written = chat.padded([[*tokens, *end] for tokens in targets["input_ids"]], "right")
    counted = written.bool()
    for row, example in enumerate(examples):
        for place, (start, stop) in enumerate(targets["offset_mapping"][row]):
            counted[row, place] = all(stop <= first or start >= last for first, last in example.skipped)

    if is_chat:
        prompts, read = chat.padded(chat.prompt_tokens(tokenizer, sources, source_tokens), "left")
        tokens, mask = torch.cat([prompts, labels[:, :-1]], 1), torch.cat([read, written[:, :-1]], 1)
        inputs = {"position_ids": chat.positions(mask), "logits_to_keep": labels.shape[1]}
    else:
        tokens, mask = chat.padded(tokenizer(sources, truncation=True, max_length=source_tokens)["input_ids"], "right")
        wanted = labels.masked_fill(written == 0, _IGNORED)
        shift = getattr(model, "prepare_decoder_input_ids_from_labels", None)  # the others shift the labels themselves
        inputs = {"decoder_input_ids": shift(wanted)} if shift else {"labels": wanted}
    return Batch({"input_ids": tokens, "attention_mask": mask, **inputs}, labels, counted)


def logits_for(model: Any, batch: Batch) -> Any:
    """The model's prediction for each of the batch's labels."""
    import torch

    inputs = {name: value.to(model.device) if torch.is_tensor(value) else value for name, value in batch.inputs.items()}
    return model(**inputs, use_cache=False).logits[:, -batch.labels.shape[1] :]


def prepare_loss(
    model: Any, tokenizer: Any, examples: Sequence[Example], source_tokens: int, summary_tokens: int
) -> tuple[int, Callable[[], Any]]:
    """How many tokens count in these examples' loss, and a function that computes its mean."""
    import torch

    batch = encode(model, tokenizer, examples, source_tokens, summary_tokens)

    def mean_loss() -> Any:
        logits = logits_for(model, batch)
        wanted = batch.labels.masked_fill(~batch.counted, _IGNORED).to(model.device)
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), wanted.flatten(), ignore_index=_IGNORED)

    return int(batch.counted.sum()), mean_loss


def margins(model: Any, tokenizer: Any, pairs: Sequence[Preference], source_tokens: int, summary_tokens: int) -> Any:
    """For each pair, the log-probability of the target minus that of the rejected text."""
    examples = [Example(pair.source, text) for pair in pairs for text in (pair.target, pair.rejected)]
    batch = encode(model, tokenizer, examples, source_tokens, summary_tokens)
    log_probabilities = logits_for(model, batch).float().log_softmax(-1)
    of_tokens = log_probabilities.gather(2, batch.labels.to(model.device)[..., None])[..., 0]
    of_texts = (of_tokens * batch.counted.to(model.device)).sum(1)
    return of_texts[0::2] - of_texts[1::2]


def fine_tune(
    model: Any,
    tokenizer: Any,
    examples: Sequence[Any],
    source_tokens: int,
    training: Training,
    seed: int,
    state_file: Path | None = None,
    label: str = "training",
) -> list[float]:
    """Train `model` in place, and return each step's loss: cross-entropy on an `Example`, DPO's on a `Preference`."""
    import torch

    limits = source_tokens, training.summary_tokens
    at_start = []  # DPO's margins are measured first, so it needs no copy of the model
    if examples and isinstance(examples[0], Preference):
        model.to(best_device()).eval()
        with torch.no_grad(), autocast(), bar(f"{label}, first reading", len(examples), "pairs") as progress:
            for pair in examples:
                at_start.append(margins(model, tokenizer, [pair], *limits))
                progress.update()

    def prepare(positions: list[int]) -> tuple[int, Callable[[], Any]]:
        batch = [examples[i] for i in positions]

        def preference_loss() -> Any:
            gained = margins(model, tokenizer, batch, *limits) - torch.cat([at_start[i] for i in positions])
            return -torch.nn.functional.logsigmoid(_BETA * gained).mean()

        return (len(batch), preference_loss) if at_start else prepare_loss(model, tokenizer, batch, *limits)

    return optimize(model, len(examples), prepare, training, seed, state_file, label)
