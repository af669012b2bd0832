"""Notebook 07's tables and figures: the detectors on SummaC's six sets, and on summaries that LLMs wrote or edited."""

from functools import partial

import pandas as pd

from capelab.detectors.measuring.benchmark import RUN
from capelab.detectors.measuring.evaluation import VERDICT_NAMES
from capelab.report.exhibits import detector_plots, plots
from capelab.report.exhibits.exhibit import Exhibit, Pick, Picture, exhibit
from capelab.report.names import (
    METRIC_NAMES,
    run_label,
    unversioned,
)
from capelab.report.published import beside_summac, published
from capelab.report.record import PARSED, Record
from capelab.report.views import overview, p_value, plain, signed, with_interval

_OF_RUNS = ("detector_figures", "detector_runs")
_SETS = {"ragtruth": "RAGTruth", "tofueval": "TofuEval", "summedits": "SummEdits", "mean": "Mean"}
_MEASURES = {"auc": "ROC-AUC"} | VERDICT_NAMES


def _kind(record: Record) -> str:
    if record.about.human_labels:
        return "human-labelled summaries"
    return f"synthetic errors made from {record.about.corpus_title}"


def _figures(record: Record, scope: str) -> pd.DataFrame:
    """Every run's figures on `all` its rows, on the shared `sample`, or with Polytope's `inaccuracy` label."""
    figures = record.table("detector_figures")
    figures = figures[figures["scope"] == scope].drop(columns="scope")
    table = record.table("detector_runs")[[*RUN, "model"]].merge(figures, on=RUN)
    return beside_summac(table) if record.about.human_labels and scope != "inaccuracy" else table


@exhibit("detector_sets", view=partial(plain, digits=0))
def summac_statistics(sets: pd.DataFrame, record: Record) -> pd.DataFrame:
    paper = published("summac_statistics").assign(split="test").set_index(["dataset", "split"])
    table = sets.join(paper.add_prefix("published_"), on=["dataset", "split"])
    return table.dropna(axis=1, how="all")


@exhibit(*_OF_RUNS, rows=partial(_figures, scope="all"), view=overview)
def summac_benchmark(table: pd.DataFrame, record: Record) -> Picture:
    means = table[table["dataset"] == "mean"]
    labels = [f"{run_label(run.detector, run.variant)} (n = {run.rows:,})" for run in means.itertuples()]
    source = f"Test rows of {_kind(record)}. 95% intervals, resampling articles."
    return Picture(detector_plots.by_measure(means.assign(label=labels)), source, table)


def _with_answers(tests: pd.DataFrame) -> pd.DataFrame:
    rows = {}
    for test in tests[tests["measure"] == "auc"].itertuples():
        first, second = (run_label(*run.split(", ", 1)) for run in (test.first, test.second))
        rows[f"Does {first} beat {second}?"] = {
            "Difference in ROC-AUC": signed(test.difference, test.low, test.high),
            "p": p_value(test.p),
            "Rows": test.rows,
            "Answer": "yes" if test.low > 0 else "no" if test.high < 0 else "too little data",
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def _varying(setting: str, *defaults: str) -> Pick:
    """On the shared sample: the runs that vary one setting, and these detectors as they come."""

    def rows(record: Record) -> pd.DataFrame:
        table = _figures(record, "sample")
        as_they_come = table["detector"].map(unversioned).isin(defaults) & (table["variant"] == "")
        return table[(table["varied"] == setting) | as_they_come]

    return rows


summac_contrasts = Exhibit("summac_contrasts", ("detector_tests",), view=_with_answers)
summac_sample = Exhibit("summac_sample", _OF_RUNS, _varying(""), overview)
summac_models = Exhibit("summac_models", _OF_RUNS, _varying("model", "summac-zs", "cover", "cover-fast"), overview)
summac_categories = Exhibit("summac_categories", _OF_RUNS, _varying("categories"), overview)
summac_granularity = Exhibit("summac_granularity", _OF_RUNS, _varying("granularity"), overview)
summac_operators = Exhibit("summac_operators", _OF_RUNS, _varying("operators"), overview)
summac_overlap = Exhibit("summac_overlap", _OF_RUNS, _varying("overlap", "cover"), overview)
summac_inaccuracy = Exhibit("summac_inaccuracy", _OF_RUNS, partial(_figures, scope="inaccuracy"), overview)
summac_dae = Exhibit("summac_dae", ("detector_arcs",), view=plain)


def _timed(record: Record) -> pd.DataFrame:
    figures = _figures(record, "sample").drop(columns=["published", "original", *PARSED], errors="ignore")
    return record.table("detector_seconds").merge(figures.query("dataset == 'mean' and measure == 'auc'"), on=RUN)


@exhibit("detector_seconds", *_OF_RUNS, rows=_timed)
def summac_speed(table: pd.DataFrame, record: Record) -> Picture:
    table["label"] = list(map(run_label, table["detector"], table["variant"]))
    source = (
        f"{table['rows'].max()} test rows of {_kind(record)}, with 95% intervals; timed on "
        f"{table['timed_rows'].max()} of them."
    )
    return Picture(detector_plots.speed(table), source, table)


# The second benchmark


def _on_llms(record: Record, scope: str) -> pd.DataFrame:
    figures = record.table("detector_llm_figures")
    table = figures[figures["scope"] == scope].assign(label=lambda rows: rows["detector"].map(METRIC_NAMES))
    return table[["detector", "label", "dataset", "measure", "rows", "unscored", "value", "low", "high"]]


def _by_set(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each detector and measure, and a column for each set."""
    rows: dict[str, dict[str, str]] = {}
    for row in table.dropna(subset="low").itertuples():
        cells = rows.setdefault(f"{row.label}: {_MEASURES[row.measure]}", {})
        cells[f"{_SETS[row.dataset]} (n = {row.rows:,.0f})"] = with_interval(row.value, row.low, row.high)
    return pd.DataFrame.from_dict(rows, orient="index")


@exhibit("detector_llm_figures", rows=partial(_on_llms, scope="all"), view=_by_set, name="llm_benchmark")
def llm_verdicts(ours: pd.DataFrame, record: Record) -> Picture:
    paper = published("llm_detectors").melt("detector", var_name="dataset").dropna()
    paper = paper.assign(label=paper["detector"] + ", published", measure="accuracy_at_threshold")
    table = pd.concat([ours, paper], ignore_index=True)
    shown = table[(table["measure"] == "accuracy_at_threshold") & (table["dataset"] != "mean")]
    sizes = shown.dropna(subset="rows").drop_duplicates("dataset")
    source = (
        f"Ours (blue) is at the one shipped threshold, on {', '.join(f'{rows:,.0f}' for rows in sizes['rows'])} "
        "human-labelled test rows, with 95% intervals. Published figures (diamonds) are others' runs, on other "
        "selections of the rows."
    )
    shown = shown.assign(is_published=shown["rows"].isna())
    return Picture(plots.intervals(shown, shown["dataset"].map(_SETS), "Balanced accuracy", 50), source, table)


@exhibit("detector_llm_figures", rows=partial(_on_llms, scope="sample"))
def llm_sample(table: pd.DataFrame, record: Record) -> Picture:
    shown = table[table["measure"] == "auc"]
    source = f"{shown['rows'].max()} human-labelled test rows, the same for every detector. 95% intervals."
    return Picture(plots.intervals(shown, shown["dataset"].map(_SETS), "ROC-AUC", 50), source, table)


llm_contrasts = Exhibit("llm_contrasts", ("detector_llm_tests",), view=_with_answers)
