"""Sharing work among the processes that Hugging Face Accelerate started. In a single process all of it is a no-op."""

import sys
from collections.abc import Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")


def _group() -> Any:
    """Accelerate's view of the processes, if there are several."""
    torch = sys.modules.get("torch")
    if not (torch and torch.distributed.is_available() and torch.distributed.is_initialized()):
        return None
    from accelerate import PartialState

    return PartialState()


def is_first() -> bool:
    """Only a machine's first process writes files and shows progress."""
    return (group := _group()) is None or group.is_local_main_process


def count() -> int:
    return group.num_processes if (group := _group()) else 1


def own_share(items: Sequence[Item]) -> list[Item]:
    group = _group()
    return list(items[group.process_index :: group.num_processes] if group else items)


def gather_shares(own: list[Item]) -> list[Item]:
    """Undo `own_share`: every process's results, in the order of the items."""
    if _group() is None:
        return own
    from accelerate.utils import gather_object

    shares = gather_object([own])
    return [shares[i % len(shares)][i // len(shares)] for i in range(sum(map(len, shares)))]


def total(number: float) -> float:
    return sum(gather_shares([number]))


def add_gradients(model: Any) -> None:
    """Give every process the sum of all their gradients."""
    if _group() is None:
        return
    import torch
    from accelerate.utils import reduce

    for parameter in filter(lambda each: each.requires_grad, model.parameters()):
        parameter.grad = reduce(torch.zeros_like(parameter) if parameter.grad is None else parameter.grad, "sum")
