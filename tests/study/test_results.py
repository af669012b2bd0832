"""No run loses a result."""

import errno
import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from capelab import StudyError
from capelab.cape import Pipeline
from capelab.cape.sweep import Choice
from capelab.cli import main
from capelab.detectors import Run
from capelab.detectors.registry import VERSIONS
from capelab.report.evidence.advice import Advice
from capelab.report.evidence.comparisons import compare, named
from capelab.study import records


def saying(study, text, split="test"):
    return study.trial.evaluate(Pipeline(lambda documents: [text] * len(documents)), split)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("*/*") if path.is_file()}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def first(open_own, out):
    """A folder with results of notebooks 01 and 03, and a figure. It gives their files' contents."""
    open_own(notebook="01").keep(training_pairs=pd.DataFrame({"id": ["007"], "against_whole": [0.5]}))
    study = open_own()
    study.save({"base": saying(study, "NA"), "cape_pp": saying(study, "In London.").assign(alpha=1.0)})
    study.show("cape_effect")
    return contents(out)


def earlier(out):
    return sorted((out / "earlier").glob("*"))


def systems(out):
    return set(records.read(out / "results", "summaries")["system"])


def test_saved_runs_replace_only_themselves_and_what_they_replace_is_kept(open_own, out, first):
    study = open_own()
    study.save({"pp": saying(study, "007").assign(variant="seed=1"), "lead": saying(study, "The corpus's text.")})
    assert earlier(out) == []
    study.save({"cape_pp": saying(study, "new").assign(alpha=0.5)})
    saved = records.read(out / "results", "summaries")
    assert saved["summary"].value_counts().to_dict() == {"NA": 6, "new": 6, "007": 6, "": 6}
    assert set(saved["id"]) == set(study.split("test")["id"])
    (aside,) = earlier(out)
    assert "In London." in set(records.read(aside / "results", "summaries")["summary"])


def test_the_bases_summaries_do_not_decide_what_can_be_compared(open_own, out, first):
    study = open_own()
    study.save({"base": saying(study, "Every summary differs.")})
    assert systems(out) == {"base", "cape_pp"}
    assert [contents(aside) for aside in earlier(out)] == [first]


@pytest.mark.parametrize(
    "change", ["corpus.predictions=mine.csv", "training.micro_batch=1", "sweep.tolerance=0.5", "metrics.test=bigrams"]
)
def test_a_setting_that_changes_no_saved_row_leaves_them_in_place(open_own, out, first, change):
    study = open_own(change)
    study.save({"base": saying(study, "NA", "validation")})
    assert (systems(out), earlier(out)) == ({"base", "cape_pp"}, [])


def test_a_corpus_and_a_model_that_moved_or_differ_in_white_space_are_the_same(open_own, out, first, corpus, tiny):
    import shutil

    corpus.assign(document=corpus["document"].str.replace(". ", ".\n")).to_csv(out.parent / "copy.csv", index=False)
    model = shutil.copytree(tiny("t5").folder, out.parent / "copy")
    study = open_own(f"corpus.name={out.parent / 'copy.csv'}", f"model.name={model}")
    study.save({"own": saying(study, "x")})
    assert (systems(out), earlier(out)) == ({"base", "cape_pp", "own"}, [])


@pytest.mark.parametrize("change", ["training.epochs=2", "seed=1", "corpus.test=5", "weights", "texts"])
def test_what_cannot_be_compared_is_moved_aside_whole_with_its_figures(
    open_own, out, first, corpus, tiny, capsys, change
):
    if change == "texts":
        corpus.assign(summary=corpus["summary"] + " Again.").to_csv(out.parent / "pairs.csv", index=False)
    study = open_own({"weights": f"model.name={tiny('t5', 1).folder}", "texts": "seed=0"}.get(change, change))
    study.save({"own": saying(study, "x")})
    (aside,) = earlier(out)
    assert contents(aside) == first
    assert f"kept in {aside}: they differ from this run's in" in capsys.readouterr().err
    assert (systems(out), list((out / "figures").iterdir())) == ({"own"}, [])


def test_another_trained_base_moves_the_rows_aside_but_not_the_noise(open_own, out):
    open_own("model.base_pairs=4", notebook="01").keep(training_pairs=pd.DataFrame({"id": ["a"]}))
    study = open_own("model.base_pairs=4")
    study.save({"base": saying(study, "same")})
    elsewhere = open_own("model.base_pairs=4")
    elsewhere.base = elsewhere.base.fine_tune(elsewhere.split("train").head(1))  # as rounding would make it
    elsewhere.save({"own": saying(elsewhere, "same")})
    assert (systems(out), systems(*earlier(out))) == ({"own"}, {"base"})
    assert records.read(out / "results", "training_pairs") is not None


def test_rows_from_another_version_of_a_judge_are_not_mixed_in(open_own, out, monkeypatch):
    study = open_own("metrics.test=bigrams")
    study.save({"base": saying(study, "a b")})
    monkeypatch.setitem(VERSIONS, "bigrams", 99)
    study = open_own("metrics.test=bigrams")
    study.save({"own": saying(study, "a b")})
    assert (systems(out), systems(*earlier(out))) == ({"own"}, {"base"})


def test_an_unchanged_summary_keeps_a_score_that_this_run_did_not_compute(open_own, out):
    study = open_own()
    study.save({"base": saying(study, "x").assign(cover=0.25)})
    again = open_own()
    again.save({"base": saying(again, "x")})
    assert (list(records.read(out / "results", "summaries")["cover"]), earlier(out)) == ([0.25] * 6, [])


def test_a_judges_scores_go_aside_with_the_summaries_that_it_judged(open_own, out, first):
    study = open_own()
    study.keep(judgements=saying(study, "x")[["id"]].assign(system="cape_pp", alpha=1.0, cover=0.5))
    study.save({"cape_pp": saying(study, "In London.").assign(alpha=1.0)})
    assert records.read(out / "results", "judgements") is not None
    study.save({"cape_pp": saying(study, "In Paris.").assign(alpha=1.0)})
    assert records.read(out / "results", "judgements") is None
    assert len(records.read(earlier(out)[0] / "results", "judgements")) == 6


def test_every_version_of_a_cell_that_one_kernel_ran_is_kept(open_own, out):
    study = open_own(notebook="06")
    for version in "abc":
        study.save({"cape_copy": saying(study, version)})
        study.keep(mine=pd.DataFrame({"version": [version]}))
    for name, column in (("summaries", "summary"), ("mine", "version")):
        kept = pd.concat(records.read(folder / "results", name) for folder in (out, *earlier(out)))
        assert set(kept[column]) == set("abc")


def test_one_copy_serves_a_run_that_replaces_several_things(open_own, out, first):
    study = open_own()
    study.save({"base": saying(study, "new")})
    study.save({"cape_pp": saying(study, "new").assign(alpha=1.0)})
    assert [contents(aside) for aside in earlier(out)] == [first]


@pytest.mark.parametrize("change", ["sweep.tolerance=0.5", "sweep.alphas=0.5"])
def test_alphas_that_another_rule_chose_are_moved_aside(open_own, out, change):
    study = open_own(notebook="06")
    chosen = saying(study, "x").assign(alpha=0.5, chosen="rule")
    study.save({"base": saying(study, "x"), "cape_pp": chosen, "cape_token": chosen, "lead": saying(study, "x")})
    again = open_own(change)
    again.save({"cape_pp": chosen})
    assert (systems(out), systems(*earlier(out))) == ({"base", "cape_pp", "lead"}, {*systems(out), "cape_token"})


def test_a_table_that_its_notebook_no_longer_makes_goes_aside_with_its_figure(open_own, out, first):
    study = open_own(notebook="05")
    study.keep(ratings_outcome=pd.DataFrame({"wins": [3]}), ratings_alpha=None)
    study.show("ratings_outcome")
    assert earlier(out) == []
    open_own(notebook="05").keep(ratings_outcome=None)
    assert [path.relative_to(out).parts[0] for path in out.rglob("ratings_outcome.*")] == ["earlier"] * 2
    assert (out / "figures" / "cape_effect.png").is_file()


def test_a_table_is_not_spared_for_its_name(open_own, out):
    open_own().keep(detector_notes=pd.DataFrame({"seed": [0]}))
    open_own("seed=1").keep(losses=pd.DataFrame({"step": [1]}))
    assert records.saved_names(out / "results") == ["losses"]


def test_a_copy_of_the_noise_with_another_detector_has_that_detectors_scores(open_own):
    noise = open_own("selection.detector=entities").noise
    noise.scores("detector")
    other = replace(noise, rule=noise.rule.model_copy(update={"detector": "bigrams"}))
    assert other.scores("detector").equals(open_own("selection.detector=bigrams").noise.scores("detector"))
    assert not other.scores("detector").equals(noise.scores("detector"))


def test_a_run_that_only_redraws_refuses_results_of_other_settings(open_own, first):
    with pytest.raises(StudyError, match="were made with another seed"):
        open_own("seed=1", notebook="06", parts=[]).needs("base")(list)


def test_two_notebooks_with_other_settings_in_one_folder_lose_nothing(open_own, out):
    one, other = open_own("seed=1"), open_own("seed=2")
    one.save({"base": saying(one, "one")})
    other.save({"base": saying(other, "other")})
    with pytest.raises(StudyError, match="has taken over"):
        one.save({"own": saying(one, "more")})
    kept = [set(records.read(folder / "results", "summaries")["summary"]) for folder in (out, *earlier(out))]
    assert kept == [{"other"}, {"one"}]


def test_a_second_run_into_one_folder_is_refused(out, capsys):
    from filelock import FileLock

    out.mkdir()
    with FileLock(out / ".run.lock"):
        assert main(["run", "--only", "08", "--out", str(out)]) == 1
    assert "Another run is writing to" in capsys.readouterr().err


def test_a_saved_model_is_never_replaced(open_own, with_cape, out):
    def save(study, reason):
        rows = named({"base": saying(study, "before"), "cape_pp": saying(study, "after").assign(alpha=1.0)})
        advice = Advice("Keep your base", reason)
        return study.save_model(with_cape(study), Choice(1.0, "rule"), advice, rows, compare(rows, ["rouge1"]))

    weights = (save(open_own(), "A reason.") / "model.safetensors").read_bytes()
    assert "A new reason." in (save(open_own(), "A new reason.") / "README.md").read_text(encoding="utf-8")
    assert earlier(out) == []
    assert (save(open_own("training.epochs=2"), "A reason.") / "model.safetensors").read_bytes() != weights
    assert (earlier(out)[0] / "models" / "cape_pp" / "model.safetensors").read_bytes() == weights


def test_a_full_disk_leaves_earlier_results_whole(open_own, out, first, monkeypatch):
    def half_written(path, data, write=Path.write_bytes):
        write(path, data[:4])
        if path.suffix == ".gz":
            raise OSError(errno.ENOSPC, "No space left on device")

    study = open_own()
    more = saying(study, "more")
    monkeypatch.setattr(Path, "write_bytes", half_written)
    with pytest.raises(OSError, match="No space left"):
        study.save({"own": more})
    assert contents(out) == first


def test_experiments_run_when_the_profile_or_the_parts_name_them(open_own):
    def ran(*overrides, parts=None):
        study, names = open_own(*overrides, notebook="06", parts=parts), []
        for name in ("lead", "single", "mine"):
            study.experiment(name)(lambda name=name: names.append(name))
        return names

    assert ran("cape.experiments=lead") == ["lead", "mine"]
    assert ran("cape.experiments=lead", parts=["single"]) == ["single"]
    assert ran("cape.experiments=lead", parts=[]) == []


def test_a_run_of_some_parts_takes_what_it_is_compared_with_from_the_saved_rows(open_own, first):
    def computed(*overrides):
        study, calls = open_own(*overrides, notebook="06", parts=["lead"]), []
        study.needs("base", "cape_pp")(lambda: calls.append(1) or [("base", saying(study, "x"))])
        return bool(calls)

    assert (computed(), computed("seed=1")) == (False, True)


def test_a_system_counts_as_tested_only_if_it_was_saved_with_the_same_settings(open_own, first):
    assert open_own(notebook="04").has_tested("base", "cape_pp")
    assert not open_own(notebook="04").has_tested("base", "cape_dp")
    assert not open_own("seed=1", notebook="04").has_tested("base", "cape_pp")


@pytest.fixture
def score(open_own):
    def run(parts, *overrides):
        study = open_own(*overrides, notebook="07", parts=parts)
        rows = study.detectors.benchmark.everything
        return set(study.score([Run("overlap", "bigrams", rows), Run("cover", "cover", rows)])["detector"])

    return run


def test_the_benchmarks_parts_add_up_across_runs(score, out):
    assert score(["cover"]) == {"cover"}
    assert score(["overlap"]) == score([], "training.epochs=2") == {"bigrams", "cover"}
    assert earlier(out) == []


def test_scores_of_another_model_are_known_as_stale_and_kept(score, out, tiny, capsys):
    score(["cover", "overlap"])
    assert score([], f"detectors.cover_model={tiny('nli', 1).folder}") == {"bigrams"}
    assert "The saved scores of cover are stale in: model." in capsys.readouterr().err
    assert set(records.read(earlier(out)[0] / "results", "detectors")["detector"]) == {"bigrams", "cover"}


def test_an_earlier_versions_scores_stay_beside_the_new_ones(score, open_own, monkeypatch):
    def shown():
        return list(open_own(notebook="07").record.table("detector_runs")["detector"])

    score(["cover", "overlap"])
    before = f"cover-v{VERSIONS['cover']}"
    monkeypatch.setitem(VERSIONS, "cover", VERSIONS["cover"] + 1)
    score(["overlap"])
    assert shown() == ["bigrams", before]
    assert score(["cover"]) == score(["cover"]) == score([]) == {"bigrams", "cover", before}
    assert shown() == ["bigrams", "cover", before]


def test_white_space_in_the_labelled_rows_makes_no_score_stale(open_own, score):
    score(["cover"])
    study = open_own(notebook="07", parts=[])
    rows = study.detectors.benchmark.everything
    respaced = rows.assign(document=rows["document"].str.replace("\n", "  "))
    assert len(study.score([Run("cover", "cover", respaced)])) == len(rows)


RECORDED = ["quick", "xsum-cpu", "xsum-scale", "xsum-bart", "cnndm-cpu", "cnndm-bart", "chat-cpu"]


@pytest.mark.parametrize("name", RECORDED)
def test_a_profile_announces_every_model_that_its_recorded_run_downloaded(root, name):
    from capelab.study.profile import load_profile

    stages = json.loads((root / "data" / "results" / name / "manifest.json").read_text())["stages"]
    from_the_hub = {model for stage in stages.values() for model in stage["models"] if "/" in model}
    assert from_the_hub
    assert from_the_hub <= set(load_profile(name).settings.downloads)


@pytest.mark.parametrize("name", RECORDED)
def test_the_recorded_results_stand_on_their_own_profile(root, name):
    from capelab.study import basis
    from capelab.study.profile import load_profile

    saved = json.loads((root / "data" / "results" / name / "manifest.json").read_text())["basis"]
    settings = load_profile(name).settings
    facts = basis.of_settings(settings) | {"model weights": settings.model.name}
    newer_than_the_record = ("sampling.", "selection.gap", "selection.likeness", "training.lora_rank")
    newer_than_the_record += ("selection.second_detector", "selection.overlap")
    assert {fact for fact in facts if not fact.startswith(newer_than_the_record)} <= set(saved)
    assert basis.differences(saved, facts) == []
    assert basis.differences(saved, facts | {"training.epochs": 2}) == ["training.epochs"]
