"""A rater's sheet: written so that a spreadsheet runs none of its text, and read back as people save it."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from capelab.common.errors import StudyError
from capelab.common.files import replacing
from capelab.common.grids import CELL_START, as_text, from_header
from capelab.common.workbooks import Numbered

FORMAT = "sheet-1"
QUESTION = "Which summary is more faithful to the article? Judge the facts, not the style."

_INSTRUCTION = f"{QUESTION} In the answer column, write A or B, or tie if neither is."
_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_REQUIRED = ("item", "answer", "rater", "packet")
_ANSWERS = {"a": "A", "b": "B", "": ""} | dict.fromkeys(("tie", "neither", "equal", "same"), "tie")
_WORDY = re.compile(r"\A(?:summary[ _]?)?([ab])(?: is more faithful)?\.?\Z")  # as a heading or a button puts it
_CELL_LIMIT = 30_000  # Excel holds 32,767 characters a cell, and spills the rest into a row of its own

# Reading takes off one apostrophe wherever a cell can start, so writing doubles those that belong to the text.
_GUARD = re.compile(CELL_START + "'")


class NotASheet(StudyError):
    """No sheet's header can be read in the file, which may be something else, such as a class list."""


@dataclass(frozen=True)
class Question:
    """One row of a sheet. `answer` is "A", "tie", "B", or "" until it is rated."""

    item: str
    article: str
    summary_a: str
    summary_b: str
    answer: str = ""
    row: int = 0  # as a spreadsheet numbers it; 0 unless it was read from a file


@dataclass(frozen=True)
class Sheet:
    """One rater's share of one packet."""

    packet: str
    rater: str
    questions: tuple[Question, ...]
    unread: str = ""  # a sentence that names a workbook's other filled sheets

    @property
    def answers(self) -> dict[str, str]:
        """The answers given so far, by item."""
        return {question.item: question.answer for question in self.questions if question.answer}


def write_sheet(sheet: Sheet, path: Path) -> None:
    """Write CSV with the byte-order mark that makes Excel read UTF-8. A long article continues in extra columns."""
    starts = range(_CELL_LIMIT, max(len(question.article) for question in sheet.questions), _CELL_LIMIT)
    header = ["item", "article", "summary_a", "summary_b", "answer", "question", "rater", "packet", "format"]
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(header + [f"article_{part}" for part, _ in enumerate(starts, 2)])
        for q in sheet.questions:
            cells = [q.item, q.article[:_CELL_LIMIT], q.summary_a, q.summary_b, q.answer, _INSTRUCTION]
            cells += [sheet.rater, sheet.packet, FORMAT, *(q.article[at : at + _CELL_LIMIT] for at in starts)]
            writer.writerow(as_text(_GUARD.sub(r"\1''", cell)) for cell in cells)


def read_sheet(path: Path) -> Sheet:
    """Read a sheet, whatever the order of its rows and columns. An error names the file, the row and the cause."""
    questions: dict[str, Question] = {}
    owner: dict[str, str] = {}
    rows, unread = _rows(path)
    for row, cells in _records(rows, path.name):
        where = f"{path.name}, row {row}"
        question = _question(cells, row, where)
        for column in ("packet", "rater"):
            value = _tidy(cells[column])
            if value and owner.setdefault(column, value) != value:
                raise StudyError(
                    f"{where}: the {column} is {value!r}, but {owner[column]!r} above. A file holds one {column}."
                )
        earlier = questions.get(question.item)
        if earlier is None or not earlier.answer:
            questions[question.item] = question
        elif question.answer not in ("", earlier.answer):
            raise StudyError(
                f"{where}: {question.item} is answered {question.answer} here and {earlier.answer} "
                f"in row {earlier.row}. Delete one of the two rows."
            )
    if not questions:
        raise StudyError(f"{path.name}: there are no rows under the header. Ask for the file again, or remove it.")
    for column in ("packet", "rater"):
        if column not in owner:
            raise StudyError(f"{path.name}: the {column} column is empty. Copy it from the sheet as handed out.")
    return Sheet(owner["packet"], owner["rater"], tuple(questions.values()), unread)


def _question(cells: dict[str, str], row: int, where: str) -> Question:
    version = _tidy(cells.get("format", ""))
    if version not in ("", FORMAT):
        raise StudyError(f"{where}: the format is {version!r}, and this capelab reads {FORMAT!r}. Update capelab.")
    answer = _ANSWERS.get(_WORDY.sub(r"\1", _tidy(cells["answer"])))
    if answer is None:
        raise StudyError(f"{where}: the answer is {cells['answer'][:40]!r}. Write A, B or tie, or leave it empty.")
    item = _tidy(cells["item"])
    if not item:
        raise StudyError(f"{where}: the row has an answer but no item. Copy the item from the sheet as handed out.")
    text = {column: _GUARD.sub(r"\1", cell) for column, cell in cells.items()}
    parts = ["article", *(f"article_{part}" for part in range(2, len(cells)))]
    article = "".join(text.get(part, "") for part in parts)
    return Question(item, article, text.get("summary_a", ""), text.get("summary_b", ""), answer, row)


def _rows(path: Path) -> tuple[Iterator[Numbered], str]:
    """What `from_header` gives, if the file has a sheet's header."""
    if path.suffix.lower() not in _SUFFIXES:
        raise NotASheet(f'{path.name}: not CSV or .xlsx. If it is a sheet, save it as "CSV UTF-8".')
    try:
        rows, unread = from_header(path, _is_header)
        first = next(rows)
    except StudyError as error:
        raise NotASheet(error) from error
    except StopIteration:
        raise NotASheet(
            f"{path.name}: no row names the columns {', '.join(_REQUIRED)}. If it is a sheet, put its header back."
        ) from None
    return chain([first], rows), unread


def _records(rows: Iterator[Numbered], name: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The numbered rows under the header that have an item or an answer, as cells by column name."""
    for row, cells in rows:
        if _is_header(cells):
            header = _names(cells)
            if twice := [column for column in _REQUIRED if header.count(column) > 1]:
                raise StudyError(f"{name}, row {row}: two columns are named {twice[0]}. Keep one.")
            continue
        record = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
        if record["item"].strip() or record["answer"].strip():
            yield row, record


def _is_header(cells: list[str]) -> bool:
    return set(_REQUIRED) <= set(_names(cells))


def _names(cells: list[str]) -> list[str]:
    return [_tidy(cell).replace(" ", "_") for cell in cells]


def _tidy(cell: str) -> str:
    return cell.strip().casefold()
