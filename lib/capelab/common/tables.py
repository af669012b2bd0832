"""Users' tables: CSV, TSV, xlsx, JSON or Parquet, read a row at a time. Every cell stays the text that it is."""

import ast
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.grids import from_header, lines, open_text
from capelab.common.text import MAX_CHARACTERS, MAX_SUMMARY_CHARACTERS
from capelab.common.workbooks import Unshown

USUAL_NAMES = {
    "document": ("document", "article", "text", "source", "context"),
    "summary": ("summary", "highlights", "target", "claim", "prediction"),
    "label": ("label", "consistent", "is_consistent", "faithful"),
    "reference": ("reference", "gold", "target", "highlights", "summary"),
    "id": ("id",),
    "split": ("split",),
}
_OPTIONAL = ("reference", "id", "split")  # a table may lack these, unless their columns are named
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".jsonl", ".ndjson", ".json", ".parquet")
_LARGEST_JSON = 200 * MAX_CHARACTERS  # unless it has a row on each line, it is read whole
_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_LIST_OF_STRINGS = re.compile(rf"\s*\[\s*(?:(?:{_STRING})[\s,]*+)++\]\s*")  # as JSON, Python or NumPy prints it
_ROWS = "Give an array of {...} objects, or one whole object per line."

Row = dict[str, Any]
Roles = Mapping[str, str | None]  # the roles to look for, with the name of the column where the user gave one


def _columns_for(role: str, given: str | None, columns: Iterable[str]) -> list[str]:
    """The columns with the given name, or else with one of the role's usual names, in any letter case."""
    wanted = [given.strip().casefold()] if given else USUAL_NAMES[role]
    return [column for column in columns if column.strip().casefold() in wanted]


def find_columns(columns: Sequence[str], roles: Roles, where: str, settings: Mapping[str, str]) -> dict[str, str]:
    """The column of each role that has one. `settings` says how the user can name a role's column."""
    taken = [column for role, given in roles.items() if given for column in _columns_for(role, given, columns)]
    found = {}
    for role, given in roles.items():
        fitting = [column for column in _columns_for(role, given, columns) if given or column not in taken]
        remedy = f"Choose one with {settings[role]}." if role in settings else "Rename one."
        if len(fitting) > 1 and not given:
            raise StudyError(f"{where}: the {role} could be the column {' or '.join(fitting)}. {remedy}")
        if fitting:
            found[role] = fitting[0]
        elif given or role not in _OPTIONAL:
            wanted = repr(given) if given else " or ".join(USUAL_NAMES[role])
            seen = ", ".join(name[:30] for name in columns[:12]) or "none"
            if given and role not in settings:
                raise StudyError(f"{where} has no column named {wanted}. Its columns: {seen}.")
            raise StudyError(f"{where} has no {role} column: none is named {wanted}. Its columns: {seen}. {remedy}")
    if len(set(found.values())) < len(found):
        raise StudyError(f"{where}: one column cannot be both the {' and the '.join(found)}.")
    return found


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


class Table:
    """A file that has a column for each role. Opening it checks every row, so a later pass meets no surprise.

    `longest` limits the text of every role but the document. `unread` names a workbook's other sheets, as stderr does.
    """

    def __init__(
        self, path: Path, roles: Roles, settings: Mapping[str, str], longest: int = MAX_SUMMARY_CHARACTERS
    ) -> None:
        if not path.is_file():
            raise StudyError(f"There is no file {path}.")
        if not path.stat().st_size:
            raise StudyError(f"{path.name} is empty.")
        if suffix_of(path) not in SUFFIXES:
            raise StudyError(f"{path.name}: save it as CSV, TSV, xlsx, JSON Lines or Parquet, with that extension.")
        self.path = path
        self.length = 0
        self._wanted = {role: given for role, given in roles.items() if given or role not in _OPTIONAL}
        self._settings, self._longest = settings, longest
        self._header: list[str] = []
        self.unread = ""
        columns: dict[str, None] = {}
        for _, row in self._read():
            columns |= dict.fromkeys(row)
            self.length += 1
        if twice := [name for name in self._header if name and self._header.count(name) > 1]:
            raise StudyError(f"{path.name}: two columns are named {twice[0]}. Rename one.")
        self.columns = list(columns) or self._header
        self.roles = find_columns(self.columns, roles, path.name, settings)
        for _ in self:
            pass
        if self.unread:
            print(self.unread, file=sys.stderr)

    def __iter__(self) -> Iterator[Row]:
        return (row for _, row in self.numbered())

    def numbered(self) -> Iterator[tuple[int, Row]]:
        """The rows, by their places in the file. A role's value is always text, and empty where it is missing."""
        named_by = next(iter(_columns_for("id", None, self.columns)), None)
        for number, row in self._read():
            where = f"{self.path.name}, row {number}"
            for role, column in ({"id": named_by} | self.roles).items():
                if role != "label" and isinstance(value := row.get(column or ""), Unshown):
                    raise StudyError(
                        f"{where}: {column} is stored as {value[:40]!r}, which is not what the sheet shows. "
                        'Open it in a spreadsheet, and save it as "CSV UTF-8".'
                    )
            for role, column in self.roles.items():
                row[column] = _text_of(row.get(column), role, f"{where}: {column}")
                limit = MAX_CHARACTERS if role == "document" else self._longest
                if len(row[column]) > limit:
                    raise StudyError(f"{where}: {column} has {len(row[column]):,} characters; the limit is {limit:,}.")
            yield number, row

    def texts(self) -> pd.DataFrame:
        """The whole table's texts, with a column for each role. The index is the rows' places in the file."""
        rows = {number: [row[column] for column in self.roles.values()] for number, row in self.numbered()}
        return pd.DataFrame(list(rows.values()), list(rows), list(self.roles), dtype=object)

    def _read(self) -> Iterator[tuple[int, Row]]:
        readers = {".parquet": self._parquet} | dict.fromkeys((".jsonl", ".ndjson", ".json"), self._json)
        return readers.get(suffix_of(self.path), self._grid)()

    def _parquet(self) -> Iterator[tuple[int, Row]]:
        import pyarrow.parquet

        try:
            with pyarrow.parquet.ParquetFile(self.path) as file:
                self._header = file.schema_arrow.names
                batches = (zip(*map(_values, batch.columns), strict=True) for batch in file.iter_batches(256))
                for number, cells in enumerate(chain.from_iterable(batches), 1):
                    yield number, dict(zip(self._header, cells, strict=True))
        except (pyarrow.ArrowException, OverflowError, ValueError) as error:
            raise StudyError(f"{self.path.name} cannot be read as Parquet: {error}") from error

    def _json(self) -> Iterator[tuple[int, Row]]:
        """One object per line, or one value: an array of objects, an object that wraps one, or a single row."""
        with open_text(self.path) as file:
            start = file.read(1000)
            start += file.readline(_LARGEST_JSON)
            start += file.read(1000)
            whole = None if re.match(r"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\S", start) else start + file.read(_LARGEST_JSON)
        values: Iterable[tuple[int, Any]]
        if whole is None:
            filled = ((number, line) for number, line in enumerate(lines(self.path), 1) if line.strip())
            values = ((number, _parsed(line, f"{self.path.name}, line {number}")) for number, line in filled)
        elif len(whole) > _LARGEST_JSON:
            raise StudyError(f"{self.path.name} is too large to read as one value. Save it as JSON Lines.")
        else:
            values = enumerate(self._unwrapped(_parsed(whole, self.path.name)), 1)
        for number, row in values:
            if not isinstance(row, dict):
                raise StudyError(f"{self.path.name}, row {number} is not a {{...}} object. {_ROWS}")
            yield number, row

    def _unwrapped(self, value: Any) -> list[Any]:
        if not isinstance(value, dict):
            return value if isinstance(value, list) else [value]
        named = self._likeness(list(value))[0]
        firsts = {key: rows[0] for key, rows in value.items() if rows and isinstance(rows, list)}
        arrays = [key for key, row in firsts.items() if isinstance(row, dict) and self._likeness(list(row))[0] >= named]
        if len(arrays) + (named == len(self._wanted)) > 1:
            raise StudyError(f"{self.path.name} has rows under {arrays[0]!r}, and elsewhere too. {_ROWS}")
        return value[arrays[0]] if arrays else [value]

    def _grid(self) -> Iterator[tuple[int, Row]]:
        rows, self.unread = from_header(self.path, self._is_header)
        if header := next(rows, None):
            self._header = [cell.strip() for cell in header[1]]
        else:
            find_columns(self._header, self._wanted, self.path.name, self._settings)
        for number, cells in rows:
            if any(map(str.strip, cells)) and [cell.strip() for cell in cells] != self._header:
                yield number, self._named(cells, number)

    def _is_header(self, cells: list[str]) -> bool:
        """Until the header is found, the row that names most roles stands in for it, to be quoted in an error."""
        names = [cell.strip() for cell in cells]
        if self._likeness(names) > self._likeness(self._header):
            self._header = names
        return self._likeness(names)[0] == len(self._wanted)

    def _likeness(self, names: list[str]) -> tuple[int, int]:
        return sum(bool(_columns_for(role, given, names)) for role, given in self._wanted.items()), len(names)

    def _named(self, cells: list[str], number: int) -> Row:
        width = len(self._header)
        if any(map(str.strip, cells[width:])) or len(cells) < max(i for i, name in enumerate(self._header, 1) if name):
            raise StudyError(
                f"{self.path.name}, row {number} has {len(cells)} cells under {width} headings. "
                "A cell with a separator or a line break in it needs quotes."
            )
        named = zip(self._header, cells, strict=False)
        return {name or f"column_{i}": cell for i, (name, cell) in enumerate(named, 1) if name or cell.strip()}


def _values(column: Any) -> list[Any]:
    """An Arrow column's values. Python has no date past the year 9999, which often means "never", but NumPy has."""
    try:
        return column.to_pylist()
    except OverflowError:
        values = zip(column.to_numpy(zero_copy_only=False), column.is_valid().to_pylist(), strict=True)
        return [str(value) if is_valid else None for value, is_valid in values]


def _parsed(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise StudyError(f"{where}: this is not JSON ({cause}). {_ROWS}") from error


def _text_of(value: Any, role: str, where: str) -> str:
    """A role's value as text. A document may be a list of passages, also one that was printed into a cell."""
    if role == "document" and isinstance(value, str) and _LIST_OF_STRINGS.fullmatch(value):
        try:
            value = json.loads(value, strict=False)
        except ValueError:
            with suppress(ValueError, SyntaxError):
                value = [ast.literal_eval(passage) for passage in re.findall(_STRING, value)]
    if role == "document" and isinstance(value, list) and all(isinstance(passage, str) for passage in value):
        value = "\n\n".join(value)
    if isinstance(value, list | dict | bytes):
        wanted = "a text, or a list of texts" if role == "document" else "one text"
        raise StudyError(f"{where} holds a {type(value).__name__}. Give each row {wanted}.")
    return "" if value is None or value != value else str(value)
