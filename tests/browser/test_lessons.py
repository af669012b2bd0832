"""The tour and the labs as a student meets them, with their real models."""

import ast
import json
import time
from urllib.parse import quote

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
    opened(lab, serve, tmp_path, "00_tour.ipynb")
    lab.scroll_to("## On average")
    handle = lab.find("//div[contains(@class, 'noUi-handle')]")
    lab.js("arguments[0].scrollIntoView({block: 'center'})", handle)
    shown = "return document.querySelector('.widget-vbox .widget-html-content').innerText"
    lab.until(lambda: "α = 1" in lab.js(shown))
    dial = lab.find("//div[contains(@class, 'widget-vbox')]")
    lab.js("arguments[0].scrollIntoView({block: 'center'})", dial)
    lab.js("document.querySelector('.Toastify')?.remove()")  # JupyterLab's own notice would lie over the picture
    time.sleep(1)
    dial.screenshot(str(tmp_path / "contrast_dial.png"))

    box = lab.find("//div[contains(@class, 'widget-textarea')]//textarea")
    box.send_keys(pasted := "The zoo's two pandas were moved to a new house on Monday. Visitors can see them again.")
    lab.until(lambda: "Press Summarize" in lab.js(shown))
    time.sleep(2)
    pytest.importorskip("selenium.webdriver").ActionChains(lab.driver).drag_and_drop_by_offset(handle, 50, 0).perform()
    lab.until(lambda: pasted in lab.js(shown) and "α = 2" in lab.js(shown))
    for name, words in (("fire", "Mill Lane"), ("your own", pasted)):
        lab.find(f"//div[contains(@class, 'widget-dropdown')]//option[@data-value='{quote(name)}']").click()
        lab.until(lambda words=words: words in lab.js(shown))
    assert box.get_property("value") == pasted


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
