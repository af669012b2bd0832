import json
import re
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from capelab.common.errors import StudyError
from capelab.ratings import export_packet, open_packet, read_ratings
from capelab.ratings.sheet import Question, Sheet, read_sheet, write_sheet

MANY = pd.DataFrame({"id": n, "document": f"Story {n}", "base": f"old {n}", "cape": f"new {n}"} for n in range(50))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_work_and_sides_are_balanced_and_the_key_matches_the_sheets(tmp_path, load):
    packet = export_packet(MANY, tmp_path, articles=20, raters=5, overlap=2)
    sheets = [load(path) for path in packet.handout.iterdir()]
    assert [len(rows) for rows in sheets] == [8] * 5
    assert Counter(Counter(row["item"] for rows in sheets for row in rows).values()) == {2: 20}
    assert Counter(packet.articles["cape_side"]) == {"A": 10, "B": 10}
    key = packet.articles.set_index("item")
    for row in (row for rows in sheets for row in rows):
        entry = key.loc[row["item"]]
        assert row[f"summary_{entry['cape_side'].lower()}"] == f"new {entry['id']}"
        assert row["rater"] in entry["raters"]


def test_raters_get_no_key_no_system_name_and_no_identical_pair(packet):
    assert sorted(path.name for path in packet.handout.iterdir()) == ["rater-01.csv", "rater-02.csv"]
    text = (packet.handout / "rater-01.csv").read_text(encoding="utf-8")
    assert text.startswith("\ufeff")
    assert not re.search("cape|base|counted [56] ", text)
    assert sorted(packet.articles.query("identical")["id"]) == ["005", "006"]


def test_the_fingerprint_follows_texts_and_design_but_not_row_order(tmp_path):
    def fingerprint(pairs, **design):
        return export_packet(pairs, tmp_path, **design).fingerprint

    assert fingerprint(MANY) == fingerprint(MANY[::-1])
    others = [fingerprint(MANY, seed=1), fingerprint(MANY, raters=3), fingerprint(MANY.replace("new 7", "newer 7"))]
    assert len({fingerprint(MANY), *others}) == 4


def test_exporting_again_destroys_nothing(pairs, packet, filled, save, tmp_path):
    save(packet.handout / "rater-01.csv", filled)
    before = contents(tmp_path)
    (packet.handout / "rater-02.csv").unlink()
    export_packet(pairs, tmp_path, raters=2, overlap=2)
    assert contents(tmp_path) == before
    export_packet(pairs.assign(cape="Boats came."), tmp_path, raters=2, overlap=2)
    assert contents(tmp_path).items() > before.items()
    pd.testing.assert_frame_equal(open_packet(packet.key).articles, packet.articles)


def test_files_of_format_1_still_open(tmp_path):
    key = tmp_path / "keys" / "p0123456789.json"
    key.parent.mkdir()
    entry = {"id": "x", "item": "item-001", "cape_side": "B", "raters": ["rater-01"]}
    key.write_text(json.dumps({"format": 1, "packet": "p0123456789", "seed": 0, "articles": [entry]}))
    (tmp_path / "one.csv").write_text(
        "item,article,summary_a,summary_b,answer,rater,packet,format\nitem-001,x,y,z,A,rater-01,p0123456789,sheet-1\n"
    )
    assert read_ratings(tmp_path, open_packet(key))[0].to_numpy().tolist() == [["x", "rater-01", -1]]


@pytest.mark.parametrize(("text", "cause"), [('{"format": 2}', "has format 2"), ("{", "damaged"), ("[]", "damaged")])
def test_an_unusable_key_is_named(tmp_path, text, cause):
    (tmp_path / "key.json").write_text(text)
    with pytest.raises(StudyError, match=f"key.json: .*{cause}"):
        open_packet(tmp_path / "key.json")


@pytest.mark.parametrize(
    ("pairs", "design", "cause"),
    [
        (MANY.drop(columns="cape"), {}, "missing: cape"),
        (MANY[:0], {}, "no summaries"),
        (pd.concat([MANY, MANY[3:4]]), {}, "Article 3 appears twice"),
        (MANY.replace("old 4", None), {}, "Article 4 has no text in the column base"),
        (MANY, {"raters": 2, "overlap": 3}, "raters=2, overlap=3"),
    ],
)
def test_a_bad_request_writes_nothing(tmp_path, pairs, design, cause):
    with pytest.raises(StudyError, match=cause):
        export_packet(pairs, tmp_path, **design)
    assert contents(tmp_path) == {}


def test_formulas_are_written_as_text(tmp_path, load):
    write_sheet(Sheet("p1", "r", (Question("i", "Score;=2+2\n@home", "=1+1", " -3 degrees"),)), tmp_path / "s.csv")
    (row,) = load(tmp_path / "s.csv")
    assert (row["article"], row["summary_a"], row["summary_b"]) == ("Score;'=2+2\n'@home", "'=1+1", "' -3 degrees")


def test_no_cell_exceeds_what_excel_holds(tmp_path, load):
    article = "A long tale. " * 12_000
    write_sheet(Sheet("p1", "r", (Question("i", article, "a", "b"),)), tmp_path / "s.csv")
    assert max(map(len, load(tmp_path / "s.csv")[0].values())) == 30_000
    assert read_sheet(tmp_path / "s.csv").questions[0].article == article


@settings(deadline=None, max_examples=60)
@given(st.text("=+-@'\";,\t\r\n é1"))
def test_any_text_comes_back_unchanged(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_sheet(Sheet("p1", "r", (Question("i", text, text, "b"),)), path)
    assert read_sheet(path).questions == (Question("i", text, text, "b", "", 2),)


def test_without_a_seed_nobody_else_can_write_the_key_and_the_lecturer_gets_it_again(tmp_path):
    public = export_packet(MANY, tmp_path / "lecturer", seed=0)
    lecturer, student, again = (export_packet(MANY, tmp_path / name) for name in ("lecturer", "student", "lecturer"))
    assert lecturer.fingerprint == again.fingerprint not in (student.fingerprint, public.fingerprint)
    assert list(lecturer.articles["id"]) == list(student.articles["id"])
    assert list(lecturer.articles["cape_side"]) != list(student.articles["cape_side"])
