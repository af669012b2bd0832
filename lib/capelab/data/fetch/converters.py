"""From each set's published format to labelled rows, by SummaC's labelling and split rules."""

import csv
import json
import re
import tarfile
import warnings
import zipfile
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

import pandas as pd

from capelab.data.fetch.rows import SPLITS, Row, alternate, id_lists, json_lines, pair, short_hash

COGENSUMM_TEST_SYSTEMS = ("see17_org", "gehrmann18_org", "chen18_org", "chen18_reranked")
POLYTOPE_INACCURACIES = {"Inaccuracy_internal", "Inaccuracy_external"}
FRANK_SYSTEMS = ("bart", "bert_sum", "bus", "pgn", "s2s", "BERTS2S", "PtGen", "TConvS2S", "TranS2S")
# SummaC read a SummEval file with 17 lines an article: these systems, then one that the published file lacks.
SUMMEVAL_SYSTEMS = tuple(f"M{n}" for n in (11, 13, 1, 14, 15, 12, 5, 17, 20, 23, 2, 0, 22, 8, 10, 9))
SUMMEVAL_LINES_AN_ARTICLE = 17


def cogensumm(path: Path) -> list[Row]:
    """Only "Incorrect" is negative. Validation is the sentence pairs, then the re-ranking candidates."""
    with zipfile.ZipFile(path) as archive:
        files = {name: json.loads(archive.read(name)) for name in archive.namelist() if name.endswith(".json")}
    rows = [
        pair("validation", "cnndm", "chen18_beam", entry["article_id"], entry[key], key == "correct_sent")
        for entry in files["val_sentence_pairs.json"]
        for key in ("correct_sent", "incorrect_sent")
    ]
    for doc_id, candidates in files["val_reranking.json"].items():
        rows += [_cogensumm_row("validation", "chen18_beam", doc_id, entry) for entry in candidates.values()]
    for system in COGENSUMM_TEST_SYSTEMS:
        rows += [_cogensumm_row("test", system, *item) for item in files[f"test_{system}.json"].items()]
    return rows


def _cogensumm_row(split: str, system: str, doc_id: str, entry: Row) -> Row:
    summary = " ".join(entry["sents"][key]["text"] for key in sorted(entry["sents"], key=int))
    return pair(split, "cnndm", system, doc_id, summary, entry["label"] != "Incorrect")


def xsumfaith(path: Path) -> list[Row]:
    """The file has a line for each marked span, and a `NULL` line for a rater who marked none."""
    marks = defaultdict(list)
    with path.open(encoding="utf-8", newline="") as file:
        for line in csv.DictReader(file):
            marks[line["bbcid"], line["system"]].append(line)
    return [_xsumfaith_row(alternate(position), lines) for position, lines in enumerate(marks.values())]


def _xsumfaith_row(split: str, lines: list[Row]) -> Row:
    first = lines[0]
    spans = [_span(first["summary"], line) for line in lines if line["hallucination_type"] != "NULL"]
    objectors = {span["rater"] for span in spans}
    everyone = sorted({line["worker_id"] for line in lines})
    raters = [{"rater": rater, "label": int(rater not in objectors)} for rater in everyone]
    kinds = Counter(line["hallucination_type"] for line in lines)
    consistent = max(kinds, key=kinds.__getitem__) == "NULL"  # lines vote, not raters; the earliest wins a tie
    return pair(
        split, "xsum", first["system"], first["bbcid"], first["summary"], consistent, raters=raters, spans=spans
    )


def _span(summary: str, line: Row) -> Row:
    """The published offsets drift, so take the occurrence of the span's text that is nearest to them."""
    text = line["hallucinated_span"].removeprefix("\\n").removesuffix("\\n")  # a selection that overran the line
    offset = int(line["hallucinated_span_start"])
    starts = [match.start() for match in re.finditer(f"(?={re.escape(text)})", summary)]
    if not starts:
        raise ValueError(f"a span of article {line['bbcid']} is not in its summary")
    start = min(starts, key=lambda candidate: abs(candidate - offset))
    return {"start": start, "end": start + len(text), "type": line["hallucination_type"], "rater": line["worker_id"]}


def polytope(system: str, path: Path) -> list[Row]:
    """One system's workbook, which holds its own articles. Any logged error makes a summary negative."""
    errors = defaultdict(set)
    for line in _sheet(path, "Error Log"):
        if line["Subtypes"]:
            errors[line["ID"]].add(line["Subtypes"])
    return [
        pair(
            alternate(position),
            "cnndm",
            system,
            _text_id(line["Source"]),
            line["Target"],
            not errors[line["ID"]],
            document=line["Source"],
            label_inaccuracy=int(not errors[line["ID"]] & POLYTOPE_INACCURACIES),
        )
        for position, line in enumerate(_sheet(path, "Scores per segment"))
        if line["ID"]
    ]


def _sheet(path: Path, name: str) -> list[Row]:
    with warnings.catch_warnings(action="ignore"):  # about drop-down lists, which are not read
        return pd.read_excel(path, name, engine="openpyxl", dtype=str, na_filter=False).to_dict("records")


def _text_id(article: str) -> str:
    """An id for an article that has none, from its opening letters: the workbooks' copies differ slightly."""
    return "sha1-" + short_hash(re.sub("[^a-z0-9]", "", article.lower())[:100], 16)


def factcc(path: Path) -> list[Row]:
    rows = []
    with tarfile.open(path) as archive:
        members = {PurePosixPath(member.name).parts[-2:]: member for member in archive}
        for split, folder in zip(SPLITS, ("val", "test"), strict=True):
            for entry in map(json.loads, archive.extractfile(members[folder, "data-dev.jsonl"]) or ()):
                doc_id = PurePosixPath(entry["filepath"]).stem
                rows.append(pair(split, "cnndm", None, doc_id, entry["claim"], entry["label"] == "CORRECT"))
    return rows


def summeval(path: Path) -> list[Row]:
    """Positive when most experts gave consistency 5 of 5. Each row takes the place that it had in SummaC's file."""
    entries = {(entry["id"].rpartition("-")[2], entry["model_id"]): entry for entry in json_lines(path)}
    return [
        _summeval_row(article * SUMMEVAL_LINES_AN_ARTICLE + slot, doc_id, entries[doc_id, system])
        for article, doc_id in enumerate(id_lists()["summeval"])
        for slot, system in enumerate(SUMMEVAL_SYSTEMS)
        if (doc_id, system) in entries
    ]


def _summeval_row(line: int, doc_id: str, entry: Row) -> Row:
    scores = [expert["consistency"] for expert in entry["expert_annotations"]]
    raters = [{"rater": f"e{slot}", "label": int(score == 5), "score": score} for slot, score in enumerate(scores)]
    consistent = 2 * scores.count(5) > len(scores)
    return pair(
        alternate(line),
        "cnndm",
        entry["model_id"],
        doc_id,
        entry["decoded"],
        consistent,
        raters=raters,
        number=line // 2,
    )


def frank(path: Path) -> list[Row]:
    """Positive when every sentence has two "no error" votes. The file holds its own articles."""
    entries = {(entry["hash"], entry["model_name"]): entry for entry in json.loads(path.read_bytes())}
    return [
        _frank_row(split, entries[doc_id, system])
        for split in SPLITS
        for doc_id in id_lists()[f"frank/{split}"]
        for system in FRANK_SYSTEMS
        if (doc_id, system) in entries
    ]


def _frank_row(split: str, entry: Row) -> Row:
    origin = "xsum" if len(entry["hash"]) < 40 else "cnndm"  # a BBC number or a SHA-1
    sentences = entry["summary_sentences_annotations"]
    consistent = all(sum("NoE" in errors for errors in votes.values()) >= 2 for votes in sentences)
    return pair(
        split, origin, entry["model_name"], entry["hash"], entry["summary"], consistent, document=entry["article"]
    )
