"""How well scores agree with labels: balanced accuracy and ROC-AUC, with a bootstrap over articles.

Rows have the columns dataset, split, doc_id, label (1 = consistent) and score. A missing score ranks above all
others, because the detector found nothing wrong.
"""

import zlib
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from capelab.common.stats import Estimate, percentile_interval

MEASURE_NAMES = {
    "accuracy": "Balanced accuracy, threshold from validation",
    "accuracy_test_fitted": "Balanced accuracy, threshold from test",
    "auc": "ROC-AUC",
}
VERDICT_NAMES = {"accuracy_at_threshold": "Balanced accuracy", "false_alarms": "False alarms", "misses": "Misses"}
RESAMPLES = 2_000


def _curves(labels: ArrayLike, scores: ArrayLike, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores, and each class's share of rows below each (then all of them), for each row of weights."""
    values, position = np.unique(np.nan_to_num(np.asarray(scores, dtype=float), nan=1e30), return_inverse=True)
    shares = []
    for label in (0, 1):
        members = np.asarray(labels) == label
        mass = np.zeros((len(values) + 1, len(weights)))
        np.add.at(mass, position[members] + 1, weights.T[members])
        with np.errstate(invalid="ignore"):
            shares.append((mass.cumsum(axis=0) / mass.sum(axis=0)).T)
    return values, shares[0], shares[1]


def fit_threshold(labels: ArrayLike, scores: ArrayLike) -> float:
    """The cut with the best balanced accuracy, halfway between two scores; the highest if several tie.

    A score above it is called consistent. With only one class there is none, and the result is NaN.
    """
    if len(set(np.asarray(labels).tolist())) < 2:
        return np.nan
    values, inconsistent, consistent = _curves(labels, scores, np.ones((1, np.size(scores))))
    gain = (inconsistent - consistent)[0].round(12)
    best = int(np.flatnonzero(gain == gain.max())[-1])
    return float(np.inf if best == len(values) else values[best - 1 : best + 1].mean())


def article_weights(doc_ids: ArrayLike) -> np.ndarray:
    """A row of ones, then a row for each resample: how often it holds each row's article (a Poisson bootstrap).

    An article's weights depend on its id alone, so detectors, and data sets that share articles, stay paired.
    """
    articles, position = np.unique(np.asarray(doc_ids, dtype=str), return_inverse=True)
    counts = [np.random.default_rng(zlib.crc32(article.encode())).poisson(size=RESAMPLES) for article in articles]
    return np.vstack([np.ones(len(articles)), np.transpose(counts)])[:, position]


def _draws(rows: pd.DataFrame) -> np.ndarray:
    """For one data set: a row for each of `MEASURE_NAMES`, holding its value and then its resampled values."""
    validation, test = (rows[rows["split"] == split] for split in ("validation", "test"))
    values, inconsistent, consistent = _curves(test["label"], test["score"], article_weights(test["doc_id"]))
    accuracy = (inconsistent + 1 - consistent) / 2
    threshold = fit_threshold(validation["label"], validation["score"])
    honest = accuracy[:, np.searchsorted(values, threshold, side="right")] + (np.nan if np.isnan(threshold) else 0)
    auc = (np.diff(consistent) * (inconsistent[:, :-1] + inconsistent[:, 1:]) / 2).sum(axis=1)
    test_fitted = np.full(len(accuracy), np.nan)  # every resample's maximum flatters too, so it gets no interval
    test_fitted[0] = accuracy[0].max()
    return 100 * np.array([honest, test_fitted, auc])


def _figures(rows: pd.DataFrame, measures: Iterable[str], draw: Callable[[pd.DataFrame], np.ndarray]) -> pd.DataFrame:
    """For each data set, and for the plain mean of several. `draw` gives each measure's value and resampled values."""
    sets = dict(list(rows.groupby("dataset", sort=False)))
    draws = {name: draw(own) for name, own in sets.items()}
    if len(sets) > 1:
        sets["mean"], draws["mean"] = rows, np.mean(list(draws.values()), axis=0)
    table = []
    for name, own in sets.items():
        test = own.loc[own["split"] == "test", "score"]
        for measure, values in zip(measures, draws[name], strict=True):
            table.append((name, measure, len(test), int(test.isna().sum()), *percentile_interval(values)))
    return pd.DataFrame(table, columns=["dataset", "measure", "rows", "unscored", *Estimate._fields])


def evaluate(rows: pd.DataFrame) -> pd.DataFrame:
    """One detector's figures in points: columns dataset, measure, rows, unscored, value, low and high."""
    return _figures(rows, MEASURE_NAMES, _draws)


def verdict_figures(labels: ArrayLike, passed: ArrayLike, weights: np.ndarray) -> np.ndarray:
    """In points, a row for each of `VERDICT_NAMES` and a column for each row of weights.

    False alarms are the consistent rows that did not pass, and misses the inconsistent ones that did.
    """
    consistent, passed = np.asarray(labels) == 1, np.asarray(passed, dtype=bool)
    with np.errstate(invalid="ignore"):
        false_alarms = weights @ (consistent & ~passed) / (weights @ consistent)
        misses = weights @ (~consistent & passed) / (weights @ ~consistent)
    return 100 * np.array([1 - (false_alarms + misses) / 2, false_alarms, misses])


def evaluate_verdicts(rows: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """As `evaluate`, for the verdicts at one threshold. Here a row with no score does not pass."""

    def draw(test: pd.DataFrame) -> np.ndarray:
        return verdict_figures(test["label"], test["score"] > threshold, article_weights(test["doc_id"]))

    return _figures(rows[rows["split"] == "test"], VERDICT_NAMES, draw)


def paired_test(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """First minus second, on the rows that both scored, averaged over data sets, with a two-sided bootstrap p."""
    shared = set(first["id"]) & set(second["id"])
    first, second = (rows[rows["id"].isin(shared)] for rows in (first, second))
    means = [np.mean([_draws(own) for _, own in rows.groupby("dataset", sort=False)], 0) for rows in (first, second)]
    table = []
    for measure, values in zip(MEASURE_NAMES, means[0] - means[1], strict=True):
        resampled = values[1:][~np.isnan(values[1:])]
        rarer_side = min((resampled <= 0).sum(), (resampled >= 0).sum())
        p = min(1.0, 2 * (rarer_side + 1) / (len(resampled) + 1)) if len(resampled) else np.nan
        table.append((measure, int((first["split"] == "test").sum()), *percentile_interval(values), p))
    return pd.DataFrame(table, columns=["measure", "rows", "difference", "low", "high", "p"])
