"""`capelab calibrate`: a threshold from one's own labelled rows, and how well it does on rows held out."""

import shlex
import sys
from argparse import Namespace
from itertools import count

import numpy as np
import pandas as pd

from capelab.checking.judging import in_chunks, open_detector, open_table, working_folder
from capelab.common.errors import StudyError
from capelab.common.memo import digest
from capelab.common.stats import percentile_interval
from capelab.detectors.base import as_pairs
from capelab.detectors.judgement import UNKNOWN
from capelab.detectors.measuring.evaluation import VERDICT_NAMES, article_weights, fit_threshold, verdict_figures

FOLDS = 5
_LABELS = dict.fromkeys(("1", "1.0", "true", "yes", "y", "consistent", "faithful", "supported"), 1)
_LABELS |= dict.fromkeys(("0", "0.0", "false", "no", "n", "inconsistent", "unfaithful", "unsupported"), 0)


def main(options: Namespace) -> None:
    rows, shipped = _scored_labels(options)
    threshold = _short_threshold(rows["label"], rows["score"])
    passed, weights = held_out_verdicts(rows)
    figures = {"fitted, on rows held out": (own := verdict_figures(rows["label"], passed, weights))}
    advice = f"Use it with: {_score_command(options, threshold)}"
    if shipped is not None:
        figures[f"shipped ({shipped:g})"] = theirs = verdict_figures(rows["label"], rows["score"] > shipped, weights)
        gain = percentile_interval((own - theirs)[0])
        clear = "clearly" if gain.low > 0 else "perhaps by chance"
        advice = f"It beats the shipped threshold by {gain.value:.1f} points, {clear}. {advice}"
        if gain.value <= 0:
            advice = "On rows held out it does no better than the shipped threshold, so keep that one."
    table = pd.DataFrame({name: map(_with_interval, draws) for name, draws in figures.items()}, VERDICT_NAMES.values())
    print(
        f"Threshold for {options.detector}: {threshold}\n"
        f"It was fitted to {len(rows):,} rows, {rows['label'].sum():,} of them consistent. To test it, each of {FOLDS} "
        f"parts was judged at a threshold fitted to the others.\n\n{table.to_string()}\n\n"
        "Figures are percentages, with 95% intervals. A false alarm fails a consistent summary, and a miss passes an "
        f"inconsistent one.\n{advice}"
    )


def _scored_labels(options: Namespace) -> tuple[pd.DataFrame, float | None]:
    """The doc_id, label and score of each row that has both, and the detector's own threshold."""
    roles = {"document": options.document_column, "summary": options.summary_column, "label": options.label_column}
    usable = []
    with open_table(options.file, roles) as table, working_folder(None) as folder:
        column = table.roles["label"]
        labels = {n: _read_label(row[column], f"{table.path.name}, row {n}") for n, row in table.numbered()}
        _require_both_kinds(pd.Series(labels, dtype=float).dropna())
        detector = open_detector(options, folder)
        for chunk, texts in in_chunks(table):
            pairs = {n: pair for n, pair in zip(chunk, as_pairs(texts), strict=True) if labels[n] is not None}
            # Any threshold will do: with one, the same rows get no verdict as in `score --threshold`.
            for number, judgement in zip(pairs, detector.judge(pairs.values(), threshold=0), strict=True):
                if judgement.verdict != UNKNOWN:
                    usable.append((digest(pairs[number][0]), labels[number], judgement.score))
    rows = pd.DataFrame(usable, columns=["doc_id", "label", "score"])
    if left_out := table.length - len(rows):
        print(f"{left_out:,} of {table.length:,} rows have no label or no verdict, and are left out.", file=sys.stderr)
    _require_both_kinds(rows["label"])
    return rows, detector.threshold


def _read_label(cell: str, where: str) -> int | None:
    """1 for consistent, 0 for inconsistent, and None for a row that nobody has labelled."""
    if not (text := cell.strip().lower()):
        return None
    if text not in _LABELS:
        raise StudyError(f"{where}: the label {cell[:30]!r} is unclear. Write 1 or yes if consistent, else 0 or no.")
    return _LABELS[text]


def _require_both_kinds(labels: pd.Series) -> None:
    consistent = int(labels.sum())
    if min(consistent, len(labels) - consistent) < FOLDS:
        raise StudyError(
            f"Calibrating needs at least {FOLDS} consistent and {FOLDS} inconsistent rows, and there are {consistent} "
            f"and {len(labels) - consistent}. Fifty of each give a useful threshold."
        )


def _short_threshold(labels: pd.Series, scores: pd.Series) -> str:
    """It is printed and typed in, so it gets only as many decimals as keep it well between the two nearest scores."""
    if not np.isfinite(threshold := fit_threshold(labels, scores)):
        raise StudyError(
            "No threshold does better than chance on these rows. Check that 1 means consistent in the label column."
        )
    margin = np.abs(scores - threshold).min() / 2
    places = next(places for places in count(4) if abs(round(threshold, places) - threshold) <= margin)
    return np.format_float_positional(round(threshold, places), trim="-")


def held_out_verdicts(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Whether each row passes a threshold that was fitted to other rows, and the weights that resample the rows.

    A document's rows are held out and resampled together, if there are enough documents.
    """
    from sklearn.model_selection import StratifiedGroupKFold

    labels, scores = rows["label"].to_numpy(), rows["score"].to_numpy()
    enough = rows.groupby("label")["doc_id"].nunique().min() >= FOLDS
    groups = rows["doc_id"].to_numpy() if enough else np.arange(len(rows))
    passed = np.zeros(len(rows), dtype=bool)
    for fitted, held_out in StratifiedGroupKFold(FOLDS).split(scores, labels, groups):
        passed[held_out] = scores[held_out] > fit_threshold(labels[fitted], scores[fitted])
    return passed, article_weights(groups)


def _score_command(options: Namespace, threshold: str) -> str:
    """A threshold holds only for the detector's options and the columns that it was fitted with."""
    flags = [("--detector", options.detector), *(("--option", option) for option in options.option)]
    flags += [("--document-column", options.document_column), ("--summary-column", options.summary_column)]
    given = [word for flag in flags if flag[1] for word in flag]
    return shlex.join(["capelab", "score", str(options.file), *given, "--threshold", threshold])


def _with_interval(draws: np.ndarray) -> str:
    return "{:.1f} ({:.0f} to {:.0f})".format(*percentile_interval(draws))
