"""Checking a student's answer. A wrong or missing answer is reported, and never stops the notebook."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

Case = tuple[tuple[Any, ...], Any]


def _same(given: Any, expected: Any) -> bool:
    given = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(expected, list):
        return isinstance(given, list | tuple) and len(given) == len(expected) and all(map(_same, given, expected))
    if isinstance(expected, float):
        return isinstance(given, Real) and math.isclose(given, expected, abs_tol=1e-3)
    return bool(given == expected)


def feedback(answer: Callable[..., Any], cases: Sequence[Case]) -> str:
    """What to tell the student, after calling `answer` on each case's arguments."""
    for arguments, expected in cases:
        call = f"{answer.__name__}({', '.join(map(repr, arguments))})"
        try:
            given = answer(*arguments)
        except Exception as error:
            return f"Not yet: {call} raised {type(error).__name__}: {error}"
        if given is ...:
            return "Not attempted yet: replace the ... with your answer."
        if not _same(given, expected):
            return f"Not yet: {call} gave {given!r}, but should give {expected!r}."
    return "Correct."


def check(answer: Callable[..., Any], cases: Sequence[Case]) -> None:
    print(feedback(answer, cases))
