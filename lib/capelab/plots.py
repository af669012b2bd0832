"""The study's figures, in one colour-blind-safe style. Each function returns a matplotlib figure."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from capelab.results import KEYS, METRIC_NAMES, built_on, own_base, system_label

# From Okabe and Ito's palette.
BLUE, ORANGE, GREEN, PINK, GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#7f7f7f"
PALETTE = [BLUE, ORANGE, GREEN, PINK, "#e69f00", "#56b4e9", "#000000"]
_SYSTEM_COLOURS = {"expert_p": BLUE, "expert_d": BLUE, "anti_p": ORANGE, "anti_d": ORANGE}
_MARKERS = "osD^vP*X"
_BASES = ["base", "retrained"]


def use_style() -> None:
    rc = {"figure.constrained_layout.use": True, "text.parse_math": False, "grid.color": "#e8e8e8"}
    sns.set_theme(style="whitegrid", palette=PALETTE, font="DejaVu Sans", font_scale=0.9, rc=rc)


def stamp(figure: Any, caption: str) -> None:
    """Write where a figure comes from underneath it."""
    lines = textwrap.fill(caption, int(16 * figure.get_figwidth()))
    figure.text(0.005, -0.015, lines, ha="left", va="top", fontsize=8, color="#555555")


def _panels(count: int, columns: int, height: float, **options: Any) -> tuple[Any, list[Any]]:
    rows, columns = math.ceil(count / columns), min(count, columns)
    figure, axes = plt.subplots(rows, columns, figsize=(max(7, 2.8 * columns), height * rows), squeeze=False, **options)
    for unused in axes.flat[count:]:
        unused.remove()
    return figure, list(axes.flat[:count])


def _errors(rows: pd.DataFrame, value: str, low: str, high: str) -> np.ndarray:
    return np.array([rows[value] - rows[low], rows[high] - rows[value]], dtype=float).clip(0)


def precision_histogram(precision: pd.Series, clean: pd.Index, noisy: pd.Index) -> Any:
    group = pd.Series("neither", precision.index, name="subset")
    group[clean], group[noisy] = "clean", "noisy"
    figure, axis = plt.subplots(figsize=(7.5, 3.6))
    colours = {"clean": BLUE, "neither": "#bbbbbb", "noisy": ORANGE}
    sns.histplot(
        x=100 * precision, hue=group, hue_order=list(colours), palette=colours, bins=np.arange(-2.5, 103, 5),
        multiple="stack", alpha=1, ax=axis,
    )  # fmt: skip
    sns.move_legend(axis, "upper left", bbox_to_anchor=(1, 1), frameon=False)
    axis.set(xlabel="Entity precision of the reference summary (%)", ylabel="Training pairs")
    axis.set_title("How much of each reference the article supports")
    return figure


def loss_curves(losses: Sequence[pd.Series], window: int = 5) -> Any:
    figure, axis = plt.subplots(figsize=(7.5, 3.6))
    for curve, colour, line in zip(losses, PALETTE, ["-", "--", ":"], strict=False):
        axis.plot(curve, ".", color=colour, alpha=0.4)
        axis.plot(curve.rolling(window, min_periods=1, center=True).mean(), line, color=colour, label=curve.name)
    axis.set(xlabel="Step", ylabel="Cross-entropy a token (nats)", title=f"Training loss, with its {window}-step mean")
    axis.legend(frameon=False)
    return figure


def changes(table: pd.DataFrame, metrics: Sequence[str], title: str) -> Any:
    """From a comparison: a panel a metric, with each system's change from the base and its interval."""
    systems = table[~table["system"].isin(_BASES)]
    height = 1.3 + 0.4 * len(systems) / systems["metric"].nunique()
    figure, axes = _panels(len(metrics), 4, height, sharey=True)
    figure.set_figwidth(figure.get_figwidth() + 2)  # for the systems' names
    for axis, metric in zip(axes, metrics, strict=True):
        rows = systems[systems["metric"] == metric]
        labels = [system_label(*row[KEYS]) + built_on(row.to_frame().T) for _, row in rows.iterrows()]
        colours = [_SYSTEM_COLOURS.get(system, GREEN) for system in rows["system"]]
        errors = _errors(rows, "change", "change_low", "change_high")
        axis.use_sticky_edges = False
        axis.barh(labels, rows["change"], 0.55, xerr=errors, color=colours, capsize=3)
        axis.axvline(0, color="black", linewidth=1)
        base = " or ".join(f"{mean:.1f}" for mean in own_base(rows, table[table["metric"] == metric])["mean"])
        axis.set(title=f"{METRIC_NAMES[metric]}\n(base: {base})", xlabel="Change from the base (points)")
        axis.yaxis.set_inverted(True)
    figure.suptitle(title)
    return figure


def sweep(table: pd.DataFrame, metrics: Sequence[str], floors: Mapping[str, float] | None = None) -> Any:
    """From a comparison: each metric against alpha, a line a system, with the interval of its change from the base."""
    figure, axes = _panels(len(metrics), 4 if len(metrics) <= 4 else 3, 3.2)
    for axis, metric in zip(axes, metrics, strict=True):
        rows = table[table["metric"] == metric].fillna({"change_low": 0, "change_high": 0})
        groups = rows[~rows["system"].isin(_BASES)].groupby(["system", "variant"], dropna=False, sort=False)
        for ((system, variant), line), colour, marker in zip(groups, cycle(PALETTE), cycle(_MARKERS)):
            base = own_base(line, rows).assign(alpha=0, change_low=0, change_high=0)
            line = pd.concat([base, line])
            low, high = (base["mean"].item() + line[end] for end in ("change_low", "change_high"))
            axis.fill_between(line["alpha"], low, high, color=colour, alpha=0.13, lw=0)
            label = system_label(system, variant=variant) + built_on(line)
            axis.plot(line["alpha"], line["mean"], f"{marker}-", color=colour, label=label)
        if floors and metric in floors:
            axis.axhline(floors[metric], color=GREY, linestyle="--", label="lowest value the rule allows")
        axis.set(xlabel="α (0 is the base)", ylabel=f"{METRIC_NAMES[metric]} (%)")
    _shared_legend(figure, axes)
    return figure


def _shared_legend(figure: Any, axes: Sequence[Any]) -> None:
    legend = {label: handle for axis in axes for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)}
    figure.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=min(5, len(legend)), frameon=False)


def trade_offs(table: pd.DataFrame, gain: str, costs: Sequence[str]) -> Any:
    """From a comparison: one metric against each of the others. A system's alphas are joined, from the base on.

    The lead sentence lies far from every model, so only the last panel is wide enough to show it.
    """
    figure, axes = _panels(len(costs), 3, 3.6, sharey=True)
    figure.set_figwidth(figure.get_figwidth() + 2)
    for axis, cost in zip(axes, costs, strict=True):
        across, up = (table[table["metric"] == metric].reset_index(drop=True) for metric in (cost, gain))
        systems = up.loc[up["system"] != "retrained", "system"].unique()
        for system, colour, marker in zip(systems, cycle(["#000000", *PALETTE[:-1]]), cycle(_MARKERS)):
            own = up["system"].isin(_BASES if system == "base" else [system])
            x, y = across[own], up[own]
            errors = {"xerr": _errors(x, "mean", "low", "high"), "yerr": _errors(y, "mean", "low", "high")}
            axis.errorbar(x["mean"], y["mean"], **errors, fmt="none", ecolor=colour, alpha=0.2)
            axis.plot(x["mean"], y["mean"], marker, color=colour, label=system_label(system) + built_on(y))
            for _, run in y.groupby("variant", dropna=False):
                path = run.index.union(own_base(run, up).index)
                if run["alpha"].notna().all():
                    axis.plot(across.loc[path, "mean"], up.loc[path, "mean"], color=colour, linewidth=1)
                elif system == "lead":  # mixtures of the base and the lead sentence
                    axis.plot(across.loc[path, "mean"], up.loc[path, "mean"], ":", color=colour)
        axis.set(xlabel=f"{METRIC_NAMES[cost]} (%)")
        models = across[across["system"] != "lead"].dropna(subset=["low", "high"])
        if cost != costs[-1] and len(models):
            axis.set_xlim(models["low"].min() - 0.2, models["high"].max() + 0.2)
    axes[0].set_ylabel(f"{METRIC_NAMES[gain]} (%)")
    _shared_legend(figure, axes)
    return figure


def schematic() -> Any:
    """The steps of CaPE, as boxes and arrows."""
    boxes = {
        "data": (0, 1, "Training pairs", GREY),
        "clean": (1, 2, "Clean pairs", BLUE),
        "base": (1, 1, "Base", GREY),
        "noisy": (1, 0, "Noisy pairs", ORANGE),
        "expert": (2, 2, "Expert", BLUE),
        "anti": (2, 0, "Anti-expert", ORANGE),
        "cape": (3, 1, "CaPE = base +\nα (expert − anti-expert)", GREEN),
    }
    steps = (
        "data-clean data-base data-noisy clean-expert base-expert base-anti noisy-anti expert-cape base-cape anti-cape"
    )
    figure, axis = plt.subplots(figsize=(8.5, 2.6))
    axis.set(xlim=(-0.4, 3.5), ylim=(-0.4, 2.4))
    axis.axis("off")
    frame = {"boxstyle": "round,pad=0.6", "fc": "white", "lw": 2}
    drawn = {
        name: axis.text(x, y, text, ha="center", va="center", bbox=frame | {"ec": colour})
        for name, (x, y, text, colour) in boxes.items()
    }
    for start, end in (step.split("-") for step in steps.split()):
        ends = {"patchA": drawn[start].get_bbox_patch(), "patchB": drawn[end].get_bbox_patch()}
        axis.annotate("", boxes[end][:2], boxes[start][:2], arrowprops={"arrowstyle": "-|>", "color": "#333333"} | ends)
    return figure


def speed(table: pd.DataFrame) -> Any:
    """ROC-AUC (the columns value, low and high) against seconds, each point named by its label."""
    figure, axis = plt.subplots(figsize=(8, 4.2))
    for (_, row), colour, marker in zip(table.iterrows(), cycle(PALETTE), cycle(_MARKERS)):
        errors = _errors(row.to_frame().T, "value", "low", "high")
        axis.errorbar(row["seconds"], row["value"], errors, fmt=marker, color=colour, capsize=3, label=row["label"])
    axis.set(xscale="log", xlabel="Seconds a summary", ylabel="Mean ROC-AUC", title="What accuracy costs")
    axis.xaxis.set_major_formatter("{x:g}")
    axis.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def pair_matrix(matrix: np.ndarray, premises: Sequence[str], hypotheses: Sequence[str]) -> Any:
    """Heat maps of entailment and contradiction."""
    figure, axes = plt.subplots(1, 2, figsize=(11.5, 1.4 + 0.55 * len(premises)), sharey=True)
    for axis, channel, name, colours in ((axes[0], 0, "entailment", "Blues"), (axes[1], 2, "contradiction", "Oranges")):
        rows, columns = [textwrap.fill(p, 48) for p in premises], [textwrap.fill(h, 14) for h in hypotheses]
        values = pd.DataFrame(matrix[:, :, channel], rows, columns)
        sns.heatmap(
            values, vmin=0, vmax=1, cmap=colours, annot=True, fmt=".2f", cbar=False, linewidths=1,
            xticklabels=True, yticklabels=True, ax=axis,
        )  # fmt: skip
        axis.set(title=f"Probability of {name}", xlabel="Summary sentence (hypothesis)")
        axis.tick_params(rotation=0, labelsize=8.5)
    axes[0].set_ylabel("Article sentence (premise)")
    return figure


def conv_weights(edges: Sequence[float], weights: Sequence[float]) -> Any:
    figure, axis = plt.subplots(figsize=(7.5, 3.2))
    axis.bar(edges[:-1], weights, np.diff(edges), align="edge", color=[BLUE if w > 0 else ORANGE for w in weights])
    axis.set(xlabel="Entailment probability (bin)", ylabel="Log-odds added by one sentence")
    axis.set_title("What SummaC-Conv learned")
    return figure


def intervals(table: pd.DataFrame, label: str, panel: str, xlabel: str, reference: float | None = None) -> Any:
    """Dots with intervals from the columns value, low and high: a row for each `label`, a panel for each `panel`."""
    figure, axes = _panels(table[panel].nunique(), 3, 1.3 + 0.3 * table[label].nunique(), sharex=True, sharey=True)
    figure.set_figwidth(figure.get_figwidth() + 2)
    for axis, (name, rows) in zip(axes, table.groupby(panel, sort=False), strict=True):
        axis.errorbar(rows["value"], rows[label], xerr=_errors(rows, "value", "low", "high"), fmt="o", capsize=3)
        if reference is not None:
            axis.axvline(reference, color=GREY, linestyle="--")
        axis.set(title=textwrap.fill(str(name), 30), xlabel=xlabel, ylim=(table[label].nunique() - 0.4, -0.6))
    return figure


def power_curves(curves: pd.DataFrame, studied: int) -> Any:
    """The chance of a significant sign test (a column a scenario) against the number of articles (the index)."""
    figure, axis = plt.subplots(figsize=(7.5, 3.6))
    for name, line in zip(curves, ["-", "--", ":"], strict=False):
        axis.plot(100 * curves[name], line, label=name)
    axis.axhline(80, color=GREY, linewidth=1)
    axis.axvline(studied, color=GREY, linestyle=":", label=f"the paper's {studied} articles")
    axis.set(xlabel="Articles rated", ylabel="Chance of p < 0.05 (%)", ylim=(0, 102))
    axis.set_title("How many articles a comparison needs")
    axis.legend(frameon=False, loc="lower right")
    return figure
