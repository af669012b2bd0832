import math
from dataclasses import replace

import pandas as pd
import pytest

from capelab.report.evidence.best import best_gaps, best_variant
from capelab.report.record import Record
from capelab.study.drawing import open_record
from capelab.study.settings import Profile


@pytest.fixture
def system(rows):
    def make(name, alpha=math.nan, precision=0.5, d_sum=0.5, copied=0.2, recall=0.5, **labels):
        scores = {"entity_precision": precision, "dae_summary": d_sum, "bigrams_copied": copied, "rouge1": 0.3}
        scores["entity_recall"] = recall
        return rows(name, alpha, **{metric: [score] * 2 for metric, score in scores.items()}).assign(**labels)

    return make


@pytest.fixture
def record(tmp_path, system):
    def make(*frames):
        about = replace(open_record(tmp_path, "p", Profile()).about, variants=["pp", "dd"])
        summaries = pd.concat([system("base"), system("base", split="validation"), *frames], ignore_index=True)
        return Record(about, {"summaries": summaries}.get)

    return make


@pytest.fixture
def variant(system):
    def make(name, on_validation, on_test=(0.5, 0.5), chosen="rule"):
        swept = system(name, 0.4, *on_validation, split="validation")
        return pd.concat([swept, system(name, 0.4, *on_test, chosen=chosen)])

    return make


def test_the_best_variant_is_chosen_by_both_measures_on_validation_at_its_own_alpha(record, variant, system):
    pp = variant("cape_pp", (0.9, 0.5), on_test=(1, 1))
    beyond_the_rule = system("cape_pp", 1, 1, 1, split="validation"), system("cape_pp", 1, 1, 1)
    others = variant("cape_dd", (0.5, 0.9)), variant("cape_token", (0.75, 0.75))
    assert best_variant(record(pp, *beyond_the_rule, *others)) == "token"


def test_a_variant_that_broke_the_rule_for_alpha_is_best_only_if_all_did(record, variant):
    broke = variant("cape_pp", (1, 1), chosen="fallback")
    assert best_variant(record(broke, variant("cape_dd", (0.6, 0.6)))) == "dd"
    assert best_variant(record(broke, variant("cape_dd", (0.6, 0.6), chosen="fallback"))) == "pp"


def test_the_best_result_is_the_mean_of_the_draws_against_the_base_copying_and_chance(record, variant, system):
    first = variant("cape_pp", (0.9, 0.9), on_test=(0.6, 0.5, 0.28))
    second = system("cape_pp", 0.4, 0.8, 0.5, 0.28, variant="draw=1", chosen="rule")
    chance = system("random_control", 1, 0.52), system("random_control", 1, 0.54, variant="draw=1")
    table = best_gaps(record(first, second, *chance)).query("metric == 'entity_precision'").set_index("against")
    expected = {"the base": 20, "the base, beyond copying and style": 20 - 8 * 4 * 50 / 80, "the random control": 17}
    expected["the random control, at equal entity recall"] = 17
    assert table["change"].to_dict() == pytest.approx(expected)
    assert table.at["the random control", "source"].endswith("α = 0.4 (2 draws) minus Random control, α = 1 (2 draws)")
    assert best_gaps(record(first)).empty and best_gaps(record()).empty


@pytest.mark.parametrize(
    ("ours", "theirs", "lead"), [(0.49, 0.46, 18), (0.52, 0.46, 20), (0.46, 0.49, 12), (0.5, 0.6, 12)]
)
def test_a_control_that_loses_more_recall_is_turned_down_until_it_does_not(record, variant, system, ours, theirs, lead):
    first = variant("cape_pp", (0.9, 0.9), on_test=(0.7, 0.5, 0.2, ours))
    second = system("cape_pp", 0.4, 0.7, recall=ours, variant="draw=1", chosen="rule")
    chance = (system("random_control", 1, 0.58, recall=theirs, variant=draw) for draw in ("", "draw=1"))
    table = best_gaps(record(first, second, *chance)).query("metric == 'entity_precision'").set_index("against")
    assert table.at["the random control", "change"] == pytest.approx(12)
    assert table.at["the random control, at equal entity recall", "change"] == pytest.approx(lead)
