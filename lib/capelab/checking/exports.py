"""Writing rows in the format that a file's name asks for. In every format, text stays text."""

import csv
import gzip
import json
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

from capelab.common.errors import StudyError
from capelab.common.grids import as_text
from capelab.common.tables import suffix_of

Rows = Iterable[Sequence[Any]]

_OTHER_FORMATS = (".xls", ".xlsm", ".ods", ".html", ".xml", ".pdf", ".feather", ".zip", ".bz2", ".xz", ".zst")
_XLSX_CELL = 32_767
_XLSX_ROWS = 1_048_575
# What XML cannot hold, and what a spreadsheet would take for the escape of such a character.
_XLSX_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_format(path: Path, rows: int) -> None:
    """Refuse, before any work, a name that promises what cannot be written. Any unknown ending gets CSV."""
    suffix = suffix_of(path)
    if suffix in _OTHER_FORMATS or (path.suffix.lower() == ".gz" and suffix in (".xlsx", ".parquet")):
        raise StudyError(
            f"{path.name} cannot be written. End its name in .csv, .tsv, .jsonl, .json, .xlsx, .parquet or .html."
        )
    if suffix == ".xlsx" and rows > _XLSX_ROWS:
        raise StudyError(f"A worksheet holds at most {_XLSX_ROWS:,} rows. Write .csv or .parquet.")


def export_rows(path: Path, columns: Sequence[str], rows: Rows) -> int:
    """Return the number of cells that had to be guarded against a spreadsheet, which only CSV and TSV need."""
    suffix = suffix_of(path)
    if suffix in (".xlsx", ".parquet"):
        (_write_workbook if suffix == ".xlsx" else _write_parquet)(path, columns, rows)
        return 0
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "wt", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if suffix in (".json", ".jsonl", ".ndjson"):
            _write_json(file, columns, rows, as_array=suffix == ".json")
            return 0
        return write_delimited(file, columns, rows, "\t" if suffix == ".tsv" else ",")


def write_delimited(file: IO[str], columns: Sequence[str], rows: Rows, separator: str = ",") -> int:
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(map(as_text, columns))
    guarded = 0
    for row in rows:
        texts = list(map(_as_string, row))
        cells = list(map(as_text, texts))
        guarded += sum(map(str.__ne__, texts, cells))
        writer.writerow(cells)
    return guarded


def _as_string(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def _write_json(file: IO[str], columns: Sequence[str], rows: Rows, as_array: bool) -> None:
    start, between, end = ("[", ",\n", "]\n") if as_array else ("", "\n", "\n")
    file.write(start)
    for number, row in enumerate(rows):
        lax = json.dumps(dict(zip(columns, row, strict=True)), default=str)
        record = json.loads(lax, parse_constant=lambda _: None)  # JSON has no NaN and no infinity, at any depth
        file.write((between if number else "") + json.dumps(record, ensure_ascii=False))
    file.write(end)


def _write_parquet(path: Path, columns: Sequence[str], rows: Rows) -> None:
    import pyarrow
    import pyarrow.parquet

    def encodable(value: Any) -> str:
        return _as_string(value).encode(errors="backslashreplace").decode()

    def typed(values: Sequence[Any]) -> Any:
        try:
            pyarrow.parquet.write_table(trial := pyarrow.table({"": values}), pyarrow.MockOutputStream())
        except (pyarrow.ArrowException, OverflowError, UnicodeError):  # JSON may mix types, or hold {} or half an emoji
            return pyarrow.array([None if value is None else encodable(value) for value in values])
        return trial[0]

    listed = list(rows)
    table = {encodable(column): typed([row[position] for row in listed]) for position, column in enumerate(columns)}
    pyarrow.parquet.write_table(pyarrow.table(table), path)


def _write_workbook(path: Path, columns: Sequence[str], rows: Rows) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("scores")

    def cell(value: Any, column: str) -> Any:
        if value is None or (isinstance(value, float) and not math.isfinite(value)):
            return None
        if isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):  # more digits get rounded
            return value
        text = _XLSX_ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", _as_string(value))
        if len(text) > _XLSX_CELL:
            raise StudyError(f"The column {column} has a text too long for a worksheet's cell. Write .csv or .jsonl.")
        written = WriteOnlyCell(sheet, text)
        written.data_type = "s"  # never a formula or an error code
        return written

    try:
        sheet.append(list(map(cell, columns, columns)))
        for row in rows:
            sheet.append(list(map(cell, row, columns)))
    except BaseException:
        sheet.close()
        raise
    book.save(path)
