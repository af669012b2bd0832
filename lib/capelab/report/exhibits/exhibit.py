"""An exhibit is a table or a figure, made from a record of results and nothing else.

The notebooks and `capelab redraw` both draw through this module, so they cannot disagree.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from capelab.common.files import replacing
from capelab.common.grids import as_text
from capelab.report.exhibits import canvas
from capelab.report.record import PARSED, Record, parse_variants

_TEXT_COLUMNS = ("variant", "base", "baseline", "note", "model", "summary", "chosen", "chosen_by")


class Picture(NamedTuple):
    """A figure, the data and sample size that made it, and any table of its values."""

    figure: Any
    source: str
    table: pd.DataFrame | None = None


Pick = Callable[[Record], pd.DataFrame]
Build = Callable[[pd.DataFrame, Record], pd.DataFrame | Picture]
View = Callable[[pd.DataFrame], Any]


def _as_they_are(rows: pd.DataFrame, record: Record) -> pd.DataFrame:
    return rows


@dataclass(frozen=True)
class Exhibit:
    """It is drawn when the record has every table that it `needs`, and `rows` finds some rows in them."""

    name: str
    needs: tuple[str, ...]
    rows: Pick | None = None  # without it, the rows are all those of the first table
    view: View | None = None  # turns the saved table into one for reading; without it, only the figure is shown
    title: str = ""  # shown above the table, where the notebook's prose cannot introduce it
    build: Build = _as_they_are

    def make(self, record: Record) -> pd.DataFrame | Picture | None:
        if not all(map(record.has, self.needs)):
            return None
        if not (self.rows or self.needs):
            return self.build(pd.DataFrame(), record)
        rows = self.rows(record) if self.rows else record.table(self.needs[0])
        return self.build(rows, record) if len(rows) else None

    def draw(self, record: Record, folder: Path) -> bool:
        """Write `<name>.csv`, `<name>.png` or both, and say whether there was anything to draw."""
        made = self.make(record)
        table = made.table if isinstance(made, Picture) else made
        if table is not None:
            save_table(table.assign(profile=record.about.profile), folder / f"{self.name}.csv")
        if isinstance(made, Picture):
            caveat = f" ({record.about.caveat})" if record.about.caveat else ""
            caption = f"Profile {record.about.profile}{caveat}. {made.source}"
            canvas.save(made.figure, caption, folder / f"{self.name}.png")
        return made is not None

    def files(self, folder: Path) -> list[Path]:
        return [path for suffix in ("png", "csv") if (path := folder / f"{self.name}.{suffix}").is_file()]

    def read(self, folder: Path) -> pd.DataFrame:
        """Its table, as it was last drawn."""
        return parse_variants(read_table(folder / f"{self.name}.csv"))


def exhibit(
    *needs: str, rows: Pick | None = None, view: View | None = None, name: str = ""
) -> Callable[[Build], Exhibit]:
    """Turn a function of the rows and the record into the exhibit of its name."""
    return lambda build: Exhibit(name or build.__name__, needs, rows, view, build=build)


def save_table(table: pd.DataFrame, path: Path) -> None:
    table = table.drop(columns=PARSED, errors="ignore")
    floats = table.select_dtypes(float).columns
    rounded = table.assign(**{column: table[column].round(4) + 0.0 for column in floats})  # -0.0 becomes 0.0
    guarded = rounded.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
    with replacing(path) as scratch:
        guarded.to_csv(scratch, index=False, lineterminator="\n")


def read_table(path: Path) -> pd.DataFrame:
    """A saved table. Only an empty cell is missing, so an id such as `NA` or `007` stays as it is."""
    types = dict.fromkeys(("id", "doc_id", "recipe", "key", *_TEXT_COLUMNS), str)
    table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""], float_precision="round_trip")
    return table.fillna(dict.fromkeys(_TEXT_COLUMNS, ""))
