"""How well scores agree with labels: balanced accuracy and ROC-AUC, with a bootstrap over articles.

Rows have the columns dataset, split, doc_id, label (1 = consistent) and score. A missing score ranks above all
others, because the detector found nothing wrong.
"""

import zlib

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


def _ranked(scores: ArrayLike) -> np.ndarray:
    return np.nan_to_num(np.asarray(scores, dtype=float), nan=1e30)


def _curves(labels: ArrayLike, scores: ArrayLike, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores, and each class's share of rows below each (then all of them), for each row of weights."""
    values, position = np.unique(_ranked(scores), return_inverse=True)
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


def article_weights(doc_ids: ArrayLike, resamples: int = RESAMPLES) -> np.ndarray:
    """A row of ones, then a row for each resample: how often it holds each row's article (a Poisson bootstrap).

    An article's weights depend on its id alone, so detectors, and data sets that share articles, stay paired.
    """
    articles, position = np.unique(np.asarray(doc_ids, dtype=str), return_inverse=True)
    counts = [np.random.default_rng(zlib.crc32(article.encode())).poisson(size=resamples) for article in articles]
    return np.vstack([np.ones(len(articles)), np.transpose(counts)])[:, position]


def _draws_for_one_set(rows: pd.DataFrame) -> np.ndarray:
    validation, test = (rows[rows["split"] == split] for split in ("validation", "test"))
    values, inconsistent, consistent = _curves(test["label"], test["score"], article_weights(test["doc_id"]))
    accuracy = (inconsistent + 1 - consistent) / 2
    threshold = fit_threshold(validation["label"], validation["score"])
    honest = accuracy[:, np.searchsorted(values, threshold, side="right")] + (np.nan if np.isnan(threshold) else 0)
    auc = (np.diff(consistent) * (inconsistent[:, :-1] + inconsistent[:, 1:]) / 2).sum(axis=1)
    test_fitted = np.full(len(accuracy), np.nan)  # every resample's maximum flatters too, so it gets no interval
    test_fitted[0] = accuracy[0].max()
    return 100 * np.array([honest, test_fitted, auc])


def _draws(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """For each data set, and for their plain mean: a row a measure, holding its value and then its resampled values."""
    draws = {str(name): _draws_for_one_set(group) for name, group in rows.groupby("dataset", sort=False)}
    return draws | {"mean": np.mean(list(draws.values()), axis=0)} if len(draws) > 1 else draws


def _estimate(draws: np.ndarray) -> Estimate:
    return percentile_interval(draws[0], draws[1:])


def evaluate(rows: pd.DataFrame) -> pd.DataFrame:
    """One detector's figures in points: columns dataset, measure, rows, unscored, value, low and high."""
    table = []
    for dataset, draws in _draws(rows).items():
        test = rows.loc[(rows["split"] == "test") & ((rows["dataset"] == dataset) | (dataset == "mean")), "score"]
        for measure, values in zip(MEASURE_NAMES, draws, strict=True):
            table.append((dataset, measure, len(test), int(test.isna().sum()), *_estimate(values)))
    return pd.DataFrame(table, columns=["dataset", "measure", "rows", "unscored", *Estimate._fields])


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
    sets = dict(list(rows[rows["split"] == "test"].groupby("dataset", sort=False)))
    draws = {
        name: verdict_figures(test["label"], test["score"] > threshold, article_weights(test["doc_id"]))
        for name, test in sets.items()
    }
    draws["mean"] = np.mean(list(draws.values()), axis=0)
    sets["mean"] = pd.concat(sets.values())
    table = [
        (name, measure, len(test), int(test["score"].isna().sum()), *_estimate(values))
        for name, test in sets.items()
        for measure, values in zip(VERDICT_NAMES, draws[name], strict=True)
    ]
    return pd.DataFrame(table, columns=["dataset", "measure", "rows", "unscored", *Estimate._fields])


def paired_test(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """First minus second, on the rows that both scored, averaged over data sets, with a two-sided bootstrap p."""
    shared = set(first["id"]) & set(second["id"])
    first, second = (rows[rows["id"].isin(shared)] for rows in (first, second))
    differences = [*_draws(first).values()][-1] - [*_draws(second).values()][-1]
    table = []
    for measure, values in zip(MEASURE_NAMES, differences, strict=True):
        resampled = values[1:][~np.isnan(values[1:])]
        rarer_side = min((resampled <= 0).sum(), (resampled >= 0).sum())
        p = min(1.0, 2 * (rarer_side + 1) / (len(resampled) + 1)) if len(resampled) else np.nan
        table.append((measure, int((first["split"] == "test").sum()), *_estimate(values), p))
    return pd.DataFrame(table, columns=["measure", "rows", "difference", "low", "high", "p"])
