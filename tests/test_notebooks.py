"""The notebooks as they are committed."""

import ast
import html
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import nbformat
import pandas as pd
import pytest

import capelab
from capelab.cape.sweep import Sweep
from capelab.cli.executing import kernel_environment
from capelab.common import places
from capelab.common.memo import uncached
from capelab.data import example
from capelab.metrics.measures import Measures
from capelab.report import alpha_slider, effect
from capelab.report.course import COMMON_PARAMETERS, EXHIBITS, NOTEBOOKS
from capelab.report.display.showing import recorded_folder
from capelab.report.evidence.advice import recommend
from capelab.study import drawing

LABS = [SimpleNamespace(name=path.stem, path=path) for path in sorted(places.ROOT.glob("notebooks/lab_*.ipynb"))]
TOUR = SimpleNamespace(name="00_tour", path=places.ROOT / "notebooks" / "00_tour.ipynb")
each_notebook = pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda notebook: notebook.number)
each_lesson = pytest.mark.parametrize("notebook", [*NOTEBOOKS, *LABS], ids=lambda notebook: notebook.name)
each_page = pytest.mark.parametrize("notebook", [TOUR, *NOTEBOOKS, *LABS], ids=lambda notebook: notebook.name)


def cells(notebook, tag):
    return [cell for cell in nbformat.read(notebook.path, 4).cells if tag in cell.metadata.get("tags", [])]


@each_notebook
def test_a_notebook_imports_from_capelab_in_five_lines_and_knows_nothing_of_storage(notebook):
    code = "\n".join(cell.source for cell in nbformat.read(notebook.path, 4).cells if cell.cell_type == "code")
    imports = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.ImportFrom)]
    assert 0 < sum(node.end_lineno - node.lineno + 1 for node in imports if node.module.startswith("capelab")) <= 5
    code = code.replace("packet {rated.fingerprint}", "")  # a packet's name, which is printed on its sheets
    assert not re.findall(r"\.cache\b|\.results\b|fingerprint|removeprefix|\.partition\(|startswith", code)


def test_the_first_five_notebooks_use_at_most_50_of_the_librarys_names():
    names = set()
    for notebook in NOTEBOOKS[:5]:
        code = "\n".join(cell.source for cell in nbformat.read(notebook.path, 4).cells if cell.cell_type == "code")
        nodes = list(ast.walk(ast.parse(code)))
        imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("capelab")]
        owners = {"study", "capelab", *(alias.name for node in imports for alias in node.names)}
        used = {
            ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) in owners
        }
        names |= used | (owners - {name.partition(".")[0] for name in used})
    assert "study.evaluate" in names and len(names) <= 50


@each_notebook
def test_no_assert_has_an_or_that_excuses_it(notebook):
    code = "\n".join(cell.source for cell in nbformat.read(notebook.path, 4).cells if cell.cell_type == "code")
    tests = [node.test for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Assert)]
    assert [ast.unparse(test) for test in tests if isinstance(getattr(test, "op", None), ast.Or)] == []


@each_notebook
def test_there_is_one_parameters_cell_with_the_known_names(notebook):
    (cell,) = cells(notebook, "parameters")
    assert re.findall(r"^(\w+) =", cell.source, re.MULTILINE) == [*COMMON_PARAMETERS, *notebook.parameters]


@each_page
def test_the_committed_notebook_is_one_clean_run_without_corpus_text(notebook):
    code = [cell for cell in nbformat.read(notebook.path, 4).cells if cell.cell_type == "code"]
    outputs = [output for cell in code for output in cell.outputs]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"]
    assert not [cell for cell in cells(notebook, "corpus-text") if cell.outputs]
    assert not re.search(r"""[\s"'`]/(?:home|root|work|tmp|Users)/|widget-(?:view|state)""", notebook.path.read_text())
    assert notebook in [TOUR, *LABS] or "**Finding.**" in notebook.path.read_text(encoding="utf-8")


@each_lesson
def test_a_lesson_gives_its_aims_and_time_and_each_exercise_a_time_and_a_hint(notebook):
    every = nbformat.read(notebook.path, 4).cells
    assert re.search(r"you will be able to:\*\*\n\n- .*\*\*It takes\*\* about \d+ minutes", every[0].source, re.DOTALL)
    tasks = [every[every.index(cell) - 1].source for cell in cells(notebook, "exercise")]
    assert [bool(re.search(r"\(\d+ minutes\) .*<summary>Hint<", task, re.DOTALL)) for task in tasks] == [True, True]
    assert not re.search(r"\bexec\(", "".join(cell.source for cell in every))


@pytest.mark.parametrize("notebook", [TOUR, *LABS], ids=lambda notebook: notebook.name)
def test_a_term_is_set_in_italics_where_the_prose_first_uses_it_and_a_detector_has_one_name(notebook):
    cells = [cell.source for cell in nbformat.read(notebook.path, 4).cells if cell.cell_type == "markdown"]
    paragraphs = [each for each in "\n\n".join(cells).split("\n\n")[4:] if not each.startswith(("#", "| Notebook"))]
    for term in ("LoRA", "clean", "noisy", "D_sum", "draw", "95% interval", "bootstrap", "kappa", "standard error"):
        first = next((each for each in paragraphs if re.search(rf"\b{term}\b", each)), f"*{term}*")
        assert re.search(rf"\*[\w' ]*{term}\*", first), term
    assert not re.findall(r"\b(?:checkers?|programs|(?:a|these|two|three) judges?)\b", " ".join(cells))


@each_page
def test_the_first_code_cell_is_the_same_set_up_everywhere(notebook):
    first = next(cell for cell in nbformat.read(notebook.path, 4).cells if cell.cell_type == "code")
    assert (first.source, first.metadata.tags) == (cells(NOTEBOOKS[0], "setup")[0].source, ["setup"])


def test_the_set_up_installs_only_what_is_missing_and_only_from_the_setting(monkeypatch, capsys):
    source, commands = cells(NOTEBOOKS[0], "setup")[0].source, []
    monkeypatch.setattr("subprocess.run", lambda command, check: commands.append(command))
    monkeypatch.delenv("CAPELAB_SOURCE", raising=False)
    exec(source, {})
    assert (commands, capsys.readouterr().out) == ([], "")

    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(RuntimeError, match="CAPELAB_SOURCE is not set"):
        exec(source, {})
    monkeypatch.setenv("CAPELAB_SOURCE", "git+file:///a copy")
    exec(source, {})
    assert commands == [
        [sys.executable, "-m", "pip", "install", "--quiet", "git+file:///a copy"],
        [sys.executable, "-m", "spacy", "download", "en_core_web_sm"],
    ]


def without_tags(shown):
    return html.unescape(re.sub(r"<[^>]*>", "", shown))


def run_lab(name, **given):
    """The lab's variables at its end. Those that are `given` keep their values, as if a student had typed them."""
    variables = {}
    for cell in nbformat.read(places.ROOT / "notebooks" / f"{name}.ipynb", 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, variables)
            variables.update(given)
    return variables


@pytest.mark.parametrize(("mine", "first"), [("Ynny nyny ynnn", "You"), ("yyyy ???? nnnn", "The writer")])
def test_the_judges_are_measured_against_the_students_labels_once_those_are_complete(tiny, mine, first):
    with pd.option_context("display.max_colwidth", 50):
        lab = run_lab("lab_judge_the_judge", nli_model=str(tiny("nli").folder), mine=mine)
    assert lab["labels"].name == first
    counts = pd.DataFrame(lab["agreement"])[["False alarms", "Misses"]]
    assert list(counts.loc["Entity precision"]) == [2, 6 if first == "You" else 5]


def test_a_summary_of_ones_own_or_a_wrong_number_gets_an_answer_in_words(tiny, capsys):
    explain = run_lab("lab_judge_the_judge", nli_model=str(tiny("nli").folder), mine=["y", 3])["explain"]
    assert "Peter Lund, the head" in without_tags(explain(2).data) and explain("2").data == explain(2).data
    assert "The <b> roof" in (shown := without_tags(explain("The <b> roof is new.").data)) and "SummaC-ZS" in shown
    assert "Not read" in explain("The roof is new. " * 5000).data
    for wrong in (0, 13, -1, 2.5, "", " ? "):
        capsys.readouterr()
        assert explain(wrong) is None and "a number from 1 to 12" in capsys.readouterr().out


def test_each_part_of_a_contrast_is_switched_alone_and_can_be_switched_back(tiny_adapter, capsys):
    lab = run_lab("lab_where_the_contrast_lives", adapter=str(tiny_adapter))
    assert lab["found"]["Mean rise in preference"].nunique() == 3
    lab["keep"]("decoder", rank=1)
    directions = {name: layer.lora_B["default"].weight.any(dim=0).tolist() for name, layer in lab["layers"].items()}
    assert directions == {name: [name.startswith("decoder"), False] for name in directions}
    lab["keep"]("", alpha=0)
    assert lab["preference"]().tolist() == lab["at_base"].tolist()

    wrong = {"No layer has": {"part": "Encoder"}, "from 1 to 2": {"rank": 8}, "must be a number": {"alpha": "1"}}
    for said, options in wrong.items():
        assert lab["with_reading"](lab["rises"]({"Mine": {"part": ""} | options})) == ""
        assert said in capsys.readouterr().out

    names = {name: f"block.{number}.q" for name, number in zip(lab["layers"], (1, 10, 11), strict=False)}
    lab.update({kept: {new: lab[kept][old] for old, new in names.items()} for kept in ("layers", "saved")})
    lab["keep"]("block.1")
    assert [bool(layer.lora_B["default"].weight.any()) for layer in lab["layers"].values()] == [True, False, False]


def test_papermill_runs_the_tour_from_a_folder_that_holds_nothing_else(tiny, tiny_adapter, tmp_path):
    shutil.copy(TOUR.path, tmp_path)
    models = ["-p", "adapter", tiny_adapter, "-p", "nli_model", tiny("nli").folder]
    with kernel_environment():
        subprocess.run(
            [sys.executable, "-m", "papermill", TOUR.path.name, "out.ipynb", *models], cwd=tmp_path, check=True
        )
    shown = (tmp_path / "out.ipynb").read_text(encoding="utf-8")
    assert "Of 12 summaries" in shown and "**Recorded**, not computed here" in shown and "widget-view" in shown
    assert sorted(path.name for path in tmp_path.iterdir()) == [TOUR.path.name, "out.ipynb"]


def test_the_tours_dial_sets_both_summaries_side_by_side_and_keeps_a_paste(tiny, tiny_adapter):
    tour = run_lab("00_tour", adapter=str(tiny_adapter), nli_model=str(tiny("nli").folder))
    assert [base.summary for base in tour["before"]] != [changed.summary for changed in tour["after"]]
    choice, text, controls, shown = tour["contrast_dial"]().children
    alpha, button = controls.children
    choice.value, alpha.value = "fire", 2
    assert re.search(r"Base.*Copying.*α = 2.*Copying.*Mill Lane", shown.value) and "was cut" not in shown.value

    text.value = pasted = "The <b>old bridge</b> in London was closed by engineers."
    assert choice.value == "your own" and "Press Summarize" in shown.value
    choice.value = "fire"
    choice.value = "your own"
    assert "&lt;b&gt;old bridge" in shown.value and tour["contrast_dial"]().children[1].value == pasted
    for text.value, said in (("The bridge was closed. " * 100, "of its 400 words"), (" ", "Paste an article")):
        button.click()
        assert said in shown.value


def test_the_saved_tours_success_has_been_read_and_it_ends_on_the_recorded_gain_and_cost():
    code = [cell for cell in nbformat.read(TOUR.path, 4).cells if cell.cell_type == "code"]
    (success,) = [cell for cell in code if cell.source.endswith("show_mended(0)")]
    assert success.outputs[-1].data["text/markdown"].startswith("This one is a real gain.")
    result = pd.read_csv(places.FIGURES / "quick" / "main_result.csv").query("against == 'the base'")
    for row in result.query("metric in ['Good', 'entity_recall']").itertuples():
        said = f"from {row.base_mean:.1f}% to {row.base_mean + row.change:.1f}%"
        assert said in code[-1].outputs[0].data["text/markdown"]


@pytest.mark.parametrize("name", ["00_tour", "lab_where_the_contrast_lives"])
def test_every_fictional_article_is_there_to_unfold(name):
    cells = nbformat.read(places.ROOT / "notebooks" / f"{name}.ipynb", 4).cells
    shown = [output.get("data", {}).get("text/html", "") for cell in cells for output in cell.get("outputs", [])]
    folded = without_tags("".join(each for each in shown if each.startswith("<details>")))
    assert [article in folded for article in pd.read_csv(places.FICTIONAL)["document"]] == [True] * 12


def test_a_mistyped_draw_or_sample_gets_an_answer_in_words(capsys):
    publish = run_lab("lab_lucky_verdict")["publish"]
    assert publish("b", 3).data == publish("B", 3).data != publish("A", 3).data
    for draw, sample, said in (("D", 0, "draw"), (1, 0, "draw"), ("A", -1, "sample"), ("A", "2", "sample")):
        assert publish(draw, sample) is None and f"The {said} must be" in capsys.readouterr().out


def test_the_recorded_draws_hold_a_lucky_verdict_that_the_interval_over_draws_stops():
    lab = run_lab("lab_lucky_verdict")
    _, low, high = lab["mean_over_trainings"](lab["changes"].T)
    assert lab["best"]["low"] > 0 and low < 0 < high


def test_the_recorded_chat_model_gains_nothing_real_as_notebook_09_says_first():
    assert "In the recorded study it could not." in nbformat.read(NOTEBOOKS[8].path, 4).cells[0].source
    gains = EXHIBITS["chat_effect"].read(recorded_folder("chat_effect"))
    assert effect(gains, "cape_self", "consistent").low < 0 < effect(gains, "cape_self", "describing").low
    assert recommend(drawing.recorded("chat-cpu").systems("test", ["cape_self"]), Sweep()).verdict != "Use this model"


def test_the_recorded_examples_are_shown_whole(monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda what, **_: shown.append(what))
    with pd.option_context("display.max_colwidth", 50):
        capelab.open_study().show("cape_table_10", recorded=True)
    page = shown[-1]["text/html"]
    endings = EXHIBITS["cape_table_10"].read(recorded_folder("cape_table_10"))["summary"].str.split().str[-1]
    assert "...</td>" not in page and all(f"{ending}</td>" in page for ending in endings)


def test_the_sliders_list_names_articles_by_their_opening_words():
    swept = pd.DataFrame({"id": "news-7", "alpha": [None, 1], "summary": "It shut.", "entity_precision": 1})
    slider = alpha_slider(swept.assign(document=example.ARTICLE), Measures("en_core_web_sm", "words", uncached))
    assert slider.children[0].label == "1. The footbridge over the River Aldwen was closed in March after [...]"
