"""From the published formats of the sets with LLMs' summaries, and of those that cover trains on, to labelled rows."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from capelab.data.fetch.rows import Row, id_lists, json_lines, pair, short_hash


def _responses(entry: Row, split: str, origin: str, document: str) -> Iterator[Row]:
    """A response is consistent if its annotators marked no span."""
    for response in entry["responses"]:
        marked = sorted({(label["start"], label["end"]) for label in response["labels"]})
        spans = [{"start": start, "end": end} for start, end in marked]
        doc_id, summary = str(entry["source_id"]), response["response"]
        yield pair(split, origin, response["model"], doc_id, summary, not spans, document=document, spans=spans)


def ragtruth(path: Path) -> list[Row]:
    """The file does not say which articles are from RAGTruth's training split. Those are the validation rows."""
    rows: list[Row] = []
    for entry in json_lines(path):
        split = "validation" if str(entry["source_id"]) in id_lists()["ragtruth/validation"] else "test"
        rows += _responses(entry, split, "news", entry["source"])
    return [row | {"id": f"ragtruth-{row['doc_id']}-{row['system']}"} for row in rows]


def ragtruth_answers(path: Path) -> list[Row]:
    return [row for entry in json_lines(path) for row in _responses(entry, "train", "qa", entry["source"]["passages"])]


def ragtruth_descriptions(path: Path) -> list[Row]:
    """Each source is a business's record, which becomes a sentence for each field."""
    return [
        row
        for entry in json_lines(path)
        for row in _responses(entry, "train", "business", "\n".join(_fields("The business", entry["source"])))
    ]


def _fields(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(key.replace("_", " "), inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(name, inner)
    elif value is not None:
        yield value if name == "review text" else f"The {name} is {value}."


def tofueval(split: str, path: Path) -> list[Row]:
    """The file has a line for each sentence. A summary is consistent if all of its sentences are."""
    summaries = defaultdict(list)
    with path.open(encoding="utf-8", newline="") as file:
        for line in csv.DictReader(file):
            if split == "test" or line["doc_id"] in id_lists()["tofueval/validation"]:
                summaries[line["doc_id"], line["topic"], line["model_name"]].append(line)
    rows = []
    for (doc_id, topic, system), lines in summaries.items():
        summary, spans = "", []
        for line in sorted(lines, key=lambda line: int(line["sent_idx"])):
            summary = f"{summary} {line['summ_sent']}".strip()
            if line["sent_label"] != "yes":
                spans.append({"start": len(summary) - len(line["summ_sent"].strip()), "end": len(summary)})
        id_ = f"tofueval-{doc_id}-{short_hash(topic, 6)}-{system}"
        rows.append(pair(split, "meetingbank", system, doc_id, summary, not spans, spans=spans, id=id_))
    return rows


def summedits(domain: str, path: Path) -> list[Row]:
    rows = []
    for number, entry in enumerate(json.loads(path.read_bytes())):
        split = "validation" if entry["split"] == "evaluation" else "test"
        system = "seed" if entry["id"].endswith("_og") else "gpt-3.5-turbo-edit"
        more = {"document": entry["doc"], "id": f"summedits-{domain}-{number}"}
        rows.append(pair(split, domain, system, short_hash(entry["doc"], 12), entry["summary"], entry["label"], **more))
    return rows


def defacto(path: Path) -> list[Row]:
    """PEGASUS's summary of each article and, where that has an error, a person's correction of it."""
    rows = []
    for entry in json_lines(path):
        doc_id, article = short_hash(entry["article"], 12), entry["article"]
        rows.append(
            pair("train", "xsum", "pegasus", doc_id, entry["candidate"], not entry["has_error"], document=article)
        )
        if entry["has_error"]:
            rows.append(
                pair("train", "xsum", "corrected", doc_id, entry["feedback"]["summary"], True, document=article)
            )
    return rows
