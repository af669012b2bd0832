"""Filling a data folder with whichever of its files are missing."""

import sys
from collections.abc import Sequence
from pathlib import Path

from capelab.common.errors import StudyError, one_of
from capelab.data.fetch.hub import hub_articles, hub_chats, hub_rows
from capelab.data.fetch.originals import SOURCES, Original, read_original
from capelab.data.fetch.rows import Row, id_lists, numbered, write_rows
from capelab.data.samples import CHAT_FILES, SAMPLES, labelled_file

CORPUS_SPLITS = ("train", "validation", "test")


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
    if name in SOURCES:
        paths = {split: labelled_file(folder, name, split) for split in SOURCES[name][0].splits}
    elif name in SAMPLES:
        paths = {split: folder / name / f"{split}.jsonl.gz" for split in CORPUS_SPLITS}
    else:
        paths = {split: folder / file for split, file in CHAT_FILES.items()}
    if not (missing := [split for split, path in paths.items() if not path.exists()]):
        return
    if name in SOURCES:
        splits = labelled_set(name, SOURCES[name], folder / "originals" / name)
    else:
        splits = corpus_sample(name) if name in SAMPLES else hub_chats()
    for split in missing:
        write_rows(paths[split], splits[split])
        print(f"wrote {paths[split]} ({len(splits[split]):,} rows)", file=sys.stderr)


def corpus_sample(name: str) -> dict[str, list[Row]]:
    """The study's sample of a corpus, by split."""
    ids = {split: id_lists()[f"{name}/{split}"] for split in CORPUS_SPLITS}
    rows = hub_rows(name, (id_ for split_ids in ids.values() for id_ in split_ids))
    return {split: [rows[id_] for id_ in split_ids] for split, split_ids in ids.items()}


def labelled_set(name: str, originals: Sequence[Original], folder: Path) -> dict[str, list[Row]]:
    """A labelled set by split. Articles that its originals do not hold come from the Hub."""
    pairs = [row for original in originals for row in read_original(original, folder)]
    if bare := [row for row in pairs if "document" not in row]:  # those of one set are all from one corpus
        articles = hub_articles(bare[0]["origin"], (row["doc_id"] for row in bare))
        for row in bare:
            row["document"] = articles[row["doc_id"]]
    return {split: numbered(name, split, pairs) for split in originals[0].splits}
