"""Scoring a file or one pair, and writing each row's other columns with its score and verdict."""

import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any

from capelab.checking.exports import check_out, export_rows, is_page
from capelab.checking.judging import FLAGS, Request, in_chunks, working_folder
from capelab.checking.page import Report, name_of
from capelab.common.errors import StudyError
from capelab.common.tables import Table, suffix_of
from capelab.detectors.base import Detector, Pair
from capelab.detectors.judgement import COLUMNS, UNKNOWN, Judgement

Items = Iterable[tuple[Pair, list[Any]]]  # each pair, and the cells that go with it


class _Score(float):
    """A number wherever a format has numbers, and otherwise a text with four decimals."""

    def __str__(self) -> str:
        return f"{self:.4f}"


def score_file(
    path: Path, document: str | None, summary: str | None, request: Request, out: Path | None
) -> Counter[str]:
    """Score the file's rows, write them to `out` or print them, and return how many have each verdict."""
    table = Table(path, {"document": document, "summary": summary}, FLAGS)
    if table.unread and request.strict:
        raise StudyError("A check must cover every visible sheet. Put the rows on one sheet, or hide the others.")
    document, summary = table.roles["document"], table.roles["summary"]
    others = [column for column in table.columns if column not in (document, summary)]
    if out:
        check_out(out, table, others)
    print(f"Scoring the column {summary!r} against the column {document!r}.", file=sys.stderr)
    stored = []
    if out and suffix_of(path) == suffix_of(out) == ".parquet":
        from pyarrow.parquet import ParquetFile

        stored = ParquetFile(path).read(others).select(others).columns

    def cells(number: int, row: dict[str, Any]) -> list[Any]:
        """A page names each row. Blank rows are skipped, so with no other column a table needs the row's number."""
        kept = {column: row.get(column) for column in others}
        return [name_of(number, kept)] if out and is_page(out) else [*kept.values()] or [number]

    items = (((row[document], row[summary]), cells(number, row)) for number, row in table.numbered())
    return _score(items, table.length, others or ["row"], request, out, stored)


def score_pair(pair: Pair, request: Request, out: Path | None) -> Counter[str]:
    """The same as `score_file`, for one document and its summary."""
    if out:
        check_out(out)
    return _score([(pair, [])], 1, [], request, out)


def _score(
    items: Items, total: int, others: list[str], request: Request, out: Path | None, stored: Sequence[Any] = ()
) -> Counter[str]:
    verdicts: Counter[str] = Counter()
    with working_folder(out) as folder:
        detector = request.build(folder)
        results = _judged(detector, items, total, request, verdicts)
        if out and is_page(out):
            rows = list(results)
            names = [name for cells, _, _ in rows for name in cells]
            threshold = detector.checked_threshold(request.threshold)
            Report([judgement for _, judgement, _ in rows], request.detector, threshold, names).save_html(out)
        else:
            added = [*COLUMNS, "evidence"] if request.evidence else list(COLUMNS)
            export_rows(out, [*_make_room(others, added), *added], starmap(_row, results), folder, stored)
    return verdicts


def _judged(
    detector: Detector, items: Items, total: int, request: Request, verdicts: Counter[str]
) -> Iterator[tuple[list[Any], Judgement, list[Any] | None]]:
    """Each item's cells, judgement and evidence. It counts the `verdicts`, and ends by saying what was not read."""
    notes: Counter[str] = Counter()
    for chunk in in_chunks(items, total):
        pairs, cells = zip(*chunk, strict=True)
        judgements = detector.judge(pairs, request.threshold)
        evidence = detector.evidence(pairs, request.threshold) if request.evidence else [None] * len(pairs)
        verdicts.update(judgement.verdict for judgement in judgements)
        notes[f"were too long for {request.detector}, which read only a part"] += int(detector.truncated(pairs).sum())
        reasons = [judgement.reason for judgement in judgements if judgement.verdict == UNKNOWN]
        notes.update(f"have no verdict from {request.detector}: {reason}" for reason in reasons)
        yield from zip(cells, judgements, evidence, strict=True)
    for note, count in (+notes).items():
        print(f"{count} of {total} rows {note}.", file=sys.stderr)


def _row(cells: list[Any], judgement: Judgement, evidence: list[Any] | None) -> list[Any]:
    score = None if math.isnan(judgement.score) else _Score(round(judgement.score, 4))
    return [*cells, *(judgement.row() | {"score": score}).values(), *([] if evidence is None else [evidence])]


def _make_room(columns: list[str], added: list[str]) -> list[str]:
    """An input column named `score` is kept as `score_input`."""
    renamed = list(columns)
    for position, column in enumerate(columns):
        if column.casefold() in added:
            while column in renamed:
                column += "_input"
            renamed[position] = column
    return renamed
