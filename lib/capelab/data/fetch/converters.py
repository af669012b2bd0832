"""From each set's published format to labelled rows, by SummaC's labelling and split rules."""

import csv
import json
import re
import tarfile
import warnings
import zipfile
from collections import defaultdict
from itertools import product
from pathlib import Path, PurePosixPath
from statistics import mode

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
    reranked = files["val_reranking.json"].items()
    whole = [("validation", "chen18_beam", doc_id, entry) for doc_id, beam in reranked for entry in beam.values()]
    for system in COGENSUMM_TEST_SYSTEMS:
        whole += [("test", system, *item) for item in files[f"test_{system}.json"].items()]
    for split, system, doc_id, entry in whole:
        summary = " ".join(entry["sents"][key]["text"] for key in sorted(entry["sents"], key=int))
        rows.append(pair(split, "cnndm", system, doc_id, summary, entry["label"] != "Incorrect"))
    return rows


def xsumfaith(path: Path) -> list[Row]:
    """The file has a line for each marked span, and a `NULL` line for a rater who marked none."""
    marks = defaultdict(list)
    with path.open(encoding="utf-8", newline="") as file:
        for line in csv.DictReader(file):
            marks[line["bbcid"], line["system"]].append(line)
    rows = []
    for position, ((doc_id, system), lines) in enumerate(marks.items()):
        summary = lines[0]["summary"]
        spans = [_span(summary, line) for line in lines if line["hallucination_type"] != "NULL"]
        objectors = {span["rater"] for span in spans}
        everyone = sorted({line["worker_id"] for line in lines})
        raters = [{"rater": rater, "label": int(rater not in objectors)} for rater in everyone]
        consistent = mode(line["hallucination_type"] for line in lines) == "NULL"  # lines vote; the earliest wins a tie
        rows.append(pair(alternate(position), "xsum", system, doc_id, summary, consistent, raters=raters, spans=spans))
    return rows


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
    rows = []
    for position, line in enumerate(_sheet(path, "Scores per segment")):
        if line["ID"]:
            article, found = line["Source"], errors[line["ID"]]
            # An article has no id, so it gets one from its opening letters: the workbooks' copies differ slightly.
            doc_id = "sha1-" + short_hash(re.sub("[^a-z0-9]", "", article.lower())[:100], 16)
            more = {"document": article, "label_inaccuracy": int(not found & POLYTOPE_INACCURACIES)}
            rows.append(pair(alternate(position), "cnndm", system, doc_id, line["Target"], not found, **more))
    return rows


def _sheet(path: Path, name: str) -> list[Row]:
    with warnings.catch_warnings(action="ignore"):  # about drop-down lists, which are not read
        return pd.read_excel(path, name, engine="openpyxl", dtype=str, na_filter=False).to_dict("records")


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
    rows = []
    for (article, doc_id), (slot, system) in product(enumerate(id_lists()["summeval"]), enumerate(SUMMEVAL_SYSTEMS)):
        if entry := entries.get((doc_id, system)):
            line = article * SUMMEVAL_LINES_AN_ARTICLE + slot
            scores = [expert["consistency"] for expert in entry["expert_annotations"]]
            raters = [{"rater": f"e{n}", "label": int(score == 5), "score": score} for n, score in enumerate(scores)]
            consistent, more = 2 * scores.count(5) > len(scores), {"raters": raters, "number": line // 2}
            rows.append(pair(alternate(line), "cnndm", system, doc_id, entry["decoded"], consistent, **more))
    return rows


def frank(path: Path) -> list[Row]:
    """Positive when every sentence has two "no error" votes. The file holds its own articles."""
    entries = {(entry["hash"], entry["model_name"]): entry for entry in json.loads(path.read_bytes())}
    rows = []
    for split in SPLITS:
        for doc_id, system in product(id_lists()[f"frank/{split}"], FRANK_SYSTEMS):
            if entry := entries.get((doc_id, system)):
                origin = "xsum" if len(doc_id) < 40 else "cnndm"  # a BBC number or a SHA-1
                sentences, article = entry["summary_sentences_annotations"], entry["article"]
                consistent = all(sum("NoE" in errors for errors in votes.values()) >= 2 for votes in sentences)
                rows.append(pair(split, origin, system, doc_id, entry["summary"], consistent, document=article))
    return rows
