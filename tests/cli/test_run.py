"""The notebooks as users run them: every part on tiny models, and one short run on the real ones."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace
from typing import get_args

import nbformat
import pandas as pd
import pytest
import yaml

import capelab
from capelab.cli import main
from capelab.cli.executing import CORPUS_TAG, for_commit
from capelab.common import places
from capelab.data.example import ARTICLE
from capelab.models.checkpoint import locate
from capelab.models.decoding.generate import Decoding
from capelab.models.summarizer import Summarizer, Usage
from capelab.models.training.train import Training
from capelab.ratings import open_packet
from capelab.ratings.sheet import read_sheet, write_sheet
from capelab.report.course import NOTEBOOKS
from capelab.report.names import SYSTEM_NAMES
from capelab.study import records
from capelab.study.cache import Cache
from capelab.study.settings import Experiment, Part

with_everything = pytest.mark.xdist_group("everything")  # one worker runs it, once
PARTS = [part for part in get_args(Part) if not part.startswith("llm")]  # those need a data folder
EVERYTHING = [
    "detectors.dae=shipped",  # the one real model: a tiny DAE passes every arc, and so cannot choose pairs
    "model.base_pairs=4",
    "selection.pairs=2 selection.min_pairs=2 selection.dae_clean_share=0.1 sweep.alphas=1",
    "cape.variants=pp,dp,dd,pd,token,ss,token_d,self",
    f"selection.gap=1e-6 selection.likeness=1 cape.experiments={','.join(get_args(Experiment))}",
    "cape.seeds=1 cape.seeded=pp,expert_only,anti_only,ensemble,random_control cape.copy_rewards=2",
    "cape.editor_pairs=4 cape.precision_thresholds=0.5 cape.dae_thresholds=1",
    "metrics.test=cover metrics.sampled=bertscore metrics.costly_rows=2 corpus.predictions=mine.csv",
    f"benchmark.parts={','.join(PARTS)} benchmark.costly_rows=4 benchmark.costly_validation_rows=2",
    "benchmark.timed_rows=1 ratings.articles=4 ratings.raters=2",
]
SETTINGS = " ".join(EVERYTHING)
FLAGS = ["--profile", "mine.yaml", *(f"--set={setting}" for setting in SETTINGS.split())]


def run(*command, cwd, **environment):
    arguments = [sys.executable, "-m", *map(str, command)]
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | environment
    return subprocess.run(arguments, cwd=cwd, env=environment, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def everything(tmp_path_factory, write_profile, corpus):
    """Every notebook, variant and part on a user's files, from an empty cache, in a folder with a space in its name."""
    folder = tmp_path_factory.mktemp("my study")
    write_profile(folder)
    entities = " Engineers from Oslo came on Monday, and left on Friday."  # so that there are some to swap
    corpus.assign(document=corpus["document"] + entities).to_csv(folder / "pairs.csv", index=False)
    corpus[["id", "summary"]].to_csv(folder / "mine.csv", index=False)
    result = run("capelab", "run", *FLAGS, "--out", "out", "--cache", "cache", cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder, result


@with_everything
def test_every_notebook_variant_and_part_runs(everything, tiny):
    folder, result = everything
    results, figures = folder / "out" / "results", folder / "out" / "figures"
    assert re.findall(r"^(0\d)  ", result.stdout, re.MULTILINE) == [notebook.number for notebook in NOTEBOOKS]
    assert not re.search(r"\bnan\b", result.stdout)
    assert set(records.read(results, "summaries")["system"]) == set(SYSTEM_NAMES) - {"asking", "best_of", "dpo"}
    assert set(records.read(results, "detector_runs")["part"]) == set(PARTS) - {"timing"}
    expected = {f"cape_table_{n}.csv" for n in range(1, 12) if n != 8} | {f"cape_figure_{n}.png" for n in range(2, 6)}
    assert expected | {"summac_speed.png", "seeds.csv"} <= {path.name for path in figures.iterdir()}
    trained_again = pd.read_csv(figures / "seeds.csv").set_index("system")["trainings"].to_dict()
    seeded = ["cape_pp", "expert_only", "anti_only", "ensemble", "random_control"]
    assert trained_again == dict.fromkeys(seeded, "2 draws")
    assert tiny("t5").fingerprint in records.read_manifest(results)["stages"]["03_alpha_sweep"]["models"].values()
    assert not (folder / "out" / "earlier").exists()


@with_everything
def test_a_users_predictions_are_in_the_table_and_their_model_is_saved(everything):
    folder, result = everything
    table = pd.read_csv(folder / "out" / "figures" / "cape_table_2.csv")
    own = table.query("system == 'own' and metric == 'rouge1'")
    assert own[["mean", "training_seconds"]].to_numpy().tolist() == [[100, 0]]
    assert str(folder / "out" / "models" / "cape_pp") in result.stdout


@with_everything
def test_a_run_warns_before_training_and_ends_with_its_advice(everything):
    out = " ".join(everything[1].stdout.split())
    before_training = " ".join(everything[1].stderr.partition("[2/")[0].split())
    assert before_training.count("The model on ") == 3
    assert "are clean and" in before_training and "The base is not summarizing" in before_training
    assert re.search(
        r"Finished in .* Recommendation: Too little data\. No test article has .*cape_pp, with its card.$", out
    )


@with_everything
def test_the_cards_code_runs_the_saved_model(everything, tmp_path, monkeypatch, capsys):
    folder = everything[0] / "out" / "models" / "cape_pp"
    card = (folder / "README.md").read_text(encoding="utf-8")
    assert "**Too little data.**" in card and "On validation, the choice was α = 1 (" in card
    assert "from 6 test articles" in card and re.search(r"\| ROUGE-1 \| mean \| [\d.]+ \| [\d.]+ \|", card)
    monkeypatch.chdir(folder)
    exec(re.search(r"```python\n(.*?)```", card, re.DOTALL)[1], {})
    usage = Usage("", 32, 0, Training(), Decoding(max_tokens=8), 0)
    assert [capsys.readouterr().out.strip()] == Summarizer(locate(folder), usage, Cache(tmp_path)).summarize([ARTICLE])


@with_everything
def test_a_users_tables_hold_no_published_figures(everything):
    tables = list((everything[0] / "out" / "figures").glob("c[ao]*.csv"))
    assert len(tables) > 10
    assert [path.name for path in tables if "published" in path.read_text()] == []


@with_everything
def test_redrawing_a_run_gives_the_notebooks_own_tables(everything, tmp_path, monkeypatch):
    monkeypatch.setattr("capelab.report.exhibits.canvas.save", lambda *_: None)
    out = everything[0] / "out"
    assert main(["redraw", "--profile", str(out), "--out", str(tmp_path)]) == 0
    tables = [
        {path.name: path.read_text() for path in folder.glob("*.csv")} for folder in (out / "figures", tmp_path / "out")
    ]
    assert tables[0] == tables[1]


@with_everything
def test_what_is_recorded_of_a_run_holds_no_corpus_text(everything, corpus):
    def quotes_the_corpus(notebook):
        return "was closed by engineers" in json.dumps(notebook)

    executed = [nbformat.read(everything[0] / "out" / "notebooks" / each.path.name, 4) for each in NOTEBOOKS]
    tagged = [cell for cell in executed[0].cells if CORPUS_TAG in cell.metadata["tags"]]
    assert quotes_the_corpus(tagged) and quotes_the_corpus(executed[2].metadata["widgets"])
    assert [quotes_the_corpus(for_commit(notebook)) for notebook in executed] == [False] * len(NOTEBOOKS)


@with_everything
def test_a_students_variant_and_merge_join_the_tables_and_the_other_results_stay(everything, tmp_path):
    folder, _ = everything
    shutil.copytree(folder / "out" / "results", tmp_path / "results")
    before = records.read(tmp_path / "results", "summaries")
    edited = re.sub(r"(try_my_\w+) = False", r"\1 = True", NOTEBOOKS[5].path.read_text(encoding="utf-8"))
    (tmp_path / "06.ipynb").write_text(edited, encoding="utf-8")
    parameters = {"profile": "mine.yaml", "overrides": f"{SETTINGS} cape.experiments=lead", "out_dir": tmp_path}
    flags = [part for name, value in (parameters | {"cache_dir": "cache"}).items() for part in ("-p", name, value)]
    result = run("papermill", tmp_path / "06.ipynb", tmp_path / "out.ipynb", *flags, cwd=folder)
    assert result.returncode == 0, result.stderr
    after = records.read(tmp_path / "results", "summaries")
    others = after[~after["system"].isin(["cape_copy", "trimmed"])]
    pd.testing.assert_frame_equal(others.reset_index(drop=True), before)
    assert {"cape_copy", "trimmed"} <= set(pd.read_csv(tmp_path / "figures" / "controls.csv")["system"])


@with_everything
def test_further_draws_join_the_saved_first_without_training_it_again(everything, tmp_path):
    results = shutil.copytree(everything[0] / "out" / "results", tmp_path / "results")
    before = records.read(results, "summaries").drop(columns=records.COSTS)
    records.write(results, "summaries", records.read(results, "summaries").query("variant != 'draw=1'"))
    flags = ["--only", "06", "--parts", "seeds", "--out", tmp_path, "--cache", tmp_path / "cache"]
    result = run("capelab", "run", *FLAGS, *flags, cwd=everything[0])
    assert result.returncode == 0, result.stderr
    pd.testing.assert_frame_equal(records.read(results, "summaries").drop(columns=records.COSTS), before)
    trained = list((tmp_path / "cache" / "models").glob("*/config.json"))
    assert len(trained) == 1 + 2 + 2  # the base, and the second draw of CaPE_PP and of the random control


@with_everything
def test_the_best_variant_alone_is_drawn_again_and_gets_a_second_opinion(everything, tmp_path):
    results = shutil.copytree(everything[0] / "out" / "results", tmp_path / "results")
    before = records.read(results, "summaries").query("variant != 'draw=1'")
    records.write(results, "summaries", before.drop(columns="cover"))
    flags = ["--set=cape.seeded=best", "--set=metrics.test=", "--only", "06", "--parts", "seeds,second_opinion"]
    result = run("capelab", "run", *FLAGS, *flags, "--out", tmp_path, "--cache", "cache", cwd=everything[0])
    assert result.returncode == 0, result.stderr
    (best,) = pd.read_csv(tmp_path / "figures" / "best_result.csv")["system"].unique()
    rows = records.read(results, "summaries")
    ((system, again),) = rows[rows["variant"].isin(["draw=1", "seed=1"])].groupby(["system", "variant"]).groups
    assert system == best
    judged = rows.dropna(subset="cover")
    expected = {
        ("base", ""),
        ("cape_pp", ""),
        ("cape_lean", ""),
        (best, ""),
        (best, again),
        ("random_control", ""),
        ("copying", "reward=2"),
    }
    assert set(zip(judged["system"], judged["variant"], strict=True)) == expected
    first_draws = judged.merge(before, on=records.ROW, suffixes=("", "_before"))
    assert list(first_draws["cover"]) == pytest.approx(list(first_draws["cover_before"]))
    assert not (tmp_path / "earlier").exists()


@with_everything
def test_the_analysis_finds_the_packet_that_the_sheets_name_whatever_the_settings(everything, tmp_path):
    folder = shutil.copytree(everything[0] / "out" / "ratings", tmp_path / "ratings")
    (packet,) = map(open_packet, (folder / "keys").iterdir())
    sheet = read_sheet(packet.handout / "rater-01.csv")
    sides = packet.articles.set_index("item")["cape_side"]
    answered = tuple(replace(question, answer=sides[question.item]) for question in sheet.questions)
    write_sheet(replace(sheet, questions=answered), folder / "ada.csv")
    (folder / "bo.ods").write_bytes(b"PK")
    parameters = {"profile": "mine.yaml", "overrides": SETTINGS, "out_dir": tmp_path, "cache_dir": "cache"}
    parameters |= {"packet_seed": 4711, "raters": 3}
    flags = [part for name, value in parameters.items() for part in ("-p", name, value)]
    result = run("papermill", NOTEBOOKS[4].path, tmp_path / "out.ipynb", *flags, cwd=everything[0])
    assert result.returncode == 0, result.stderr
    seeds = sorted(json.loads(key.read_text())["seed"] for key in (folder / "keys").iterdir())
    assert seeds[0] == 4711 and seeds[1] > 2**32
    finding = records.read_manifest(tmp_path / "results")["stages"]["05_human_evaluation"]["finding"]
    assert f"CaPE wins {len(answered)}," in finding and "bo.ods" in finding and "nan" not in finding
    assert (tmp_path / "figures" / "ratings_against_metrics.csv").is_file()


def test_the_real_summarizer_on_real_news_gives_the_recorded_summaries_and_a_known_loss(root, tmp_path):
    small = "corpus.train=24 corpus.validation=3 selection.noisy=0.5 selection.pairs=1 selection.min_pairs=1"
    small += " cape.variants=pp"
    flags = [f"--set={setting}" for setting in small.split()]
    result = run("capelab", "run", "--only", "02", *flags, "--out", "out", "--cache", "cache", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "Downloads, made once" in result.stderr
    ours, recorded = (
        records.read(folder, "summaries") for folder in (tmp_path / "out/results", root / "data/results/quick")
    )
    both = ours[ours["system"] == "base"].merge(recorded, on=["split", "system", "id", "summary"])
    assert list(both["rouge1_x"]) == pytest.approx(list(both["rouge1_y"])) and len(both) == 3
    losses = list(records.read(tmp_path / "out/results", "losses")["loss"])
    assert losses == pytest.approx([3.719, 2.384], abs=2e-3)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A checkout whose notebooks only print their parameters as their finding."""
    (tmp_path / "notebooks").mkdir()
    for notebook in NOTEBOOKS:
        names = ["profile", "data_dir", "out_dir", "cache_dir", "overrides", *notebook.parameters]
        parameters = nbformat.v4.new_code_cell(
            "\n".join(f"{name} = None" for name in names), metadata={"tags": ["parameters"]}
        )
        finding = nbformat.v4.new_code_cell("display('', metadata={'capelab_finding': f'Settings: {overrides}'})")
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
        made = nbformat.v4.new_notebook(cells=[parameters, finding], metadata=kernel)
        nbformat.write(made, tmp_path / "notebooks" / notebook.path.name)
    monkeypatch.setattr(places, "ROOT", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_only_record_touches_the_notebooks_even_when_they_are_in_the_output_folder(checkout, capsys):
    source = NOTEBOOKS[7].path.read_bytes()
    for out in ([], ["--out", "."], ["--out", "."]):
        assert main(["run", "--only", "08", *out]) == 0
        assert NOTEBOOKS[7].path.read_bytes() == source
    assert capsys.readouterr().out.count(f"Executed notebooks:  {checkout / 'notebooks-executed-1'}\n") == 2
    assert main(["run", "--only", "08", "--record"]) == 0
    assert nbformat.read(NOTEBOOKS[7].path, 4).cells[-1].outputs


def test_an_executed_notebook_that_was_edited_is_not_overwritten(checkout):
    assert main(["run", "--only", "08", "--out", "mine"]) == 0
    executed = checkout / "mine" / "notebooks" / NOTEBOOKS[7].path.name
    executed.write_text(executed.read_text().replace("Settings:", "My notes:"))
    assert main(["run", "--only", "08", "--out", "mine"]) == 0
    assert "My notes:" in executed.read_text()


def test_a_setting_saved_in_one_notebook_holds_for_the_others_unless_a_flag_changes_it(checkout, capsys):
    NOTEBOOKS[1].path.write_text(NOTEBOOKS[1].path.read_text().replace("epochs = None", "epochs = 3"))
    for flags, expected in (([], "3"), (["--set", "training.epochs=2"], "'2'")):
        assert main(["run", "--only", "08", *flags]) == 0
        assert f"08  Settings: {{'training.epochs': {expected}}}" in capsys.readouterr().out


def test_a_notebook_says_that_the_others_do_not_follow_its_parameters_and_refuses_a_misspelt_one(capsys, monkeypatch):
    assert capelab.open_study(notebook="02", epochs=3).settings.training.epochs == 3
    assert 'give each `overrides = "training.epochs=3"`' in capsys.readouterr().out
    monkeypatch.setattr("IPython.get_ipython", lambda: SimpleNamespace(user_ns={"In": ["# Parameters\nepoch = 3\n"]}))
    with pytest.raises(capelab.StudyError, match="02_expert_training has no parameter 'epoch'"):
        capelab.open_study(notebook="02")


def test_a_failing_cell_names_the_notebook_and_the_cause(checkout, capsys):
    failing = NOTEBOOKS[7].path.read_text().replace("display(", "1 / 0, display(")
    NOTEBOOKS[7].path.write_text(failing)
    assert main(["run", "--only", "08", "--out", "out"]) == 1
    assert re.search(r"08_findings failed in cell \d+: ZeroDivisionError", capsys.readouterr().err)
    assert (checkout / "out" / "notebooks" / NOTEBOOKS[7].path.name).is_file()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("corpus.name=absent.csv", "There is no file absent.csv."),
        ("corpus.name=xsum", "XSum needs a data folder."),
        ("corpus.summary=headline", "none is named 'headline'"),
        ("corpus.test=40", "leaves none to train on"),
        ("corpus.predictions=absent.csv", "There is no file absent.csv."),
        ("entities.model=en_core_web_none", "en_core_web_none is not installed"),
        ("model.name=bare", "bare has no tokenizer"),
        ("model.name=empty", "neither model.safetensors nor"),
        ("model.pretrained=empty", "neither model.safetensors nor"),
    ],
)
def test_a_mistake_is_found_before_any_kernel_starts(own_profile, tiny, monkeypatch, capsys, setting, message):
    monkeypatch.chdir(own_profile.parent)
    monkeypatch.delattr("capelab.cli.run.execute")
    shutil.copytree(tiny("t5").folder, "bare", ignore=shutil.ignore_patterns("*token*"))
    shutil.copytree(tiny("t5").folder, "empty", ignore=shutil.ignore_patterns("*.safetensors"))
    assert main(["run", "--profile", "mine.yaml", "--set", setting, "--out", "out", "--cache", "cache"]) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]


def test_braces_in_the_output_folder_are_only_text(checkout):
    assert main(["run", "--only", "08", "--out", "run{1}"]) == 0
    assert (checkout / "run{1}" / "notebooks" / NOTEBOOKS[7].path.name).is_file()


@pytest.mark.parametrize(("base_pairs", "weights"), [(0, "adapter_model.safetensors"), (4, "model.safetensors")])
def test_a_users_model_is_the_lean_contrast_and_outlives_the_cache(
    own_profile, tmp_path, monkeypatch, base_pairs, weights
):
    content = yaml.safe_load(own_profile.read_text())
    own_profile.write_text(
        yaml.safe_dump(content | {"cape": {"variants": ["lean"], "experiments": ["random_control"]}})
    )
    notebooks = "03" if base_pairs else "02,03,06"
    flags = ["--only", notebooks, f"--set=model.base_pairs={base_pairs}", "--out", "out", "--cache", "cache"]
    result = run("capelab", "run", "--profile", own_profile, *flags, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    shutil.rmtree(tmp_path / "cache")
    folder = tmp_path / "out" / "models" / "cape_lean"
    assert [path.name for path in folder.glob("*.safetensors")] == [weights]
    monkeypatch.chdir(folder)
    card = (folder / "README.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", card, re.DOTALL)[1], variables := {})
    assert len(variables["output"]) > 1
