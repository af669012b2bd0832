"""`capelab lab`: the notebooks in JupyterLab."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from capelab.common import places
from capelab.common.files import replacing


def copy_notebooks(home: Path) -> None:
    """Put the notebooks, the pages that they link to, and the adapter in `home`. A file already there is left alone."""
    pages = ("docs/*.md", "data/reading/rubric.md")
    for pattern in ("notebooks/*.ipynb", "notebooks/solutions/*.py", *pages, "data/adapter/*.*"):
        for source in places.ROOT.glob(pattern):
            if not (target := home / source.relative_to(places.ROOT)).exists():
                with replacing(target) as scratch:
                    shutil.copyfile(source, scratch)


def main(options: argparse.Namespace) -> None:
    home = places.home()
    copy_notebooks(home)
    if options.copy:
        print(f"The folders notebooks, docs and data/adapter are in {home}")
        return
    first = "--LabApp.default_url=/lab/tree/notebooks/00_tour.ipynb"
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []  # usual in containers
    settings = f"--LabApp.app_settings_dir={Path(__file__).with_name('lab_settings')}"  # so that pages open rendered
    command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={home}", first, settings]
    command += [*as_root, *options.rest]
    os.environ[places.HOME_VARIABLE] = str(home)
    if os.name == "posix":  # Jupyter then gets Ctrl-C itself, and can ask before it stops
        os.execv(sys.executable, command)
    raise SystemExit(subprocess.call(command))
