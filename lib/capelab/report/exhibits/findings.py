"""Notebook 08's tables and figures: the verdicts, and CaPE with each recorded summarizer.

The notebook measures them on committed studies, which each row names. So none `needs` a table of the reader's study.
"""

import pandas as pd

from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Content, exhibit
from capelab.report.names import DATA_NAMES, system_label
from capelab.report.published import published
from capelab.report.record import Record
from capelab.report.views import plain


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
    figure = plots.intervals(
        shown, "Difference in points, or in percent for a cost, with its 95% interval", table["bar"]
    )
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
