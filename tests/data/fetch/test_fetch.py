"""Downloading and building, on fictional originals and a fictional Hub."""

import gzip
import hashlib
import json

import pytest

from capelab.common.errors import StudyError
from capelab.data.fetch import converters, fetch
from capelab.data.fetch.hub import Hub
from capelab.data.fetch.ids import id_lists
from capelab.data.fetch.originals import Original, read_original

HEADER = b"bbcid,system,summary,hallucination_type,hallucinated_span,hallucinated_span_start,worker_id\n"
FIRST = b"7,PtGen,the ferry sailed,NULL,NULL,-1,wid_0\n"
CSV = HEADER + FIRST + b"7,Gold,the ferry sank,extrinsic,sank,11,wid_0\n"
SHA256 = hashlib.sha256(CSV).hexdigest()


def original(url, sha256=None):
    return Original(url, converters.xsumfaith, counts=(1, 1), sha256=sha256)


def read(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def corpus(name, article, summary):
    """Every sampled id, out of order, with the train sample filed under the official test split."""

    def rows(ids):
        return [{"id": id_, article: f"Article {id_}.", summary: f"Summary {id_}."} for id_ in sorted(ids)]

    ids = id_lists()
    return {
        "train": rows(["7"]),
        "validation": rows(ids[f"{name}/validation"]),
        "test": rows(ids[f"{name}/train"] + ids[f"{name}/test"]),
    }


@pytest.fixture(scope="module")
def corpora():
    return {"xsum": corpus("xsum", "document", "summary"), "cnndm": corpus("cnndm", "article", "highlights")}


def test_a_good_download_is_kept_and_not_repeated(server, tmp_path):
    source = original(server.publish("marks.csv?v=3", CSV, len(CSV)), SHA256)
    for _ in range(2):
        assert [row["label"] for row in read_original(source, tmp_path)] == [1, 0]
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"marks.csv": CSV}
    assert server.requests == ["/marks.csv?v=3"]


@pytest.mark.parametrize(
    ("body", "length", "sha256", "reason"),
    [
        pytest.param(CSV[:-5], len(CSV), None, "could not be downloaded", id="truncated"),
        pytest.param(CSV[:-15], None, None, "is damaged or in another format", id="truncated-unannounced"),
        pytest.param(CSV.replace(b"ferry", b"barge"), None, SHA256, f"has SHA-256 .*, not {SHA256}", id="checksum"),
        pytest.param(None, None, None, "HTTP 404", id="404"),
        pytest.param(b"\n<!DOCTYPE html><p>Sign in</p>", None, None, "is a web page", id="html"),
        pytest.param(HEADER + FIRST, None, None, "has 1 validation and 0 test rows, not 1 and 1", id="row-count"),
        pytest.param(b"", 0, None, "has 0 validation and 0 test rows", id="empty"),
    ],
)
def test_a_bad_download_is_explained_and_not_kept(server, tmp_path, body, length, sha256, reason):
    if body is not None:
        server.publish("marks.csv", body, length)
    with pytest.raises(StudyError, match=reason) as caught:
        read_original(original(server.url("marks.csv"), sha256), tmp_path)
    assert str(caught.value).startswith(server.url("marks.csv"))
    assert str(caught.value).endswith(f"save a copy as {tmp_path / 'marks.csv'}")
    assert list(tmp_path.iterdir()) == []


def test_a_users_bad_copy_is_refused_and_left_alone(server, tmp_path):
    (tmp_path / "marks.csv").write_bytes(HEADER)
    with pytest.raises(StudyError, match=r"marks\.csv has 0 validation .* delete it to download it again"):
        read_original(original(server.publish("marks.csv", CSV)), tmp_path)
    assert (tmp_path / "marks.csv").read_bytes() == HEADER


def test_fetch_builds_the_layout_once(server, stand_in_hub, corpora, tmp_path):
    sources = {"xsumfaith": [original(server.publish("marks.csv", CSV))]}
    written = fetch(tmp_path, sources=sources, hub=stand_in_hub(corpora))

    assert {path.relative_to(tmp_path).as_posix(): len(read(path)) for path in written} == {
        "xsum/train.jsonl.gz": 7157,
        "xsum/validation.jsonl.gz": 996,
        "xsum/test.jsonl.gz": 926,
        "cnndm/train.jsonl.gz": 2893,
        "cnndm/validation.jsonl.gz": 488,
        "cnndm/test.jsonl.gz": 937,
        "corpora/samsum/train.jsonl.gz": 1,
        "corpora/samsum/test.jsonl.gz": 1,
        "consistency/xsumfaith.validation.jsonl.gz": 1,
        "consistency/xsumfaith.test.jsonl.gz": 1,
    }
    assert read(tmp_path / "xsum/train.jsonl.gz")[0] == {
        "id": "38585562",
        "document": "Article 38585562.",
        "summary": "Summary 38585562.",
        "official_split": "test",
    }
    assert read(tmp_path / "consistency/xsumfaith.test.jsonl.gz") == [
        {
            "id": "xsumfaith-test-0000",
            "dataset": "xsumfaith",
            "split": "test",
            "origin": "xsum",
            "system": "Gold",
            "doc_id": "7",
            "document": "Article 7.",
            "summary": "the ferry sank",
            "label": 0,
            "raters": [{"rater": "wid_0", "label": 0}],
            "spans": [{"start": 10, "end": 14, "type": "extrinsic", "rater": "wid_0"}],
        }
    ]

    offline = stand_in_hub({})
    assert fetch(tmp_path, sources=sources, hub=offline) == []
    assert (offline.loads, server.requests) == ([], ["/marks.csv"])


def test_failures_are_named_the_rest_is_kept_and_a_local_copy_mends_one(server, stand_in_hub, corpora, tmp_path):
    sources = {"dead": [original(server.url("gone.csv"))], "alive": [original(server.publish("marks.csv", CSV))]}
    copy = tmp_path / "originals/dead/gone.csv"
    with pytest.raises(StudyError) as caught:
        fetch(tmp_path, sources=sources, hub=stand_in_hub({"xsum": corpora["xsum"]}))
    assert str(caught.value).splitlines() == [
        f"{tmp_path} lacks 2 of its 5 parts; fetch again to retry only these:",
        "- cnndm: abisee/cnn_dailymail could not be loaded from the Hub (ConnectionError: no route)",
        f"- dead: {server.url('gone.csv')} could not be downloaded (HTTP 404); try again, or save a copy as {copy}",
    ]

    copy.write_bytes(CSV)
    written = fetch(tmp_path, sources=sources, hub=stand_in_hub(corpora))
    assert [path.name.removesuffix(".jsonl.gz") for path in written] == [
        *("train", "validation", "test"),
        *("dead.validation", "dead.test"),
    ]
    assert server.requests == ["/gone.csv", "/marks.csv"]


def test_an_unreachable_corpus_is_tried_once(stand_in_hub):
    hub = stand_in_hub({})
    for _ in range(2):
        with pytest.raises(StudyError, match="could not be loaded"):
            hub.articles("xsum", ["7"])
    assert hub.loads == ["xsum"]


def test_an_incomplete_corpus_is_refused(stand_in_hub):
    hub = stand_in_hub({"xsum": {"train": [{"id": "7", "document": "A ferry sailed.", "summary": "It sailed."}]}})
    with pytest.raises(StudyError, match="lacks 1 of the articles, such as 8"):
        hub.articles("xsum", ["7", "8"])
    with pytest.raises(StudyError, match=r"has splits \{'train': 1\}, not \{'train': 204045"):
        Hub().articles("xsum", ["7"])


def test_a_file_is_not_a_data_folder(tmp_path):
    (tmp_path / "notes").touch()
    with pytest.raises(StudyError, match="cannot be used as a data folder"):
        fetch(tmp_path / "notes", sources={}, hub=Hub({}))
