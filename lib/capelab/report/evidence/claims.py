"""Claims as values, and the rule that gives each a verdict."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

import pandas as pd
from pydantic import TypeAdapter

from capelab.common.stats import growth_to_decide, mean_over_trainings
from capelab.report.evidence.comparisons import base_of, gain_per_copying
from capelab.report.evidence.draws import counted, further
from capelab.report.names import METRIC_NAMES, in_any_version, versions
from capelab.report.record import Record

REPRODUCED, NOT_REPRODUCED, TOO_LITTLE = "reproduced", "not reproduced", "too little data"
_UNTRAINED = {"base", "lead"}


class Evidence(NamedTuple):
    """A difference in points with its 95% interval, and what it was measured on. With no `rows`, it was not."""

    ours: float = math.nan
    low: float = math.nan
    high: float = math.nan
    rows: int = 0
    source: str = "not recorded"


class System(NamedTuple):
    """Which rows of the results. `alpha` is a number, or "chosen" for the one that the paper's rule picked."""

    name: str
    alpha: float | Literal["chosen"] | None = None
    variant: str = ""

    def among(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[(rows["system"] == self.name) & (rows["variant"] == self.variant)]
        if self.alpha == "chosen":
            return rows[rows["chosen"] != ""]
        return rows if self.alpha is None else rows[rows["alpha"] == self.alpha]


@dataclass(frozen=True)
class Gap:
    """The first system minus the second, in points or `relative` to the second, as the mean of all their trainings.

    `beyond_copying` takes off what the second would gain by mixing in copied sentences until it copied as much.
    A study whose model has `not_with` in its name is passed over, and so are systems on different bases.
    """

    split: str
    metric: str
    first: System
    second: System
    relative: bool = False
    beyond_copying: bool = False
    not_with: str | None = None

    def measure(self, record: Record) -> Evidence:
        if not record.has("summaries") or (self.not_with and self.not_with in record.about.model):
            return Evidence()
        rows = record.split(self.split)
        rows = rows[rows["system"].isin(["base", self.first.name, self.second.name])].set_index("id").sort_index()
        ours, theirs = self.first.among(rows), self.second.among(rows)
        metric = next(iter(in_any_version([self.metric], rows)), None)
        if metric is None or not ours[metric].count() or not theirs[metric].count():
            return Evidence()
        more = [further(side, rows, metric) for side in (ours, theirs)]
        if all(more):
            trainings = [(ours, theirs), *zip(*more, strict=False)]
        else:  # a side that was trained once, or never, meets every training of the other
            trainings = list(product([ours, *more[0]], [theirs, *more[1]]))
        if not all(_share_a_base(one.iloc[0], other.iloc[0]) for one, other in trainings):
            return Evidence()
        differences = pd.DataFrame([self._differences(one, other, rows, metric) for one, other in trainings])
        source = [record.about.profile, self.split]
        if any(more):
            sides = zip(more, (self.first, self.second), strict=True)
            counts = [counted(others) if others else "1" for others, side in sides if side.name not in _UNTRAINED]
            source.append(" against ".join(dict.fromkeys(counts)))
        if metric != self.metric:
            source.append(METRIC_NAMES[metric])
        return Evidence(*mean_over_trainings(differences), int(differences.mean().count()), ", ".join(source))

    def _differences(self, ours: pd.DataFrame, theirs: pd.DataFrame, rows: pd.DataFrame, metric: str) -> pd.Series:
        first, second = _sides(ours, theirs, rows, metric)
        differences = first - second
        if self.beyond_copying:
            copied, copied_before = _sides(ours, theirs, rows, "bigrams_copied")
            differences -= (copied - copied_before) * gain_per_copying(100 * second.mean(), 100 * copied_before.mean())
        return 100 * differences / (second.mean() if self.relative else 1)


def _share_a_base(one: pd.Series, other: pd.Series) -> bool:
    return not _UNTRAINED.isdisjoint([one["system"], other["system"]]) or one["baseline"] == other["baseline"]


def _sides(ours: pd.DataFrame, theirs: pd.DataFrame, rows: pd.DataFrame, metric: str) -> tuple[pd.Series, pd.Series]:
    """The two systems' values. The base is the other side's own."""
    if ours["system"].iloc[0] == "base":
        ours = base_of(theirs, rows)
    elif theirs["system"].iloc[0] == "base":
        theirs = base_of(ours, rows)
    return ours[metric], theirs[metric]


@dataclass(frozen=True)
class DetectorGap:
    """The first run's ROC-AUC minus the second's, on human labels. A run is named `detector` or `detector, variant`."""

    first: str
    second: str

    def measure(self, record: Record) -> Evidence:
        if not (record.has("detector_tests") and record.about.human_labels):
            return Evidence()
        tests = record.table("detector_tests").query("measure == 'auc'").set_index(["first", "second"])
        found = [pair for pair in product(_run_versions(self.first), _run_versions(self.second)) if pair in tests.index]
        if not found:
            return Evidence()
        earlier = [METRIC_NAMES[run.partition(",")[0]] for run in found[0] if run not in (self.first, self.second)]
        test, source = tests.loc[found[0]], [record.about.profile, "human labels", *dict.fromkeys(earlier)]
        return Evidence(test["difference"], test["low"], test["high"], test["rows"], ", ".join(source))


def _run_versions(run: str) -> list[str]:
    detector, comma, variant = run.partition(",")
    return [name + comma + variant for name in versions(detector)]


@dataclass(frozen=True)
class StudyClaim:
    """The statement that a gap is above the `bar`, or that each of several is."""

    text: str
    measure: str
    gaps: Gap | DetectorGap | list[Gap]
    published: float | None = None
    bar: float = 0.0

    def evidence(self, records: Sequence[Record]) -> Evidence:
        """Each gap comes from the first record that has it."""
        gaps = self.gaps if isinstance(self.gaps, list) else [self.gaps]
        return weakest([_first_measured(gap, records) for gap in gaps], self.bar)


def _first_measured(gap: Gap | DetectorGap, records: Sequence[Record]) -> Evidence:
    return next((evidence for record in records if (evidence := gap.measure(record)).rows), Evidence())


def weakest(rivals: Sequence[Evidence], bar: float = 0.0) -> Evidence:
    """For a claim to beat several rivals: a clear defeat if there is one, else the least certain victory."""
    if not all(evidence.rows for evidence in rivals):
        return Evidence()
    return min(rivals, key=lambda evidence: (evidence.high >= bar, evidence.low))


def verdict(evidence: Evidence, bar: float = 0.0) -> str:
    """Only an interval that lies wholly on one side of the bar decides a claim."""
    if evidence.low > bar:
        return REPRODUCED
    return NOT_REPRODUCED if evidence.high < bar else TOO_LITTLE


_AS_JSON = TypeAdapter(StudyClaim)


def definitions(groups: dict[str, Sequence[StudyClaim]]) -> pd.DataFrame:
    """Claims by their paper, as a table to save. They are measured afresh whenever they are drawn."""
    rows = [(paper, _AS_JSON.dump_json(claim).decode()) for paper, claims in groups.items() for claim in claims]
    return pd.DataFrame(rows, columns=["paper", "definition"])


def with_verdicts(claims: Sequence[StudyClaim], records: Sequence[Record]) -> pd.DataFrame:
    rows = []
    for claim in claims:
        evidence = claim.evidence(records)
        stated = {"measure": claim.measure, "published": claim.published, "bar": claim.bar}
        row = {"claim": claim.text, "verdict": verdict(evidence, claim.bar), **stated, **evidence._asdict()}
        growth = growth_to_decide(evidence.low, evidence.high, abs(evidence.ours - claim.bar))
        rows.append(row | {"growth_to_decide": growth if row["verdict"] == TOO_LITTLE else math.nan})
    return pd.DataFrame(rows).astype({"published": float})


def readable(claims: pd.DataFrame) -> pd.DataFrame:
    """Judged claims as text, for a notebook or the docs."""
    rows = {}
    for claim in claims.to_dict("records"):
        cells = {"Difference in": claim["measure"]}
        if "published" in claim:
            cells["Published"] = "none" if pd.isna(claim["published"]) else f"{claim['published']:+.1f}"
        ours = f"{claim['ours']:+z.1f} [{claim['low']:+.1f}, {claim['high']:+.1f}]"
        cells["Ours"] = ours if claim["rows"] else "none"
        cells["Must exceed"] = f"{claim['bar']:g}"
        cells["Measured on"] = f"{claim['source']}, n = {claim['rows']:,}" if claim["rows"] else claim["source"]
        rows[claim["claim"]] = cells | {"Verdict": claim["verdict"] + _needs(claim["growth_to_decide"])}
    return pd.DataFrame.from_dict(rows, orient="index")


def _needs(growth: float) -> str:
    if pd.isna(growth):
        return ""
    return f" (needs {'over 100' if growth > 100 else f'up to {math.ceil(growth)}'} times as much)"


def saved_verdicts(record: Record, own: bool) -> pd.DataFrame:
    """The verdicts on the saved claims: this study's `own`, or the papers'."""
    saved = record.table("claims")
    saved = saved[saved["paper"].eq("own") == own]
    if saved.empty:
        return saved
    table = with_verdicts(list(map(_AS_JSON.validate_json, saved["definition"])), record.sources())
    return table.drop(columns="published") if own else table.assign(paper=list(saved["paper"]))
