"""Notebook 08's tables and figures: the verdicts, the judges' errors, and CaPE with each recorded summarizer.

The notebook measures them on committed studies, which each row names. So none `needs` a table of the reader's study,
and none is captioned with its profile.
"""

import pandas as pd

from capelab.detectors.measuring.evaluation import VERDICT_NAMES
from capelab.report.exhibits import plots
from capelab.report.exhibits.canvas import BLUE, GREY, ORANGE
from capelab.report.exhibits.exhibit import Pick, Picture, Table, exhibit
from capelab.report.names import METRIC_NAMES, system_label
from capelab.report.published import published
from capelab.report.record import Record
from capelab.report.views import grid, with_interval

_COLOURS = {"reproduced": BLUE, "not reproduced": ORANGE, "too little data": GREY}
_CORPORA = {"xsum": "XSum", "cnndm": "CNN/DailyMail"}
_PUBLISHED = "published"


def _kept(name: str) -> Pick:
    return lambda record: record.table(name) if record.has(name) else pd.DataFrame()


def _studies(table: pd.DataFrame) -> str:
    return f"From recorded results: {', '.join(table['study'].unique())}."


def _claims_view(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_index("claim")[["verdict", "study"]].rename(columns=str.capitalize).rename_axis("Claim")


@exhibit(rows=_kept("verdicts"), view=_claims_view, recorded=["quick"])
def claims(table: pd.DataFrame, record: Record) -> Table:
    """A verdict on each of the papers' claims."""
    return Table(table, _studies(table))


@exhibit(rows=_kept("verdicts"), recorded=["quick"])
def verdicts(table: pd.DataFrame, record: Record) -> Picture:
    """Each claim's least favourable comparison."""
    source = " ".join([_studies(table), "claims.csv names the systems and judges.", *filter(None, table["note"])])
    return Picture(plots.against_bars(table, _COLOURS), source)


def _errors_view(table: pd.DataFrame) -> pd.DataFrame:
    names = table["detector"].map(METRIC_NAMES) + table["rows"].map(" (n = {:,.0f})".format)
    figures = map(with_interval, table["value"], table["low"], table["high"])
    return grid(zip(names, table["measure"].map(VERDICT_NAMES), figures, strict=True))


@exhibit(rows=_kept("judges_errors"), view=_errors_view, recorded=["quick"])
def judges_errors(table: pd.DataFrame, record: Record) -> Table:
    """The judges against people's labels of XSum summaries (XSumFaith), in percent, with 95% intervals."""
    return Table(table, f"{_studies(table)} {table['versions'].iloc[0]}")


def _beside_the_papers(ours: pd.DataFrame, corpus: str) -> pd.DataFrame:
    """Our rows for one corpus, and under them the paper's CaPE_PP."""
    paper = published("cape_table_2", corpus).set_index("system")
    scores = paper.filter(ours["metric"].unique())
    changes = scores.loc["cape_pp"] - scores.loc["base"]
    about = {"study": _PUBLISHED, "model": "bart-large", "system": "cape_pp", "alpha": paper["alpha"]["cape_pp"]}
    theirs = pd.DataFrame({**about, "corpus": corpus, "metric": changes.index, "change": changes.to_numpy()})
    return pd.concat([ours, theirs])


@exhibit(rows=_kept("across_models"), recorded=["quick"])
def across_models(ours: pd.DataFrame, record: Record) -> Picture:
    """CaPE's change from the base with each recorded summarizer."""
    parts = [_beside_the_papers(rows, str(corpus)) for corpus, rows in ours.groupby("corpus", sort=False)]
    table = pd.concat(parts, ignore_index=True).astype({"paired_n": "Int64", "trainings": "Int64"})
    labels = [
        f"{row.model.rpartition('/')[2]}: {system_label(row.system, row.alpha)}\n{_CORPORA[row.corpus]}, {row.study}"
        for row in table.itertuples()
    ]
    shown = table.assign(label=labels, is_published=table["study"] == _PUBLISHED)
    sizes = (f"{rows['paired_n'].max():,} in {study}" for study, rows in ours.groupby("study", sort=False))
    source = (
        f"Recorded results on test articles: {', '.join(sizes)}. The 95% intervals cover the trainings too, where the "
        "CSV file lists several. D_sum is model-judged, and the paper's judge is another DAE. Diamonds are published."
    )
    return Picture(plots.intervals(shown, table["metric"].map(METRIC_NAMES), "Change in points", 0), source, table)
