"""What fetch builds from copies of the real originals, against the rows that the recorded study scored."""

import gzip
import json
import tarfile
from dataclasses import replace

import pytest

from capelab.data.fetch import converters
from capelab.data.fetch.build import labelled_set
from capelab.data.fetch.originals import SOURCES
from capelab.data.fetch.rows import SPLITS, id_lists, numbered

FIELDS = ("id", "dataset", "split", "origin", "system", "doc_id", "document", "summary", "label")


def read(path):
    with gzip.open(path) as file:
        return [json.loads(line) for line in file]


def recorded(real_data, name):
    return [row for split in SPLITS for row in read(real_data / "consistency" / f"{name}.{split}.jsonl.gz")]


@pytest.fixture
def rebuild(stand_in_hub, server):
    """Builds a set from a folder of originals, with the recorded articles in place of the Hub's."""

    def build(name, folder, rows):
        articles = {row["doc_id"]: row["document"] for row in rows}
        table = [
            {"id": id_, "document": text, "article": text, "summary": "", "highlights": ""}
            for id_, text in articles.items()
        ]
        stand_in_hub({rows[0]["origin"]: {"test": table}})
        originals = [replace(original, url=server.url(original.name)) for original in SOURCES[name]]
        assert all((folder / original.name).exists() for original in originals)
        splits = labelled_set(name, originals, folder)
        return splits["validation"] + splits["test"]

    return build


def differences(built, expected, fields):
    return [
        (old["id"], key) for new, old in zip(built, expected, strict=True) for key in fields if new[key] != old[key]
    ]


@pytest.mark.parametrize("corpus", ["xsum", "cnndm"])
@pytest.mark.parametrize("split", ["train", "validation", "test"])
def test_corpus_ids(real_data, corpus, split):
    assert id_lists()[f"{corpus}/{split}"] == [row["id"] for row in read(real_data / corpus / f"{split}.jsonl.gz")]


@pytest.mark.parametrize(
    ("name", "extras"), [("cogensumm", ()), ("xsumfaith", ("raters", "spans")), ("polytope", ("label_inaccuracy",))]
)
def test_whole_originals_give_the_recorded_rows(real_data, rebuild, name, extras):
    expected = recorded(real_data, name)
    assert differences(rebuild(name, real_data / "upstream" / name, expected), expected, FIELDS + extras) == []


def test_factcc_test_rows(real_data, tmp_path):
    """Only the test rows are at hand, so they are packed as both splits."""
    entries = json.loads((real_data / "upstream/factcc/test-as-list.json").read_bytes())
    (tmp_path / "lines").write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    with tarfile.open(tmp_path / "set.tar.gz", "w:gz") as archive:
        for folder in ("val", "test"):
            archive.add(tmp_path / "lines", f"unpaired_annotated_data/{folder}/data-dev.jsonl")
    built = numbered("factcc", "test", converters.factcc(tmp_path / "set.tar.gz"))
    expected = read(real_data / "consistency/factcc.test.jsonl.gz")
    assert differences(built, expected, set(FIELDS) - {"document"}) == []


def test_summeval_rows_of_one_system(real_data):
    pairs = converters.summeval(real_data / "upstream/summeval/M8_outputs_annotations.jsonl")
    built = [row for split in SPLITS for row in numbered("summeval", split, pairs)]
    expected = [row for row in recorded(real_data, "summeval") if row["system"] == "M8"]
    assert differences(built, expected, {*FIELDS, "raters"} - {"document"}) == []


def test_summeval_ids_of_all_systems(real_data, rebuild, tmp_path):
    """The recorded rows, put back in the published format and reversed, return to their ids."""
    expected = [row for row in recorded(real_data, "summeval") if row["system"] != "M23_dynamicmix"]
    entries = [
        {
            "id": f"dm-test-{row['doc_id']}",
            "model_id": row["system"],
            "decoded": row["summary"],
            "expert_annotations": [{"consistency": rater["score"]} for rater in row["raters"]],
        }
        for row in reversed(expected)
    ]
    (tmp_path / SOURCES["summeval"][0].name).write_text("\n".join(map(json.dumps, entries)))
    assert differences(rebuild("summeval", tmp_path, expected), expected, (*FIELDS, "raters")) == []


def test_frank_ids_and_official_splits(real_data, rebuild, tmp_path):
    """As above. The raters' votes are not at hand, so the labels go unchecked."""
    for split in SPLITS:
        official = (real_data / "upstream" / "frank" / f"{split}_split.txt").read_text().split()
        assert sorted(id_lists()[f"frank/{split}"]) == sorted(official)
    expected = recorded(real_data, "frank")
    entries = [
        {
            "hash": row["doc_id"],
            "model_name": row["system"],
            "article": row["document"],
            "summary": row["summary"],
            "summary_sentences_annotations": [],
        }
        for row in reversed(expected)
    ]
    (tmp_path / SOURCES["frank"][0].name).write_text(json.dumps(entries))
    assert differences(rebuild("frank", tmp_path, expected), expected, set(FIELDS) - {"label"}) == []


def test_ragtruths_whole_original_gives_the_recorded_rows(real_data):
    splits = labelled_set("ragtruth", SOURCES["ragtruth"], real_data / "upstream" / "ragtruth")
    assert differences(splits["validation"] + splits["test"], recorded(real_data, "ragtruth"), (*FIELDS, "spans")) == []


def test_tofuevals_labels_give_the_recorded_rows(real_data, stand_in_hub):
    expected = recorded(real_data, "tofueval")
    meetings = [{"meeting_id": row["doc_id"], "source": row["document"]} for row in expected]
    stand_in_hub({"meetings": {"test": meetings}})
    splits = labelled_set("tofueval", SOURCES["tofueval"], real_data / "upstream" / "tofueval")
    built = sorted(splits["validation"] + splits["test"], key=lambda row: row["id"])
    assert differences(built, sorted(expected, key=lambda row: row["id"]), (*FIELDS, "spans")) == []


def test_two_domains_of_summedits_give_the_recorded_rows(real_data):
    folder = real_data / "upstream" / "summedits"
    splits = labelled_set("summedits", [each for each in SOURCES["summedits"] if (folder / each.name).exists()], folder)
    expected = [row for row in recorded(real_data, "summedits") if row["origin"] in ("samsum", "scitldr")]
    assert differences(splits["validation"] + splits["test"], expected, FIELDS) == []


@pytest.mark.parametrize(
    ("name", "folder", "consistent"),
    [("ragtruth-qa", "ragtruth", 558), ("ragtruth-data", "ragtruth", 321), ("defacto", "defacto", 1486)],
)
def test_the_training_sets(real_data, name, folder, consistent):
    rows = labelled_set(name, SOURCES[name], real_data / "upstream" / folder)["train"]
    assert sum(row["label"] for row in rows) == consistent
    assert len({row["id"] for row in rows}) == len(rows) and all(isinstance(row["document"], str) for row in rows)
