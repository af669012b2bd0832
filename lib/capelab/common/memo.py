"""How a caller lends a method a memory, without the method knowing of any cache."""

import hashlib
import json
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol


def digest(*parts: Any) -> str:
    """A key for any values that JSON can hold, and for bytes."""
    text = json.dumps(parts, sort_keys=True, default=lambda data: hashlib.sha256(data).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class Memo(Protocol):
    """Gives `compute`'s value for each item. `settings` holds everything besides the item that a value depends on.

    Items may be computed `chunk` at a time, in the order of their `size`. The label and the unit are only shown.
    """

    def __call__(
        self,
        label: str,
        settings: Any,
        items: Sequence[Any],
        compute: Callable[[list[Any]], Sequence[Any]],
        chunk: int,
        unit: str = "texts",
        size: Callable[[Any], Any] = ...,
    ) -> list[Any]: ...


def uncached(
    label: str,
    settings: Any,
    items: Sequence[Any],
    compute: Callable[[list[Any]], Sequence[Any]],
    chunk: int,
    unit: str = "texts",
    size: Callable[[Any], Any] = len,
) -> list[Any]:
    """Computes each distinct item once, and keeps nothing."""
    distinct = list(dict.fromkeys(items))
    values = dict(zip(distinct, compute(distinct) if distinct else [], strict=True))
    return [values[item] for item in items]


@dataclass(eq=False)
class Meter:
    """The seconds that each value once took, for the values that were found, and for those that were computed."""

    found: dict[str, float] = field(default_factory=dict)
    computed: dict[str, float] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return math.fsum((self.found | self.computed).values())

    @property
    def seconds_saved(self) -> float:
        return math.fsum(seconds for key, seconds in self.found.items() if key not in self.computed)


class Store(Protocol):
    """A memory for whatever trains: it also keeps folders, and knows what its contents cost."""

    @property
    def map(self) -> Memo: ...

    def model(self, settings: Any, build: Callable[[Path, Path], None], shared: bool = True) -> tuple[Path, str]:
        """A folder and its hash. `build(folder, scratch)` fills it, and `scratch` survives an interruption."""

    def blob(self, settings: Any, compute: Callable[[], bytes]) -> bytes: ...

    def metered(self) -> AbstractContextManager[Meter]: ...
