"""An exhibit is a table or a figure, made from a record of results and nothing else.

The notebooks and `capelab redraw` both draw through this module, so they cannot disagree.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from capelab.common import places
from capelab.common.errors import StudyError
from capelab.common.files import replacing
from capelab.common.grids import CELL_START, as_text
from capelab.report import typesetting
from capelab.report.evidence.comparisons import compare, measured
from capelab.report.exhibits import canvas
from capelab.report.names import METRIC_NAMES, MODEL_JUDGED
from capelab.report.published import beside_published
from capelab.report.record import NotRecorded, Record, present

# The committed studies, whose folders in figures/ hold only the exhibits that name them.
COMMITTED = ("quick", "xsum-large", "xsum-cpu", "xsum-scale", "xsum-bart", "cnndm-cpu", "cnndm-bart", "chat-cpu")
_VECTORS = ("pdf", "svg")
_TYPESET = {"md": typesetting.markdown, "tex": typesetting.latex}
_MARKS = " A star marks p < 0.05, and a dagger a measure that chose the system's data."
_NAMES = ("id", "doc_id", "recipe", "key", "system", "metric", "rater", "caption")
_TEXT_COLUMNS = ("variant", "base", "baseline", "note", "model", "summary", "chosen", "chosen_by")


class Content(NamedTuple):
    """An exhibit's values, the data and sample size that made them, and any figure. A figure may come with no table."""

    table: pd.DataFrame | None
    source: str
    figure: Figure | None = None


Build = Callable[[Record], Content]
View = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True)
class Exhibit:
    """What the decorator `exhibit` makes, and describes."""

    name: str
    title: str
    build: Build
    needs: Sequence[str]
    view: View | None
    recorded: Sequence[str]

    def draw(self, record: Record, folder: Path, formats: Iterable[str] = ()) -> bool:
        """Write it as CSV and PNG, in `formats`, and in any other format that the folder already has it in.

        If the record has no rows for it, the folder is left as it is, and the result is False.
        """
        if any(record.read(name) is None for name in self.needs):
            return False
        try:
            made = self.build(record)
        except NotRecorded:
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
        if made.figure is not None:
            caption = caption.replace(_MARKS, "")  # only tables have them
            if vectors := formats & set(_VECTORS):
                texts["txt"] = caption
            canvas.save(made.figure, caption, [self.path(folder, kind) for kind in [*vectors, "png"]])
        for kind, text in texts.items():
            with replacing(self.path(folder, kind)) as scratch:
                scratch.write_text(f"{text}\n", encoding="utf-8")
        return True

    def _caption(self, made: Content, record: Record) -> str:
        if not self.needs:  # no study made it
            return f"{self.title} {made.source}"
        caveat = f" ({record.about.caveat})" if record.about.caveat else ""
        table = pd.DataFrame() if made.table is None else made.table
        key = f"Shares are in percent.{_MARKS}" if self.view and "note" in table else ""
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
        if not (path := self.path(folder, "csv")).is_file():
            raise StudyError(f"There is no table of {self.name}. If it is only a figure, `study.show` shows it.")
        return read_table(path).drop(columns=["profile", "caption"], errors="ignore").map(_unguarded)

    def caption(self, folder: Path) -> str:
        """The caption that was saved with its table."""
        return str(_unguarded(next(iter(read_table(self.path(folder, "csv"))["caption"]), self.title)))


def exhibit(*needs: str, view: View | None = None, recorded: Sequence[str] = ()) -> Callable[[Build], Exhibit]:
    """Turn a function of the record into the exhibit of its name. Its docstring opens the caption.

    It `needs` some saved tables, and goes when they go. One that needs none is not of the reader's study, so its
    caption names no profile. `view` turns its table into one for reading, and without it only the figure is shown.
    `recorded` lists the committed studies that keep it, and notebooks show the first one's beside their own.
    """
    return lambda build: Exhibit(build.__name__, build.__doc__ or "", build, needs, view, recorded)


def compared(
    record: Record,
    rows: pd.DataFrame,
    metrics: Iterable[str],
    plot: Callable[[pd.DataFrame], Figure] | None = None,
    paper: str = "",
) -> Content:
    """Some systems' rows against their base's, by those metrics that they have, and beside any table of the `paper`."""
    scored = measured(present(rows))
    table = compare(rows, [metric for metric in metrics if metric in scored])
    judged = ", ".join(METRIC_NAMES[metric] for metric in table["metric"].unique() if metric in MODEL_JUDGED)
    source = record.paired(rows) + (f" Model-judged: {judged}." if judged else "")
    table = beside_published(table, paper, record.about) if paper else table
    return Content(table, source, plot(table) if plot else None)


def save_table(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV file, with numbers rounded, in which a spreadsheet takes no text for a formula."""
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
