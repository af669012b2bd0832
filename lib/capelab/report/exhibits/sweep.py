"""Notebook 03's tables and figures: the sweep of alpha, the test, and example summaries."""

from functools import partial

import pandas as pd

from capelab.report.evidence.comparisons import KEYS, compare, kinds_of_change, measured, most_changed, with_bases
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Exhibit, Picture, exhibit
from capelab.report.names import MAIN_METRICS, RIVALS
from capelab.report.published import beside_published, paper_corpus, published, with_published
from capelab.report.record import Record
from capelab.report.views import plain, side_by_side


def over_alpha(rows: pd.DataFrame) -> pd.DataFrame:
    """A sweep's comparison, by the main metrics and DAE's."""
    return compare(rows, [*MAIN_METRICS, *(metric for metric in measured(rows) if metric.startswith("dae"))])


_view = partial(plain, digits=2)


def _swept(record: Record) -> pd.DataFrame:
    return record.systems("validation", record.about.contrasts)


@exhibit()
def cape_figure_1(_: pd.DataFrame, record: Record) -> Picture:
    return Picture(plots.schematic(), "A diagram of the method; it shows no data.")


@exhibit("summaries", rows=_swept, view=side_by_side)
def alpha_sweep(rows: pd.DataFrame, record: Record) -> pd.DataFrame:
    return over_alpha(rows)


@exhibit("summaries", rows=_swept)
def cape_figure_2(rows: pd.DataFrame, record: Record) -> Picture:
    table = over_alpha(rows)
    base = table[(table["system"] == "base") & (table["variant"] == "")].set_index("metric")["mean"]
    floors = {metric: lowest for metric, (lowest, _) in record.about.sweep.limits(base).items()}
    source = f"{record.articles('validation')}. Bands: paired 95% interval of the change."
    return Picture(plots.sweep(table, list(table["metric"].unique()), floors), source)


@exhibit("summaries", rows=lambda record: record.systems("test", record.about.contrasts), view=plain)
def cape_table_7(rows: pd.DataFrame, record: Record) -> pd.DataFrame:
    """The chosen alphas."""
    chosen = rows[rows["chosen"] != ""].drop_duplicates("system").set_index("system")
    chosen = chosen.loc[[system for system in record.about.contrasts if system in chosen.index]]
    table = chosen[["alpha"]].assign(met_rule=chosen["chosen"] == "rule")
    paper = published("cape_table_2", record.about.corpus).groupby("system")["alpha"].first()
    return with_published(table.reset_index(), paper.to_frame(paper_corpus(record.about.corpus)), record.about)


def _without_rivals(table: pd.DataFrame) -> pd.DataFrame:
    return side_by_side(with_bases(table[~table["system"].isin(RIVALS)], table))


def _of_table_2(record: Record) -> pd.DataFrame:
    return record.systems("test", {*published("cape_table_2")["system"], *record.about.contrasts, "own"})


@exhibit("summaries", rows=_of_table_2, view=_without_rivals)
def cape_table_2(rows: pd.DataFrame, record: Record) -> pd.DataFrame:
    """The paper's main table, from whichever of its systems are recorded."""
    seconds = rows.drop_duplicates(KEYS)[[*KEYS, "training_seconds", "inference_seconds"]]
    return beside_published(compare(rows, measured(rows)), "cape_table_2", record.about).merge(seconds, "left", KEYS)


@exhibit("summaries", rows=lambda record: record.systems("test", [*record.about.contrasts, "own"]))
def cape_effect(rows: pd.DataFrame, record: Record) -> Picture:
    table = compare(rows, MAIN_METRICS)
    source = f"{record.articles('test')}, {record.about.model}. Paired 95% intervals."
    return Picture(plots.changes(table, MAIN_METRICS, "What CaPE gains, and what it costs"), source)


@exhibit("summaries", rows=lambda record: record.systems("validation", [record.about.headline]), view=_view)
def cape_table_9(rows: pd.DataFrame, record: Record) -> pd.DataFrame:
    """One article's summary at every alpha."""
    rows = rows.fillna({"alpha": 0})
    return rows.loc[rows["id"] == most_changed(rows)[0], ["id", "alpha", "summary", "entity_precision"]]


def picked_examples(rows: pd.DataFrame) -> pd.DataFrame:
    """From the test rows of the base and of one contrast, a few articles for each kind of change."""
    ends = rows[(rows["system"] == "base") | (rows["alpha"] == 1)]
    kinds = kinds_of_change(ends[ends["system"] == "base"], ends[ends["system"] != "base"])
    picked = pd.concat(ends[ends["id"].isin(ids)].assign(kind=kind) for kind, ids in kinds.items())
    picked = picked.sort_values(["kind", "id"], ascending=[False, True], kind="stable")
    return picked[["kind", "id", "system", "summary", "entity_precision"]]


def _headline_at_1(record: Record) -> pd.DataFrame:
    rows = record.systems("test", [record.about.headline])
    return record.with_bases(rows[rows["alpha"] == 1])


_examples = partial(Exhibit, needs=("summaries",), rows=_headline_at_1, view=_view)
cape_table_10 = _examples("cape_table_10", build=lambda rows, _: picked_examples(rows).query("kind == 'removed'"))
cape_table_11 = _examples("cape_table_11", build=lambda rows, _: picked_examples(rows).query("kind != 'removed'"))
