"""Spreadsheet cells, read and written: the one reader of CSV and xlsx, and the one guard against formulas."""

import csv
import gzip
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import dropwhile, islice
from pathlib import Path
from typing import IO, Any

from capelab.common.errors import StudyError
from capelab.common.text import MAX_CHARACTERS
from capelab.common.workbooks import Continued, Numbered, read_workbook

# Where a cell can start. A spreadsheet that expects semicolons ignores our quotes, and also cuts inside the text.
CELL_START = r"(\A|[;\t\r\n])"

_FORMULA = re.compile(CELL_START + r"(?=(?:\"|[^\S\t\r\n])*[=+\-@])")
_NUMBER = re.compile(r"\s*[+-]?[\d.,]+(?:[eE][+-]?\d+)?%?\s*")
_LONGEST_LINE = 16 * MAX_CHARACTERS  # room for two texts at their limit, with every character escaped
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_HEADER_WITHIN = 30  # rows; a title and notes may stand above the header


def as_text(cell: str) -> str:
    """A cell for a CSV file: an apostrophe goes before whatever a spreadsheet would run as a formula."""
    return cell if _NUMBER.fullmatch(cell) else _FORMULA.sub(r"\1'", cell)


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """A UTF-8 file, gzipped or not."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeError as error:
        raise StudyError(
            f'{path.name}: the text is not UTF-8. Save it as UTF-8; in Excel, save it as "CSV UTF-8".'
        ) from error
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise StudyError(f"{path.name} is damaged or cut short: {error}.") from error
    except OSError as error:
        raise StudyError(f"{path}: cannot be read ({error.strerror}).") from error


def lines(path: Path) -> Iterator[str]:
    """A text file's lines. One that is far too long is refused before it fills the memory."""
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
            if len(line) == _LONGEST_LINE:
                raise StudyError(f"{path.name}, line {number} is too long; the limit is {MAX_CHARACTERS:,} per text.")
            yield line


def from_header(path: Path, is_header: Callable[[list[str]], bool]) -> tuple[Iterator[Numbered], str]:
    """The header and the rows under it, if there is a header; and a sentence on any other sheets that are filled."""
    return _data_sheet(path, is_header) if path.suffix.lower() == ".xlsx" else (_data_lines(path, is_header), "")


def _data_lines(path: Path, is_header: Callable[[list[str]], bool]) -> Iterator[Numbered]:
    for separator in "\t,;|" if ".tsv" in path.name.lower() else ",;\t|":
        rows, number = enumerate(_delimited(path, separator), 1), 0
        try:
            if header := _header(rows, is_header):
                number = header[0]
                yield header
                for number, cells in rows:
                    yield number, cells
                return
        except csv.Error as error:
            if number:
                raise StudyError(
                    f"{path.name}, row {number + 1}: the CSV is damaged or cut short, or a quotation mark is misplaced "
                    f'({error}). A cell with one must be wrapped in quotes, with its own doubled ("").'
                ) from error


def _header(rows: Iterable[Numbered], is_header: Callable[[list[str]], bool]) -> Numbered | None:
    return next((row for row in islice(rows, _HEADER_WITHIN) if is_header(row[1])), None)


def _data_sheet(path: Path, is_header: Callable[[list[str]], bool]) -> tuple[Iterator[Numbered], str]:
    """One visible sheet may have rows under such a header. Another that has only the header holds nothing to miss."""
    sheets = read_workbook(path).items()
    headed = {title: grid[grid.index(header) :] for title, grid in sheets if (header := _header(grid, is_header))}
    if len(filled := [title for title, grid in headed.items() if len(grid) > 1]) > 1:
        raise StudyError(
            f"{path.name}: the sheets {', '.join(map(repr, filled))} all have the columns to read. "
            "Put their rows on one sheet, or hide all but one."
        )
    grid = max(headed.values(), key=len, default=[])
    if len(grid) > 1 and any(isinstance(cell, Continued) for cell in grid[1][1]):
        raise StudyError(f"{path.name}: the headings fill rows {grid[0][0]} and {grid[1][0]}. Put them in one row.")
    unread = ", ".join(repr(title) for title, rows in sheets if rows and title not in headed)
    return iter(grid), unread and f"{path.name}: nothing on {unread} was read, since the headings are missing there."


def _delimited(path: Path, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))
    if separator == "\t" and _has_a_row_per_line(path):
        for line in lines(path):
            cells = line.rstrip("\r\n").split("\t")
            yield [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells]
    else:
        yield from csv.reader(lines(path), delimiter=separator, skipinitialspace=separator != "\t", strict=True)


def _has_a_row_per_line(path: Path) -> bool:
    """Then a quotation mark that opens a cell is text: most programs write tab-separated files without quoting."""
    filled = dropwhile(lambda line: "\t" not in line, filter(str.strip, lines(path)))
    widths = {line.count("\t") + 1 for line in filled}
    if len(widths) != 1:
        return False
    with suppress(csv.Error):
        rows = csv.reader(lines(path), delimiter="\t", strict=True)
        shapes = [(len(cells), any("\t" in cell for cell in cells), rows.line_num) for cells in rows if len(cells) > 1]
        if {width for width, _, _ in shapes} == widths and (ends := [line for _, joined, line in shapes if joined]):
            raise StudyError(
                f"{path.name}, line {ends[0]}: a quotation mark closes one from a line above, so those lines could be "
                "one row or several. Export the rows as CSV or JSON Lines."
            )
    return True
