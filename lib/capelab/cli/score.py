"""`capelab score`: rows with a document and a summary in, the other columns and a score out."""

from __future__ import annotations

import argparse
import math
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from capelab.common.errors import StudyError
from capelab.common.exports import check_format, write_delimited, write_rows
from capelab.common.files import replacing
from capelab.common.progress import bar
from capelab.common.tables import Table
from capelab.detectors.base import Detector, Pair
from capelab.detectors.registry import build_detector
from capelab.models.memory import reuse_freed_memory
from capelab.study.cache import Cache

CHUNK = 128  # rows in memory at once
_FLAGS = {"document": "--document-column", "summary": "--summary-column"}

Item = tuple[Pair, Sequence[Any]]  # a pair, and the cells that stand before its score


@dataclass(frozen=True)
class Request:
    detector: str
    options: Sequence[str] = ()  # each is key=value
    evidence: bool = False


class _Score(float):
    """A number wherever a format has numbers, and otherwise a text with four decimals."""

    def __str__(self) -> str:
        return f"{self:.4f}"


def main(options: argparse.Namespace) -> None:
    request = Request(options.detector, options.option, options.evidence)
    pair = (options.document, options.summary)
    if options.file and pair == (None, None):
        with _as_file(options.file) as path:
            score_file(path, options.document_column, options.summary_column, request, options.out)
    elif not options.file and None not in pair:
        score_pair(pair, request, options.out)
    else:
        raise StudyError("Give either a FILE, or both --document and --summary.")


def score_file(path: Path, document: str | None, summary: str | None, request: Request, out: Path | None) -> None:
    if out and out.exists() and path.exists() and out.samefile(path):
        raise StudyError(f"--out would replace the input, {path}. Choose another name.")
    table = Table(path, {"document": document, "summary": summary}, _FLAGS)
    document, summary = table.roles["document"], table.roles["summary"]
    print(f"Scoring the column {summary!r} against the column {document!r}.", file=sys.stderr)
    others = [column for column in table.columns if column not in (document, summary)]
    # Blank rows are skipped, so without another column only its number ties a score to its row.
    items = (
        ((row[document], row[summary]), [row.get(column) for column in others] or [number])
        for number, row in table.numbered()
    )
    _write(items, table.length, others or ["row"], request, out)


def score_pair(pair: Pair, request: Request, out: Path | None) -> None:
    _write([(pair, [])], 1, [], request, out)


@contextmanager
def _as_file(path: Path) -> Iterator[Path]:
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


def _write(items: Iterable[Item], total: int, others: list[str], request: Request, out: Path | None) -> None:
    if malformed := [option for option in request.options if "=" not in option]:
        raise StudyError(f"An option is written key=value, not {malformed[0]!r}.")
    if out and out.is_dir():
        raise StudyError(f"--out names a file, but {out} is a folder.")
    if out:
        check_format(out, total)
    added = ["score", "evidence"] if request.evidence else ["score"]
    columns = [*_make_room(others, added), *added]
    counts: Counter[str] = Counter()
    with _working_folder(out) as folder:
        options = dict(option.split("=", 1) for option in request.options)
        detector = build_detector(request.detector, options, Cache(folder).map)
        if request.evidence:
            detector.evidence([])  # one that gives none refuses before anything is written
        reuse_freed_memory()
        rows = _scored(detector, iter(items), total, request.evidence, counts)
        if out:
            guarded = write_rows(folder / f"unfinished-{out.name}", columns, rows)
            with replacing(out) as scratch:
                shutil.copyfile(folder / f"unfinished-{out.name}", scratch)
        else:
            if reconfigure := getattr(sys.stdout, "reconfigure", None):
                reconfigure(encoding="utf-8", errors="backslashreplace", newline="", line_buffering=True)
            guarded = write_delimited(sys.stdout, columns, rows)
    notes = {
        f"of {total} rows have no score: {request.detector} found nothing to judge.": counts["unscored"],
        f"of {total} rows were too long for {request.detector}, which read only a part.": counts["cut"],
        "cells got an apostrophe, so that no spreadsheet runs them. For exact text, write .jsonl or .xlsx.": guarded,
    }
    for note, count in notes.items():
        if count:
            print(count, note, file=sys.stderr)


def _scored(
    detector: Detector, items: Iterator[Item], total: int, evidence: bool, counts: Counter[str]
) -> Iterator[list[Any]]:
    with bar("scoring", total, "rows") as progress:
        while chunk := list(islice(items, CHUNK)):
            pairs = [pair for pair, _ in chunk]
            scores = [None if math.isnan(score) else _Score(round(score, 4)) for score in detector.score(pairs)]
            added = zip(scores, detector.evidence(pairs), strict=True) if evidence else zip(scores)
            for (_, cells), more in zip(chunk, added, strict=True):
                yield [*cells, *more]
            counts["unscored"] += scores.count(None)
            counts["cut"] += int(detector.truncated(pairs).sum())
            progress.update(len(chunk))


@contextmanager
def _working_folder(out: Path | None) -> Iterator[Path]:
    """Where the model's results are kept. Beside a file, they outlast a stop, so that the same command resumes."""
    if out is None or out.is_symlink() or (out.exists() and not out.is_file()):
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
        return
    partial = out.with_name(f"{out.name}.capelab-partial")
    partial.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        yield partial
    except BaseException:
        if (partial / "cache.sqlite").is_file():
            print(f"\nThe work so far is in {partial}. Run the same command to resume.", file=sys.stderr)
        else:
            shutil.rmtree(partial)
        raise
    shutil.rmtree(partial)


def _make_room(columns: list[str], added: list[str]) -> list[str]:
    """An input column named `score` is kept as `score_input`."""
    renamed = list(columns)
    for position, column in enumerate(columns):
        if column.casefold() in added:
            while column in renamed:
                column += "_input"
            renamed[position] = column
    return renamed
