"""Running the notebooks through papermill, a fresh kernel each."""

from __future__ import annotations

import json
import logging
import os
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from capelab.errors import StudyError
from capelab.files import replacing
from capelab.progress import STYLE_VARIABLE
from capelab.study import places
from capelab.study.cache import digest
from capelab.study.catalog import NOTEBOOKS, Notebook, find_notebook
from capelab.study.opening import RECORD_VARIABLE, chosen_parts, duration
from capelab.study.outputs import Folders, choose_folders
from capelab.study.profile import NamedProfile, load_profile
from capelab.study.records import read_manifest

CORPUS_TAG = "corpus-text"  # a cell whose output quotes the corpus, and so is never committed
_WIDGET = "application/vnd.jupyter.widget-view+json"


def run(
    profile_name: str,
    overrides: Sequence[str],
    only: Sequence[str],
    parts: str | None,
    data_dir: Path | None,
    out_dir: Path | None,
    cache_dir: Path | None,
) -> None:
    """Execute the notebooks in order. Findings go to stdout, and progress to stderr."""
    profile = load_profile(profile_name, overrides)
    chosen = [find_notebook(name.strip()) for names in only for name in names.split(",")]
    usual = [notebook for notebook in NOTEBOOKS if not (profile.settings.cape_only and notebook.about_detectors)]
    notebooks = [notebook for notebook in NOTEBOOKS if notebook in (chosen or usual)]
    if parts and [notebook.number for notebook in notebooks] not in (["06"], ["07"]):
        raise StudyError("--parts goes with --only 06 or --only 07.")
    if parts:
        chosen_parts(parts, profile.settings, notebooks[0].number)
    if data_dir and not data_dir.is_dir():
        raise StudyError(f"The data folder {data_dir} does not exist. Build it with `capelab fetch --data DIR`.")
    folders = choose_folders(profile, out_dir and out_dir.absolute(), record=True)
    (folders.work / "notebooks").mkdir(parents=True, exist_ok=True)
    paths = {"data_dir": data_dir, "out_dir": out_dir, "cache_dir": cache_dir}
    parameters: dict[str, Any] = {name: str(path.absolute()) for name, path in paths.items() if path}
    parameters |= {"parts": parts} if parts else {}

    print(_plan(profile, notebooks, parts), file=sys.stderr, flush=True)
    began = time.monotonic()
    parameters |= {"profile": profile_name, "overrides": list(overrides)}
    commit = folders.recorded and profile.name == "quick" and not parts
    execute = partial(_execute, parameters=parameters, folders=folders, commit=commit)
    mark = (cache_dir or places.runs() / "cache") / "finished" / _run_key(profile, notebooks, parameters, folders)
    rerun = mark.exists() and profile.built_in and not profile.changed  # a user's files may have changed since
    for notebook in _in_turn(notebooks, execute, rerun):
        finding = read_manifest(folders.results)["stages"][notebook.name]["finding"]
        print(
            textwrap.fill(f"{notebook.number}  {finding.replace('`', '')}", 100, subsequent_indent="    "), flush=True
        )
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.touch()
    print(f"\nFinished in {(time.monotonic() - began) / 60:.1f} min.")
    for label, folder in (
        ("Executed notebooks", folders.work / "notebooks"),
        ("Per-example results", folders.results),
        ("Figures and tables", folders.figures),
    ):
        print(f"{label + ':':<21}{folder}")


def _run_key(profile: NamedProfile, notebooks: Sequence[Notebook], parameters: dict[str, Any], folders: Folders) -> str:
    cells = [cell for notebook in notebooks for cell in json.loads(notebook.path.read_bytes())["cells"]]
    code = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
    return digest(profile.settings.model_dump(exclude={"minutes"}), parameters, str(folders.results), code)


def _in_turn(notebooks: Sequence[Notebook], execute: Callable[[Notebook], None], rerun: bool) -> Iterator[Notebook]:
    """Execute each notebook, and yield it when it is done.

    A `rerun` of a finished run only reads the cache, on one core and in little memory, so it takes two notebooks at
    a time. The last still waits for the others, whose results it may read.
    """
    with _kernel_environment(), ThreadPoolExecutor(2) as pool:
        started = {notebook.name: pool.submit(execute, notebook) for notebook in notebooks[:-1] if rerun}
        try:
            for position, notebook in enumerate(notebooks, 1):
                print(f"\n[{position}/{len(notebooks)}] {notebook.name}", file=sys.stderr, flush=True)
                if notebook.name in started:
                    started[notebook.name].result()
                else:
                    execute(notebook)
                yield notebook
        finally:
            pool.shutdown(cancel_futures=True)


def _plan(profile: NamedProfile, notebooks: Sequence[Notebook], parts: str | None) -> str:
    settings = profile.settings
    lines = [f"Profile {profile.name}: {settings.description}"]
    lines += [f"  This is {settings.caveat}."] if settings.caveat else []
    lines += [f"  changed: {key} = {value}" for key, value in profile.changed.items()]
    for notebook in notebooks:
        minutes = settings.minutes.get(notebook.number)
        lines.append(f"  {notebook.name:<28}{notebook.title:<46}{duration(minutes) if minutes else ''}")
    needed = {number for notebook in notebooks for number in (notebook.number, *notebook.needs)}
    if total := sum(settings.minutes.get(number, 0) for number in needed):
        basis = "" if profile.built_in and not profile.changed else ", for the built-in profile's sizes"
        basis += ", for all the parts together" if parts else ""
        lines.append(f"Expect {duration(total)} on 2 cores from an empty cache{basis}. A stopped run resumes.")
    if settings.downloads and needed != {"08"}:  # which reads only saved results
        lines.append(f"Downloads, made once ({sum(settings.downloads.values()):,} MB):")
        lines += [f"  {size:>6,} MB  {name}" for name, size in settings.downloads.items()]
    return "\n".join(lines)


def _execute(notebook: Notebook, parameters: dict[str, Any], folders: Folders, commit: bool) -> None:
    import nbformat
    import papermill
    from nbclient.exceptions import DeadKernelError

    source, target = notebook.path.read_bytes(), folders.work / "notebooks" / notebook.path.name
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        executed = papermill.execute_notebook(
            notebook.path, target, parameters, progress_bar=False, stderr_file=sys.stderr, start_timeout=300,
            extra_arguments=["--log-level=ERROR"],
        )  # fmt: skip
    except papermill.PapermillExecutionError as error:
        cause = error.evalue if error.ename == "StudyError" else f"{error.ename}: {error.evalue} (details in {target})"
        raise StudyError(f"{notebook.name} failed in cell {error.exec_count}: {cause}") from error
    except DeadKernelError as error:
        raise StudyError(f"{notebook.name} failed: its kernel died, most often for lack of memory.") from error
    if any(cell.metadata.get("papermill", {}).get("status") == "pending" for cell in executed.cells):
        raise KeyboardInterrupt  # papermill swallows it, and returns the unfinished notebook

    with replacing(target) as scratch:
        nbformat.write(without_progress(executed), scratch)
    if commit and notebook.path.read_bytes() == source:  # edits made during the run are worth more than its outputs
        with replacing(notebook.path) as scratch:
            nbformat.write(for_commit(executed), scratch)


@contextmanager
def _kernel_environment() -> Iterator[None]:
    """Make `python3` mean this interpreter, whatever kernels the user has installed, and tell it who is calling."""
    with tempfile.TemporaryDirectory() as folder:
        spec = {"argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"], "language": "python"}
        (kernel := Path(folder, "kernels", "python3")).mkdir(parents=True)
        (kernel / "kernel.json").write_text(json.dumps(spec | {"display_name": "Python 3"}), encoding="utf-8")
        before = dict(os.environ)
        os.environ.update({"JUPYTER_PATH": folder, RECORD_VARIABLE: "1", places.HOME_VARIABLE: str(places.home())})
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
    notebook.metadata = {key: value for key, value in notebook.metadata.items() if key not in ("papermill", "widgets")}
    notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", [])]
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata["tags"]} if cell.metadata.get("tags") else {}
    for count, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), 1):
        cell.execution_count = count
        cell.outputs = [] if CORPUS_TAG in cell.metadata.get("tags", []) else cell.outputs
        cell.outputs = [output for output in cell.outputs if _WIDGET not in output.get("data", {})]
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
    return notebook
