"""An exhibit is a table or a figure, made from a record of results and nothing else.

The notebooks and `capelab redraw` both draw through this module, so they cannot disagree.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from capelab.common import places
from capelab.common.files import replacing
from capelab.common.grids import CELL_START, as_text
from capelab.report import typesetting
from capelab.report.exhibits import canvas
from capelab.report.record import PARSED, Record, parse_variants

# The committed studies, whose folders in figures/ hold only the exhibits that name them.
COMMITTED = ("quick", "xsum-cpu", "xsum-scale", "xsum-bart", "cnndm-cpu", "cnndm-bart", "chat-cpu")
_VECTORS = ("pdf", "svg")
_TYPESET = {"md": typesetting.markdown, "tex": typesetting.latex}
_KEY = "Scores up to 1 are given times 100. A star marks p < 0.05, and a dagger a measure that chose the system's data."
_NAMES = ("id", "doc_id", "recipe", "key", "system", "metric", "caption")
_TEXT_COLUMNS = ("variant", "base", "baseline", "note", "model", "summary", "chosen", "chosen_by")


class Table(NamedTuple):
    """A table, and the data and sample size that made it."""

    table: pd.DataFrame
    source: str


class Picture(NamedTuple):
    """A figure, the data and sample size that made it, and any table of its values."""

    figure: Any
    source: str
    table: pd.DataFrame | None = None


Pick = Callable[[Record], pd.DataFrame]
Build = Callable[[pd.DataFrame, Record], Table | Picture]
View = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True)
class Exhibit:
    """What the decorator `exhibit` makes."""

    name: str
    needs: tuple[str, ...]
    rows: Pick | None
    view: View | None
    recorded: Sequence[str]
    title: str
    build: Build

    def make(self, record: Record) -> Table | Picture | None:
        """The table or picture, or None if the record has nothing for it."""
        if not all(map(record.has, self.needs)):
            return None
        rows = self.rows(record) if self.rows else record.table(self.needs[0])
        return self.build(rows, record) if len(rows) else None

    def draw(self, record: Record, folder: Path, formats: Iterable[str] = ()) -> bool:
        """Write it as CSV and PNG, in `formats`, and in any other format that the folder already has it in.

        If the record's tables have no rows for it, its old files are removed, and the result is False.
        """
        if not all(map(record.has, self.needs)):
            return False
        if (made := self.make(record)) is None:
            for path in self.files(folder):
                path.unlink()
            return False
        formats = {*formats, *(path.suffix[1:] for path in self.files(folder))}
        caption, texts = self._caption(made, record), {}
        if made.table is not None:
            table = made.table.reset_index(drop=True)
            about = {"profile": record.about.profile} if self.needs else {}
            table = table.assign(**about, caption=pd.Series([caption]).reindex(table.index))  # in the first row
            save_table(table, self.path(folder, "csv"))
        if self.view:
            texts = {kind: _TYPESET[kind](self.view(self.read(folder)), caption) for kind in formats & set(_TYPESET)}
        if isinstance(made, Picture):
            if vectors := formats & set(_VECTORS):
                texts["txt"] = caption
            canvas.save(made.figure, caption, [self.path(folder, kind) for kind in [*vectors, "png"]])
        for kind, text in texts.items():
            with replacing(self.path(folder, kind)) as scratch:
                scratch.write_text(f"{text}\n", encoding="utf-8")
        return True

    def _caption(self, made: Table | Picture, record: Record) -> str:
        if not self.needs:  # no study made it
            return f"{self.title} {made.source}"
        caveat = f" ({record.about.caveat})" if record.about.caveat else ""
        table = pd.DataFrame() if made.table is None else made.table
        key = _KEY if self.view and "note" in table else ""
        versions = record.versions(self.needs[0], table.filter(["metric", "detector"]).to_numpy().flat)
        parts = [self.title, f"Profile {record.about.profile}{caveat}.", made.source, key, versions]
        return " ".join(filter(None, parts))

    def belongs_in(self, folder: Path) -> bool:
        """Whether the folder may hold it. Every folder may, except those of committed studies that it does not name."""
        is_committed = folder.name in COMMITTED and folder.resolve().parent == places.FIGURES.resolve()
        return folder.name in self.recorded or not is_committed

    def path(self, folder: Path, suffix: str) -> Path:
        """Its file in that format. One that does not belong in the folder goes to a place that git ignores."""
        place = folder if self.belongs_in(folder) else places.runs() / folder.name / "other-figures"
        return place / f"{self.name}.{suffix}"

    def files(self, folder: Path) -> list[Path]:
        """Its files, in every format. A PDF beside a table is not one, since a reader's LaTeX may have made it."""
        pictures = ["png", *_VECTORS, "txt"] if self.path(folder, "png").is_file() else []
        suffixes = [*pictures, "csv", *(_TYPESET if self.view else ())]
        return [path for suffix in suffixes if (path := self.path(folder, suffix)).is_file()]

    def read(self, folder: Path) -> pd.DataFrame:
        """Its table, as it was last drawn."""
        table = read_table(self.path(folder, "csv")).drop(columns=["profile", "caption"], errors="ignore")
        return parse_variants(table.map(_unguarded))

    def caption(self, folder: Path) -> str:
        """The caption that was saved with its table."""
        return str(_unguarded(next(iter(read_table(self.path(folder, "csv"))["caption"]), self.title)))


def exhibit(
    *needs: str, rows: Pick | None = None, view: View | None = None, recorded: Sequence[str] = ()
) -> Callable[[Build], Exhibit]:
    """Turn a function of some rows and the record into the exhibit of its name. Its docstring opens the caption.

    It is drawn when the record has every table that it `needs`, and `rows` picks some rows; by default they are all
    those of the first table. `view` turns its table into one for reading, and without it only the figure is shown.
    `recorded` lists the committed studies that keep it, and notebooks show the first one's beside their own.
    """
    return lambda build: Exhibit(build.__name__, needs, rows, view, recorded, build.__doc__ or "", build)


def save_table(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV file, with numbers rounded, in which a spreadsheet takes no text for a formula."""
    table = table.drop(columns=PARSED, errors="ignore")
    floats = table.select_dtypes(float).columns
    rounded = table.assign(**{column: table[column].round(4) + 0.0 for column in floats})  # -0.0 becomes 0.0
    guarded = rounded.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
    with replacing(path) as scratch:
        guarded.to_csv(scratch, index=False, lineterminator="\n")


def _unguarded(cell: Any) -> Any:
    """A cell as it was before `as_text`."""
    if isinstance(cell, str) and as_text(bare := re.sub(f"{CELL_START}'", r"\1", cell)) == cell:
        return bare
    return cell


def read_table(path: Path) -> pd.DataFrame:
    """A saved table. Only an empty cell is missing, so an id such as `NA` or `007` stays as it is."""
    types = dict.fromkeys((*_NAMES, *_TEXT_COLUMNS), str)
    table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""], float_precision="round_trip")
    return table.fillna(dict.fromkeys(_TEXT_COLUMNS, ""))
