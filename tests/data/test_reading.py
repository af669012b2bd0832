import csv
import gzip
import io
import json
import re

import numpy as np
import pandas as pd
import pytest

from capelab import StudyError
from capelab.cli import main
from capelab.data import example, news, own
from capelab.data.splits import article_key, split_by_article
from capelab.data.synthetic import make_claims

CLEAN = 'id,document,summary\n007,"The ferry runs,\ndaily.",The ferry sinks\nNA,Café is shut.,Café is shut\n'
SCORED = "id,score\n007,0.5000\nNA,1.0000\n"
SAVED = {
    "a byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": 'id;document;summary\n007;"The ferry runs,\ndaily.";The ferry sinks\nNA;Café is shut.;Café is shut',
    "blank rows": CLEAN.replace("sinks\n", "sinks\n\n,,\n") + "\n\n",
    "an accent apart from its letter": CLEAN.replace("é", "e\u0301", 1),
    "a title": "My summaries\n\n" + CLEAN,
    "other, padded headers": CLEAN.replace("id,document,summary", " id , Article ,HIGHLIGHTS "),
}


def up_to_the_score(table):
    return re.sub(r"(?m),(verdict|unknown),.*$", "", table)


@pytest.fixture
def score(tmp_path, capsys):
    def run(content, *options, name="rows.csv"):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        code = main(["score", str(tmp_path / name), "--detector", "bigrams", *map(str, options)])
        out, error = capsys.readouterr()
        usual = r"(?m)^(The \w+ is the column|.*no threshold|\d+ summar).*\n"
        return code, up_to_the_score(out), re.sub(usual, "", error)

    return run


@pytest.mark.parametrize("content", [CLEAN, *SAVED.values()], ids=["clean", *SAVED])
def test_a_file_as_people_save_it_gives_the_clean_result(score, content):
    assert score(content) == (0, SCORED, "")


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_corpus_and_predictions_as_people_save_them_hold_the_clean_texts(tmp_path, content):
    (path := tmp_path / "pairs.csv").write_bytes(content.encode())
    pairs = own.read_file(path, dict.fromkeys(("id", "document", "summary")))
    assert list(pairs["document"]) == ["The ferry runs,\ndaily.", "Café is shut."]
    assert own.read_predictions(path, pairs["id"]) == ["The ferry sinks", "Café is shut"]


def test_every_format_gives_the_same_result(score, tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN), dtype=str, keep_default_na=False)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl.gz", orient="records", lines=True)
    frame.to_csv(tmp_path / "a.tsv", sep="\t", index=False)
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    assert {score(None, name=name) for name in ("a.parquet", "a.jsonl.gz", "a.tsv", "a.xlsx")} == {(0, SCORED, "")}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CLEAN.encode("cp1252"), "not UTF-8"),
        ("a.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("a.csv", "id,body,summary\n1,a,b\n", "no document column"),
        ("a.csv", "", "a.csv is empty"),
        ("a.csv", CLEAN + "3,one, two,three\n", "row 4 has 4 cells under 3 headings"),
        ("a.csv", CLEAN + '3,"open,b\n', "quotation mark"),
        ("a.csv", f"document,summary\n{'a' * 1_000_001},b\n", "the limit is 1,000,000"),
        ("a.csv", CLEAN + f"3,a,{'It runs. ' * 5000}\n", "row 4: summary has 45,000 characters; the limit is 20,000"),
        ("a.jsonl", '{"document": "a", "summary": "b"}\n{"document": "a', "line 2"),
        ("a.json", "[" * 2000 + "]" * 2000, "nested too deeply"),
        ("a.json", '{"old": [{"text": "a"}], "new": [{"text": "b"}]}', "rows under 'old', and elsewhere too"),
        ("a.json", '{"document": ["a", "b"], "summary": ["c", "d"]}', "summary holds a list. Give each row one text"),
        ("a.json", '[{"document": [{"text": "a"}], "summary": "c"}]', "a text, or a list of texts"),
        ("a.jsonl", '{"contexts": ["a"], "summary": "c"}', "Choose one with --document-column"),
        ("a.json", "[1]", "row 1 is not a {...} object"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:10] + b"\xff" * 40, "damaged"),
        ("a.jsonl.gz", gzip.compress(b"{}\n" + b"a" * 17_000_000, 1), "line 2 is too long"),
        ("a.csv.gz", gzip.compress(b"a" * 17_000_000, 1), "line 1 is too long"),
        ("a.parquet", "not parquet", "a.parquet"),
        ("a.xlsx", "PK", "not an Excel workbook"),
        ("a.ods", "PK", "save it as CSV"),
        ("absent.csv", None, "There is no file"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line_and_no_output(score, name, content, message):
    code, out, error = score(content, name=name)
    assert (code, out, error.count("\n")) == (1, "", 1)
    assert message in error


@pytest.mark.parametrize(
    "text",
    [
        '{"text": "a b", "claim": "a b"}',
        '{\n  "text": "a b",\n  "claim": "a b"\n}\n',
        '{"source": "the wire", "data": [{"text": "a b", "claim": "a b"}]}',
        '{\n  "data": [\n    {"text": "a b", "claim": "a b"}\n  ]\n}',
    ],
)
def test_json_may_hold_one_row_or_wrap_its_rows(score, text):
    assert score(text, name="a.json") == (0, "row,score\n1,1.0000\n", "")


@pytest.mark.parametrize("printed", [list, json.dumps, str, lambda passages: str(np.array(passages))])
def test_a_list_of_passages_is_one_document(tmp_path, printed):
    passages = ["Fares\nIt's €12 to Tromsø 🚢.", 'The "Nord" sails\xa0daily.']
    rows = [{"document": printed(passages), "summary": "a"}, {"document": '["Yes," she said.]', "summary": "b"}]
    (path := tmp_path / "a.json").write_text(json.dumps(rows))
    pairs = own.read_file(path, dict.fromkeys(("id", "document", "summary")))
    assert list(pairs["document"]) == ["\n\n".join(passages), '["Yes," she said.]']


def test_order_and_other_columns_are_kept_as_text_and_empty_rows_are_counted(score, monkeypatch):
    monkeypatch.setattr("capelab.checking.judging.CHUNK", 2)
    _, out, error = score("note,text,claim,score\n=1+1,a b,a b,-3\nx,a b,,4\n@y,a b,b a,5\n")
    assert out == "note,score_input,score\n'=1+1,-3,1.0000\nx,4,\n'@y,5,0.0000\n"
    assert error.startswith("1 of 3 rows have no verdict from bigrams: nothing to judge.")


def test_out_never_replaces_the_input_and_a_failure_keeps_the_old_file(score, tmp_path):
    assert score(CLEAN, "--out", tmp_path / "rows.csv")[0] == 1
    assert score(None, "--out", tmp_path / "out.csv") == (0, "", "")
    assert score("nonsense", "--out", tmp_path / "out.csv")[0] == 1
    assert up_to_the_score((tmp_path / "out.csv").read_text()) == SCORED


def test_one_pair_from_flags_with_evidence(capsys):
    flags = ["--document", example.ARTICLE, "--summary", "The firm is based in Leeds.", "--evidence"]
    assert main(["score", *flags, "--detector", "cover-fast"]) == 0
    (row,) = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert row["verdict"] == "consistent"
    assert "The contract has gone to Holt Engineering" in row["evidence"]


def test_truncation_is_reported(score):
    _, _, error = score(
        CLEAN.replace("Café is shut.", example.ARTICLE.replace(",", "")),
        "--detector",
        "summac-zs",
        "--option",
        "max_blocks=2",
    )
    assert error.startswith("1 of 2 rows were too long for summac-zs")


def test_no_article_is_in_two_splits(corpus):
    copies = corpus.assign(id=corpus["id"] + "b", document=corpus["document"].str.upper())
    split = split_by_article(pd.concat([corpus, copies]), validation=4, test=6, seed=0)
    assert split.groupby(split["document"].map(article_key))["split"].nunique().eq(1).all()
    assert split["split"].value_counts().to_dict() == {"train": 52, "test": 12, "validation": 8}


def test_given_splits_are_kept_and_a_leaked_article_leaves_training(open_own, corpus, tmp_path):
    (folder := tmp_path / "splits").mkdir()
    for name, rows in {"train": corpus[:31], "dev": corpus[30:33], "test": corpus[33:]}.items():
        rows.to_csv(folder / f"{name}.csv", index=False)
    loaded = open_own(f"corpus.name={folder}").corpus
    assert sorted(loaded.splits["validation"]["id"].str[-3:]) == ["030", "031", "032"]
    assert len(loaded.splits["train"]) == 30
    assert loaded.left_out == {"the article is also in a validation or test split": 1}


def test_a_hub_corpus_stays_in_arrow_and_runs(open_own, with_cape, corpus, monkeypatch):
    import datasets

    renamed = corpus.rename(columns={"document": "article", "summary": "highlights"})
    parts = {"train": renamed[:30], "validation": renamed[30:33], "test": renamed[33:]}
    loaded = {name: datasets.Dataset.from_pandas(rows, preserve_index=False) for name, rows in parts.items()}
    monkeypatch.setattr(datasets, "load_dataset", lambda *_: loaded)
    study = open_own("corpus.name=someone/pairs")
    assert isinstance(study.split("train")["document"].dtype, pd.ArrowDtype)
    assert sorted(study.evaluate(with_cape(study), "test")["id"]) == ["033", "034", "035"]


def test_only_the_rows_asked_for_are_taken_from_a_hub_corpus_of_over_2_gib(open_own, monkeypatch):
    import datasets
    import pyarrow

    texts = [f"Article {number} " + "word " * 20_000 + "end." for number in range(100)]
    block = pyarrow.table({"document": texts, "summary": ["Short."] * 100})
    table = pyarrow.concat_tables([block] * 230)  # one block of memory, 230 times over
    assert table.nbytes > 2**31
    huge = datasets.Dataset(datasets.table.InMemoryTable(table), fingerprint="huge")
    monkeypatch.setattr(datasets, "load_dataset", lambda *_: {"train": huge})
    splits = open_own("corpus.name=someone/pairs", "corpus.train=20").corpus.splits
    rows = pd.concat(splits.values())
    assert 20 <= len(rows) <= 30 and len(splits["test"]) == 6
    assert all(text == texts[(int(name[6:]) - 1) % 100] for name, text in rows["document"].items())


def test_pairs_with_lost_characters_are_left_out_and_counted(open_own, corpus, tmp_path):
    corpus.replace("Paris", "Par\ufffds", regex=True).to_csv(tmp_path / "pairs.csv", index=False)
    loaded = open_own().corpus
    assert sum(map(len, loaded.splits.values())) == 30
    assert loaded.omissions == "6 rows are left out because the text has lost characters (it holds U+FFFD)."


def test_predictions_are_matched_by_id(tmp_path):
    (path := tmp_path / "mine.csv").write_text("ID;Summary\n7;seven\n007;agent\n")
    assert own.read_predictions(path, pd.Series(["007", "7"])) == ["agent", "seven"]
    with pytest.raises(StudyError, match="lacks 1 of the 2 test articles, such as 8"):
        own.read_predictions(path, pd.Series(["7", "8"]))


def test_a_news_pair_is_the_lead_without_its_dateline_and_the_rest():
    lead, body = "The old footbridge over the River Aldwen was closed by engineers on Monday.", example.ARTICLE * 2
    articles = pd.DataFrame(
        [
            ("1", "tass", "", f"MOSCOW, March 1. /TASS/. {lead} {body}"),
            ("2", "cnn.com", f"London (CNN){lead}", body),
            ("3", "bbc", "", f"Too short. {body}"),
        ],
        columns=["article_id", "article_source_link", "subtitle", "text"],
    )
    assert news.make_pairs(articles).to_numpy().tolist() == [["news-1", body, lead], ["news-2", body, lead]]


@pytest.mark.parametrize("seed", range(6))
def test_a_corruption_differs_from_its_twin_only_in_the_marked_span(seed):
    right, wrong = make_claims(example.ARTICLE, seed)
    start, end = wrong.span
    assert right.text != wrong.text
    assert right.text.startswith(wrong.text[:start]) and right.text.endswith(wrong.text[end:])
