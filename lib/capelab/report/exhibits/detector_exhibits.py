"""The tables and figures of notebooks 04 and 07."""

from __future__ import annotations

from functools import partial
from itertools import chain, pairwise

import pandas as pd

from capelab.detectors.measuring.benchmark import RUN
from capelab.detectors.measuring.evaluation import evaluate
from capelab.detectors.summac import SummaCConv, SummaCZS
from capelab.report.evidence.comparisons import compare, measured
from capelab.report.exhibits import detector_plots, plots
from capelab.report.exhibits.exhibit import NotRecorded, Picture, Record, exhibit
from capelab.report.names import METRIC_NAMES, run_label, unversioned
from capelab.report.published import beside_summac, published
from capelab.report.views import overview, plain, side_by_side

# Notebook 04


def matrix_table(detector: SummaCZS, document: str, summary: str) -> pd.DataFrame:
    """What `summac_pair_matrix` is drawn from."""
    cells = pd.DataFrame(chain.from_iterable(detector.cut.grid(document, summary)), columns=["premise", "hypothesis"])
    entailment, _, contradiction = detector.matrix(document, summary).reshape(-1, 3).T
    return cells.assign(entailment=entailment, contradiction=contradiction, model=detector.nli.name)


def weights_table(detector: SummaCConv, claims: int) -> pd.DataFrame:
    """What `summac_conv_weights` is drawn from."""
    bins = pd.DataFrame(pairwise(detector.fitted.edges), columns=["start", "end"])
    return bins.assign(weight=detector.fitted.weights, claims=claims, model=detector.nli.name)


@exhibit("04")
def summac_pair_matrix(record: Record) -> Picture:
    cells = record.table("pair_matrix")
    source = f"One fictional article and summary; NLI model {cells['model'].iloc[0]}."
    return Picture(detector_plots.pair_matrix(cells), source)


@exhibit("04")
def summac_conv_weights(record: Record) -> Picture:
    bins = record.table("conv_weights")
    claims, model = bins[["claims", "model"]].iloc[0]
    source = f"Fitted on {claims} synthetic claims from {record.about.corpus_title}; NLI model {model}."
    return Picture(detector_plots.conv_weights(bins), source)


@exhibit("04")
def summac_synthetic(record: Record) -> Picture:
    scored = record.table("synthetic_scores")
    table = scored.groupby("detector", sort=False).apply(evaluate).droplevel(1).reset_index()
    source = (
        f"Synthetic errors, not real ones: {table['rows'].iloc[0]} held-out claims from {record.about.corpus_title}. "
        "95% intervals."
    )
    return Picture(detector_plots.intervals(table.assign(label=table["detector"].map(METRIC_NAMES))), source, table)


@exhibit("04", side_by_side)
def summac_judgement(record: Record) -> Picture:
    judged = record.table("judgements")
    detectors = [name for name in judged if name in METRIC_NAMES]
    rows = record.systems("test", judged["system"].unique()).drop(columns=detectors, errors="ignore")
    rows = rows.merge(judged, on=["system", "alpha", "id"])
    if set(rows["system"]) != set(judged["system"]):
        raise NotRecorded("the judged summaries")
    table = compare(rows, [*detectors, "entity_precision", "bigrams_copied"])
    shown = [metric for metric in measured(rows) if metric in detectors]
    figure = plots.changes(table, [*shown, "bigrams_copied"], "A second opinion")
    source = f"Model-judged: {rows['id'].nunique()} test articles of {record.about.corpus_title}. Paired 95% intervals."
    return Picture(figure, source, table)


# Notebook 07


def _kind(record: Record) -> str:
    if record.about.human_labels:
        return "human-labelled summaries"
    return f"synthetic errors made from {record.about.corpus_title}"


def _figures(record: Record, scope: str) -> pd.DataFrame:
    """Every run's figures on `all` its rows, on the shared `sample`, or with Polytope's `inaccuracy` label."""
    figures = record.table("detector_figures")
    figures = figures[figures["scope"] == scope].drop(columns="scope")
    if figures.empty:
        raise NotRecorded(scope)
    runs = record.table("detector_runs")
    table = runs[[*RUN, "model"]].merge(figures, on=RUN)
    return beside_summac(table) if record.about.human_labels and scope != "inaccuracy" else table


def _labels(table: pd.DataFrame) -> list[str]:
    return list(map(run_label, table["detector"], table["variant"]))


@exhibit("07", partial(plain, digits=0))
def summac_statistics(record: Record) -> pd.DataFrame:
    paper = published("summac_statistics").assign(split="test").set_index(["dataset", "split"])
    table = record.table("detector_sets").join(paper.add_prefix("published_"), on=["dataset", "split"])
    return table.dropna(axis=1, how="all")


@exhibit("07", overview)
def summac_benchmark(record: Record) -> Picture:
    table = _figures(record, "all")
    means = table[table["dataset"] == "mean"]
    labels = [f"{label} (n = {rows:,})" for label, rows in zip(_labels(means), means["rows"], strict=True)]
    source = f"Test rows of {_kind(record)}. 95% intervals, resampling articles."
    return Picture(detector_plots.intervals(means.assign(label=labels)), source, table)


def _in_auc(tests: pd.DataFrame) -> pd.DataFrame:
    shown = tests[tests["measure"] == "auc"].drop(columns="measure").set_index(["first", "second"])
    return shown.round({"difference": 1, "low": 1, "high": 1, "p": 3}).rename_axis(columns="ROC-AUC")


@exhibit("07", _in_auc)
def summac_contrasts(record: Record) -> pd.DataFrame:
    if (tests := record.table("detector_tests")).empty:
        raise NotRecorded("paired tests")
    return tests


@exhibit("07", overview)
def summac_sample(record: Record) -> pd.DataFrame:
    table = _figures(record, "sample")
    return table[table["variant"] == ""]


def _ablation(record: Record, setting: str, defaults: tuple[str, ...] = ()) -> pd.DataFrame:
    """On the shared sample: the runs that vary one setting, and these detectors as they come."""
    table = _figures(record, "sample")
    varied = table["variant"].str.startswith(f"{setting}=")
    table = table[varied | (table["detector"].map(unversioned).isin(defaults) & (table["variant"] == ""))]
    if table.empty:
        raise NotRecorded(setting)
    return table


_ABLATIONS = {
    "summac_models": partial(_ablation, setting="model", defaults=("summac-zs", "cover", "cover-fast")),
    "summac_categories": partial(_ablation, setting="categories"),
    "summac_granularity": partial(_ablation, setting="granularity"),
    "summac_operators": partial(_ablation, setting="operators"),
    "summac_overlap": partial(_ablation, setting="overlap", defaults=("cover",)),
}
for _name, _make in _ABLATIONS.items():
    exhibit("07", overview, _name)(_make)


@exhibit("07", overview)
def summac_inaccuracy(record: Record) -> pd.DataFrame:
    return _figures(record, "inaccuracy")


@exhibit("07", plain)
def summac_dae(record: Record) -> pd.DataFrame:
    return record.table("detector_arcs")


@exhibit("07")
def summac_speed(record: Record) -> Picture:
    figures = _figures(record, "sample").drop(columns=["published", "original"], errors="ignore")
    table = record.table("detector_seconds").merge(figures.query("dataset == 'mean' and measure == 'auc'"), on=RUN)
    table["label"] = _labels(table)
    source = (
        f"{table['rows'].max()} test rows of {_kind(record)}, with 95% intervals; timed on "
        f"{table['timed_rows'].max()} of them."
    )
    return Picture(detector_plots.speed(table), source, table)
