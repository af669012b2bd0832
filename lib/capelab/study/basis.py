"""What saved results stand on, and which of them go stale when that changes.

Results can be compared if they agree in every fact that both of them state. `differences` finds what has changed, and
`stale` alone decides which saved rows go with it.
"""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from capelab.common.memo import digest
from capelab.detectors.measuring.benchmark import RUN
from capelab.detectors.registry import VERSIONS
from capelab.models.checkpoint import fingerprint
from capelab.report.course import NOTEBOOKS, Ground
from capelab.study.detectors import options
from capelab.study.profile import DEFAULTS, deciding
from capelab.study.settings import Profile

Facts = dict[str, Any]

_SECTIONS = ("seed", "corpus", "model", "entities", "selection", "training", "decoding", "sampling")
# The texts and the weights stand for the first three, wherever they lie. The others change only one system's rows.
_LEFT_OUT = ("corpus.name", "corpus.config", "model.name", "corpus.predictions", "model.pretrained")

# A table stands on the same as the notebook that shows it, and any other on the models.
_GROUNDS = {table: each.stands_on for each in NOTEBOOKS for exhibit in each.exhibits for table in exhibit.needs}
_BY_RUN = ("detectors", "detector_runs", "detector_seconds")  # each row belongs to one run of the benchmark
_OF_TEST_SUMMARIES = ("judgements", "table_3")
_AT_THE_CHOSEN_ALPHA = (*_OF_TEST_SUMMARIES, "other_pairs")


@dataclass(frozen=True, eq=False)
class Change:
    """What is no longer as it was when the results were saved."""

    grounds: Collection[Ground] = ()
    rule: bool = False  # for alpha
    summaries: pd.DataFrame | None = None  # the test summaries that are being replaced
    runs: Collection[tuple[str, str]] = ()  # of the benchmark, by detector and variant
    tables: Collection[str] = ()  # that their notebook no longer makes


def stale(name: str, table: pd.DataFrame, change: Change) -> pd.Series:
    """For each row of a saved table, whether the change makes it stale."""
    rows: Any
    if name in _BY_RUN:
        rows = table.set_index(RUN).index.isin(list(change.runs))
    elif name == "detector_arcs":
        rows = ("dae", "") in change.runs
    elif name in change.tables or _GROUNDS.get(name, "models") in change.grounds:
        rows = True
    elif name == "summaries" and change.rule:  # a system's test rows are saved together, at its chosen alpha and at 1
        rows = table["chosen"].ne("").groupby([table["split"], table["system"], table["variant"]]).transform("any")
    elif name in _OF_TEST_SUMMARIES and change.summaries is not None:
        rows = len(table.merge(change.summaries, on=["system", "alpha", "id"])) > 0
    else:
        rows = change.rule and name in _AT_THE_CHOSEN_ALPHA
    return pd.Series(rows, table.index, dtype=bool)


def differences(saved: Facts, ours: Facts) -> list[str]:
    """The facts that conflict. A setting that did not exist when the results were saved was at its default."""
    if not saved:
        return []
    ours = json.loads(json.dumps(ours))
    return [key for key, value in ours.items() if saved.get(key, DEFAULTS.get(key, value)) != value]


def of_settings(settings: Profile) -> Facts:
    values = deciding(settings)
    return {key: value for key, value in values.items() if key.partition(".")[0] in _SECTIONS and key not in _LEFT_OUT}


def of_judge(settings: Profile, name: str, identify: Callable[[str], str] = fingerprint, **changes: Any) -> Facts:
    """A judge's version and options, with each model as its weights."""
    chosen = options(settings, name, **changes)
    models = {option: identify(model) for option, model in chosen.items() if option.endswith("model")}
    return {"version": VERSIONS.get(name, 1)} | chosen | models


def judges(settings: Profile) -> list[str]:
    verdicts = ["cover", *settings.selection.rankers] if settings.reference_free else []
    return sorted({*settings.metrics.validation, *settings.metrics.test, *settings.metrics.sampled, *verdicts})


def of_texts(frames: Iterable[pd.DataFrame]) -> str:
    """A hash of the pairs and their ids. Copies of a corpus differ in white space, which therefore does not count."""
    hashed = hashlib.sha256()
    for frame in frames:
        for row in zip(frame["id"], frame["document"], frame["summary"], strict=True):
            hashed.update("\0".join("".join(text.split()) for text in row).encode(errors="replace") + b"\n")
    return hashed.hexdigest()[:32]


def of_ids(ids: Iterable[str]) -> str:
    return digest(sorted(ids))


def recipe(facts: Mapping[str, Any]) -> str:
    """A short hash of the settings among these facts that are not at their defaults."""
    return digest({key: value for key, value in facts.items() if value != DEFAULTS.get(key, value)})[:16]
