"""Systems that were trained more than once.

A further training keeps its system's name. Its variant is such as `draw=1` if it took other pairs, and `seed=1` if
it shares pairs with the first.
"""

from collections.abc import Sequence

import pandas as pd

from capelab.common.stats import mean_over_trainings
from capelab.report.evidence.comparisons import base_of, in_points

UNTRAINED = {"base", "lead", "copying"}
CHANGE = ["paired_n", "change", "change_low", "change_high"]
_KINDS = ("draw=", "seed=")


def first_draw(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, less those of further trainings."""
    return rows[~rows["variant"].str.startswith(_KINDS)]


def trainings(first: pd.DataFrame, among: pd.DataFrame, metric: str) -> list[pd.DataFrame]:
    """One system's `first` rows, and from `among` its further trainings at that alpha; none if one has no score.

    Seeds share the first draw's pairs, so they count only where there are no draws.
    """
    rows = among[among["system"].isin(first["system"]) & among["alpha"].isin(first["alpha"])]
    draws, seeds = ([own for name, own in rows.groupby("variant") if name.startswith(kind)] for kind in _KINDS)
    side = [first, *(draws or seeds)]
    return side if all(each[metric].count() for each in side) else []


def counted(side: Sequence[pd.DataFrame]) -> str:
    """`3 draws` or `3 seeds`, for several trainings of one system."""
    return f"{len(side)} {side[-1]['variant'].iloc[0].partition('=')[0]}s"


def mean_change(changes: Sequence[pd.Series]) -> tuple[int, float, float, float]:
    """From each training's changes by article: the values of `CHANGE`, with an interval over trainings and articles."""
    table = pd.concat(changes, axis=1)
    return int(table.notna().any(axis=1).sum()), *mean_over_trainings(table.T)


def over_draws(rows: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """For each system that was trained again: its mean change from the base, and the lowest and the highest."""
    rows, entries = in_points(rows, metrics).set_index("id").sort_index(), []
    for (system, alpha), first in rows[rows["variant"] == ""].groupby(["system", "alpha"], dropna=False):
        for metric in metrics:
            if len(side := trainings(first, rows, metric)) > 1:
                changes = [each[metric] - base_of(each, rows)[metric] for each in side]
                means = [each.mean() for each in changes]
                entries.append((system, alpha, counted(side), metric, *mean_change(changes), min(means), max(means)))
    return pd.DataFrame(entries, columns=["system", "alpha", "trainings", "metric", *CHANGE, "lowest", "highest"])
