"""The detector benchmark: which rows a detector scores, and what its scores come to."""

import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from capelab.common.errors import StudyError
from capelab.common.sections import Count, Section
from capelab.data.labelled import stratified, unseen
from capelab.detectors.base import Detector, as_pairs
from capelab.detectors.cover.score import THRESHOLD
from capelab.detectors.measuring.evaluation import evaluate, evaluate_verdicts, paired_test

RUN = ["detector", "variant"]  # together they name a run


def run_name(detector: str, variant: str) -> str:
    return f"{detector}, {variant}" if variant else detector


@dataclass(frozen=True, eq=False)
class Run:
    """One detector, with one choice of options, on some labelled rows. A profile asks for runs by their `part`."""

    part: str
    detector: str
    rows: pd.DataFrame = field(repr=False)
    variant: str = ""
    options: dict[str, Any] = field(default_factory=dict)

    def score(self, detector: Detector) -> pd.DataFrame:
        if self.rows.empty:
            raise StudyError(f"The part {self.part} needs a profile that lists it, and has benchmark.data: human.")
        scored = self.rows.assign(detector=self.detector, variant=self.variant)
        return scored[[*RUN, "dataset", "split", "id"]].assign(score=detector.score(as_pairs(self.rows)))


class Sizes(Section):
    """Rows per set: for the cheap detectors, for the costly ones, for SummaC's own comparisons, cover and timing."""

    test_rows: Count | None = None
    validation_rows: Count = 200
    costly_rows: Annotated[int, Field(ge=2)] = 80
    costly_validation_rows: Annotated[int, Field(ge=2)] = 40
    summac_rows: Annotated[int, Field(ge=0)] = 0
    cover_rows: Count = 300
    timed_rows: Count = 2
    costly_llm_rows: Annotated[int, Field(ge=2)] = 50
    summedits_rows: Count | None = 150  # per domain


class Benchmark:
    """Seeded samples of labelled rows. `trained_on` holds the ids of the articles that a detector has learned from."""

    def __init__(self, labelled: pd.DataFrame, trained_on: Collection[str], sizes: Sizes, seed: int) -> None:
        if not (in_benchmark := labelled["dataset"] != "cliff").any():
            raise StudyError(
                "Notebook 07 needs at least one of its six labelled sets. Get them with `capelab fetch --data DIR` "
                "and pass --data DIR, or leave the detector study out with --set cape_only=true."
            )
        self.labelled = labelled[in_benchmark].assign(doc_id=labelled["article"])
        self.unseen = self.labelled[self.labelled["id"].isin(unseen(labelled, trained_on)["id"])]

        def draw(rows: pd.DataFrame, **per_set: int | None) -> pd.DataFrame:
            return pd.concat(stratified(rows[rows["split"] == split], size, seed) for split, size in per_set.items())

        self.everything = draw(self.labelled, validation=sizes.validation_rows, test=sizes.test_rows)
        self.sample = draw(self.unseen, validation=sizes.costly_validation_rows, test=sizes.costly_rows)
        self.test_sample = self.sample[self.sample["split"] == "test"]
        self.wider_sample = pd.concat([self.sample, draw(self.labelled, test=sizes.summac_rows)]).drop_duplicates("id")
        self.cover_sample = pd.concat([self.sample, draw(self.labelled, test=sizes.cover_rows)]).drop_duplicates("id")
        self.timed = stratified(self.test_sample, sizes.timed_rows, seed)

    def seconds(self, detector: Detector) -> float:
        """The time that a detector takes per summary, once its weights have loaded."""
        detector.score([("The weights load before the clock starts.", "The clock starts in London.")])
        began = time.perf_counter()
        detector.score(as_pairs(self.timed))
        return (time.perf_counter() - began) / len(self.timed)

    def aggregate(self, scores: pd.DataFrame, compared: Iterable[tuple[str, str]]) -> dict[str, pd.DataFrame]:
        """All that the tables need of the scores and the labels, in a form that holds no label."""
        labels = self.labelled.reindex(columns=["id", "doc_id", "label", "label_inaccuracy"])
        scored = scores.merge(labels, on="id")
        main = scored[scored["variant"] == ""]
        scopes = {"all": main, "sample": scored[scored["id"].isin(self.sample["id"])]}
        if main["label_inaccuracy"].notna().any():
            scopes["inaccuracy"] = main.assign(label=main["label_inaccuracy"].fillna(main["label"]).astype(int))
        figures = [
            _with_a_mean(evaluate(own)).assign(detector=detector, variant=variant, scope=scope)
            for scope, rows in scopes.items()
            for (detector, variant), own in rows.groupby(RUN, sort=False)
        ]
        table = pd.concat([*figures, *_judges_on_xsum(scored)] or [pd.DataFrame(columns=[*RUN, "scope"])])
        sets = self.labelled.groupby(["dataset", "split"], sort=False).agg(
            rows=("id", "size"), articles=("doc_id", "nunique"), consistent=("label", "sum")
        )
        return {
            "detector_sets": sets.reset_index(),
            "detector_figures": table.set_index(RUN).reset_index(),
            "detector_tests": _paired_tests(scored, compared),
        }


class LlmBenchmark:
    """The test rows of the sets with LLMs' summaries. Their runs have the variant `llm`."""

    def __init__(self, labelled: pd.DataFrame, sizes: Sizes, seed: int) -> None:
        self.labelled = labelled
        is_edit = labelled["dataset"] == "summedits"
        by_domain = stratified(labelled[is_edit].assign(dataset=labelled["origin"]), sizes.summedits_rows, seed)
        self.everything = stratified(labelled[~is_edit | labelled["id"].isin(by_domain["id"])], sizes.test_rows, seed)
        self.cover_sample = stratified(self.everything, sizes.cover_rows, seed)
        self.sample = stratified(self.everything, sizes.costly_llm_rows, seed)

    def aggregate(self, scores: pd.DataFrame, compared: Iterable[tuple[str, str]]) -> dict[str, pd.DataFrame]:
        """As for the six sets, and with cover's verdicts at the threshold that it ships with."""
        scored = scores[scores["variant"] == "llm"].merge(self.labelled[["id", "doc_id", "label"]], on="id")
        if scored.empty:
            return {}
        scored = scored.assign(variant="")
        main = scored[scored["id"].isin(self.cover_sample["id"])]
        on_all = main[main.groupby("detector")["id"].transform("size") == len(self.cover_sample)]
        figures = []
        for scope, rows in {"all": on_all, "sample": scored[scored["id"].isin(self.sample["id"])]}.items():
            for detector, own in rows.groupby("detector", sort=False):
                tables = [evaluate(own).query("measure == 'auc'")]
                if detector.startswith("cover"):
                    tables.append(_with_a_mean(evaluate_verdicts(own, THRESHOLD)))
                figures.append(pd.concat(tables).assign(detector=detector, scope=scope))
        tests = _paired_tests(scored, compared).query("measure == 'auc'")
        return {"detector_llm_figures": pd.concat(figures), "detector_llm_tests": tests}


def _with_a_mean(table: pd.DataFrame) -> pd.DataFrame:
    """With only one data set, its figures also stand as the mean."""
    return table if table["dataset"].nunique() > 1 else pd.concat([table, table.assign(dataset="mean")])


def _judges_on_xsum(scored: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The errors of CaPE's judges on XSumFaith, at the cuts at which they pass a summary. One with no entity passes."""
    cuts = {"entities": 0.999, "dae": 0.5, "cover": THRESHOLD}
    as_in_a_study = scored["variant"] == scored["detector"].map({"cover": "passes=1"}).fillna("")
    for detector, rows in scored[as_in_a_study & (scored["dataset"] == "xsumfaith")].groupby("detector", sort=False):
        if detector in cuts:
            table = evaluate_verdicts(rows.fillna({"score": 1}) if detector == "entities" else rows, cuts[detector])
            yield table.assign(detector=detector, variant="", scope="verdicts")


def _paired_tests(scored: pd.DataFrame, compared: Iterable[tuple[str, str]]) -> pd.DataFrame:
    """First minus second, for each pair of runs that both have scores, on the rows that they share."""
    runs = {run_name(*key): rows for key, rows in scored.groupby(RUN)}
    columns = ["first", "second", "measure", "rows", "difference", "low", "high", "p"]
    tests = [
        paired_test(runs[first], runs[second]).assign(first=first, second=second)
        for first, second in compared
        if first in runs and second in runs
    ]
    return pd.concat(tests, ignore_index=True)[columns] if tests else pd.DataFrame(columns=columns)
