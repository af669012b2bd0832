"""An exhibit is a table or a figure, made from a record of results and nothing else.

The notebooks and `capelab redraw` both draw through this module, so they cannot disagree.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from capelab.cape.select import Selection
from capelab.cape.sweep import Sweep
from capelab.common.errors import StudyError
from capelab.common.files import replacing
from capelab.common.grids import as_text
from capelab.models.training.train import Training
from capelab.report.evidence.comparisons import with_bases
from capelab.report.exhibits import canvas

_TEXT_COLUMNS = ("variant", "base", "baseline", "note", "model", "summary", "chosen", "chosen_by")


class NotRecorded(StudyError):
    """The record lacks what an exhibit shows."""

    def __init__(self, what: str) -> None:
        super().__init__(f"The saved results have no {what}. Run the notebook or the part that makes them.")


@dataclass(frozen=True)
class About:
    """What a reader must be told of the study behind a record."""

    profile: str
    caveat: str
    corpus: str
    corpus_title: str
    model: str
    variants: Sequence[str]
    selection: Selection
    thresholds: Mapping[str, Sequence[float]]
    training: Training
    sweep: Sweep
    judges: Sequence[str]  # of every test summary
    human_labels: bool
    built_in: bool  # the corpus and model of a built-in profile, which alone are set beside the paper's figures
    measures: int  # their version

    @property
    def headline(self) -> str:
        """The system that is followed closely, saved, judged and rated."""
        return f"cape_{self.variants[0]}"


@dataclass(frozen=True, eq=False)
class Record:
    """`read(name)` gives a saved table, or None. `sources()` gives the records that claims are measured on."""

    about: About
    read: Callable[[str], pd.DataFrame | None]
    sources: Callable[[], Sequence[Record]] = tuple

    def table(self, name: str) -> pd.DataFrame:
        if (table := self.read(name)) is None:
            raise NotRecorded(name)
        return table

    def split(self, split: str) -> pd.DataFrame:
        """Every system's rows on one split."""
        rows = self.table("summaries")
        return rows[rows["split"] == split]

    def systems(self, split: str, names: Iterable[str], variants: Iterable[str] = ("",)) -> pd.DataFrame:
        """The rows of those of these systems that are recorded, and of their bases."""
        rows = self.split(split)
        return self.with_bases(rows[rows["system"].isin(list(names)) & rows["variant"].isin(list(variants))])

    def with_bases(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Some rows of one split with their bases, if there is both a system and a base to compare."""
        if rows[rows["system"] != "base"].empty:
            raise NotRecorded("systems")
        rows = with_bases(rows, self.split(rows["split"].iloc[0]))
        if not rows["system"].eq("base").any():
            raise NotRecorded("base")
        return rows


class Picture(NamedTuple):
    """A figure, the data and sample size that made it, and any table of its values."""

    figure: Any
    source: str
    table: pd.DataFrame | None = None


@dataclass(frozen=True)
class Exhibit:
    """`view` turns the saved table into one for reading. An exhibit has one if it is to be shown as a table."""

    name: str
    notebook: str
    make: Callable[[Record], pd.DataFrame | Picture]
    view: Callable[[pd.DataFrame], Any] | None = None
    also: str = ""  # a later notebook that adds to what it shows
    title: str = ""  # shown above the table, where the notebook's prose cannot introduce it

    def draw(self, record: Record, folder: Path) -> None:
        """Write `<name>.csv`, `<name>.png` or both."""
        canvas.use_style()
        made = self.make(record)
        table = made.table if isinstance(made, Picture) else made
        if table is not None:
            write_table(table.assign(profile=record.about.profile), folder / f"{self.name}.csv")
        if isinstance(made, Picture):
            caveat = f" ({record.about.caveat})" if record.about.caveat else ""
            caption = f"Profile {record.about.profile}{caveat}. {made.source}"
            canvas.save(made.figure, caption, folder / f"{self.name}.png")

    def files(self, folder: Path) -> list[Path]:
        return [path for suffix in ("png", "csv") if (path := folder / f"{self.name}.{suffix}").is_file()]


EXHIBITS: dict[str, Exhibit] = {}


def exhibit(
    notebook: str, view: Callable[[pd.DataFrame], Any] | None = None, name: str = "", also: str = "", title: str = ""
) -> Callable[[Any], Any]:
    """Enter a function as the maker of the exhibit of its name, which belongs to the notebook of that number."""

    def enter(make: Any) -> Any:
        EXHIBITS[name or make.__name__] = Exhibit(name or make.__name__, notebook, make, view, also, title)
        return make

    return enter


def draw_all(exhibits: Iterable[Exhibit], record: Record, folder: Path) -> list[str]:
    """Draw those that the record has results for, and return their names."""
    drawn = []
    for each in exhibits:
        try:
            each.draw(record, folder)
        except NotRecorded:
            continue
        drawn.append(each.name)
    return drawn


def write_table(table: pd.DataFrame, path: Path) -> None:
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
