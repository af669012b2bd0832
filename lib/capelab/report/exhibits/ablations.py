"""Notebook 06's tables and figures: rivals, ablations and controls."""

from functools import partial

import pandas as pd

from capelab.report.evidence.best import best_gaps
from capelab.report.evidence.comparisons import THRESHOLDS, compare, measured, with_bases
from capelab.report.evidence.draws import first_draw, over_draws
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Exhibit, Picture, exhibit
from capelab.report.exhibits.sweep import over_alpha
from capelab.report.names import MAIN_METRICS, METRIC_NAMES, RIVALS, in_any_version, system_label, unversioned
from capelab.report.published import beside_published
from capelab.report.record import Record
from capelab.report.views import by_system, draw_ranges, grid, side_by_side, signed


def _test_metrics(record: Record) -> list[str]:
    """The main metrics, and those of the judges that read every test summary."""
    judges = ["dae_summary" if name == "dae" else name for name in record.about.judges]
    return [*MAIN_METRICS, *in_any_version(judges, record.split("test"))]


@exhibit("summaries", rows=lambda record: record.systems("validation", ["filtered"]), view=side_by_side)
def cape_table_1(rows: pd.DataFrame, record: Record) -> pd.DataFrame:
    """Training on the clean pairs alone."""
    table = compare(rows, ["rouge1", "rouge2", "rougeL", "entity_recall", "entity_precision"])
    return beside_published(table, "cape_table_1", record.about)


@exhibit("summaries", rows=lambda record: record.systems("test", RIVALS), view=by_system)
def rivals(_: pd.DataFrame, record: Record) -> pd.DataFrame:
    """The part of Table 2 that sets CaPE against other methods."""
    return compare(record.systems("test", [record.about.headline, *RIVALS]), _test_metrics(record))


@exhibit("table_3", "summaries", view=side_by_side)
def cape_table_3(judged: pd.DataFrame, record: Record) -> pd.DataFrame:
    """Two more judges."""
    systems = record.split("test")[["system", "variant", "baseline", "chosen_by"]]
    metrics = [metric for metric in measured(judged) if metric in judged]
    rows = judged.merge(systems.drop_duplicates(["system", "variant"]), on=["system", "variant"])
    return beside_published(compare(with_bases(rows, rows), metrics), "cape_table_3", record.about)


def _beside_cape_pp(rows: pd.DataFrame, record: Record) -> Picture:
    """The sweeps of these rows, and that of CaPE_PP."""
    usual = record.systems("validation", ["cape_pp"])
    table = over_alpha(record.with_bases(pd.concat([usual, rows])))
    source = f"{record.articles('validation')}. Bands: paired 95% interval of the change."
    return Picture(plots.sweep(table, list(table["metric"].unique())), source, table)


# Experts that start from the pretrained model, and one expert alone.
_figure = partial(Exhibit, needs=("summaries",), build=_beside_cape_pp)
cape_figure_3 = _figure("cape_figure_3", rows=lambda it: it.systems("validation", ["cape_pp"], ["start=pretrained"]))
cape_figure_4 = _figure("cape_figure_4", rows=lambda it: it.systems("validation", ["expert_only", "anti_only"]))


def _at_thresholds(record: Record) -> pd.DataFrame:
    rows = record.split("validation")
    return record.with_bases(rows[rows["varied"].isin(THRESHOLDS)])


@exhibit("summaries", rows=_at_thresholds)
def cape_figure_5(rows: pd.DataFrame, record: Record) -> Picture:
    """The anti-expert at each threshold."""
    metrics = [metric for metric in measured(rows) if unversioned(metric) in ("entity_precision", "dae_arc")]
    table = compare(rows, metrics)
    source = f"{record.articles('validation')}. Paired 95% intervals."
    return Picture(plots.changes(table, metrics, "The anti-expert at each threshold"), source, table)


def _controls(record: Record) -> pd.DataFrame:
    """Every contrast at alpha 1, and every system that the paper's Table 2 has no place for."""
    rows = record.split("test")
    others = rows["alpha"].isna() & ~rows["system"].isin([*RIVALS, "own"])
    return record.with_bases(rows[(rows["alpha"] == 1) | others])


@exhibit("summaries", rows=_controls, view=lambda table: by_system(with_bases(first_draw(table), table)))
def controls(rows: pd.DataFrame, record: Record) -> pd.DataFrame:
    return beside_published(compare(rows, _test_metrics(record)), "cape_table_2", record.about)


def _best_view(table: pd.DataFrame) -> pd.DataFrame:
    return grid(
        (
            f"{system_label(row.system, row.alpha)}, minus {row.against}",
            METRIC_NAMES[row.metric],
            signed(row.change, row.change_low, row.change_high),
        )
        for row in table.itertuples()
    )


seeds = Exhibit(
    "seeds", ("summaries",), lambda record: over_draws(record.split("test"), _test_metrics(record)), draw_ranges
)


@exhibit("summaries", rows=best_gaps, view=_best_view)
def best_result(table: pd.DataFrame, record: Record) -> Picture:
    system = table["source"].iloc[0].partition(": ")[2].partition(" minus ")[0]
    source = (
        f"{system} on {record.about.model}. {record.articles('test')}. The 95% intervals cover the trainings too. "
        "D_sum and cover are model-judged."
    )
    shown = table.assign(label=["Against " + against.replace(", ", ",\n") for against in table["against"]])
    return Picture(plots.intervals(shown, table["metric"].map(METRIC_NAMES), "Change in points", 0), source, table)


@exhibit("summaries", rows=lambda record: record.with_bases(record.split("test")))
def trade_offs(rows: pd.DataFrame, record: Record) -> Picture:
    table = compare(rows, MAIN_METRICS)
    source = f"{record.articles('test')}. Each point is one training. trade_offs.csv has the intervals."
    return Picture(plots.gains_against_costs(table), source, table)
