"""Tables and changes as text for reading."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from capelab.report.evidence.comparisons import CHOSE_DATA
from capelab.report.names import DATA_NAMES, METRIC_NAMES, SYSTEM_NAMES, is_judge, row_label

_RULES = {"entity_precision": "Entity precision at most", "dae_errors": "DAE errors at least"}
_LABELS = {
    "system": SYSTEM_NAMES,
    "metric": METRIC_NAMES,
    "corpus": DATA_NAMES,
    "dataset": DATA_NAMES,
    "measure": _RULES,
}
_HEADINGS = METRIC_NAMES | {
    "id": "Article",
    "consistent": "Labelled consistent",
    "of": "Pairs scored",
    "share": "Share (%)",
    "share_whole": "Share by the whole article (%)",
    "published_xsum": "The paper's, on XSum",
    "published_cnndm": "The paper's, on CNN/DailyMail",
    "difference": "Difference in ROC-AUC",
    "items": "Items rated twice or more",
    "comparisons": "Others' votes on them",
    "spearman": "Rank correlation",
    "p": "p",
    "p_value": "p",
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


def by_rival(table: pd.DataFrame) -> pd.DataFrame:
    """One system's changes, with a row for each measure and a column for each thing that it is set `against`."""
    cells = []
    for row in table.itertuples():
        cells.append((METRIC_NAMES[row.metric], "Base", f"{row.base_mean:.1f}"))
        change = signed(row.change, row.change_low, row.change_high)
        cells.append((METRIC_NAMES[row.metric], f"Against {row.against}", change))
    return grid(cells).replace("", "not computed")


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


def with_interval(value: float, low: float, high: float, form: str = ".1f") -> str:
    """Such as `7.2 [4.3, 10.1]`, or the value alone if it has no interval."""
    if pd.isna(value):
        return "undefined"
    return f"{value:{form}}" if pd.isna(low) else f"{value:{form}} [{low:{form}}, {high:{form}}]"


signed = partial(with_interval, form="+z.1f")


def plain(table: pd.DataFrame, digits: int = 1) -> pd.DataFrame:
    """Any table, rounded and in plain words. The two ends of an interval join the column that comes before them."""
    table, shown, form = table.replace(_LABELS), {}, f".{digits}f"
    for place, name in enumerate(table):
        ends = table.iloc[:, place + 1 : place + 3]
        if name.endswith(("low", "high")):
            continue
        if [end.rpartition("_")[2] for end in ends] == ["low", "high"]:
            cells = [with_interval(value, low, high, form) for value, low, high in table[[name, *ends]].to_numpy(float)]
        elif name in ("p", "p_value"):
            cells = ["< 0.001" if p < 0.001 else f"{p:.3f}" for p in table[name]]
        else:
            cells = [_cell(each, "g" if name in ("alpha", "threshold") else form) for each in table[name]]
        shown[_HEADINGS.get(name, name.replace("_", " ").capitalize())] = cells
    return pd.DataFrame(shown, [""] * len(table))


def _cell(value: Any, form: str) -> str:
    if pd.isna(value):
        return ""
    return f"{value:{form}}" if isinstance(value, float) else str(value)
