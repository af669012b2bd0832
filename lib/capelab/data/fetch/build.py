"""Filling a data folder with whichever of its files are missing."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from capelab.common.errors import StudyError
from capelab.data.fetch.hub import Hub
from capelab.data.fetch.ids import id_lists
from capelab.data.fetch.originals import Original, read_original
from capelab.data.fetch.rows import SPLITS, Row, numbered, write_rows
from capelab.data.fetch.sources import SOURCES
from capelab.data.samples import CHAT_FILES

CORPUS_SPLITS = ("train", *SPLITS)


def fetch(folder: Path, *, sources: Mapping[str, Sequence[Original]] = SOURCES, hub: Hub | None = None) -> list[Path]:
    """Build the corpus samples and labelled sets that `folder` lacks, and return the files written.

    Every part is tried. If any fails, the others are kept and one StudyError names each failure and its cause.
    """
    folder, hub = Path(folder), hub or Hub()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StudyError(f"{folder} cannot be used as a data folder ({error.strerror})") from error

    parts: dict[str, tuple[dict[str, Path], Callable[[], dict[str, list[Row]]]]] = {}
    for name in hub.corpora:
        paths = {split: folder / name / f"{split}.jsonl.gz" for split in CORPUS_SPLITS}
        parts[name] = paths, partial(corpus_sample, name, hub)
    parts["samsum"] = {split: folder / file for split, file in CHAT_FILES.items()}, hub.chats
    for name, originals in sources.items():
        paths = {split: folder / "consistency" / f"{name}.{split}.jsonl.gz" for split in originals[0].splits}
        parts[name] = paths, partial(labelled_set, name, originals, folder / "originals" / name, hub)

    written, failures = [], []
    for name, (paths, build) in parts.items():
        try:
            written += _write_missing(paths, build)
        except (StudyError, OSError) as error:
            failures.append(f"- {name}: {error}")
    if failures:
        heading = f"{folder} lacks {len(failures)} of its {len(parts)} parts; fetch again to retry only these:"
        raise StudyError("\n".join([heading, *failures]))
    return written


def _write_missing(paths: Mapping[str, Path], build: Callable[[], dict[str, list[Row]]]) -> list[Path]:
    missing = {split: path for split, path in paths.items() if not path.exists()}
    splits = build() if missing else {}
    for split, path in missing.items():
        write_rows(path, splits[split])
        print(f"wrote {path} ({len(splits[split]):,} rows)", file=sys.stderr)
    return list(missing.values())


def corpus_sample(name: str, hub: Hub) -> dict[str, list[Row]]:
    """The study's sample of a corpus, by split."""
    ids = {split: id_lists()[f"{name}/{split}"] for split in CORPUS_SPLITS}
    rows = hub.rows(name, (id_ for split_ids in ids.values() for id_ in split_ids))
    return {split: [rows[id_] for id_ in split_ids] for split, split_ids in ids.items()}


def labelled_set(name: str, originals: Sequence[Original], folder: Path, hub: Hub) -> dict[str, list[Row]]:
    """A labelled set by split. Articles that its originals do not hold come from the Hub."""
    pairs, failures = [], []
    for original in originals:
        try:
            pairs += read_original(original, folder)
        except StudyError as error:
            failures.append(str(error))
    if failures:
        raise StudyError("\n  ".join(failures))
    for origin in sorted({row["origin"] for row in pairs if "document" not in row}):
        bare = [row for row in pairs if row["origin"] == origin and "document" not in row]
        ids = [row["doc_id"] for row in bare]
        articles = hub.transcripts(ids) if origin == "meetingbank" else hub.articles(origin, ids)
        for row in bare:
            row["document"] = articles[row["doc_id"]]
    return {split: numbered(name, split, pairs) for split in originals[0].splits}
