"""Notebook 02's tables and figures: the training, and each expert alone."""

from functools import partial

import pandas as pd

from capelab.cape.contrasts import VARIANTS
from capelab.report.evidence.comparisons import compare, measured
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Picture, Table, exhibit
from capelab.report.names import MAIN_METRICS
from capelab.report.published import as_published, beside_published, paper_corpus, published
from capelab.report.record import Record
from capelab.report.views import by_name, side_by_side

_EXPERTS = [name for variant in VARIANTS.values() for name in variant.experts]


@exhibit("losses")
def training_loss(losses: pd.DataFrame, record: Record) -> Picture:
    """The loss of the expert and of the anti-expert, step by step."""
    curves = losses.pivot(index="step", columns="model", values="loss")[["expert", "anti-expert"]]
    pairs = losses.groupby("model")["pairs"].first()
    training = record.about.training
    source = (
        f"{record.about.corpus_title}, {pairs['expert']} pairs for the expert and {pairs['anti-expert']} for the "
        f"anti-expert. Epochs: {training.epochs}; batch size: {training.batch_size}; learning rate: "
        f"{training.learning_rate:g}."
    )
    return Picture(plots.loss_curves(curves), source, curves.reset_index())


def _experts(record: Record, corpus: str = "") -> pd.DataFrame:
    """With a `corpus`, there are rows only if ours is set beside that one of the paper's."""
    return record.systems("validation", _EXPERTS if corpus in ("", paper_corpus(record.about.corpus)) else [])


def _beside_the_papers(rows: pd.DataFrame, record: Record) -> Table:
    metrics = [metric for metric in measured(rows) if metric not in ("rouge2", "rougeL")]
    return Table(beside_published(compare(rows, metrics), "cape_experts", record.about), record.paired(rows))


@exhibit("summaries", rows=partial(_experts, corpus="xsum"), view=side_by_side, recorded=["xsum-cpu"])
def cape_table_4(rows: pd.DataFrame, record: Record) -> Table:
    """Each expert alone, as in the paper's table for XSum."""
    return _beside_the_papers(rows, record)


@exhibit("summaries", rows=partial(_experts, corpus="cnndm"), view=side_by_side, recorded=["cnndm-cpu"])
def cape_table_8(rows: pd.DataFrame, record: Record) -> Table:
    """Each expert alone, as in the paper's table for CNN/DailyMail."""
    return _beside_the_papers(rows, record)


@exhibit("summaries", rows=_experts)
def experts_alone(rows: pd.DataFrame, record: Record) -> Picture:
    """What each expert changes alone."""
    table = compare(rows, MAIN_METRICS)
    return Picture(plots.changes(table, "Each expert alone"), record.paired(rows), table)


@exhibit(rows=lambda record: published("cape_experts", record.about.corpus), view=by_name)
def paper_experts(paper: pd.DataFrame, record: Record) -> Table:
    """The paper's experts alone."""
    return Table(paper.drop(columns=["corpus", "pairs", "share"]), as_published(record.about.corpus))
