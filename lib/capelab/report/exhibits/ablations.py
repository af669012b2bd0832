"""Notebook 06's tables and figures: rivals, ablations and controls."""

import textwrap

import pandas as pd

from capelab.report.evidence.best import best_gaps
from capelab.report.evidence.comparisons import THRESHOLDS, base_of, compare, measured, with_bases
from capelab.report.evidence.draws import first_draw, over_draws
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Picture, Table, exhibit
from capelab.report.exhibits.sweep import over_alpha
from capelab.report.names import MAIN_METRICS, METRIC_NAMES, RIVALS, own_judges, own_systems, system_label
from capelab.report.published import beside_published
from capelab.report.record import Record
from capelab.report.views import by_system, draw_ranges, grid, side_by_side, signed

_OF_TABLE_3 = ["mnli", "qafacteval-style"]


def _test_metrics(record: Record) -> list[str]:
    """The main metrics, and those of the judges that read every test summary."""
    judges = ["dae_summary" if name == "dae" else name for name in record.about.judges]
    return [*MAIN_METRICS, *record.split("test").filter(judges)]


@exhibit(
    "summaries",
    rows=lambda record: record.systems("validation", ["filtered"]),
    view=side_by_side,
    recorded=["xsum-bart"],
)
def cape_table_1(rows: pd.DataFrame, record: Record) -> Table:
    """Training on the clean pairs alone."""
    table = compare(rows, ["rouge1", "rouge2", "rougeL", "entity_recall", "entity_precision"])
    return Table(beside_published(table, "cape_table_1", record.about), record.paired(rows))


@exhibit("summaries", rows=lambda it: it.systems("test", RIVALS), view=by_system, recorded=["xsum-cpu"])
def rivals(_: pd.DataFrame, record: Record) -> Table:
    """The part of Table 2 that sets CaPE against other methods."""
    rows = record.systems("test", [record.about.headline, *RIVALS])
    return Table(compare(rows, _test_metrics(record)), record.paired(rows))


@exhibit("summaries", rows=lambda record: record.read_by(_OF_TABLE_3), view=side_by_side, recorded=["xsum-cpu"])
def cape_table_3(rows: pd.DataFrame, record: Record) -> Table:
    """Two more judges."""
    table = compare(rows, [metric for metric in measured(rows) if metric in _OF_TABLE_3])
    return Table(beside_published(table, "cape_table_3", record.about), f"Model-judged. {record.paired(rows)}")


def _beside_cape_pp(rows: pd.DataFrame, record: Record) -> Picture:
    """The sweeps of these rows, and that of CaPE_PP."""
    table = over_alpha(record.with_bases(pd.concat([record.systems("validation", ["cape_pp"]), rows])))
    return Picture(plots.sweep(table), record.paired(rows), table)


@exhibit(
    "summaries", rows=lambda it: it.systems("validation", ["cape_pp"], ["start=pretrained"]), recorded=["xsum-bart"]
)
def cape_figure_3(rows: pd.DataFrame, record: Record) -> Picture:
    """Experts that start from the pretrained model, and not from the base."""
    return _beside_cape_pp(rows, record)


@exhibit("summaries", rows=lambda it: it.systems("validation", ["expert_only", "anti_only"]), recorded=["xsum-cpu"])
def cape_figure_4(rows: pd.DataFrame, record: Record) -> Picture:
    """Merging with only the expert, or only the anti-expert."""
    return _beside_cape_pp(rows, record)


def _at_thresholds(record: Record) -> pd.DataFrame:
    rows = record.split("validation")
    return record.with_bases(rows[rows["varied"].isin(THRESHOLDS)])


@exhibit("summaries", rows=_at_thresholds, recorded=["xsum-cpu"])
def cape_figure_5(rows: pd.DataFrame, record: Record) -> Picture:
    """How noisy the anti-expert's pairs need to be."""
    table = compare(rows, [metric for metric in measured(rows) if metric in ("entity_precision", "dae_arc")])
    return Picture(plots.changes(table, "The anti-expert at each threshold"), record.paired(rows), table)


def _controls(record: Record) -> pd.DataFrame:
    rows = record.split("test")
    unmerged = rows["alpha"].isna() & ~rows["system"].isin(RIVALS)
    return record.with_bases(rows[(rows["alpha"] == 1) | unmerged | rows["system"].isin(own_systems(rows["system"]))])


@exhibit(
    "summaries",
    rows=_controls,
    view=lambda table: by_system(with_bases(first_draw(table), table)),
    recorded=["xsum-cpu", "cnndm-bart"],
)
def controls(rows: pd.DataFrame, record: Record) -> Table:
    """Every contrast at alpha 1, the controls, and any system of your own."""
    table = compare(rows, [*_test_metrics(record), *own_judges(measured(rows))])
    return Table(beside_published(table, "cape_table_2", record.about), record.paired(rows))


@exhibit(
    "summaries",
    rows=lambda it: over_draws(it.split("test"), _test_metrics(it)),
    view=draw_ranges,
    recorded=["xsum-cpu"],
)
def seeds(table: pd.DataFrame, record: Record) -> Table:
    """The systems that were trained more than once."""
    return Table(table, f"{record.sample(record.split('test'))} The 95% intervals cover the trainings too.")


def _of_the_best(table: pd.DataFrame, record: Record) -> str:
    best = table.iloc[0]
    return (
        f"{system_label(best['system'], best['alpha'])}, {best['trainings']}. {record.sample(record.split('test'))} "
        "The 95% intervals cover the trainings too. D_sum and cover are model-judged."
    )


def _best_view(table: pd.DataFrame) -> pd.DataFrame:
    labels = [f"{system_label(row.system, row.alpha)}, minus {row.against}" for row in table.itertuples()]
    changes = map(signed, table["change"], table["change_low"], table["change_high"])
    return grid(zip(labels, table["metric"].map(METRIC_NAMES), changes, strict=True))


@exhibit("summaries", rows=best_gaps, view=_best_view, recorded=["xsum-scale", "xsum-cpu"])
def best_result(table: pd.DataFrame, record: Record) -> Picture:
    """The variant that validation favours, against the base and the random control."""
    shown = table.assign(label=[textwrap.fill(f"Against {against}", 28) for against in table["against"]])
    titles = table["metric"].map(lambda metric: f"{METRIC_NAMES[metric]}\n{plots.better(metric)}")
    figure = plots.intervals(shown, titles, "Change in points, out of 100", 0)
    return Picture(figure, _of_the_best(table, record), table)


def _summary_view(table: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            f"{row.base_mean:.1f}",
            f"{row.change:+z.1f}",
            f"{row.change_low:+z.1f} to {row.change_high:+z.1f}",
            row.paired_n,
        )
        for row in table.itertuples()
    ]
    return pd.DataFrame(rows, list(table["metric"].map(METRIC_NAMES)), ["Base", "Change", "95% interval", "Articles"])


@exhibit("summaries", rows=best_gaps, view=_summary_view, recorded=["xsum-scale"])
def best_summary(gaps: pd.DataFrame, record: Record) -> Table:
    """The variant that validation favours, against the base."""
    table, rows = gaps[gaps["against"] == "the base"], record.split("test")
    base = base_of(rows[rows["system"] == table["system"].iloc[0]], rows)
    return Table(table.assign(base_mean=100 * base[table["metric"]].mean().to_numpy()), _of_the_best(table, record))


@exhibit("summaries", rows=lambda record: record.with_bases(record.split("test")), recorded=["xsum-cpu"])
def trade_offs(rows: pd.DataFrame, record: Record) -> Picture:
    """Each training's gain against its costs."""
    table = compare(rows, MAIN_METRICS)
    return Picture(plots.gains_against_costs(table), f"{record.paired(rows)} trade_offs.csv has the intervals.", table)
