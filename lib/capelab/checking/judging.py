"""What `score`, `compare` and `calibrate` share: their input, their detector, and a folder to work in."""

import os
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from capelab.common.errors import StudyError
from capelab.common.files import is_stream
from capelab.common.progress import bar
from capelab.detectors.base import Detector
from capelab.detectors.registry import build_detector
from capelab.models.memory import reuse_freed_memory
from capelab.study.cache import Cache

CHUNK = 128  # rows in memory at once
FLAGS = {role: f"--{role}-column" for role in ("document", "summary", "label", "reference")}

Item = TypeVar("Item")


@dataclass(frozen=True)
class Request:
    detector: str
    options: Sequence[str] = ()  # each is key=value
    evidence: bool = False
    threshold: float | None = None
    strict: bool = False  # every row needs a verdict, and so the detector needs a threshold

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


def in_chunks(items: Iterable[Item], total: int) -> Iterator[list[Item]]:
    """The items in lists of `CHUNK`, with a progress bar that runs to `total`."""
    remaining = iter(items)
    with bar("scoring", total, "rows") as progress:
        while chunk := list(islice(remaining, CHUNK)):
            yield chunk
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


@contextmanager
def working_folder(out: Path | None) -> Iterator[Path]:
    """Where the model's results are kept. Beside a file, they outlast a stop, so that the same command resumes.

    Only one command at a time may work towards a file, under any of its names.
    """
    if out is None or is_stream(out):
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
        return
    partial = Path(f"{os.path.realpath(out)}.capelab-partial")
    partial.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with FileLock(partial / "lock", blocking=False):
            resumable = False
            try:
                yield partial
            except BaseException:
                if resumable := (partial / "cache.sqlite").is_file():
                    print(f"\nThe work so far is in {partial}. Run the same command to resume.", file=sys.stderr)
                raise
            finally:
                if not resumable:
                    shutil.rmtree(partial, ignore_errors=True)  # Windows keeps the lock's file until it is released
    except Timeout:
        raise StudyError(f"Another command is writing {out}. Wait for it, or choose another --out.") from None
    except (OSError, sqlite3.OperationalError) as error:
        raise StudyError(f"{out} was not written: {getattr(error, 'strerror', None) or error}.") from error
    with suppress(OSError):
        partial.rmdir()
