"""Verdicts on claims, from per-example results and committed tables."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from capelab.results import KEYS, own_base
from capelab.stats import paired_difference

REPRODUCED, NOT_REPRODUCED, TOO_LITTLE = "reproduced", "not reproduced", "too little data"


class Evidence(NamedTuple):
    """A difference in points with its 95% interval, and what it was measured on."""

    ours: float = math.nan
    low: float = math.nan
    high: float = math.nan
    rows: int = 0
    source: str = "not recorded"


class System(NamedTuple):
    """Which rows of the results. `alpha` is a number, or "chosen" for the one that the paper's rule picked."""

    name: str
    alpha: float | str | None = None
    variant: str | None = None


def verdict(evidence: Evidence, bar: float = 0.0) -> str:
    """A claim says that a difference exceeds `bar`. Only an interval wholly on one side of the bar decides it."""
    if evidence.low > bar:
        return REPRODUCED
    return NOT_REPRODUCED if evidence.high < bar else TOO_LITTLE


def claim(text: str, measure: str, published: float, evidence: Evidence, bar: float = 0.0) -> dict[str, Any]:
    figures = {"measure": measure, "published": published, "bar": bar, **evidence._asdict()}
    return {"claim": text, "verdict": verdict(evidence, bar), **figures}


def weakest(*rivals: Evidence) -> Evidence:
    """For a claim to beat several rivals: a clear defeat if there is one, else the least certain victory."""
    if not all(evidence.rows for evidence in rivals):
        return Evidence()
    return min(rivals, key=lambda evidence: (evidence.high >= 0, evidence.low))


def _select(results: pd.DataFrame, system: System, other: System) -> pd.DataFrame:
    """A system's rows. The base is the one that the `other` side of the comparison was built on."""
    if system.name == "base" != other.name:
        return own_base(_select(results, other, system), results)
    rows = results[results["system"] == system.name]
    rows = rows[rows["variant"].isna() if system.variant is None else rows["variant"] == system.variant]
    if system.alpha is not None:  # the test split is scored at the chosen alpha and at most at 1 besides
        rows = rows[rows["alpha"] == (rows["alpha"].min() if system.alpha == "chosen" else system.alpha)]
    return rows


def difference(
    results: Mapping[str, pd.DataFrame],
    split: str,
    metric: str,
    first: System,
    second: System,
    relative: bool = False,
    seeds: Sequence[int] = (),
) -> Evidence:
    """First minus second, from the first profile in `results` that has both: in points, or in percent of second.

    With further `seeds`, it is the mean difference over the first training and those.
    """
    repeats = ([side._replace(variant=f"seed={seed}") for side in (first, second)] for seed in seeds)
    trainings = [[first, second], *repeats]
    for profile, rows in results.items():
        rows = rows[rows["split"] == split].set_index("id").reindex(columns=[*KEYS, "base", metric])
        pairs = [(_select(rows, one, other), _select(rows, other, one)) for one, other in trainings]
        if all(side[metric].count() for pair in pairs for side in pair):
            ids = pairs[0][0].index.sort_values()
            a, b = (pd.DataFrame([side.loc[ids, metric] for side in sides]) for sides in zip(*pairs, strict=True))
            scale = 100 / (b.mean(axis=1).mean() if relative else 1)
            bases = max(pd.concat(pair)["base"].nunique(dropna=False) for pair in pairs)
            apart = bases > 1 and "base" not in (first.name, second.name)
            source = f"{profile}, {split}" + f", {len(pairs)} seeds" * bool(seeds) + ", two bases" * apart
            return Evidence(*paired_difference(scale * a, scale * b), len(ids), source)
    return Evidence()


def detector_difference(contrasts: Mapping[str, pd.DataFrame], first: str, second: str) -> Evidence:
    """The difference in balanced accuracy, thresholds fitted as in the paper, from the first profile that has it."""
    for profile, tests in contrasts.items():
        for row in tests.to_dict("records"):
            if (row["first"], row["second"], row["measure"]) == (first, second, "accuracy_test_fitted"):
                return Evidence(row["difference"], row["low"], row["high"], row["rows"], f"{profile}, human labels")
    return Evidence()


def readable(claims: pd.DataFrame) -> pd.DataFrame:
    """The claims as text, for a notebook or the README."""

    def cells(row: pd.Series) -> dict[str, str]:
        ours = f"{row['ours']:+.1f} [{row['low']:+.1f}, {row['high']:+.1f}]" if row["rows"] else ""
        return {
            "Claim": row["claim"],
            "Difference in": row["measure"],
            "Published": "" if pd.isna(row["published"]) else f"{row['published']:+.1f}",
            "Ours": ours,
            "Measured on": f"{row['source']}, n = {row['rows']:,}" if row["rows"] else row["source"],
            "Verdict": row["verdict"],
        }

    return pd.DataFrame([cells(row) for _, row in claims.iterrows()]).set_index("Claim").rename_axis(None)
