"""CaPE on XSum with each summarizer that it has been recorded with, beside the paper's BART-large."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import Any

import pandas as pd

from capelab.report.evidence.claims import Gap, System
from capelab.report.exhibits.canvas import BLUE, GREY, error_bars, panels, shared_legend
from capelab.report.exhibits.exhibit import NotRecorded, Picture, Record, exhibit
from capelab.report.names import METRIC_NAMES, system_label
from capelab.report.published import published

_SYSTEMS = ("cape_pp", "cape_token")
_METRICS = ("entity_precision", "dae_summary", "rouge1", "bigrams_copied")
_PUBLISHED = "published"


def _ours(record: Record) -> Iterator[dict[str, Any]]:
    """Each contrast's change from the base, at the alpha that the rule chose."""
    for name, metric in product(_SYSTEMS, _METRICS):
        system = System(name, "chosen")
        try:
            evidence = Gap("test", metric, system, System("base")).measure(record)
        except NotRecorded:
            continue
        alpha = system.among(record.split("test"))["alpha"].iloc[0]
        row = {"model": record.about.model, "system": name, "alpha": alpha, "metric": metric}
        figures = {"change": evidence.ours, "change_low": evidence.low, "change_high": evidence.high}
        yield row | figures | {"paired_n": evidence.rows, "source": evidence.source}


def _the_papers() -> Iterator[dict[str, Any]]:
    paper = published("cape_table_2", "xsum").set_index("system")
    for metric in paper.columns.intersection(_METRICS):
        row = {"model": "facebook/bart-large", "system": "cape_pp", "alpha": paper["alpha"]["cape_pp"]}
        change = paper[metric]["cape_pp"] - paper[metric]["base"]
        yield row | {"metric": metric, "change": change, "source": _PUBLISHED}


def _label(row: pd.Series) -> str:
    return f"{row['model'].rpartition('/')[2]}: {system_label(row['system'], row['alpha'])}\n({row['source']})"


def _plot(table: pd.DataFrame) -> Any:
    table = table.assign(label=table.apply(_label, axis=1))
    figure, axes = panels(len(_METRICS), 4, 12, 1.6 + 0.55 * table["label"].nunique(), sharex=True, sharey=True)
    for axis, metric in zip(axes, _METRICS, strict=True):
        rows = table[table["metric"] == metric]
        ours, theirs = rows[rows["source"] != _PUBLISHED], rows[rows["source"] == _PUBLISHED]
        errors = error_bars(ours, "change", "change_low", "change_high")
        axis.errorbar(ours["change"], ours["label"], xerr=errors, fmt="o", color=BLUE, capsize=3, label="ours")
        axis.plot(theirs["change"], theirs["label"], "D", color=GREY, label="published, with no interval")
        axis.axvline(0, color="black", linewidth=1)
        axis.margins(y=0.15)
        axis.set(title=METRIC_NAMES[metric], xlabel="Change in points")
        axis.yaxis.set_inverted(True)
    shared_legend(figure, axes)
    return figure


@exhibit("08")
def across_models(record: Record) -> Picture:
    on_xsum = [each for each in record.sources() if each.about.corpus in ("xsum", "EdinburghNLP/xsum")]
    ours = pd.DataFrame([row for each in on_xsum for row in _ours(each)])
    if ours.empty:
        raise NotRecorded("study on XSum")
    articles = ours.groupby("model", sort=False)["paired_n"].max()
    sizes = ", ".join(f"{count:,} for {model}" for model, count in articles.items())
    source = (
        f"Recorded results on XSum's test articles: {sizes}. Paired 95% intervals. D_sum is model-judged, and the "
        "paper's judge is another DAE. The paper does not report copying."
    )
    table = pd.concat([ours, pd.DataFrame(_the_papers())], ignore_index=True)
    return Picture(_plot(table), source, table.astype({"paired_n": "Int64"}))
