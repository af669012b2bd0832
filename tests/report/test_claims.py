import math
import re
from dataclasses import replace

import pandas as pd
import pytest

from capelab.report.course import EXHIBITS
from capelab.report.evidence.claims import (
    DetectorGap,
    Evidence,
    Gap,
    StudyClaim,
    System,
    definitions,
    readable,
    verdict,
    weakest,
    with_verdicts,
)
from capelab.report.evidence.headline import agreement
from capelab.report.record import Record
from capelab.study import records
from capelab.study.drawing import open_record, saved_record
from capelab.study.profile import load_profile
from capelab.study.settings import Profile

BASE, AT_1 = System("base"), System("cape_pp", 1)


@pytest.fixture
def record(tmp_path):
    def make(*frames, name="p", human_labels=True, **tables):
        about = replace(open_record(tmp_path, name, Profile()).about, human_labels=human_labels)
        return Record(about, ({"summaries": pd.concat(frames)} if frames else tables).get)

    return make


def measure(gap, *records):
    return StudyClaim("", "", gap).evidence(records)


@pytest.mark.parametrize(
    ("low", "high", "bar", "expected"),
    [(1, 2, 0, "reproduced"), (0, 2, 0, "too little data"), (-3, -1, 0, "not reproduced"), (-1, 1, -2, "reproduced")],
)
def test_verdicts(low, high, bar, expected):
    assert verdict(Evidence(low=low, high=high), bar) == expected


def test_the_weakest_comparison_decides_and_a_missing_one_leaves_the_claim_open():
    won, unclear, lost = Evidence(5, 3, 7, 2), Evidence(0, -9, 9, 2), Evidence(-2, -3, -1, 2)
    assert [weakest(rivals) for rivals in ([won, unclear], [won, unclear, lost])] == [unclear, lost]
    assert verdict(weakest([won, Evidence()])) == verdict(weakest([])) == "too little data"
    assert weakest([Evidence(), lost]) == lost


@pytest.mark.parametrize(("variant", "source"), [("draw=2", "2 draws"), ("seed=1", "2 seeds")])
def test_trainings_are_averaged_over_the_articles_with_both_scores(rows, record, variant, source):
    again = rows("cape_pp", 1, rouge1=[0.5, math.nan, 1]).assign(variant=variant)
    saved = record(rows("base", rouge1=[0.2, 0.4, math.nan]), rows("cape_pp", 1, rouge1=[0.3, 0.6, 1]), again)
    found = measure(Gap("test", "rouge1", AT_1, BASE), saved)
    assert (found.ours, found.rows, found.source) == (
        pytest.approx((15 + 30) / 2),
        2,
        f"p, test, ROUGE-1: CaPE_PP, α = 1 ({source}) minus Base",
    )


def test_draws_meet_their_like_at_the_chosen_alpha_and_outrank_seeds(rows, record):
    def system(name, alpha, score, variant=""):
        return rows(name, alpha, rouge1=[score] * 2).assign(variant=variant)

    ours = system("cape_pp", 0.5, 0.3).assign(chosen="rule"), system("cape_pp", 0.5, 0.5, "draw=2")
    theirs = system("cape_dd", 1, 0.2), system("cape_dd", 1, 0.4, "draw=2")
    strays = system("cape_pp", 1, 0.9, "draw=2"), system("cape_pp", 0.5, 0.9, "seed=1")
    saved = record(system("base", math.nan, 0), *ours, *theirs, *strays)
    found = measure(Gap("test", "rouge1", System("cape_pp", "chosen"), System("cape_dd", 1)), saved)
    assert found.ours == pytest.approx(10) and found.source.count("(2 draws)") == 2


def test_a_judge_that_read_only_some_draws_gives_no_verdict(rows, record):
    scores = {"rouge1": [0.3, 0.4], "mnli": [0.5, 0.6]}
    again = rows("cape_pp", 1, rouge1=[0.5, 0.6]).assign(variant="draw=1")
    saved = record(rows("base", **scores), rows("cape_pp", 1, **scores), rows("ensemble", **scores), again)
    assert measure(Gap("test", "mnli", AT_1, BASE), saved) == Evidence()
    found = measure(Gap("test", "rouge1", AT_1, System("ensemble")), saved)
    assert found.ours == pytest.approx(10) and found.source.endswith("(2 draws) minus Ensemble (1 training)")


def test_lucky_draws_and_a_single_training_take_the_spread_of_their_siblings(rows, record):
    def drawn(name, *scores):
        return [
            rows(name, 1, rouge1=[score] * 2).assign(variant=f"draw={n}" if n else "") for n, score in enumerate(scores)
        ]

    saved = record(
        rows("base", rouge1=[0.3] * 2),
        *drawn("cape_pp", 0.4, 0.4, 0.4),
        *drawn("cape_dd", 0.3, 0.4, 0.5),
        *drawn("cape_ss", 0.4),
    )
    lucky, single, wide = (
        measure(Gap("test", "rouge1", System(f"cape_{name}"), BASE), saved) for name in ("pp", "ss", "dd")
    )
    # The pooled variance is 50, with four degrees of freedom. The widest keeps its own 100, with two.
    assert lucky.high - 10 == pytest.approx(2.776 * math.sqrt(50 / 3), rel=1e-3)
    assert single.high - 10 == pytest.approx(2.776 * math.sqrt(50), rel=1e-3)
    assert wide.high - 10 == pytest.approx(4.303 * math.sqrt(100 / 3), rel=1e-3)


def test_rivals_meet_at_equal_rouge_before_a_judge_that_chose_for_neither(rows, record):
    def system(name, alpha, rouge, score, chosen_by="entity_precision"):
        return rows(name, alpha, rouge1=[rouge], dae_summary=score, entity_precision=score).assign(chosen_by=chosen_by)

    ours = system("cape_pp", 0.2, 0.299, 0.55), system("cape_pp", 1, 0.25, 0.9)
    theirs = (
        system("pp", math.nan, 0.3, 0.52, ""),
        system("ensemble", math.nan, 0.32, 0.4, ""),
        system("pp_cc", math.nan, 0.32, 0.6, ""),
        system("expert_d", math.nan, 0.3, 0.5, "dae"),
    )
    saved = record(system("base", math.nan, 0.3, 0.5, ""), *ours, *theirs)
    gap = Gap("test", "dae_summary", System("cape_pp"), System("pp"), rivals=True)
    assert measure(gap, saved).ours == pytest.approx(3)
    assert measure(replace(gap, second=System("pp_cc")), saved).ours == pytest.approx(-5)  # it is ahead in both
    for unfair in ({"metric": "entity_precision"}, {"second": System("ensemble")}, {"second": System("expert_d")}):
        assert measure(replace(gap, **unfair), saved) == Evidence()


def test_a_control_of_another_rank_or_a_study_without_the_needed_judge_gives_no_evidence(rows, record):
    saved = record(
        rows("base", rouge1=[0.2]),
        *(rows(name, 1, rouge1=[0.3]) for name in ("cape_pp", "cape_lean", "random_control")),
    )

    def measured(gap, **about):
        return measure(gap, Record(replace(saved.about, **about), saved.read)).rows

    gaps = [Gap("test", "rouge1", System(name, 1), System("random_control", 1)) for name in ("cape_pp", "cape_lean")]
    assert [[measured(gap, variants=[first]) for gap in gaps] for first in ("pp", "lean")] == [[1, 0], [0, 1]]
    gap = Gap("test", "rouge1", AT_1, BASE, also_needed="cover")
    assert [measured(gap, judges=judges) for judges in (["dae"], ["dae", "cover"])] == [0, 1]


def test_a_claim_is_measured_on_its_own_corpus_and_by_the_judges_of_table_3(rows, record):
    xsum = record(rows("base", rouge1=[0.2]), rows("cape_pp", 1, rouge1=[0.3]))
    tables = {
        "summaries": xsum.table("summaries"),
        "table_3": pd.concat([rows("base", mnli=[0.5]), rows("cape_pp", 1, mnli=[0.7])]),
    }
    cnndm = Record(replace(xsum.about, corpus="cnndm", profile="c"), tables.get)
    assert measure(Gap("test", "rouge1", AT_1, BASE), cnndm, xsum).source.startswith("p, ")
    assert measure(Gap("test", "mnli", AT_1, BASE, corpus="cnndm"), xsum, cnndm).ours == pytest.approx(20)


@pytest.mark.parametrize("metric", ["entity_precision", "dae_summary", "cover"])
def test_no_recorded_random_contrast_gains_beyond_copying_and_style(root, metric):
    saved = saved_record(root / "data" / "results" / "xsum-cpu", "06")
    for draw in ("draw=1", "draw=2"):
        rows = saved.split("test").query(f"system == 'base' or (system == 'random_control' and variant == '{draw}')")
        alone = Record(saved.about, {"summaries": rows.assign(variant="")}.get)
        found = measure(Gap("test", metric, System("random_control"), BASE, beyond_copying=True), alone)
        assert found.rows and found.low < 0


def test_an_open_claim_says_how_much_data_would_decide_it(rows, record):
    def judged(articles):
        saved = record(rows("base", rouge1=[0.5] * articles), rows("cape_pp", 1, rouge1=[0.61, 0.41] * (articles // 2)))
        return with_verdicts([StudyClaim("It gains", "ROUGE-1", Gap("test", "rouge1", AT_1, BASE))], [saved])

    small = judged(100)  # the standard error is 1 point, as the gain is
    assert small.at[0, "growth_to_decide"] == pytest.approx(2.8**2, rel=0.1)
    assert re.fullmatch(
        r"too little data \(needs up to [89] times as much\)", readable(small).at["It gains", "Verdict"]
    )
    assert readable(judged(800)).at["It gains", "Verdict"] == "reproduced"


def test_added_copying_is_charged_and_less_copying_earns_nothing(rows, record):
    base = rows("base", consistent=[0.4] * 4, bigrams_copied=[0.2] * 4)
    mixed = rows("cape_pp", 1, consistent=[1, 0.4, 0.4, 0.4], bigrams_copied=[1, 0.2, 0.2, 0.2])
    gap = Gap("test", "consistent", AT_1, BASE)
    assert measure(gap, record(base, mixed)).ours == pytest.approx(15)
    assert measure(replace(gap, beyond_copying=True), record(base, mixed)).ours == pytest.approx(15 - 4 * 15)
    rewording = mixed.assign(bigrams_copied=0.1)
    assert measure(replace(gap, beyond_copying=True), record(base, rewording)).ours == pytest.approx(15)


def test_the_chosen_alpha_is_the_stored_one_from_the_first_profile_that_has_it(rows, record):
    base = rows("base", rouge1=[0.2, 0.4])
    chosen = rows("cape_pp", 1.5, rouge1=[0.23, 0.43]).assign(chosen="rule")
    records = record(base, name="large"), record(base, chosen, rows("cape_pp", 1, rouge1=[0, 0]), name="small")
    found = measure(Gap("test", "rouge1", System("cape_pp", "chosen"), BASE, relative=True), *records)
    assert (found.ours, found.rows, found.source[:11]) == (pytest.approx(10), 2, "small, test")
    assert measure(Gap("test", "cover", AT_1, BASE), *records) == Evidence()
    from_nothing = record(base.assign(rouge1=0.0), chosen)
    assert measure(Gap("test", "rouge1", System("cape_pp"), BASE, relative=True), from_nothing) == Evidence()


@pytest.mark.parametrize(
    ("sides", "points", "source"),
    [
        (("cape_ss", "base"), 1, "p, test"),
        (("base", "cape_ss"), -1, "p, test"),
        (("cape_pp", "base"), 5, "p, test"),
        (("cape_ss", "lead"), 13, "p, test"),
        (("cape_pp", "cape_ss"), math.nan, "no fair comparison"),
    ],
)
def test_each_side_is_measured_from_its_own_base(rows, record, sides, points, source):
    other = rows("base", rouge1=[0.32]).assign(variant="b"), rows("cape_ss", 1, rouge1=[0.33]).assign(baseline="b")
    saved = record(rows("base", rouge1=[0.3]), rows("cape_pp", 1, rouge1=[0.35]), rows("lead", rouge1=[0.2]), *other)
    found = measure(Gap("test", "rouge1", *map(System, sides)), saved)
    assert found.ours == pytest.approx(points, nan_ok=True) and found.source.startswith(source)


def test_a_gap_passes_over_the_model_that_cannot_test_it(rows, record):
    flan = record(rows("base", rouge1=[0.3]), rows("cape_pp", 1, rouge1=[0.4]))
    other = record(rows("base", rouge1=[0.3]), rows("cape_pp", 1, rouge1=[0.5]))
    other = replace(other, about=replace(other.about, model="facebook/bart-base"))
    gap = Gap("test", "rouge1", AT_1, BASE)
    assert measure(gap, flan, other).ours == pytest.approx(10)
    assert measure(replace(gap, not_with="flan-t5"), flan, other).ours == pytest.approx(20)


def test_models_are_compared_on_each_corpus_at_their_chosen_alphas_and_beside_the_paper(rows, record):
    chosen = rows("cape_pp", 0.6, rouge1=[0.35]).assign(chosen="rule")
    news = record(rows("base", rouge1=[0.3]), chosen, rows("cape_pp", 1, rouge1=[0.1]))
    xsum = replace(news, about=replace(news.about, corpus="xsum"))
    cnndm = replace(news, about=replace(news.about, corpus="cnndm", profile="q"))
    table = EXHIBITS["across_models"].make(replace(news, sources=lambda: [news, cnndm, xsum])).table
    assert table.query("metric == 'rouge1'")[["source", "alpha", "change"]].to_numpy().tolist() == [
        ["p, test, ROUGE-1: CaPE_PP, α = 0.6 (1 training) minus Base", 0.6, pytest.approx(5)],
        ["published", 0.4, pytest.approx(45.16 - 45.34)],
        ["q, test, ROUGE-1: CaPE_PP, α = 0.6 (1 training) minus Base", 0.6, pytest.approx(5)],
        ["published", 1.0, pytest.approx(43.62 - 44.05)],
    ]


def test_a_claim_about_detectors_rests_on_the_auc_and_on_human_labels(record):
    tests = pd.DataFrame({"measure": ["accuracy_test_fitted", "auc"], "difference": [9, 3], "low": 2, "high": 4})
    tests = tests.assign(first="summac-conv", second="summac-zs", rows=80)
    synthetic = record(name="own", human_labels=False, detector_tests=tests.assign(difference=50))
    found = measure(DetectorGap("summac-conv", "summac-zs"), synthetic, record(detector_tests=tests))
    assert found == Evidence(3, 2, 4, 80, "p, human labels, SummaC-Conv minus SummaC-ZS")


def test_a_replication_of_a_recorded_study_gives_its_own_verdicts(rows, tmp_path):
    def measured(metric):
        own = open_record(tmp_path, "xsum-cpu", load_profile("xsum-cpu").settings)
        return measure(Gap("test", metric, AT_1, BASE), *own.sources())

    before = measured("rouge1")
    assert (before.source.split()[0].rstrip(","), before.rows) == ("xsum-cpu", 926)
    assert "as recorded" not in before.source
    replication = pd.concat([rows("base", rouge1=[0.2]), rows("cape_pp", 1, rouge1=[0.7])])
    records.write(tmp_path, "summaries", replication.assign(**dict.fromkeys([*records.COSTS, "recipe"], 0), summary=""))
    records.write_manifest(tmp_path, {"stages": {}})
    assert measured("rouge1")[:4] == pytest.approx((50, 50, 50, 1))
    assert "as recorded" in measured("entity_precision").source


def test_saved_claims_are_measured_afresh(rows, record):
    claims = [StudyClaim("It gains", "ROUGE-1", [Gap("test", "rouge1", AT_1, BASE)], published=1.5, bar=-1)]
    source = record(rows("base", rouge1=[0.2]), rows("cape_pp", 1, rouge1=[0.3]))
    saved = replace(record(claims=definitions({"CaPE": claims})), sources=lambda: [source])
    (row,) = EXHIBITS["claims"].make(saved).to_dict("records")
    assert (row["verdict"], row["ours"], row["published"], row["bar"]) == ("reproduced", pytest.approx(10), 1.5, -1)


@pytest.mark.parametrize(
    ("change", "said"), [(7, "\nReproduced: "), (1, "Outside the recorded 95% interval: ROUGE-1.")]
)
def test_a_run_reproduces_the_record_only_within_its_interval(change, said):
    recorded = pd.DataFrame(
        {"system": ["cape_pp"], "metric": "rouge1", "change": 9, "change_low": 6, "change_high": 12}
    )
    assert said in agreement(recorded.assign(change=change), recorded)
