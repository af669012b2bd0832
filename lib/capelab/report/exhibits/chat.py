"""Notebook 09's tables and figures: a chat model that learns from its own samples."""

from functools import partial

import pandas as pd

from capelab.report.evidence.comparisons import compare, measured
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Picture, Table, exhibit
from capelab.report.names import SELF_METRICS, own_judges
from capelab.report.record import Record
from capelab.report.views import by_system, plain

_GUARDS = ["coverage", "length", "bigrams_copied", "describing"]
_JUDGED = "The verdicts are model-judged, by cover, whose model did not rank the samples."


def _tested(record: Record) -> pd.DataFrame:
    """Every system's test rows, if the study is one without references."""
    rows = record.with_bases(record.split("test"))
    return rows if list(record.about.variants) == ["self"] else rows.iloc[:0]


@exhibit("example_samples", view=partial(plain, digits=2), recorded=["chat-cpu"])
def chat_samples(samples: pd.DataFrame, record: Record) -> Table:
    """The base's samples of the fictional article, best first."""
    samples = samples.replace({"summary": r"\s+"}, " ", regex=True)
    source = f"{len(samples)} samples by {record.about.model}. The scores are model-judged."
    return Table(samples.sort_values("score", ascending=False, kind="stable"), source)


@exhibit("ranked_samples", view=partial(plain, digits=2), recorded=["chat-cpu"])
def chat_pairs(samples: pd.DataFrame, record: Record) -> Table:
    """What the two experts train on, beside all the samples."""
    groups = {"All samples": samples, "The expert's": samples[samples["side"] == "best"]}
    groups["The anti-expert's"] = samples[samples["side"] == "worst"]
    means = [
        {"samples": name, "number": len(rows), **rows.filter(["score", "second_score", "copied", "length"]).mean()}
        for name, rows in groups.items()
    ]
    source = f"{record.about.corpus_title}, {len(samples):,} samples by {record.about.model}."
    return Table(pd.DataFrame(means), f"{source} The scores are model-judged.")


@exhibit("summaries", rows=lambda record: record.systems("validation", ["cape_self"]), recorded=["chat-cpu"])
def chat_sweep(rows: pd.DataFrame, record: Record) -> Picture:
    """What each alpha does to the four guards."""
    table = compare(rows, _GUARDS)
    base = table[table["system"] == "base"].set_index("metric")["mean"]
    limits = {metric: min(ends, key=abs) for metric, ends in record.about.sweep.limits(base, scale=100).items()}
    return Picture(plots.sweep(table, limits), record.paired(rows), table)


@exhibit("other_pairs", view=by_system, recorded=["chat-cpu"])
def chat_contrasts(rows: pd.DataFrame, record: Record) -> Table:
    """Three ways to make the contrast, each at its own alpha."""
    return Table(compare(rows, list(rows.filter(SELF_METRICS))), f"{record.paired(rows)} {_JUDGED}")


@exhibit("summaries", rows=_tested, view=by_system, recorded=["chat-cpu"])
def chat_effect(rows: pd.DataFrame, record: Record) -> Picture:
    """The changes on the test articles."""
    table = compare(rows, [*rows.filter([*SELF_METRICS, "entity_precision"]), *own_judges(measured(rows))])
    shown = table[table["system"] != "lead"]  # which lies far outside the scale
    figure = plots.changes(shown, "What each method gains, and what it costs")
    return Picture(figure, f"{record.paired(rows)} {_JUDGED}", table)


def _with_openings(record: Record) -> pd.DataFrame:
    rows = record.with_bases(_tested(record).query("system != 'lead'"))
    return rows if {"describing", "consistent"} <= set(rows) else rows.iloc[:0]


@exhibit("summaries", rows=_with_openings, view=by_system, recorded=["chat-cpu"])
def chat_openings(rows: pd.DataFrame, record: Record) -> Table:
    """How often each system's summaries only describe the text, and how often each kind passes."""
    kinds = {"passes_describing": 1, "passes_stating": 0}
    passed = {name: rows["consistent"].where(rows["describing"] == describes) for name, describes in kinds.items()}
    return Table(compare(rows.assign(**passed), ["describing", *passed]), f"{record.paired(rows)} {_JUDGED}")
