import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capelab.report.claims import Evidence, System, difference, verdict, weakest
from capelab.report.comparisons import compare, examples, pick, side_by_side
from capelab.seeds import over_seeds, seeds_side_by_side
from capelab.common.stats import mean_interval, paired_difference, randomization_test
from capelab.report.published import beside_published


def rows(system, alpha=math.nan, **metrics):
    frame = pd.DataFrame(metrics)
    return frame.assign(split="test", system=system, alpha=alpha, variant=None, id=[f"a{i}" for i in frame.index])


def test_the_interval_of_a_mean_is_close_to_the_normal_one():
    values = np.random.default_rng(1).normal(size=400)
    half = 1.96 * values.std() / 20
    assert mean_interval(values) == pytest.approx([values.mean() + side * half for side in (0, -1, 1)], abs=0.006)


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=30), st.floats(-5, 5))
def test_pairing_removes_the_articles_own_spread(base, shift):
    assert paired_difference(np.add(base, shift), base, resamples=50) == pytest.approx([shift] * 3, abs=1e-9)
    assert randomization_test(base, base, resamples=50) == 1


def test_randomization_approaches_the_exact_p():
    assert randomization_test([2, 1, -1, 4], [0, 0, 0, 0]) == pytest.approx(6 / 16, abs=0.015)


def test_a_comparison_pairs_by_id_and_leaves_gaps_out_of_their_own_mean():
    base, cape = (
        rows("base", rouge1=[0.1, 0.5, 0.9], cover=[0, 1, math.nan]),
        rows("cape_pp", 1, rouge1=[0.2, 0.6, 1], cover=1),
    )
    table = compare(pd.concat([cape[::-1], base]), ["rouge1", "cover"])
    assert pick(table, "cape_pp", "rouge1")[["change", "change_low", "change_high"]].tolist() == pytest.approx([10] * 3)
    assert pick(table, "base", "cover")[["n", "mean"]].tolist() == [2, 50]
    with pytest.raises(ValueError, match="same articles"):
        compare(pd.concat([base, cape[:2]]), ["rouge1"])


def test_thresholds_are_compared_in_the_order_of_their_numbers():
    anti = [rows("anti_d", rouge1=[0.1, 0.2]).assign(variant=f"errors>={count}") for count in (10, 2, 15, 5)]
    table = compare(pd.concat([rows("base", rouge1=[0.1, 0.2]), *anti]), ["rouge1"])
    assert table["variant"].dropna().tolist() == ["errors>=2", "errors>=5", "errors>=10", "errors>=15"]


def test_published_values_match_on_alpha_and_a_circular_metric_is_marked():
    scores = {"entity_precision": [0.5, 1.0], "rouge1": [0.2, 0.3]}
    results = pd.concat([rows("base", **scores), rows("cape_dp", 0.6, **scores), rows("cape_dp", 1.0, **scores)])
    table = beside_published(compare(results, list(scores)), "cape_table_2", "xsum")
    assert table.loc[table["metric"] == "entity_precision", "published"].tolist() == [63.82, 68.24, 74.30]
    assert side_by_side(table)["CaPE_DP, α = 1"].str.endswith("†").tolist() == [True, False]


def test_examples_follow_their_rule():
    base = rows("base", entity_precision=[0.5, 0.5, 0.5, 1, 0.5], entity_recall=0.5)
    cape = rows("cape_pp", 1, entity_precision=[1, 1, math.nan, 0, 0.7], entity_recall=[0.5, 0, 0, 0.5, 1])
    expected = {"removed": ["a1", "a2"], "replaced": ["a0"], "introduced": ["a3"]}
    assert examples(pd.concat([base, cape]), "cape_pp") == expected


@pytest.mark.parametrize(
    ("low", "high", "bar", "expected"),
    [(1, 2, 0, "reproduced"), (0, 2, 0, "too little data"), (-3, -1, 0, "not reproduced"), (-1, 1, -2, "reproduced")],
)
def test_verdicts(low, high, bar, expected):
    assert verdict(Evidence(low=low, high=high), bar) == expected


def test_seeds_are_averaged_and_a_missing_one_leaves_the_claim_open():
    first = rows("cape_pp", 1, rouge1=[0.3, 0.5])
    again = rows("cape_pp", 1, rouge1=[0.6, math.nan]).assign(variant="seed=1")
    once = rows("cape_dd", 1, rouge1=[0.9, 0.9])
    saved = pd.concat([rows("base", rouge1=[0.2, 0.4]), first, again, once])
    sides = {"p": saved}, "test", "rouge1", System("cape_pp", 1), System("base")
    found = difference(*sides, seeds=[1])
    assert (found.ours, found.rows, found.source) == (pytest.approx(20), 2, "p, test, 2 seeds")
    assert difference(*sides, seeds=[1, 2]).rows == 0
    spread = seeds_side_by_side(over_seeds(compare(saved, ["rouge1"])))
    assert spread.to_dict() == {"CaPE_PP, α = 1, 2 seeds": {"ROUGE-1": "+20.0 (+10.0 to +30.0)"}}


def test_a_claim_takes_the_first_profile_that_has_its_systems_and_is_open_without_one():
    base = rows("base", rouge1=[0.2, 0.4])
    both = pd.concat([base, rows("cape_pp", 0.4, rouge1=[0.23, 0.43]), rows("cape_pp", 1, rouge1=[0, 0])])
    results, chosen = {"large": base, "small": both}, System("cape_pp", "chosen")
    found = difference(results, "test", "rouge1", chosen, System("base"), relative=True)
    assert (found.ours, found.rows, found.source) == (pytest.approx(10), 2, "small, test")
    missing = difference(results, "test", "cover", chosen, System("base"))
    assert [verdict(evidence) for evidence in (missing, weakest(found, missing))] == ["too little data"] * 2
    assert verdict(weakest(found, Evidence(0, -9, 9, 2), Evidence(-2, -3, -1, 2))) == "not reproduced"
