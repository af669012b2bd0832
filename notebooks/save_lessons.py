"""Run the tour and the labs with papermill, and save them in place as `./run_all.sh --record` saves the others."""

import sys
import tempfile
from pathlib import Path

import nbformat
import papermill

from capelab.cli.executing import for_commit, kernel_environment, without_progress

HERE = Path(__file__).parent

with tempfile.TemporaryDirectory() as scratch, kernel_environment():
    for path in map(Path, sys.argv[1:] or [HERE / "00_tour.ipynb", *sorted(HERE.glob("lab_*.ipynb"))]):
        executed = papermill.execute_notebook(path, Path(scratch, path.name), progress_bar=False)
        print(f"{path.name}: {executed.metadata.papermill.duration:.0f} s")
        nbformat.write(for_commit(without_progress(executed)), path)
