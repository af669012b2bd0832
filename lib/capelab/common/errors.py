"""The error that a user can act on."""

from collections.abc import Collection


class StudyError(ValueError):
    """A mistake in a setting, a file or a model. The command line prints it as one line, with no traceback."""

    def _render_traceback_(self) -> list[str]:
        """So does a notebook."""
        return [f"{type(self).__name__}: {self}"]


def describe(error: Exception) -> str:
    """A library's error on one short line."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def one_of(what: str, value: str, allowed: Collection[str]) -> str:
    """`value`, if it is allowed; otherwise an error that lists the valid names."""
    if value not in allowed:
        raise StudyError(f"Unknown {what} {value!r}. Use {', '.join(allowed)}.")
    return value
