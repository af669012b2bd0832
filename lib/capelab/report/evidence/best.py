"""The variant that validation favours, and how it then does on the test split."""

from collections.abc import Iterator

import pandas as pd

from capelab.cape.contrasts import VARIANTS
from capelab.report.evidence.comparisons import ADJUSTED, adjusted, at_full_step, base_of, in_points, measured
from capelab.report.evidence.draws import CHANGE, counted, mean_change, trainings
from capelab.report.record import Record

_FAITHFULNESS = ["entity_precision", "dae_summary"]
_GAINS = [*_FAITHFULNESS, "cover"]
_COSTS = ["rouge1", "entity_recall", "bigrams_copied"]


def best_variant(record: Record) -> str:
    """Of the profile's variants and our two, the one with the most entity precision plus D_sum on validation.

    Each is taken at its chosen alpha. One that met the rule for alpha comes before any that did not.
    """
    systems = [*record.about.contrasts, "cape_token", "cape_lean"]
    tested = record.systems("test", systems)
    choices = tested.loc[tested["chosen"] != "", ["system", "alpha", "chosen"]].drop_duplicates()
    rows = record.systems("validation", systems).drop(columns="chosen").merge(choices)
    faithfulness = rows.filter(_FAITHFULNESS).groupby([rows["chosen"] == "rule", rows["system"]]).mean().sum(axis=1)
    _, system = max(faithfulness.index, key=lambda each: (each[0], faithfulness[each]), default=(False, ""))
    return str(system).removeprefix("cape_")


def best_gaps(record: Record) -> pd.DataFrame:
    """The best variant's gains and costs, as the mean of all its trainings. It has no rows if there is only one."""
    variant, rows = best_variant(record), record.split("test")
    rows = in_points(rows, measured(rows)).set_index("id").sort_index()
    first = rows[rows["system"].eq(f"cape_{variant}") & rows["variant"].eq("") & rows["chosen"].ne("")]
    # The random control is cut to the rank of the profile's first variant, so it is no control for another rank.
    if len(first) and VARIANTS[variant].rank != VARIANTS[record.about.variants[0]].rank:
        rows = rows[rows["system"] != "random_control"]
    entries = [
        (counted(side), against, metric, base_of(first, rows)[metric].mean(), *mean_change(changes))
        for metric in rows.filter([*_GAINS, *_COSTS])
        if len(side := trainings(first, rows, metric)) > 1
        for against, changes in _changes(side, rows, metric)
    ]
    table = pd.DataFrame(entries, columns=["trainings", "against", "metric", "base_mean", *CHANGE])
    table = first[["system", "alpha"]].head(1).merge(table, "cross")
    return table.dropna(subset="change").sort_values("against", kind="stable", ignore_index=True)


def _changes(side: list[pd.DataFrame], rows: pd.DataFrame, metric: str) -> Iterator[tuple[str, list[pd.Series]]]:
    """What the trainings of one system are set against, each with every training's changes by article."""
    measures = measured(rows)
    changes = [each[measures] - base_of(each, rows)[measures] for each in side]
    yield "the base", [each[metric] for each in changes]
    if metric in _GAINS:
        yield f"the base, {ADJUSTED}", [adjusted(each, metric) for each in changes]
    control = at_full_step(rows[rows["system"].eq("random_control") & rows["variant"].eq("")])
    controls = trainings(control[control["baseline"] == side[0]["baseline"].iloc[0]], rows, metric)
    if len(controls) == len(side):  # with fewer, the interval would leave out the control's own luck
        yield "the random control", [ours[metric] - theirs[metric] for ours, theirs in zip(side, controls, strict=True)]
