import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capelab.common.errors import StudyError
from capelab.common.stats import adjusted_values, mean_intervals, randomization_tests
from capelab.report.course import EXHIBITS
from capelab.report.evidence.comparisons import compare, kinds_of_change, measured, named
from capelab.report.evidence.draws import over_draws
from capelab.report.published import beside_published
from capelab.report.views import effect, side_by_side
from capelab.study import records
from capelab.study.drawing import open_record
from capelab.study.profile import load_profile


def test_the_interval_of_a_mean_is_close_to_the_normal_one():
    values = np.random.default_rng(1).normal(size=400)
    half = 1.96 * values.std() / 20
    assert mean_intervals(values)[0] == pytest.approx([values.mean() + side * half for side in (0, -1, 1)], abs=0.006)


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=30))
def test_a_row_gets_the_same_figures_alone_and_among_others(values):
    others = [np.ones(len(values)), values, np.full(len(values), np.nan)]
    assert mean_intervals(others, resamples=50)[1] == pytest.approx(mean_intervals(values, resamples=50)[0], abs=1e-9)
    assert randomization_tests(others, resamples=50)[1] == randomization_tests(values, resamples=50)[0]


def test_randomization_approaches_the_exact_p():
    exact = [6 / 16, 1, math.nan]
    found = randomization_tests([[2, 1, -1, 4, math.nan], [0] * 5, [math.nan] * 5])
    assert found == pytest.approx(exact, abs=0.015, nan_ok=True)


def test_a_comparison_pairs_by_id(rows):
    base, cape = rows("base", rouge1=[0.1, 0.5, 0.9]), rows("cape_pp", 1, rouge1=[0.2, 0.6, 1])
    found = effect(compare(pd.concat([cape[::-1], base]), ["rouge1"]), "cape_pp", "rouge1")
    assert found == pytest.approx((10, 10, 10, 3, "points"))
    for broken in ([base, cape, cape], [cape]):
        with pytest.raises(StudyError, match="needs a base to be compared with, and one row for each article"):
            compare(pd.concat(broken), ["rouge1"])


def test_a_system_is_compared_on_the_articles_that_it_shares_with_its_base(rows):
    base, mine = rows("base", rouge1=[0.1, 0.5, 0.9]), rows("mine", rouge1=[0.0, 0.6, 1.0, 0.0])[1:]
    found = compare(pd.concat([base, mine]), ["rouge1"]).set_index("system")
    assert found.loc["mine", ["n", "mean", "paired_n", "change"]].tolist() == pytest.approx([2, 80, 2, 10])
    assert found.loc["base", ["n", "mean"]].tolist() == pytest.approx([3, 50])


def test_any_column_of_scores_is_a_measure_and_only_shares_become_points(rows):
    scores = {"stars": [1, 5], "passed": [True, False], "length": [1, 1], "rouge1": [0.1, 0.3], "unread": math.nan}
    base = rows("base", **scores, inference_seconds=1.0, summary="A bridge closed.")
    assert measured(base) == ["rouge1", "length", "stars", "passed"]
    assert compare(base, measured(base))["mean"].tolist() == pytest.approx([20, 1, 3, 50])


def test_the_adjusted_values_are_the_jackknife_of_the_regressions_intercept():
    random = np.random.default_rng(0)
    x = random.normal(2, size=(40, 2))
    y = 3 + x @ [1, -2] + random.normal(size=40)

    def intercept(kept):
        return np.linalg.lstsq(np.c_[np.ones(40), x][kept], y[kept], rcond=None)[0][0]

    left_out = np.array([intercept(np.arange(40) != each) for each in range(40)])
    values = adjusted_values([*y, math.nan], np.c_[[*x, [9, 9]], np.zeros(41)])
    assert math.isnan(values[-1]) and values[:-1].mean() == pytest.approx(intercept(slice(None)))
    assert values[:-1].std() == pytest.approx(39 * left_out.std())


@pytest.mark.parametrize(("values", "covariates"), [([1, 2, 3], [4, 4, 4]), ([1, 2], [0, 1]), ([math.nan], [1])])
def test_an_intercept_that_the_data_cannot_give_is_unknown(values, covariates):
    assert np.isnan(adjusted_values(values, covariates)).all()


def test_a_change_uses_only_the_articles_with_both_scores_and_says_how_many(rows):
    base = rows("base", entity_precision=[0.5, 0.7, 0, math.nan], rouge1=0)
    cape = rows("cape_pp", 1, entity_precision=[0.6, 0.8, math.nan, 1], rouge1=0)
    table = compare(pd.concat([base, cape]), ["entity_precision", "rouge1"])
    assert table.query("metric == 'entity_precision'")[["n", "mean"]].to_numpy().tolist() == [[3, 40], [3, 80]]
    assert str(effect(table, "cape_pp", "entity_precision")) == "+10.0 points (95% interval +10.0 to +10.0, n = 2)"
    assert side_by_side(table).loc["Entity precision"].iloc[:, 1].to_dict() == {
        "mean": "80.0",
        "change [95% interval]": "+10.0\xa0[+10.0,\xa0+10.0]",
        "articles compared": "2",
    }


def test_the_recorded_gain_of_cape_dp_is_over_the_shared_articles(root):
    table = pd.read_csv(root / "figures/xsum-cpu/cape_table_2.csv")
    row = table.query("system == 'cape_dp' and alpha == 1 and metric == 'entity_precision'").iloc[0]
    saved = records.read(root / "data/results/xsum-cpu", "summaries").query("split == 'test' and variant == ''")
    saved = saved.query("system == 'base' or (system == 'cape_dp' and alpha == 1)")
    both = 100 * saved.pivot(index="id", columns="system", values="entity_precision")
    shared = both.dropna()
    assert row["paired_n"] == len(shared) < both.count().min()
    assert row["change"] == pytest.approx(shared["cape_dp"].mean() - shared["base"].mean(), abs=1e-3)
    assert row["change"] != pytest.approx(both["cape_dp"].mean() - both["base"].mean(), abs=0.01)


def test_an_undefined_change_is_said_in_words(rows):
    table = compare(pd.concat([rows("base", cover=[0.5]), rows("cape_pp", 1, cover=[math.nan])]), ["cover"])
    found = effect(table, "cape_pp", "cover")
    assert "nan" not in f"{found} {found.direction} {side_by_side(table).to_dict()}"
    assert "no article has a score for both" in str(found)


def test_thresholds_are_compared_in_the_order_of_their_numbers_and_a_new_system_comes_last(rows):
    anti = [rows("anti_d", rouge1=[0.1, 0.2]).assign(variant=f"errors>={count}") for count in (10, 2, 15, 5)]
    mine = named({"a_new_one": rows("", rouge1=[0, 0])})
    table = compare(pd.concat([mine, rows("base", rouge1=[0.1, 0.2]), *anti]), ["rouge1"])
    assert table["variant"].tolist() == ["", "errors>=2", "errors>=5", "errors>=10", "errors>=15", ""]
    assert side_by_side(table).columns[-1] == "a_new_one"


def test_published_values_match_on_alpha_and_a_circular_metric_is_marked(rows):
    scores = {"entity_precision": [0.5, 1.0], "rouge1": [0.2, 0.3], "dae_summary": [0, 1]}
    cape = pd.concat([rows("cape_dp", 0.6, **scores), rows("cape_dp", 1.0, **scores)])
    results = pd.concat([rows("base", **scores), cape.assign(chosen_by="dae entity_precision")])
    about = open_record(Path(), "xsum-cpu", load_profile("xsum-cpu").settings).about
    table = beside_published(compare(results, list(scores)), "cape_table_2", about)
    assert table.loc[table["metric"] == "entity_precision", "published"].tolist() == [63.82, 68.24, 74.30]
    assert side_by_side(table)["CaPE_DP, α = 1"][:, "mean"].str.endswith("†").tolist() == [True, False, True]


def test_examples_follow_their_rule(rows):
    base = rows("base", entity_precision=[0.5, 0.5, 0.5, 1, 0.5], entity_recall=0.5)
    cape = rows("cape_pp", 1, entity_precision=[1, 1, math.nan, 0, 0.7], entity_recall=[0.5, 0, 0, 0.5, 1])
    assert kinds_of_change(base, cape) == {"removed": ["a1", "a2"], "replaced": ["a0"], "introduced": ["a3"]}
    judged = cape.assign(dae_summary=[0, 0, 1, 0, 1])
    assert kinds_of_change(base, judged) == {"removed": ["a2"], "replaced": [], "introduced": ["a3"]}


def test_the_spread_over_draws_covers_only_systems_that_were_trained_again(rows):
    again = rows("cape_pp", 1, rouge1=[0.5, 0.7]).assign(variant="draw=2")
    others = rows("base", rouge1=[0.2, 0.4]), rows("cape_pp", 1, rouge1=[0.3, 0.5]), rows("cape_dd", 1, rouge1=[1, 1])
    spread = EXHIBITS["seeds"].view(over_draws(pd.concat([again, *others]), ["rouge1"]))
    # The standard error is 10 points, and Student's t for two values is 12.706.
    assert list(spread["ROUGE-1"]["CaPE_PP, α = 1, 2 draws"]) == ["+20.0 [-107.1, +147.1]", "+10.0 to +30.0"]


def test_a_system_with_no_alpha_has_its_draws_too(rows):
    draws = [rows("ensemble", rouge1=[0.3, 0.5]).assign(variant=variant) for variant in ("", "draw=1")]
    found = over_draws(pd.concat([rows("base", rouge1=[0.2, 0.4]), *draws]), ["rouge1"])
    assert found[["system", "trainings"]].to_numpy().tolist() == [["ensemble", "2 draws"]]


def test_a_systems_interval_over_draws_is_its_own_whatever_its_siblings_do(rows):
    def drawn(name, *scores):
        return [rows(name, 1, rouge1=[x] * 2).assign(variant=f"draw={n}" if n else "") for n, x in enumerate(scores)]

    every = [rows("base", rouge1=[0.3] * 2), *drawn("cape_pp", 0.39, 0.4, 0.41), *drawn("cape_dd", 0.3, 0.4, 0.5)]
    found = over_draws(pd.concat(every), ["rouge1"]).set_index("system")["change_high"] - 10
    assert found.to_dict() == pytest.approx({"cape_pp": 4.303 / 3**0.5, "cape_dd": 43.03 / 3**0.5}, rel=1e-3)


def test_no_recorded_table_is_shown_with_a_stored_name_or_a_p_of_zero(root):
    tables = [each for each in EXHIBITS.values() if each.view and "xsum-cpu" in each.recorded]
    shown = [each.view(each.read(root / "figures" / "xsum-cpu")).to_csv() for each in tables]
    assert len(shown) > 20
    assert re.findall(r"\b[a-z]+_[a-z_]+\b|,of,|\b0\.000\b|\bnan\b", "\n".join(shown)) == []


def test_examples_come_from_the_articles_that_both_systems_have(rows):
    base = rows("base", entity_precision=[0.5, 0.5, 0.5], entity_recall=0.5)
    cape = rows("cape_pp", 1, entity_precision=[1, 1], entity_recall=0.5)[::-1]
    assert kinds_of_change(base, cape) == {"removed": [], "replaced": ["a0", "a1"], "introduced": []}


def test_two_systems_under_one_name_are_asked_to_take_two(rows):
    both = [rows("unnamed", rouge1=[score]) for score in (0.2, 0.3)]
    with pytest.raises(StudyError, match="give each a name of its own"):
        compare(pd.concat([rows("base", rouge1=[0.1]), *both]), ["rouge1"])
