"""Checking a student's answer. A wrong or missing answer is reported, and never stops the notebook."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from numbers import Real
from typing import Any

Case = tuple[tuple[Any, ...], Any]


def _plain(value: Any) -> Any:
    """Arrays and tuples as lists, and NumPy's numbers as Python's, to four places."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return round(value, 4) if isinstance(value, float) else value


def _same(given: Any, expected: Any) -> bool:
    """A number may have been rounded, to as little as one place."""
    if isinstance(expected, list):
        return isinstance(given, list) and len(given) == len(expected) and all(map(_same, given, expected))
    return isinstance(given, Real) and (abs(given - expected) < 0.0051 or given == round(expected, 1))


def feedback(answer: Callable[..., Any], cases: Sequence[Case]) -> str:
    """What to tell the student, after calling `answer` on each case's arguments."""
    for arguments, expected in cases:
        call = f"{answer.__name__}({', '.join(map(repr, arguments))})"
        try:
            given = _plain(answer(*deepcopy(arguments)))
        except Exception as error:
            return f"Not yet: {call} raised {type(error).__name__}: {error}"
        if given is ...:
            return "Not attempted yet: replace the ... with your answer."
        if given is None:
            return f"Not yet: {call} returned nothing, but should give {expected!r}."
        if not _same(given, expected):
            return f"Not yet: {call} gave {given!r}, but should give {expected!r}."
    return "Correct."


def check(answer: Callable[..., Any], cases: Sequence[Case]) -> None:
    """Print the feedback. A case is the arguments and the right result: a number, a truth value or a list of them."""
    print(feedback(answer, cases))
