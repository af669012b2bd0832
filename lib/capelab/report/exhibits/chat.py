"""Notebook 09's tables and figures: a chat model that learns from its own samples."""

from functools import partial

import pandas as pd

from capelab.report.evidence.comparisons import measured
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Content, compared, exhibit
from capelab.report.names import SELF_METRICS, own_judges
from capelab.report.record import Record, present
from capelab.report.views import by_system, plain


def _tested(record: Record) -> pd.DataFrame:
    """Every system's test rows, if the study is one without references."""
    rows = record.with_bases(record.split("test"))
    return rows if list(record.about.variants) == ["self"] else rows.iloc[:0]


@exhibit("example_samples", view=partial(plain, digits=2), recorded=["chat-cpu"])
def chat_samples(record: Record) -> Content:
    """The base's samples of the fictional article, best first."""
    samples = record.table("example_samples").replace({"summary": r"\s+"}, " ", regex=True)
    source = f"{len(samples)} samples by {record.about.model}. The scores are model-judged."
    return Content(samples.sort_values("score", ascending=False, kind="stable"), source)


@exhibit("ranked_samples", view=partial(plain, digits=2), recorded=["chat-cpu"])
def chat_pairs(record: Record) -> Content:
    """What the two experts train on, beside all the samples."""
    samples = record.table("ranked_samples")
    groups = {"All samples": samples, "The expert's": samples[samples["side"] == "best"]}
    groups["The anti-expert's"] = samples[samples["side"] == "worst"]
    means = [
        {"samples": name, "number": len(rows), **rows.filter(["score", "second_score", "copied", "length"]).mean()}
        for name, rows in groups.items()
    ]
    source = f"{record.about.corpus_title}, {len(samples):,} samples by {record.about.model}."
    return Content(pd.DataFrame(means), f"{source} The scores are model-judged.")


@exhibit("summaries", recorded=["chat-cpu"])
def chat_sweep(record: Record) -> Content:
    """What each alpha does to the four guards."""
    rows, guards = record.systems("validation", ["cape_self"]), ["coverage", "length", "bigrams_copied", "describing"]
    return compared(record, rows, guards, partial(plots.sweep, rule=record.about.sweep))


@exhibit("other_pairs", view=by_system, recorded=["chat-cpu"])
def chat_contrasts(record: Record) -> Content:
    """Three ways to make the contrast, each at its own alpha."""
    return compared(record, record.table("other_pairs"), SELF_METRICS)


@exhibit("summaries", view=by_system, recorded=["chat-cpu"])
def chat_effect(record: Record) -> Content:
    """What each method gains on the test articles, and what it costs. The figure leaves out any lead sentence."""
    rows = _tested(record)
    metrics = [*SELF_METRICS, "entity_precision", *own_judges(measured(rows))]
    return compared(record, rows, metrics, lambda table: plots.changes(table[table["system"] != "lead"]))


@exhibit("summaries", view=by_system, recorded=["chat-cpu"])
def chat_openings(record: Record) -> Content:
    """How often each system's summaries only describe the text, and how often each kind passes."""
    rows = record.with_bases(_tested(record).query("system != 'lead'"))
    verdicts, describes = (present(rows.filter([name]))[name] for name in ("consistent", "describing"))
    passed = {"passes_describing": verdicts.where(describes == 1), "passes_stating": verdicts.where(describes == 0)}
    return compared(record, rows.assign(**passed), ["describing", *passed])
