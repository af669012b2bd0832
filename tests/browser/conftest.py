"""Real JupyterLab servers on loopback, driven through headless Chromium on a laptop's screen."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import pytest

PATIENCE = 240


def eventually(find):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.25)
    return found


@pytest.fixture
def serve():
    """`serve(home)` starts `capelab lab` there with none of the user's settings, and gives each notebook's address."""
    servers = []

    def start(home, **variables):
        home.mkdir(exist_ok=True)
        private, token = home / ".jupyter", secrets.token_hex()
        folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
        options = [
            "--no-browser",
            "--ip=127.0.0.1",
            "--port=0",
            "--expose-app-in-browser",
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        ]
        variables |= {name: str(private / name) for name in folders}
        variables |= {"JUPYTER_TOKEN": token, "CAPELAB_HOME": str(home)}
        command = [sys.executable, "-m", "capelab", "lab", *options]
        servers.append(subprocess.Popen(command, cwd=home, env=os.environ | variables))
        info = eventually(lambda: "".join(path.read_text() for path in private.rglob("jpserver-*.json")))
        return lambda name: f"http://127.0.0.1:{json.loads(info)['port']}/lab/tree/notebooks/{name}?token={token}"

    yield start
    for server in servers:
        server.kill()  # terminate() can hang while a kernel starts; kernels exit when their server is gone
        server.wait()


class Lab:
    """What a person does in the browser."""

    def __init__(self, driver):
        self.driver = driver
        self.js = driver.execute_script
        self.until = eventually

    def run_all(self, address=None):
        """Open the notebook, or with no address reload the page, and run all its cells."""
        self.driver.get(address) if address else self.driver.refresh()
        session = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session"
        eventually(lambda: self.js(f"return {session}?.kernel?.status") == "idle")
        self.js("window.jupyterapp.commands.execute('notebook:run-all-cells')")

    def shows(self, text):
        outputs = "return [...document.querySelectorAll('.jp-OutputArea')].map(area => area.innerText).join()"
        eventually(lambda: text in self.js(outputs))

    def finding(self, containing):
        """The text of the last cell's output, wherever the page is scrolled to."""
        last = "return JSON.stringify(window.jupyterapp.shell.currentWidget.model.toJSON().cells.at(-1).outputs)"
        return eventually(lambda: containing in (text := self.js(last)) and text)

    def find(self, xpath):
        return eventually(lambda: self.driver.find_elements("xpath", xpath))[0]

    def scroll_to(self, text):
        notebook = "const notebook = window.jupyterapp.shell.currentWidget.content"
        cell = "notebook.widgets.findIndex(cell => cell.model.sharedModel.getSource().includes(arguments[0]))"
        self.js(f"{notebook}; notebook.scrollToItem({cell}, 'top-center')", text)
        time.sleep(1)


@pytest.fixture
def lab(tmp_path):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.unhandled_prompt_behavior = "accept"  # leaving a notebook that has not been saved
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in [*flags.split(), "disable-sync", "window-size=1366,768", f"user-data-dir={tmp_path / 'chromium'}"]:
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium refuses to start as root without it
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        # A headless page may never get the focus, and JupyterLab then has no current notebook to run.
        driver.execute_cdp_cmd("Emulation.setFocusEmulationEnabled", {"enabled": True})
        yield Lab(driver)
