"""From a notebook's parameters to its study."""

import ast
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from capelab.common import places
from capelab.common.errors import StudyError, one_of
from capelab.report.course import COMMON_PARAMETERS, Notebook, duration, find_notebook
from capelab.report.display.highlight import say
from capelab.study.checks import check_kind
from capelab.study.notebook import NotebookStudy
from capelab.study.profile import NamedProfile, load_profile, parse_overrides
from capelab.study.results import RUN_VARIABLE, choose_folders
from capelab.study.settings import ChatExperiment, Experiment, Part


def open_study(number: str, namespace: dict[str, Any]) -> NotebookStudy:
    """Check the parameters in a notebook's `globals()`, say what the run costs, and return the study."""
    notebook = find_notebook(number)
    _refuse_unknown_parameters(notebook, namespace)
    own = notebook.overrides(namespace)
    profile = load_profile(str(namespace["profile"]), parse_overrides(namespace["overrides"]) | own)
    check_kind(profile.settings, [notebook])
    data_dir, out_dir, cache_dir = (_folder(namespace[name]) for name in ("data_dir", "out_dir", "cache_dir"))
    folders = choose_folders(profile, out_dir, by_runner=RUN_VARIABLE in os.environ)
    parts = chosen_parts(namespace["parts"], notebook) if "parts" in notebook.parameters else None
    pd.set_option("display.max_colwidth", None, "display.max_rows", 200)
    say(_introduction(notebook, profile, own))
    return NotebookStudy(profile, notebook, folders, cache_dir or places.runs() / "cache", data_dir, parts)


def chosen_parts(parts: str | Sequence[str] | None, notebook: Notebook) -> list[str] | None:
    """The parts of notebook 06, 07 or 09 that are named, or None if the profile decides."""
    if not parts:
        return None
    offered = get_args({"06": Experiment, "07": Part, "09": ChatExperiment}[notebook.number])
    names = [name.strip() for name in parts.split(",")] if isinstance(parts, str) else parts
    return [one_of("part", name, offered) for name in names if name != "none"]


def _folder(value: Any) -> Path | None:
    return None if value in (None, "") else Path(str(value)).expanduser().absolute()


def _refuse_unknown_parameters(notebook: Notebook, namespace: dict[str, Any]) -> None:
    """Papermill only warns of a misspelt parameter, so read the cell that it injected from IPython's history."""
    known = [*COMMON_PARAMETERS, *notebook.parameters]
    for cell in namespace.get("In", []):
        if cell.startswith("# Parameters\n"):
            names = [node for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Name)]
            if unknown := [name.id for name in names if isinstance(name.ctx, ast.Store) and name.id not in known]:
                raise StudyError(f"{notebook.name} has no parameter {unknown[0]!r}. It takes {', '.join(known)}.")


def _introduction(notebook: Notebook, profile: NamedProfile, own: dict[str, Any]) -> str:
    settings = profile.settings
    lines = [f"**Profile `{profile.name}`**: {settings.description}."]
    if settings.caveat:
        lines.append(f"**This is {settings.caveat}.**")
    if profile.changed:
        lines.append("Changed: " + ", ".join(f"`{key}={value}`" for key, value in profile.changed.items()) + ".")
    if only_here := [f"{key}={profile.changed[key]}".replace(" ", "") for key in own if key in profile.changed]:
        lines.append(
            "**The other notebooks do not see this one's parameters.** For them to follow it, give each "
            f'`overrides = "{" ".join(only_here)}"`.'
        )
    if minutes := settings.minutes.get(notebook.number):
        lines.append(f"On 2 cores this notebook takes {duration(minutes)} the first time; a rerun reads the cache.")
    if earlier := sum(settings.minutes.get(number, 0) for number in notebook.needs):
        lines.append(
            f"It builds on {', '.join(notebook.needs)}. Whatever of theirs is not in the cache is computed here, "
            f"which adds {duration(earlier)} at most."
        )
    return " ".join(lines)
