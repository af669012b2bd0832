import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from capelab.report.evidence.best import best_gaps, best_variant
from capelab.report.record import Record
from capelab.study.drawing import open_record
from capelab.study.settings import Profile

ADJUSTED = "the base, adjusted for copying and style"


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


def test_the_best_result_is_the_mean_of_the_draws_against_the_base_and_chance(record, variant, system):
    first = variant("cape_pp", (0.9, 0.9), on_test=(0.6, 0.5))
    second = system("cape_pp", 0.4, 0.8, variant="draw=1", chosen="rule")
    strays = system("cape_pp", 1, 1, variant="draw=1"), system("cape_pp", 0.4, 1, variant="seed=1", chosen="rule")
    chance = system("random_control", 1, 0.52), system("random_control", 1, 0.54, variant="draw=1")
    table = best_gaps(record(first, second, *strays, *chance)).query("metric == 'entity_precision'")
    assert table.set_index("against")["change"].to_dict() == pytest.approx(
        {"the base": 20, ADJUSTED: 20, "the random control": 17}
    )
    assert set(table["trainings"]) == {"2 draws"}
    assert best_gaps(record(first)).empty and best_gaps(record()).empty


@pytest.mark.parametrize(
    ("name", "labels", "draws"),
    [("cape_lean", {}, ["", "draw=1"]), ("cape_pp", {}, [""]), ("cape_pp", {"baseline": "b"}, ["", "draw=1"])],
    ids=["another rank", "fewer draws", "another base"],
)
def test_a_control_that_is_no_match_is_left_out(record, variant, system, name, labels, draws):
    ours = variant(name, (0.9, 0.9)), system(name, 0.4, variant="draw=1", chosen="rule")
    chance = (system("random_control", 1, variant=draw, **labels) for draw in draws)
    assert set(best_gaps(record(*ours, *chance))["against"]) == {"the base", ADJUSTED}


def test_a_judge_that_read_only_some_draws_is_left_out(record, variant, system):
    second = system("cape_pp", 0.4, d_sum=math.nan, variant="draw=1", chosen="rule")
    assert "dae_summary" not in set(best_gaps(record(variant("cape_pp", (0.9, 0.9)), second))["metric"])


@pytest.mark.parametrize(("slope", "adjusted"), [(0, 10), (0.25, 5), (0.5, 0)])
def test_copying_takes_off_what_it_gains_within_articles_and_no_more(rows, record, variant, slope, adjusted):
    copied = np.array([0, 0.4] * 20)
    base = rows("base", entity_precision=[0.5] * 40, bigrams_copied=0.2)
    ours = rows("cape_pp", 0.4, entity_precision=0.6 + slope * (copied - 0.2), bigrams_copied=0.2 + copied)
    saved = record(variant("cape_pp", (0.9, 0.9)))
    tested = [base, ours.assign(chosen="rule"), ours.assign(chosen="rule", variant="draw=1")]
    table = best_gaps(Record(saved.about, {"summaries": pd.concat([saved.split("validation"), *tested])}.get))
    found = table.query("metric == 'entity_precision'").set_index("against")["change"]
    assert found.to_dict() == pytest.approx({"the base": 10, ADJUSTED: adjusted})
