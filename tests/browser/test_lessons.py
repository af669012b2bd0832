"""The tour and the labs as a student meets them, with their real models."""

import ast
import json
import time

import nbformat
import pytest

from capelab.common import places

pytestmark = pytest.mark.slow

NOTEBOOK = "window.jupyterapp.shell.currentWidget"


def opened(lab, serve, home, name):
    """Run the notebook from top to bottom, starting from a copy with no saved output."""
    address = serve(home)
    notebook = nbformat.read(home / "notebooks" / name, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in code:
        cell.update(outputs=[], execution_count=None)
    nbformat.write(notebook, home / "notebooks" / name)
    lab.run_all(address(name))
    counts = f"return {NOTEBOOK}.model.toJSON().cells.map(cell => cell.execution_count)"
    lab.until(lambda: len(code) in lab.js(counts))
    outputs = [
        output for cell in lab.js(f"return {NOTEBOOK}.model.toJSON().cells") for output in cell.get("outputs", [])
    ]
    assert [output for output in outputs if output["output_type"] == "error"] == []
    return notebook.cells


def test_the_tour_runs_and_its_slider_and_box_answer(tmp_path, lab, serve):
    keys = pytest.importorskip("selenium.webdriver").Keys
    opened(lab, serve, tmp_path, "00_tour.ipynb")
    lab.scroll_to("## On average")
    handle = lab.find("//div[contains(@class, 'noUi-handle')]")
    lab.js("arguments[0].scrollIntoView({block: 'center'})", handle)
    verdict = "return document.querySelector('.widget-html-content').innerText"
    at_0 = lab.until(lambda: lab.js(verdict))
    pytest.importorskip("selenium.webdriver").ActionChains(lab.driver).drag_and_drop_by_offset(handle, 50, 0).perform()
    lab.until(lambda: lab.js(verdict) not in (at_0, "Writing…"))
    lab.find("//div[contains(@class, 'widget-vbox')]").screenshot(str(tmp_path / "contrast_dial.png"))

    box = lab.find("//div[contains(@class, 'widget-textarea')]//textarea")
    box.send_keys(keys.CONTROL, "a")
    box.send_keys("The zoo's two pandas were moved to a new house on Monday. Visitors can see them again.", keys.TAB)
    lab.until(lambda: "pandas" in lab.js(verdict))


@pytest.mark.parametrize("path", sorted(places.ROOT.glob("notebooks/lab_*.ipynb")), ids=lambda path: path.stem)
def test_a_lab_refuses_a_wrong_answer_and_accepts_the_solution(tmp_path, lab, serve, path):
    solutions = (path.parent / "solutions" / f"{path.stem}.py").read_text(encoding="utf-8")

    def answer(place, source, expected):
        lab.js(f"{NOTEBOOK}.content.activeCellIndex = {place}")
        lab.js(f"{NOTEBOOK}.content.activeCell.model.sharedModel.setSource(arguments[0])", source)
        lab.js("window.jupyterapp.commands.execute('notebook:run-cell')")
        lab.until(lambda: expected in json.dumps(lab.js(f"return {NOTEBOOK}.model.toJSON().cells[{place}].outputs")))

    cells = opened(lab, serve, tmp_path, path.name)
    exercises = {place: cell.source for place, cell in enumerate(cells) if "exercise" in cell.metadata.get("tags", [])}
    assert len(exercises) == 2
    for place, source in exercises.items():
        answer(place, source.replace("return ...", "return 7"), "gave 7, but should give")
        checking = [node for node in ast.parse(source).body if not isinstance(node, ast.FunctionDef)]
        answer(place, "\n".join([solutions, *map(ast.unparse, checking)]), "Correct.")
    time.sleep(1)
    lab.driver.save_screenshot(tmp_path / "lab.png")
