"""The committed results, for a notebook to show beside its own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pandas as pd

from capelab.study import places
from capelab.study.core import Study
from capelab.study.outputs import say
from capelab.study.records import read_summaries

PROFILE = "xsum-cpu"


def recorded_table(name: str, profile: str = PROFILE) -> pd.DataFrame | None:
    path = places.ROOT / "figures" / profile / f"{name}.csv"
    return pd.read_csv(path).drop(columns="profile") if path.is_file() else None


def _introduce(number: str, file: str) -> bool:
    """Say whether this file is recorded, and how to make it."""
    command = f"`./run_all.sh --profile {PROFILE} --data DIR --only {number}`"
    if found := (places.ROOT / "figures" / PROFILE / file).is_file():
        say(f"**Recorded**, not computed here: `figures/{PROFILE}/{file}`. {command} regenerates it.")
    else:
        say(f"**Not recorded.** The repository has no `{file}` for the profile `{PROFILE}`. {command} makes it.")
    return found


def show_recorded(number: str, name: str, view: Callable[[Any], Any]) -> None:
    """Show a view of one recorded table, under a line that labels it."""
    from IPython.display import display

    if _introduce(number, f"{name}.csv"):
        display(view(recorded_table(name)))


def show_recorded_figure(number: str, name: str) -> None:
    from IPython.display import Image, display

    if _introduce(number, f"{name}.png"):
        picture = (places.ROOT / "figures" / PROFILE / f"{name}.png").read_bytes()
        display(Image(picture, alt=f"{name.replace('_', ' ')}, recorded under the profile {PROFILE}."))


def recorded_contrasts(study: Study) -> dict[str, pd.DataFrame]:
    """The detectors' paired tests on human labels, by profile. Another study on those labels comes first."""
    folders = {PROFILE: places.ROOT / "figures" / PROFILE}
    if study.settings.benchmark.data == "human":
        folders = {study.save.profile.label: study.save.folders.figures} | folders
    paths = {name: folder / "summac_contrasts.csv" for name, folder in folders.items()}
    return {name: pd.read_csv(path) for name, path in paths.items() if path.is_file()}


def recorded_results(study: Study) -> dict[str, pd.DataFrame]:
    """Per-example results by profile, the largest study first. A study on other data or models precedes them."""
    folders = {name: places.ROOT / "data" / "results" / name for name in (PROFILE, "quick")}
    if study.save.profile.label not in (*folders, "smoke"):
        folders = {study.save.profile.label: study.save.folders.results} | folders
    return {name: rows for name, folder in folders.items() if len(rows := read_summaries(folder))}
