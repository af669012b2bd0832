"""The rows that converters produce, and how they are numbered and stored."""

import gzip
import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from capelab.common.files import replacing

Row = dict[str, Any]

SPLITS = ("validation", "test")


@cache
def id_lists() -> dict[str, list[str]]:
    """The article ids that fix which rows the study uses, and in what order, by names such as `xsum/test`."""
    return json.loads(gzip.decompress(Path(__file__).with_name("ids.json.gz").read_bytes()))


def json_lines(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def short_hash(text: str, size: int) -> str:
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()[:size]


def pair(split: str, origin: str, system: str | None, doc_id: str, summary: str, consistent: bool, **more: Any) -> Row:
    """A labelled summary. `more` may hold its `document`, and the `number` in its id where that is not its position."""
    label = int(consistent)
    return dict(split=split, origin=origin, system=system, doc_id=doc_id, summary=summary, label=label, **more)


def alternate(position: int) -> str:
    """SummaC's split for a set that has none of its own: even positions are validation."""
    return SPLITS[position % 2]


def numbered(dataset: str, split: str, pairs: Iterable[Row]) -> list[Row]:
    """One split's rows with their ids, in id order. A row that has an id keeps it."""
    prefix = f"{dataset}-{'val' if split == 'validation' else split}"
    by_number = {}
    for position, row in enumerate(row for row in pairs if row["split"] == split):
        fields = dict(row)
        number = fields.pop("number", position)
        by_number[number] = {"id": f"{prefix}-{number:04d}", "dataset": dataset, **fields}
    return [by_number[number] for number in sorted(by_number)]


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    """Write gzipped JSON lines atomically. The same rows give the same bytes."""
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(lines.encode(), compresslevel=6, mtime=0))
