"""Writing rows in the format that a file's name asks for. In every format, text stays text."""

import csv
import gzip
import io
import json
import math
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import IO, Any

from capelab.common.errors import StudyError
from capelab.common.files import replacing
from capelab.common.grids import as_text
from capelab.common.tables import Table, suffix_of

Rows = Iterable[Sequence[Any]]

_OTHER_FORMATS = (".xls", ".xlsm", ".ods", ".html", ".xml", ".pdf", ".feather", ".zip", ".bz2", ".xz", ".zst")
_XLSX_CELL = 32_767
_XLSX_ROWS = 1_048_575
_CUT = " [cut here: a worksheet's cell holds no more, but .jsonl does]"
# What XML cannot hold, and what a spreadsheet would take for the escape of such a character.
_XLSX_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def is_page(out: Path | None) -> bool:
    return out is not None and out.suffix.lower() in (".html", ".htm")


def check_out(out: Path | None, table: Table, kept: Sequence[str] = ()) -> None:
    """Refuse, before any work, an output that cannot hold the table's `kept` columns. An unknown ending gets CSV."""
    if out is None:
        return
    suffix = suffix_of(out)
    if out.is_dir():
        raise StudyError(f"--out names a file, but {out} is a folder.")
    if out.exists() and out.samefile(table.path):
        raise StudyError(f"--out would replace the input, {table.path}. Choose another name.")
    if not is_page(out) and (suffix in _OTHER_FORMATS or out.name.lower().endswith((".xlsx.gz", ".parquet.gz"))):
        raise StudyError(
            f"{out.name} cannot be written. End its name in .csv, .tsv, .jsonl, .json, .xlsx, .parquet or .html."
        )
    if suffix == ".xlsx":
        if table.length > _XLSX_ROWS:
            raise StudyError(f"A worksheet holds at most {_XLSX_ROWS:,} rows. Write .csv or .parquet.")
        for number, row in table.numbered():
            if long := [column for column in kept if len(_escaped(row.get(column))) > _XLSX_CELL]:
                raise StudyError(f"Row {number}: {long[0]} is too long for a worksheet's cell. Write .csv or .jsonl.")


def export_rows(
    out: Path | None, columns: Sequence[str], rows: Rows, folder: Path, source: Path = Path(), kept: Sequence[str] = ()
) -> None:
    """Write the rows to `out`, whole or not at all, by way of the working `folder`. With no `out`, print them as CSV.

    The first columns may be those `kept` from a `source`. From Parquet to Parquet, they keep their types and values.
    """
    if out is None:
        if reconfigure := getattr(sys.stdout, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="backslashreplace", newline="", line_buffering=True)
        _write_delimited(sys.stdout, columns, rows, ",")
        return
    path, suffix = folder / f"unfinished-{out.name}", suffix_of(out)
    if suffix == ".xlsx":
        _write_workbook(path, columns, rows)
    elif suffix == ".parquet":
        _write_parquet(path, columns, rows, source, kept)
    else:
        opener: Any = gzip.open if out.suffix.lower() == ".gz" else open
        with opener(path, "wt", encoding="utf-8", errors="backslashreplace", newline="") as file:
            if suffix in (".json", ".jsonl", ".ndjson"):
                _write_json(file, columns, rows, as_array=suffix == ".json")
            else:
                _write_delimited(file, columns, rows, "\t" if suffix == ".tsv" else ",")
    with replacing(out) as scratch:
        shutil.copyfile(path, scratch)


def _write_delimited(file: IO[str], columns: Sequence[str], rows: Rows, separator: str) -> None:
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(map(as_text, columns))
    guarded = 0
    for row in rows:
        texts = list(map(_as_string, row))
        cells = list(map(as_text, texts))
        guarded += sum(map(str.__ne__, texts, cells))
        writer.writerow(cells)
    if guarded:
        advice = "For exact text, write .jsonl or .xlsx."
        print(f"{guarded} cells got an apostrophe, so that no spreadsheet runs them. {advice}", file=sys.stderr)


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


def _write_parquet(path: Path, columns: Sequence[str], rows: Rows, source: Path, kept: Sequence[str]) -> None:
    import pyarrow
    from pyarrow import parquet

    def encodable(value: Any) -> str:
        return _as_string(value).encode(errors="backslashreplace").decode()

    def typed(values: Sequence[Any]) -> Any:
        try:
            parquet.write_table(trial := pyarrow.table({"": values}), pyarrow.MockOutputStream())
        except (pyarrow.ArrowException, OverflowError, UnicodeError):  # JSON may mix types, or hold {} or half an emoji
            return pyarrow.array([None if value is None else encodable(value) for value in values])
        return trial[0]

    stored = parquet.ParquetFile(source).read(kept).select(kept).columns if suffix_of(source) == ".parquet" else []
    listed = list(rows)
    arrays = [*stored, *(typed([row[position] for row in listed]) for position in range(len(stored), len(columns)))]
    parquet.write_table(pyarrow.table(arrays, names=list(map(encodable, columns))), path)


def _escaped(value: Any) -> str:
    return _XLSX_ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", _as_string(value))


def _write_workbook(path: Path, columns: Sequence[str], rows: Rows) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("scores")

    def cell(value: Any) -> Any:
        if value is None or (isinstance(value, float) and not math.isfinite(value)):
            return None
        if isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):  # more digits get rounded
            return value
        text = _escaped(value)  # after `check_out`, only what a detector quotes from the texts can be too long
        written = WriteOnlyCell(sheet, text if len(text) <= _XLSX_CELL else text[: _XLSX_CELL - len(_CUT)] + _CUT)
        written.data_type = "s"  # never a formula or an error code
        return written

    with closing(sheet):
        for row in chain([columns], rows):
            sheet.append(list(map(cell, row)))
    book.save(whole := io.BytesIO())  # on a full disk, openpyxl would leave its archive open
    path.write_bytes(whole.getvalue())
