import re

import numpy as np
import pandas as pd
import pytest

from capelab.cape.outlook import base_problem, noise_problem
from capelab.cape.sweep import Sweep
from capelab.common.errors import StudyError
from capelab.data import example
from capelab.report.evidence.advice import recommend


@pytest.fixture
def advise(rows):
    """The advice for true changes in points. Each article's change in precision is off by 10 points, up or down."""

    def make(gain, articles=400, rouge=0, recall=0, copying=0, words=0):
        noise = np.resize([10, -10], articles)
        base = {"entity_precision": 50, "rouge1": 30, "entity_recall": 30, "bigrams_copied": 20, "words_copied": 70}
        changes = dict(zip(base, [gain + noise, rouge, recall, copying, words], strict=True))
        before = {metric: np.full(articles, value / 100) for metric, value in base.items()}
        after = {metric: before[metric] + np.asarray(changes[metric]) / 100 for metric in base}
        return recommend(pd.concat([rows("base", **before), rows("cape_pp", 1, **after)]), Sweep())

    return make


def articles_asked_for(advice):
    return int(re.search(r"about ([\d,]+) test articles \(corpus.test\)", advice.reason)[1].replace(",", ""))


COPYING = np.resize([0, 0, 8, 8], 400)


@pytest.mark.parametrize(
    ("changes", "verdict", "reason"),
    [
        ({"gain": 5}, "Use this model", "is +5.0 (95% interval"),
        ({"gain": 5, "copying": COPYING}, "Use this model", 'copying and style" is +5.0'),  # the copying gains nothing
        ({"gain": 1.5 * COPYING, "copying": COPYING}, "Keep your base", 'copying and style" is +0.0'),
        ({"gain": 6 - 1.5 * COPYING, "copying": -COPYING}, "Keep your base", '"Entity precision" is +0.0'),
        ({"gain": 5, "copying": 4}, "Too little data", "cannot be estimated"),  # no article tells the two apart
        ({"gain": 5, "words": 2 * COPYING}, "Keep your base", 'minus words copied" is -3.0'),
        ({"gain": 5, "rouge": -1}, "Use this model", "every cost is within its limit"),
        ({"gain": 5, "rouge": -2}, "Keep your base", "would have to be above -1.5"),
        ({"gain": 5, "recall": -4}, "Keep your base", '"Entity recall" is -4.0'),
        ({"gain": 5, "rouge": [20, -20] * 200}, "Too little data", "whether it is above -1.5"),
        ({"gain": 3.5}, "Too little data", "whether it is above +3.0"),  # though it is clear of zero
        ({"gain": 1}, "Keep your base", "would have to be above +3.0"),
        ({"gain": 4, "articles": 40}, "Too little data", "not 40."),
        ({"gain": 30, "articles": 10}, "Too little data", "at least 30 test articles (corpus.test)"),
    ],
)
def test_the_rule(advise, changes, verdict, reason):
    advice = advise(**changes)
    assert advice.verdict == verdict
    assert reason in advice.reason and ". " not in advice.reason
    assert "nan" not in f"{advice} {advice.table}"


def test_the_table_has_each_change_and_what_is_needed_of_it(advise):
    table = advise(5, rouge=-1).table
    assert list(table["Needed"]) == ["above +3.0", "above +3.0", "above +0.0", "above -1.5", "above -3.0"]
    assert table.at["ROUGE-1", "Change [95% interval]"] == "-1.0 [-1.0, -1.0]"


def test_a_cost_that_looks_too_high_decides_sooner_than_a_gain_at_its_bar(advise):
    needed = articles_asked_for(advise(gain=3, rouge=[9.5, -14.5] * 200))
    assert needed == pytest.approx((2.8 * 12 / 1) ** 2, rel=0.1)  # for a cost of 2.5 +- 12, whose limit is 1.5
    assert advise(gain=3, articles=1200, rouge=[9.5, -14.5] * 600).verdict == "Keep your base"


@pytest.mark.parametrize(
    ("style", "verdict"),
    [
        ({}, "Use this model"),
        ({"describing": [1.0] * 20 + [0.0] * 180}, "Keep your base"),
        ({"length": [15.0] * 20 + [20.0] * 180}, "Keep your base"),
    ],
)
def test_a_gain_that_vagueness_or_brevity_explains_is_not_recommended(rows, style, verdict):
    same = {"coverage": 0.2, "length": 20.0, "bigrams_copied": 0.5, "describing": 0.0}
    base = rows("base", consistent=[0] * 200, **same)
    model = rows("cape_self", 1, consistent=[1] * 20 + [0] * 180, **same | style)
    advice = recommend(pd.concat([base, model]), Sweep())
    assert advice.verdict == verdict and "adjusted for copying and style" in advice.reason


def test_a_judge_that_read_only_a_sample_does_not_decide(rows):
    base = rows("base", entity_precision=[0.5] * 100, dae_summary=[1] * 40 + [np.nan] * 60, rouge1=0.3, entity_recall=1)
    model = base.assign(system="cape_pp", entity_precision=0.6, dae_summary=base["dae_summary"] - 1)
    assert recommend(pd.concat([base, model]), Sweep()).table.index[0] == "Entity precision"


@pytest.mark.parametrize("gain", [2.0, 2.5, 3.5, 4.0])
def test_too_little_data_always_asks_for_more(advise, gain):
    assert articles_asked_for(advise(gain, articles=200)) > 400


def test_the_number_of_articles_is_that_of_a_power_calculation_and_decides(advise):
    needed = articles_asked_for(advise(5, articles=40))
    assert needed == pytest.approx((2.8 * 10 / 2) ** 2, rel=0.15)
    assert advise(5, articles=needed).verdict == "Use this model"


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


def test_with_no_score_at_all_it_asks_for_no_number_of_articles(rows):
    base = rows("base", entity_precision=[np.nan] * 250, rouge1=0.3, entity_recall=np.nan)
    advice = recommend(pd.concat([base, base.assign(system="cape_pp")]), Sweep())
    assert str(advice) == 'Too little data. No test article has a score of "Entity precision" for both models.'
