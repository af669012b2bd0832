"""The one training loop: AdamW without weight decay, a learning rate that falls linearly to zero, clipping at 1."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from capelab.common.errors import StudyError
from capelab.common.files import replacing
from capelab.common.progress import bar
from capelab.models import parallel
from capelab.models.checkpoint import best_device, within_memory
from capelab.models.judges.encoders import has_fast_bfloat16

SAVE_EVERY_SECONDS = 180.0


@dataclass(frozen=True)
class Schedule:
    """`batch_size` examples make a step. They pass through the model `micro_batch` at a time, to the same effect."""

    epochs: int = field(default=1, metadata={"ge": 1})
    batch_size: int = field(default=8, metadata={"ge": 1})
    micro_batch: int = field(default=8, metadata={"ge": 1}, repr=False)  # so it is in no cache key
    learning_rate: float = field(default=3e-4, metadata={"gt": 0})
    dropout: bool = False


def batch_order(examples: int, schedule: Schedule, seed: int) -> list[list[int]]:
    """The positions in every step's batch: each epoch is one seeded shuffle."""
    random = np.random.default_rng(seed)
    epochs = [random.permutation(examples).tolist() for _ in range(schedule.epochs)]
    return [order[i : i + schedule.batch_size] for order in epochs for i in range(0, examples, schedule.batch_size)]


@within_memory("Lower training.micro_batch")
def optimize(
    model: Any,
    examples: int,
    prepare: Callable[[list[int]], tuple[int, Callable[[], Any]]],
    schedule: Schedule,
    seed: int,
    state_file: Path | None = None,
    label: str = "training",
) -> list[float]:
    """Train `model` in place, and return each step's loss.

    `prepare(positions)` gives the number of targets in those examples, and a function that computes their mean loss.
    With a `state_file`, progress is saved there every few minutes, and an interrupted run continues from it.
    """
    import torch

    if not examples:
        raise StudyError("There are no pairs to train on.")
    device = best_device()
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each shape of batch, at half the speed
    model.to(device).train(schedule.dropout)
    optimizer = torch.optim.AdamW(
        _trained(model).values(), schedule.learning_rate, weight_decay=0, fused=device != "mps"
    )
    losses = _restore(state_file, model, optimizer)
    batches, saved_at = batch_order(examples, schedule, seed), time.monotonic()

    with bar(label, len(batches), "steps", done=len(losses)) as progress:
        for step in range(len(losses), len(batches)):
            torch.manual_seed(seed * 1_000_003 + step)  # so that a resumed run draws the same dropout
            own = parallel.own_share(batches[step])
            pieces = [prepare(own[i : i + schedule.micro_batch]) for i in range(0, len(own), schedule.micro_batch)]
            losses.append(_accumulate(model, pieces))
            if not np.isfinite(losses[-1]):
                raise StudyError(f"The loss is {losses[-1]} at step {step + 1}. Lower the learning rate.")
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.param_groups[0]["lr"] = schedule.learning_rate * (1 - step / len(batches))
            optimizer.step()
            optimizer.zero_grad()
            progress.update()
            if state_file and parallel.total(time.monotonic() - saved_at >= SAVE_EVERY_SECONDS):
                _save(state_file, model, optimizer, losses)
                saved_at = time.monotonic()
    model.eval()
    return losses


def _trained(model: Any) -> dict[str, Any]:
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


def training_precision() -> str:
    """`bf16` on a card or a processor that has it, unless CAPELAB_TRAIN_FP32 is set, and otherwise `fp32`.

    It is never fp16, in which T5 overflows, nor emulated bf16, which is slower than fp32.
    """
    import torch

    if os.environ.get("CAPELAB_TRAIN_FP32", "") not in ("", "0") or (device := best_device()) == "mps":
        return "fp32"
    has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False) if device == "cuda" else has_fast_bfloat16()
    return "bf16" if has_bf16 else "fp32"


def autocast() -> Any:
    """The context of training's forward passes."""
    import torch

    return torch.autocast(best_device(), torch.bfloat16, enabled=training_precision() == "bf16")


def _accumulate(model: Any, pieces: list[tuple[int, Callable[[], Any]]]) -> float:
    """Leave the gradient of the whole batch's mean loss on the model, and return that loss."""
    targets, loss = parallel.total(sum(count for count, _ in pieces)), 0.0
    for count, mean_loss in pieces:
        if count:
            with autocast():
                share = mean_loss() * (count / targets)
            share.backward()
            loss += share.item()
    parallel.add_gradients(model)
    return parallel.total(loss)


def _save(state_file: Path, model: Any, optimizer: Any, losses: list[float]) -> None:
    import torch

    if parallel.is_first():
        with replacing(state_file) as scratch, scratch.open("wb") as file:
            torch.save({"model": _trained(model), "adam": optimizer.state_dict(), "losses": losses}, file)


def _restore(state_file: Path | None, model: Any, optimizer: Any) -> list[float]:
    """Load saved progress, and return its losses. A damaged file means starting again."""
    import zipfile

    import torch

    if state_file is None or not zipfile.is_zipfile(state_file):
        return []
    with zipfile.ZipFile(state_file) as archive:
        if archive.testzip() is not None:
            return []
    state = torch.load(state_file, map_location="cpu", weights_only=True)
    model.load_state_dict(state["model"], strict=False)
    optimizer.load_state_dict(state["adam"])
    return list(state["losses"])
