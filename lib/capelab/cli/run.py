"""`capelab run`: the notebooks in order. Findings go to stdout, and progress to stderr."""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from capelab.cli.executing import execute, kernel_environment, notebooks_folder
from capelab.common import places
from capelab.common.errors import StudyError
from capelab.common.progress import print_wrapped
from capelab.report.course import NOTEBOOKS, Notebook, duration, find_notebook
from capelab.report.evidence.headline import agreement, headline_figures
from capelab.report.exhibits.exhibit import read_table, save_table
from capelab.study import drawing
from capelab.study.materials import Materials
from capelab.study.opening import check_inputs, check_kind, chosen_parts
from capelab.study.profile import NamedProfile, load_profile, parse_overrides
from capelab.study.results import Folders, choose_folders
from capelab.study.settings import Profile

_SHARING_ROWS = {"02", "03", "04", "06"}  # the notebooks whose tables show one another's rows


def main(options: argparse.Namespace) -> None:
    overrides = _saved_in_cells() | parse_overrides(options.set)
    profile = load_profile(options.profile, overrides)
    notebooks = _chosen_notebooks(options, profile)
    if options.data and not options.data.is_dir():
        raise StudyError(f"The data folder {options.data} does not exist. Build it with `capelab fetch --data DIR`.")
    if options.record and not places.IN_CHECKOUT:
        raise StudyError("--record saves the notebooks of a checkout, and this is an installed package.")
    folders = choose_folders(profile, options.out and options.out.absolute(), by_runner=True)
    paths = {"data_dir": options.data, "out_dir": options.out, "cache_dir": options.cache}
    common: dict[str, Any] = {name: path and str(path.absolute()) for name, path in paths.items()}
    common |= {"profile": options.profile, "overrides": overrides}

    folders.work.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folders.work / ".run.lock").acquire(blocking=False)
    except Timeout:
        raise StudyError(f"Another run is writing to {folders.work}. Wait for it, or choose another --out.") from None
    with lock, kernel_environment():
        print(_plan(profile, notebooks, options.parts), file=sys.stderr, flush=True)
        began = time.monotonic()
        check_inputs(materials := Materials(profile.settings, options.cache, options.data), notebooks)
        advice = ""
        earlier = _set_aside(folders)
        executed = notebooks_folder(folders.work)
        for position, notebook in enumerate(notebooks, 1):
            print(f"\n[{position}/{len(notebooks)}] {notebook.name}", file=sys.stderr, flush=True)
            parameters = common | {name: None for name, key in notebook.parameters.items() if key}
            if "parts" in notebook.parameters:
                parameters["parts"] = options.parts
            finding, recommendation = execute(notebook, parameters, executed, options.record)
            print_wrapped(finding.replace("`", ""), f"{notebook.number}  ")
            advice = recommendation or advice
        numbers = [notebook.number for notebook in notebooks]
        if saved_rows := _SHARING_ROWS & set(numbers):  # the last of them has drawn from the rows as they are now
            drawing.redraw(folders.results, folders.figures, _SHARING_ROWS - {max(saved_rows)})

    print(f"\nFinished in {(time.monotonic() - began) / 60:.1f} min.")
    made = [("Executed notebooks", executed), ("Per-example results", folders.results)]
    made.append(("Figures and tables", folders.figures))
    if advice:
        made.append(("The merged model", folders.work / "models" / materials.headline))
    made += [("Earlier results", folder) for folder in sorted(_set_aside(folders) - earlier)]
    for label, folder in made:
        print(f"{label + ':':<21}{folder}")
    if "03" in numbers and profile.built_in:
        print(f"\n{_against_the_record(profile, folders, options.record)}")
    if advice:
        print()
        print_wrapped(advice)


def _saved_in_cells() -> dict[str, Any]:
    """A setting that is saved in one notebook's parameters cell holds for the whole run, unless --set changes it."""
    return {key: value for notebook in NOTEBOOKS for key, value in notebook.overrides(notebook.saved_values()).items()}


def _chosen_notebooks(options: argparse.Namespace, profile: NamedProfile) -> list[Notebook]:
    chosen = [find_notebook(name.strip()) for names in options.only for name in names.split(",")]
    usual = [notebook for notebook in NOTEBOOKS if _is_usual(notebook, profile.settings)]
    notebooks = [notebook for notebook in NOTEBOOKS if notebook in (chosen or usual)]
    check_kind(profile.settings, notebooks)
    if options.parts:
        if len(notebooks) > 1 or "parts" not in notebooks[0].parameters:
            raise StudyError("--parts goes with --only 06, --only 07 or --only 09.")
        chosen_parts(options.parts, notebooks[0])
    return notebooks


def _is_usual(notebook: Notebook, settings: Profile) -> bool:
    if settings.reference_free:
        return notebook.reference_free
    return not (settings.cape_only and (notebook.about_detectors or notebook.reference_free))


def _set_aside(folders: Folders) -> set[Path]:
    return set((folders.work / "earlier").glob("[!.]*"))


def _against_the_record(profile: NamedProfile, folders: Folders, record: bool) -> str:
    """Only --record rewrites the recorded figures, so a reader's second run is not compared with their first."""
    path = places.RESULTS / profile.name / "headline.csv"
    ours = headline_figures(drawing.saved_record(folders.results, "03"))
    if record and folders.results == path.parent:
        save_table(ours, path)
    if profile.changed or not path.is_file():
        return "No study is recorded with these settings, so there is nothing to compare this run with."
    return agreement(ours, read_table(path))


def _plan(profile: NamedProfile, notebooks: Sequence[Notebook], parts: str | None) -> str:
    settings = profile.settings
    lines = [f"Profile {profile.name}: {settings.description}"]
    if settings.caveat:
        lines.append(f"  This is {settings.caveat}.")
    lines += [f"  changed: {key} = {value}" for key, value in profile.changed.items()]
    for notebook in notebooks:
        minutes = settings.minutes.get(notebook.number)
        lines.append(f"  {notebook.name:<28}{notebook.title:<46}{duration(minutes) if minutes else ''}")
    needed = {number for notebook in notebooks for number in (notebook.number, *notebook.needs)}
    if total := sum(settings.minutes.get(number, 0) for number in needed):
        basis = "" if profile.built_in and not profile.changed else ", for the built-in profile's sizes"
        basis += ", for all the parts together" if parts else ""
        lines.append(f"Expect {duration(total)} on 2 cores from an empty cache{basis}. A stopped run resumes.")
    if settings.downloads and (needed - {"08", "09"} or settings.reference_free):  # those two can do without
        lines.append(f"Downloads, made once ({sum(settings.downloads.values()):,} MB):")
        lines += [f"  {size:>6,} MB  {name}" for name, size in settings.downloads.items()]
    return "\n".join(lines)
