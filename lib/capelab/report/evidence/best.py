"""The variant that validation favours, and how it then does on the test split."""

from typing import Any

import pandas as pd

from capelab.report.evidence.claims import Gap, System
from capelab.report.evidence.draws import trainings
from capelab.report.names import in_any_version
from capelab.report.published import paper_corpus
from capelab.report.record import Record

_FAITHFULNESS = ["entity_precision", "dae_summary"]
_GAINS = [*_FAITHFULNESS, "cover"]
_COSTS = ["rouge1", "entity_recall", "bigrams_copied"]
_BASE, _CONTROL = System("base"), System("random_control", 1)
# What the best variant is set against: the other system, the measures, and any adjustment.
_AGAINST: dict[str, tuple[System, list[str], dict[str, Any]]] = {
    "the base": (_BASE, [*_GAINS, *_COSTS], {}),
    "the base, beyond copying and style": (_BASE, _GAINS, {"beyond_copying": True}),
    "the random control": (_CONTROL, [*_GAINS, *_COSTS], {}),
    "the random control, at equal entity recall": (_CONTROL, _GAINS, {"equal_recall": True}),
}


def best_variant(record: Record) -> str:
    """Of the profile's variants and our two, the one with the most entity precision plus D_sum on validation.

    Each is taken at its chosen alpha. One that met the rule for alpha comes before any that did not.
    """
    systems = [*record.about.contrasts, "cape_token", "cape_lean"]
    tested = record.systems("test", systems)
    choices = tested.loc[tested["chosen"] != "", ["system", "alpha", "chosen"]].drop_duplicates()
    rows = record.systems("validation", systems).drop(columns="chosen").merge(choices)
    scores = rows[in_any_version(_FAITHFULNESS, rows)]
    faithfulness = scores.groupby([rows["chosen"] == "rule", rows["system"]]).mean().sum(axis=1)
    _, system = max(faithfulness.index, key=lambda each: (each[0], faithfulness[each]), default=(False, ""))
    return str(system).removeprefix("cape_")


def best_gaps(record: Record) -> pd.DataFrame:
    """The best variant's gains and costs, as the mean of all its draws. It has no rows if there is only one."""
    system, entries = System(f"cape_{best_variant(record)}", "chosen"), []
    first, corpus = system.among(record.split("test")), paper_corpus(record.about.corpus)
    is_drawn_again = len(first) and len(trainings(first, record.split("test"), "rouge1")) > 1
    for against, (other, metrics, adjusted) in _AGAINST.items() if is_drawn_again else ():
        for metric in in_any_version(metrics, first):
            if (evidence := Gap("test", metric, system, other, corpus=corpus, **adjusted).measure(record)).rows:
                entries.append((system.name, first["alpha"].iloc[0], against, metric, *evidence))
    figures = ["change", "change_low", "change_high", "paired_n", "source"]
    return pd.DataFrame(entries, columns=["system", "alpha", "against", "metric", *figures])
