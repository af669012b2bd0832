"""Scoring a file or one pair, and writing each row's other columns with its score and verdict."""

import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from capelab.checking.judging import FLAGS, Item, Request, check_out, is_page, judged, working_folder, write_output
from capelab.checking.page import Report, name_of
from capelab.common.tables import Table
from capelab.detectors.base import Detector, Pair
from capelab.detectors.judgement import COLUMNS, UNKNOWN, Judgement

Results = Iterator[tuple[Item, Judgement, list[Any]]]  # the last is the cell that --evidence adds, if any


class _Score(float):
    """A number wherever a format has numbers, and otherwise a text with four decimals."""

    def __str__(self) -> str:
        return f"{self:.4f}"


def score_file(
    path: Path, document: str | None, summary: str | None, request: Request, out: Path | None
) -> Counter[str]:
    table = Table(path, {"document": document, "summary": summary}, FLAGS)
    check_out(out, path, table.length, pages=True)
    document, summary = table.roles["document"], table.roles["summary"]
    print(f"Scoring the column {summary!r} against the column {document!r}.", file=sys.stderr)
    others = [column for column in table.columns if column not in (document, summary)]
    # Blank rows are skipped, so without another column only its number ties a score to its row.
    items = (
        ((row[document], row[summary]), _cells(number, {column: row.get(column) for column in others}, out))
        for number, row in table.numbered()
    )
    return _score(items, table.length, others or ["row"], request, out)


def _cells(number: int, others: dict[str, Any], out: Path | None) -> list[Any]:
    """What goes with a row's score. On a page, that is a name to know it by."""
    return [name_of(number, others)] if out and is_page(out) else [*others.values()] or [number]


def score_pair(pair: Pair, request: Request, out: Path | None) -> Counter[str]:
    check_out(out, None, 1, pages=True)
    return _score([(pair, [])], 1, [], request, out)


def _score(items: Iterable[Item], total: int, others: list[str], request: Request, out: Path | None) -> Counter[str]:
    """Write the output, and return how many rows have each verdict."""
    verdicts: Counter[str] = Counter()
    notes: Counter[str] = Counter()
    with working_folder(out) as folder:
        detector = request.build(folder)
        results = _results(detector, items, total, request, verdicts, notes)
        if out and is_page(out):
            rows = list(results)
            names = [name for (_, cells), _, _ in rows for name in cells]
            threshold = detector.checked_threshold(request.threshold)
            Report([judgement for _, judgement, _ in rows], request.detector, threshold, names).save_html(out)
        else:
            added = [*COLUMNS, "evidence"] if request.evidence else list(COLUMNS)
            guarded = write_output([*_make_room(others, added), *added], _rows(results), out, folder)
            notes[
                "cells got an apostrophe, so that no spreadsheet runs them. For exact text, write .jsonl or .xlsx."
            ] = guarded
    for note, count in (+notes).items():
        print(count, note, file=sys.stderr)
    return verdicts


def _results(
    detector: Detector, items: Iterable[Item], total: int, request: Request, verdicts: Counter[str], notes: Counter[str]
) -> Results:
    for chunk in judged(detector, items, total, request.threshold):
        pairs = [pair for (pair, _), _ in chunk]
        evidence = (
            [[found] for found in detector.evidence(pairs, request.threshold)]
            if request.evidence
            else [[] for _ in pairs]
        )
        cut = int(detector.truncated(pairs).sum())
        notes[f"of {total} rows were too long for {request.detector}, which read only a part."] += cut
        for (item, judgement), more in zip(chunk, evidence, strict=True):
            verdicts[judgement.verdict] += 1
            if judgement.verdict == UNKNOWN:
                notes[f"of {total} rows have no verdict from {request.detector}: {judgement.reason}."] += 1
            yield item, judgement, more


def _rows(results: Results) -> Iterator[list[Any]]:
    for (_, cells), judgement, more in results:
        score = None if math.isnan(judgement.score) else _Score(round(judgement.score, 4))
        yield [*cells, *(judgement.row() | {"score": score}).values(), *more]


def _make_room(columns: list[str], added: list[str]) -> list[str]:
    """An input column named `score` is kept as `score_input`."""
    renamed = list(columns)
    for position, column in enumerate(columns):
        if column.casefold() in added:
            while column in renamed:
                column += "_input"
            renamed[position] = column
    return renamed
