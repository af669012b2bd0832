"""Intervals and tests. Everything is seeded, and a missing value (NaN) is left out of its own mean only."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

RESAMPLES = 10_000


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def shuffled(frame: pd.DataFrame, seed: int, column: str = "id") -> pd.DataFrame:
    """The rows in a seeded order that depends on one column alone, so a larger sample contains a smaller one."""
    rank = [hashlib.sha256(f"{seed}:{value}".encode()).hexdigest() for value in frame[column]]
    return frame.iloc[sorted(range(len(frame)), key=rank.__getitem__)]


def _mean(values: np.ndarray) -> np.ndarray:
    """The mean along the last axis without NaNs; NaN where nothing is left."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=-1) / (~np.isnan(values)).sum(axis=-1)


def _blocks(resamples: int, rows: int) -> Iterator[tuple[int, int]]:
    """Shapes that add up to `resamples` draws of `rows` values, each small enough to hold in memory."""
    step = max(1, 2_000_000 // rows)
    for start in range(0, resamples, step):
        yield min(step, resamples - start), rows


def percentile_interval(value: float, draws: np.ndarray) -> Estimate:
    """`value`, with the central 95% of the bootstrap draws that are defined."""
    draws = draws[~np.isnan(draws)]
    if not len(draws):
        return Estimate(float(value), math.nan, math.nan)
    low, high = np.percentile(draws, [2.5, 97.5])
    return Estimate(float(value), float(low), float(high))


def _paired(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if a.shape != b.shape or not a.size:
        raise ValueError(f"Paired samples need one value an article on each side, not {a.size} and {b.size}.")
    return a, b


def paired_difference(system: ArrayLike, base: ArrayLike, seed: int = 0, resamples: int = RESAMPLES) -> Estimate:
    """mean(system) - mean(base), with a bootstrap interval that resamples the articles for both at once.

    Each side may have a row for each of several trainings. The result is then the mean of their differences.
    """
    a, b = np.atleast_2d(*_paired(system, base))
    random, articles = np.random.default_rng(seed), a.shape[1]
    samples = (random.integers(articles, size=shape) for shape in _blocks(resamples, articles))
    draws = np.concatenate([(_mean(a[:, rows]) - _mean(b[:, rows])).mean(axis=0) for rows in samples])
    return percentile_interval(float((_mean(a) - _mean(b)).mean()), draws)


def mean_interval(values: ArrayLike, seed: int = 0, resamples: int = RESAMPLES) -> Estimate:
    """The mean, with a bootstrap interval."""
    return paired_difference(values, np.zeros(np.shape(values)), seed, resamples)


def randomization_test(system: ArrayLike, base: ArrayLike, seed: int = 0, resamples: int = RESAMPLES) -> float:
    """Two-sided approximate randomization: how often do random swaps within articles give so large a difference?"""
    a, b = _paired(system, base)
    observed = abs(_mean(a) - _mean(b))
    if np.isnan(observed):
        return math.nan
    random, as_large = np.random.default_rng(seed), 0
    for shape in _blocks(resamples, len(a)):
        swap = random.random(shape) < 0.5
        as_large += int((abs(_mean(np.where(swap, b, a)) - _mean(np.where(swap, a, b))) >= observed - 1e-12).sum())
    return (as_large + 1) / (resamples + 1)
