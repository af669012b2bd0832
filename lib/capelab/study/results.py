"""Adding to a folder of results so that nothing is ever lost.

Before a saved value is replaced or dropped, the results and the figures are copied whole to `earlier/`.
"""

import os
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from capelab.common import places
from capelab.common.errors import StudyError
from capelab.detectors.registry import VERSIONS
from capelab.report.course import NOTEBOOKS
from capelab.study import basis, format1, records
from capelab.study.basis import Change
from capelab.study.profile import NamedProfile

# Set by `capelab run`, the only caller that may rewrite the committed figures and results. It names the run.
RUN_VARIABLE = "CAPELAB_RUN"
_REPLACED = "this run replaces some of them"
_MODEL_MARK = ".recipe"  # marks a model's folder as the study's own, and says what it holds


@dataclass(frozen=True)
class Folders:
    figures: Path
    results: Path
    work: Path  # executed notebooks, saved models and earlier results: never committed
    ratings: Path


def choose_folders(profile: NamedProfile, out_dir: Path | None, by_runner: bool) -> Folders:
    """Only `capelab run` of an unchanged built-in profile, other than a test run, writes to the committed folders."""
    work = out_dir or places.runs() / profile.folder_name
    apart = out_dir is not None or (profile.built_in and bool(profile.settings.caveat))
    ratings = (work if apart else places.home() / "data") / "ratings"
    if by_runner and profile.built_in and not profile.changed and not apart and places.IN_CHECKOUT:
        return Folders(places.FIGURES / profile.name, places.RESULTS / profile.name, work, ratings)
    return Folders(work / "figures", work / "results", work, ratings)


def new_run_name() -> str:
    return f"{time.strftime('%Y-%m-%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"


class Results:
    def __init__(self, folders: Folders) -> None:
        self.folders = folders
        self._run = os.environ.get(RUN_VARIABLE) or new_run_name()
        self._facts: basis.Facts = {}

    def read(self, name: str) -> pd.DataFrame | None:
        return records.read(self.folders.results, name)

    def join(self, facts: basis.Facts, of_models: basis.Facts) -> None:
        """Stand on these facts. What stands on others is moved aside: notebook 01's only if more than models differ."""
        with self.changing() as manifest:
            saved = manifest.get("basis", {})
            if conflicts := basis.differences(saved, facts | of_models):
                change = Change(["data", "models"] if basis.differences(saved, facts) else ["models"])
                self._retire(change, f"they differ from this run's in {', '.join(conflicts)}", manifest)
                saved = {}
            self._facts = facts | of_models
            manifest["basis"] = saved | self._facts

    def choose_by(self, rule: basis.Facts) -> None:
        """Take this rule for alpha. The rows at alphas that another rule chose are moved aside."""
        with self.changing() as manifest:
            if conflicts := basis.differences(_saved_rule(manifest), rule):
                self._retire(Change(rule=True), f"their alphas were chosen with another sweep.{conflicts[0]}", manifest)
            manifest["rule"] = rule

    def retire(self, change: Change, why: str) -> None:
        """Move aside whatever the change makes stale."""
        with self.changing() as manifest:
            self._retire(change, why, manifest)

    def require(self, facts: basis.Facts) -> None:
        """For a run that only shows what is saved."""
        if conflicts := basis.differences(records.read_manifest(self.folders.results).get("basis", {}), facts):
            raise StudyError(f"The results in {self.folders.results} were made with another {', '.join(conflicts)}.")

    def add_rows(self, rows: pd.DataFrame) -> None:
        """Save systems' rows in the place of the same runs'. A summary that is unchanged keeps its other scores."""
        rows = rows.drop_duplicates(records.ROW).assign(recipe=basis.recipe(self._facts))
        rows["summary"] = rows["summary"].where(rows["system"] != "lead", "")  # it is the corpus's own text
        with self.changing() as manifest:
            if (saved := self.read("summaries")) is not None:
                replaced = saved.set_index(records.RUN).index.isin(rows.set_index(records.RUN).index)
                rows = self._over(saved[replaced], rows, manifest)
                rows = pd.concat([saved[~replaced], rows])
            records.write(self.folders.results, "summaries", rows)

    def put(self, name: str, table: pd.DataFrame) -> None:
        """Save a table in the place of the one of that name."""
        with self.changing() as manifest:
            if (saved := self.read(name)) is not None and not _lines(saved) <= _lines(table):
                self._set_aside(_REPLACED, {name: saved})
            records.write(self.folders.results, name, table)
            manifest.setdefault("versions", {})[name] = {judge: n for judge, n in VERSIONS.items() if n > 1}

    def put_model(self, name: str, recipe: str, write: Callable[[Path], object]) -> Path:
        """Have `write` fill a model's folder, unless it holds that recipe. Another model joins the earlier results."""
        folder = self.folders.work / "models" / name
        mark = folder / _MODEL_MARK
        if not (mark.is_file() and mark.read_text(encoding="utf-8").startswith(recipe)):
            if folder.exists():
                with self.changing():
                    _move_model(folder, self._set_aside("this run saves another model", {}))
            write(folder)
            mark.write_text(recipe, encoding="utf-8")
        return folder

    @contextmanager
    def changing(self) -> Iterator[dict[str, Any]]:
        """Yield the manifest to change. Notebooks that are open side by side take turns."""
        folder = self.folders.results
        self.folders.work.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folders.work / ".saving.lock"):
            manifest = records.read_manifest(folder)
            if manifest["format"] < records.FORMAT:
                self._upgrade(manifest)
            if basis.differences(manifest.get("basis", {}), self._facts):
                raise StudyError(
                    f"A run with other settings has taken over {folder}, and has kept this one's results in "
                    f"{self.folders.work / 'earlier'}. Give each run an output folder of its own."
                )
            records.write_manifest(folder, manifest)
            yield manifest
            records.write_manifest(folder, manifest)

    def _set_aside(self, why: str, lost: dict[str, pd.DataFrame]) -> Path:
        """Copy the results and figures whole, unless a copy by this run has the rows that are about to be `lost`."""
        copies = sorted((self.folders.work / "earlier").glob(f"{self._run}*"))
        for aside in copies:
            if all(_holds(records.read(aside / "results", name), rows) for name, rows in lost.items()):
                return aside
        aside = self.folders.work / "earlier" / (f"{self._run}-{len(copies) + 1:02}" if copies else self._run)
        scratch = aside.with_name(f".{aside.name}")
        for name, folder in (("results", self.folders.results), ("figures", self.folders.figures)):
            (scratch / name).mkdir(parents=True, exist_ok=True)
            for path in filter(Path.is_file, folder.glob("[!.]*")):
                shutil.copy2(path, scratch / name)
        scratch.rename(aside)
        print(f"The earlier results and figures are kept in {places.short(aside)}: {why}.", file=sys.stderr)
        return aside

    def _over(self, saved: pd.DataFrame, rows: pd.DataFrame, manifest: dict[str, Any]) -> pd.DataFrame:
        """The new rows, with any scores that only the saved ones have."""
        keys = [*records.ROW, "summary"]
        metrics = records.metric_columns(saved)
        before = saved.set_index(keys)[metrics]
        after = rows.set_index(keys)
        after = after.assign(**after.reindex(columns=metrics).fillna(before.reindex(after.index)))
        is_kept = before.isna() | np.isclose(before, after[metrics].reindex(before.index), atol=1e-6)
        if not (before.index.isin(after.index).all() and is_kept.all(axis=None)):
            self._set_aside(_REPLACED, {"summaries": saved[[*keys, *metrics]]})
            rewritten = saved[~before.index.isin(after.index) & (saved["split"] == "test")]
            self._retire(Change(summaries=rewritten), _REPLACED, manifest)
        return after.reset_index()

    def _retire(self, change: Change, why: str, manifest: dict[str, Any]) -> None:
        """Set the stale rows aside, and remove them, with the figures and models that came from them."""
        folder = self.folders.results
        tables = {name: table for name in records.saved_names(folder) if (table := self.read(name)) is not None}
        stale = {name: basis.stale(name, table, change) for name, table in tables.items()}
        lost = {name: tables[name][rows] for name, rows in stale.items() if rows.any()}
        if not lost:
            return
        aside = self._set_aside(why, lost)
        for name in lost:
            if stale[name].all():
                records.remove(folder, name)
            else:
                records.write(folder, name, tables[name][~stale[name]])
        for notebook in NOTEBOOKS:
            for exhibit in notebook.exhibits:
                if notebook.stands_on in change.grounds or lost.keys() & exhibit.needs:
                    for path in exhibit.files(self.folders.figures):
                        path.unlink()
        if "models" in change.grounds:
            for mark in (self.folders.work / "models").glob(f"[!.]*/{_MODEL_MARK}"):
                _move_model(mark.parent, aside)
            undone = tuple(notebook.name for notebook in NOTEBOOKS if notebook.stands_on in change.grounds)
            manifest["stages"] = {
                name: each for name, each in manifest["stages"].items() if not name.startswith(undone)
            }

    def _upgrade(self, manifest: dict[str, Any]) -> None:
        self._set_aside(f"this run brings them from format {manifest['format']} to format {records.FORMAT}", {})
        tables = {name: self.read(name) for name in ("summaries", "table_3", "detector_runs")}
        manifest["versions"] = {name: {} for name in records.saved_names(self.folders.results)}
        if tables["summaries"] is not None:
            manifest["basis"] = format1.facts(tables["summaries"], manifest)
        for name, table in tables.items():
            if table is not None:
                records.write(self.folders.results, name, table)


def _saved_rule(manifest: dict[str, Any]) -> basis.Facts:
    """Version 0.2.0 stated it only among the settings of the notebooks that choose an alpha."""
    choosing = [stage for name, stage in manifest["stages"].items() if name[:2] in ("03", "06", "09")]
    saved = manifest.get("rule") or (choosing[0]["settings"]["sweep"] if choosing else {})
    return {"rule": "paper"} | saved if saved else {}


def _move_model(folder: Path, aside: Path) -> None:
    target = aside / "models" / folder.name
    target.parent.mkdir(exist_ok=True)
    shutil.move(folder, target.with_name(f"{folder.name}-{new_run_name()}") if target.exists() else target)


def _holds(copy: pd.DataFrame | None, rows: pd.DataFrame) -> bool:
    return copy is not None and _lines(rows) <= _lines(copy.reindex(columns=rows.columns))


def _lines(table: pd.DataFrame) -> set[str]:
    return set(records.as_csv(table).splitlines())
