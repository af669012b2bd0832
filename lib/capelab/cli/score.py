"""`capelab score`: rows with a document and a summary in, the other columns and a score out."""

from __future__ import annotations

import argparse
import csv
import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

from capelab.common.errors import StudyError
from capelab.common.files import replacing
from capelab.common.grids import as_text
from capelab.common.progress import bar
from capelab.common.tables import Row, Table
from capelab.detectors.base import Pair
from capelab.detectors.registry import build_detector
from capelab.models.memory import reuse_freed_memory

CHUNK = 128  # rows in memory at once


@dataclass(frozen=True)
class Request:
    detector: str
    options: Sequence[str] = ()  # each is key=value
    evidence: bool = False


def main(options: argparse.Namespace) -> None:
    request = Request(options.detector, options.option, options.evidence)
    pair = (options.document, options.summary)
    if options.file and pair == (None, None):
        score_file(options.file, options.document_column, options.summary_column, request, options.out)
    elif not options.file and None not in pair:
        score_pair(pair, request, options.out)
    else:
        raise StudyError("Give either a FILE, or both --document and --summary.")


def score_file(path: Path, document: str | None, summary: str | None, request: Request, out: Path | None) -> None:
    if out and out.exists() and path.exists() and out.samefile(path):
        raise StudyError(f"--out would replace the input, {path}. Choose another name.")
    table = Table(path, {"document": document, "summary": summary})
    document, summary = table.roles["document"], table.roles["summary"]
    others = [column for column in table.columns if column not in (document, summary)]
    _write((((row[document], row[summary]), row) for row in table), table.length, others, request, out)


def score_pair(pair: Pair, request: Request, out: Path | None) -> None:
    _write([(pair, {})], 1, [], request, out)


class _ChunkMemo:
    """Remembers one chunk's model calls, so that giving evidence does not repeat them."""

    def __init__(self) -> None:
        self.values: dict[Any, Any] = {}

    def __call__(
        self, label: str, settings: Any, items: Sequence[Any], compute: Callable[..., Any], *_: Any, **__: Any
    ) -> list[Any]:
        if missing := [item for item in dict.fromkeys(items) if (label, item) not in self.values]:
            self.values |= {(label, item): value for item, value in zip(missing, compute(missing), strict=True)}
        return [self.values[label, item] for item in items]


def _write(rows: Iterable[tuple[Pair, Row]], total: int, others: list[str], request: Request, out: Path | None) -> None:
    if malformed := [option for option in request.options if "=" not in option]:
        raise StudyError(f"An option is written key=value, not {malformed[0]!r}.")
    memo = _ChunkMemo()
    options = dict(option.split("=", 1) for option in request.options)
    detector = build_detector(request.detector, options, memo)
    if request.evidence:
        detector.evidence([])  # one that gives none refuses before anything is written
    reuse_freed_memory()
    added = ["score", "evidence"] if request.evidence else ["score"]
    stream = iter(rows)
    unscored = cut = 0
    with _opened(out) as file, bar("scoring", total, "rows") as progress:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*map(as_text, _make_room(others, added)), *added])
        while chunk := list(islice(stream, CHUNK)):
            pairs = [pair for pair, _ in chunk]
            scores = detector.score(pairs).tolist()
            extras = [[found] for found in detector.evidence(pairs)] if request.evidence else [[]] * len(pairs)
            for (_, row), score, extra in zip(chunk, scores, extras, strict=True):
                shown = "" if math.isnan(score) else f"{score:.4f}"
                writer.writerow([*(_cell(row.get(column)) for column in others), shown, *map(_cell, extra)])
            unscored += sum(map(math.isnan, scores))
            cut += int(detector.truncated(pairs).sum())
            memo.values.clear()
            file.flush()
            progress.update(len(chunk))
    if unscored:
        print(f"{unscored} of {total} rows have no score: {request.detector} found nothing to judge.", file=sys.stderr)
    if cut:
        print(f"{cut} of {total} rows were too long for {request.detector}, which read only a part.", file=sys.stderr)


def _make_room(columns: list[str], added: list[str]) -> list[str]:
    """An input column named `score` is kept as `score_input`."""
    renamed = list(columns)
    for position, column in enumerate(columns):
        if column.casefold() in added:
            while column in renamed:
                column += "_input"
            renamed[position] = column
    return renamed


def _cell(value: Any) -> str:
    if isinstance(value, list | dict):
        return as_text(json.dumps(value, ensure_ascii=False, default=str))
    return "" if value is None else as_text(str(value))


@contextmanager
def _opened(out: Path | None) -> Iterator[IO[str]]:
    if out is None:
        if reconfigure := getattr(sys.stdout, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        yield sys.stdout
    elif out.is_dir():
        raise StudyError(f"--out names a file, but {out} is a folder.")
    else:
        with replacing(out) as path, path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
