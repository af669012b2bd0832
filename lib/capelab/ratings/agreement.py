"""How far raters agree with each other, and metrics with the raters."""

import math
from statistics import NormalDist
from typing import Literal

import krippendorff
import numpy as np
import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.stats import percentile_interval

Level = Literal["nominal", "ordinal", "interval"]


def krippendorff_alpha(
    ratings: pd.DataFrame, level: Level = "nominal", *, resamples: int = 1000, seed: int = 0
) -> dict[str, float]:
    """Alpha of `ratings` (id, rater, value) with a 95% bootstrap interval: alpha, low, high, items, ratings.

    Only items rated at least twice count. The bootstrap draws items or, given a column doc_id, whole articles.
    Alpha is NaN where it is undefined: no item was rated twice, or every rating is the same.
    """
    if level not in ("nominal", "ordinal", "interval"):
        raise StudyError(f"The level of measurement is nominal, ordinal or interval; got {level!r}.")
    ratings = _checked(ratings)
    shared = ratings[ratings.duplicated("id", keep=False)]
    sizes = {"items": shared["id"].nunique(), "ratings": len(shared)}
    table = shared.groupby(["id", "value"]).size().unstack(fill_value=0)
    counts, values = table.to_numpy(), table.columns.to_numpy()
    unit = shared.groupby("id")["doc_id"].first() if "doc_id" in shared else table.index
    unit_of_item, units = pd.factorize(unit)

    generator = np.random.default_rng(seed)
    draws = [_alpha(counts, values, level)]
    for _ in range(resamples if len(units) > 1 else 0):
        times = np.bincount(generator.integers(len(units), size=len(units)), minlength=len(units))
        draws.append(_alpha(np.repeat(counts, times[unit_of_item], axis=0), values, level))
    alpha, low, high = percentile_interval(np.array(draws))
    return {"alpha": alpha, "low": low, "high": high, **sizes}


def agreement_by_rater(ratings: pd.DataFrame) -> pd.DataFrame:
    """A row a rater: rater, rated, mean_value, comparisons and agreement.

    A comparison is somebody else's rating of an item that this rater rated. Agreement is the share that are equal.
    """
    ratings = _checked(ratings)
    ratings = ratings.assign(
        others=ratings.groupby("id")["value"].transform("size") - 1,
        same=ratings.groupby(["id", "value"])["value"].transform("size") - 1,
    )
    table = ratings.groupby("rater").agg(
        rated=("value", "size"), mean_value=("value", "mean"), comparisons=("others", "sum"), same=("same", "sum")
    )
    table["agreement"] = table.pop("same") / table["comparisons"].where(table["comparisons"] > 0)
    return table.reset_index()


def metric_agreement(outcomes: pd.Series, differences: pd.DataFrame) -> pd.DataFrame:
    """How often each metric prefers the summary that the raters preferred, where they preferred one.

    `outcomes` is positive where the raters chose CaPE, by article id. `differences` has the same index and a column
    a metric: CaPE's score less the base's, higher being better. For several pairs an article, give both a MultiIndex
    that starts with the article. A row a metric: metric, pairs, agrees, ties, disagrees, agreement, low, high. A
    metric's tie counts half, so that chance is 0.5.
    """
    decided = outcomes[outcomes.notna() & (outcomes != 0)]
    if differences.index.has_duplicates or not decided.index.isin(differences.index).all():
        raise StudyError("The metrics' differences need one row for each rated article, indexed by its id.")
    rows = []
    for metric, column in differences.reindex(decided.index).items():
        match = (np.sign(column.astype(float)) * np.sign(decided)).dropna()
        counts = [int((match == sign).sum()) for sign in (1, 0, -1)]
        rows.append([metric, len(match), *counts, *_share_by_article((match + 1) / 2)])
    return pd.DataFrame(rows, columns=["metric", "pairs", "agrees", "ties", "disagrees", "agreement", "low", "high"])


def _share_by_article(credit: pd.Series) -> tuple[float, float, float]:
    """The mean over articles, with Wilson's 95% interval for as many independent pairs as have the same variance."""
    if credit.empty:
        return math.nan, math.nan, math.nan
    means = credit.groupby(level=0).mean()
    share, variance = float(means.mean()), float(means.var(ddof=0)) / len(means)
    size = min(share * (1 - share) / variance, len(credit)) if variance > 1e-12 else len(means)
    z = NormalDist().inv_cdf(0.975)
    centre = (share + z**2 / (2 * size)) / (1 + z**2 / size)
    margin = z * math.sqrt(share * (1 - share) / size + (z / (2 * size)) ** 2) / (1 + z**2 / size)
    return share, max(min(centre - margin, share), 0.0), min(max(centre + margin, share), 1.0)


def _alpha(counts: np.ndarray, values: np.ndarray, level: Level) -> float:
    if counts.any(axis=0).sum() < 2:
        return math.nan
    return float(krippendorff.alpha(value_counts=counts, value_domain=values, level_of_measurement=level))


def _checked(ratings: pd.DataFrame) -> pd.DataFrame:
    missing = [column for column in ("id", "rater", "value") if column not in ratings]
    if missing:
        raise StudyError(f"Ratings need the columns id, rater and value; missing: {', '.join(missing)}.")
    ratings = ratings.dropna(subset="value")
    twice = ratings[ratings.duplicated(["id", "rater"])]
    if len(twice):
        raise StudyError(f"{twice['rater'].iloc[0]} rated {twice['id'].iloc[0]} twice.")
    return ratings
