"""Opening a study, and finding a mistake in its parameters, data or model before any work."""

import ast
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from capelab.cape.matching import ModelWeights
from capelab.common.errors import StudyError, one_of
from capelab.common.text import spacy_version
from capelab.data.labelled import dae_training_rows
from capelab.data.own import read_predictions
from capelab.data.samples import RATED, read_labelled
from capelab.models.checkpoint import best_device, load_tokenizer, unpinned
from capelab.report.course import COMMON_PARAMETERS, Notebook, duration, find_notebook
from capelab.report.display.highlight import say
from capelab.study.core import Study
from capelab.study.detectors import options
from capelab.study.materials import Materials
from capelab.study.notebook import NotebookStudy
from capelab.study.profile import NamedProfile, Overrides, load_profile, parse_overrides
from capelab.study.results import RUN_VARIABLE, choose_folders
from capelab.study.settings import ChatExperiment, Experiment, Part, Profile

Place = str | Path | None


def study_for(
    number: str | None, parameters: dict[str, Any], name: str | Path, overrides: Overrides, *folders: Place
) -> Study:
    """With these folders of data, output and cache. For a notebook, it checks the parameters and says the cost."""
    notebook = find_notebook(number) if number else None
    if parameters and not notebook:
        raise StudyError(f"open_study has no argument {next(iter(parameters))}. Change a setting with `overrides`.")
    own = notebook.overrides(parameters) if notebook else {}
    profile = load_profile(str(name), parse_overrides(overrides) | own)
    data, out, cache = (None if each in (None, "") else Path(str(each)).expanduser().absolute() for each in folders)
    results = choose_folders(profile, out, by_runner=RUN_VARIABLE in os.environ)
    if not notebook:
        return Study(profile, results, cache, data)
    _refuse_unknown_parameters(notebook)
    check_kind(profile.settings, [notebook])
    parts = chosen_parts(parameters.get("parts"), notebook)
    pd.set_option("display.max_colwidth", None, "display.max_rows", 200)
    say(_introduction(notebook, profile, own))
    return NotebookStudy(notebook, parts, profile, results, cache, data)


def chosen_parts(parts: str | Sequence[str] | None, notebook: Notebook) -> list[str] | None:
    """The parts of notebook 06, 07 or 09 that are named, or None if the profile decides."""
    if not parts:
        return None
    offered = get_args({"06": Experiment, "07": Part, "09": ChatExperiment}[notebook.number])
    names = [name.strip() for name in parts.split(",")] if isinstance(parts, str) else parts
    return [one_of("part", name, offered) for name in names if name != "none"]


def check_kind(settings: Profile, notebooks: Sequence[Notebook]) -> None:
    if settings.reference_free and (others := [each.name for each in notebooks if not each.reference_free]):
        raise StudyError(f"{others[0]} needs references, and the variant self reads none. Its notebook is 09.")
    if settings.reference_free:
        models = (options(settings, name).get("model", "") for name in ("cover", *settings.selection.rankers))
        judge, *rankers = map(unpinned, models)
        if judge in rankers:
            raise StudyError(f"{judge} would both rank and judge. Set detectors.cover_model to another model.")


def check_inputs(study: Materials, notebooks: Sequence[Notebook]) -> None:
    """Open whatever these notebooks will read. A step raises an error with its cause, or names what is left out."""
    settings = study.settings
    numbers = {each.number for each in notebooks if each.reference_free == settings.reference_free}
    numbers -= {"08"}  # which reads only saved results
    if not numbers:
        return
    study.split("train")
    spacy_version()
    spacy_version(settings.entities.model)
    best_device()
    if settings.benchmark.data == "human":
        if settings.detectors.dae != "shipped":
            dae_training_rows(study.detectors.labelled)
        if "07" in numbers:
            _ = study.detectors.benchmark, study.detectors.llm_benchmark
        elif "05" in numbers:
            read_labelled(study.data_dir, RATED)
    if numbers != {"07"}:  # which needs no summarizer
        if predictions := settings.corpus.predictions:
            read_predictions(Path(predictions).expanduser(), study.split("test")["id"])
        for checkpoint in {model.weights.origin for model in (study.given, study.pretrained)}:
            load_tokenizer(checkpoint)
            ModelWeights(checkpoint)  # its weights are all there, and can be merged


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
