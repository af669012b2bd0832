"""Verdicts from `score`, `calibrate`, the page and Python. An NLI model that only matches stands in."""

import io
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import capelab
from capelab.cli import main
from capelab.cli.calibrate import held_out_verdicts
from capelab.report.display.widgets import paste_box

CASES = Path(__file__).parents[1] / "cases"
DOCUMENT = "The ferry runs daily. It carries 40 cars."
TRUE, FALSE = "The ferry runs daily.", "The ferry runs daily. The ferry carries 90 cars."
MARKUP = "<script>alert(1)</script> <img src=x onerror=alert(1)> &amp; $5 to $6"


@pytest.fixture
def options(matching_nli):
    return {"model": matching_nli}


@pytest.fixture
def run(options, capsys, tmp_path):
    def command(name, rows, *flags):
        pd.DataFrame(rows).to_csv(tmp_path / "rows.csv", index=False)
        chosen = [] if "--detector" in flags else ["--option", f"model={options['model']}"]
        code = main([name, str(tmp_path / "rows.csv"), *chosen, *map(str, flags)])
        return code, *capsys.readouterr()

    return command


def test_score_gives_the_verdict_the_weakest_sentence_and_a_tally(run):
    rows = {"verdict": ["a", "b", "c"], "document": DOCUMENT, "summary": [TRUE, FALSE, "Here is a summary:"]}
    code, out, error = run("score", rows)
    table = pd.read_csv(io.StringIO(out), dtype=str).fillna("").drop(columns="score")
    assert table.to_numpy().tolist() == [
        ["a", "consistent", TRUE, "", "", TRUE, ""],
        ["b", "inconsistent", "The ferry carries 90 cars.", "contradicted", "90", DOCUMENT, ""],
        ["c", "unknown", "", "nothing to judge", "", "", "Here is a summary:"],
    ]
    assert list(table.columns[:2]) == ["verdict_input", "verdict"]
    assert (code, error.splitlines()[-1]) == (0, "3 summaries: 1 consistent, 1 inconsistent, 1 unknown.")


@pytest.mark.parametrize(
    ("summaries", "flags", "code"),
    [
        ([TRUE], [], 0),
        ([TRUE, FALSE], [], 3),
        ([TRUE, "..."], [], 3),
        ([], [], 3),
        ([TRUE], ["--threshold", 1], 3),
        ([FALSE], ["--threshold", -1], 0),
        ([TRUE], ["--threshold", 50], 1),
        ([TRUE], ["--threshold", "nan"], 1),
        ([TRUE], ["--detector", "bigrams"], 1),
        ([TRUE], ["--detector", "bigrams", "--threshold", 0.9], 0),
    ],
)
def test_strict_opens_only_for_rows_that_all_pass(run, summaries, flags, code):
    assert run("score", {"document": [DOCUMENT] * len(summaries), "summary": summaries}, "--strict", *flags)[0] == code


def test_other_languages_are_unknown_unless_the_model_is_said_to_read_them(run):
    rows = pd.read_csv(CASES / "non-english.csv")
    table = pd.read_csv(io.StringIO(run("score", rows)[1]))
    assert table["score"].isna().all() and set(table["verdict"] + ": " + table["reason"]) == {"unknown: not English"}
    assert "zh-copy,0.9" in run("score", rows, "--option", "english_only=false")[1]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


def test_the_page_has_the_worst_first_needs_no_other_file_and_keeps_text_as_text(run, tmp_path):
    rows = {
        "id": ["good", MARKUP, "bad"],
        "document": f"{DOCUMENT} {MARKUP}.",
        "summary": [TRUE, f"Odd {MARKUP}", FALSE],
    }
    assert run("score", rows, "--out", tmp_path / "report.html")[:2] == (0, "")
    written = (tmp_path / "report.html").read_text(encoding="utf-8")
    page = Page(written)
    assert page.text.index("id: bad") < page.text.index("id: good") > page.text.index("id: <script>")
    assert f"Odd {MARKUP}" in page.text and "<ins>90</ins>" in written
    assert not page.tags & {"script", "img", "link", "src", "href", "onerror"}


def test_the_page_names_each_row_and_shows_both_texts_whole(run, tmp_path):
    summaries = [f"## Key points\n- **{TRUE}**", TRUE]
    rows = {"team": "A", "ticket_id": [7, 8], "document": [f"{DOCUMENT} It is blue.", " "], "summary": summaries}
    run("score", rows, "--out", tmp_path / "report.html")
    text = Page((tmp_path / "report.html").read_text(encoding="utf-8")).text
    for part in ("Row 2 · ticket_id: 7", "Row 3 · ticket_id: 8", "Key points [not judged]", "It is blue."):
        assert part in text
    assert "The document has no words." in text


@pytest.mark.parametrize("code", ["src/**/*.py", "2**x", "**kwargs and **options", "`ls`", "# 1 in sales"])
def test_the_page_quotes_a_summary_as_it_was_written(options, code):
    summary = f"{code} is what the ferry carries."
    assert summary in Page(capelab.judge([(DOCUMENT, summary)], **options)._repr_html_()).text


@pytest.mark.parametrize(
    ("columns", "named"),
    [
        (["customer_name", "ticket_id"], ["ticket_id"]),
        (["title", "api_key", "ticketId"], ["ticketId"]),
        (["customer_id", "name", "Ticket ID"], ["customer_id", "Ticket ID"]),
        (["paid", "name", "uuid"], ["uuid"]),
        (["name", "Ticket No."], ["Ticket No."]),
        (["paid", "name"], ["name"]),
        (["team", "paid"], ["team"]),
    ],
)
def test_the_page_names_a_row_by_its_ids_before_any_name(run, tmp_path, columns, named):
    rows = [dict.fromkeys(columns, "x") | {"document": DOCUMENT, "summary": TRUE}]
    run("score", rows, "--detector", "bigrams", "--out", tmp_path / "report.html")
    heading = re.search("Row 2(.*?)</summary>", (tmp_path / "report.html").read_text(encoding="utf-8"))[1]
    assert heading == "".join(f" · {column}: x" for column in named)


def test_python_gets_it_all_from_one_call(options, tmp_path):
    summary = f"Cafe\u0301 news:\r\n- {TRUE}\r\n- The ferry carries **90** cars."
    report = capelab.judge([{"document": DOCUMENT, "summary": summary}], **options)
    sentence = report[0].sentences[-1]
    assert (repr(report), report[0].reason) == ("1 summary: 0 consistent, 1 inconsistent, 0 unknown.", "contradicted")
    assert summary[sentence.start : sentence.end] == sentence.text == "The ferry carries **90** cars."
    assert [summary[start:end] for start, end in sentence.faults] == sentence.words == ["90"]
    assert report.table()["verdict"].tolist() == ["inconsistent"]
    report.save_html(tmp_path / "a.html")
    assert "Row 1" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_the_paste_box_explains_itself_and_an_edit_clears_it(options):
    _, summary, button, shown = paste_box(capelab.load_detector(**options), DOCUMENT, FALSE).children
    button.click()
    assert re.search(r"✓ consistent.*✗ inconsistent: contradicted.*<ins>90</ins>.*40 cars.*above 0.5", shown.value)
    summary.value = TRUE
    assert shown.value == ""


def test_calibrate_finds_the_cut_and_reports_on_rows_held_out(run):
    rows = [
        {"document": f"The ferry {number} runs daily now.", "summary": summary.format(number), "Consistent": label}
        for number in range(8)
        for summary, label in [("The ferry {} runs.", "yes"), ("The ferry {} sank.", "No"), ("The ferry.", "")]
    ]
    code, out, error = run("calibrate", rows, "--detector", "bigrams")
    assert (code, out.splitlines()[0]) == (0, "Threshold for bigrams: 0.8333")
    assert re.search(r"Balanced accuracy +100.0", out) and "--threshold 0.8333" in out
    assert "8 of 24 rows have no label" in error
    assert "row 2: the label 'maybe' is unclear" in run("calibrate", [rows[0] | {"Consistent": "maybe"}])[2]
    assert "at least 5 consistent and 5 inconsistent rows, and there are 1 and 1" in run("calibrate", rows[:3])[2]


@pytest.mark.parametrize(("low", "high"), [(0.99995, 0.99999), (-3e-5, -1e-5), (0.5, 0.5 + 1e-12)])
def test_the_command_that_calibrate_prints_gives_its_figures(run, options, capsys, monkeypatch, low, high):
    def scores(detector, pairs):
        return [high if summary == TRUE else low for _, summary in pairs]

    monkeypatch.setattr("capelab.detectors.summac.SummaCZS._score", scores)
    rows = {"body": DOCUMENT, "old one": [TRUE, FALSE] * 6, "summary": TRUE, "label": [1, 0] * 6}
    chosen = ["--detector", "summac-zs", "--option", f"model={options['model']}", "--option", "categories=E"]
    _, out, _ = run("calibrate", rows, *chosen, "--document-column", "body", "--summary-column", "old one")
    command = shlex.split(out.partition("Use it with: capelab ")[2])
    assert re.search(r"Balanced accuracy +100.0", out) and command[2:8] == chosen
    assert main(command) == 0
    assert list(pd.read_csv(io.StringIO(capsys.readouterr().out))["verdict"]) == ["consistent", "inconsistent"] * 6


def test_calibrate_leaves_out_the_rows_that_score_would_not_judge(run):
    foreign = pd.read_csv(CASES / "non-english.csv")[["document", "summary"]].assign(label=1)
    rows = pd.DataFrame({"document": DOCUMENT, "summary": [TRUE, FALSE] * 6, "label": [1, 0] * 6})
    assert "It was fitted to 12 rows" in run("calibrate", pd.concat([rows, foreign]), "--detector", "bigrams")[1]


def test_a_cut_fitted_to_noise_is_no_better_than_chance_on_rows_held_out():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"doc_id": range(60), "label": [0, 1] * 30})
    accuracies = [
        100 * np.mean(held_out_verdicts(rows.assign(score=scores))[0] == rows["label"])
        for scores in random.random((12, 60)) + np.tile([0, 0.01], 30) * 5
    ]
    assert 44 < np.mean(accuracies) < 56  # on the rows that it was fitted to, it would have about 61
