"""`capelab calibrate`: a threshold from one's own labelled rows."""

import argparse
import shlex

import numpy as np
import pandas as pd

from capelab.checking.calibration import FOLDS, Calibration, calibrate, scored_labels
from capelab.checking.judging import Request, as_file
from capelab.common.stats import Estimate
from capelab.detectors.measuring.evaluation import VERDICT_NAMES


def main(options: argparse.Namespace) -> None:
    given = {"document": options.document_column, "summary": options.summary_column, "label": options.label_column}
    with as_file(options.file) as path:
        rows, shipped = scored_labels(path, given, Request(options.detector, options.option))
    print(_described(calibrate(rows, shipped), rows, options, shipped))


def _described(found: Calibration, rows: pd.DataFrame, options: argparse.Namespace, shipped: float | None) -> str:
    figures = {"fitted, on rows held out": found.held_out}
    if found.shipped:
        figures[f"shipped ({shipped:g})"] = found.shipped
    table = pd.DataFrame(
        {label: list(map(_with_interval, row)) for label, row in figures.items()}, VERDICT_NAMES.values()
    )
    threshold = np.format_float_positional(found.threshold, trim="-")
    command = _score_command(options, threshold)
    if found.gain is None:
        advice = f"Use it with: {command}"
    elif found.gain.value > 0:
        clear = "clearly" if found.gain.low > 0 else "perhaps by chance"
        advice = f"It beats the shipped threshold by {found.gain.value:.1f} points, {clear}. Use it with: {command}"
    else:
        advice = "On rows held out it does no better than the shipped threshold, so keep that one."
    return (
        f"Threshold for {options.detector}: {threshold}\n"
        f"It was fitted to {len(rows):,} rows, {rows['label'].sum():,} of them consistent. To test it, each of {FOLDS} "
        f"parts was judged at a threshold fitted to the others.\n\n{table.to_string()}\n\n"
        "Figures are percentages, with 95% intervals. A false alarm fails a consistent summary, and a miss passes an "
        f"inconsistent one.\n{advice}"
    )


def _score_command(options: argparse.Namespace, threshold: str) -> str:
    """A threshold holds only for the detector's options and the columns that it was fitted with."""
    flags = [("--detector", options.detector), *(("--option", option) for option in options.option)]
    flags += [("--document-column", options.document_column), ("--summary-column", options.summary_column)]
    given = [word for flag in flags if flag[1] for word in flag]
    return shlex.join(["capelab", "score", str(options.file), *given, "--threshold", threshold])


def _with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:.1f} ({estimate.low:.0f} to {estimate.high:.0f})"
