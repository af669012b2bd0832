"""Tables and changes as text for reading."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from capelab.report.evidence.comparisons import CHOSE_DATA
from capelab.report.names import METRIC_NAMES, row_label, run_label, system_label, versions


class Effect(NamedTuple):
    """A system's change from its base. As text: `+7.2 points (95% interval +4.3 to +10.1, n = 816)`."""

    change: float
    low: float
    high: float
    articles: int  # on which the metric is defined for both
    unit: str = "points"

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Effect:
        """From a row of a comparison."""
        unit = "words" if row["metric"] == "length" else "points"
        return cls(row["change"], row["change_low"], row["change_high"], int(row["paired_n"]), unit)

    def __str__(self) -> str:
        if not self.articles:
            return "an unknown amount (no article has a score for both)"
        interval = f"95% interval {self.low:+z.1f} to {self.high:+z.1f}"
        return f"{self.change:+z.1f} {self.unit} ({interval}, n = {self.articles:,})"

    @property
    def direction(self) -> str:
        """What the interval allows one to say."""
        if not self.articles:
            return "not comparable with"
        if self.low > 0:
            return "higher than"
        return "lower than" if self.high < 0 else "not clearly different from"


def effect(table: pd.DataFrame, system: str, metric: str, alpha: float | None = None) -> Effect:
    """One row of a comparison, by whichever version of the metric it has."""
    rows = table[(table["system"] == system) & table["metric"].isin(versions(metric)) & (table["variant"] == "")]
    return Effect.of((rows if alpha is None else rows[rows["alpha"] == alpha]).iloc[0])


def side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """A comparison with a column for each system. A cell is `mean (change [interval])`.

    A star marks p < 0.05, and a dagger a metric that chose the system's training data. A change that rests on only
    some of the articles says on how many.
    """
    cells: dict[str, dict[str, str]] = {}
    for _, row in table.iterrows():
        name = METRIC_NAMES.get(row["metric"], row["metric"])
        cells.setdefault(row_label(row), {})[name] = _cell(row, articles=table["n"].max())
    return pd.DataFrame(cells).fillna("")


def by_system(table: pd.DataFrame) -> pd.DataFrame:
    """The same, with a row for each system."""
    return side_by_side(table).T


def _cell(row: pd.Series, articles: int) -> str:
    if pd.isna(row["mean"]):
        return "no score"
    text = f"{row['mean']:.1f}"
    if pd.notna(row["change"]):
        on_some = f", n = {row['paired_n']:.0f}" if row["paired_n"] < articles else ""
        text += f" ({signed(row['change'], row['change_low'], row['change_high'])}{on_some})"
    if row["p"] < 0.05:
        text += " *"
    if CHOSE_DATA in row["note"]:
        text += " †"
    return text


def draw_ranges(table: pd.DataFrame) -> pd.DataFrame:
    """The result of `over_draws` with a row for each system. A cell is `mean [interval] (lowest to highest)`."""
    cells: dict[str, dict[str, str]] = {}
    for _, row in table.iterrows():
        line = cells.setdefault(f"{system_label(row['system'], row['alpha'])}, {row['trainings']}", {})
        mean = signed(row["change"], row["change_low"], row["change_high"])
        line[METRIC_NAMES.get(row["metric"], row["metric"])] = (
            f"{mean} ({row['lowest']:+z.1f} to {row['highest']:+z.1f})"
        )
    return pd.DataFrame(cells).T


def overview(table: pd.DataFrame) -> pd.DataFrame:
    """Detectors' figures with a row for each run: the means over the sets, and the published accuracy."""
    short = {"accuracy": "Accuracy", "accuracy_test_fitted": "Accuracy, test-fitted", "auc": "ROC-AUC"}
    runs: dict[str, dict[str, object]] = {}
    for row in table[table["dataset"] == "mean"].to_dict("records"):
        label = run_label(row["detector"], row["variant"])
        cells = runs.setdefault(label, {"Model": row["model"].rpartition("/")[2], "Test rows": row["rows"]})
        cells[short[row["measure"]]] = with_interval(row["value"], row["low"], row["high"])
        if row["measure"] == "accuracy_test_fitted" and pd.notna(row.get("published")):
            cells["Published, test-fitted"] = f"{row['published']:.1f}: {row['original']}"
    return pd.DataFrame.from_dict(runs, orient="index").fillna("")


def signed(change: float, low: float, high: float) -> str:
    return f"{change:+z.1f} [{low:+z.1f}, {high:+z.1f}]"


def with_interval(value: float, low: float, high: float) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.1f}" if pd.isna(low) else f"{value:.1f} [{low:.1f}, {high:.1f}]"


def plain(table: pd.DataFrame, digits: int = 1) -> pd.DataFrame:
    """Rounded, indexed by its first column, and with nothing in the place of a missing value."""
    return table.set_index(table.columns[0]).round(digits).astype(object).fillna("")
