import math

import pandas as pd
import pytest
from pytest import approx
from scipy.stats import binom, binomtest

from capelab import ratings as rt
from capelab.common.errors import StudyError


def long(**votes):
    rows = [(name, f"r{at}", value) for name, given in votes.items() for at, value in enumerate(given)]
    return pd.DataFrame(rows, columns=["id", "rater", "value"])


def test_the_papers_counts():
    xsum = rt.sign_test(wins=19, ties=67, losses=14)
    assert round(xsum["p_value"], 2) == 0.49
    assert (xsum["articles"], xsum["win_rate"], xsum["tie_rate"], xsum["loss_rate"]) == (100, 0.19, 0.67, 0.14)
    assert rt.sign_test(wins=6, ties=92, losses=2)["p_value"] == approx(2 * (1 + 8 + 28) / 256)


def test_intervals_are_exact():
    result = rt.sign_test(wins=5, ties=0, losses=0)
    assert (result["win_low"], result["win_high"]) == approx((0.025**0.2, 1))
    assert (result["loss_low"], result["loss_high"]) == approx((0, 1 - 0.025**0.2))


def test_the_article_is_the_unit_and_identical_summaries_tie(packet):
    outcomes = rt.article_outcomes(long(**{"001": [1, 1, -1], "002": [0, 0, 1], "003": [-1, 0]}), packet)
    assert outcomes.dropna().to_dict() == {"001": 1, "002": 0, "003": -1, "005": 0, "006": 0}
    result = rt.tally(outcomes)
    assert [result[name] for name in ("wins", "ties", "losses", "unrated", "p_value")] == [1, 3, 1, 1, 1]


@pytest.mark.filterwarnings("error")
def test_everything_runs_quietly_before_anybody_has_rated(packet, tmp_path):
    ratings, _ = rt.read_ratings(tmp_path, packet)
    outcomes = rt.article_outcomes(ratings, packet)
    assert (rt.tally(outcomes)["ties"], rt.tally(outcomes)["unrated"]) == (2, 4)
    assert math.isnan(rt.krippendorff_alpha(ratings)["alpha"])
    assert rt.agreement_by_rater(ratings).empty
    assert rt.metric_agreement(outcomes, pd.DataFrame({"m": 1.0}, outcomes.index))["pairs"].tolist() == [0]


def test_power_by_hand():
    assert rt.sign_test_power(5, 1, 0) == 0  # five wins in five give p = 1/16
    assert rt.sign_test_power(6, 0.9, 0.1) == approx(0.9**6)
    assert rt.sign_test_power(7, 0, 0.5) == approx((7 + 1) / 128)
    assert rt.articles_needed(1, 0) == 6


def test_power_is_the_chance_that_the_sign_test_rejects():
    chance = sum(
        binom.pmf(wins + losses, 15, 0.7) * binom.pmf(wins, wins + losses, 0.6 / 0.7)
        for wins in range(1, 16)
        for losses in range(min(wins, 16 - wins))
        if rt.sign_test(wins=wins, ties=0, losses=losses)["p_value"] <= 0.05
    )
    assert rt.sign_test_power(15, 0.6, 0.1) == approx(chance)


@pytest.mark.parametrize("rates", [(0.7, 0.3), (0.1, 0.4)])
def test_articles_needed_is_the_smallest_that_has_the_power(rates):
    assert rt.articles_needed(*rates) == next(n for n in range(200) if rt.sign_test_power(n, *rates) >= 0.8)


def test_no_study_separates_equal_rates():
    assert rt.articles_needed(0.2, 0.2) is None


@pytest.mark.parametrize(
    "call",
    [
        lambda: rt.articles_needed(19, 14),
        lambda: rt.sign_test(wins=0.19, ties=0.67, losses=0.14),
        lambda: rt.krippendorff_alpha(pd.concat([long(a=[1, 1])] * 2)),
        lambda: rt.metric_agreement(pd.Series({"a": 1}), pd.DataFrame({"m": [0.5]})),
    ],
)
def test_mistaken_arguments_are_refused(call):
    with pytest.raises(StudyError):
        call()


@pytest.mark.filterwarnings("error")
def test_alpha_by_hand():
    nominal = rt.krippendorff_alpha(long(a=[1, 1], b=[1, 1], c=[0, 0], d=[1, 0], alone=[0]))
    assert nominal["alpha"] == approx(1 - (2 / 8) / (2 * 5 * 3 / 56))
    assert (nominal["items"], nominal["ratings"]) == (4, 8)
    assert rt.krippendorff_alpha(long(a=[1, 2], b=[3, 3]), "interval")["alpha"] == approx(1 - (2 / 4) / (22 / 12))
    assert math.isnan(rt.krippendorff_alpha(long(a=[0, 0], b=[0, 0]))["alpha"])


def test_the_bootstrap_is_seeded_and_keeps_an_articles_items_together():
    ratings = long(**{f"i{n}": [n % 2, n % 2 if n < 32 else 1 - n % 2] for n in range(40)})
    result = rt.krippendorff_alpha(ratings)
    assert result == rt.krippendorff_alpha(ratings)
    # Alpha is near 2 x 0.8 - 1, and 0.8 of 40 has a standard error of 0.063.
    assert (result["low"], result["alpha"], result["high"]) == approx((0.35, 0.605, 0.85), abs=0.05)
    copies = pd.concat(ratings.assign(doc_id=ratings["id"], id=ratings["id"] + copy) for copy in "abcd")
    assert rt.krippendorff_alpha(copies)["low"] == approx(result["low"], abs=0.02)


def test_agreement_by_rater():
    assert rt.agreement_by_rater(long(a=[1, 1, -1], b=[0, 0], c=[1])).to_dict("list") == {
        "rater": ["r0", "r1", "r2"],
        "rated": [3, 2, 1],
        "mean_value": [2 / 3, 0.5, -1],
        "comparisons": [3, 3, 2],
        "agreement": [2 / 3, 2 / 3, 0],
    }


def test_metric_agreement_uses_decided_articles_only():
    outcomes = pd.Series([1, 1, -1, -1, 0, math.nan], list("abcdef"))
    differences = pd.DataFrame({"sharp": [3, 2, -1, 1, 5, 5], "flat": [0, 0, -1, math.nan, 0, 0]}, list("abcdef"))
    sharp, flat = rt.metric_agreement(outcomes, differences[::-1]).to_numpy().tolist()
    assert sharp[:6] == ["sharp", 4, 3, 0, 1, 0.75]
    assert sharp[6:] == approx(list(binomtest(3, 4).proportion_ci(method="wilson")))
    assert flat[:6] == ["flat", 3, 1, 2, 0, approx(2 / 3)]
