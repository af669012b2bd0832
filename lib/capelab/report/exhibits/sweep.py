"""Notebook 03's tables and figures: the sweep of alpha, the test, and example summaries."""

from functools import partial

import pandas as pd

from capelab.report.evidence.comparisons import KEYS, compare, kinds_of_change, measured, most_changed, with_bases
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Picture, Table, exhibit
from capelab.report.names import MAIN_METRICS, RIVALS, own_judges, own_systems
from capelab.report.published import as_published, beside_published, paper_corpus, published, with_published
from capelab.report.record import Record
from capelab.report.views import by_name, plain, side_by_side

_examples = partial(plain, digits=2)


def over_alpha(rows: pd.DataFrame) -> pd.DataFrame:
    """A sweep's comparison, by the main metrics and DAE's."""
    return compare(rows, [*MAIN_METRICS, *(metric for metric in measured(rows) if metric.startswith("dae_"))])


@exhibit("summaries", rows=lambda record: record.systems("validation", record.about.contrasts), recorded=["xsum-cpu"])
def cape_figure_2(rows: pd.DataFrame, record: Record) -> Picture:
    """What each alpha gains and costs."""
    table = over_alpha(rows)
    base = table[(table["system"] == "base") & (table["variant"] == "")].set_index("metric")["mean"]
    floors = {metric: lowest for metric, (lowest, _) in record.about.sweep.limits(base).items()}
    return Picture(plots.sweep(table, floors), record.paired(rows), table)


@exhibit(
    "summaries", rows=lambda record: record.systems("test", record.about.contrasts), view=plain, recorded=["xsum-cpu"]
)
def cape_table_7(rows: pd.DataFrame, record: Record) -> Table:
    """The chosen alphas."""
    chosen = rows[rows["chosen"] != ""].drop_duplicates("system").set_index("system")
    chosen = chosen.loc[[system for system in record.about.contrasts if system in chosen.index]]
    table = chosen[["alpha"]].assign(met_rule=chosen["chosen"] == "rule").reset_index()
    paper = published("cape_table_2", record.about.corpus).groupby("system")["alpha"].first()
    table = with_published(table, paper.to_frame(paper_corpus(record.about.corpus)), record.about)
    swept = record.split("validation")
    return Table(table, record.sample(swept if len(swept) else rows))


def _tested(record: Record, *others: str) -> pd.DataFrame:
    """The test rows of the profile's contrasts, of a reader's systems, and of these others."""
    return record.systems("test", {*record.about.contrasts, *own_systems(record.split("test")["system"]), *others})


@exhibit(
    "summaries",
    rows=lambda record: _tested(record, *published("cape_table_2")["system"]),
    view=lambda table: side_by_side(with_bases(table[~table["system"].isin(RIVALS)], table)),
    recorded=["xsum-cpu", "cnndm-cpu"],
)
def cape_table_2(rows: pd.DataFrame, record: Record) -> Table:
    """The paper's main table, for the systems that were tested."""
    seconds = rows.drop_duplicates(KEYS)[[*KEYS, "training_seconds", "inference_seconds"]]
    table = beside_published(compare(rows, measured(rows)), "cape_table_2", record.about)
    return Table(table.merge(seconds, "left", KEYS), record.paired(rows))


@exhibit("summaries", rows=_tested, recorded=["quick"])
def cape_effect(rows: pd.DataFrame, record: Record) -> Picture:
    """The changes on the test articles."""
    added = own_judges(metrics := measured(rows))
    table = compare(rows, [*MAIN_METRICS, *(["cover"] if added and "cover" in metrics else []), *added])
    subject = "each system" if own_systems(rows["system"]) else "CaPE"
    return Picture(plots.changes(table, f"What {subject} gains, and what it costs"), record.paired(rows), table)


@exhibit(rows=lambda record: published("cape_table_2", record.about.corpus), view=by_name)
def paper_table_2(paper: pd.DataFrame, record: Record) -> Table:
    """The paper's main results, for the base and the variant that is followed here."""
    columns = ["system", "alpha", "dae_summary", "entity_precision", "entity_recall", "rouge1", "rouge2", "rougeL"]
    table = paper.loc[paper["system"].isin(["base", "cape_pp", record.about.headline]), columns]
    return Table(table, as_published(record.about.corpus))


@exhibit(
    "summaries",
    rows=lambda record: record.systems("validation", [record.about.headline]),
    view=_examples,
    recorded=["xsum-scale"],
)
def cape_table_9(rows: pd.DataFrame, record: Record) -> Table:
    """One article's summary at every alpha."""
    table = rows.loc[rows["id"] == most_changed(rows)[0], ["id", "alpha", "summary", "entity_precision"]]
    return Table(table.fillna({"alpha": 0}), f"Picked by rule from {record.sample(rows)}")


def _picked(rows: pd.DataFrame) -> pd.DataFrame:
    """From the test rows of the base and of one contrast, a few articles for each kind of change."""
    kinds = kinds_of_change(rows[rows["system"] == "base"], rows[rows["system"] != "base"])
    picked = pd.concat(rows[rows["id"].isin(ids)].assign(kind=kind) for kind, ids in kinds.items())
    picked = picked.sort_values(["kind", "id"], ascending=[False, True], kind="stable")
    return picked[["kind", "id", "system", "summary", "entity_precision"]]


def _headline_at_1(record: Record) -> pd.DataFrame:
    rows = record.systems("test", [record.about.headline])
    return record.with_bases(rows[rows["alpha"] == 1])


@exhibit("summaries", rows=_headline_at_1, view=_examples, recorded=["xsum-scale"])
def cape_table_10(rows: pd.DataFrame, record: Record) -> Table:
    """Summaries from which CaPE removes an unsupported name."""
    return Table(_picked(rows).query("kind == 'removed'"), f"Picked by rule from {record.sample(rows)}")


@exhibit("summaries", rows=_headline_at_1, view=_examples, recorded=["xsum-scale"])
def cape_table_11(rows: pd.DataFrame, record: Record) -> Table:
    """Summaries in which CaPE replaces an unsupported name, or introduces one."""
    return Table(_picked(rows).query("kind != 'removed'"), f"Picked by rule from {record.sample(rows)}")
