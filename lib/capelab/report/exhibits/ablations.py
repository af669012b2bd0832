"""Notebook 06's tables and figures: rivals, ablations and controls."""

import re
import textwrap
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from capelab.report.evidence.best import best_gaps
from capelab.report.evidence.comparisons import KEYS, THRESHOLD, at_full_step, measured, with_bases
from capelab.report.evidence.draws import UNTRAINED, first_draw, over_draws
from capelab.report.exhibits import plots
from capelab.report.exhibits.canvas import MARKERS, PALETTE, panels, shared_legend
from capelab.report.exhibits.exhibit import Content, compared, exhibit
from capelab.report.names import MAIN_METRICS, METRIC_NAMES, RIVALS, SWEPT, own_judges, own_systems, system_label
from capelab.report.record import Record, present
from capelab.report.views import by_rival, by_system, grid, side_by_side, signed


def _test_metrics(record: Record) -> list[str]:
    """The main metrics, and those of the judges that read every test summary."""
    judges = ["dae_summary" if name == "dae" else name for name in record.about.judges]
    return [*MAIN_METRICS, *record.split("test").filter(judges)]


@exhibit("summaries", view=side_by_side, recorded=["xsum-bart"])
def cape_table_1(record: Record) -> Content:
    """Training on the clean pairs alone."""
    metrics = ["rouge1", "rouge2", "rougeL", "entity_recall", "entity_precision"]
    return compared(record, record.systems("validation", ["filtered"]), metrics, paper="cape_table_1")


@exhibit("summaries", view=by_system, recorded=["xsum-cpu"])
def rivals(record: Record) -> Content:
    """The part of Table 2 that sets CaPE against other methods."""
    present(record.systems("test", RIVALS))
    return compared(record, record.systems("test", [record.about.headline, *RIVALS]), _test_metrics(record))


@exhibit("summaries", view=side_by_side, recorded=["xsum-cpu"])
def cape_table_3(record: Record) -> Content:
    """Two more judges."""
    judges = ["mnli", "qafacteval-style"]
    return compared(record, record.read_by(judges), judges, paper="cape_table_3")


@exhibit("summaries", recorded=["xsum-bart"])
def cape_figure_3(record: Record) -> Content:
    """Experts that start from the pretrained model, and not from the base."""
    present(record.systems("validation", ["cape_pp"], ["start=pretrained"]))
    return compared(record, record.systems("validation", ["cape_pp"], ["", "start=pretrained"]), SWEPT, plots.sweep)


@exhibit("summaries", recorded=["xsum-cpu"])
def cape_figure_4(record: Record) -> Content:
    """Merging with only the expert, or only the anti-expert."""
    present(record.systems("validation", ["expert_only", "anti_only"]))
    return compared(record, record.systems("validation", ["cape_pp", "expert_only", "anti_only"]), SWEPT, plots.sweep)


@exhibit("summaries", recorded=["xsum-cpu"])
def cape_figure_5(record: Record) -> Content:
    """The anti-expert at each threshold: how noisy its pairs need to be."""
    rows = record.split("validation")
    rows = record.with_bases(rows[rows["variant"].str.fullmatch(THRESHOLD)])
    return compared(record, rows, ["entity_precision", "dae_arc"], plots.changes)


@exhibit(
    "summaries", view=lambda table: by_system(with_bases(first_draw(table), table)), recorded=["xsum-cpu", "cnndm-bart"]
)
def controls(record: Record) -> Content:
    """Every contrast at alpha 1 or its larger chosen alpha, the controls, and any system of your own."""
    rows = record.split("test")
    unmerged = rows["alpha"].isna() & ~rows["system"].isin(RIVALS)
    is_full, is_own = rows.index.isin(at_full_step(rows).index), rows["system"].isin(own_systems(rows["system"]))
    rows = record.with_bases(rows[is_full | unmerged | is_own])
    return compared(record, rows, [*_test_metrics(record), *own_judges(measured(rows))], paper="cape_table_2")


def _ranges(table: pd.DataFrame) -> pd.DataFrame:
    cells = []
    for row in table.itertuples():
        name, metric = f"{system_label(row.system, row.alpha)}, {row.trainings}", METRIC_NAMES[row.metric]
        cells.append(
            ((name, "mean change [95% interval]"), metric, signed(row.change, row.change_low, row.change_high))
        )
        cells.append(((name, "lowest to highest"), metric, f"{row.lowest:+z.1f} to {row.highest:+z.1f}"))
    return grid(cells)


@exhibit("summaries", view=_ranges, recorded=["xsum-cpu"])
def seeds(record: Record) -> Content:
    """The systems that were trained more than once. The 95% intervals cover the trainings too."""
    rows = record.split("test")
    return Content(present(over_draws(rows, _test_metrics(record))), record.sample(rows))


@exhibit("summaries", view=by_rival, recorded=["xsum-scale", "xsum-cpu"])
def best_result(record: Record) -> Content:
    """The variant that validation favours, against the base and the random control, in points out of 100."""
    table = present(best_gaps(record))
    best = table.iloc[0]
    source = (
        f"{system_label(best['system'], best['alpha'])}, {best['trainings']}. {record.sample(record.split('test'))} "
        "The 95% intervals cover the trainings too. D_sum and cover are model-judged."
    )
    labels = [textwrap.fill(f"Against {against}", 28) for against in table["against"]]
    return Content(table, source, plots.gains_and_costs(table.assign(label=labels)))


def _gains_against_costs(table: pd.DataFrame) -> Figure:
    import seaborn as sns

    points = table[~table["system"].isin(UNTRAINED)].pivot(index=KEYS, columns="metric", values="change").reset_index()
    present(points.filter(["rouge1"]))  # there is none without a trained system, or without references
    labels = map(system_label, points["system"], points["alpha"])
    points["label"] = [re.sub("^_", " _", label) for label in labels]  # a legend leaves out what starts with _
    questions = {
        "rouge1": ("Does the gain cost quality?", "further left is worse"),
        "entity_recall": ("Does it come from naming less?", "further left is worse"),
        "bigrams_copied": ("Is it only copying?", "further right is worse"),
    }
    systems = points["label"].unique()
    looks = {"palette": dict(zip(systems, cycle(PALETTE))), "markers": dict(zip(systems, cycle(MARKERS)))}
    figure, axes = panels(3, 3, 13, 4.2 + 0.08 * len(systems), sharey=True)
    for axis, (cost, (question, worse)) in zip(axes, questions.items(), strict=True):
        sns.scatterplot(points, x=cost, y="entity_precision", hue="label", style="label", s=70, ax=axis, **looks)
        axis.plot(0, 0, "k+", markersize=14, label="Base")
        axis.set(title=question, xlabel=f"{METRIC_NAMES[cost]}: change in points\n({worse})")
        axis.set_ylabel("Change in entity precision (points)\nHigher is better")
        axis.legend().remove()
    shared_legend(figure, axes)
    return figure


@exhibit("summaries", recorded=["xsum-cpu"])
def trade_offs(record: Record) -> Content:
    """Each training's gain against its costs. trade_offs.csv has the intervals."""
    return compared(record, record.with_bases(record.split("test")), MAIN_METRICS, _gains_against_costs)
