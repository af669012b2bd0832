from dataclasses import replace
from types import SimpleNamespace

import pytest

from capelab import StudyError
from capelab.cape.contrasts import VARIANTS, at_random, shared_pairs
from capelab.detectors.dae.detector import JudgedArc, Verdict
from capelab.models.summarizer import visible

THINGS = ["bridge", "school", "library", "market", "tunnel", "museum"]


@pytest.fixture
def noise(open_own):
    """DAE fails as many arcs, and the NLI detector scores as high, as the place of the summary's thing in THINGS."""

    def place(summary):
        return THINGS.index(summary.split()[1])

    def explain(pairs):
        passed, failed = JudgedArc("closed", "has", "aux", 0.9), JudgedArc("closed", "in", "prep", 0.1)
        return [Verdict([(summary, [passed, *[failed] * place(summary)])]) for _, summary in pairs]

    detectors = {
        "dae": SimpleNamespace(explain=explain),
        "cover-fast": SimpleNamespace(score=lambda pairs: [place(summary) for _, summary in pairs]),
    }
    study = open_own("selection.min_pairs=2", "selection.dae_noisy_share=null", "selection.dae_noisy=4")
    return replace(study.noise, detector=detectors.get)


def things(pairs):
    return sorted(summary.split()[1] for summary in pairs["summary"])


def test_entity_precision_gives_the_experts_the_clean_and_the_noisy_pairs(open_own):
    contrast = open_own().contrast("pp")
    assert contrast.clean["summary"].str.contains("Tokyo").tolist() == [False] * 8
    assert contrast.noisy["summary"].str.contains("Tokyo").tolist() == [True] * 8


def test_dae_chooses_the_pairs_without_errors_and_those_with_the_most(noise):
    contrast, everything = VARIANTS["dd"].subsets(noise), things(noise.train)
    assert things(contrast.clean) == ["bridge"] * everything.count("bridge")
    assert set(things(contrast.noisy)) == {"tunnel", "museum"}
    mixed = VARIANTS["dp"].subsets(noise)
    assert mixed.clean.equals(contrast.clean)
    assert mixed.noisy["summary"].str.contains("Tokyo").all()
    assert mixed.chosen_by == ("dae", "entity_precision")


def test_a_detector_chooses_its_best_and_its_worst_share(noise):
    contrast = VARIANTS["ss"].subsets(noise)
    assert (things(contrast.clean), things(contrast.noisy)) == (["museum"] * 2, ["bridge"] * 2)
    assert contrast.chosen_by == ("cover-fast", "cover-fast")


def test_a_costly_measure_chooses_among_the_annotated_pairs_only(noise):
    few = replace(noise, rule=noise.rule.model_copy(update={"annotated": 20}))
    contrast = VARIANTS["dd"].subsets(few)
    assert {*contrast.clean.index, *contrast.noisy.index} <= set(noise.train.index[:20])


def skipped(pairs):
    return {row.summary[start:end] for row in pairs.itertuples() for start, end in row.skipped}


def test_token_contrast_trains_on_the_same_pairs_with_opposite_masks(noise):
    contrast = VARIANTS["token"].subsets(noise)
    assert list(contrast.clean.index) == list(contrast.noisy.index)
    assert len(contrast.clean) == 8
    assert skipped(contrast.clean) == {"Tokyo"}
    assert skipped(contrast.noisy) and "Tokyo" not in skipped(contrast.noisy)
    by_dae = VARIANTS["token_d"].subsets(noise)
    assert skipped(by_dae.clean) == {"closed", "in"}
    assert "has" in skipped(by_dae.noisy)


def test_random_subsets_are_disjoint_and_of_the_usual_sizes(noise):
    contrast = at_random(noise, seed=0)
    assert (len(contrast.clean), len(contrast.noisy), contrast.chosen_by) == (8, 8, "")
    assert contrast.clean.index.intersection(contrast.noisy.index).empty


@pytest.mark.parametrize("variant", ["pp", "token"])
def test_a_further_draw_takes_other_pairs_until_they_run_out(noise, variant):
    def draws(pairs, count):
        rule = noise.rule.model_copy(update={"pairs": pairs})
        return [VARIANTS[variant].subsets(replace(noise, rule=rule, draw=draw)) for draw in range(count)]

    apart = draws(3, 3)
    for side in ("clean", "noisy"):
        assert len({name for draw in apart for name in getattr(draw, side).index}) == 9
    assert shared_pairs(apart) == 0 < shared_pairs(draws(8, 4)) < 1
    assert {len(draw.clean.index.unique()) for draw in draws(8, 4)} == {8}


def test_with_no_limit_on_the_pairs_every_draw_has_them_all(noise):
    every = replace(noise, rule=noise.rule.model_copy(update={"pairs": None}))
    assert shared_pairs([VARIANTS["pp"].subsets(replace(every, draw=draw)) for draw in (0, 1)]) == 1


def test_the_random_control_is_drawn_again_too(noise):
    few = replace(noise, rule=noise.rule.model_copy(update={"pairs": 4}))
    first, second = (at_random(replace(few, draw=draw), seed=0) for draw in (0, 1))
    assert shared_pairs([first, second]) == 0
    assert first.clean.equals(noise.train.sample(4, random_state=0))


def test_a_reference_is_checked_against_what_the_model_reads(open_own):
    study = open_own("model.source_tokens=16", "model.prompt=a b c d e f g h i j k l")
    assert visible(study.base, ["The old bridge in London"]) == ["The old bridge"]
    assert [study.noise.scores("entity_precision", against).max() for against in ("visible", "whole")] == [0, 1]


def test_too_small_a_subset_and_a_decoder_only_model_are_refused_before_training(open_own, tiny, tmp_path):
    with pytest.raises(StudyError, match=r"Only \d+ of 26 training pairs are clean.* is 20. Lower selection.clean"):
        open_own("selection.min_pairs=20").contrast()
    with pytest.raises(StudyError, match="neither an encoder-decoder"):
        open_own(f"model.name={tiny('nli').folder}").contrast()
    assert not (tmp_path / "cache" / "models").exists()


def test_a_system_is_charged_only_with_what_was_trained_for_it(open_own, with_cape):
    study = open_own("model.base_pairs=4")
    systems = [list, study.base, with_cape(study)]
    copying, base, cape = (study.evaluate(system, "test").iloc[0] for system in systems)
    assert copying["training_seconds"] == 0 < base["training_seconds"] < cape["training_seconds"]
    assert (base["chosen_by"], cape["chosen_by"]) == ("", "entity_precision")
