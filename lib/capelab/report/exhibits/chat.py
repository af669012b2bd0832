"""Notebook 09's tables and figures: a chat model that learns from its own samples."""

from functools import partial

import pandas as pd

from capelab.report.evidence.comparisons import compare
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Picture, exhibit
from capelab.report.names import SELF_METRICS, in_any_version
from capelab.report.record import Record
from capelab.report.views import by_system, plain

_GUARDS = ["coverage", "length", "bigrams_copied", "describing"]


def _own(record: Record, split: str) -> pd.DataFrame:
    """Every system's rows, if the study is one without references."""
    rows = record.with_bases(record.split(split))
    return rows if list(record.about.variants) == ["self"] else rows.iloc[:0]


@exhibit("example_samples", view=partial(plain, digits=2))
def chat_samples(samples: pd.DataFrame, record: Record) -> pd.DataFrame:
    """The base's samples of the fictional article, best first."""
    samples = samples.replace({"summary": r"\s+"}, " ", regex=True)
    return samples.sort_values("score", ascending=False, kind="stable")


@exhibit("ranked_samples", view=partial(plain, digits=2))
def chat_pairs(samples: pd.DataFrame, record: Record) -> pd.DataFrame:
    """What the two experts train on, beside all the samples."""
    groups = {"All samples": samples, "The expert's": samples[samples["side"] == "best"]}
    groups["The anti-expert's"] = samples[samples["side"] == "worst"]
    means = [
        {"samples": name, "number": len(rows), **rows.filter(["score", "second_score", "copied", "length"]).mean()}
        for name, rows in groups.items()
    ]
    return pd.DataFrame(means)


@exhibit("summaries", rows=lambda record: record.with_bases(_own(record, "validation").query("system == 'cape_self'")))
def chat_sweep(rows: pd.DataFrame, record: Record) -> Picture:
    table = compare(rows, _GUARDS)
    base = table[table["system"] == "base"].set_index("metric")["mean"]
    limits = {metric: min(ends, key=abs) for metric, ends in record.about.sweep.limits(base, scale=100).items()}
    source = f"{record.articles('validation')}, {record.about.model}. Bands: paired 95% interval of the change."
    return Picture(plots.sweep(table, _GUARDS, limits), source, table)


@exhibit("other_pairs", view=by_system)
def chat_contrasts(rows: pd.DataFrame, record: Record) -> pd.DataFrame:
    """Three ways to make the contrast, on validation, each at its own alpha. The verdicts are model-judged."""
    return compare(rows, in_any_version(SELF_METRICS, rows))


@exhibit("summaries", rows=partial(_own, split="test"), view=by_system)
def chat_effect(rows: pd.DataFrame, record: Record) -> Picture:
    table = compare(rows, in_any_version([*SELF_METRICS, "entity_precision"], rows))
    source = (
        f"{record.articles('test')}, {record.about.model}. Paired 95% intervals. The verdicts are model-judged, by "
        "cover, whose model did not rank the samples."
    )
    shown = table[table["system"] != "lead"]  # which lies far outside the scale
    figure = plots.changes(shown, list(shown["metric"].unique()), "What each method gains, and what it costs")
    return Picture(figure, source, table)


def _with_openings(record: Record) -> pd.DataFrame:
    rows = record.with_bases(_own(record, "test").query("system != 'lead'"))
    return rows if "describing" in rows else rows.iloc[:0]


@exhibit("summaries", rows=_with_openings, view=by_system)
def chat_openings(rows: pd.DataFrame, record: Record) -> pd.DataFrame:
    """How often each system's summaries only describe the text, and how often each kind passes. It is model-judged."""
    (verdict,) = in_any_version(["consistent"], rows)
    passed = {
        verdict.replace("consistent", f"passes_{kind}"): rows[verdict].where(rows["describing"] == describes)
        for kind, describes in (("describing", 1), ("stating", 0))
    }
    return compare(rows.assign(**passed), ["describing", *passed])
