"""Notebook 01's tables and figure: the noise in the references. Tables have the CaPE paper's numbers."""

from typing import Any

import numpy as np
import pandas as pd

from capelab.cape.contrasts import VARIANTS
from capelab.cape.select import Measure
from capelab.report.exhibits.canvas import BLUE, ORANGE, PALE, panels, shared_legend
from capelab.report.exhibits.exhibit import Content, exhibit
from capelab.report.published import paper_corpus, published, with_published
from capelab.report.record import Record
from capelab.report.views import plain


@exhibit("training_pairs")
def entity_precision(record: Record) -> Content:
    """How much of each reference summary its article supports."""
    rule = record.about.selection
    precision = record.table("training_pairs")[f"against_{rule.against}"]
    clean, noisy = rule.sides("entity_precision", precision)
    sides = {"noisy": precision[noisy], "neither": precision.drop([*clean, *noisy]), "clean": precision[clean]}
    figure, (axis,) = panels(1, 1, 7.5, 3.6)
    stacks = [100 * side.dropna() for side in sides.values()]
    axis.hist(stacks, np.arange(-2.5, 103, 5), stacked=True, color=[ORANGE, PALE, BLUE], label=list(sides))
    axis.set(xlabel="Entity precision of the reference summary (%)", ylabel="Training pairs")
    shared_legend(figure, [axis])
    pairs = f"{precision.count():,} training pairs with an entity"
    return Content(None, f"{record.about.corpus_title}, {pairs}, {rule.against} article.", figure)


@exhibit("training_pairs", view=plain, recorded=["xsum-cpu"])
def cape_table_5(record: Record) -> Content:
    """The size of each subset. Shares are in percent of the annotated pairs."""
    rule, pairs = record.about.selection, record.table("training_pairs")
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
    table = with_published(pd.DataFrame(sizes), paper, record.about)
    return Content(table, f"{record.about.corpus_title}, {len(pairs):,} training pairs.")


@exhibit("training_pairs", view=plain, recorded=["xsum-cpu"])
def cape_table_6(record: Record) -> Content:
    """How the noisy subset grows as its threshold is relaxed."""
    pairs, thresholds = record.table("training_pairs"), record.about.thresholds
    precision = pairs["against_whole"]
    errors = pairs["dae_errors"].loc[: pairs["dae_errors"].last_valid_index()]
    rows = [("entity_precision", t, (precision <= t).sum(), len(precision)) for t in thresholds["entity_precision"]]
    rows += [("dae_errors", t, (errors >= t).sum(), len(errors)) for t in thresholds["dae"]]
    growth = pd.DataFrame(rows, columns=["measure", "threshold", "pairs", "of"]).astype({"threshold": float})
    growth["share"] = 100 * growth["pairs"] / growth["of"]
    paper = published("cape_table_6", record.about.corpus).set_index(["measure", "threshold"])["share"]
    table = with_published(growth, paper.to_frame(paper_corpus(record.about.corpus)), record.about)
    return Content(table, f"{record.about.corpus_title}, {len(pairs):,} training pairs.")
