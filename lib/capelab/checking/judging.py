"""What `score`, `compare` and `calibrate` share: their input, their detector, and their output."""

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
from typing import Any

from filelock import FileLock, Timeout

from capelab.checking.exports import check_format, export_rows, write_delimited
from capelab.common.errors import StudyError
from capelab.common.files import is_stream, replacing
from capelab.common.progress import bar
from capelab.detectors.base import Detector, Pair
from capelab.detectors.judgement import Judgement
from capelab.detectors.registry import build_detector
from capelab.models.memory import reuse_freed_memory
from capelab.study.cache import Cache

CHUNK = 128  # rows in memory at once
FLAGS = {role: f"--{role}-column" for role in ("document", "summary", "label", "reference")}

Item = tuple[Pair, Sequence[Any]]  # a pair, and the cells that go with it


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


def is_page(out: Path) -> bool:
    return out.suffix.lower() in (".html", ".htm")


def check_out(out: Path | None, source: Path | None, rows: int, pages: bool = False) -> None:
    """Refuse, before any work, an output that cannot be written. With `pages`, it may be a page of HTML."""
    if out is None:
        return
    if out.is_dir():
        raise StudyError(f"--out names a file, but {out} is a folder.")
    if source and out.exists() and out.samefile(source):
        raise StudyError(f"--out would replace the input, {source}. Choose another name.")
    if not is_page(out):
        check_format(out, rows)
    elif not pages:
        raise StudyError("This command writes a table, and no page. End the name in .csv, .xlsx, .json or .parquet.")


def write_output(columns: list[str], rows: Iterable[list[Any]], out: Path | None, folder: Path) -> int:
    """Return the number of cells that were guarded against a spreadsheet."""
    if out is None:
        if reconfigure := getattr(sys.stdout, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="backslashreplace", newline="", line_buffering=True)
        return write_delimited(sys.stdout, columns, rows)
    guarded = export_rows(folder / f"unfinished-{out.name}", columns, rows)
    with replacing(out) as scratch:
        shutil.copyfile(folder / f"unfinished-{out.name}", scratch)
    return guarded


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
