"""Notebook 01's tables and figure: the noise in the references. Tables have the CaPE paper's numbers."""

from typing import Any

import pandas as pd

from capelab.cape.contrasts import VARIANTS
from capelab.cape.select import Measure
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Picture, Table, exhibit
from capelab.report.published import paper_corpus, published, with_published
from capelab.report.record import Record
from capelab.report.views import plain


@exhibit("training_pairs")
def entity_precision(pairs: pd.DataFrame, record: Record) -> Picture:
    """The entity precision of the reference summaries."""
    rule = record.about.selection
    precision = pairs[f"against_{rule.against}"]
    source = (
        f"{record.about.corpus_title}, {precision.count():,} training pairs with an entity, {rule.against} article."
    )
    return Picture(plots.precision_histogram(precision, *rule.sides("entity_precision", precision)), source)


@exhibit("training_pairs", view=plain, recorded=["xsum-cpu"])
def cape_table_5(pairs: pd.DataFrame, record: Record) -> Table:
    """The size of each subset. Shares are in percent of the annotated pairs."""
    rule = record.about.selection
    scores: dict[tuple[Measure, str], pd.Series] = {("entity_precision", "p"): pairs[f"against_{rule.against}"]}
    if any("dae" in VARIANTS[variant].measures for variant in record.about.variants):
        scores["dae", "d"] = pairs["dae_errors"].iloc[: rule.annotated]
    by_whole = rule.sides("entity_precision", pairs["against_whole"])
    trained = {name for variant in record.about.variants for name in VARIANTS[variant].experts}
    sizes = []
    for (measure, letter), values in scores.items():
        for role, chosen, whole in zip(("expert", "anti"), rule.sides(measure, values), by_whole, strict=True):
            size: dict[str, Any] = {"system": f"{role}_{letter}", "pairs": len(chosen)}
            size["trained_on"] = len(chosen[: rule.pairs]) if size["system"] in trained else 0
            size["share"] = 100 * len(chosen) / len(values)
            if measure == "entity_precision":
                size["share_whole"] = 100 * len(whole) / len(values)
            sizes.append(size)
    paper = published("cape_experts").pivot(index="system", columns="corpus", values="share")
    return Table(
        with_published(pd.DataFrame(sizes), paper, record.about),
        f"{record.about.corpus_title}, {len(pairs):,} training pairs.",
    )


@exhibit("training_pairs", view=plain, recorded=["xsum-cpu"])
def cape_table_6(pairs: pd.DataFrame, record: Record) -> Table:
    """How the noisy subset grows as its threshold is relaxed."""
    precision = pairs["against_whole"]
    errors = pairs["dae_errors"].loc[: pairs["dae_errors"].last_valid_index()]
    thresholds = record.about.thresholds
    rows = [("entity_precision", t, (precision <= t).sum(), len(precision)) for t in thresholds["entity_precision"]]
    rows += [("dae_errors", t, (errors >= t).sum(), len(errors)) for t in thresholds["dae"]]
    growth = pd.DataFrame(rows, columns=["measure", "threshold", "pairs", "of"]).astype({"threshold": float})
    growth["share"] = 100 * growth["pairs"] / growth["of"]
    paper = published("cape_table_6", record.about.corpus).set_index(["measure", "threshold"])["share"]
    table = with_published(growth, paper.to_frame(paper_corpus(record.about.corpus)), record.about)
    return Table(table, f"{record.about.corpus_title}, {len(pairs):,} training pairs.")
