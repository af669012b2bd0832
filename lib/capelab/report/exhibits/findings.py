"""Notebook 08's tables and figures: the main result, the verdicts, and CaPE with each recorded summarizer.

The notebook measures them on committed studies, which each row names. So none `needs` a table of the reader's study.
"""

from typing import Any

import pandas as pd

from capelab.report.exhibits import plots
from capelab.report.exhibits.canvas import BLUE, GREY, ORANGE, PALE, panels, shared_legend
from capelab.report.exhibits.exhibit import Content, exhibit
from capelab.report.names import DATA_NAMES, system_label
from capelab.report.published import published
from capelab.report.record import Record
from capelab.report.views import by_rival, plain

_FATES = {"Good": BLUE, "Faithful, but misses the story": "#56b4e9", "Adds a detail": PALE, "Wrong": ORANGE}
_MARKS: dict[str, dict[str, Any]] = {
    "The base, made to copy more and more": {"fmt": "s-", "color": GREY},
    "The base": {"fmt": "s", "color": "black"},
    "CaPE, each training": {"fmt": "o", "color": BLUE, "markerfacecolor": "white"},
    "CaPE, their mean": {"fmt": "o", "color": BLUE, "markersize": 9, "capsize": 4},
    "Our lean contrast, each training": {"fmt": "^", "color": ORANGE, "markerfacecolor": "white"},
    "Random control, each training": {"fmt": "x", "color": "black"},
}


def _main_source(record: Record) -> str:
    return str(record.table("main_result")["source"].iloc[0])


def _result(table: pd.DataFrame) -> Content:
    sample = table.loc[table["metric"] == "nli-document", "paired_n"]
    notes = (f"The stock NLI model read {size:,} of the articles." for size in sample)
    return Content(table.drop(columns="source"), " ".join([table["source"].iloc[0], *notes]))


@exhibit(view=by_rival, recorded=["quick"])
def main_result(record: Record) -> Content:
    """What CaPE gains and costs in the main study, in points, with 95% intervals."""
    return _result(record.table("main_result"))


@exhibit(view=by_rival, recorded=["quick"])
def lean_result(record: Record) -> Content:
    """What the lean contrast gains and costs in the main study, in points, with 95% intervals."""
    return _result(record.table("lean_result"))


@exhibit(recorded=["quick"])
def copying_curve(record: Record) -> Content:
    """CaPE against what copying alone buys. The bar is for its lead over the grey line, not over the base (95%)."""
    table = record.table("copying_curve")
    figure, (axis,) = panels(1, 1, 7.5, 5)
    for label, points in table.groupby("label", sort=False):
        bars = [points["mean"] - points["low"], points["high"] - points["mean"]]
        bars_if_any = bars if points["low"].count() else None
        axis.errorbar(points["copied"], points["mean"], bars_if_any, label=label, **_MARKS[str(label)])
    axis.set(xlabel="Word pairs copied from the article (%)", ylabel="Good summaries (%), higher is better")
    figure.legend(loc="outside upper center", ncols=2)
    return Content(table, _main_source(record), figure)


@exhibit(recorded=["quick"])
def kinds_of_summary(record: Record) -> Content:
    """What becomes of the summaries: how many are good, add a detail that the article lacks, or are wrong."""
    table = record.table("kinds_of_summary")
    figure, (axis,) = panels(1, 1, 9.5, 1.3 + 0.5 * len(table))
    starts = table[list(_FATES)].cumsum(axis=1) - table[list(_FATES)]
    for fate, colour in _FATES.items():
        bars = axis.barh(table["label"], table[fate], left=starts[fate], color=colour, label=fate)
        axis.bar_label(bars, fmt="%.0f", label_type="center", color="white" if colour in (BLUE, ORANGE) else "black")
    axis.set(xlabel="Share of the summaries (%); more dark blue is better", xlim=(0, 100))
    axis.invert_yaxis()
    shared_legend(figure, [axis])
    return Content(table, _main_source(record), figure)


@exhibit(view=lambda table: plain(table[["claim", "verdict", "study"]]), recorded=["quick"])
def claims(record: Record) -> Content:
    """A verdict on each of the papers' claims."""
    table = record.table("verdicts")
    return Content(table, f"From recorded results: {', '.join(table['study'].unique())}.")


@exhibit(recorded=["quick"])
def verdicts(record: Record) -> Content:
    """Each claim's least favourable comparison, against its bar. claims.csv names the systems and judges."""
    table = record.table("verdicts")
    labels = [f"{row.Index + 1}. {row.claim} (n = {row.rows:,})" for row in table.itertuples()]
    shown = table.assign(label=labels, panel="", value=table["ours"], kind=table["verdict"])
    xlabel = "Difference in points, or in percent for a cost, with its 95% interval\nFurther right favours the claim"
    figure = plots.intervals(shown, xlabel, table["bar"])
    return Content(None, " ".join([claims.build(record).source, *filter(None, table["note"])]), figure)


def _beside_the_papers(ours: pd.DataFrame, corpus: str) -> pd.DataFrame:
    """Our rows for one corpus, and under them the paper's CaPE_PP."""
    paper = published("cape_table_2", corpus).set_index("system")
    scores = paper.filter(ours["metric"].unique())
    changes = scores.loc["cape_pp"] - scores.loc["base"]
    about = {"study": "published", "model": "bart-large", "system": "cape_pp", "alpha": paper["alpha"]["cape_pp"]}
    theirs = pd.DataFrame({**about, "corpus": corpus, "metric": changes.index, "change": changes.to_numpy()})
    return pd.concat([ours, theirs])


@exhibit(recorded=["quick"])
def across_models(record: Record) -> Content:
    """CaPE's change from the base with each recorded summarizer, in points."""
    ours = record.table("across_models")
    parts = [_beside_the_papers(rows, str(corpus)) for corpus, rows in ours.groupby("corpus", sort=False)]
    table = pd.concat(parts, ignore_index=True).astype({"paired_n": "Int64", "trainings": "Int64"})
    labels = [
        f"{row.model.rpartition('/')[2]}: {system_label(row.system, row.alpha)}\n{DATA_NAMES[row.corpus]}, {row.study}"
        for row in table.itertuples()
    ]
    sizes = (f"{rows['paired_n'].max():,} in {study}" for study, rows in ours.groupby("study", sort=False))
    source = (
        f"Recorded results on test articles: {', '.join(sizes)}. The 95% intervals cover the trainings too, where the "
        "CSV file lists several. D_sum is model-judged, and the paper's judge is another DAE."
    )
    return Content(table, source, plots.gains_and_costs(table.assign(label=labels)))
