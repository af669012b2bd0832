"""Tables and changes as text for reading."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pandas as pd

from capelab.report.evidence.comparisons import CHOSE_DATA
from capelab.report.names import METRIC_NAMES, SYSTEM_NAMES, is_judge, row_label, run_label, system_label
from capelab.report.typesetting import as_markdown as as_markdown
from capelab.report.typesetting import markdown as markdown

_MEASURES = {"entity_precision": "Entity precision at most", "dae_errors": "DAE errors at least"}
_HEADINGS = {
    "id": "Article",
    "of": "Pairs scored",
    "share": "Share (%)",
    "share_whole": "Share by the whole article (%)",
    "met_rule": "Meets the rule",
    "published_xsum": "The paper's, on XSum",
    "published_cnndm": "The paper's, on CNN/DailyMail",
}


class Effect(NamedTuple):
    """A system's change from its base. As text: `+7.2 points (95% interval +4.3 to +10.1, n = 816)`."""

    change: float
    low: float
    high: float
    articles: int  # on which the metric is defined for both
    unit: str = "points"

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
    """One row of a comparison."""
    rows = table[(table["system"] == system) & (table["metric"] == metric) & (table["variant"] == "")]
    row = (rows if alpha is None else rows[rows["alpha"] == alpha]).iloc[0]
    unit = "words" if metric == "length" else "points"
    return Effect(row["change"], row["change_low"], row["change_high"], int(row["paired_n"]), unit)


def grid(cells: Iterable[tuple[Any, Any, Any]]) -> pd.DataFrame:
    """A table from (row, column, text), in the order in which they come. A pair as a row gives two levels of labels."""
    rows: dict[Any, dict[Any, Any]] = {}
    for row, column, text in cells:
        rows.setdefault(row, {})[column] = text
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows))).fillna("")


def side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """A comparison with a column for each system. Each measure has a line for the mean, and one for the change.

    A star marks p < 0.05, and a dagger a metric that chose the system's training data. A change that rests on only
    some of the articles has a line that says on how many.
    """
    labels = measure_labels(table)
    lines = sorted(_lines(table), key=lambda each: list(labels).index(each[0]["metric"]))
    return grid(((labels[row["metric"]], line), row_label(row), text) for row, line, text in lines)


def by_system(table: pd.DataFrame) -> pd.DataFrame:
    """The same, with a column for each measure."""
    labels = measure_labels(table)
    return grid(((row_label(row), line), labels[row["metric"]], text) for row, line, text in _lines(table))


def measure_labels(table: pd.DataFrame) -> dict[str, str]:
    """A label for each metric of a comparison. That of a judge that read only a sample gives its size."""
    sizes = table.groupby("metric", sort=False)["n"].max()
    is_sample = (sizes < 0.9 * sizes.max()) & sizes.index.map(is_judge)  # any judge may decline a few summaries
    notes = sizes.map(" (a sample of {:,})".format).where(is_sample, "")
    return {metric: METRIC_NAMES[metric] + note for metric, note in notes.items()}


def _lines(table: pd.DataFrame) -> Iterator[tuple[pd.Series, str, str]]:
    for _, row in table.iterrows():
        dagger = "\xa0†" if CHOSE_DATA in row["note"] else ""
        yield row, "mean", "no score" if pd.isna(row["mean"]) else f"{row['mean']:.1f}{dagger}"
        if pd.notna(row["change"]):
            change = signed(row["change"], row["change_low"], row["change_high"]) + (" *" if row["p"] < 0.05 else "")
            yield row, "change [95% interval]", change.replace(" ", "\xa0")  # so that it stays on one line
            if row["paired_n"] < table["n"].max():
                yield row, "articles compared", f"{row['paired_n']:,.0f}"


def draw_ranges(table: pd.DataFrame) -> pd.DataFrame:
    """The result of `over_draws`, with two lines for each system."""
    cells = []
    for _, row in table.iterrows():
        name = f"{system_label(row['system'], row['alpha'])}, {row['trainings']}"
        lines = {
            "mean change [95% interval]": signed(row["change"], row["change_low"], row["change_high"]),
            "lowest to highest": f"{row['lowest']:+z.1f} to {row['highest']:+z.1f}",
        }
        cells += [((name, line), METRIC_NAMES[row["metric"]], text) for line, text in lines.items()]
    return grid(cells)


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


def by_name(table: pd.DataFrame) -> pd.DataFrame:
    """A table with a row for each system and a column for each metric, under their labels."""
    shown = table.set_index("system").rename_axis(None).astype(object).fillna("")
    return shown.rename(index=SYSTEM_NAMES, columns=METRIC_NAMES | {"alpha": "α"})


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def signed(change: float, low: float, high: float) -> str:
    return f"{change:+z.1f} [{low:+z.1f}, {high:+z.1f}]"


def with_interval(value: float, low: float, high: float) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.1f}" if pd.isna(low) else f"{value:.1f} [{low:.1f}, {high:.1f}]"


def plain(table: pd.DataFrame, digits: int = 1) -> pd.DataFrame:
    """Rounded, in plain words, indexed by its first column, and with nothing in the place of a missing value."""
    shown = table.replace({"system": SYSTEM_NAMES, "measure": _MEASURES}).round(digits)
    shown = shown.assign(**table.filter(["alpha", "threshold"]))
    shown.columns = [_HEADINGS.get(name, name.replace("_", " ").capitalize()) for name in shown]
    return shown.set_index(shown.columns[0]).astype(object).fillna("")
