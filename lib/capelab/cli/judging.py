"""What `score` and `calibrate` share: their input, their detector, and judging rows a chunk at a time."""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from capelab.common.errors import StudyError
from capelab.common.progress import bar
from capelab.detectors.base import Detector, Pair
from capelab.detectors.judgement import Judgement
from capelab.detectors.registry import build_detector
from capelab.models.memory import reuse_freed_memory
from capelab.study.cache import Cache

CHUNK = 128  # rows in memory at once
FLAGS = {"document": "--document-column", "summary": "--summary-column", "label": "--label-column"}

Item = tuple[Pair, Sequence[Any]]  # a pair, and the cells that go with it


@dataclass(frozen=True)
class Request:
    detector: str
    options: Sequence[str] = ()  # each is key=value
    evidence: bool = False
    threshold: float | None = None
    strict: bool = False

    def build(self, folder: Path) -> Detector:
        """The detector, which keeps its model's results in the folder. It refuses now what it could not do later."""
        if malformed := [option for option in self.options if "=" not in option]:
            raise StudyError(f"An option is written key=value, not {malformed[0]!r}.")
        options = dict(option.split("=", 1) for option in self.options)
        detector = build_detector(self.detector, options, Cache(folder).map)
        if self.evidence:
            detector.evidence([])
        if detector.checked_threshold(self.threshold) is None and self.strict:
            raise StudyError(f"{self.detector} has no threshold. Give --threshold; `capelab calibrate` finds one.")
        reuse_freed_memory()
        return detector


def judged(
    detector: Detector, items: Iterable[Item], total: int, threshold: float | None
) -> Iterator[list[tuple[Item, Judgement]]]:
    remaining = iter(items)
    with bar("scoring", total, "rows") as progress:
        while chunk := list(islice(remaining, CHUNK)):
            yield list(zip(chunk, detector.judge([pair for pair, _ in chunk], threshold), strict=True))
            progress.update(len(chunk))


@contextmanager
def as_file(path: Path) -> Iterator[Path]:
    """Standard input is read twice like any file, so it is saved first. It holds JSON if it starts like JSON."""
    if str(path) != "-":
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        start = sys.stdin.buffer.read(64)
        is_json = start.removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"{", b"[")
        saved = Path(folder, "stdin.json" if is_json else "stdin.csv")
        with saved.open("wb") as file:
            file.write(start)
            shutil.copyfileobj(sys.stdin.buffer, file)
        yield saved
