"""The figures of the detector study. Each function returns a matplotlib figure."""

import textwrap
from typing import Any

import pandas as pd

from capelab.detectors.measuring.evaluation import MEASURE_NAMES
from capelab.report.exhibits.canvas import BLUE, ORANGE, panels
from capelab.report.exhibits.plots import intervals


def pair_matrix(cells: pd.DataFrame) -> Any:
    """Heat maps of entailment and contradiction, from a row for each premise and hypothesis."""
    import seaborn as sns

    premises = [textwrap.fill(text, 48) for text in cells["premise"].unique()]
    hypotheses = [textwrap.fill(text, 14) for text in cells["hypothesis"].unique()]
    figure, axes = panels(2, 2, 11.5, 1.4 + 0.55 * len(premises), sharey=True)
    for axis, name, colours in zip(axes, ("entailment", "contradiction"), ("Blues", "Oranges"), strict=True):
        values = pd.DataFrame(cells[name].to_numpy().reshape(len(premises), -1), premises, hypotheses)
        sns.heatmap(values, cmap=colours, vmin=0, vmax=1, annot=True, fmt=".2f", cbar=False, yticklabels=True, ax=axis)
        axis.tick_params(labelsize=8.5, labelrotation=0)
        axis.set(title=f"Probability of {name}", xlabel="Summary sentence (hypothesis)")
    axes[0].set_ylabel("Article sentence (premise)")
    return figure


def conv_weights(bins: pd.DataFrame) -> Any:
    """From the columns start, end and weight."""
    figure, (axis,) = panels(1, 1, 7.5, 3.2)
    colours = [BLUE if weight > 0 else ORANGE for weight in bins["weight"]]
    axis.bar(bins["start"], bins["weight"], bins["end"] - bins["start"], align="edge", color=colours, ec="white")
    axis.set(xlabel="Entailment probability (bin)", ylabel="Log-odds added by one sentence")
    axis.set_title("What SummaC-Conv learned")
    return figure


def by_measure(table: pd.DataFrame) -> Any:
    """From `evaluate`'s figures, each with a `label`."""
    return intervals(table, table["measure"].map(MEASURE_NAMES), "Points (chance is 50)", 50)
