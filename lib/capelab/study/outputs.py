"""What a notebook leaves behind: figures, tables, per-example results, and its entry in the manifest."""

from __future__ import annotations

import json
import os
import platform
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from capelab.data.tables import as_text
from capelab.errors import StudyError
from capelab.files import replacing
from capelab.results import own_base
from capelab.study import places
from capelab.study.cache import Cache, digest
from capelab.study.catalog import Notebook
from capelab.study.profile import NamedProfile
from capelab.study.records import FORMAT, base_agreement, read_manifest, read_summaries, write_scores, write_summaries

SAME_BASE = 0.95  # rounding on another processor can change a few summaries of the same weights
_PACKAGES = ("capelab", "torch", "transformers", "ctranslate2", "spacy", "rouge-score", "bert-score", "numpy")


@dataclass(frozen=True)
class Folders:
    figures: Path
    results: Path
    work: Path  # executed notebooks and saved models: never committed
    ratings: Path
    recorded: bool


def choose_folders(profile: NamedProfile, out_dir: Path | None, record: bool) -> Folders:
    """Only a recording run of an unchanged built-in profile, other than `smoke`, writes to the committed folders."""
    work = out_dir or places.runs() / profile.folder_name
    apart = out_dir is not None or profile.name == "smoke"
    ratings = (work if apart else places.home() / "data") / "ratings"
    if record and profile.built_in and not profile.changed and not apart and places.IN_CHECKOUT:
        figures, results = places.ROOT / "figures", places.ROOT / "data" / "results"
        return Folders(figures / profile.name, results / profile.name, work, ratings, recorded=True)
    return Folders(work / "figures", work / "results", work, ratings, recorded=False)


def say(markdown: str) -> None:
    """Show computed prose in a notebook."""
    from IPython.display import display

    display({"text/markdown": markdown, "text/plain": markdown}, raw=True)


class Outputs:
    def __init__(self, profile: NamedProfile, notebook: Notebook, folders: Folders, cache: Cache) -> None:
        self.folders = folders
        self.models: dict[str, str] = {}  # the revision of each model that was used
        self.profile, self._notebook = profile, notebook
        self._began, self._meter = time.monotonic(), cache.meter
        self._retrained: str | None = None  # this run's base, where it is not the folder's first

    def figure(self, figure: Any, name: str, source: str) -> None:
        """Stamp the figure with the profile and `source` (the data and sample size), save it and show it."""
        import matplotlib.pyplot as plt
        from IPython.display import Image, display

        from capelab import plots

        caveat = self.profile.settings.caveat
        caption = f"Profile {self.profile.label}{f' ({caveat})' if caveat else ''}. {source}"
        plots.stamp(figure, caption)
        path = self.folders.figures / f"{name}.png"
        with replacing(path) as scratch:
            figure.savefig(scratch, dpi=110, bbox_inches="tight", metadata={"Software": None})
        plt.close(figure)
        display(Image(path.read_bytes(), alt=f"{name.replace('_', ' ')}. {caption}"))

    def table(self, table: pd.DataFrame, name: str) -> None:
        """Save a table as CSV, with the profile in its last column."""
        flat = (table.reset_index() if any(table.index.names) else table).assign(profile=self.profile.label)
        guarded = flat.round(4).map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
        with replacing(self.folders.figures / f"{name}.csv") as scratch:
            guarded.to_csv(scratch, index=False, lineterminator="\n")

    def scores(self, scores: pd.DataFrame, name: str) -> None:
        """Save per-example scores as `<name>.csv.gz`."""
        write_scores(scores, self.folders.results / f"{name}.csv.gz")

    def summaries(self, *frames: pd.DataFrame) -> pd.DataFrame:
        """Save these systems' rows, and return all that the folder now holds."""
        rows = pd.concat(frames, ignore_index=True).assign(base=self._retrained)
        if self._retrained:
            rows.loc[rows["system"] == "base", ["system", "variant", "base"]] = ["retrained", self._retrained, None]
        with self._lock():
            write_summaries(self.folders.results, rows, self._recipe())
            return read_summaries(self.folders.results)

    def resume(self, base: pd.DataFrame) -> pd.DataFrame:
        """The saved rows, for a run that only adds to them, given its base's rows on the validation split.

        Training amplifies rounding, so another processor makes another base from the same settings. That one is saved
        beside the first, and what this run adds is compared with it.
        """
        earlier = read_summaries(self.folders.results)
        remedy = "Choose another --out, or leave out --parts to replace them."
        if not (earlier["recipe"] == self._recipe()).all():
            raise StudyError(f"The summaries in {self.folders.results} were made with other settings. {remedy}")
        if (agreement := base_agreement(earlier, base)) < SAME_BASE:
            if not self.has_base("test"):
                raise StudyError(
                    f"The summaries in {self.folders.results} come from another base, which notebook 03 has not "
                    f"tested: this one repeats {agreement:.0%} of them. {remedy}"
                )
            others = dict(list(earlier[earlier["system"] == "retrained"].assign(system="base").groupby("variant")))
            same = (str(name) for name, rows in others.items() if base_agreement(rows, base) >= SAME_BASE)
            self._retrained = next(same, f"no. {len(others) + 2}")
            say(
                f"This base repeats {agreement:.0%} of the first base's summaries. It is saved as base "
                f"{self._retrained}, and this run's changes are measured from it."
            )
        elif agreement < 1:
            say(f"This base repeats {agreement:.1%} of the saved base's summaries. Changes are from the saved ones.")
        return earlier if self.has_base(base["split"].iloc[0]) else self.summaries(base)

    def has_base(self, split: str) -> bool:
        """Whether the folder holds the rows of this run's base on the split."""
        bases = own_base(pd.DataFrame({"base": [self._retrained]}), read_summaries(self.folders.results))
        return any(bases["split"] == split)

    def _recipe(self) -> str:
        shared = {"seed", "corpus", "model", "entities", "selection", "training", "decoding"}
        return digest(self.profile.settings.model_dump(include=shared))[:16]

    def ratings_folder(self, chosen: str | None) -> Path:
        return Path(chosen).expanduser().absolute() if chosen else self.folders.ratings

    def finish(self, finding: str, parts: Sequence[str] = ()) -> None:
        """Show the notebook's finding, and enter it in the manifest with what is needed to repeat the run.

        A run of only some `parts` gets an entry of its own, which outlasts later runs of the other parts.
        """
        if caveat := self.profile.settings.caveat:
            finding = f"{finding} (This is {caveat}.)"
        say(f"**Finding.** {finding}")
        minutes = (time.monotonic() - self._began) / 60
        stage = {
            "finding": finding,
            "minutes": round(minutes, 1),
            "minutes_reused": round(self._meter.seconds_saved / 60, 1),
            "settings": self.profile.settings.model_dump(exclude={"description", "caveat", "minutes", "downloads"}),
            "models": dict(sorted(self.models.items())),
            "packages": _package_versions(),
            "hardware": _hardware(),
        }
        with self._lock():
            stages = read_manifest(self.folders.results)["stages"] | {self._notebook.name: stage}
            stages |= {f"{self._notebook.name}, parts {','.join(parts)}": stage} if parts else {}
            manifest = {"format": FORMAT, "profile": self.profile.label, "stages": dict(sorted(stages.items()))}
            with replacing(self.folders.results / "manifest.json") as scratch:
                scratch.write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")

    def _lock(self) -> FileLock:
        """Notebooks that are open side by side share the summaries file and the manifest."""
        self.folders.work.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folders.work / f".{digest(str(self.folders.results))}.lock")


def _package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    return versions


def _hardware() -> dict[str, Any]:
    import psutil

    from capelab.engines.models import best_device

    memory = round(psutil.virtual_memory().total / 2**30)
    machine = f"{platform.system()} {platform.machine()}"
    return {"machine": machine, "cores": os.cpu_count(), "memory_gb": memory, "device": best_device()}
