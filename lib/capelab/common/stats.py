"""Seeded orders, intervals and tests.

The statistics take an array with a row for each quantity and a column for each article, and treat all the rows in one
pass. An article whose value is missing (NaN) is left out of that row.
"""

import hashlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

RESAMPLES = 10_000
_FOR_POWER = 2.8 / 1.96  # an effect of this many half-widths is found four times in five


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def shuffled(frame: pd.DataFrame, seed: int, column: str = "id") -> pd.DataFrame:
    """The rows in a seeded order that depends on one column alone, so a larger sample contains a smaller one."""
    rank = [hashlib.sha256(f"{seed}:{value}".encode()).hexdigest() for value in frame[column]]
    return frame.iloc[sorted(range(len(frame)), key=rank.__getitem__)]


def percentile_interval(draws: np.ndarray) -> Estimate:
    """From a value and then its bootstrap draws: the value, with the central 95% of the draws that are defined."""
    defined = draws[1:][~np.isnan(draws[1:])]
    low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (math.nan, math.nan)
    return Estimate(float(draws[0]), float(low), float(high))


def mean_intervals(values: ArrayLike, resamples: int = RESAMPLES) -> list[Estimate]:
    """Each row's mean, with a bootstrap interval. For a paired change, the values are the articles' differences."""
    values = np.atleast_2d(np.asarray(values, dtype=float))
    articles = values.shape[1]
    random = np.random.default_rng(0)
    draws = [_weighted_means(values, np.ones((1, articles)))]
    for size in _blocks(resamples, articles):
        drawn = random.integers(articles, size=(size, articles)) + articles * np.arange(size)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=size * articles).reshape(size, articles)
        draws.append(_weighted_means(values, counts.astype(float)))
    return list(map(percentile_interval, np.concatenate(draws).T))


def mean_over_trainings(values: ArrayLike) -> Estimate:
    """The mean of one quantity, with a row for each training. The interval covers trainings as well as articles.

    The spread of the rows' means shows all the luck in which they differ, and gets Student's t. They cannot show the
    luck of the articles that they share, which is the covariance of two rows' errors. One row gets the usual bootstrap.
    """
    from scipy.stats import norm, t

    values = np.atleast_2d(np.asarray(values, dtype=float))
    trainings = len(values)
    if trainings == 1:
        return mean_intervals(values)[0]
    means = _weighted_means(values, np.ones((1, values.shape[1])))[0]
    own = t.ppf(0.975, trainings - 1) * means.std(ddof=1) / math.sqrt(trainings)
    # Each article's part in the error of each row's mean.
    errors = np.nan_to_num((values - means[:, None]) / np.isfinite(values).sum(axis=1, keepdims=True))
    covariance = (errors @ errors.T)[~np.eye(trainings, dtype=bool)].mean()
    shared = norm.ppf(0.975) * math.sqrt(max(0, covariance))
    mean, half_width = float(means.mean()), math.hypot(own, shared)
    return Estimate(mean, mean - half_width, mean + half_width)


def adjusted_values(values: ArrayLike, covariates: ArrayLike) -> np.ndarray:
    """A number for each value, such that their mean is the intercept of the values' regression on the covariates.

    `covariates` has a row for each value. The numbers are the jackknife's pseudo-values, so an interval of their mean
    covers the uncertainty of the slopes too. They are all NaN if the data cannot tell the intercept from the slopes.
    """
    values = np.asarray(values, dtype=float)
    known, result = np.isfinite(values), np.full(len(values), math.nan)
    design = np.column_stack([np.ones(len(values)), np.asarray(covariates, dtype=float)])[known]
    inverse = np.linalg.pinv(design, rcond=1e-9)
    leverage, coefficients = np.einsum("ij,ji->i", design, inverse), inverse @ values[known]
    if np.allclose(inverse[0] @ design, np.eye(design.shape[1])[0], atol=1e-6) and known.sum() > leverage.sum() + 0.5:
        # How far the intercept moves when each value is left out.
        moves = inverse[0] * (values[known] - design @ coefficients) / np.maximum(1 - leverage, 1e-6)
        result[known] = coefficients[0] + (known.sum() - 1) * (moves - moves.mean())
    return result


def growth_to_decide(low: float, high: float, distance: float) -> float:
    """How many times as large a study must be to tell a value from one that is `distance` away, four times in five."""
    return (_FOR_POWER * (high - low) / 2 / distance) ** 2 if distance else math.inf


def randomization_tests(differences: ArrayLike, resamples: int = RESAMPLES) -> list[float]:
    """Two-sided approximate randomization: how often do random swaps within articles give so large a difference?"""
    differences = np.atleast_2d(np.asarray(differences, dtype=float))
    articles = differences.shape[1]
    filled = np.nan_to_num(differences)
    observed = abs(filled.sum(axis=1)) - 1e-6  # a tie is still one after the values were rounded for saving
    random = np.random.default_rng(0)
    as_large = np.zeros(len(differences))
    for size in _blocks(resamples, articles):
        signs = np.where(random.random((size, articles)) < 0.5, -1.0, 1.0)
        as_large += (abs(signs @ filled.T) >= observed).sum(axis=0)
    p = (as_large + 1) / (resamples + 1)
    return list(np.where(np.isnan(differences).all(axis=1), math.nan, p))


def _weighted_means(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A row for each row of weights, and a column for each row of values; NaN where no article has a value."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return (weights @ np.nan_to_num(values).T) / (weights @ np.isfinite(values).astype(float).T)


def _blocks(resamples: int, articles: int) -> Iterator[int]:
    """Numbers of resamples that add up to all of them, each small enough to hold in memory."""
    step = max(1, 500_000 // articles)
    for start in range(0, resamples, step):
        yield min(step, resamples - start)
