"""No run loses a result."""

import errno
import json
import os
import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from capelab import StudyError
from capelab.cli import main
from capelab.common.files import replacing
from capelab.detectors import Run
from capelab.detectors.registry import VERSIONS
from capelab.models.weights import filling
from capelab.study import records
from capelab.study.results import Folders, Results


def say(study, name, text, split="test", **options):
    """Save a system that writes the text for every article."""
    return study.evaluate(lambda documents: [text] * len(documents), split, name, **options)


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
    say(study, "cape_pp", "In London.", alpha=1.0, chosen="rule")
    study.show("cape_effect")
    return contents(out)


def earlier(out):
    return sorted((out / "earlier").glob("[!.]*"))


def systems(out):
    return set(records.read(out / "results", "summaries")["system"])


def saved(out, query="system != 'base'"):
    return records.read(out / "results", "summaries").query(query)


def test_saved_runs_replace_only_themselves_and_what_they_replace_is_kept(open_own, out, first):
    study = open_own()
    say(study, "pp", "007", variant="seed=1"), say(study, "NA", "NA"), say(study, "lead", "The corpus's text.")
    assert earlier(out) == []
    say(study, "cape_pp", "new", alpha=0.5, chosen="rule")
    assert saved(out)["summary"].value_counts().to_dict() == {"NA": 6, "new": 6, "007": 6, "": 6}
    assert set(saved(out)["id"]) == set(study.split("test")["id"])
    (aside,) = earlier(out)
    assert "In London." in set(saved(aside)["summary"])


def test_one_alpha_is_the_chosen_one_and_stays_so_when_its_rows_are_saved_again(open_own, out, first):
    study = open_own()
    say(study, "cape_pp", "In London.", alpha=1.0)
    assert set(saved(out)["chosen"]) == {"rule"}
    both = [say(study, None, "In London.", alpha=1.0), say(study, None, "x", alpha=0.5, chosen="fallback")]
    study.results.add_rows(pd.concat(both).assign(system="cape_pp"), {})
    assert saved(out).groupby("alpha")["chosen"].first().to_dict() == {0.5: "fallback", 1: ""}


def test_fewer_articles_of_the_same_system_take_none_away_and_those_of_another_stand_alone(open_own, out, first):
    say(open_own(), "cape_pp", "In London.", articles=2, alpha=1.0, chosen="rule")
    assert (len(saved(out)), earlier(out)) == (6, [])
    say(open_own(), "cape_pp", "In Paris.", articles=2, alpha=1.0)
    assert list(saved(out)["summary"]) == ["In Paris."] * 2
    assert [contents(aside) for aside in earlier(out)] == [first]


@pytest.mark.parametrize("change", ["corpus.predictions=mine.csv", "training.micro_batch=1", "metrics.test=bigrams"])
def test_a_setting_that_changes_no_saved_row_leaves_them_in_place(open_own, out, first, change):
    say(open_own(change), "own", "x")
    assert (systems(out), earlier(out)) == ({"base", "cape_pp", "own"}, [])


def test_draws_that_were_trained_in_two_precisions_join_one_record(open_own, out, monkeypatch):
    for draw, precision in enumerate(["fp32", "bf16"]):
        monkeypatch.setattr("capelab.models.summarizer.training_precision", lambda precision=precision: precision)
        study = open_own()
        study.evaluate(study.contrast("pp", draw).at(1), name="cape_pp", variant=f"draw={draw}")
    assert saved(out).groupby("variant")["precision"].first().to_dict() == {"draw=0": "fp32", "draw=1": "bf16"}
    assert earlier(out) == []


def test_a_corpus_and_a_model_that_moved_or_differ_in_white_space_are_the_same(open_own, out, first, corpus, tiny):
    corpus.assign(document=corpus["document"].str.replace(". ", ".\n")).to_csv(out.parent / "copy.csv", index=False)
    model = shutil.copytree(tiny("t5").folder, out.parent / "copy")
    say(open_own(f"corpus.name={out.parent / 'copy.csv'}", f"model.name={model}"), "own", "x")
    assert (systems(out), earlier(out)) == ({"base", "cape_pp", "own"}, [])


@pytest.mark.parametrize(
    "change", ["training.epochs=2", "sweep.alphas=0.5", "seed=1", "corpus.test=5", "weights", "texts"]
)
def test_what_cannot_be_compared_is_moved_aside_whole_with_its_figures(
    open_own, out, first, corpus, tiny, capsys, change
):
    if change == "texts":
        corpus.assign(summary=corpus["summary"] + " Again.").to_csv(out.parent / "pairs.csv", index=False)
    study = open_own({"weights": f"model.name={tiny('t5', 1).folder}", "texts": "seed=0"}.get(change, change))
    say(study, "own", "x")
    (aside,) = earlier(out)
    assert contents(aside) == first
    assert f"kept in {aside}: they differ from this run's in" in capsys.readouterr().err
    assert (systems(out), list((out / "figures").iterdir())) == ({"base", "own"}, [])
    assert ("training_pairs" in records.saved_names(out / "results")) == change.startswith(("training", "sweep"))


def test_another_trained_base_moves_the_rows_aside_but_not_the_noise(open_own, out):
    open_own("model.base_pairs=4", notebook="01").keep(training_pairs=pd.DataFrame({"id": ["a"]}))
    say(open_own("model.base_pairs=4"), "mine", "same")
    elsewhere = open_own("model.base_pairs=4")
    elsewhere.base = elsewhere.base.fine_tune(elsewhere.split("train").head(1))  # as rounding would make it
    say(elsewhere, "own", "same")
    assert (systems(out), systems(*earlier(out))) == ({"base", "own"}, {"base", "mine"})
    assert records.read(out / "results", "training_pairs") is not None


def test_scores_by_another_version_of_a_judge_are_not_mixed_in(open_own, out, monkeypatch):
    say(open_own("metrics.test=bigrams"), "mine", "a b")
    monkeypatch.setitem(VERSIONS, "bigrams", 99)
    say(open_own("metrics.test=bigrams"), "own", "a b")
    assert saved(out).groupby("system")["bigrams"].count().to_dict() == {"mine": 0, "own": 6}
    assert records.read_manifest(out / "results")["versions"]["summaries"] == {"bigrams": 99}
    assert saved(*earlier(out))["bigrams"].count() == 6


def test_a_judge_that_is_added_later_reads_the_base_too(open_own, out, first):
    say(study := open_own("metrics.test=bigrams"), "own", "a b")
    (paired,) = study.table("cape_table_2").query("system == 'own' and metric == 'bigrams'")["paired_n"]
    assert paired == study.evaluate(study.base)["bigrams"].count() > 0


def test_what_another_run_added_since_this_ones_copy_is_kept_too(open_own, out, first):
    say(study := open_own(), "cape_pp", "In Paris.", alpha=1.0)
    other = open_own()
    other.add_scores(other.summaries().assign(stars=3), "stars")
    say(study, "cape_pp", "In Rome.", alpha=1.0)
    assert sorted("stars" in saved(aside) for aside in earlier(out)) == [False, True]


def test_notebook_01_alone_states_nothing_of_the_models(open_own, out):
    pairs = pd.DataFrame({"id": ["a"], "against_whole": [0.5], "against_visible": [0.5], "dae_errors": [1]})
    open_own("training.epochs=2", notebook="01").keep(training_pairs=pairs)
    open_own("training.epochs=2", notebook="08").keep(mine=pairs)
    study = open_own("training.epochs=2")
    assert study.summaries().empty
    with pytest.raises(StudyError, match="is a picture with no table"):
        study.table("entity_precision")
    say(study, "own", "x")
    assert earlier(out) == []


@pytest.mark.parametrize("name", ["manifest.json", "summaries.jsonl.gz", "systems.csv", "training_pairs.csv.gz"])
def test_a_file_that_was_cut_short_is_named(out, first, name):
    (out / "results" / name).write_bytes(first[Path("results", name)][:15])
    with pytest.raises(StudyError, match=f"{name} cannot be read"):
        records.read(out / "results", "training_pairs" if name.startswith("training") else "summaries")


def test_a_benchmark_that_was_stopped_has_nothing_to_redraw(out, capsys):
    records.write_manifest(out / "results", records.read_manifest(out / "results"))
    assert main(["redraw", "--profile", str(out)]) == 1
    assert "No notebook has finished" in capsys.readouterr().err


def test_a_score_stays_as_long_as_the_summary_that_it_is_of(open_own, out, first):
    study = open_own()
    study.add_scores(study.summaries(systems=["cape_pp"]).assign(mine=0.25), "mine")
    say(open_own(), "cape_pp", "In London.", alpha=1.0)
    assert (list(saved(out)["mine"]), earlier(out)) == ([0.25] * 6, [])
    open_own().evaluate(lambda _: ["In Paris.", *["In London."] * 5], name="cape_pp", alpha=1.0)
    assert saved(out).groupby("summary")["mine"].count().to_dict() == {"In London.": 5, "In Paris.": 0}
    assert saved(*earlier(out))["mine"].count() == 6


def test_one_copy_serves_a_run_however_much_it_replaces(open_own, out, first):
    study = open_own()
    for version in "abc":
        say(study, "cape_pp", version, alpha=1.0)
        study.keep(training_pairs=pd.DataFrame({"id": [version]}))
    assert [contents(aside) for aside in earlier(out)] == [first]


def test_a_table_that_its_notebook_no_longer_makes_goes_aside_with_its_figure(open_own, out, first):
    study = open_own(notebook="05")
    study.keep(ratings_outcome=pd.DataFrame({"wins": [3], "articles": [3]}), ratings_alpha=None)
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


def test_a_study_that_only_reads_refuses_results_of_other_settings_and_leaves_them(open_own, out, first):
    for read in (lambda study: study.show("controls"), lambda study: study.summaries()):
        with pytest.raises(StudyError, match="were made with another seed"):
            read(open_own("seed=1", notebook="06", parts=[]))
    assert contents(out) == first


def test_scores_are_not_added_to_rows_that_this_study_would_replace(open_own, out, first, monkeypatch):
    scores = open_own().summaries().assign(mine=1)
    monkeypatch.setattr("capelab.metrics.measures.VERSION", 99)
    with pytest.raises(StudyError, match="were made with another version of the measures"):
        open_own().add_scores(scores, "mine")
    assert contents(out) == first


def test_two_notebooks_with_other_settings_in_one_folder_lose_nothing(open_own, out):
    one, other = open_own("seed=1"), open_own("seed=2")
    say(one, "mine", "one"), say(other, "mine", "other")
    with pytest.raises(StudyError, match="has taken over"):
        say(one, "own", "more")
    assert [set(saved(folder)["summary"]) for folder in (out, *earlier(out))] == [{"other"}, {"one"}]


def test_a_second_run_into_one_folder_is_refused(out, capsys):
    from filelock import FileLock

    out.mkdir()
    with FileLock(out / ".run.lock"):
        assert main(["run", "--only", "08", "--out", str(out)]) == 1
    assert "Another run is writing to" in capsys.readouterr().err


def save_a_model(study):
    study.test(study.contrast().at, study.headline)
    return study.save_model(study.contrast())


def test_a_saved_model_is_never_replaced(open_own, out):
    weights = (save_a_model(open_own()) / "model.safetensors").read_bytes()
    assert save_a_model(open_own()).is_dir() and earlier(out) == []
    assert (save_a_model(open_own("training.epochs=2")) / "model.safetensors").read_bytes() != weights
    assert (earlier(out)[0] / "models" / "cape_pp" / "model.safetensors").read_bytes() == weights


def test_a_saved_model_whose_file_was_emptied_is_written_again(open_own):
    weights = (path := save_a_model(open_own()) / "model.safetensors").read_bytes()
    path.write_bytes(b"")
    save_a_model(open_own())
    assert path.read_bytes() == weights


@pytest.mark.parametrize("change", ["sweep.alphas=0.25", "summaries"])
def test_a_model_goes_aside_with_the_rows_that_its_card_reports(open_own, out, change):
    folder = save_a_model(open_own())
    say(open_own(*{change} - {"summaries"}, notebook="06"), "cape_pp", "Another training's.", alpha=1.0)
    assert not folder.exists() and (earlier(out)[0] / "models" / "cape_pp" / "README.md").is_file()


def test_a_card_holds_none_of_the_users_texts_and_their_corpuss_name_stays_text(open_own, out, corpus):
    corpus.to_csv(path := out.with_name("<draft> *v2*.csv"), index=False)
    study = open_own(f"corpus.name={path}")
    say(study, "cape_pp", "The secret merger is off.", alpha=1.0, chosen="rule")
    card = (study.save_model(study.contrast()) / "README.md").read_text(encoding="utf-8")
    assert "secret" not in card and "draft" in card and "<draft>" not in card and "*v2*" not in card


def test_a_full_disk_leaves_earlier_results_whole(open_own, out, first, monkeypatch):
    def half_written(path, data, write=Path.write_bytes):
        write(path, data[:4])
        if path.suffix == ".gz":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", half_written)
    with pytest.raises(OSError, match="No space left"):
        say(open_own(), "own", "more")
    assert contents(out) == first


def a_run(out, rows, seed, processor):
    """What a run writes, in its order. Another processor writes other summaries with the same settings."""
    results, mark = Results(Folders(out / "figures", out / "results", out, out)), f"{seed} {processor}"

    def write_model(folder):
        with filling(folder) as scratch:
            (scratch / "model.safetensors").write_text(mark)

    def draw(name):
        with replacing(out / "figures" / name) as scratch:
            scratch.write_text(mark)

    results.join({"seed": seed}, {})
    results.put("losses", pd.DataFrame({"mark": [mark]}))
    draw("training_loss.csv")
    results.add_rows(rows.assign(system="cape_pp", summary=mark), {})
    results.put_model("cape_pp", mark, "A card.", write_model)
    draw("cape_effect.png")
    if seed == 0:  # a notebook that only the first study ran
        results.put("conv_weights", pd.DataFrame({"mark": [mark]}))
        draw("summac_conv_weights.png")


def stopped_at(write, run):
    """Whether the run, in a process of its own, was killed on reaching that write. No clean-up happens then."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 137
    writes = count()

    def fatal(real):
        return lambda *arguments, **options: os._exit(137) if next(writes) == write else real(*arguments, **options)

    try:
        for owner, names in ((os, "replace rename unlink"), (shutil, "copyfile"), (Path, "write_text write_bytes")):
            for name in names.split():
                setattr(owner, name, fatal(getattr(owner, name)))
        run()
    finally:
        os._exit(0)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("second", [(1, "a"), (0, "b")], ids=["another seed", "another processor"])
def test_a_kill_at_any_write_and_a_rerun_leave_one_study_and_lose_nothing(open_own, tmp_path, second):
    rows, before, after = say(open_own(), None, "x", articles=2), tmp_path / "before", tmp_path / "after"
    a_run(before, rows, 0, "a")
    a_run(shutil.copytree(before, after), rows, *second)

    def study_in(folder):
        files = [path for part in ("results", "figures", "models") for path in (folder / part).rglob("*")]
        return {path.relative_to(folder): path.read_bytes() for path in files if path.is_file()}

    for write in count():
        out = shutil.copytree(before, tmp_path / str(write))
        if not stopped_at(write, lambda out=out: a_run(out, rows, *second)):
            break
        a_run(out, rows, *second)
        assert study_in(out) == study_in(after), write
        copies = list(map(study_in, earlier(out)))
        assert 1 <= len(copies) <= 2
        assert all(any(copy.get(path) == kept for copy in copies) for path, kept in study_in(before).items()), write
    assert write > 20


def test_experiments_run_when_the_profile_or_the_parts_name_them(open_own):
    def wanted(parts=None):
        study = open_own("cape.experiments=lead", notebook="06", parts=parts)
        return list(filter(study.wants, ["lead", "single", "mine"]))

    assert [wanted(), wanted(["single"]), wanted([])] == [["lead", "mine"], ["single"], []]


def test_a_run_of_some_parts_takes_what_it_is_compared_with_from_the_saved_rows(open_own, first):
    def lacks(system, *overrides, parts=("lead",)):
        return open_own(*overrides, notebook="06", parts=parts).lacks(system)

    assert [lacks("cape_pp"), lacks("cape_dp", parts=[])] == [False, False]
    assert [lacks("cape_dp"), lacks("cape_pp", parts=None), lacks("cape_pp", "seed=1")] == [True, True, True]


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


def test_a_stale_runs_timing_goes_with_its_scores(score, open_own, out, tiny):
    score(["cover", "overlap"])
    timings = pd.DataFrame({"detector": ["bigrams", "cover"], "variant": "", "seconds": [0.1, 2.0], "rows": 4})
    open_own(notebook="07", parts=[]).keep(detector_seconds=timings)
    score([], f"detectors.cover_model={tiny('nli', 1).folder}")
    assert list(records.read(out / "results", "detector_seconds")["detector"]) == ["bigrams"]


def test_a_finding_is_shown_as_text(open_own, monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, **_: shown.append(bundle["text/markdown"]))
    open_own(notebook="08").finish("The sheet <b>*ann*</b>.csv was left out.")
    assert shown[-1].startswith(r"**Finding.** The sheet \<b\>\*ann\*\</b\>.csv was")


def test_an_earlier_versions_scores_hold_until_the_new_one_has_scored(score, out, monkeypatch):
    def version():
        return records.read(out / "results", "detector_runs").set_index("detector").at["cover", "version"]

    score(["cover", "overlap"])
    before = VERSIONS["cover"]
    monkeypatch.setitem(VERSIONS, "cover", before + 1)
    assert (score(["overlap"]), version(), earlier(out)) == ({"bigrams", "cover"}, before, [])
    assert (score(["cover"]), version(), len(earlier(out))) == ({"bigrams", "cover"}, before + 1, 1)


def test_white_space_in_the_labelled_rows_makes_no_score_stale(open_own, score):
    score(["cover"])
    study = open_own(notebook="07", parts=[])
    rows = study.detectors.benchmark.everything
    respaced = rows.assign(document=rows["document"].str.replace("\n", "  "))
    assert len(study.score([Run("cover", "cover", respaced)])) == len(rows)


RECORDED = ["quick", "xsum-large", "xsum-cpu", "xsum-scale", "xsum-bart", "cnndm-cpu", "cnndm-bart", "chat-cpu"]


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
    newer_than_the_record += ("selection.second_detector", "selection.overlap", "training.frozen_encoder")
    assert {fact for fact in facts if not fact.startswith(newer_than_the_record)} <= set(saved)
    assert basis.differences(saved, facts) == []
    assert basis.differences(saved, facts | {"training.epochs": 2}) == ["training.epochs"]
