"""Executing one notebook through papermill in a fresh kernel, and saving it without overwriting anyone's work."""

import json
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError

from capelab.common import places
from capelab.common.errors import StudyError
from capelab.common.files import replacing
from capelab.common.memo import digest
from capelab.common.progress import STYLE_VARIABLE
from capelab.report.course import NOTEBOOKS, Notebook
from capelab.study.core import ADVICE
from capelab.study.notebook import FINDING
from capelab.study.results import RUN_VARIABLE, new_run_name

CORPUS_TAG = "corpus-text"  # a cell whose output quotes the corpus, and so is never committed
_WIDGET = "application/vnd.jupyter.widget-view+json"
_STAMP = "capelab_executed"  # in a notebook's metadata: a hash of its cells as a run left them


def notebooks_folder(work: Path) -> Path:
    """Where the executed notebooks go: `notebooks/`, unless it holds one that somebody has put there or edited."""
    for number in count():
        folder = work / (f"notebooks-executed-{number}" if number else "notebooks")
        if all(_is_replaceable(folder / notebook.path.name) for notebook in NOTEBOOKS):
            return folder
    raise AssertionError


def _is_replaceable(path: Path) -> bool:
    if not path.exists():
        return True
    try:
        notebook = nbformat.read(path, 4)
    except (ValueError, OSError):
        return False
    return bool(notebook.metadata.get(_STAMP) == _sources(notebook))


def _sources(notebook: Any) -> str:
    return digest([cell.source for cell in notebook.cells])


def execute(notebook: Notebook, parameters: dict[str, Any], folder: Path, record: bool) -> tuple[str, str]:
    """Run the notebook, and save it in `folder` even if it fails. It returns its finding and any advice."""
    source = notebook.path.read_bytes()
    target = folder / notebook.path.name
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory() as scratch:
        running = Path(scratch, notebook.path.name)
        try:
            papermill.execute_notebook(
                notebook.path, running, parameters, progress_bar=False, stderr_file=sys.stderr, start_timeout=300,
                request_save_on_cell_execute=False, extra_arguments=["--log-level=CRITICAL"],
            )  # fmt: skip
        except papermill.PapermillExecutionError as error:
            details = f"{error.ename}: {error.evalue} (details in {target})"
            cause = error.evalue if error.ename == "StudyError" else details
            raise StudyError(f"{notebook.name} failed in cell {error.exec_count}: {cause}") from error
        except DeadKernelError as error:
            raise StudyError(f"{notebook.name} failed: its kernel died, most often for lack of memory.") from error
        finally:
            if running.is_file():
                executed = without_progress(nbformat.read(running, 4))
                executed.metadata[_STAMP] = _sources(executed)
                _write(executed, target)
    if any(cell.metadata.get("papermill", {}).get("status") == "pending" for cell in executed.cells):
        raise KeyboardInterrupt  # papermill swallows it, and returns the unfinished notebook
    outputs = [output for cell in executed.cells for output in cell.get("outputs", [])]
    finding, advice = (
        " ".join(output.metadata.pop(key) for output in outputs if key in output.get("metadata", {}))
        for key in (FINDING, ADVICE)
    )
    if record and notebook.path.read_bytes() == source:  # edits made during the run are worth more than its outputs
        _write(for_commit(executed), notebook.path)
    return finding, advice


def _write(notebook: Any, path: Path) -> None:
    with replacing(path) as scratch:
        nbformat.write(notebook, scratch)


@contextmanager
def kernel_environment() -> Iterator[None]:
    """Make `python3` mean this interpreter, whatever kernels the user has installed, and tell it who is calling."""
    with tempfile.TemporaryDirectory() as folder:
        spec = {"argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"], "language": "python"}
        kernel = Path(folder, "kernels", "python3")
        kernel.mkdir(parents=True)
        (kernel / "kernel.json").write_text(json.dumps(spec | {"display_name": "Python 3"}), encoding="utf-8")
        before = dict(os.environ)
        os.environ["JUPYTER_PATH"] = folder
        os.environ[RUN_VARIABLE] = new_run_name()
        os.environ[places.HOME_VARIABLE] = str(places.home())
        os.environ[STYLE_VARIABLE] = "terminal" if sys.stderr.isatty() else "log"
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def without_progress(notebook: Any) -> Any:
    """Drop what went to stderr, which the terminal has already shown."""
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return notebook


def for_commit(notebook: Any) -> Any:
    """Drop corpus text, live widgets, the injected parameters, timings and paths."""
    for key in ("papermill", "widgets", _STAMP):
        notebook.metadata.pop(key, None)
    notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", [])]
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata["tags"]} if cell.metadata.get("tags") else {}
    for number, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), 1):
        cell.execution_count = number
        if CORPUS_TAG in cell.metadata.get("tags", []):
            cell.outputs = []
        cell.outputs = [output for output in cell.outputs if _WIDGET not in output.get("data", {})]
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = number
    return notebook
