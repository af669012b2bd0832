"""The visible sheets of an xlsx workbook, as rows of text."""

import re
import warnings
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError, iterparse

from capelab.common.errors import StudyError

Numbered = tuple[int, list[str]]  # a row's cells, after its number as a spreadsheet shows it


class Unshown(str):
    """A cell that the sheet shows otherwise: 0.125 for 12.5%, a date in words, or a formula with no saved value."""


class Continued(str):
    """A merged cell's text, in a row below its first."""


def read_workbook(path: Path) -> dict[str, list[Numbered]]:
    """Each visible sheet, without its empty rows and columns."""
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"), closing(load_workbook(path, True, data_only=True)) as book:
            return {sheet.title: _grid(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    except (zipfile.BadZipFile, zlib.error, ParseError, LookupError, OSError, TypeError, ValueError) as error:
        raise StudyError(f'{path.name}: this is not an Excel workbook. Save it again as "CSV UTF-8".') from error


def _grid(sheet: Any) -> list[Numbered]:
    from openpyxl.utils import coordinate_to_tuple, range_boundaries

    sheet.reset_dimensions()  # the stated size may be wrong, or huge
    rows: dict[int, dict[int, str]] = {}
    for cells in sheet.rows:
        if texts := {cell.column: text for cell in cells if cell.value is not None and (text := _text(cell)).strip()}:
            rows[cells[-1].row] = texts
    with sheet._get_source() as source:  # a streamed sheet tells of neither merged cells nor formulas
        for _, node in iterparse(source):
            tag = node.tag.rpartition("}")[2]
            if tag == "c" and node.get("t") != "str" and (formula := node.find("{*}f")) is not None:
                if not node.findtext("{*}v"):
                    row, column = coordinate_to_tuple(node.attrib["r"])
                    rows.setdefault(row, {})[column] = Unshown(f"={formula.text or ''}")
            elif tag == "mergeCell":
                column, top, _, bottom = range_boundaries(node.attrib["ref"])
                for row in filter(rows.__contains__, range(top + 1, bottom + 1)):
                    text = rows.get(top, {}).get(column, "")
                    rows[row][column] = text if isinstance(text, Unshown) else Continued(text)
            elif tag == "row":
                node.clear()
    columns = sorted(set().union(*rows.values()))
    return [(number, [rows[number].get(column, "") for column in columns]) for number in sorted(rows)]


def _text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value, shown_as = cell.value, cell.number_format.lower().replace("\\", "")
    if isinstance(value, str | bool):
        return unescape(str(value))
    if isinstance(value, int) and re.fullmatch("0+", shown_as):
        return str(value).zfill(len(shown_as))
    text = str(value).removesuffix(" 00:00:00")
    return text if shown_as.startswith(("general", "@", "yyyy-mm-dd")) else Unshown(text)
