"""A whole class: the lecturer exports, one student rates in the browser and one in LibreOffice, and the sums match."""

import csv
import shutil
import subprocess
import time

import nbformat
import openpyxl
import pandas as pd
import pytest

from capelab.ratings import open_packet

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice on PATH")]

MARKUP = '<script>window.ran = true</script> <img src="x" onerror="window.ran = true"> It cost $5, not $6.'
NOTEBOOK = "05_human_evaluation.ipynb"


def set_parameters(path, **values):
    notebook = nbformat.read(path, 4)
    (parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    parameters.source += "".join(f"\n{name} = {value!r}" for name, value in values.items())
    for cell in notebook.cells:
        cell.get("outputs", []).clear()
    nbformat.write(notebook, path)


def items(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        return [row["item"] for row in csv.DictReader(file)]


def libreoffice(path, to, folder):
    profile = f"-env:UserInstallation={(path.parent / '.office').as_uri()}"
    opening = ["--infilter=CSV:44,34,76"] if path.suffix == ".csv" else []
    subprocess.run(
        ["soffice", profile, "--headless", *opening, "--convert-to", to, "--outdir", folder, path], check=True
    )
    return folder / f"{path.stem}.{to.partition(':')[0]}"


def fill_in(workbook, answers):
    book = openpyxl.load_workbook(workbook)
    column = [cell.value for cell in book.active[1]].index("answer") + 1
    for row, answer in enumerate(answers, 2):
        book.active.cell(row, column, answer)
    book.save(workbook)


def rate_in_the_browser(lab, address, shots):
    """The answers are B, tie, A and A. The first is a double click, and a reload follows the second."""
    from selenium.webdriver import ActionChains

    def click(label, then):
        time.sleep(0.7)  # or it would be taken for half of a double click
        lab.find(f"//button[.='{label}' and not(@disabled)]").click()
        lab.shows(then)

    lab.run_all(address("rate.ipynb"))
    lab.shows(MARKUP)
    lab.driver.save_screenshot(shots / "rating.png")
    ActionChains(lab.driver).double_click(lab.find("//button[.='B is more faithful']")).perform()
    lab.shows("Article 2 of 4")
    click("Tie", "2 of 4 rated")
    assert lab.js("return window.ran") is None
    lab.run_all()
    time.sleep(3)  # the old panel is shown until the new one takes its place
    lab.shows("Article 3 of 4")
    click("A is more faithful", "Article 4 of 4")
    click("A is more faithful", "Hand in this file")
    return lab.find("//div[contains(@class, 'widget-html')]//code").text


def test_a_class(tmp_path, write_profile, corpus, serve, lab):
    lecturer, ada, bo = (tmp_path / name for name in ("lecturer", "ada", "bo"))
    address = serve(lecturer)
    profile = write_profile(lecturer)
    corpus.assign(document=corpus["document"] + f" {MARKUP}").to_csv(lecturer / "pairs.csv", index=False)
    study = {"profile": str(profile), "overrides": "model.base_pairs=4"}
    set_parameters(lecturer / "notebooks" / NOTEBOOK, **study, articles=4, raters=2)
    lab.run_all(address(NOTEBOOK))
    lab.finding("No ratings of these summaries have been read")
    returned = lecturer / "data" / "ratings"
    (packet,) = map(open_packet, (returned / "keys").iterdir())
    first, second = sorted(packet.handout.iterdir())

    at_home = serve(ada, HF_HOME=str(ada / "no-models"), HF_HUB_OFFLINE="1")
    shutil.copy(first, ada / "notebooks")
    shutil.copy(rate_in_the_browser(lab, at_home, tmp_path), returned)
    assert {each.name for each in (ada / "data").iterdir()} == {"adapter", "reading"}  # which `capelab lab` copied
    assert not (ada / "no-models").exists()

    bo.mkdir()
    workbook = libreoffice(second, "xlsx", bo)
    fill_in(workbook, ["a", "a", "Neither", "b"])
    libreoffice(workbook, "csv:Text - txt - csv (StarCalc):59,34,76", returned)  # with semicolons
    fill_in(workbook, ["B", "a", "Neither", "b"])
    libreoffice(workbook, "xlsx", returned)

    sides = packet.articles.set_index("item")["cape_side"]
    votes = pd.DataFrame(
        {
            item: 0 if answer == "-" else 1 if answer == sides[item] else -1
            for item, answer in zip(items(sheet), answers, strict=True)
        }
        for sheet, answers in ((first, "B-AA"), (second, "-A-B"))
    ).sum()
    set_parameters(lecturer / "notebooks" / NOTEBOOK, articles=None, raters=None)  # the lecturer has forgotten them
    lab.run_all(address(NOTEBOOK))
    finding = lab.finding("The sheets are from packet")
    assert f"CaPE wins {(votes > 0).sum()}, ties {(votes == 0).sum()} and loses {(votes < 0).sum()} " in finding
    assert "so those answers do not count" in finding

    lab.scroll_to("## The paper's study")
    lab.driver.save_screenshot(tmp_path / "analysis.png")
    tables = "[...document.querySelectorAll('.jp-OutputArea table')]"
    widths = lab.js(f"return {tables}.map(t => t.offsetWidth - t.closest('.jp-OutputArea-output').clientWidth)")
    assert len(widths) >= 5 and max(widths) <= 0
