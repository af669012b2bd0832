"""Each set's labelling and split rules, on fictional originals."""

import io
import json
import tarfile
import zipfile

import openpyxl

from capelab.data.fetch import converters
from capelab.data.fetch.rows import id_lists, numbered


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_cogensumm_counts_unclear_as_consistent_and_orders_sentences(tmp_path):
    def summary(label):
        return {"label": label, "sents": {"10": {"text": "it docked."}, "2": {"text": "it sailed."}}}

    files = {f"test_{system}.json": {} for system in converters.COGENSUMM_TEST_SYSTEMS} | {
        "test_chen18_org.json": {"c": summary("Unclear")},
        "val_reranking.json": {"b": {"27": summary("Incorrect")}},
        "val_sentence_pairs.json": [{"article_id": "a", "correct_sent": "it sailed.", "incorrect_sent": "it sank."}],
    }
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, json.dumps(content))
    assert columns(converters.cogensumm(tmp_path / "set.zip"), "split", "doc_id", "summary", "label") == [
        ("validation", "a", "it sailed.", 1),
        ("validation", "a", "it sank.", 0),
        ("validation", "b", "it sailed. it docked.", 0),
        ("test", "c", "it sailed. it docked.", 1),
    ]


def test_xsumfaith_votes_by_line_and_finds_drifted_spans(tmp_path):
    marks = ["NULL,NULL,-1,wid_0", "NULL,NULL,-1,wid_1"]
    marks += ["extrinsic,\\nred,0,wid_2", "extrinsic,red,14,wid_2", "extrinsic,tug\\n,17,wid_2"]
    header = "bbcid,system,summary,hallucination_type,hallucinated_span,hallucinated_span_start,worker_id\n"
    (tmp_path / "set.csv").write_text(header + "".join(f"7,PtGen,red boat hit red tug,{mark}\n" for mark in marks))
    (row,) = converters.xsumfaith(tmp_path / "set.csv")
    assert row["label"] == 0
    assert columns(row["raters"], "rater", "label") == [("wid_0", 1), ("wid_1", 1), ("wid_2", 0)]
    assert columns(row["spans"], "start", "end") == [(0, 3), (13, 16), (17, 20)]


def test_polytope_has_a_label_that_forgives_omissions(tmp_path):
    sheets = {
        "Scores per segment": [
            ["ID", "Source", "Target"],
            ["1", "a ferry sailed .", "it sailed ."],
            ["2", "A ferry sailed.", "a ferry ."],
            ["3", "a tug docked .", "it sank ."],
            [None, None, 0],
        ],
        "Error Log": [["ID", "Subtypes"], ["1"], ["2", "Omission"], ["3", "Inaccuracy_external"]],
    }
    book = openpyxl.Workbook()
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(tmp_path / "set.xlsm")
    rows = converters.polytope("PG", tmp_path / "set.xlsm")
    assert columns(rows, "split", "document", "label", "label_inaccuracy") == [
        ("validation", "a ferry sailed .", 1, 1),
        ("test", "A ferry sailed.", 0, 1),
        ("validation", "a tug docked .", 0, 0),
    ]
    assert rows[0]["doc_id"] == rows[1]["doc_id"] != rows[2]["doc_id"]


def test_factcc_takes_its_split_from_the_folder(tmp_path):
    with tarfile.open(tmp_path / "set.tar.gz", "w:gz") as archive:
        for folder, label in [("test", "INCORRECT"), ("val", "CORRECT")]:
            line = json.dumps({"claim": "it sailed.", "label": label, "filepath": f"cnn/stories/{folder}1.story"})
            member = tarfile.TarInfo(f"unpaired_annotated_data/{folder}/data-dev.jsonl")
            member.size = len(line)
            archive.addfile(member, io.BytesIO(line.encode()))
    rows = converters.factcc(tmp_path / "set.tar.gz")
    assert columns(rows, "split", "doc_id", "label") == [("validation", "val1", 1), ("test", "test1", 0)]


def test_summeval_rows_keep_their_ids_in_any_file_order(tmp_path):
    def line(article, system, scores):
        experts = [{"consistency": score} for score in scores]
        id_ = f"dm-test-{id_lists()['summeval'][article]}"
        return json.dumps({"id": id_, "model_id": system, "decoded": "it sailed .", "expert_annotations": experts})

    lines = [line(2, "M13", [5, 4, 4]), line(1, "M11", [5, 1, 5]), line(0, "M11", [5, 5, 5])]
    (tmp_path / "set.jsonl").write_text("\n".join(lines))
    pairs = converters.summeval(tmp_path / "set.jsonl")
    rows = numbered("summeval", "validation", pairs) + numbered("summeval", "test", pairs)
    assert columns(rows, "id", "label") == [
        ("summeval-val-0000", 1),
        ("summeval-test-0008", 1),
        ("summeval-test-0017", 0),
    ]
    assert columns(rows[1]["raters"], "rater", "label", "score") == [("e0", 1, 5), ("e1", 0, 1), ("e2", 1, 5)]


def test_frank_needs_two_clean_votes_for_every_sentence(tmp_path):
    passes = {"annotator_0": ["NoE"], "annotator_1": ["EntE"], "annotator_2": ["NoE"]}
    fails = {"annotator_0": ["NoE"], "annotator_1": ["EntE", "OutE"], "annotator_2": ["RelE"]}
    first, last = id_lists()["frank/validation"][0], id_lists()["frank/test"][-1]
    entries = [
        {"hash": id_, "model_name": system, "article": "A.", "summary": "S.", "summary_sentences_annotations": votes}
        for id_, system, votes in [(last, "PtGen", [fails]), (first, "pgn", [passes, fails]), (first, "bart", [passes])]
    ]
    (tmp_path / "set.json").write_text(json.dumps(entries))
    assert columns(converters.frank(tmp_path / "set.json"), "split", "origin", "system", "document", "label") == [
        ("validation", "cnndm", "bart", "A.", 1),
        ("validation", "cnndm", "pgn", "A.", 0),
        ("test", "xsum", "PtGen", "A.", 0),
    ]
