"""A threshold from a user's own labelled rows, and how well it does on rows that it was not fitted to."""

import sys
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from capelab.checking.judging import FLAGS, Request, in_chunks, working_folder
from capelab.common.errors import StudyError
from capelab.common.memo import digest
from capelab.common.stats import Estimate, percentile_interval
from capelab.common.tables import Table
from capelab.detectors.judgement import UNKNOWN
from capelab.detectors.measuring.evaluation import article_weights, fit_threshold, verdict_figures

FOLDS = 5
_LABELS = dict.fromkeys(("1", "1.0", "true", "yes", "y", "consistent", "faithful", "supported"), 1)
_LABELS |= dict.fromkeys(("0", "0.0", "false", "no", "n", "inconsistent", "unfaithful", "unsupported"), 0)


class Calibration(NamedTuple):
    """Each figure is in points, with a 95% interval that resamples documents."""

    threshold: float  # fitted to all the rows
    held_out: list[Estimate]  # balanced accuracy, false alarms and misses, of thresholds fitted to other rows
    shipped: list[Estimate] | None  # the same, at the detector's own threshold
    gain: Estimate | None  # in balanced accuracy, over the detector's own threshold


def read_label(cell: str, where: str) -> int | None:
    """1 for consistent, 0 for inconsistent, and None for a row that nobody has labelled."""
    if not (text := cell.strip().lower()):
        return None
    if text not in _LABELS:
        raise StudyError(f"{where}: the label {cell[:30]!r} is unclear. Write 1 or yes if consistent, else 0 or no.")
    return _LABELS[text]


def require_both_kinds(labels: pd.Series) -> None:
    consistent = int(labels.sum())
    if min(consistent, len(labels) - consistent) < FOLDS:
        raise StudyError(
            f"Calibrating needs at least {FOLDS} consistent and {FOLDS} inconsistent rows, and there are {consistent} "
            f"and {len(labels) - consistent}. Fifty of each give a useful threshold."
        )


def scored_labels(path: Path, given: Mapping[str, str | None], request: Request) -> tuple[pd.DataFrame, float | None]:
    """The doc_id, label and score of each row that has both, and the detector's own threshold."""
    table = Table(path, given, FLAGS)
    document, summary, label = (table.roles[role] for role in given)
    print(f"Scoring {summary!r} against {document!r}, with the labels in {label!r}.", file=sys.stderr)
    labels = {number: read_label(row[label], f"{path.name}, row {number}") for number, row in table.numbered()}
    require_both_kinds(known := pd.Series(labels, dtype=float).dropna())
    usable = []
    with working_folder(None) as folder:
        detector = request.build(folder)
        for chunk in in_chunks(((n, row) for n, row in table.numbered() if n in known), len(known)):
            # Any threshold will do: with one, the same rows get no verdict as in `score --threshold`.
            judgements = detector.judge([(row[document], row[summary]) for _, row in chunk], threshold=0)
            for (number, row), judgement in zip(chunk, judgements, strict=True):
                if judgement.verdict != UNKNOWN:
                    usable.append((digest(row[document]), labels[number], judgement.score))
    rows = pd.DataFrame(usable, columns=["doc_id", "label", "score"])
    if left_out := table.length - len(rows):
        print(f"{left_out:,} of {table.length:,} rows have no label or no verdict, and are left out.", file=sys.stderr)
    return rows, detector.threshold


def calibrate(rows: pd.DataFrame, shipped: float | None) -> Calibration:
    """Rows have doc_id, label and score. A document's rows are held out together, if there are enough documents."""
    from sklearn.model_selection import StratifiedGroupKFold

    require_both_kinds(rows["label"])
    labels, scores = rows["label"].to_numpy(), rows["score"].to_numpy()
    threshold = fit_threshold(labels, scores)
    if not np.isfinite(threshold):
        raise StudyError(
            "No threshold does better than chance on these rows. Check that 1 means consistent in the label column."
        )
    # It is printed and typed in, so it gets only as many decimals as keep it well between the two nearest scores.
    margin = np.abs(scores - threshold).min() / 2
    threshold = next(short for places in count(4) if abs((short := round(threshold, places)) - threshold) <= margin)
    enough = rows.groupby("label")["doc_id"].nunique().min() >= FOLDS
    groups = rows["doc_id"].to_numpy() if enough else np.arange(len(rows))
    passed = np.zeros(len(rows), dtype=bool)
    for fitted, held_out in StratifiedGroupKFold(FOLDS).split(scores, labels, groups):
        passed[held_out] = scores[held_out] > fit_threshold(labels[fitted], scores[fitted])
    weights = article_weights(groups)
    own = verdict_figures(labels, passed, weights)
    if shipped is None:
        return Calibration(threshold, _estimates(own), None, None)
    theirs = verdict_figures(labels, scores > shipped, weights)
    return Calibration(threshold, _estimates(own), _estimates(theirs), _estimates(own - theirs)[0])


def _estimates(draws: np.ndarray) -> list[Estimate]:
    return [percentile_interval(row[0], row[1:]) for row in draws]
