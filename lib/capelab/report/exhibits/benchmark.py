"""Notebook 07's tables and figures: the detectors on SummaC's six sets, and on summaries that LLMs wrote or edited."""

from functools import partial

import pandas as pd

from capelab.detectors.measuring.benchmark import RUN
from capelab.detectors.measuring.evaluation import VERDICT_NAMES
from capelab.report.exhibits import detector_plots, plots
from capelab.report.exhibits.exhibit import Pick, Picture, Table, exhibit
from capelab.report.names import METRIC_NAMES, run_label
from capelab.report.published import beside_summac, published
from capelab.report.record import PARSED, Record
from capelab.report.views import grid, overview, p_value, plain, signed, with_interval

_OF_RUNS = ("detector_figures", "detector_runs")
_RECORDED = ["xsum-cpu"]
_SETS = {"ragtruth": "RAGTruth", "tofueval": "TofuEval", "summedits": "SummEdits", "mean": "Mean"}
_MEASURES = {"auc": "ROC-AUC"} | VERDICT_NAMES
_ERRORS = {"false_alarms": "True ones failed", "misses": "False ones passed"}
_KINDS = {"ragtruth": "News (RAGTruth)", "tofueval": "Meetings (TofuEval)", "summedits": "Small edits (SummEdits)"}


def _source(table: pd.DataFrame, record: Record, by_people: bool = False) -> str:
    made_up = f"synthetic errors made from {record.about.corpus_title}"
    kind = "human-labelled summaries" if by_people or record.about.human_labels else made_up
    return f"Up to {table['rows'].max():,.0f} test rows of {kind}. The 95% intervals resample articles."


def _figures(record: Record, scope: str) -> pd.DataFrame:
    """Every run's figures on `all` its rows, on the shared `sample`, or with Polytope's `inaccuracy` label."""
    figures = record.table("detector_figures")
    figures = figures[figures["scope"] == scope].drop(columns="scope")
    table = record.table("detector_runs")[[*RUN, "model"]].merge(figures, on=RUN)
    return beside_summac(table) if record.about.human_labels and scope != "inaccuracy" else table


@exhibit("detector_sets", view=lambda table: plain(table.convert_dtypes()), recorded=_RECORDED)
def summac_statistics(sets: pd.DataFrame, record: Record) -> Table:
    """The size of each set of the benchmark."""
    paper = published("summac_statistics").assign(split="test").set_index(["dataset", "split"])
    table = sets.join(paper.add_prefix("published_"), on=["dataset", "split"])
    labels = "people's" if record.about.human_labels else "synthetic"
    return Table(table.dropna(axis=1, how="all"), f"{sets['rows'].sum():,} rows, with {labels} labels.")


@exhibit(*_OF_RUNS, rows=partial(_figures, scope="all"), view=overview, recorded=_RECORDED)
def summac_benchmark(table: pd.DataFrame, record: Record) -> Picture:
    """Each detector on all the rows that it scored."""
    means = table[table["dataset"] == "mean"]
    labels = [f"{run_label(run.detector, run.variant)} (n = {run.rows:,})" for run in means.itertuples()]
    source = f"The mean of {', '.join(dict.fromkeys(table['dataset'].drop(means.index)))}. {_source(table, record)}"
    return Picture(detector_plots.by_measure(means.assign(label=labels)), source, table)


def _compared(tests: pd.DataFrame, record: Record, name: str) -> Table:
    detectors = [run.partition(", ")[0] for run in [*tests["first"], *tests["second"]]]  # as `run_name` joins them
    return Table(tests, f"{_source(tests, record, name == 'detector_llm_tests')} {record.versions(name, detectors)}")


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
        as_they_come = table["detector"].isin(defaults) & (table["variant"] == "")
        return table[(table["varied"] == setting) | as_they_come]

    return rows


@exhibit("detector_tests", view=_with_answers, recorded=_RECORDED)
def summac_contrasts(tests: pd.DataFrame, record: Record) -> Table:
    """Pairs of detectors, on the rows that both scored."""
    return _compared(tests, record, "detector_tests")


@exhibit(*_OF_RUNS, rows=_varying(""), view=overview, recorded=_RECORDED)
def summac_sample(table: pd.DataFrame, record: Record) -> Table:
    """Every detector on the same sample."""
    return Table(table, _source(table, record))


@exhibit(*_OF_RUNS, rows=_varying("model", "summac-zs", "cover", "cover-fast"), view=overview, recorded=_RECORDED)
def summac_models(table: pd.DataFrame, record: Record) -> Table:
    """The choice of NLI model."""
    return Table(table, _source(table, record))


@exhibit(*_OF_RUNS, rows=_varying("categories"), view=overview, recorded=_RECORDED)
def summac_categories(table: pd.DataFrame, record: Record) -> Table:
    """Which of entailment (E), neutral (N) and contradiction (C) are used."""
    return Table(table, _source(table, record))


@exhibit(*_OF_RUNS, rows=_varying("granularity"), view=overview, recorded=_RECORDED)
def summac_granularity(table: pd.DataFrame, record: Record) -> Table:
    """How the article and the summary are cut."""
    return Table(table, _source(table, record))


@exhibit(*_OF_RUNS, rows=_varying("operators"), view=overview, recorded=_RECORDED)
def summac_operators(table: pd.DataFrame, record: Record) -> Table:
    """How the pair matrix is reduced to one score."""
    return Table(table, _source(table, record))


@exhibit(*_OF_RUNS, rows=_varying("overlap", "cover"), view=overview, recorded=_RECORDED)
def summac_overlap(table: pd.DataFrame, record: Record) -> Table:
    """cover with and without its signals besides entailment."""
    return Table(table, _source(table, record))


@exhibit(*_OF_RUNS, rows=partial(_figures, scope="inaccuracy"), view=overview, recorded=_RECORDED)
def summac_inaccuracy(table: pd.DataFrame, record: Record) -> Table:
    """Polytope, where only a false statement counts as an error."""
    return Table(table, _source(table, record))


@exhibit("detector_arcs", view=plain, recorded=_RECORDED)
def summac_dae(table: pd.DataFrame, record: Record) -> Table:
    """DAE against the words that people marked as wrong."""
    return Table(table, f"{table['summaries'].sum():,} summaries. {record.versions('detector_arcs', ['dae'])}")


def _timed(record: Record) -> pd.DataFrame:
    figures = _figures(record, "sample").drop(columns=["published", "original", *PARSED], errors="ignore")
    return record.table("detector_seconds").merge(figures.query("dataset == 'mean' and measure == 'auc'"), on=RUN)


@exhibit("detector_seconds", *_OF_RUNS, rows=_timed, recorded=_RECORDED)
def summac_speed(table: pd.DataFrame, record: Record) -> Picture:
    """What accuracy costs, with the fastest detector first."""
    table = table.sort_values("seconds")
    labels = [f"{run_label(run.detector, run.variant)}: {run.seconds:.2g} s a summary" for run in table.itertuples()]
    source = f"{_source(table, record)} The times are from {table['timed_rows'].max()} rows."
    return Picture(detector_plots.by_measure(table.assign(label=labels)), source, table)


def _in_percent(table: pd.DataFrame, labels: pd.Series, measures: dict[str, str]) -> pd.DataFrame:
    cells = grid(zip(labels, table["measure"], table["value"].map("{:.0f}%".format), strict=True))
    return cells.filter(list(measures)).rename(columns=measures)


@exhibit(
    "detector_figures",
    rows=lambda record: record.table("detector_figures").query("scope == 'verdicts' and variant == ''"),
    view=lambda table: _in_percent(table, table["detector"].map(METRIC_NAMES), _ERRORS),
    recorded=_RECORDED,
)
def judges_summary(table: pd.DataFrame, record: Record) -> Table:
    """How often each judge of the studies errs, against people's labels."""
    runs = table.drop_duplicates("detector")
    sizes = ", ".join(f"{run.rows:,} for {METRIC_NAMES[run.detector]}" for run in runs.itertuples())
    return Table(table, f"Summaries of XSumFaith: {sizes}.")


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


@exhibit("detector_llm_figures", rows=partial(_on_llms, scope="all"), view=_by_set, recorded=_RECORDED)
def llm_benchmark(ours: pd.DataFrame, record: Record) -> Picture:
    """The detectors on summaries that LLMs wrote or edited."""
    paper = published("llm_detectors").melt("detector", var_name="dataset").dropna()
    paper = paper.assign(label=paper["detector"] + ", published", measure="accuracy_at_threshold")
    table = pd.concat([ours, paper], ignore_index=True)
    shown = table[(table["measure"] == "accuracy_at_threshold") & (table["dataset"] != "mean")]
    sizes = shown.dropna(subset="rows").drop_duplicates("dataset")
    source = (
        f"Ours is at the one shipped threshold, on {', '.join(f'{rows:,.0f}' for rows in sizes['rows'])} "
        "human-labelled test rows, with 95% intervals. Published figures (the figure's diamonds) are others' runs, "
        "on other selections of the rows."
    )
    shown = shown.assign(is_published=shown["rows"].isna())
    return Picture(plots.intervals(shown, shown["dataset"].map(_SETS), "Balanced accuracy", 50), source, table)


def _by_kind(table: pd.DataFrame) -> pd.DataFrame:
    kinds = table["dataset"].map(_KINDS)
    shown = _in_percent(table, kinds, _ERRORS | {"accuracy_at_threshold": "Balanced accuracy", "auc": "ROC-AUC"})
    shown.insert(0, "Summaries", table.groupby(kinds)["rows"].first().map("{:,.0f}".format))
    return shown


@exhibit(
    "detector_llm_figures",
    rows=lambda record: _on_llms(record, "all").query("detector == 'cover' and dataset != 'mean'"),
    view=_by_kind,
    recorded=_RECORDED,
)
def llm_summary(table: pd.DataFrame, record: Record) -> Table:
    """cover at its shipped threshold, on summaries that LLMs wrote or edited."""
    return Table(table, f"{table.groupby('dataset')['rows'].first().sum():,.0f} human-labelled test rows.")


@exhibit("detector_llm_figures", rows=partial(_on_llms, scope="sample"), recorded=_RECORDED)
def llm_sample(table: pd.DataFrame, record: Record) -> Picture:
    """Every detector on the same sample of LLMs' summaries."""
    shown = table[table["measure"] == "auc"]
    figure = plots.intervals(shown, shown["dataset"].map(_SETS), "ROC-AUC", 50)
    return Picture(figure, _source(shown, record, by_people=True), table)


@exhibit("detector_llm_tests", view=_with_answers, recorded=_RECORDED)
def llm_contrasts(tests: pd.DataFrame, record: Record) -> Table:
    """Pairs of detectors, on the LLMs' summaries that both scored."""
    return _compared(tests, record, "detector_llm_tests")
