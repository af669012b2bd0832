"""Claims as values, and the rule that gives each a verdict."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import pandas as pd
from pydantic import TypeAdapter

from capelab.common.stats import mean_intervals
from capelab.report import plots
from capelab.report.canvas import BLUE, GREY, ORANGE
from capelab.report.comparisons import base_of, gain_per_copying
from capelab.report.exhibit import NotRecorded, Picture, Record, exhibit

REPRODUCED, NOT_REPRODUCED, TOO_LITTLE = "reproduced", "not reproduced", "too little data"


class Evidence(NamedTuple):
    """A difference in points with its 95% interval, and what it was measured on."""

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
    """The first system minus the second, in points or `relative` to the second. Further `seeds` are averaged in.

    `beyond_copying` takes off what the second would gain by mixing in copied sentences until it copied as much.
    """

    split: str
    metric: str
    first: System
    second: System
    relative: bool = False
    seeds: tuple[int, ...] = ()
    beyond_copying: bool = False

    def measure(self, record: Record) -> Evidence:
        rows = record.split(self.split)
        rows = rows[rows["system"].isin(["base", self.first.name, self.second.name])].set_index("id").sort_index()
        trainings = [(self.first, self.second)]
        trainings += [(_repeated(self.first, seed), _repeated(self.second, seed)) for seed in self.seeds]
        sides = [self._sides(rows, *systems) for systems in trainings]
        differences = pd.DataFrame([ours - theirs for ours, theirs, _ in sides]).mean()
        if self.beyond_copying:
            ours, theirs, _ = replace(self, metric="bigrams_copied")._sides(rows, self.first, self.second)
            differences -= (ours - theirs) * gain_per_copying(100 * sides[0][1].mean(), 100 * theirs.mean())
        scale = 100 / sides[0][1].mean() if self.relative else 100
        source = [record.about.profile, self.split]
        if self.seeds:
            source.append(f"{len(sides)} seeds")
        if any(apart for *_, apart in sides):
            source.append("two bases")
        return Evidence(*mean_intervals(scale * differences)[0], int(differences.count()), ", ".join(source))

    def _sides(self, rows: pd.DataFrame, first: System, second: System) -> tuple[pd.Series, pd.Series, bool]:
        """The two systems' values, and whether their bases differ. If so, each is its change from its own base."""
        ours, theirs = first.among(rows), second.among(rows)
        metric = self.metric
        if metric not in rows or not ours[metric].count() or not theirs[metric].count():
            raise NotRecorded(metric)
        if first == System("base"):
            return base_of(theirs, rows)[metric], theirs[metric], False
        if second == System("base"):
            return ours[metric], base_of(ours, rows)[metric], False
        if ours["baseline"].iloc[0] == theirs["baseline"].iloc[0]:
            return ours[metric], theirs[metric], False
        return ours[metric] - base_of(ours, rows)[metric], theirs[metric] - base_of(theirs, rows)[metric], True


def _repeated(system: System, seed: int) -> System:
    return system if system.name == "base" else system._replace(variant=f"seed={seed}")


@dataclass(frozen=True)
class DetectorGap:
    """The first run's ROC-AUC minus the second's, on human labels. A run is named `detector` or `detector, variant`."""

    first: str
    second: str

    def measure(self, record: Record) -> Evidence:
        tests = record.table("detector_tests")
        found = tests[(tests["first"] == self.first) & (tests["second"] == self.second) & (tests["measure"] == "auc")]
        if found.empty or not record.about.human_labels:
            raise NotRecorded("paired test")
        test = found.iloc[0]
        source = f"{record.about.profile}, human labels"
        return Evidence(test["difference"], test["low"], test["high"], test["rows"], source)


@dataclass(frozen=True)
class Claim:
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
    for record in records:
        try:
            return gap.measure(record)
        except NotRecorded:
            continue
    return Evidence()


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


_AS_JSON = TypeAdapter(Claim)


def definitions(groups: dict[str, Sequence[Claim]]) -> pd.DataFrame:
    """Claims by their paper, as a table to save. They are measured afresh whenever they are drawn."""
    rows = [(paper, _AS_JSON.dump_json(claim).decode()) for paper, claims in groups.items() for claim in claims]
    return pd.DataFrame(rows, columns=["paper", "definition"])


def judge(claims: Sequence[Claim], records: Sequence[Record]) -> pd.DataFrame:
    rows = []
    for claim in claims:
        evidence = claim.evidence(records)
        stated = {"measure": claim.measure, "published": claim.published, "bar": claim.bar}
        rows.append({"claim": claim.text, "verdict": verdict(evidence, claim.bar), **stated, **evidence._asdict()})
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
        rows[claim["claim"]] = cells | {"Verdict": claim["verdict"]}
    return pd.DataFrame.from_dict(rows, orient="index")


def _judged(record: Record, own: bool) -> pd.DataFrame:
    saved = record.table("claims")
    saved = saved[saved["paper"].eq("own") == own]
    if saved.empty:
        raise NotRecorded("claims")
    table = judge(list(map(_AS_JSON.validate_json, saved["definition"])), record.sources())
    return table.drop(columns="published") if own else table.assign(paper=list(saved["paper"]))


@exhibit("08")
def verdicts(record: Record) -> Picture:
    table = _judged(record, own=False)
    profiles = " and ".join(
        dict.fromkeys(source.partition(",")[0] for source in table.loc[table["rows"] > 0, "source"])
    )
    source = f"Recorded results of {profiles}. claims.csv says what each difference is in."
    return Picture(plots.claims(table, {REPRODUCED: BLUE, NOT_REPRODUCED: ORANGE, TOO_LITTLE: GREY}), source)


exhibit("08", readable, "claims")(partial(_judged, own=False))
exhibit("08", readable, "own_findings")(partial(_judged, own=True))
