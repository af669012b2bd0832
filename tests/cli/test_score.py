"""What `capelab score` takes in and gives out. How files are read is in tests/data/test_reading.py."""

import errno
import io
import json
import math
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from capelab import StudyError, load_detector
from capelab.checking.exports import export_rows
from capelab.checking.judging import working_folder
from capelab.cli import main
from capelab.common.files import replacing
from capelab.common.tables import Table
from capelab.detectors.tidying import recase, tidy, usual_spellings
from capelab.models.judges.nli import NLIModel

CASES = Path(__file__).parents[1] / "cases"
IDS = ["-kX9a_Qw", "@desk_7", "=A1", "-12"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and file modes")


@pytest.fixture
def score(capsys):
    def run(name, *options):
        code = main(["score", name if name == "-" else str(CASES / name), "--detector", "bigrams", *map(str, options)])
        return code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("name", "flag", "column", "scores"),
    [
        ("source-and-context.csv", "--document-column", "context", ["1.0000", "1.0000"]),
        ("summary-and-prediction.csv", "--summary-column", "prediction", ["0.0000"]),
    ],
)
def test_with_two_candidate_columns_it_names_the_flag_and_stops(score, name, flag, column, scores):
    code, out, error = score(name)
    assert (code, out) == (1, "") and f"or {column}. Choose one with {flag}." in error
    _, out, error = score(name, flag, column)
    assert list(pd.read_csv(io.StringIO(out), dtype=str)["score"]) == scores
    assert f"the column {column!r}" in error


@pytest.mark.parametrize(("name", "line"), [("tab-then-newline.tsv", 3), ("quote-swallows.tsv", 4)])
def test_tab_separated_lines_that_could_be_one_row_or_several_are_refused(score, name, line):
    code, out, error = score(name)
    assert (code, out, error.count("\n")) == (1, "", 1)
    assert f"{name}, line {line}: a quotation mark closes one from a line above" in error


def test_a_quotation_mark_that_cannot_wrap_a_cell_is_text(tmp_path):
    (path := tmp_path / "a.tsv").write_text('document\tsummary\n"Open, he says\tShut.\nIt is big.\tIt has 55"\n')
    assert [row["summary"] for row in Table(path, {"document": None, "summary": None}, {})] == ["Shut.", 'It has 55"']
    (row,) = Table(CASES / "quote-start.tsv", {"document": None}, {})
    assert row["document"] == '"We are open," the mayor said.'


@example(["x\tx\nx"], ["x"])
@example(["x"], ["x\nx\tx"])
@given(*[st.lists(st.text('a" \t\n,', min_size=1).map("x{}".format), min_size=1, max_size=3)] * 2)
def test_a_quoted_tab_separated_file_is_read_as_it_was_written_or_refused(tmp_path_factory, documents, summaries):
    path = tmp_path_factory.getbasetemp() / "quoted.tsv"
    written = pd.DataFrame(zip(documents, summaries, strict=False), columns=["document", "summary"])
    written.to_csv(path, sep="\t", index=False)
    try:
        assert list(Table(path, {"document": None, "summary": None}, {})) == written.to_dict("records")
    except StudyError as error:
        assert "one row or several" in str(error)
        assert {line.count("\t") for line in path.read_text().splitlines() if line.strip()} == {1}


def test_without_another_column_each_score_has_its_rows_number(score):
    assert [line.split(",")[:2] for line in score("blank-row.csv")[1].splitlines()] == [
        ["row", "score"],
        ["2", "0.6667"],
        ["4", "0.5000"],
    ]


@pytest.mark.parametrize("name", ["array.json", "kept-ids.csv"])
def test_standard_input_gives_the_files_result(score, monkeypatch, name):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((CASES / name).read_bytes())))
    code, out, _ = score("-")
    assert (code, out) == score(name)[:2]
    assert out.splitlines()[1].startswith(
        {"array.json": "007,north,2024-03-05,4.5,0.8333", "kept-ids.csv": "'-k"}[name]
    )


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.jsonl", lambda path: pd.read_json(path, lines=True, dtype=False)),
        ("a.jsonl.gz", lambda path: pd.read_json(path, lines=True, dtype=False)),
        ("a.json", lambda path: pd.DataFrame(json.loads(path.read_text()))),
        ("a.parquet", pd.read_parquet),
        ("a.xlsx", pd.read_excel),
    ],
)
def test_the_named_format_is_written_with_exact_texts(score, tmp_path, name, read):
    assert "apostrophe" not in score("kept-ids.csv", "--out", tmp_path / name)[2]
    table = read(tmp_path / name)
    assert (list(table["id"]), table["note"][0]) == (IDS, "- first point\n- second point")
    assert list(table["score"]) == pytest.approx([0.6667] * 4)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(("name", "separator"), [("a.csv.gz", ","), ("a.tsv", "\t"), ("scores", ",")])
def test_delimited_output_counts_its_guarded_cells(score, tmp_path, name, separator):
    assert "\n7 cells got an apostrophe" in score("kept-ids.csv", "--out", tmp_path / name)[2]
    assert list(pd.read_csv(tmp_path / name, sep=separator)["id"]) == ["'-kX9a_Qw", "'@desk_7", "'=A1", "-12"]


def test_a_workbook_holds_text_cells_and_marks_a_quotation_that_it_cuts(tmp_path):
    export_rows(tmp_path / "a.xlsx", ["=a"], [["=1+1"], ["#N/A"], [2**60], ["bell\x07"], ["a" * 40_000]], tmp_path)
    cells = [row[0] for row in openpyxl.load_workbook(tmp_path / "a.xlsx").active]
    assert [cell.value for cell in cells[:4]] == ["=a", "=1+1", "#N/A", str(2**60)]
    assert {cell.data_type for cell in cells} == {"s"}
    assert len(cells[-1].value) == 32_767 and cells[-1].value.endswith("holds no more, but .jsonl does]")


def test_a_cell_too_long_for_a_workbook_is_refused_before_any_work(score, tmp_path, monkeypatch):
    rows = pd.DataFrame({"note": ["a", "a" * 35_000], "document": "The ferry runs. " * 3000, "summary": "It runs."})
    rows.to_csv(tmp_path / "a.csv", index=False)
    rows[:1].to_csv(tmp_path / "b.csv", index=False)
    assert score(tmp_path / "b.csv", "--out", tmp_path / "b.xlsx")[0] == 0
    monkeypatch.setattr("capelab.detectors.base.Detector.judge", lambda *_: pytest.fail("It scored."))
    assert score(tmp_path / "a.csv", "--out", tmp_path / "a.xlsx") == (
        1,
        "",
        "capelab: Row 3: note is too long for a worksheet's cell. Write .csv or .jsonl.\n",
    )


FULL_DISK = """
import resource, sys
from capelab.cli import main
for room in map(int, sys.argv[3:]):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
    print(main(["score", sys.argv[1], "--detector", "bigrams", "--out", sys.argv[2]]))
"""


@posix
@pytest.mark.parametrize(("rows", "rooms"), [(1, range(100, 4000, 300)), (100, range(1000, 60_000, 4000))])
def test_a_workbook_on_a_full_disk_gets_one_line(tmp_path, rows, rooms):
    table = pd.DataFrame({"note": ["a" * 300] * rows, "document": "The ferry runs.", "summary": "It runs."})
    table.to_csv(tmp_path / "a.csv", index=False)
    command = [sys.executable, "-B", "-c", FULL_DISK, tmp_path / "a.csv", tmp_path / "a.xlsx", *map(str, rooms)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    assert (done.stdout, done.stderr.count("a.xlsx was not written")) == ("1\n" * len(rooms), len(rooms))


@pytest.mark.parametrize("name", ["types.parquet", "far-date.parquet"])
def test_the_other_columns_go_from_parquet_to_parquet_unchanged(score, tmp_path, name):
    assert score(name, "--out", tmp_path / name)[0] == 0
    given = pyarrow.parquet.read_table(CASES / name).drop_columns(["document", "summary"])
    assert pyarrow.parquet.read_table(tmp_path / name).select(given.column_names).equals(given)


def test_parquet_keeps_narrow_nested_and_renamed_columns(score, tmp_path):
    given = {
        "score": pyarrow.array([0.1, None], pyarrow.float32()),
        "kind": pyarrow.array(["a", "b"]).dictionary_encode(),
        "a.b": pyarrow.array([[2**62], None], pyarrow.list_(pyarrow.timestamp("us"))),
        "a": pyarrow.array([{"b": 2**62}, None], pyarrow.struct({"b": pyarrow.timestamp("ns")})),
        "at": pyarrow.array([1, 2], pyarrow.time64("ns")),
    }
    texts = {"document": ["The ferry runs.", ""], "summary": ["It runs.", ""]}
    pyarrow.parquet.write_table(pyarrow.table(given | texts), tmp_path / "a.parquet")
    assert score(tmp_path / "a.parquet", "--out", tmp_path / "b.parquet")[0] == 0
    written = pyarrow.parquet.read_table(tmp_path / "b.parquet")
    assert [column.chunk(0) for column in written.columns[:5]] == list(given.values())


@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
def test_a_heading_that_is_repeated_is_refused(score, tmp_path, name):
    table = pyarrow.table([["The ferry runs."], ["It sank."], ["It runs."]], names=["document", "summary", "summary"])
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    table.to_pandas().to_csv(tmp_path / "a.csv", index=False)
    assert score(tmp_path / name) == (1, "", f"capelab: {name}: two columns are named summary. Rename one.\n")


@pytest.mark.parametrize(
    ("name", "text"), [("far-date.parquet", "148108-07-06"), ("types.parquet", "20.123456789+00:00")]
)
def test_a_time_that_python_cannot_hold_is_written_whole(score, name, text):
    assert text in score(name)[1]


def test_a_format_that_cannot_be_written_is_refused(score, tmp_path):
    assert "a.ods cannot be written" in score("kept-ids.csv", "--out", tmp_path / "a.ods")[2]
    assert not list(tmp_path.iterdir())


@posix
def test_a_private_file_stays_private_and_a_link_or_a_pipe_is_written_through(score, tmp_path):
    expected = score("blank-row.csv")[1]
    private, link, pipe = (tmp_path / name for name in ("private.csv", "link.csv", "pipe"))
    private.touch(0o600)
    link.symlink_to(private)
    for out in (private, link):
        private.write_text("old")
        score("blank-row.csv", "--out", out)
        assert (private.read_text(), stat.S_IMODE(private.stat().st_mode), link.is_symlink()) == (expected, 0o600, True)
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as pool:
        read = pool.submit(pipe.read_text)
        score("blank-row.csv", "--out", pipe)
        assert (read.result(60), pipe.is_fifo()) == (expected, True)


@posix
def test_a_second_command_with_the_same_out_is_refused(score, tmp_path):
    (link := tmp_path / "link.csv").symlink_to(out := tmp_path / "a.csv")
    with working_folder(out) as folder:
        for name in (out, link):
            code, _, error = score("blank-row.csv", "--out", name)
            assert (code, folder.is_dir(), out.exists()) == (1, True, False) and "Another command is writing" in error
    assert score("blank-row.csv", "--out", link)[0] == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "link.csv"]


@posix
def test_a_full_disk_is_named_and_leaves_a_links_target_whole(score, tmp_path, monkeypatch):
    def fill(source, target):
        Path(target).write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    (target := tmp_path / "target.csv").write_text("old")
    (link := tmp_path / "link.csv").symlink_to(target)
    with replacing(link) as scratch:  # beside the target, a rename needs no room
        assert scratch.parent == tmp_path
        scratch.write_text("whole")
    monkeypatch.setattr("shutil.copyfile", fill)
    code, _, error = score("blank-row.csv", "--out", link)
    assert (code, error.splitlines()[-1]) == (1, f"capelab: {link} was not written: No space left on device.")
    assert (target.read_text(), len(list(tmp_path.iterdir()))) == ("whole", 2)


@pytest.mark.parametrize(
    ("name", "column", "value"), [("emptymeta.json", "meta", "{}"), ("surrogate.json", "note", "cut emoji \\ud83d")]
)
def test_what_parquet_cannot_hold_is_written_as_text(score, tmp_path, name, column, value):
    assert score(name, "--out", tmp_path / "a.parquet")[0] == 0
    assert pd.read_parquet(tmp_path / "a.parquet")[column][0] == value


def test_json_has_no_nan_at_any_depth(tmp_path):
    export_rows(tmp_path / "a.json", ["a", "b"], [[math.nan, {"c": [math.inf, "NaN"]}]], tmp_path)
    assert json.loads((tmp_path / "a.json").read_text()) == [{"a": None, "b": {"c": [None, "NaN"]}}]


@pytest.mark.parametrize(
    ("passing", "failing", "unknown", "flags", "cause"),
    [
        (71, 29, 0, ["0.29"], None),  # as floats, 0.29 * 100 is under 29
        (70, 29, 1, ["0.29"], "30 of 100 rows are not consistent, and the limit is 29"),
        (0, 1, 1, ["1"], None),
        (1, 0, 0, ["0"], None),
        (0, 0, 0, ["1"], "there are no rows"),
        (9, 1, 0, ["0.5", "--strict"], "1 of 10 rows are not consistent, and the limit is 0"),
    ],
)
def test_max_failed_allows_exactly_that_share(score, tmp_path, passing, failing, unknown, flags, cause):
    summaries = ["The ferry runs daily."] * passing + ["Pirates sank it."] * failing + [""] * unknown
    pd.DataFrame({"summary": summaries}).assign(document="The ferry runs daily.").to_csv(path := tmp_path / "a.csv")
    code, _, error = score(path, "--threshold", "0.5", "--max-failed", *flags)
    assert (code, error.partition("The check failed: ")[2]) == ((3, f"{cause}.\n") if cause else (0, ""))


@pytest.mark.parametrize("share", ["nan", "inf", "-0.1", "30", "30%", "1/0"])
def test_max_failed_takes_only_a_share(score, capsys, share):
    with pytest.raises(SystemExit, match="2"):
        score("array.json", "--max-failed", share)
    assert "give a share from 0 to 1" in capsys.readouterr().err


def test_max_failed_needs_a_threshold(score):
    code, out, error = score("array.json", "--max-failed", "1")
    assert (code, out) == (1, "") and "bigrams has no threshold" in error


def test_a_stopped_run_resumes_and_leaves_nothing_behind(score, tiny, tmp_path, monkeypatch):
    calls, infer = [], NLIModel._infer

    def stopping_once(self, pairs):
        calls.append(pairs)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return infer(self, pairs)

    options = ["--detector", "cover", "--option", f"model={tiny('nli').folder}"]
    monkeypatch.setattr("capelab.checking.judging.CHUNK", 1)
    expected = score("array.json", *options)[1]
    monkeypatch.setattr(NLIModel, "_infer", stopping_once)
    code, _, error = score("array.json", *options, "--out", tmp_path / "a.csv")
    assert (code, "Run the same command to resume" in error, (tmp_path / "a.csv").exists()) == (130, True, False)
    assert score("array.json", *options, "--out", tmp_path / "a.csv")[0] == 0
    assert calls[3:] == [calls[2]]
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.csv": expected}


@pytest.mark.parametrize(("threshold", "verdict"), [("0", "consistent"), ("1", "inconsistent")])
def test_a_row_and_its_evidence_share_one_threshold(score, matching_nli, threshold, verdict):
    options = ["--detector", "cover", "--option", f"model={matching_nli}", "--threshold", threshold, "--evidence"]
    rows = pd.read_csv(io.StringIO(score("array.json", *options)[1]))
    sentences = [sentence for cell in rows["evidence"] for sentence in json.loads(cell)]
    assert {*rows["verdict"], *(sentence["verdict"] for sentence in sentences)} == {verdict}


def test_python_takes_mappings_and_frames():
    rows = json.loads((CASES / "array.json").read_text())
    detector = load_detector("bigrams")
    expected = detector.score([(row["document"], row["summary"]) for row in rows]).tolist()
    assert detector.score(rows).tolist() == detector.score(pd.DataFrame(rows)).tolist() == expected
    for wrong in ([{"text": "a", "claim": "b"}], [3]):
        with pytest.raises(StudyError, match=r"Item 1 is not a \(document, summary\) pair"):
            detector.score(wrong)


@pytest.mark.parametrize("gap", [" ", "\n"])
def test_a_text_of_mostly_white_space_is_tidied(gap):
    """In quadratic time, this would take hours."""
    text = f"the ferry{gap * 900_000}- runs ."
    assert recase(tidy(text), usual_spellings(text)).split() == ["The", "ferry", "-", "runs."]
