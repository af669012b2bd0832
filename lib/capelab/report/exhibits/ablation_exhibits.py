"""The tables and figures of notebook 06: rivals, ablations and controls."""

from __future__ import annotations

import pandas as pd

from capelab.report.evidence.comparisons import compare, measured, with_bases
from capelab.report.evidence.draws import first_draw, over_draws
from capelab.report.exhibits import plots
from capelab.report.exhibits.cape_exhibits import curve_metrics, on_articles
from capelab.report.exhibits.exhibit import NotRecorded, Picture, Record, exhibit
from capelab.report.names import MAIN_METRICS, RIVALS, in_any_version, unversioned
from capelab.report.published import beside_published
from capelab.report.views import draw_ranges, side_by_side


def _test_metrics(record: Record) -> list[str]:
    """The main metrics, and those of the judges that read every test summary."""
    judges = ["dae_summary" if name == "dae" else name for name in record.about.judges]
    return [*MAIN_METRICS, *in_any_version(judges, record.split("test"))]


@exhibit("06", side_by_side)
def cape_table_1(record: Record) -> pd.DataFrame:
    """Training on the clean pairs alone."""
    metrics = ["rouge1", "rouge2", "rougeL", "entity_recall", "entity_precision"]
    table = compare(record.systems("validation", ["filtered"]), metrics)
    return beside_published(table, "cape_table_1", record.about)


@exhibit("06", lambda table: side_by_side(table).T)
def rivals(record: Record) -> pd.DataFrame:
    """The part of Table 2 that sets CaPE against other methods."""
    record.systems("test", RIVALS)  # without a rival there is nothing to show
    return compare(record.systems("test", [record.about.headline, *RIVALS]), _test_metrics(record))


@exhibit("06", side_by_side)
def cape_table_3(record: Record) -> pd.DataFrame:
    """Two more judges."""
    judged = record.table("table_3")
    systems = record.split("test").drop_duplicates(["system", "variant"])[
        ["system", "variant", "baseline", "chosen_by"]
    ]
    metrics = [metric for metric in measured(judged) if metric in judged]
    rows = judged.merge(systems, on=["system", "variant"])
    return beside_published(compare(with_bases(rows, rows), metrics), "cape_table_3", record.about)


def _swept(record: Record, rows: pd.DataFrame) -> Picture:
    table = compare(rows, curve_metrics(rows))
    source = f"{on_articles(record, 'validation')}. Bands: paired 95% interval of the change."
    return Picture(plots.sweep(table, curve_metrics(rows)), source, table)


@exhibit("06")
def cape_figure_3(record: Record) -> Picture:
    """Experts that start from the pretrained model."""
    record.systems("validation", ["cape_pp"], ["start=pretrained"])
    return _swept(record, record.systems("validation", ["cape_pp"], ["", "start=pretrained"]))


@exhibit("06")
def cape_figure_4(record: Record) -> Picture:
    """One expert alone."""
    record.systems("validation", ["expert_only", "anti_only"])
    return _swept(record, record.systems("validation", ["cape_pp", "expert_only", "anti_only"]))


@exhibit("06")
def cape_figure_5(record: Record) -> Picture:
    """The anti-expert at each threshold."""
    rows = record.split("validation")
    rows = record.with_bases(rows[rows["system"].isin(["anti_p", "anti_d"]) & (rows["variant"] != "")])
    metrics = [metric for metric in measured(rows) if unversioned(metric) in ("entity_precision", "dae_arc")]
    table = compare(rows, metrics)
    source = f"{on_articles(record, 'validation')}. Paired 95% intervals."
    return Picture(plots.changes(table, metrics, "The anti-expert at each threshold"), source, table)


@exhibit("06", lambda table: side_by_side(with_bases(first_draw(table), table)).T)
def controls(record: Record) -> pd.DataFrame:
    """Every contrast at alpha 1, and every system that the paper's Table 2 has no place for."""
    rows = record.split("test")
    others = rows["alpha"].isna() & ~rows["system"].isin([*RIVALS, "own"])
    table = compare(record.with_bases(rows[(rows["alpha"] == 1) | others]), _test_metrics(record))
    return beside_published(table, "cape_table_2", record.about)


@exhibit("06", draw_ranges)
def seeds(record: Record) -> pd.DataFrame:
    table = over_draws(record.split("test"), _test_metrics(record))
    if table.empty:
        raise NotRecorded("further draws")
    return table


@exhibit("06")
def trade_offs(record: Record) -> Picture:
    table = compare(record.with_bases(first_draw(record.split("test"))), MAIN_METRICS)
    source = (
        f"{on_articles(record, 'test')}. Each point is a system's paired change from the base; trade_offs.csv has "
        "the intervals. Blue: contrasts. Orange: other methods. Grey: controls."
    )
    return Picture(plots.trade_offs(table), source, table)
