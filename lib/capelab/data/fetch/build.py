"""Filling a data folder with whichever of its files are missing."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from capelab.common.errors import StudyError, one_of
from capelab.data.fetch.originals import SOURCES, Original, read_original
from capelab.data.fetch.rows import Row, id_lists, numbered, write_rows
from capelab.data.own import load_from_hub
from capelab.data.samples import SAMPLES, SPLITS, data_file

# Each corpus's repository, its configuration, and its columns: the id, the document and any summary.
ON_HUB = {
    "xsum": ("EdinburghNLP/xsum", None, ["id", *SAMPLES["xsum"]]),
    "cnndm": ("abisee/cnn_dailymail", "3.0.0", ["id", *SAMPLES["cnndm"]]),
    "meetingbank": ("lytang/MeetingBank-transcript", None, ["meeting_id", "source"]),
    "samsum": ("knkarthick/samsum", None, ["id", "dialogue", "summary"]),
}


def fetch(folder: Path, only: Sequence[str] = ()) -> dict[str, str]:
    """Build the corpora and labelled sets that `folder` lacks, or `only` these. Return why any could not be built."""
    parts = [*SAMPLES, "samsum", *SOURCES]
    chosen = [one_of("data set", name, parts) for name in only] or parts
    folder.mkdir(parents=True, exist_ok=True)
    failures = {}
    for name in chosen:
        try:
            _write_missing(name, folder)
        except (StudyError, OSError) as error:
            failures[name] = str(error)
    return failures


def _write_missing(name: str, folder: Path) -> None:
    splits = SOURCES[name][0].splits if name in SOURCES else SPLITS if name in SAMPLES else ("train", "test")
    if missing := {split: path for split in splits if not (path := data_file(folder, name, split)).exists()}:
        built = labelled_set(name, SOURCES[name], folder / "originals" / name) if name in SOURCES else _corpus(name)
        for split, path in missing.items():
            write_rows(path, built[split])
            print(f"wrote {path} ({len(built[split]):,} rows)", file=sys.stderr)


def _corpus(name: str) -> dict[str, list[Row]]:
    """By split: the study's sample of a corpus, or all of SAMSum but any row with no chat."""
    if name in SAMPLES:
        ids = {split: id_lists()[f"{name}/{split}"] for split in SPLITS}
        rows = hub_rows(name, (id_ for split_ids in ids.values() for id_ in split_ids))
        return {split: [rows[id_] for id_ in split_ids] for split, split_ids in ids.items()}
    repository, config, columns = ON_HUB[name]
    chats = load_from_hub(repository, config, repository, columns).rename_column("dialogue", "document")
    return {split: [row for row in table if row["document"]] for split, table in chats.items()}


def hub_rows(name: str, ids: Iterable[str]) -> dict[str, Row]:
    """A corpus's rows by id, each from whichever `official_split` holds it."""
    repository, config, columns = ON_HUB[name]
    key, wanted = columns[0], set(ids)
    found: dict[str, Row] = {}
    for split, table in load_from_hub(repository, config, repository, columns).items():
        positions = [position for position, id_ in enumerate(table[key][:]) if id_ in wanted]
        found |= {row[key]: row | {"official_split": split} for row in table.select(positions)}
    if absent := sorted(wanted - found.keys()):
        raise StudyError(f"{repository} lacks {len(absent)} of the articles, such as {absent[0]}")
    return found


def labelled_set(name: str, originals: Sequence[Original], folder: Path) -> dict[str, list[Row]]:
    """A labelled set by split. Articles that its originals do not hold come from the Hub."""
    pairs = [row for original in originals for row in read_original(original, folder)]
    if bare := [row for row in pairs if "document" not in row]:  # those of one set are all from one corpus
        _, _, (_, document, *_) = ON_HUB[origin := bare[0]["origin"]]
        articles = hub_rows(origin, (row["doc_id"] for row in bare))
        for row in bare:
            row["document"] = articles[row["doc_id"]][document]
    return {split: numbered(name, split, pairs) for split in originals[0].splits}
