"""The figures of the detector study. Each function returns a matplotlib figure."""

from __future__ import annotations

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from capelab.detectors.measuring.evaluation import MEASURE_NAMES
from capelab.report.exhibits.canvas import BLUE, GREY, ORANGE, PALE, error_bars, label_points, panels


def pair_matrix(cells: pd.DataFrame) -> Any:
    """Heat maps of entailment and contradiction, from a row for each premise and hypothesis."""
    premises = list(cells["premise"].unique())
    hypotheses = list(cells["hypothesis"].unique())
    figure, axes = panels(2, 2, 11.5, 1.4 + 0.55 * len(premises), sharey=True)
    for axis, name, colours in zip(axes, ("entailment", "contradiction"), ("Blues", "Oranges"), strict=True):
        values = cells[name].to_numpy().reshape(len(premises), len(hypotheses))
        axis.imshow(values, cmap=colours, vmin=0, vmax=1, aspect="auto")
        for (row, column), value in np.ndenumerate(values):
            axis.text(column, row, f"{value:.2f}", ha="center", va="center", color="white" if value > 0.6 else "black")
        axis.set_xticks(range(len(hypotheses)), [textwrap.fill(text, 14) for text in hypotheses], size=8.5)
        axis.set_yticks(range(len(premises)), [textwrap.fill(text, 48) for text in premises], size=8.5)
        axis.set(title=f"Probability of {name}", xlabel="Summary sentence (hypothesis)")
        axis.grid(False)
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


def intervals(table: pd.DataFrame) -> Any:
    """Dots with intervals from the columns value, low and high: a row for each `label`, a panel for each `measure`."""
    labels = table["label"].nunique()
    figure, axes = panels(table["measure"].nunique(), 3, 10.5, 1.3 + 0.3 * labels, sharex=True, sharey=True)
    for axis, (measure, rows) in zip(axes, table.groupby("measure", sort=False), strict=True):
        errors = error_bars(rows, "value", "low", "high")
        axis.errorbar(rows["value"], rows["label"], xerr=errors, fmt="o", color=BLUE, capsize=3)
        axis.axvline(50, color=GREY, linestyle="--")
        axis.set(title=textwrap.fill(MEASURE_NAMES[str(measure)], 22), xlabel="Points (chance is 50)")
        axis.set_ylim(labels - 0.4, -0.6)
    return figure


def speed(table: pd.DataFrame) -> Any:
    """ROC-AUC (the columns value, low and high) against seconds, each point named by its label."""
    figure, (axis,) = panels(1, 1, 9, 5.4)
    errors = error_bars(table, "value", "low", "high")
    axis.errorbar(table["seconds"], table["value"], errors, fmt="o", color=BLUE, ecolor=PALE, elinewidth=1)
    axis.set(xscale="log", xlabel="Seconds per summary", ylabel="Mean ROC-AUC", title="What accuracy costs")
    axis.xaxis.set_major_formatter("{x:g}")
    axis.margins(x=0.15)
    figure.draw_without_rendering()
    points = table.dropna(subset="value")
    label_points(axis, [(row.seconds, row.value, row.label, "black") for row in points.itertuples()])
    return figure


def by_set(table: pd.DataFrame, measure: str) -> Any:
    """A panel for each `set`, and a row for each `label`. A row with no interval is a published figure."""
    labels = list(table["label"].unique())
    figure, axes = panels(table["set"].nunique(), 4, 11.5, 1.4 + 0.32 * len(labels), sharex=True, sharey=True)
    for axis, (name, rows) in zip(axes, table.groupby("set", sort=False), strict=True):
        rows = rows.assign(place=rows["label"].map(labels.index))
        ours, published = rows[rows["low"].notna()], rows[rows["low"].isna()]
        errors = error_bars(ours, "value", "low", "high")
        axis.errorbar(ours["value"], ours["place"], xerr=errors, fmt="o", color=BLUE, capsize=3)
        axis.plot(published["value"], published["place"], "D", color=GREY, markerfacecolor="white")
        axis.axvline(50, color=GREY, linestyle="--")
        axis.set_yticks(range(len(labels)), labels)
        axis.set(title=name, xlabel=measure, ylim=(len(labels) - 0.4, -0.6))
    return figure
