"""The variant that validation favours, and how it then does on the test split."""

from __future__ import annotations

from contextlib import suppress
from itertools import product

import pandas as pd

from capelab.report.evidence.claims import Gap, System
from capelab.report.evidence.draws import further
from capelab.report.exhibits.exhibit import NotRecorded, Record, exhibit
from capelab.report.names import METRIC_NAMES, in_any_version, system_label
from capelab.report.views import signed

_FAITHFULNESS = ["entity_precision", "dae_summary"]
_GAINS = [*_FAITHFULNESS, "cover"]
_COSTS = ["rouge1", "entity_recall", "bigrams_copied"]
_BEYOND_COPYING = "the base, beyond copying"
_AGAINST = {
    "the base": System("base"),
    _BEYOND_COPYING: System("base"),
    "the random control": System("random_control", 1),
}


def best_variant(record: Record) -> str:
    """Of the profile's variants and token contrast, the one with the most entity precision plus D_sum on validation.

    Each is taken at its chosen alpha. One that met the rule for alpha comes before any that did not.
    """
    systems = [f"cape_{variant}" for variant in (*record.about.variants, "token")]
    tested = record.systems("test", systems)
    choices = tested.loc[tested["chosen"] != "", ["system", "alpha", "chosen"]].drop_duplicates()
    rows = record.systems("validation", systems).drop(columns="chosen").merge(choices)
    scores = rows[in_any_version(_FAITHFULNESS, rows)]
    faithfulness = scores.groupby([rows["chosen"] == "rule", rows["system"]]).mean().sum(axis=1)
    if faithfulness.empty:
        raise NotRecorded("chosen alpha")
    _, system = max(faithfulness.index, key=lambda each: (each[0], faithfulness[each]))
    return str(system).removeprefix("cape_")


def _view(table: pd.DataFrame) -> pd.DataFrame:
    cells: dict[str, dict[str, str]] = {}
    for row in table.to_dict("records"):
        name = f"{system_label(row['system'], row['alpha'])}, minus {row['against']}"
        cell = signed(row["change"], row["change_low"], row["change_high"])
        cells.setdefault(name, {})[METRIC_NAMES[row["metric"]]] = cell
    return pd.DataFrame(cells).T.fillna("")


@exhibit("06", _view)
def best_result(record: Record) -> pd.DataFrame:
    """The best variant's gains and costs, as the mean of all its draws."""
    system = System(f"cape_{best_variant(record)}", "chosen")
    first = system.among(record.split("test"))
    if not further(first, record.split("test"), "rouge1"):
        raise NotRecorded("further draws of the best variant")
    entries = []
    for against, metric in product(_AGAINST, in_any_version([*_GAINS, *_COSTS], first)):
        if against == _BEYOND_COPYING and metric in _COSTS:
            continue
        gap = Gap("test", metric, system, _AGAINST[against], beyond_copying=against == _BEYOND_COPYING)
        with suppress(NotRecorded):
            entries.append((system.name, first["alpha"].iloc[0], against, metric, *gap.measure(record)))
    figures = ["change", "change_low", "change_high", "paired_n", "source"]
    return pd.DataFrame(entries, columns=["system", "alpha", "against", "metric", *figures])
