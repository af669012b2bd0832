"""Systems that were trained more than once.

A further training keeps its system's name. What it `varied` is the `draw` if it took other pairs, and the `seed` if
it shares pairs with the first.
"""

import math
from collections.abc import Sequence

import pandas as pd

from capelab.common.stats import Estimate, mean_over_trainings
from capelab.report.evidence.comparisons import base_of

UNTRAINED = {"base", "lead"}
_KINDS = ("draw", "seed")


def first_draw(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, less those of further trainings."""
    return rows[~rows["varied"].isin(_KINDS)]


def trainings(first: pd.DataFrame, among: pd.DataFrame, metric: str) -> list[pd.DataFrame]:
    """One system's `first` rows, and from `among` its further trainings at that alpha; none if one has no score.

    Seeds share the first draw's pairs, so they count only where there are no draws.
    """
    system, alpha, variant = first[["system", "alpha", "variant"]].iloc[0]
    rows = among[(among["system"] == system) & (among["alpha"] == alpha) & (not variant)]
    draws, seeds = ([group for _, group in rows[rows["varied"] == kind].groupby("variant")] for kind in _KINDS)
    side = [first, *(draws or seeds)]
    return side if all(each[metric].count() for each in side) else []


def counted(side: Sequence[pd.DataFrame]) -> str:
    """`3 draws`, `3 seeds` or `1 training`."""
    return f"{len(side)} {side[-1]['varied'].iloc[0]}s" if len(side) > 1 else "1 training"


def luck(side: Sequence[pd.DataFrame], tested: pd.DataFrame, metric: str) -> float:
    """The 95% half-width that training adds to one system's mean, by the spread of the draws of all its siblings.

    They are the `tested` systems that were trained again at its alpha, or else at alpha 1. With none, it is 0.
    """
    from scipy.stats import t

    system, alpha = side[0][["system", "alpha"]].iloc[0]
    rows = tested[tested["variant"].eq("") | tested["varied"].isin(_KINDS)]
    means = rows.groupby(["alpha", "system", "variant"])[metric].mean().groupby(["alpha", "system"])
    spreads = pd.DataFrame({"variance": means.var(), "freedom": means.count() - 1}).dropna().reset_index()
    siblings = spreads[spreads["alpha"] == (alpha if alpha in set(spreads["alpha"]) else 1)]
    if system in UNTRAINED or not (freedom := siblings["freedom"].sum()):
        return 0.0
    return float(t.ppf(0.975, freedom) * math.sqrt(siblings["variance"] @ siblings["freedom"] / freedom / len(side)))


def widened(changes: pd.DataFrame, lucks: Sequence[float]) -> Estimate:
    """The mean of the trainings' changes. Its interval is their own, or the articles' with the `lucks` if wider."""
    own = mean_over_trainings(changes)
    if not any(lucks):
        return own
    half_width = math.hypot(1.96 * changes.mean().sem(ddof=0), *lucks)
    return Estimate(own.value, min(own.low, own.value - half_width), max(own.high, own.value + half_width))


def over_draws(rows: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """For each system that was trained again: its mean change from the base, and the lowest and the highest.

    The 95% interval of the mean covers the trainings as well as the articles.
    """
    rows, entries = rows.set_index("id").sort_index(), []
    for (system, alpha), first in rows[rows["variant"] == ""].groupby(["system", "alpha"]):
        for metric in metrics:
            if len(side := trainings(first, rows, metric)) > 1:
                changes = 100 * pd.DataFrame([each[metric] - base_of(each, rows)[metric] for each in side])
                means = changes.mean(axis=1)
                figures = (*widened(changes, [100 * luck(side, rows, metric)]), means.min(), means.max())
                entries.append((system, alpha, counted(side), metric, changes.mean().count(), *figures))
    columns = ["system", "alpha", "trainings", "metric", "paired_n"]
    return pd.DataFrame(entries, columns=[*columns, "change", "change_low", "change_high", "lowest", "highest"])
