"""Notebook 07's tables and figures: the detectors on SummaC's six sets, and on summaries that LLMs wrote or edited."""

import pandas as pd

from capelab.detectors.measuring.benchmark import RUN
from capelab.detectors.measuring.evaluation import MEASURE_NAMES
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Content, Exhibit, exhibit
from capelab.report.names import DATA_NAMES, METRIC_NAMES, run_label
from capelab.report.published import beside_summac, published
from capelab.report.record import Record, present
from capelab.report.views import grid, plain, with_interval

_OF_RUNS = ("detector_figures", "detector_runs")
_RECORDED = ["xsum-cpu"]
_MEASURES = {
    "accuracy": "Accuracy",
    "accuracy_test_fitted": "Accuracy, test-fitted",
    "accuracy_at_threshold": "Balanced accuracy",
    "false_alarms": "True ones failed",
    "misses": "False ones passed",
    "auc": "ROC-AUC",
}


def _by_run(table: pd.DataFrame) -> pd.DataFrame:
    """Our figures, with a column for each measure. If they are of several sets, each run has a row for each."""
    cells, several = [], table["dataset"].nunique() > 1
    for row in table.dropna(subset=["rows", "value"]).to_dict("records"):
        run = run_label(row["detector"], row.get("variant", ""))
        texts = {"Model": row["model"].rpartition("/")[2]} if "model" in row else {}
        texts["Summaries"] = f"{row['rows']:,.0f}"
        texts[_MEASURES[row["measure"]]] = with_interval(row["value"], row["low"], row["high"])
        if row["measure"] == "accuracy_test_fitted" and pd.notna(row.get("published")):
            texts["Published, test-fitted"] = f"{row['published']:.1f}: {row['original']}"
        cells += [((run, DATA_NAMES[row["dataset"]]) if several else run, *each) for each in texts.items()]
    return grid(cells).replace("", "none")


def _means(table: pd.DataFrame) -> pd.DataFrame:
    return _by_run(table[table["dataset"] == "mean"])


def _with_answers(tests: pd.DataFrame) -> pd.DataFrame:
    tests = tests[tests["measure"] == "auc"]
    first, second = ([run_label(*run.split(", ", 1)) for run in tests[side]] for side in ("first", "second"))
    answers = ["yes" if test.low > 0 else "no" if test.high < 0 else "too little data" for test in tests.itertuples()]
    tests = tests.assign(question=list(map("Does {} beat {}?".format, first, second)), answer=answers)
    return plain(tests[["question", "difference", "low", "high", "p", "rows", "answer"]])


def _source(table: pd.DataFrame, record: Record, by_people: bool = False) -> str:
    made_up = f"synthetic errors made from {record.about.corpus_title}"
    kind = "human-labelled summaries" if by_people or record.about.human_labels else made_up
    return f"Up to {table['rows'].max():,.0f} test rows of {kind}. The 95% intervals resample articles."


def _figures(record: Record, scope: str) -> pd.DataFrame:
    """Every run's figures on `all` its rows, on the shared `sample`, or with Polytope's `inaccuracy` label."""
    figures = record.table("detector_figures")
    figures = present(figures[figures["scope"] == scope]).drop(columns="scope")
    table = record.table("detector_runs")[[*RUN, "model"]].merge(figures, on=RUN)
    return beside_summac(table) if record.about.human_labels and scope != "inaccuracy" else table


@exhibit("detector_sets", view=lambda table: plain(table.convert_dtypes()), recorded=_RECORDED)
def summac_statistics(record: Record) -> Content:
    """The size of each set of the benchmark."""
    paper = published("summac_statistics").assign(split="test").set_index(["dataset", "split"])
    table = record.table("detector_sets").join(paper.add_prefix("published_"), on=["dataset", "split"])
    labels = "people's" if record.about.human_labels else "synthetic"
    return Content(table.dropna(axis=1, how="all"), f"{table['rows'].sum():,} rows, with {labels} labels.")


@exhibit(*_OF_RUNS, view=_means, recorded=_RECORDED)
def summac_benchmark(record: Record) -> Content:
    """Each detector on all the rows that it scored."""
    table = _figures(record, "all")
    means = table[table["dataset"] == "mean"]
    labels = [f"{run_label(run.detector, run.variant)} (n = {run.rows:,})" for run in means.itertuples()]
    source = f"Sets averaged: {', '.join(dict.fromkeys(table['dataset'].drop(means.index)))}. {_source(table, record)}"
    figure = plots.against_chance(means.assign(label=labels, panel=means["measure"].map(MEASURE_NAMES)))
    return Content(table, source, figure)


def _varying(name: str, title: str, setting: str, *defaults: str, scope: str = "sample") -> Exhibit:
    """A table of the runs that vary one setting, or none if it is empty, and of these detectors as they come."""

    def build(record: Record) -> Content:
        table = _figures(record, scope)
        varies = table["variant"].str.split("=").str[0] == setting
        table = present(table[varies | (table["detector"].isin(defaults) & (table["variant"] == ""))])
        return Content(table, _source(table, record))

    return Exhibit(name, title, build, _OF_RUNS, _means, _RECORDED)


summac_sample = _varying("summac_sample", "Every detector on the same sample.", "")
summac_models = _varying("summac_models", "The choice of NLI model.", "model", "summac-zs", "cover", "cover-fast")
summac_categories = _varying("summac_categories", "Entailment (E), neutral (N) and contradiction (C).", "categories")
summac_granularity = _varying("summac_granularity", "How the article and the summary are cut.", "granularity")
summac_operators = _varying("summac_operators", "How the pair matrix is reduced to one score.", "operators")
summac_overlap = _varying("summac_overlap", "cover without its signals besides entailment.", "overlap", "cover")
summac_inaccuracy = _varying(
    "summac_inaccuracy", "Only Polytope's false statements are errors.", "", scope="inaccuracy"
)


def _tests(name: str, title: str, saved: str) -> Exhibit:
    """A table of paired tests."""

    def build(record: Record) -> Content:
        tests = present(record.table(saved))
        detectors = [run.partition(", ")[0] for run in [*tests["first"], *tests["second"]]]  # as `run_name` joins them
        return Content(tests, f"{_source(tests, record, 'llm' in name)} {record.versions(saved, detectors)}")

    return Exhibit(name, title, build, [saved], _with_answers, _RECORDED)


summac_contrasts = _tests("summac_contrasts", "Pairs of detectors, on the rows that both scored.", "detector_tests")
llm_contrasts = _tests("llm_contrasts", "Pairs of detectors, on LLMs' summaries.", "detector_llm_tests")


@exhibit("detector_arcs", view=plain, recorded=_RECORDED)
def summac_dae(record: Record) -> Content:
    """DAE against the words that people marked as wrong."""
    table = record.table("detector_arcs")
    return Content(table, f"{table['summaries'].sum():,} summaries. {record.versions('detector_arcs', ['dae'])}")


@exhibit("detector_seconds", *_OF_RUNS, recorded=_RECORDED)
def summac_speed(record: Record) -> Content:
    """What accuracy costs, with the fastest detector first."""
    figures = _figures(record, "sample").query("dataset == 'mean' and measure == 'auc'")
    table = present(record.table("detector_seconds")).merge(figures, on=RUN).sort_values("seconds")
    labels = [f"{run_label(run.detector, run.variant)}: {run.seconds:.2g} s a summary" for run in table.itertuples()]
    source = f"{_source(table, record)} The times are from {table['timed_rows'].max()} rows."
    return Content(table, source, plots.against_chance(present(table).assign(label=labels, panel=""), "ROC-AUC"))


@exhibit("detector_figures", view=_by_run, recorded=_RECORDED)
def judges_errors(record: Record) -> Content:
    """How often each judge of the studies errs on XSum summaries (XSumFaith), in percent."""
    table = present(record.table("detector_figures").query("scope == 'verdicts'")).drop(columns=["variant", "scope"])
    return Content(table, _source(table, record))


def _on_llms(record: Record, scope: str) -> pd.DataFrame:
    figures = record.table("detector_llm_figures")
    table = present(figures[figures["scope"] == scope]).assign(label=lambda rows: rows["detector"].map(METRIC_NAMES))
    return table[["detector", "label", "dataset", "measure", "rows", "unscored", "value", "low", "high"]]


@exhibit("detector_llm_figures", view=_by_run, recorded=_RECORDED)
def llm_benchmark(record: Record) -> Content:
    """The detectors on summaries that LLMs wrote or edited, in percent. cover is at its one shipped threshold."""
    paper = published("llm_detectors").melt("detector", var_name="dataset").dropna()
    paper = paper.assign(label=paper["detector"], measure="accuracy_at_threshold", kind="published")
    table = pd.concat([_on_llms(record, "all"), paper], ignore_index=True).fillna({"kind": ""})
    shown = table[(table["measure"] == "accuracy_at_threshold") & (table["dataset"] != "mean")]
    source = f"{_source(table, record, by_people=True)} Published figures are others' runs, on other rows."
    figure = plots.against_chance(shown.assign(panel=shown["dataset"].map(DATA_NAMES)), "Balanced accuracy")
    return Content(table, source, figure)


@exhibit("detector_llm_figures", recorded=_RECORDED)
def llm_sample(record: Record) -> Content:
    """Every detector on the same sample of LLMs' summaries."""
    table = _on_llms(record, "sample")
    shown = table[table["measure"] == "auc"]
    figure = plots.against_chance(shown.assign(panel=shown["dataset"].map(DATA_NAMES)), "ROC-AUC")
    return Content(table, _source(shown, record, by_people=True), figure)
