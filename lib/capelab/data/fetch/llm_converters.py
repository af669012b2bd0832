"""From the published formats of the sets with LLMs' summaries, and of those that cover trains on, to labelled rows."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from capelab.data.fetch.rows import Row, id_lists, json_lines, pair, short_hash


def ragtruth(task: str, path: Path) -> list[Row]:
    """The responses to one task: `news`, `qa` or `business`. One is consistent if its annotators marked no span.

    The file of news does not say which articles are from RAGTruth's training split. Those are the validation rows.
    """
    rows = []
    for entry in json_lines(path):
        doc_id, source = str(entry["source_id"]), entry["source"]
        if task == "news":
            split, article = "validation" if doc_id in id_lists()["ragtruth/validation"] else "test", source
        else:
            split, article = "train", source["passages"] if task == "qa" else "\n".join(_fields("The business", source))
        for response in entry["responses"]:
            marked = sorted({(label["start"], label["end"]) for label in response["labels"]})
            more = {"document": article, "spans": [{"start": start, "end": end} for start, end in marked]}
            more |= {"id": f"ragtruth-{doc_id}-{response['model']}"} if task == "news" else {}
            rows.append(pair(split, task, response["model"], doc_id, response["response"], not marked, **more))
    return rows


def _fields(name: str, value: Any) -> Iterator[str]:
    """A business's record, as a sentence for each field."""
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
        doc_id, article = short_hash(entry["article"], 12), {"document": entry["article"]}
        rows.append(pair("train", "xsum", "pegasus", doc_id, entry["candidate"], not entry["has_error"], **article))
        if entry["has_error"]:
            rows.append(pair("train", "xsum", "corrected", doc_id, entry["feedback"]["summary"], True, **article))
    return rows
