"""Showing a drawn exhibit in a notebook."""

import html
from pathlib import Path

import pandas as pd

from capelab.common import places
from capelab.common.errors import one_of
from capelab.report.course import EXHIBITS, NOTEBOOKS
from capelab.report.display.highlight import say


def recorded_folder(name: str) -> Path:
    """The committed folder from which notebooks show an exhibit. One that no study keeps has no file in any."""
    return places.FIGURES / next(iter(EXHIBITS[one_of("exhibit", name, EXHIBITS)].recorded), "none")


def show(name: str, folder: Path) -> None:
    """Show an exhibit that was drawn into the folder: its table with the caption under it, and its figure."""
    from IPython.display import Image, display

    exhibit = EXHIBITS[name]
    if exhibit.view:
        view, caption = exhibit.view(exhibit.read(folder)), exhibit.caption(folder)
        with pd.option_context("display.html.use_mathjax", False, "display.max_colwidth", None):
            page = f'{view.to_html()}<p class="tex2jax_ignore mathjax_ignore"><small>{html.escape(caption)}</small></p>'
        display({"text/html": page, "text/plain": f"{view.to_string()}\n{caption}"}, raw=True)
    if (picture := exhibit.path(folder, "png")).is_file():
        display(Image(picture.read_bytes(), alt=exhibit.title))


def show_recorded(*names: str) -> None:
    """Show exhibits of the committed studies, each under a line that labels it."""
    for name in names:
        folder = recorded_folder(name)
        if files := EXHIBITS[name].files(folder):
            number = next(notebook.number for notebook in NOTEBOOKS if EXHIBITS[name] in notebook.exhibits)
            command = f"`./run_all.sh --profile {folder.name} --data DIR --only {number}`"
            say(f"**Recorded**, not computed here: `figures/{folder.name}/{files[0].name}`. {command} regenerates it.")
            show(name, folder)
        else:
            say(f"**Not recorded.** Neither this study nor a committed one has results for `{name}`.")
