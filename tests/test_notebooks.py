"""The notebooks as they are committed."""

import ast
import re
import runpy

import nbformat
import pytest

from capelab.report.course import COMMON_PARAMETERS, NOTEBOOKS
from capelab.report.display.exercises import feedback

each_notebook = pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda notebook: notebook.number)


def cells(notebook, tag):
    return [cell for cell in nbformat.read(notebook.path, 4).cells if tag in cell.metadata.get("tags", [])]


@each_notebook
def test_a_notebook_imports_from_capelab_in_five_lines_and_knows_nothing_of_storage(notebook):
    code = "\n".join(cell.source for cell in nbformat.read(notebook.path, 4).cells if cell.cell_type == "code")
    imports = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.ImportFrom)]
    assert 0 < sum(node.end_lineno - node.lineno + 1 for node in imports if node.module.startswith("capelab")) <= 5
    code = code.replace("packet {rated.fingerprint}", "")  # a packet's name, which is printed on its sheets
    assert not re.findall(r"\.cache\b|\.results\b|fingerprint|removeprefix|\.partition\(|startswith", code)


@each_notebook
def test_there_is_one_parameters_cell_with_the_known_names(notebook):
    (cell,) = cells(notebook, "parameters")
    assert re.findall(r"^(\w+) =", cell.source, re.MULTILINE) == [*COMMON_PARAMETERS, *notebook.parameters]


@each_notebook
def test_exercises_are_open_and_their_solutions_are_right(notebook):
    solutions, verdicts = runpy.run_path(notebook.path.parent / "solutions" / f"{notebook.name}.py"), []

    def check(answer, cases):
        verdicts.append([feedback(f, cases).split(":")[0] for f in (answer, solutions[answer.__name__], lambda *_: 99)])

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
    assert "**Finding.**" in notebook.path.read_text(encoding="utf-8")
