"""Systems that were trained again with other seeds. A repeat's variant is `seed=1`, `seed=2` and so on."""

from __future__ import annotations

import pandas as pd

from capelab.results import METRIC_NAMES, system_label


def first_seed(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, less those of the trainings that were repeated with another seed."""
    return rows[~rows["variant"].astype(str).str.startswith("seed=")]


def over_seeds(table: pd.DataFrame) -> pd.DataFrame:
    """From a comparison, each system that was trained with several seeds: its mean, lowest and highest change."""
    repeated = ~table.index.isin(first_seed(table).index)
    rows = table[table["system"].isin(table.loc[repeated, "system"]) & (repeated | table["variant"].isna())]
    changes = rows.groupby(["system", "alpha", "metric"], sort=False)["change"]
    return changes.agg(seeds="count", change="mean", lowest="min", highest="max").reset_index()


def seeds_side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """The result of `over_seeds` for reading: `mean (lowest to highest)`."""
    cells: dict[str, dict[str, str]] = {}
    for _, row in table.iterrows():
        column = cells.setdefault(f"{system_label(row['system'], row['alpha'])}, {row['seeds']} seeds", {})
        name = METRIC_NAMES.get(row["metric"], row["metric"])
        column[name] = f"{row['change']:+.1f} ({row['lowest']:+.1f} to {row['highest']:+.1f})"
    return pd.DataFrame(cells)
