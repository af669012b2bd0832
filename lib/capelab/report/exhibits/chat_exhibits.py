"""The tables and figures of notebook 09: a chat model that learns from its own samples."""

from __future__ import annotations

import pandas as pd

from capelab.report.evidence.comparisons import compare
from capelab.report.exhibits import plots
from capelab.report.exhibits.cape_exhibits import on_articles
from capelab.report.exhibits.exhibit import NotRecorded, Picture, Record, exhibit
from capelab.report.names import METRIC_NAMES, SELF_METRICS, in_any_version
from capelab.report.views import plain, side_by_side

_GUARDS = ["coverage", "length", "bigrams_copied"]


def _own(record: Record) -> Record:
    if list(record.about.variants) != ["self"]:
        raise NotRecorded("study without references")
    return record


@exhibit("09", lambda table: plain(table, 2).rename(columns=str.capitalize).rename_axis(None))
def chat_samples(record: Record) -> pd.DataFrame:
    """The base's samples of the fictional article, best first."""
    samples = _own(record).table("example_samples").replace({"summary": r"\s+"}, " ", regex=True)
    return samples.sort_values("score", ascending=False, kind="stable")


@exhibit("09", lambda table: plain(table, 2).rename(columns=str.capitalize).rename_axis(None))
def chat_pairs(record: Record) -> pd.DataFrame:
    """What the two experts train on, beside all the samples."""
    samples = _own(record).table("ranked_samples")
    groups = {"All samples": samples, "The expert's": samples[samples["side"] == "best"]}
    groups["The anti-expert's"] = samples[samples["side"] == "worst"]
    means = [
        {"samples": name, "number": len(rows), **rows[["score", "copied", "length"]].mean()}
        for name, rows in groups.items()
    ]
    return pd.DataFrame(means)


@exhibit("09")
def chat_sweep(record: Record) -> Picture:
    table = compare(_own(record).systems("validation", ["cape_self"]), _GUARDS)
    base = table[table["system"] == "base"].set_index("metric")["mean"]
    limits = {metric: min(ends, key=abs) for metric, ends in record.about.sweep.limits(base, scale=100).items()}
    source = f"{on_articles(record, 'validation')}, {record.about.model}. Bands: paired 95% interval of the change."
    return Picture(plots.sweep(table, _GUARDS, limits), source, table)


@exhibit("09", lambda table: side_by_side(table).T)
def chat_contrasts(record: Record) -> pd.DataFrame:
    """Three ways to make the contrast, on validation, each at its own alpha. The verdicts are model-judged."""
    rows = _own(record).table("other_pairs")
    return compare(rows, in_any_version(SELF_METRICS, rows))


@exhibit("09", lambda table: side_by_side(table).T)
def chat_effect(record: Record) -> Picture:
    rows = record.with_bases(_own(record).split("test"))
    table = compare(rows, in_any_version([*SELF_METRICS, "entity_precision"], rows))
    source = (
        f"{on_articles(record, 'test')}, {record.about.model}. Paired 95% intervals. The verdicts are model-judged, by "
        "cover, whose model did not rank the samples."
    )
    shown = table[table["system"] != "lead"]  # which lies far outside the scale
    in_points = in_any_version(["consistent", "entity_precision", "coverage", "bigrams_copied"], rows)
    return Picture(plots.changes(shown, in_points, "What the contrast gains, and what it costs"), source, table)


@exhibit("09", lambda table: side_by_side(table).T)
def chat_openings(record: Record) -> pd.DataFrame:
    """How often each system's summaries only describe the text, and how often each kind passes. It is model-judged."""
    rows = _own(record).split("test")
    if "describing" not in rows:
        raise NotRecorded("measure of describing")
    rows = record.with_bases(rows[rows["system"] != "lead"])
    (verdict,) = in_any_version(["consistent"], rows)
    version = METRIC_NAMES[verdict].removeprefix(METRIC_NAMES["consistent"])
    passed = {
        f"Passes when describing{version}": rows[verdict].where(rows["describing"] == 1),
        f"Passes when stating{version}": rows[verdict].where(rows["describing"] == 0),
    }
    return compare(rows.assign(**passed), ["describing", *passed])
