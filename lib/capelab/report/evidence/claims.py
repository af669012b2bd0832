"""Claims as values, and the rule that gives each a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Literal, NamedTuple

import pandas as pd
from pydantic import TypeAdapter

from capelab.cape.contrasts import VARIANTS
from capelab.common.stats import growth_to_decide
from capelab.report.evidence.comparisons import base_of, cheap_gains, chose_data
from capelab.report.evidence.draws import UNTRAINED, counted, luck, trainings, widened
from capelab.report.names import METRIC_NAMES, in_any_version, run_label, system_label, versions
from capelab.report.published import paper_corpus
from capelab.report.record import Record
from capelab.report.views import signed

REPRODUCED, NOT_REPRODUCED, TOO_LITTLE = "reproduced", "not reproduced", "too little data"
_EQUAL_COST = 0.01  # of ROUGE-1, which is the loss that the paper calls marginal
_RANKS = {f"cape_{name}": variant.rank for name, variant in VARIANTS.items()}  # a control has the first variant's
Side = list[pd.DataFrame]  # the rows of each training of one system, at one alpha


class Evidence(NamedTuple):
    """A difference in points with its 95% interval, and what it was measured on. With no `rows`, it was not."""

    ours: float = math.nan
    low: float = math.nan
    high: float = math.nan
    rows: int = 0
    source: str = "no fair comparison is recorded"


class System(NamedTuple):
    """Which rows of the results. `alpha` is a number, "chosen" for the one that the rule picked, or None for any."""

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

    `rivals` meet only by a judge that chose data for neither, and at alphas at which their ROUGE-1 is equal, or at
    which one is ahead in both. `beyond_copying` takes off what any added copying, vagueness or brevity would gain.
    `equal_recall` turns the second system down, towards the base, until it loses no more entity recall than the first.

    A study is passed over if it stands beside another `corpus` of the paper's, or its model has `not_with` in its name,
    or it lacks the judge that is `also_needed`. So is one whose bases differ, or whose control has another rank.
    """

    split: str
    metric: str
    first: System
    second: System
    relative: bool = False
    beyond_copying: bool = False
    not_with: str | None = None
    rivals: bool = False
    corpus: Literal["xsum", "cnndm"] = "xsum"
    equal_recall: bool = False
    also_needed: str | None = None

    def measure(self, record: Record) -> Evidence:
        if not self._fits(record):
            return Evidence()
        rows = record.split(self.split)
        rows = rows[rows["system"].isin(["base", self.first.name, self.second.name])]
        if self.metric not in rows and record.has("table_3") and self.metric in (judged := record.table("table_3")):
            rows = rows.merge(judged[["system", "alpha", "variant", "id", self.metric]], "left")
        rows = rows.set_index("id").sort_index()
        metric = next(iter(in_any_version([self.metric], rows)), None)
        if metric is None or not (sides := self._meeting(rows, metric)):
            return Evidence()
        pairs = list(zip(*sides, strict=True) if len(sides[0]) == len(sides[1]) else product(*sides))
        trained = UNTRAINED.isdisjoint([self.first.name, self.second.name])
        if trained and any(one["baseline"].iloc[0] != other["baseline"].iloc[0] for one, other in pairs):
            return Evidence()
        if not (whole := pd.concat(sides[1])[metric].mean() if self.relative else 1):
            return Evidence()
        scale = 100 / whole
        share = _share_at_equal_recall(sides, rows) if self.equal_recall else 1
        differences = scale * pd.DataFrame([self._differences(*pair, rows, metric, share) for pair in pairs])
        tested = record.split("test")
        lucks = [luck(sides[0], tested, metric), share * luck(sides[1], tested, metric)] if metric in tested else []
        found = widened(differences, [scale * each for each in lucks])
        judge = METRIC_NAMES.get(metric, metric.replace("_", " ")) + " †" * any(
            chose_data(side[0], metric) for side in sides
        )
        source = f"{record.about.profile}, {self.split}, {judge}: {' minus '.join(map(_side_label, sides))}"
        source += f", at {share:.0%} of its change" if self.equal_recall else ""
        return Evidence(*found, int(differences.mean().count()), source)

    def _fits(self, record: Record) -> bool:
        about = record.about
        if paper_corpus(about.corpus) != self.corpus or not record.has("summaries"):
            return False
        if self.second.name == "random_control" and _RANKS.get(self.first.name) != _RANKS.get(about.headline):
            return False
        has_judge = not self.also_needed or self.also_needed in about.judges
        return has_judge and not (self.not_with and self.not_with in about.model)

    def _meeting(self, rows: pd.DataFrame, metric: str) -> tuple[Side, Side] | None:
        """The two sides, if they can meet. Rivals do so at the alphas at which they are nearest in ROUGE-1."""
        ours, theirs = (system.among(rows).groupby("alpha", dropna=False) for system in (self.first, self.second))
        found = product(*([trainings(first, rows, metric) for _, first in alphas] for alphas in (ours, theirs)))
        meetings = [(one, other) for one, other in found if one and other]
        if self.rivals:
            neutral = (sides for sides in meetings if not any(chose_data(side[0], metric) for side in sides))
            meetings = sorted((sides for sides in neutral if _is_decisive(sides, metric)), key=_cost_gap)
        return next(iter(meetings), None)

    def _differences(
        self, ours: pd.DataFrame, theirs: pd.DataFrame, rows: pd.DataFrame, metric: str, share: float
    ) -> pd.Series:
        """For each article, with only a `share` of the second's change. A base is the other side's own."""
        ours = base_of(theirs, rows) if self.first.name == "base" else ours
        theirs = base_of(ours, rows) if self.second.name == "base" else theirs
        differences = ours[metric] - theirs[metric]
        if share < 1:
            differences += (1 - share) * (theirs[metric] - base_of(theirs, rows)[metric])
        for name, rate in cheap_gains(metric, theirs.mean(numeric_only=True)).items() if self.beyond_copying else ():
            if (charge := rate * (ours[name] - theirs[name])).mean() > 0:
                differences -= charge.fillna(0)
        return differences


def _share_at_equal_recall(sides: tuple[Side, Side], rows: pd.DataFrame) -> float:
    base = base_of(sides[0][0], rows)["entity_recall"].mean()
    ours, theirs = (max(0.0, base - pd.concat(side)["entity_recall"].mean()) for side in sides)
    return ours / theirs if theirs > ours else 1.0


def _is_decisive(sides: tuple[Side, Side], metric: str) -> bool:
    """Whether the cost is equal, or the side that scores higher also keeps more ROUGE-1."""
    one, other = (pd.concat(side)[[metric, "rouge1"]].mean() for side in sides)
    return _cost_gap(sides) <= _EQUAL_COST or (one - other).prod() > 0


def _cost_gap(sides: tuple[Side, Side]) -> float:
    one, other = (pd.concat(side)["rouge1"].mean() for side in sides)
    return float(abs(one / other - 1))


def _side_label(side: Side) -> str:
    system, alpha, variant = side[0][["system", "alpha", "variant"]].iloc[0]
    return system_label(system, alpha, variant) + ("" if system in UNTRAINED else f" ({counted(side)})")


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
        test, runs = tests.loc[found[0]], " minus ".join(run_label(*run.split(", ", 1)) for run in found[0])
        source = f"{record.about.profile}, human labels, {runs}"
        return Evidence(test["difference"], test["low"], test["high"], test["rows"], source)


def _run_versions(run: str) -> list[str]:
    detector, comma, variant = run.partition(",")
    return [name + comma + variant for name in versions(detector)]


@dataclass(frozen=True)
class StudyClaim:
    """The statement that a gap is above the `bar`, or that each of several is. With none, it stays open."""

    text: str
    measure: str
    gaps: Gap | DetectorGap | list[Gap | DetectorGap]
    published: float | None = None
    bar: float = 0.0

    def evidence(self, records: Sequence[Record]) -> Evidence:
        """Each gap comes from the first record that has it."""
        gaps = self.gaps if isinstance(self.gaps, list) else [self.gaps]
        return weakest([_first_measured(gap, tuple(records)) for gap in gaps], self.bar)


@lru_cache(256)
def _first_measured(gap: Gap | DetectorGap, records: tuple[Record, ...]) -> Evidence:
    return next((evidence for record in records if (evidence := gap.measure(record)).rows), Evidence())


def weakest(rivals: Sequence[Evidence], bar: float = 0.0) -> Evidence:
    """For a claim on several gaps: a clear defeat, or else a missing measurement, or else the least certain victory."""
    return min(rivals, key=lambda each: (not each.high < bar, each.rows > 0, each.low), default=Evidence())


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
        cells["Ours"] = signed(claim["ours"], claim["low"], claim["high"]) if claim["rows"] else "none"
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
