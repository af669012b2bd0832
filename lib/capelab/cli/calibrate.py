"""`capelab calibrate`: a threshold from one's own labelled rows."""

import argparse
import math
import sys

import pandas as pd

from capelab.cli.judging import FLAGS, Request, as_file, judged, working_folder
from capelab.common.memo import digest
from capelab.common.stats import Estimate
from capelab.common.tables import Table
from capelab.detectors.judgement import NOT_ENGLISH
from capelab.detectors.measuring.calibration import FOLDS, Calibration, calibrate, read_label, require_both_kinds
from capelab.detectors.measuring.evaluation import VERDICT_NAMES


def main(options: argparse.Namespace) -> None:
    given = {"document": options.document_column, "summary": options.summary_column, "label": options.label_column}
    with as_file(options.file) as path, working_folder(None) as folder:
        table = Table(path, given, FLAGS)
        document, summary, label = (table.roles[role] for role in given)
        print(f"Scoring {summary!r} against {document!r}, with the labels in {label!r}.", file=sys.stderr)
        labels = {number: read_label(row[label], f"{path.name}, row {number}") for number, row in table.numbered()}
        require_both_kinds(pd.Series(labels, dtype=float).dropna())
        detector = Request(options.detector, options.option).build(folder)
        items = (
            ((row[document], row[summary]), [digest(row[document]), labels[number]])
            for number, row in table.numbered()
            if labels[number] is not None
        )
        results = judged(detector, items, sum(value is not None for value in labels.values()), None)
        usable = [
            (*cells, judgement.score)
            for chunk in results
            for (_, cells), judgement in chunk
            if not math.isnan(judgement.score) and judgement.reason != NOT_ENGLISH
        ]
    rows = pd.DataFrame(usable, columns=["doc_id", "label", "score"])
    if left_out := table.length - len(rows):
        print(f"{left_out:,} of {table.length:,} rows have no label or no verdict, and are left out.", file=sys.stderr)
    print(_described(calibrate(rows, detector.threshold), rows, options.detector, detector.threshold))


def _described(found: Calibration, rows: pd.DataFrame, name: str, shipped: float | None) -> str:
    figures = {"fitted, on rows held out": found.held_out}
    if found.shipped:
        figures[f"shipped ({shipped:g})"] = found.shipped
    table = pd.DataFrame(
        {label: list(map(_with_interval, row)) for label, row in figures.items()}, VERDICT_NAMES.values()
    )
    flag = f"--threshold {found.threshold:.4g}"
    if found.gain is None:
        advice = f"Use it with: capelab score FILE --detector {name} {flag}"
    elif found.gain.value > 0:
        clear = "clearly" if found.gain.low > 0 else "perhaps by chance"
        advice = f"It beats the shipped threshold by {found.gain.value:.1f} points, {clear}. To use it, add {flag}"
    else:
        advice = "On rows held out it does no better than the shipped threshold, so keep that one."
    return (
        f"Threshold for {name}: {found.threshold:.4g}\n"
        f"It was fitted to {len(rows):,} rows, {rows['label'].sum():,} of them consistent. To test it, each of {FOLDS} "
        f"parts was judged at a threshold fitted to the others.\n\n{table.to_string()}\n\n"
        "Figures are percentages, with 95% intervals. A false alarm fails a consistent summary, and a miss passes an "
        f"inconsistent one.\n{advice}"
    )


def _with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:.1f} ({estimate.low:.0f} to {estimate.high:.0f})"
