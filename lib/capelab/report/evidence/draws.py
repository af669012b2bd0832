"""Systems that were trained more than once.

A further training keeps its system's name. What it `varied` is the `draw` if it took other pairs, and the `seed` if
it shares pairs with the first.
"""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from capelab.common.stats import mean_over_trainings
from capelab.report.evidence.comparisons import base_of

_KINDS = ("draw", "seed")


def first_draw(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, less those of further trainings."""
    return rows[~rows["varied"].isin(_KINDS)]


def further(first: pd.DataFrame, among: pd.DataFrame, metric: str) -> list[pd.DataFrame]:
    """From `among`, the further trainings of the system whose rows are `first`, at its alpha, that have the metric.

    Seeds share the first draw's pairs, so they count only where there are no draws.
    """
    system, alpha, variant = first[["system", "alpha", "variant"]].iloc[0]
    if variant:
        return []
    rows = among[(among["system"] == system) & (among["alpha"] == alpha)]
    scored = [group for _, group in rows.groupby("variant") if group[metric].count()]
    draws, seeds = ([group for group in scored if group["varied"].iloc[0] == kind] for kind in _KINDS)
    return draws or seeds


def counted(others: Sequence[pd.DataFrame]) -> str:
    """`3 draws` or `3 seeds`, for two further trainings."""
    return f"{len(others) + 1} {others[0]['varied'].iloc[0]}s"


def over_draws(rows: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """For each system that was trained again: its mean change from the base, and the lowest and the highest.

    The 95% interval of the mean covers the trainings as well as the articles.
    """
    rows, entries = rows.set_index("id").sort_index(), []
    for (system, alpha), first in rows[rows["variant"] == ""].groupby(["system", "alpha"]):
        for metric in metrics:
            if not (others := further(first, rows, metric)):
                continue
            trainings = (first, *others)
            changes = 100 * pd.DataFrame([each[metric] - base_of(each, rows)[metric] for each in trainings])
            means = changes.mean(axis=1)
            figures = (*mean_over_trainings(changes), means.min(), means.max())
            entries.append((system, alpha, counted(others), metric, changes.mean().count(), *figures))
    columns = ["system", "alpha", "trainings", "metric", "paired_n"]
    return pd.DataFrame(entries, columns=[*columns, "change", "change_low", "change_high", "lowest", "highest"])
