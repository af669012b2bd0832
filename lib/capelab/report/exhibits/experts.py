"""Notebook 02's tables and figures: the training, and each expert alone."""

from functools import partial

import pandas as pd

from capelab.cape.contrasts import VARIANTS, Contrast
from capelab.models.summarizer import Summarizer
from capelab.report.evidence.comparisons import compare, measured
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Exhibit, Picture, exhibit
from capelab.report.names import MAIN_METRICS
from capelab.report.published import beside_published, paper_corpus
from capelab.report.record import Record
from capelab.report.views import side_by_side

_EXPERTS = [name for variant in VARIANTS.values() for name in variant.experts]


def loss_table(contrast: Contrast, expert: Summarizer, anti: Summarizer) -> pd.DataFrame:
    """What `training_loss` is drawn from."""
    trainings = (("expert", expert, contrast.clean), ("anti-expert", anti, contrast.noisy))
    rows = [(name, len(pairs), *step) for name, model, pairs in trainings for step in enumerate(model.losses, 1)]
    return pd.DataFrame(rows, columns=["model", "pairs", "step", "loss"])


@exhibit("losses")
def training_loss(losses: pd.DataFrame, record: Record) -> Picture:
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


def _beside_the_papers(rows: pd.DataFrame, record: Record) -> pd.DataFrame:
    metrics = [metric for metric in measured(rows) if metric not in ("rouge2", "rougeL")]
    return beside_published(compare(rows, metrics), "cape_experts", record.about)


_table = partial(Exhibit, needs=("summaries",), view=side_by_side, build=_beside_the_papers)
cape_table_4 = _table("cape_table_4", rows=partial(_experts, corpus="xsum"))
cape_table_8 = _table("cape_table_8", rows=partial(_experts, corpus="cnndm"))


@exhibit("summaries", rows=_experts)
def experts_alone(rows: pd.DataFrame, record: Record) -> Picture:
    table = compare(rows, MAIN_METRICS)
    source = f"{record.articles('validation')}. Paired 95% intervals."
    return Picture(plots.changes(table, MAIN_METRICS, "Each expert alone"), source)
