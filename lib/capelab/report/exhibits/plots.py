"""The figures of the CaPE study. Each function returns a matplotlib figure."""

import re
import textwrap
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import Patch

from capelab.report.evidence.comparisons import KEYS, base_of
from capelab.report.evidence.draws import UNTRAINED
from capelab.report.exhibits.canvas import BLUE, GREEN, GREY, ORANGE, PALE, PALETTE, error_bars, panels, shared_legend
from capelab.report.names import LOWER_IS_BETTER, METRIC_NAMES, own_judges, row_label, system_label
from capelab.report.views import measure_labels

_UNKNOWN_WAY = "a clear change"  # by a reader's judge, for which either way may be the better one
_OUTCOMES = {"a clear gain": BLUE, "a clear cost": ORANGE, "no clear change": PALE, _UNKNOWN_WAY: GREEN}


def _columns(count: int) -> int:
    """The most panels in a row."""
    return 4 if count <= 4 else 3


def precision_histogram(precision: pd.Series, clean: pd.Index, noisy: pd.Index) -> Any:
    import seaborn as sns

    colours = {"clean": BLUE, "neither": PALE, "noisy": ORANGE}
    side = pd.Series("neither", precision.index, name="The pair is")
    side[clean], side[noisy] = "clean", "noisy"
    figure, (axis,) = panels(1, 1, 7.5, 3.6)
    bars = {"bins": np.arange(-2.5, 103, 5), "multiple": "stack", "alpha": 1}
    if precision.count():  # seaborn cannot stack nothing
        sns.histplot(x=100 * precision, hue=side, hue_order=list(colours), palette=colours, ax=axis, **bars)
        sns.move_legend(axis, "upper left", bbox_to_anchor=(1, 1))
    axis.set(xlabel="Entity precision of the reference summary (%)", ylabel="Training pairs")
    axis.set_title("How much of each reference the article supports")
    return figure


def loss_curves(losses: pd.DataFrame, window: int = 5) -> Any:
    """`losses` has a row for each step, and a column for each model."""
    import seaborn as sns

    figure, (axis,) = panels(1, 1, 7.5, 3.6)
    sns.scatterplot(losses, alpha=0.4, s=16, legend=False, ax=axis)
    sns.lineplot(losses.rolling(window, min_periods=1, center=True).mean().where(losses.notna()), ax=axis)
    axis.set(xlabel="Step", ylabel="Cross-entropy per token (nats)")
    axis.set_title(f"Training loss, with its {window}-step mean")
    return figure


def outcome(row: pd.Series) -> str:
    """Whether a row of a comparison is a gain or a cost. More copying is a cost, though the number rises."""
    if not (row["change_low"] > 0 or row["change_high"] < 0):
        return "no clear change"
    if row["metric"] not in METRIC_NAMES:
        return _UNKNOWN_WAY
    if row["metric"] == "length":  # the prompt sets the length, so a clear move either way is a cost
        return "a clear cost"
    is_better = (row["change"] < 0) if row["metric"] in LOWER_IS_BETTER else (row["change"] > 0)
    return "a clear gain" if is_better else "a clear cost"


def changes(table: pd.DataFrame, title: str) -> Any:
    """From a comparison: a panel for each metric, with each system's change and its interval.

    The panels share one scale, except those of a reader's judges, which may have any unit.
    """
    systems, titles = table[table["system"] != "base"], measure_labels(table)
    height = 1.8 + 0.4 * len(systems) / len(titles)
    columns, unknown = min(len(titles), _columns(len(titles))), own_judges(titles)
    figure, axes = panels(len(titles), columns, 3 + 2.5 * columns, height, sharey=True)
    for axis, metric in zip(axes, titles, strict=True):
        if metric not in unknown and axis is not axes[0]:
            axis.sharex(axes[0])
        rows = systems[systems["metric"] == metric].reset_index(drop=True)
        colours = [_OUTCOMES[outcome(row)] for _, row in rows.iterrows()]
        errors = error_bars(rows, "change", "change_low", "change_high")
        axis.use_sticky_edges = False
        axis.barh(rows.index, rows["change"], 0.55, xerr=errors, color=colours, capsize=3, error_kw={"linewidth": 1})
        axis.set_yticks(rows.index, [row_label(row) for _, row in rows.iterrows()])
        for row in rows.fillna({"change_high": 0}).itertuples():
            text = "no score" if pd.isna(row.change) else f"{row.change:+z.1f}"
            place = (max(row.change_high, 0), row.Index)
            axis.annotate(text, place, (4, 0), textcoords="offset points", va="center", size=9)
        axis.axvline(0, color="black", linewidth=1)
        axis.margins(x=0.32)
        means = base_of(rows, table[table["metric"] == metric])["mean"].dropna()
        base = f"base: {means.item():.1f}" if len(means) else "undefined for the base"
        axis.set(title=f"{textwrap.fill(titles[metric], 26)}\n({base})", xlabel=_scale(metric))
        axis.set_ylim(len(rows) - 0.4, -0.6)
    key = [Patch(color=colour, label=name) for name, colour in _OUTCOMES.items() if name != _UNKNOWN_WAY or unknown]
    figure.legend(handles=key, loc="outside upper center", ncols=len(key), title=title, title_fontsize=12)
    return figure


def better(metric: str) -> str:
    """Which way a known metric should go."""
    return f"{'Lower' if metric in LOWER_IS_BETTER else 'Higher'} is better"


def _scale(metric: str) -> str:
    if metric not in METRIC_NAMES:
        return "Change"
    if metric == "length":
        return "Change in words\nNone is best"
    return f"Change in points\n{better(metric)}"


def intervals(table: pd.DataFrame, panel: pd.Series, xlabel: str, reference: float) -> Any:
    """Dots with intervals, of values or of changes: a row for each `label`, in each of the panels.

    Where the column `is_published` says so, the dot is a grey diamond. A dashed line marks the `reference`.
    """
    import seaborn as sns

    table = table.rename(columns={"change": "value", "change_low": "low", "change_high": "high"})
    table = table.assign(is_published=table.get("is_published", False), panel=panel).reset_index(drop=True)
    titles, lines = panel.unique(), sum(name.count("\n") + 1 for name in table["label"].unique())
    columns = _columns(len(titles))
    figure, axes = panels(len(titles), columns, 11.5, 1.4 + 0.3 * lines, sharex=True, sharey="row")
    marks = {"palette": {False: BLUE, True: GREY}, "markers": {False: "o", True: "D"}, "legend": False, "s": 50}
    for number, (axis, (title, rows)) in enumerate(zip(axes, table.groupby("panel", sort=False), strict=True)):
        abreast = titles[number - number % columns :][:columns]  # which share their labels
        names = table.loc[table["panel"].isin(abreast), "label"].unique()
        rows = rows.assign(place=pd.Categorical(rows["label"], names).codes)
        axis.hlines(rows["place"], rows["low"], rows["high"], color=BLUE)
        sns.scatterplot(rows, x="value", y="place", hue="is_published", style="is_published", ax=axis, **marks)
        axis.axvline(reference, color=GREY, linestyle="--")
        axis.set_yticks(range(len(names)), names)
        wrapped = "\n".join(textwrap.fill(line, 22) for line in str(title).splitlines())
        axis.set(title=wrapped, xlabel=xlabel, ylabel="", ylim=(len(names) - 0.4, -0.6))
    return figure


def sweep(table: pd.DataFrame, floors: Mapping[str, float] | None = None) -> Any:
    """From a comparison: each metric against alpha, with a line for each system and the interval of its change."""
    metrics = table["metric"].unique()
    columns = _columns(len(metrics))
    figure, axes = panels(len(metrics), columns, max(7, 2.9 * columns), 3.2)
    for axis, metric in zip(axes, metrics, strict=True):
        rows = table[table["metric"] == metric]
        groups = rows[rows["system"] != "base"].groupby(["system", "variant"], sort=False)
        for ((system, variant), swept), colour, marker in zip(groups, cycle(PALETTE), cycle("osD^vP*X")):
            base = base_of(swept, rows).assign(alpha=0, change=0, change_low=0, change_high=0)
            line = pd.concat([base, swept])
            ends = (line["mean"] + line[end] - line["change"] for end in ("change_low", "change_high"))
            low, high = (end.clip(upper=None if metric == "length" else 100) for end in ends)
            axis.fill_between(line["alpha"], low, high, color=colour, alpha=0.13, linewidth=0)
            label = system_label(system, variant=variant, baseline=base["variant"].item())
            axis.plot(line["alpha"], line["mean"], f"{marker}-", color=colour, label=label)
        if floors and metric in floors:
            axis.axhline(floors[metric], color=GREY, linestyle="--", label="the rule's limit")
        axis.set(xlabel="α (0 is the base)", ylabel=METRIC_NAMES[metric] + ("" if metric == "length" else " (%)"))
    shared_legend(figure, axes)
    return figure


def gains_against_costs(table: pd.DataFrame) -> Any:
    """From a comparison: the gain in entity precision against three costs, with a point for every training."""
    import seaborn as sns

    points = table[~table["system"].isin(UNTRAINED)].pivot(index=KEYS, columns="metric", values="change").reset_index()
    labels = map(system_label, points["system"], points["alpha"])
    points["label"] = [re.sub("^_", " _", label) for label in labels]  # a legend leaves out what starts with _
    questions = {
        "rouge1": ("Does the gain cost quality?", "further left is worse"),
        "entity_recall": ("Does it come from naming less?", "further left is worse"),
        "bigrams_copied": ("Is it only copying?", "further right is worse"),
    }
    colours = dict(zip(points["label"].unique(), cycle(PALETTE)))
    marks = {"hue": "label", "style": "label", "palette": colours, "s": 60}
    figure, axes = panels(3, 3, 13, 4.2 + 0.08 * len(colours), sharey=True)
    for axis, (cost, (question, worse)) in zip(axes, questions.items(), strict=True):
        sns.scatterplot(points, x=cost, y="entity_precision", ax=axis, **marks)
        axis.plot(0, 0, "k+", markersize=14, label="Base")
        axis.set(title=question, xlabel=f"{METRIC_NAMES[cost]}: change in points\n({worse})")
        axis.set_ylabel("Change in entity precision (points)")
        axis.legend().remove()
    shared_legend(figure, axes)
    return figure


def against_bars(table: pd.DataFrame, colours: Mapping[str, str]) -> Any:
    """Each claim's interval against its bar, in a panel for each paper. `colours` has one for each verdict."""
    papers = dict(list(table.groupby("paper", sort=False)))
    heights = [len(rows) for rows in papers.values()]
    figure, axes = panels(len(papers), 1, 11, (1.6 + 0.27 * len(table)) / len(papers), height_ratios=heights)
    for axis, (paper, rows) in zip(axes, papers.items(), strict=True):
        rows = rows.reset_index(drop=True)
        for (verdict, colour), marker in zip(colours.items(), "oXs", strict=True):
            own = rows[rows["verdict"] == verdict]
            errors = error_bars(own, "ours", "low", "high")
            axis.errorbar(own["ours"], own.index, xerr=errors, fmt=marker, color=colour, capsize=2, label=verdict)
        axis.plot(rows["bar"], rows.index, "|", color="black", ms=14, mew=2, label="the bar to exceed", zorder=4)
        labels = [f"{text} (n = {count:,})" for text, count in zip(rows["claim"], rows["rows"], strict=True)]
        axis.set_yticks(rows.index, labels, size=9)
        axis.set(title=f"{paper}'s claims", ylim=(len(rows) - 0.4, -0.6))
    axes[-1].set_xlabel("Difference in points, or in percent for a cost, with its 95% interval")
    shared_legend(figure, axes)
    return figure


def power_curves(curves: pd.DataFrame, studied: int) -> Any:
    """The chance of a significant sign test (a column for each scenario) against the number of articles."""
    import seaborn as sns

    figure, (axis,) = panels(1, 1, 7.5, 3.6)
    sns.lineplot(100 * curves, ax=axis)
    axis.axhline(80, color=GREY, linewidth=1)
    axis.axvline(studied, color=GREY, linestyle=":", label=f"the paper's {studied} articles")
    axis.set(xlabel="Articles rated", ylabel="Chance of p < 0.05 (%)", ylim=(0, 102))
    axis.set_title("How many articles a comparison needs")
    axis.legend(loc="lower right")
    return figure
