"""The widgets in a real JupyterLab on loopback, driven through headless Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import nbformat
import pytest

from capelab.ratings import export_packet, read_ratings

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("chromium") and shutil.which("chromedriver")),
        reason="needs chromium and chromedriver on PATH",
    ),
]

MARKUP = '<script>window.ran = true</script> <img src="x" onerror="window.ran = true"> It cost $5, not $6.'
PATIENCE = 120


def eventually(find):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.25)
    return found


@pytest.fixture
def lab(tmp_path):
    """The address of widget.ipynb on a server of the test's own, which reads none of the user's settings."""
    home, token = tmp_path / "jupyter", secrets.token_hex()
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    environment = os.environ | {name: str(home / name) for name in folders} | {"JUPYTER_TOKEN": token}
    server = subprocess.Popen([sys.executable, "-m", "jupyterlab", *options], cwd=tmp_path, env=environment)
    try:
        info = eventually(lambda: "".join(path.read_text() for path in home.rglob("jpserver-*.json")))
        yield f"http://127.0.0.1:{json.loads(info)['port']}/lab/tree/widget.ipynb?token={token}"
    finally:
        server.kill()  # terminate() can hang while a kernel starts; kernels exit when their server is gone
        server.wait()


@pytest.fixture
def browser(tmp_path):
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in [*flags.split(), "disable-sync", "window-size=1300,1000", f"user-data-dir={tmp_path / 'chromium'}"]:
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium refuses to start as root without it
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        # A headless page may never get the focus, and JupyterLab then has no current notebook to run.
        driver.execute_cdp_cmd("Emulation.setFocusEmulationEnabled", {"enabled": True})
        yield driver


def write_notebook(folder, code):
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)], metadata=metadata)
    nbformat.write(notebook, folder / "widget.ipynb")


def run_notebook(browser):
    session = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session"
    eventually(lambda: browser.execute_script(f"return {session}?.kernel?.status") == "idle")
    browser.execute_script("window.jupyterapp.commands.execute('notebook:run-all-cells')")


@pytest.fixture
def shows(browser):
    outputs = "return document.querySelector('.jp-OutputArea')?.innerText ?? ''"
    return lambda text: eventually(lambda: text in browser.execute_script(outputs))


def test_the_slider_and_the_paste_box_answer(tiny, tmp_path, lab, browser, shows):
    code = f"""import pandas as pd, capelab, capelab.report.widgets as widgets
from capelab.common.memo import forgetful
from capelab.metrics.measures import Measures
swept = pd.DataFrame([(name, alpha, f"{{name}} at {{alpha}}") for name in "ab" for alpha in (0, 1)])
swept = swept.set_axis(["id", "alpha", "summary"], axis=1).assign(document={MARKUP!r}, entity_precision=1)
display(widgets.alpha_slider(swept, Measures("en_core_web_sm", "words", forgetful)))
cover = capelab.load_detector("cover", model={str(tiny("nli").folder)!r})
widgets.paste_box(cover, "The ferry runs daily. Tickets are free.", "")"""
    write_notebook(tmp_path, code)
    browser.get(lab)
    run_notebook(browser)
    shows("a at 0")
    shows(MARKUP)
    browser.find_element("css selector", ".widget-dropdown option[data-value='b']").click()
    shows("b at 0")
    handle = browser.find_element("css selector", ".noUi-handle")
    pytest.importorskip("selenium.webdriver").ActionChains(browser).drag_and_drop_by_offset(handle, 200, 0).perform()
    shows("b at 1")

    button = browser.find_element("xpath", "//button[.='Judge']")
    button.click()
    shows("unknown: nothing to judge")
    browser.find_elements("css selector", ".widget-textarea textarea")[1].send_keys("Tickets are <big>free</big> now.")
    button.click()
    shows("Tickets are <big>free</big> now.")
    shows("Tickets are free.")
    assert browser.execute_script("return window.ran") is None
    browser.save_screenshot(tmp_path / "widgets.png")


def test_rate_reload_and_nothing_is_lost(pairs, tmp_path, lab, browser, shows, load):
    pairs["document"] += " " + MARKUP
    packet = export_packet(pairs, tmp_path / "ratings", raters=1, overlap=1)
    code = f"from capelab.ratings import rating_panel\nrating_panel('ratings/handouts/{packet.fingerprint}', 'ratings')"
    write_notebook(tmp_path, code)

    def open_panel():
        run_notebook(browser)
        shows("Pick your sheet")
        browser.find_element("css selector", ".widget-dropdown option[data-value='rater-01']").click()

    def click(label, then):
        time.sleep(0.7)  # or it would be taken for half of a double click
        eventually(lambda: browser.find_elements("xpath", f"//button[.='{label}' and not(@disabled)]"))[0].click()
        shows(then)

    browser.get(lab)
    open_panel()
    shows(MARKUP)
    click("B is more faithful", "Article 2 of 4")
    click("Tie", "Article 3 of 4")
    assert browser.execute_script("return window.ran") is None
    browser.save_screenshot(tmp_path / "panel.png")

    browser.refresh()
    open_panel()
    shows("2 of 4 rated")
    shows("Article 3 of 4")
    click("Back", "Article 2 of 4")
    click("Next", "Article 3 of 4")
    click("A is more faithful", "Article 4 of 4")
    click("A is more faithful", "All done")

    saved = load(tmp_path / "ratings" / f"rater-01.{packet.fingerprint}.csv")
    assert [row["answer"] for row in saved] == ["B", "tie", "A", "A"]
    ratings, notes = read_ratings(tmp_path / "ratings", packet)
    assert (len(ratings), len(notes)) == (4, 0)
