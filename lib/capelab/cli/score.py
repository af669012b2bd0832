"""`capelab score`: rows with a document and a summary in; the other columns, a score and a verdict out."""

import io
import json
import math
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from typing import Any

from capelab.checking.exports import check_out, export_rows, is_page
from capelab.checking.judging import in_chunks, open_detector, open_table, working_folder
from capelab.checking.page import Report, name_of
from capelab.common.errors import StudyError
from capelab.common.tables import Row, Table
from capelab.detectors.base import Detector, as_pairs
from capelab.detectors.judgement import COLUMNS, CONSISTENT, UNKNOWN, Judgement, count_verdicts

GATE_FAILED = 3  # the exit status of --strict and --max-failed


class _Score(float):
    """A number wherever a format has numbers, and otherwise a text with four decimals."""

    def __str__(self) -> str:
        return f"{self:.4f}"


def main(options: Namespace) -> int:
    allowed = 0 if options.strict else options.max_failed
    pair = {"document": options.document, "summary": options.summary}
    if any((text is None) != bool(options.file) for text in pair.values()):
        raise StudyError("Give either a FILE, or both --document and --summary.")
    roles = {"document": options.document_column, "summary": options.summary_column}
    with open_table(options.file or io.BytesIO(json.dumps(pair).encode()), roles) as table:
        verdicts = _score(table, options, is_gate=allowed is not None)
    print(count_verdicts(verdicts), file=sys.stderr)
    total, failed = verdicts.total(), verdicts.total() - verdicts[CONSISTENT]
    if allowed is None or (total and failed <= allowed * total):  # a gate that is given no row must not open
        return 0
    cause = f"{failed:,} of {total:,} rows are not consistent, and the limit is {math.floor(allowed * total):,}"
    print(f"The check failed: {cause if total else 'there are no rows'}.", file=sys.stderr)
    return GATE_FAILED


def _score(table: Table, options: Namespace, is_gate: bool) -> Counter[str]:
    """Score the rows, write them to --out or print them, and return how many have each verdict."""
    if table.unread and is_gate:
        raise StudyError("A check must cover every visible sheet. Put the rows on one sheet, or hide the others.")
    others = [column for column in table.columns if column not in table.roles.values()]
    check_out(out := options.out, table, others)
    verdicts: Counter[str] = Counter()
    with working_folder(out) as folder:
        detector = open_detector(options, folder, is_gate)
        if options.evidence:
            detector.evidence([])  # a detector that gives none says so before any work
        results = _judged(detector, table, options, verdicts)
        if is_page(out):
            named = {name_of(number, row, others): judgement for number, row, judgement, _ in results}
            threshold = detector.checked_threshold(options.threshold)
            Report(list(named.values()), options.detector, threshold, list(named)).save_html(out)
        else:
            # Blank rows are skipped, so a file with no other column needs its rows' numbers.
            kept = others or (["row"] if options.file else [])
            added = [*COLUMNS, "evidence"] if options.evidence else list(COLUMNS)
            rows = (
                [*(row.get(column) if others else number for column in kept), *_cells(judgement, evidence)]
                for number, row, judgement, evidence in results
            )
            export_rows(out, [*_make_room(kept, added), *added], rows, folder, table.path, others)
    return verdicts


def _judged(
    detector: Detector, table: Table, options: Namespace, verdicts: Counter[str]
) -> Iterator[tuple[int, Row, Judgement, list[Any] | None]]:
    """Each row after its number, with its judgement and evidence. It counts `verdicts`, and says what was not read."""
    notes: Counter[str] = Counter()
    for rows, texts in in_chunks(table):
        judgements = detector.judge(pairs := as_pairs(texts), options.threshold)
        evidence = detector.evidence(pairs, options.threshold) if options.evidence else [None] * len(pairs)
        verdicts.update(judgement.verdict for judgement in judgements)
        notes[f"were too long for {options.detector}, which read only a part"] += int(detector.truncated(pairs).sum())
        reasons = [judgement.reason for judgement in judgements if judgement.verdict == UNKNOWN]
        notes.update(f"have no verdict from {options.detector}: {reason}" for reason in reasons)
        yield from zip(rows, rows.values(), judgements, evidence, strict=True)
    for note, count in (+notes).items():
        print(f"{count} of {table.length} rows {note}.", file=sys.stderr)


def _cells(judgement: Judgement, evidence: list[Any] | None) -> list[Any]:
    score = None if math.isnan(judgement.score) else _Score(round(judgement.score, 4))
    return [*(judgement.row() | {"score": score}).values(), *([] if evidence is None else [evidence])]


def _make_room(columns: list[str], added: list[str]) -> list[str]:
    """An input column named `score` is kept as `score_input`."""
    renamed = list(columns)
    for position, column in enumerate(columns):
        if column.casefold() in added:
            while column in renamed:
                column += "_input"
            renamed[position] = column
    return renamed
