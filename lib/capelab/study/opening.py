"""From a script's arguments, or a notebook's parameters, to its study."""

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
from capelab.study.core import Study
from capelab.study.notebook import NotebookStudy
from capelab.study.profile import NamedProfile, Overrides, load_profile, parse_overrides
from capelab.study.results import RUN_VARIABLE, choose_folders
from capelab.study.settings import ChatExperiment, Experiment, Part

Place = str | Path | None


def for_a_script(profile: str | Path, data: Place, out: Place, cache: Place, overrides: Overrides) -> Study:
    return Study(*_arguments(load_profile(str(profile), overrides), data, out, cache))


def for_a_notebook(
    number: str,
    parameters: dict[str, Any],
    name: str | Path,
    data: Place,
    out: Place,
    cache: Place,
    overrides: Overrides,
) -> NotebookStudy:
    """Check the notebook's parameters, say what the run costs, and return the study."""
    notebook = find_notebook(number)
    _refuse_unknown_parameters(notebook)
    own = notebook.overrides(parameters)
    profile = load_profile(str(name), parse_overrides(overrides) | own)
    check_kind(profile.settings, [notebook])
    parts = chosen_parts(parameters.get("parts"), notebook)
    pd.set_option("display.max_colwidth", None, "display.max_rows", 200)
    say(_introduction(notebook, profile, own))
    return NotebookStudy(notebook, parts, *_arguments(profile, data, out, cache))


def chosen_parts(parts: str | Sequence[str] | None, notebook: Notebook) -> list[str] | None:
    """The parts of notebook 06, 07 or 09 that are named, or None if the profile decides."""
    if not parts:
        return None
    offered = get_args({"06": Experiment, "07": Part, "09": ChatExperiment}[notebook.number])
    names = [name.strip() for name in parts.split(",")] if isinstance(parts, str) else parts
    return [one_of("part", name, offered) for name in names if name != "none"]


def _arguments(profile: NamedProfile, data: Place, out: Place, cache: Place) -> tuple[Any, ...]:
    folders = choose_folders(profile, _folder(out), by_runner=RUN_VARIABLE in os.environ)
    return profile, folders, _folder(cache) or places.runs() / "cache", _folder(data)


def _folder(value: Any) -> Path | None:
    return None if value in (None, "") else Path(str(value)).expanduser().absolute()


def _refuse_unknown_parameters(notebook: Notebook) -> None:
    """Papermill only warns of a misspelt parameter, so read the cell that it injected from IPython's history."""
    from IPython import get_ipython

    known = [*COMMON_PARAMETERS, *notebook.parameters]
    for cell in getattr(get_ipython(), "user_ns", {}).get("In", []):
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
