"""A reader's own systems and judges, from a script."""

import re

import pandas as pd
import pytest
import torch

import capelab
from capelab import StudyError
from capelab.cli import main
from capelab.study.outside.systems import InMemory


@pytest.fixture
def study(own_profile, tmp_path):
    return capelab.open_study(own_profile, out_dir=tmp_path / "out", cache_dir=tmp_path / "cache")


def first_words(documents):
    return [" ".join(document.split()[:5]) for document in documents]


def test_a_merge_by_hand_a_folder_and_the_contrast_are_the_same_system(study, tmp_path):
    contrast, model = study.contrast("pp"), study.base.load()
    expert, anti = contrast.expert.load(), contrast.anti.load()
    with torch.no_grad():
        for name, weight in model.named_parameters():
            weight += 2 * (expert.get_parameter(name) - anti.get_parameter(name))
    model.save_pretrained(tmp_path / "mine"), study.base.tokenizer.save_pretrained(tmp_path / "mine")
    systems = (contrast.at(2), model.train(), tmp_path / "mine", study.base)
    merged, by_hand, saved, base = (list(study.evaluate(system)["summary"]) for system in systems)
    assert merged == by_hand == saved != base
    assert model.training and not (tmp_path / "out").exists()


def test_a_model_that_changes_in_place_is_not_taken_for_the_one_before(study):
    model = study.base.load()
    before = list(study.evaluate(model)["summary"])
    model.load_state_dict(study.contrast().at(2).load().state_dict())
    assert before == list(study.evaluate(study.base)["summary"]) != list(study.evaluate(model)["summary"])


def test_a_model_with_another_config_is_another_system(study):
    model = study.base.load()
    before = InMemory(model, study.base.weights.origin).fingerprint
    model.config.relative_attention_max_distance = 64
    assert InMemory(model, study.base.weights.origin).fingerprint != before


def test_a_peft_model_is_run_with_its_adapter_and_keeps_it(study, tiny_adapter):
    import peft

    model = peft.PeftModel.from_pretrained(study.base.load(), tiny_adapter)
    assert list(study.evaluate(model)["summary"]) == list(study.evaluate(tiny_adapter)["summary"])
    assert any("lora" in name for name in model.state_dict())


def test_fewer_articles_train_nothing_again_and_are_the_first(study, tmp_path):
    whole = study.evaluate(study.contrast().at(1))
    models = set((tmp_path / "cache" / "models").iterdir())
    assert list(study.evaluate(study.contrast().at(1), articles=2)["summary"]) == list(whole["summary"][:2])
    assert set((tmp_path / "cache" / "models").iterdir()) == models


def test_a_contrast_of_ones_own_trains_on_the_pairs_that_it_is_given(study):
    usual = study.contrast("pp")
    swapped = study.contrast(clean=usual.noisy, noisy=usual.clean)
    assert (swapped.expert.losses, swapped.anti.losses) == (usual.anti.losses, usual.expert.losses)


def test_compare_gives_the_paired_change_in_every_column_of_scores(study):
    base, mine = study.evaluate(study.base), study.evaluate(first_words, articles=4)
    table = study.compare(base.assign(stars=2), mine.assign(stars=[3, 3, 4, 4])).query("system != 'base'")
    assert table.set_index("metric").loc["stars", ["paired_n", "change"]].tolist() == [4, 1.5]
    assert {"rouge1", "length"} < set(table["metric"]) and "inference_seconds" not in set(table["metric"])


def test_a_blind_table_tells_no_system_and_its_scores_come_back_to_each(study, tmp_path):
    for name in ("mine", "twin"):
        study.evaluate(first_words, name=name, articles=4)
    blind = study.summaries(blind=True)
    assert list(blind) == ["item", "id", "document", "summary"] and len(blind) == 8
    is_mine = blind["summary"].str.startswith("The old")
    assert set(is_mine[::2]) == {True, False}  # it does not always come first
    blind.assign(good=is_mine.map({True: "yes", False: "No"})).to_csv(tmp_path / "read.csv", index=False, sep=";")
    study.add_scores(tmp_path / "read.csv", "good")
    assert study.summaries().groupby("system")["good"].mean().to_dict() == {"base": 0, "mine": 1, "twin": 1}

    assert main(["redraw", "--profile", str(study.folder), "--format", "tex,pdf"]) == 0
    assert re.search(r"mine & twin.*good.*100\.0", (study.folder / "figures/cape_table_2.tex").read_text(), re.DOTALL)
    assert (study.folder / "figures" / "cape_effect.pdf").read_bytes().startswith(b"%PDF")


def test_an_item_that_was_scored_twice_gets_the_mean_and_an_empty_cell_no_score(study):
    study.evaluate(first_words, name="mine", articles=2)
    one, other = study.summaries(systems=["mine"])["item"]
    study.add_scores(pd.DataFrame({"item": [one, one, other], "stars": [1, 4, None]}), "stars")
    assert list(study.summaries(systems=["mine"])["stars"].fillna(-1)) == [2.5, -1]


@pytest.mark.parametrize(
    ("scores", "column", "message"),
    [
        ({"good": "3,5"}, "good", "is '3,5'. Give a number"),
        ({"good": None}, "good", "has no scores"),
        ({"good": 1}, "fine", "no column fine"),
        ({"cover": 1}, "cover", "has a column cover of its own"),
        ({"good": 1, "item": "s0"}, "good", "such as s0, are no saved summary"),
    ],
)
def test_scores_that_cannot_be_taken_are_refused_by_their_cause(study, scores, column, message):
    study.evaluate(first_words, name="mine", articles=2)
    with pytest.raises(StudyError, match=message):
        study.add_scores(study.summaries().assign(**scores), column)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda study, _: study.evaluate(lambda documents: "One text."), "must return as many texts"),
        (lambda study, _: study.evaluate(lambda texts: dict.fromkeys(texts, "A text.")), "as many texts, in a list"),
        (lambda study, _: study.evaluate(first_words, name=0.5), "`name` must be a text, and not 0.5"),
        (lambda study, _: study.evaluate(first_words, name="mine", variant=1), "`variant` must be a text"),
        (lambda study, _: study.sweep(lambda alpha: first_words, 1), "`name` must be a text"),
        (lambda study, _: study.test(lambda alpha: first_words, "base"), "the study's own base"),
        (lambda study, _: study.judge(study.summaries(blind=True), "bigrams"), "not its blind ones"),
        (lambda study, _: study.contrast(clean=["001"], noisy=["002"]), "rows of the training split"),
        (lambda *_: capelab.open_study(overrides="model.prompt=What's"), "No closing quotation in the overrides"),
        (lambda study, _: study.evaluate(study.contrast()), r"give `contrast.at\(alpha\)`"),
        (lambda study, tiny: study.evaluate(tiny("bart").load()), "of another kind"),
        (lambda study, tiny: study.evaluate(tiny("bart", max_position_embeddings=16).folder), "reads at most 16"),
        (lambda study, _: study.evaluate(first_words, name="base"), "the study's own base"),
        (lambda study, _: study.compare(study.evaluate(study.base), []), r"compare\(base, one, other\)"),
        (lambda study, _: study.evaluate(first_words, "train"), "Unknown split"),
        (lambda study, _: study.evaluate(first_words, articles=0), "cannot be 0"),
        (lambda study, _: study.contrast(clean=study.split("train")), "on both sides"),
        (lambda *_: capelab.open_study("quick", seed=1), "Change a setting with `overrides`"),
    ],
)
def test_a_mistake_in_a_script_names_its_remedy(study, tiny, mistake, message):
    with pytest.raises(StudyError, match=message):
        mistake(study, tiny)


def test_judging_saves_the_new_scores_and_nothing_else_of_the_rows(study):
    study.evaluate(first_words, name="mine", articles=2)
    study.add_scores(study.summaries().assign(stars=1), "stars")
    before = study.summaries().assign(topic="sport")
    study.add_scores(before.assign(stars=5), "stars")
    assert {"topic", "bigrams"} < set(study.judge(before, "bigrams"))
    after = study.summaries(systems=["mine"])
    assert (set(after["stars"]), after["bigrams"].count(), "topic" in after) == ({5}, 2, False)


@pytest.mark.parametrize("alpha", [0.1 + 0.2, 4 / 3, 1 / 30])
def test_an_alpha_of_many_digits_names_one_system(study, alpha):
    for _ in range(2):
        study.evaluate(first_words, name="mine", alpha=alpha, chosen_by="entity_precision")
    assert list(study.summaries(systems=["mine"])["chosen_by"]) == ["entity_precision"] * 6


def test_the_references_script_runs_as_it_is_written(root, own_profile, monkeypatch):
    script = re.search(r"```python\n(.*?)```", (root / "docs" / "reference.md").read_text("utf-8"), re.DOTALL)[1]
    monkeypatch.chdir(own_profile.parent)
    monkeypatch.setenv("CAPELAB_HOME", str(own_profile.parent))
    exec(script.replace('"quick"', '"mine.yaml"'), variables := {})
    table = variables["study"].table("cape_table_2")
    assert table.query("system == 'decoder only' and metric == 'brief'")["paired_n"].tolist() == [6]


@pytest.mark.parametrize(("alpha", "tested"), [(0.5, {0.5, 1}), (4, {4})])
def test_a_short_step_is_tested_at_1_too_and_the_tables_take_the_longer(open_own, alpha, tested):
    study = open_own(f"sweep.alphas={alpha}")
    assert set(study.test(study.contrast().at, study.headline)["alpha"]) == tested
    assert set(study.table("controls")["alpha"].dropna()) == {max(tested)}
