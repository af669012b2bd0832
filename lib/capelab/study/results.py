"""Adding to a folder of results so that nothing that a run found there is lost.

Before a run first replaces or drops a saved value, it copies the results and the figures whole to `earlier/`. What
follows from a value goes before it does, so a run that is stopped halfway is mended by the next.
"""

import os
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from capelab.common import places
from capelab.common.errors import StudyError
from capelab.common.files import clear_scratch
from capelab.detectors.registry import VERSIONS
from capelab.models.checkpoint import hash_folder
from capelab.report.course import EXHIBITS, find_notebook
from capelab.study import basis, records
from capelab.study.basis import Facts
from capelab.study.profile import NamedProfile
from capelab.study.records import ROW, SYSTEM

# Set by `capelab run`, the only caller that may rewrite the committed figures and results. It names the run.
RUN_VARIABLE = "CAPELAB_RUN"
_REPLACED = "this run replaces some of them"
_ALPHA_DECIMALS = 7  # alpha names a system, so it must come back from both of its files as it went in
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
    """One run's way into the folder. A run is one `capelab run`, or else one study that a notebook or script opened."""

    def __init__(self, folders: Folders) -> None:
        self.folders = folders
        self._run = os.environ.get(RUN_VARIABLE) or new_run_name()
        self._facts: Facts = {}
        self._last_write: int | None = None  # the manifest's time, as this run left it

    def read(self, name: str) -> pd.DataFrame | None:
        return records.read(self.folders.results, name)

    def require(self, facts: Facts) -> None:
        """Reading changes nothing, so it may not pass another study's results off as those of these facts."""
        if conflicts := basis.differences(records.read_manifest(self.folders.results)["basis"], facts):
            raise StudyError(f"The results in {self.folders.work} were made with another {', '.join(conflicts)}.")

    def join(self, of_data: Facts, of_models: Facts) -> None:
        """Stand on these facts. Saved results that stand on others give way, except for the detectors' benchmark."""
        with self.changing() as manifest:
            for folder in (self.folders.results, self.folders.figures):
                clear_scratch(folder)
            if conflicts := basis.differences(manifest["basis"], of_data | of_models):
                stay = ["07"] if basis.differences(manifest["basis"], of_data) else ["01", "07"]
                kept = {table for number in stay for each in find_notebook(number).exhibits for table in each.needs}
                gone = set(records.saved_names(self.folders.results)) - kept - {"detectors"}
                why = f"they differ from this run's in {', '.join(conflicts)}"
                for model in self._models():
                    self._move_aside(model, why)
                self._drop(gone, why)
                stages = {name: stage for name, stage in manifest["stages"].items() if name[:2] in stay}
                manifest.update(basis={}, judges={}, stages=stages)
            self._facts = of_data | of_models
            manifest["basis"] |= self._facts

    def add_rows(self, rows: pd.DataFrame, judges: Mapping[str, Facts]) -> None:
        """Save systems' rows. `judges` says what each column of a detector's scores stands on.

        A summary that is unchanged keeps its other scores, unless they are by another form of one of these judges.
        """
        rows = rows.assign(summary=rows["summary"].where(rows["system"] != "lead", ""))  # it is the corpus's own text
        rows = rows.assign(recipe=basis.recipe(self._facts), alpha=rows["alpha"].astype(float).round(_ALPHA_DECIMALS))
        with self.changing() as manifest:
            if (saved := self.read("summaries")) is not None:
                outdated = [
                    name for name in judges if basis.differences(manifest["judges"].get(name, {}), judges[name])
                ]
                rows = _joined(saved.drop(columns=outdated, errors="ignore"), rows)
                if _loses_a_value(saved, rows):
                    self._keep_a_copy(_REPLACED)
                rewritten = set(saved.loc[~_among(saved, rows, [*ROW, "summary"]), "system"])
                for model in self._models():
                    if model.name in rewritten:
                        self._move_aside(model, _REPLACED)
            records.write(self.folders.results, "summaries", rows)
            manifest["judges"] |= judges
            manifest["versions"]["summaries"] = {name: each["version"] for name, each in manifest["judges"].items()}

    def put(self, name: str, table: pd.DataFrame | None) -> None:
        """Save a table in the place of the one of that name. None says that there is no such table any more."""
        with self.changing() as manifest:
            saved = self.read(name)
            if table is None:
                self._drop([] if saved is None else [name], "what some of them came from is gone")
                return
            if saved is not None and not _lines(saved) <= _lines(table):
                self._keep_a_copy(_REPLACED)
            records.write(self.folders.results, name, table)
            scores = {*table.columns, *table.get("detector", []), *table.get("metric", [])} & basis.JUDGE_OF.keys()
            if not name.startswith("detector"):  # each of the benchmark's runs has its own
                manifest["versions"][name] = {each: VERSIONS.get(basis.JUDGE_OF[each], 1) for each in sorted(scores)}

    def put_model(self, name: str, recipe: str, card: str, write: Callable[[Path], object]) -> Path:
        """Have `write` fill a model's folder, unless it holds that recipe whole. Another model goes to `earlier/`."""
        folder = self.folders.work / "models" / name
        mark, readme = folder / _MODEL_MARK, folder / "README.md"
        with self.changing():
            if not (mark.is_file() and mark.read_text(encoding="utf-8") == recipe + hash_folder(folder)):
                self._move_aside(folder, "this run saves another model")
                write(folder)
            readme.write_text(card, encoding="utf-8")
            mark.write_text(recipe + hash_folder(folder), encoding="utf-8")
        return folder

    @contextmanager
    def changing(self) -> Iterator[dict[str, Any]]:
        """Yield the manifest to change. Notebooks that are open side by side take turns."""
        folder, path = self.folders.results, self.folders.results / "manifest.json"
        self.folders.work.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folders.work / ".saving.lock"):
            manifest = records.read_manifest(folder)
            if basis.differences(manifest["basis"], self._facts):
                raise StudyError(
                    f"A run with other settings has taken over {folder}, and has kept this one's results in "
                    f"{self.folders.work / 'earlier'}. Give each run an output folder of its own."
                )
            if self._last_write and path.exists() and path.stat().st_mtime_ns != self._last_write:
                self._run = new_run_name()  # any copy so far lacks what another run has added since
            if manifest["format"] < records.FORMAT:
                self._keep_a_copy(f"this run brings them from format {manifest['format']} to format {records.FORMAT}")
                records.upgrade(folder, manifest)
            if not path.exists():  # a table without one would be taken for format 1
                records.write_manifest(folder, manifest)
            yield manifest
            records.write_manifest(folder, manifest)
            self._last_write = path.stat().st_mtime_ns

    def _keep_a_copy(self, why: str) -> Path:
        """This run's folder under `earlier/`, which is filled with the results and figures the first time."""
        copy = self.folders.work / "earlier" / self._run
        if not copy.exists():
            shutil.rmtree(scratch := copy.with_name(".partial"), ignore_errors=True)
            for name, folder in (("results", self.folders.results), ("figures", self.folders.figures)):
                (scratch / name).mkdir(parents=True)
                for path in filter(Path.is_file, folder.glob("[!.]*")):
                    shutil.copy2(path, scratch / name)
            scratch.rename(copy)
            print(f"The earlier results and figures are kept in {places.short(copy)}: {why}.", file=sys.stderr)
        return copy

    def _drop(self, tables: Collection[str], why: str) -> None:
        """Remove these tables, after the figures that came from them."""
        if tables:
            self._keep_a_copy(why)
        for exhibit in EXHIBITS.values():
            for path in exhibit.files(self.folders.figures) if set(exhibit.needs) & set(tables) else ():
                path.unlink()
        for name in tables:
            records.remove(self.folders.results, name)

    def _models(self) -> list[Path]:
        return [mark.parent for mark in (self.folders.work / "models").glob(f"[!.]*/{_MODEL_MARK}")]

    def _move_aside(self, model: Path, why: str) -> None:
        if model.exists():
            target = self._keep_a_copy(why) / "models" / model.name
            target.parent.mkdir(exist_ok=True)
            shutil.move(model, target.with_name(f"{model.name}-{new_run_name()}") if target.exists() else target)


def _among(rows: pd.DataFrame, others: pd.DataFrame, keys: list[str]) -> np.ndarray:
    """For each of the rows, whether one of the others agrees with it in these columns."""
    return rows[keys].merge(others[keys].drop_duplicates(), "left", indicator=True)["_merge"].eq("both").to_numpy()


def _joined(saved: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The new rows, and the saved ones but for those of a system that now writes otherwise, or at another alpha."""
    is_same = _among(saved, rows, [*ROW, "summary"])
    rewritten = saved[_among(saved, rows, ROW) & ~is_same]
    chosen = rows[rows["chosen"] != ""]
    of_the_system = _among(saved, chosen, ["split", "system", "variant"])
    outchosen = saved["chosen"].ne("") & of_the_system & ~_among(saved, chosen, SYSTEM)
    gone = _among(saved, rewritten, SYSTEM) | outchosen
    kept = saved.assign(chosen=saved["chosen"].where(~outchosen))[is_same | ~gone]
    both = pd.concat([rows.assign(chosen=rows["chosen"].replace("", None)), kept])
    return both.groupby(ROW, dropna=False, as_index=False).first().fillna({"chosen": ""})


def _loses_a_value(saved: pd.DataFrame, rows: pd.DataFrame) -> bool:
    keys, scores = [*ROW, "summary"], records.metric_columns(saved)
    now = saved[keys].merge(rows, "left", keys).reindex(columns=scores)
    is_kept = saved[scores].isna() | np.isclose(saved[scores], now, atol=1e-6)
    return not (_among(saved, rows, keys).all() and is_kept.all(axis=None))


def _lines(table: pd.DataFrame) -> set[str]:
    return set(records.as_csv(table).splitlines())
