"""The kinds of figure that several exhibits share."""

import textwrap
from collections.abc import Mapping
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from capelab.cape.sweep import Sweep
from capelab.report.evidence.comparisons import base_of
from capelab.report.exhibits.canvas import BLUE, GREY, MARKERS, ORANGE, PALETTE, panels, shared_legend
from capelab.report.names import LOWER_IS_BETTER, METRIC_NAMES, own_judges, row_label, system_label
from capelab.report.record import present
from capelab.report.views import measure_labels

# The colour and the marker of each kind of value.
_LOOKS = (
    dict.fromkeys(["", "a clear gain", "reproduced"], (BLUE, "o"))
    | dict.fromkeys(["a clear cost", "not reproduced"], (ORANGE, "X"))
    | dict.fromkeys(["no clear change", "too little data"], (GREY, "s"))
    | {"a clear change": ("black", "o"), "published": ("black", "D")}
)


def _columns(count: int) -> int:
    """The most panels in a row."""
    return count if count <= 4 else 3


def intervals(table: pd.DataFrame, xlabel: str, bar: float | pd.Series, same_scale: bool = True) -> Figure:
    """Each `value` with its interval from `low` to `high`: a row for each `label`, in a panel for each `panel`.

    A black line marks the `bar` that the values are set against, and any column `kind` gives their looks.
    """
    places, labels = pd.factorize(table["label"])
    table = table.assign(place=places, bar=bar, kind=table.get("kind", ""))
    count, height = table["panel"].nunique(), 1.5 + 0.4 * len(labels)
    figure, axes = panels(count, _columns(count), 11.5 if count == 4 else 9.5, height, sharex=same_scale, sharey=True)
    for axis, (title, rows) in zip(axes, table.groupby("panel", sort=False), strict=True):
        axis.vlines(table["bar"], places - 0.5, places + 0.5, color="black", linewidth=1)
        for row in rows.dropna(subset="value").itertuples():
            colour, marker = _LOOKS[row.kind]
            axis.plot([row.low, row.high], [row.place] * 2, color=colour)
            axis.plot(row.value, row.place, marker, color=colour, label=row.kind)
            axis.text(row.value, row.place - 0.2, f"{row.value:z.1f}", ha="center", size=8, bbox={"fc": "w", "pad": 0})
        axis.set_yticks(range(len(labels)), labels)
        axis.tick_params(labelbottom=True)
        wrapped = "\n".join(textwrap.fill(line, 24) for line in title.splitlines())
        axis.set(title=wrapped, xlabel=xlabel, ylim=(len(labels) - 0.5, -0.7), xmargin=0.1)
    shared_legend(figure, axes)
    return figure


def against_chance(table: pd.DataFrame, measure: str = "Score") -> Figure:
    """The `intervals` of detectors' figures, for which guessing gets 50."""
    return intervals(table, f"{measure} (%)\nHigher is better\nChance is 50", 50)


def gains_and_costs(table: pd.DataFrame, titles: Mapping[str, str] = METRIC_NAMES) -> Figure:
    """The `intervals` of each labelled `change`, with a panel for each metric. Only points share a scale."""
    table = table.assign(value=table["change"], low=table["change_low"], high=table["change_high"])
    table = table.assign(panel=[f"{titles[metric]}\n{_way(metric)}" for metric in table["metric"]])
    in_points = not own_judges(table["metric"]) and "length" not in set(table["metric"])
    unit = (
        "the base's unit" if own_judges(table["metric"]) else "points" if in_points else "points,\nor words for length"
    )
    xlabel = f"Change in {unit}"
    return intervals(table.assign(kind=table.apply(_outcome, axis=1)), xlabel, 0, same_scale=in_points)


def _way(metric: str) -> str:
    if metric == "length":  # the prompt sets the length, so a clear move either way is a cost
        return "No change is best"
    if metric not in METRIC_NAMES:
        return ""
    return "Lower is better" if metric in LOWER_IS_BETTER else "Higher is better"


def _outcome(row: pd.Series) -> str:
    if row.get("study") == "published":
        return "published"
    if not (row["low"] > 0 or row["high"] < 0):
        return "no clear change"
    if not (way := _way(row["metric"])):
        return "a clear change"
    return "a clear gain" if way.startswith("Higher" if row["value"] > 0 else "Lower") else "a clear cost"


def changes(table: pd.DataFrame) -> Figure:
    """The `gains_and_costs` of each system in a comparison, under its base's means."""
    systems = present(table[table["system"] != "base"])
    means = base_of(systems, table).set_index("metric")["mean"].map("{:.1f}".format, "ignore").fillna("undefined")
    titles = {metric: f"{label}\n(base: {means[metric]})" for metric, label in measure_labels(table).items()}
    return gains_and_costs(systems.assign(label=systems.apply(row_label, axis=1)), titles)


def sweep(table: pd.DataFrame, rule: Sweep | None = None) -> Figure:
    """From a comparison: each metric against alpha, with a line for each system, and the limits of any rule."""
    metrics = table["metric"].unique()
    means = table.query("system == 'base' and variant == ''").set_index("metric")["mean"]
    limits = rule.limits(means, scale=100) if rule else {}
    columns = _columns(len(metrics))
    figure, axes = panels(len(metrics), columns, max(7, 2.9 * columns), 3.2)
    for axis, metric in zip(axes, metrics, strict=True):
        rows = table[table["metric"] == metric]
        groups = rows[rows["system"] != "base"].groupby(["system", "variant"], sort=False)
        for ((system, variant), swept), colour, marker in zip(groups, cycle(PALETTE), cycle(MARKERS)):
            base = base_of(swept, rows).assign(alpha=0, change=0, change_low=0, change_high=0)
            line = pd.concat([base, swept])
            ends = (line["mean"] + line[end] - line["change"] for end in ("change_low", "change_high"))
            low, high = (end.clip(upper=None if metric == "length" else 100) for end in ends)
            axis.fill_between(line["alpha"], low, high, color=colour, alpha=0.13, linewidth=0)
            label = system_label(system, variant=variant, baseline=base["variant"].item())
            axis.plot(line["alpha"], line["mean"], f"{marker}-", color=colour, label=label)
        if metric in limits:  # one of its two ends is infinite
            axis.axhline(min(limits[metric], key=abs), color=GREY, linestyle="--", label="the rule's limit")
        axis.set(xlabel="α (0 is the base)", ylabel=METRIC_NAMES[metric] + ("" if metric == "length" else " (%)"))
        axis.set_title(_way(metric))
    shared_legend(figure, axes)
    return figure
