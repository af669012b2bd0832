import math

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capelab.cape.select import select_clean, select_noisy
from capelab.cape.sweep import Choice, Sweep, choose_alpha

SCORES = pd.Series([1.0, 0.2, math.nan, 0.5, 1.0, 0.0], list("abcdef"))


def test_thresholds_are_inclusive_and_an_unscored_pair_joins_neither_side():
    assert list(select_clean(SCORES, 1.0)) == ["a", "e"]
    assert list(select_noisy(SCORES, 0.2)) == ["b", "f"]
    assert list(select_noisy(SCORES, 0.2, share=1.0)) == ["a", "b", "d", "e", "f"]


@given(st.lists(st.floats(0, 1), min_size=1), st.floats(0, 1))
def test_a_share_takes_the_best_and_the_right_number(values, share):
    scores = pd.Series(values)
    chosen = select_clean(scores, 1.0, share)
    assert len(chosen) == math.floor(share * len(values) + 1e-9)
    assert all(kept >= left for kept in scores[chosen] for left in scores.drop(chosen))


@pytest.mark.parametrize(
    ("rouge", "recall", "expected"),
    [
        ([100, 99.1, 98.9], [50, 50, 50], Choice(0.6, "rule")),
        ([100, 100, 100], [50, 49.4, 49.4], Choice(0.2, "rule")),
        ([90, 90, 100], [50, 50, 50], Choice(1.0, "rule")),
        ([98, 98, 98], [50, 50, 50], Choice(0.2, "fallback")),
    ],
)
def test_the_rule_for_alpha(rouge, recall, expected):
    swept = pd.DataFrame({"alpha": [0.2, 0.6, 1.0], "rouge1": rouge, "entity_recall": recall})
    assert choose_alpha(swept, pd.DataFrame({"rouge1": [100], "entity_recall": [50]}), Sweep()) == expected


@pytest.mark.parametrize(
    "too_far", [{"length": 17}, {"coverage": 0.17}, {"bigrams_copied": 0.54}, {"describing": 0.36}]
)
def test_without_references_no_alpha_wins_by_saying_less_by_quoting_or_by_describing(too_far):
    base = {"length": 20, "coverage": 0.2, "bigrams_copied": 0.5, "describing": 0.3, "rouge1": float("nan")}
    within = {"length": 18.5, "coverage": 0.185, "bigrams_copied": 0.52, "describing": 0.34}
    swept = pd.DataFrame([base | within | {"alpha": 0.5}, base | too_far | {"alpha": 1.0}])
    assert choose_alpha(swept, pd.DataFrame([base]), Sweep()) == Choice(0.5, "rule")
