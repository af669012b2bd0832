"""What `score`, `compare` and `calibrate` share: their input, their detector, and a folder to work in."""

import os
import shutil
import sqlite3
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from capelab.common.errors import StudyError
from capelab.common.files import is_stream
from capelab.common.progress import bar
from capelab.common.tables import Roles, Row, Table
from capelab.detectors.base import Detector
from capelab.detectors.registry import build_detector
from capelab.models.memory import reuse_freed_memory
from capelab.study.cache import Cache

CHUNK = 128  # rows in memory at once
_FLAGS = {role: f"--{role}-column" for role in ("document", "summary", "label", "reference")}


@contextmanager
def open_table(source: Path | IO[bytes], roles: Roles) -> Iterator[Table]:
    """A file, or a stream such as `-`. That is read twice like any file, so it is saved first, as JSON or as CSV."""
    if isinstance(source, Path) and str(source) != "-":
        yield Table(source, roles, _FLAGS)
        return
    stream = sys.stdin.buffer if isinstance(source, Path) else source
    with tempfile.TemporaryDirectory() as folder:
        start = stream.read(64)
        is_json = start.removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"{", b"[")
        saved = Path(folder, "input.json" if is_json else "input.csv")
        with saved.open("wb") as file:
            file.write(start)
            shutil.copyfileobj(stream, file)
        yield Table(saved, roles, _FLAGS)


def open_detector(options: Namespace, folder: Path, needs_threshold: bool = False) -> Detector:
    """The detector that a command's flags ask for. It keeps its model's results in the folder."""
    if malformed := [option for option in options.option if "=" not in option]:
        raise StudyError(f"An option is written key=value, not {malformed[0]!r}.")
    chosen = dict(option.split("=", 1) for option in options.option)
    detector = build_detector(options.detector, chosen, Cache(folder).map)
    if detector.checked_threshold(getattr(options, "threshold", None)) is None and needs_threshold:
        raise StudyError(f"{options.detector} has no threshold. Give --threshold; `capelab calibrate` finds one.")
    reuse_freed_memory()
    return detector


def in_chunks(table: Table) -> Iterator[tuple[dict[int, Row], dict[str, list[str]]]]:
    """`CHUNK` rows at a time by their numbers, and their texts by role. It names the columns, and shows a bar."""
    for role, name in table.roles.items():
        if name != role:
            print(f"The {role} is the column {name!r}.", file=sys.stderr)
    remaining = table.numbered()
    with bar("scoring", table.length, "rows") as progress:
        while rows := dict(islice(remaining, CHUNK)):
            yield rows, {role: [row[name] for row in rows.values()] for role, name in table.roles.items()}
            progress.update(len(rows))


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
