"""Notebook 04's tables and figures: the detectors at work."""

import textwrap

import pandas as pd

from capelab.detectors.measuring.evaluation import MEASURE_NAMES, evaluate
from capelab.report.exhibits import plots
from capelab.report.exhibits.canvas import BLUE, ORANGE, panels
from capelab.report.exhibits.exhibit import Content, compared, exhibit
from capelab.report.names import METRIC_NAMES
from capelab.report.record import Record
from capelab.report.views import side_by_side


@exhibit("pair_matrix", recorded=["xsum-cpu"])
def summac_pair_matrix(record: Record) -> Content:
    """SummaC's pair matrix."""
    import seaborn as sns

    cells = record.table("pair_matrix")
    premises = [textwrap.fill(text, 48) for text in cells["premise"].unique()]
    hypotheses = [textwrap.fill(text, 14) for text in cells["hypothesis"].unique()]
    figure, axes = panels(2, 2, 11.5, 1.4 + 0.55 * len(premises), sharey=True)
    for axis, name, colours in zip(axes, ("entailment", "contradiction"), ("Blues", "Oranges"), strict=True):
        values = pd.DataFrame(cells[name].to_numpy().reshape(len(premises), -1), premises, hypotheses)
        sns.heatmap(values, cmap=colours, vmin=0, vmax=1, annot=True, fmt=".2f", cbar=False, yticklabels=True, ax=axis)
        axis.tick_params(labelsize=8.5, labelrotation=0)
        axis.set(title=f"Probability of {name}", xlabel="Summary sentence (hypothesis)")
    axes[0].set_ylabel("Article sentence (premise)")
    return Content(None, f"One fictional article and summary; NLI model {cells['model'].iloc[0]}.", figure)


@exhibit("conv_weights")
def summac_conv_weights(record: Record) -> Content:
    """What SummaC-Conv learned: the weight that it gives to each bin."""
    bins = record.table("conv_weights")
    figure, (axis,) = panels(1, 1, 7.5, 3.2)
    colours = [BLUE if weight > 0 else ORANGE for weight in bins["weight"]]
    axis.bar(bins["start"], bins["weight"], bins["end"] - bins["start"], align="edge", color=colours, ec="white")
    axis.set(xlabel="Entailment probability (bin)", ylabel="Log-odds added by one sentence\nAbove 0 favours a pass")
    claims, model = bins[["claims", "model"]].iloc[0]
    source = f"Fitted on {claims} synthetic claims from {record.about.corpus_title}; NLI model {model}."
    return Content(None, source, figure)


@exhibit("synthetic_scores")
def summac_synthetic(record: Record) -> Content:
    """How well each detector finds planted errors, which are not real ones, with 95% intervals."""
    table = record.table("synthetic_scores").groupby("detector", sort=False).apply(evaluate).droplevel(1).reset_index()
    shown = table.assign(label=table["detector"].map(METRIC_NAMES), panel=table["measure"].map(MEASURE_NAMES))
    source = f"{table['rows'].iloc[0]} held-out synthetic claims from {record.about.corpus_title}."
    return Content(table, source, plots.against_chance(shown))


@exhibit("summaries", view=side_by_side)
def summac_judgement(record: Record) -> Content:
    """A second opinion: the summaries as the detectors judge them."""
    summac = ["summac-zs", "summac-conv"]
    metrics = [*summac, "cover", "entity_precision", "bigrams_copied"]
    return compared(record, record.read_by(summac), metrics, plots.changes)
