import re

import numpy as np
import pandas as pd
import pytest

from capelab.cape import base_problem, noise_problem
from capelab.cape.sweep import Sweep
from capelab.common.errors import StudyError
from capelab.data import example
from capelab.report import SELF_METRICS, compare, recommend


@pytest.fixture
def advise(rows):
    """The advice for true changes in points. Each article's change in precision is off by 10 points, up or down."""

    def make(gain, articles=400, rouge=0, recall=0, copying=0):
        noise = np.resize([10, -10], articles)
        base = {"entity_precision": 60, "rouge1": 30, "entity_recall": 30, "bigrams_copied": 20}
        changes = dict(zip(base, [gain + noise, rouge, recall, copying], strict=True))
        before = {metric: np.full(articles, value / 100) for metric, value in base.items()}
        after = {metric: before[metric] + np.asarray(changes[metric]) / 100 for metric in base}
        return recommend(compare(pd.concat([rows("base", **before), rows("cape_pp", 1, **after)]), list(base)), Sweep())

    return make


@pytest.mark.parametrize(
    ("changes", "verdict", "reason"),
    [
        ({"gain": 3}, "Use this model", "over 1.5 points."),
        ({"gain": 5, "copying": 1}, "Use this model", "length alone could give +2.0"),
        ({"gain": 3, "rouge": -1}, "Use this model", "ROUGE-1 changes by -1.0 points"),
        ({"gain": 3, "rouge": -2}, "Keep your base", "its limit is -1.5"),
        ({"gain": 3, "recall": -4}, "Keep your base", "Entity recall changes by -4.0"),
        ({"gain": 3, "rouge": [20, -20] * 200}, "Too little data", "not shown that ROUGE-1 is within its limit"),
        ({"gain": 3, "copying": 2.5}, "Keep your base", "length alone could give +5.0"),
        ({"gain": 1, "copying": -10}, "Too little data", "not shown that the gain is over 1.5 points"),
        ({"gain": 2}, "Too little data", "not shown that the gain is over 1.5 points"),  # though it is clear of zero
        ({"gain": -1}, "Keep your base", "rules out a gain of 1.5 points"),
        ({"gain": 2, "articles": 40}, "Too little data", "this run has 40"),
        ({"gain": 30, "articles": 10}, "Too little data", "at least 30 test articles"),
    ],
)
def test_the_rule(advise, changes, verdict, reason):
    advice = advise(**changes)
    assert advice.verdict == verdict
    assert reason in advice.reason


def test_a_cost_that_looks_too_high_decides_sooner_than_a_gain_at_its_bar(advise):
    advice = advise(gain=1.5, rouge=[9.5, -14.5] * 200)
    needed = int(re.search(r"about ([\d,]+) test articles", advice.reason)[1].replace(",", ""))
    assert needed == pytest.approx((2.8 * 12 / 1) ** 2, rel=0.1)  # for a cost of 2.5 +- 12, whose limit is 1.5
    assert advise(gain=1.5, articles=1200, rouge=[9.5, -14.5] * 600).verdict == "Keep your base"


@pytest.mark.parametrize(
    ("style", "verdict"),
    [({}, "Use this model"), ({"describing": 0.1}, "Keep your base"), ({"length": 18.2}, "Keep your base")],
)
def test_a_gain_that_vagueness_or_brevity_explains_is_not_recommended(rows, style, verdict):
    same = {"coverage": 0.2, "length": 20.0, "bigrams_copied": 0.5, "describing": 0.0}
    base, model = (
        rows("base", consistent=[0.5] * 40, **same),
        rows("cape_self", 1, consistent=[0.53] * 40, **same | style),
    )
    assert recommend(compare(pd.concat([base, model]), SELF_METRICS), Sweep()).verdict == verdict


@pytest.mark.parametrize("gain", [0.5, 1.0, 2.0, 2.5])
def test_too_little_data_always_asks_for_more(advise, gain):
    assert int(re.search(r"about ([\d,]+) test", advise(gain, articles=200).reason)[1].replace(",", "")) > 400


def test_the_number_of_articles_is_that_of_a_power_calculation_and_decides(advise):
    needed = int(re.search(r"about (\d+) test articles", advise(3.5, articles=40).reason)[1])
    assert needed == pytest.approx((2.8 * 10 / 2) ** 2, rel=0.1)
    assert advise(3.5, articles=needed).verdict == "Use this model"


@pytest.mark.parametrize(
    ("summaries", "problem"),
    [
        (["", " ", example.FAITHFUL], "2 of its 3 outputs are empty"),
        ([example.ARTICLE[:size] for size in (90, 150, 200)], "3 of its 3 outputs only repeat the start"),
        (["Le pont est fermé.", "Le bac passe.", "Oui."], "have almost no word of the document"),
        ([example.FAITHFUL] * 3, "are the same text"),
    ],
)
def test_a_base_that_does_not_summarize_is_told_from_one_that_does(summaries, problem):
    assert problem in base_problem(summaries, [example.ARTICLE] * 3)
    assert base_problem(list(example.SUMMARIES.values()), [example.ARTICLE] * 3) == ""


def test_a_corpus_with_little_noise_is_called_so_and_the_remedy_works(open_own, corpus, tmp_path):
    clean = corpus.assign(summary=corpus["document"].str.extract(r"(in \w+)")[0].radd("It closed ") + ".")
    clean.loc[::9, "summary"] += " So says Tokyo."
    clean.to_csv(tmp_path / "pairs.csv", index=False)
    with pytest.raises(StudyError, match=r"little for CaPE to fix: of 26 references, only \d name.*up to 0.99"):
        open_own("selection.noisy_share=0.3").contrast()
    assert len(open_own("selection.noisy=0.99", "selection.min_pairs=1").contrast().noisy) > 0
    assert noise_problem(pd.Series([1, 1, 0.5, np.nan]), pd.Index([2])) == ""
    assert "only 1 name" in noise_problem(pd.Series([1] * 9 + [0.5]), pd.Index([9]))
