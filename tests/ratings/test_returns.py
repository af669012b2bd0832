import csv
import os

import pandas as pd
import pytest

from capelab.common.errors import StudyError
from capelab.ratings import export_packet, read_ratings, returned_packet

CLEAN = {"001": 1, "002": 1, "003": -1, "004": 0}


def values(folder, packet):
    ratings, _ = read_ratings(folder, packet)
    assert not ratings.duplicated(["id", "rater"]).any()
    return dict(zip(ratings["id"], ratings["value"], strict=True))


def notes(folder, packet):
    return dict(read_ratings(folder, packet)[1].to_numpy().tolist())


def test_no_files_give_empty_tables(packet, tmp_path):
    (tmp_path / "README.md").write_text("About this folder")
    ratings, remarks = read_ratings(tmp_path, packet)
    assert (ratings.to_dict("list"), len(remarks)) == ({"id": [], "rater": [], "value": []}, 0)


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"delimiter": ";", "encoding": "utf-8-sig"},
        {"delimiter": "\t", "lineterminator": "\r"},
        {"delimiter": ";", "before": "sep=;\n"},
        {"before": "Tuesday's class\n\n", "quoting": csv.QUOTE_ALL},
    ],
)
def test_every_way_of_saving_gives_the_clean_result(packet, filled, save, tmp_path, style):
    save(tmp_path / "Ada.CSV", filled, **style)
    assert (values(tmp_path, packet), notes(tmp_path, packet)) == (CLEAN, {})


@pytest.mark.parametrize("spell", [str.lower, str.upper, str.title, " {}\u00a0".format])
def test_case_spaces_order_blank_rows_and_comments_do_not_matter(packet, filled, save, tmp_path, spell):
    rows = [{"comment": "hm"} | dict(reversed((row | {"answer": spell(row["answer"])}).items())) for row in filled]
    rows = [{spell(column): cell for column, cell in row.items()} for row in rows]
    save(tmp_path / "ada.csv", [rows[3], {}, rows[0], rows[2], rows[1], rows[1], {}])
    assert values(tmp_path, packet) == CLEAN


def test_a_workbook_is_read(packet, filled, tmp_path):
    pd.DataFrame(filled).to_excel(tmp_path / "ada.xlsx", index=False, startrow=1)
    (tmp_path / "~$ada.xlsx").write_bytes(b"lock")
    assert values(tmp_path, packet) == CLEAN


def test_a_half_finished_sheet_counts_as_far_as_it_goes(packet, filled, save, tmp_path):
    filled[0]["answer"] = filled[3]["answer"] = ""
    save(tmp_path / "ada.csv", filled)
    assert values(tmp_path, packet) == {"002": 1, "003": -1}


def test_files_that_are_left_out_are_named(packet, filled, save, tmp_path):
    save(tmp_path / "old.csv", [row | {"packet": "p000"} for row in filled])
    save(tmp_path / "blank.csv", [row | {"answer": ""} for row in filled])
    (tmp_path / "ada.ods").write_bytes(b"PK")
    assert values(tmp_path, packet) == {}
    assert notes(tmp_path, packet) == {
        "ada.ods": 'Left out: not CSV or .xlsx. If it is a sheet, save it as "CSV UTF-8".',
        "blank.csv": "Left out: its answer column is empty.",
        "old.csv": f"Left out: it is from packet p000, not {packet.fingerprint}.",
    }


def test_a_duplicate_rater_counts_once_unless_the_files_differ(packet, filled, save, tmp_path):
    save(tmp_path / "a.csv", filled)
    save(tmp_path / "b.csv", filled[:2])
    assert values(tmp_path, packet) == CLEAN
    assert notes(tmp_path, packet)["b.csv"].startswith("Duplicate rater: rater-01 is in a.csv and b.csv. They agree")
    save(tmp_path / "b.csv", [filled[0] | {"answer": "tie"}])
    assert values(tmp_path, packet) == {"002": 1, "003": -1, "004": 0}
    assert f"differ on {filled[0]['item']}," in notes(tmp_path, packet)["a.csv"]
    save(tmp_path / "b.csv", [filled[0] | {"answer": "tie", "rater": "Bo"}])
    assert read_ratings(tmp_path, packet)[0]["rater"].value_counts().to_dict() == {"rater-01": 4, "bo": 1}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"answer": "both"}, "the answer is 'both'"),
        ({"answer": "Summary A or B"}, "the answer is 'Summary A or B'"),
        ({"item": "item-099"}, "has no item 'item-099'"),
        ({"item": ""}, "an answer but no item"),
        ({"rater": "rater-02"}, "the rater is 'rater-02', but 'rater-01' above"),
        ({"format": "sheet-2"}, "the format is 'sheet-2'"),
    ],
)
def test_errors_name_file_row_and_cause(packet, filled, save, tmp_path, change, cause):
    filled[2] |= change
    save(tmp_path / "ada.csv", filled)
    with pytest.raises(StudyError, match=f"ada.csv, row 4: .*{cause}"):
        read_ratings(tmp_path, packet)


def test_two_answers_to_one_item_name_both_rows(packet, filled, save, tmp_path):
    save(tmp_path / "ada.csv", [*filled, filled[3] | {"answer": "A"}])
    with pytest.raises(StudyError, match=r"row 6: .* A here and tie in row 5"):
        read_ratings(tmp_path, packet)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", b"item,answer,rater,packet\n", "no rows under the header"),
        ("a.csv", b'item,answer,rater,packet\nitem-001,"A', "row 2: the CSV is damaged"),
        ("a.csv", b"item,answer,rater,packet\nitem-001,A,,p1", "the rater column is empty"),
        ("a.csv", b"item,answer,rater,packet,Answer\n", "two columns are named answer"),
    ],
)
def test_unreadable_files_are_named(packet, tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(StudyError, match=f"{name}.*{cause}"):
        read_ratings(tmp_path, packet)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("class.csv", b"name,rater\nAda,rater-01\n", "no row names the columns"),
        ("class.csv", "name,rater\nJosé,rater-01\n".encode("cp1252"), "the text is not UTF-8"),
        ("notes.txt", b"", "no row names the columns"),
        ("a.xlsx", b"item,answer", "this is not an Excel workbook"),
    ],
)
def test_a_file_that_is_no_sheet_is_named_and_passed_over(packet, filled, save, tmp_path, name, data, cause):
    save(tmp_path / "ada.csv", filled)
    (tmp_path / name).write_bytes(data)
    assert values(tmp_path, returned_packet(tmp_path, packet)) == CLEAN
    assert notes(tmp_path, packet)[name].startswith(f"Left out: {cause}")


@pytest.mark.parametrize("form", ["Summary {}", "summary_{}", "{} is more faithful", "{}."])
def test_an_answer_in_the_words_of_a_heading_or_a_button_is_read(packet, filled, save, tmp_path, form):
    save(tmp_path / "ada.csv", [*(row | {"answer": form.format(row["answer"])} for row in filled[:3]), filled[3]])
    assert values(tmp_path, packet) == CLEAN


def test_neither_is_a_tie(packet, filled, save, tmp_path):
    save(tmp_path / "ada.csv", [*filled[:3], filled[3] | {"answer": "Neither"}])
    assert values(tmp_path, packet) == CLEAN


@pytest.mark.parametrize(("first", "corrected"), [("a.csv", "b.csv"), ("b.csv", "a.csv")])
def test_answers_that_conflict_are_named_and_do_not_count(packet, filled, save, tmp_path, first, corrected):
    save(tmp_path / first, filled)
    os.utime(tmp_path / first, (0, (tmp_path / first).stat().st_mtime - 60))
    save(tmp_path / corrected, [filled[0] | {"answer": "tie"}])
    assert values(tmp_path, packet) == {"002": 1, "003": -1, "004": 0}
    assert f"They differ on {filled[0]['item']}, so those answers do not count" in notes(tmp_path, packet)[first]


@pytest.mark.parametrize("name", ["misspelt", "README.md"])
@pytest.mark.parametrize("read", [read_ratings, returned_packet])
def test_a_folder_that_is_not_there_is_an_error(packet, tmp_path, name, read):
    (tmp_path / "README.md").write_text("About this folder")
    with pytest.raises(StudyError, match=f"There is no folder .*{name}"):
        read(tmp_path / name, packet)


@pytest.mark.parametrize("name", ["Ada/upload/sheet.csv", "handouts/{}/rater-01.csv", "keys/ada.csv", "Ada/sheet.ods"])
def test_a_sheet_in_a_subfolder_is_named(packet, filled, save, tmp_path, name):
    name = name.format(packet.fingerprint)
    for path in (tmp_path / name, tmp_path / ".ipynb_checkpoints" / "ada.csv"):
        path.parent.mkdir(parents=True, exist_ok=True)
        save(path, filled)
    assert values(tmp_path, packet) == {}
    assert notes(tmp_path, packet) == {
        name: "Left out: it is in a subfolder. To count it, move it up to the ratings folder."
    }


@pytest.mark.parametrize("column", ["question", "summary_b", "comment"])
def test_an_answer_in_the_wrong_column_is_missed_by_name(packet, filled, save, tmp_path, column):
    save(tmp_path / "ada.csv", [filled[0] | {"answer": "", column: "A"}, *filled[1:]])
    assert f"The answer column has nothing for {filled[0]['item']}." in notes(tmp_path, packet)["ada.csv"]


def test_answers_on_another_worksheet_are_missed_by_name(packet, filled, tmp_path):
    with pd.ExcelWriter(tmp_path / "ada.xlsx") as book:
        pd.DataFrame(filled[:3]).to_excel(book, sheet_name="Monday", index=False)
        pd.DataFrame(filled[3:]).to_excel(book, sheet_name="Tuesday", index=False, header=False)
    note = notes(tmp_path, packet)["ada.xlsx"]
    assert f"nothing for {filled[3]['item']}." in note and "nothing on 'Tuesday' was read" in note


def test_the_returned_sheets_name_their_packet(pairs, packet, filled, save, tmp_path):
    latest = export_packet(pairs, tmp_path, raters=3)
    assert returned_packet(tmp_path, latest) is latest
    save(tmp_path / "ada.csv", filled)
    found = returned_packet(tmp_path, latest)
    assert values(tmp_path, found) == CLEAN
    assert [found.is_made_from(rows) for rows in (pairs, pairs[1:], pairs.assign(cape="Other."))] == [
        True,
        False,
        False,
    ]


def test_a_sheet_says_what_to_do_and_a_bad_cell_is_one_line_in_a_notebook(packet, filled, save, tmp_path):
    assert "more faithful" in filled[0]["question"] and "A or B, or tie" in filled[0]["question"]
    save(tmp_path / "ada.csv", [filled[0] | {"answer": "dunno"}])
    with pytest.raises(StudyError) as caught:
        read_ratings(tmp_path, packet)
    assert caught.value._render_traceback_() == [
        "StudyError: ada.csv, row 2: the answer is 'dunno'. Write A, B or tie, or leave it empty."
    ]
