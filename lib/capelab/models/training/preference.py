"""Direct preference optimization (DPO; Rafailov et al., 2023), which trains one model on a better and a worse text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from capelab.common.progress import bar
from capelab.models.checkpoint import best_device
from capelab.models.training.optimize import optimize
from capelab.models.training.train import Lesson, Training, encode, logits_for

BETA = 0.1  # the paper's default: the smaller it is, the further the model may move


class Preference(NamedTuple):
    source: str
    target: str
    rejected: str


def margins(model: Any, tokenizer: Any, pairs: Sequence[Preference], source_tokens: int, summary_tokens: int) -> Any:
    """For each pair, the log-probability of the target minus that of the rejected text."""
    examples = [Lesson(pair.source, text) for pair in pairs for text in (pair.target, pair.rejected)]
    batch = encode(model, tokenizer, examples, source_tokens, summary_tokens)
    log_probabilities = logits_for(model, batch).float().log_softmax(-1)
    of_tokens = log_probabilities.gather(2, batch.labels.to(model.device)[..., None])[..., 0]
    of_texts = (of_tokens * batch.counted.to(model.device)).sum(1)
    return of_texts[0::2] - of_texts[1::2]


def prefer(
    model: Any,
    tokenizer: Any,
    pairs: Sequence[Preference],
    source_tokens: int,
    training: Training,
    seed: int,
    state_file: Path | None = None,
    label: str = "training",
) -> list[float]:
    """Train `model` in place, and return each step's loss. Its margins are measured first, so it needs no copy."""
    import torch

    limits = source_tokens, training.summary_tokens
    model.to(best_device()).eval()
    at_start = []
    with torch.no_grad(), bar(f"{label}, first reading", len(pairs), "pairs") as progress:
        for pair in pairs:
            at_start.append(margins(model, tokenizer, [pair], *limits))
            progress.update()

    def prepare(positions: list[int]) -> tuple[int, Callable[[], Any]]:
        def mean_loss() -> Any:
            now = margins(model, tokenizer, [pairs[i] for i in positions], *limits)
            gained = now - torch.cat([at_start[i] for i in positions])
            return -torch.nn.functional.logsigmoid(BETA * gained).mean()

        return len(positions), mean_loss

    return optimize(model, len(pairs), prepare, training, seed, state_file, label)
