"""Notebook 03's tables and figures: the sweep of alpha, the test, and example summaries."""

from functools import partial

import pandas as pd

from capelab.report.evidence.comparisons import KEYS, at_full_step, kinds_of_change, measured, most_changed, with_bases
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Content, compared, exhibit
from capelab.report.names import MAIN_METRICS, RIVALS, SWEPT, own_judges, own_systems
from capelab.report.published import as_published, paper_corpus, published, with_published
from capelab.report.record import Record, present
from capelab.report.views import plain, side_by_side

_examples = partial(plain, digits=2)


@exhibit("summaries", recorded=["xsum-cpu"])
def cape_figure_2(record: Record) -> Content:
    """What each alpha gains and costs."""
    rows = record.systems("validation", record.about.contrasts)
    present(rows.filter(["rouge1"]).dropna())  # a study with no references has `chat_sweep` instead
    return compared(record, rows, SWEPT, partial(plots.sweep, rule=record.about.sweep))


@exhibit("summaries", view=plain, recorded=["xsum-cpu"])
def cape_table_7(record: Record) -> Content:
    """The chosen alphas."""
    rows = record.systems("test", record.about.contrasts)
    chosen = present(rows[rows["chosen"] != ""]).drop_duplicates("system").set_index("system")
    chosen = chosen.loc[[system for system in record.about.contrasts if system in chosen.index]]
    table = chosen[["alpha"]].assign(met_rule=chosen["chosen"] == "rule").reset_index()
    paper = published("cape_table_2", record.about.corpus).groupby("system")["alpha"].first()
    table = with_published(table, paper.to_frame(paper_corpus(record.about.corpus)), record.about)
    swept = record.split("validation")
    return Content(table, record.sample(swept if len(swept) else rows))


def _tested(record: Record, *others: str) -> pd.DataFrame:
    """The test rows of the profile's contrasts, of a reader's systems, and of these others."""
    return record.systems("test", {*record.about.contrasts, *own_systems(record.split("test")["system"]), *others})


@exhibit(
    "summaries",
    view=lambda table: side_by_side(with_bases(table[~table["system"].isin(RIVALS)], table)),
    recorded=["xsum-cpu", "cnndm-cpu"],
)
def cape_table_2(record: Record) -> Content:
    """Each system's faithfulness and quality on the test articles."""
    rows = _tested(record, *published("cape_table_2")["system"])
    table, source, _ = compared(record, rows, measured(rows), paper="cape_table_2")
    seconds = rows.drop_duplicates(KEYS)[[*KEYS, "training_seconds", "inference_seconds"]]
    return Content(pd.merge(table, seconds, "left", KEYS), source)


@exhibit("summaries", recorded=["quick"])
def cape_effect(record: Record) -> Content:
    """What each system gains on the test articles, and what it costs."""
    rows = _tested(record)
    added = own_judges(measured(rows))
    return compared(record, rows, [*MAIN_METRICS, *(["cover"] if added else []), *added], plots.changes)


@exhibit(view=plain)
def paper_table_2(record: Record) -> Content:
    """The paper's main results, for the base and the variant that is followed here."""
    paper = published("cape_table_2", record.about.corpus)
    columns = ["system", "alpha", "dae_summary", "entity_precision", "entity_recall", "rouge1", "rouge2", "rougeL"]
    table = paper.loc[paper["system"].isin(["base", "cape_pp", record.about.headline]), columns]
    return Content(table, as_published(record.about.corpus))


@exhibit("summaries", view=_examples, recorded=["xsum-scale"])
def cape_table_9(record: Record) -> Content:
    """One article's summary at every alpha."""
    rows = present(record.systems("validation", [record.about.headline]))
    table = rows.loc[rows["id"] == most_changed(rows)[0], ["id", "alpha", "summary", "entity_precision"]]
    return Content(table.fillna({"alpha": 0}), f"Picked by rule from {record.sample(rows)}")


def _picked(record: Record, *kinds: str) -> Content:
    """From the test rows of the base and of the headline at its full step, a few articles for each kind of change."""
    rows = record.systems("test", [record.about.headline])
    rows = present(record.with_bases(at_full_step(rows)))
    ids = kinds_of_change(rows[rows["system"] == "base"], rows[rows["system"] != "base"])
    picked = pd.concat(
        rows[rows["id"].isin(ids[kind])].assign(kind=kind).sort_values("id", kind="stable") for kind in kinds
    )
    table = picked[["kind", "id", "system", "summary", "entity_precision"]]
    return Content(table, f"Picked by rule from {record.sample(rows)}")


@exhibit("summaries", view=_examples, recorded=["xsum-scale"])
def cape_table_10(record: Record) -> Content:
    """Summaries from which CaPE removes an unsupported name."""
    return _picked(record, "removed")


@exhibit("summaries", view=_examples, recorded=["xsum-scale"])
def cape_table_11(record: Record) -> Content:
    """Summaries in which CaPE replaces an unsupported name, or introduces one."""
    return _picked(record, "replaced", "introduced")
