"""The notebooks as users run them, and as they are committed."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import threading
from typing import get_args

import nbformat
import pandas as pd
import pytest

from capelab.report.exercises import verdict
from capelab.ratings import export_packet
from capelab.report.comparisons import SYSTEM_NAMES
from capelab.study import runner
from capelab.study.course import COMMON_PARAMETERS, NOTEBOOKS
from capelab.study.records import read_scores, read_summaries, write_summaries
from capelab.study.settings import Part

each_notebook = pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda notebook: notebook.number)
with_smoke = pytest.mark.xdist_group("smoke")  # one worker runs it, once


def cells(notebook, tag):
    return [cell for cell in nbformat.read(notebook.path, 4).cells if tag in cell.metadata.get("tags", [])]


def run(*command, cwd, **environment):
    arguments = [sys.executable, "-m", *map(str, command)]
    return subprocess.run(arguments, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    """The smoke profile with the real models, from an empty cache, in a folder with a space in its name."""
    folder = tmp_path_factory.mktemp("smoke run")
    result = run("capelab", "run", "--profile", "smoke", "--out", "out", "--cache", "cache", cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder, result


@with_smoke
def test_smoke_runs_every_notebook_variant_and_baseline(smoke):
    folder, result = smoke
    assert re.findall(r"^(0\d)  ", result.stdout, re.MULTILINE) == [notebook.number for notebook in NOTEBOOKS]
    assert "Downloads, made once" in result.stderr
    assert set(read_summaries(folder / "out" / "results")["system"]) == set(SYSTEM_NAMES) - {"own", "retrained"}
    assert set(read_scores(folder / "out/results/detector_runs.csv.gz")["part"]) == set(get_args(Part)) - {"timing"}
    expected = {f"cape_table_{n}.csv" for n in range(1, 12) if n != 8} | {f"cape_figure_{n}.png" for n in range(1, 6)}
    assert expected <= {path.name for path in (folder / "out" / "figures").iterdir()}
    manifest = json.loads((folder / "out" / "results" / "manifest.json").read_text())
    assert manifest["stages"]["03_alpha_sweep"]["models"]["google/flan-t5-small"].startswith("google/flan-t5-small@")


@with_smoke
def test_plain_papermill_works_offline_from_another_folder_and_gives_the_same_table(smoke, tmp_path):
    folder, _ = smoke
    parameters = ["-p", "profile", "smoke", "-p", "out_dir", "again", "-p", "cache_dir", folder / "cache"]
    result = run(
        "papermill", NOTEBOOKS[1].path, "out.ipynb", *parameters, cwd=tmp_path, HF_HUB_OFFLINE="1", PIP_NO_INDEX="1"
    )
    assert result.returncode == 0, result.stderr
    first, second = (path / "figures" / "cape_table_4.csv" for path in (folder / "out", tmp_path / "again"))
    assert first.read_text() == second.read_text()


@with_smoke
def test_the_lecturer_sets_the_packets_seed_and_a_student_opens_the_sheet_they_were_sent(smoke, tmp_path):
    def notebook_05(person, *parameters):
        common = ["-p", "profile", "smoke", "-p", "out_dir", person, "-p", "cache_dir", smoke[0] / "cache"]
        result = run("papermill", NOTEBOOKS[4].path, f"{person}.ipynb", *common, *parameters, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        (key,) = (tmp_path / person / "ratings" / "keys").iterdir()
        return json.loads(key.read_text())

    pairs = pd.DataFrame({"id": ["a"], "document": "Only the lecturer has this.", "base": "One.", "cape": "Two."})
    sheet = export_packet(pairs, tmp_path / "sent", raters=1, overlap=1).handout / "rater-01.csv"
    lecturers, students = (
        notebook_05("lecturer", "-p", "packet_seed", 4711),
        notebook_05("student", "-p", "sheet", sheet),
    )
    assert (lecturers["seed"], students["seed"]) == (4711, 0)
    assert "Only the lecturer has this." in (tmp_path / "student.ipynb").read_text(encoding="utf-8")


@with_smoke
def test_a_part_adds_to_the_saved_results_and_leaves_the_rest_alone(smoke, tmp_path):
    folder, _ = smoke
    shutil.copytree(folder / "out" / "results", results := tmp_path / "out" / "results")
    before = read_summaries(results)
    marked = before[before["system"] != "lead"].assign(rouge2=0.125)  # a value that no new evaluation would give
    (results / "summaries.jsonl.gz").unlink()
    write_summaries(results, marked, before["recipe"].iloc[0])
    options = ["--profile", "smoke", "--out", "out", "--cache", folder / "cache"]
    result = run("capelab", "run", "--only", "06", "--parts", "lead", *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    after = read_summaries(results)
    assert len(after) == len(before)
    assert set(after.loc[after["rouge2"] != 0.125, "system"]) == {"lead"}


@with_smoke
def test_parts_that_run_on_another_base_are_compared_with_that_one(smoke, tmp_path):
    folder, _ = smoke
    shutil.copytree(folder / "out" / "results", results := tmp_path / "out" / "results")
    before = read_summaries(results)
    elsewhere = before.assign(summary="From another processor.", rouge1=0.0)
    (results / "summaries.jsonl.gz").unlink()
    write_summaries(results, elsewhere, before["recipe"].iloc[0])
    options = ["--profile", "smoke", "--out", "out", "--cache", folder / "cache"]
    parts = "filtered,pp_clean,table_3,single,threshold,random_control"
    result = run("capelab", "run", "--only", "06", "--parts", parts, *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    for name in ("cape_table_1", "cape_table_2", "cape_table_3", "cape_figure_4", "cape_figure_5", "controls"):
        old, new = (pd.read_csv(path / "out" / "figures" / f"{name}.csv", dtype=str) for path in (folder, tmp_path))
        redone = new[new["base"] == "no. 2"].merge(old, on=["system", "alpha", "variant", "metric"])
        assert len(redone), name
        assert redone["change_x"].equals(redone["change_y"]), name


@pytest.mark.parametrize("rerun", [False, True])
def test_only_a_rerun_overlaps_notebooks_and_the_last_waits(rerun):
    events, both = [], threading.Barrier(2 if rerun else 1, timeout=60)

    def execute(notebook):
        events.append("start")
        if notebook is not NOTEBOOKS[2]:
            both.wait()
        events.append("end")

    assert list(runner._in_turn(NOTEBOOKS[:3], execute, rerun)) == list(NOTEBOOKS[:3])
    assert events == (["start", "start", "end", "end", "start", "end"] if rerun else ["start", "end"] * 3)


def test_the_findings_need_no_download_and_announce_none(tmp_path):
    nothing = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "no models")}
    result = run("capelab", "run", "--only", "08", "--out", "out", "--cache", "cache", cwd=tmp_path, **nothing)
    assert result.returncode == 0, result.stderr
    assert "Downloads" not in result.stderr
    assert (pd.read_csv(tmp_path / "out" / "figures" / "claims.csv")["rows"] > 0).all()


@pytest.mark.parametrize(("labels", "used"), [("human", True), ("synthetic", False)])
def test_a_new_benchmark_settles_a_claim_only_on_human_labels(tmp_path, labels, used):
    (figures := tmp_path / "out" / "figures").mkdir(parents=True)
    (figures / "summac_contrasts.csv").write_text(
        "first,second,measure,difference,low,high,rows\nSummaC-Conv,SummaC-ZS,accuracy_test_fitted,3,2,4,99999\n"
    )
    options = ["--set", f"benchmark.data={labels}", "--out", "out", "--cache", "cache"]
    result = run("capelab", "run", "--only", "08", *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    rows = pd.read_csv(figures / "claims.csv").set_index("claim")["rows"]
    assert list(rows.index[rows == 99999]) == ["SummaC-Conv beats SummaC-ZS"] * used
    assert (rows > 0).all()


def test_a_misspelt_parameter_is_an_error(tmp_path):
    result = run("papermill", NOTEBOOKS[2].path, "out.ipynb", "-p", "alpha", "1", cwd=tmp_path)
    assert result.returncode
    assert "03_alpha_sweep has no parameter 'alpha'" in result.stderr


def test_a_failing_cell_names_the_notebook_and_the_cause(tmp_path):
    result = run("capelab", "run", "--only", "01", "--set", "corpus.name=absent.csv", "--out", "out", cwd=tmp_path)
    assert result.returncode == 1
    assert re.fullmatch(
        r"capelab: 01_noise_annotation failed in cell \d+: There is no file absent.csv.", result.stderr.splitlines()[-1]
    )


def test_a_later_notebook_can_come_first_on_a_users_data_with_their_predictions(own_profile, corpus, tmp_path):
    corpus[["id", "summary"]].to_csv(tmp_path / "mine.csv", index=False)
    options = ["--profile", own_profile, "--set", "corpus.predictions=mine.csv", "--out", "out", "--cache", "cache"]
    result = run("capelab", "run", "--only", "03", *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    table = pd.read_csv(tmp_path / "out" / "figures" / "cape_table_2.csv")
    assert table.query("system == 'own' and metric == 'rouge1'")["mean"].item() == 100
    assert "## Measured effect" in (tmp_path / "out" / "models" / "cape_pp" / "README.md").read_text()


@each_notebook
def test_there_is_one_parameters_cell_with_the_known_names(notebook):
    (cell,) = cells(notebook, "parameters")
    assert re.findall(r"^(\w+) =", cell.source, re.MULTILINE) == [*COMMON_PARAMETERS, *notebook.parameters]


@each_notebook
def test_exercises_are_open_and_their_solutions_are_right(notebook):
    solutions, verdicts = runpy.run_path(notebook.path.parent / "solutions" / f"{notebook.name}.py"), []

    def check(answer, cases):
        verdicts.append([verdict(f, cases).split(":")[0] for f in (answer, solutions[answer.__name__], lambda *_: 99)])

    for cell in cells(notebook, "exercise"):
        exec(cell.source, {"check": check})
    assert verdicts == [["Not attempted yet", "Correct.", "Not yet"]] * 2


@each_notebook
def test_the_committed_notebook_is_one_clean_run_without_corpus_text(notebook):
    code = [cell for cell in nbformat.read(notebook.path, 4).cells if cell.cell_type == "code"]
    outputs = [output for cell in code for output in cell.outputs]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"]
    assert not [cell for cell in cells(notebook, "corpus-text") if cell.outputs]
    assert not re.search(r"""[\s"'`]/(?:home|root|work|tmp|Users)/|widget-(?:view|state)""", notebook.path.read_text())
