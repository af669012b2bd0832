"""The tables and figures of notebook 07's second benchmark, on summaries that LLMs wrote or edited."""

from __future__ import annotations

import pandas as pd

from capelab.detectors.measuring.evaluation import VERDICT_NAMES
from capelab.report.exhibits import detector_plots
from capelab.report.exhibits.exhibit import NotRecorded, Picture, Record, exhibit
from capelab.report.names import METRIC_NAMES
from capelab.report.published import published
from capelab.report.views import signed, with_interval

_SETS = {"ragtruth": "RAGTruth", "tofueval": "TofuEval", "summedits": "SummEdits", "mean": "Mean"}
_MEASURES = {"auc": "ROC-AUC"} | VERDICT_NAMES


def _figures(record: Record, scope: str) -> pd.DataFrame:
    figures = record.table("detector_llm_figures")
    figures = figures[figures["scope"] == scope]
    if figures.empty:
        raise NotRecorded(scope)
    table = figures.assign(label=figures["detector"].map(METRIC_NAMES))
    return table[["detector", "label", "dataset", "measure", "rows", "unscored", "value", "low", "high"]]


def _by_set(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each detector and measure, and a column for each set."""
    rows: dict[str, dict[str, str]] = {}
    for row in table.dropna(subset="low").itertuples():
        cells = rows.setdefault(f"{row.label}: {_MEASURES[row.measure]}", {})
        cells[f"{_SETS[row.dataset]} (n = {row.rows:,.0f})"] = with_interval(row.value, row.low, row.high)
    return pd.DataFrame.from_dict(rows, orient="index")


@exhibit("07", _by_set)
def llm_benchmark(record: Record) -> Picture:
    paper = published("llm_detectors").melt("detector", var_name="dataset").dropna()
    paper = paper.assign(label=paper["detector"] + ", published", measure="accuracy_at_threshold")
    table = pd.concat([_figures(record, "all"), paper], ignore_index=True)
    shown = table[(table["measure"] == "accuracy_at_threshold") & (table["dataset"] != "mean")]
    sizes = shown.dropna(subset="rows").drop_duplicates("dataset")
    source = (
        f"Ours (blue) is at the one shipped threshold, on {', '.join(f'{rows:,.0f}' for rows in sizes['rows'])} "
        "human-labelled test rows, with 95% intervals. Published figures (diamonds) are others' runs, on other "
        "selections of the rows."
    )
    figure = detector_plots.by_set(shown.assign(set=shown["dataset"].map(_SETS)), "Balanced accuracy")
    return Picture(figure, source, table)


@exhibit("07")
def llm_sample(record: Record) -> Picture:
    table = _figures(record, "sample")
    shown = table[table["measure"] == "auc"]
    source = f"{shown['rows'].max()} human-labelled test rows, the same for every detector. 95% intervals."
    return Picture(detector_plots.by_set(shown.assign(set=shown["dataset"].map(_SETS)), "ROC-AUC"), source, table)


def _with_answers(tests: pd.DataFrame) -> pd.DataFrame:
    rows = {}
    for test in tests.itertuples():
        answer = "yes" if test.low > 0 else "no" if test.high < 0 else "too little data"
        difference = signed(test.difference, test.low, test.high)
        question = f"Does {METRIC_NAMES[test.first]} beat {METRIC_NAMES[test.second]}?"
        rows[question] = {"Difference in ROC-AUC": difference, "Rows": test.rows, "Answer": answer}
    return pd.DataFrame.from_dict(rows, orient="index")


@exhibit("07", _with_answers)
def llm_contrasts(record: Record) -> pd.DataFrame:
    if (tests := record.table("detector_llm_tests")).empty:
        raise NotRecorded("paired tests")
    return tests
