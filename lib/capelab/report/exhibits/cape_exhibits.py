"""The tables and figures of notebooks 01 to 03. They carry the numbers that the CaPE paper gives its own."""

from __future__ import annotations

from functools import partial
from typing import Any

import pandas as pd

from capelab.cape.contrasts import VARIANTS, Contrast
from capelab.cape.select import Measure
from capelab.models.summarizer import Summarizer
from capelab.report.evidence.comparisons import compare, examples, measured, most_changed, with_bases, with_costs
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import NotRecorded, Picture, Record, exhibit
from capelab.report.names import MAIN_METRICS, RIVALS
from capelab.report.published import beside_published, paper_corpus, published, with_published
from capelab.report.views import plain, side_by_side

_EXPERTS = [name for variant in VARIANTS.values() for name in variant.experts]


def on_articles(record: Record, split: str) -> str:
    """The start of a caption: the corpus and the sample size."""
    return f"{record.about.corpus_title}, {record.split(split)['id'].nunique():,} {split} articles"


def curve_metrics(rows: pd.DataFrame) -> list[str]:
    return [*MAIN_METRICS, *(metric for metric in measured(rows) if metric.startswith("dae"))]


def contrasts(record: Record) -> list[str]:
    return [f"cape_{variant}" for variant in record.about.variants]


# Notebook 01


@exhibit("01")
def entity_precision(record: Record) -> Picture:
    rule = record.about.selection
    precision = record.table("training_pairs")[f"against_{rule.against}"]
    source = (
        f"{record.about.corpus_title}, {precision.count():,} training pairs with an entity, {rule.against} article."
    )
    return Picture(plots.precision_histogram(precision, *rule.sides("entity_precision", precision)), source)


@exhibit("01", plain)
def cape_table_5(record: Record) -> pd.DataFrame:
    """The size of each subset. Shares are in percent of the annotated pairs."""
    rule = record.about.selection
    pairs = record.table("training_pairs")
    scores: dict[tuple[Measure, str], pd.Series] = {("entity_precision", "p"): pairs[f"against_{rule.against}"]}
    if any("dae" in VARIANTS[variant].measures for variant in record.about.variants):
        scores["dae", "d"] = pairs["dae_errors"].iloc[: rule.annotated]
    by_whole = rule.sides("entity_precision", pairs["against_whole"])
    sizes = []
    for (measure, letter), values in scores.items():
        for role, chosen, whole in zip(("expert", "anti"), rule.sides(measure, values), by_whole, strict=True):
            size: dict[str, Any] = {"system": f"{role}_{letter}", "pairs": len(chosen)}
            size["trained_on"] = len(chosen[: rule.pairs])
            size["share"] = 100 * len(chosen) / len(values)
            if measure == "entity_precision":
                size["share_whole"] = 100 * len(whole) / len(values)
            sizes.append(size)
    paper = published("cape_experts").pivot(index="system", columns="corpus", values="share")
    return with_published(pd.DataFrame(sizes), paper, record.about)


@exhibit("01", plain)
def cape_table_6(record: Record) -> pd.DataFrame:
    """How the noisy subset grows as its threshold is relaxed."""
    pairs = record.table("training_pairs")
    precision = pairs["against_whole"]
    errors = pairs["dae_errors"].loc[: pairs["dae_errors"].last_valid_index()]
    thresholds = record.about.thresholds
    rows = [("entity_precision", t, (precision <= t).sum(), len(precision)) for t in thresholds["entity_precision"]]
    rows += [("dae_errors", t, (errors >= t).sum(), len(errors)) for t in thresholds["dae"]]
    growth = pd.DataFrame(rows, columns=["measure", "threshold", "pairs", "of"]).astype({"threshold": float})
    growth["share"] = 100 * growth["pairs"] / growth["of"]
    paper = published("cape_table_6", record.about.corpus).set_index(["measure", "threshold"])["share"]
    return with_published(growth, paper.to_frame(paper_corpus(record.about.corpus)), record.about)


# Notebook 02


def loss_table(contrast: Contrast, expert: Summarizer, anti: Summarizer) -> pd.DataFrame:
    """What `training_loss` is drawn from."""
    trainings = (("expert", expert, contrast.clean), ("anti-expert", anti, contrast.noisy))
    rows = [(name, len(pairs), *step) for name, model, pairs in trainings for step in enumerate(model.losses, 1)]
    return pd.DataFrame(rows, columns=["model", "pairs", "step", "loss"])


@exhibit("02")
def training_loss(record: Record) -> Picture:
    losses = record.table("losses")
    curves = losses.pivot(index="step", columns="model", values="loss")[["expert", "anti-expert"]]
    pairs = losses.groupby("model")["pairs"].first()
    training = record.about.training
    source = (
        f"{record.about.corpus_title}, {pairs['expert']} pairs for the expert and {pairs['anti-expert']} for the "
        f"anti-expert. Epochs: {training.epochs}; batch size: {training.batch_size}; learning rate: "
        f"{training.learning_rate:g}."
    )
    return Picture(plots.loss_curves(curves), source, curves.reset_index())


def experts_table(record: Record, corpus: str) -> pd.DataFrame:
    """Each expert alone: the paper's Table 4 on XSum, and its Table 8 on CNN/DailyMail."""
    if paper_corpus(record.about.corpus) != corpus:
        raise NotRecorded(corpus)
    rows = record.systems("validation", _EXPERTS)
    metrics = [metric for metric in measured(rows) if metric not in ("rouge2", "rougeL")]
    return beside_published(compare(rows, metrics), "cape_experts", record.about)


exhibit("02", side_by_side, "cape_table_4")(partial(experts_table, corpus="xsum"))
exhibit("02", side_by_side, "cape_table_8")(partial(experts_table, corpus="cnndm"))


@exhibit("02")
def experts_alone(record: Record) -> Picture:
    table = compare(record.systems("validation", _EXPERTS), MAIN_METRICS)
    source = f"{on_articles(record, 'validation')}. Paired 95% intervals."
    return Picture(plots.changes(table, MAIN_METRICS, "Each expert alone"), source)


# Notebook 03


@exhibit("03")
def cape_figure_1(record: Record) -> Picture:
    return Picture(plots.schematic(), "A diagram of the method; it shows no data.")


@exhibit("03", side_by_side)
def alpha_sweep(record: Record) -> pd.DataFrame:
    rows = record.systems("validation", contrasts(record))
    return compare(rows, curve_metrics(rows))


@exhibit("03")
def cape_figure_2(record: Record) -> Picture:
    table = alpha_sweep(record)
    base = table[(table["system"] == "base") & (table["variant"] == "")].set_index("metric")["mean"]
    floors = {metric: lowest for metric, (lowest, _) in record.about.sweep.limits(base).items()}
    source = f"{on_articles(record, 'validation')}. Bands: paired 95% interval of the change."
    return Picture(plots.sweep(table, list(table["metric"].unique()), floors), source)


@exhibit("03", plain)
def cape_table_7(record: Record) -> pd.DataFrame:
    """The chosen alphas."""
    rows = record.systems("test", contrasts(record))
    chosen = rows[rows["chosen"] != ""].drop_duplicates("system").set_index("system")
    chosen = chosen.loc[[system for system in contrasts(record) if system in chosen.index]]
    table = chosen[["alpha"]].assign(met_rule=chosen["chosen"] == "rule")
    paper = published("cape_table_2", record.about.corpus).groupby("system")["alpha"].first()
    return with_published(table.reset_index(), paper.to_frame(paper_corpus(record.about.corpus)), record.about)


def _without_rivals(table: pd.DataFrame) -> pd.DataFrame:
    return side_by_side(with_bases(table[~table["system"].isin(RIVALS)], table))


@exhibit("03", _without_rivals, also="06")
def cape_table_2(record: Record) -> pd.DataFrame:
    """The paper's main table, from whichever of its systems are recorded."""
    rows = record.systems("test", {*published("cape_table_2")["system"], *contrasts(record), "own"})
    return with_costs(beside_published(compare(rows, measured(rows)), "cape_table_2", record.about), rows)


@exhibit("03")
def cape_effect(record: Record) -> Picture:
    table = compare(record.systems("test", [*contrasts(record), "own"]), MAIN_METRICS)
    source = f"{on_articles(record, 'test')}, {record.about.model}. Paired 95% intervals."
    return Picture(plots.changes(table, MAIN_METRICS, "What CaPE gains, and what it costs"), source)


@exhibit("03", plain)
def cape_table_9(record: Record) -> pd.DataFrame:
    """One article's summary at every alpha."""
    rows = record.systems("validation", [record.about.headline]).fillna({"alpha": 0})
    return rows.loc[rows["id"] == most_changed(rows)[0], ["id", "alpha", "summary", "entity_precision"]]


def picked_examples(rows: pd.DataFrame) -> pd.DataFrame:
    """From the test rows of the base and of one contrast, a few articles of each kind that `examples` knows."""
    ends = rows[(rows["system"] == "base") | (rows["alpha"] == 1)]
    kinds = examples(ends[ends["system"] == "base"], ends[ends["system"] != "base"])
    picked = pd.concat(ends[ends["id"].isin(ids)].assign(kind=kind) for kind, ids in kinds.items())
    picked = picked.sort_values(["kind", "id"], ascending=[False, True], kind="stable")
    return picked[["kind", "id", "system", "summary", "entity_precision"]]


def _examples_table(record: Record, kinds: list[str]) -> pd.DataFrame:
    rows = record.systems("test", [record.about.headline])
    if not rows["alpha"].eq(1).any():
        raise NotRecorded("alpha 1")
    picked = picked_examples(rows)
    return picked[picked["kind"].isin(kinds)]


exhibit("03", plain, "cape_table_10")(partial(_examples_table, kinds=["removed"]))
exhibit("03", plain, "cape_table_11")(partial(_examples_table, kinds=["replaced", "introduced"]))
