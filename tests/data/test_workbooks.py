"""A workbook gives what its sheet shows, or a message."""

import re
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

from capelab import StudyError
from capelab.checking.exports import export_rows
from capelab.cli import main
from capelab.common.tables import Table
from capelab.common.workbooks import read_workbook

CASES = Path(__file__).parents[1] / "cases"


def column(path, name, summary=None):
    return [row[name] for row in Table(CASES / path, {"document": None, "summary": summary}, {})]


@pytest.fixture
def workbook(tmp_path):
    """One row, in which the named column has the value and the format."""

    def write(name, value, shown_as="General"):
        row = {"id": "a", "document": "The ferry runs.", "summary": "It runs.", "note": ""} | {name: value}
        book = openpyxl.Workbook()
        book.active.append(list(row))
        book.active.append(list(row.values()))
        book.active.cell(2, list(row).index(name) + 1).number_format = shown_as
        book.create_sheet("Template").append(list(row))
        book.create_sheet("Notes").append(["Made on Monday"])
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return write


def test_a_hidden_sheet_is_not_read():
    assert column("hidden-first.xlsx", "id") == ["new1", "new2"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("two-sheets.xlsx", "the sheets 'January', 'February' all have"),
        ("legend-first.xlsx", "the sheets 'Legend', 'Data' all have"),
        ("merged-header.xlsx", "the headings fill rows 1 and 2"),
    ],
)
def test_an_unclear_workbook_is_refused(name, message):
    with pytest.raises(StudyError, match=message):
        column(name, "id")


def test_a_merged_cell_counts_in_each_of_its_rows():
    assert column("merged-documents.xlsx", "document") == ["The ferry runs daily. It carries 40 cars."] * 3
    assert column("merged-header.xlsx", "new", summary="new") == ["Pirates sank the boat in 1999."]


def test_escaped_characters_are_decoded(tmp_path):
    assert column("carriage-return.xlsx", "summary") == ["The ferry runs daily.\r\nIt carries 40 cars.\r\n"]
    texts = ["a\r\nb", "bell\x07", "file_x000D_name", "=1+1"]
    export_rows(tmp_path / "a.xlsx", ["document", "summary"], [[text, text] for text in texts], tmp_path)
    assert column(tmp_path / "a.xlsx", "summary") == texts


@pytest.mark.parametrize(
    ("name", "value", "shown_as", "text"),
    [
        ("id", 123, "00000", "00123"),
        ("id", 123456789012, "General", "123456789012"),
        ("id", datetime(2024, 3, 5), "yyyy\\-mm\\-dd", "2024-03-05"),
        ("note", datetime(2024, 3, 5), "d mmm yyyy", "2024-03-05"),
        ("note", datetime(2024, 3, 5, 9, 30), "m/d/yy h:mm", "2024-03-05 09:30:00"),
        ("note", 0.125, "0%", "0.125"),
    ],
)
def test_numbers_and_dates(workbook, name, value, shown_as, text):
    assert column(workbook(name, value, shown_as), name) == [text]


@pytest.mark.parametrize(
    ("name", "value", "shown_as"),
    [("summary", 0.12, "0%"), ("summary", "=B2", "General"), ("document", "=A2", "@"), ("id", 7, '"INV-"000')],
)
def test_a_text_that_is_not_stored_as_it_is_shown_is_refused(workbook, name, value, shown_as):
    with pytest.raises(StudyError, match=f"row 2: {name} is stored as '{value}'"):
        column(workbook(name, value, shown_as), name)


@pytest.mark.parametrize("saved", ["It runs.", ""])
def test_a_formula_gives_its_saved_value(workbook, tmp_path, saved):
    with zipfile.ZipFile(workbook("summary", "=B2")) as source, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as target:
        for name in source.namelist():
            cell = f'<c r="C2" t="str"><f>B2</f><v>{saved}</v></c>'.encode()
            target.writestr(name, re.sub(rb'<c r="C2"><f>.*?</c>', cell, source.read(name)))
    assert column(tmp_path / "b.xlsx", "summary") == [saved]


def test_a_stray_cell_in_the_last_row_adds_no_rows():
    assert [number for number, _ in read_workbook(CASES / "stray-last-row.xlsx")["Sheet"]] == [1, 2]


def write_sheets(path, **sheets):
    book = openpyxl.Workbook()  # its first sheet stays empty
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


HEADER, ROW = ["document", "summary"], ["The ferry runs daily.", "The ferry runs."]
GATE = ["--detector", "bigrams", "--threshold", "0.5"]


@pytest.mark.parametrize("gate", [["--strict"], ["--max-failed", "0.9"]])
@pytest.mark.parametrize("second", [None, [ROW], [["Sent on Monday"]]], ids=["renamed", "continued", "a remark"])
def test_a_filled_sheet_that_is_not_read_is_named_and_shuts_the_gate(tmp_path, capsys, second, gate):
    path = write_sheets(tmp_path / "a.xlsx", Jan=[HEADER, ROW], Feb=second) if second else CASES / "second-sheet.xlsx"
    assert main(["score", str(path), *GATE]) == 0
    assert capsys.readouterr().err.count("nothing on 'Feb' was read") == 1
    assert main(["score", str(path), *GATE, *gate]) == 1
    out, error = capsys.readouterr()
    assert out == "" and "'Feb'" in error and "hide the others" in error


def test_empty_and_hidden_sheets_and_a_bare_header_neither_shut_the_gate_nor_name_the_columns(tmp_path, capsys):
    path = write_sheets(tmp_path / "a.xlsx", Template=[HEADER[::-1]], Hidden=[ROW], Jan=[HEADER, ROW])
    assert column(path, "summary") == [ROW[1]]
    assert main(["score", str(path), *GATE, "--strict"]) == 0
    assert "was read" not in capsys.readouterr().err
