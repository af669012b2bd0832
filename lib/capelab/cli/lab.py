"""`capelab lab`: the notebooks in JupyterLab."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from capelab.common import places


def copy_notebooks(home: Path) -> None:
    """Put the notebooks, and the pages that they link to, in `home`. A file already there is left alone."""
    for pattern in ("notebooks/*.ipynb", "notebooks/solutions/*.py", "docs/*.md"):
        for source in places.ROOT.glob(pattern):
            if not (target := home / source.relative_to(places.ROOT)).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)


def main(options: argparse.Namespace) -> None:
    home = places.home()
    copy_notebooks(home)
    first = "--LabApp.default_url=/lab/tree/notebooks/00_tour.ipynb"
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []  # usual in containers
    settings = f"--LabApp.app_settings_dir={Path(__file__).with_name('lab_settings')}"  # so that pages open rendered
    command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={home}", first, settings]
    command += [*as_root, *options.rest]
    os.environ[places.HOME_VARIABLE] = str(home)
    if os.name == "posix":  # Jupyter then gets Ctrl-C itself, and can ask before it stops
        os.execv(sys.executable, command)
    raise SystemExit(subprocess.call(command))
