"""Looking up articles, transcripts and chats on the Hugging Face Hub."""

from collections.abc import Iterable
from typing import Any

from capelab.common.errors import StudyError
from capelab.data.fetch.originals import describe
from capelab.data.fetch.rows import Row
from capelab.data.samples import SAMPLES

# Each corpus's repository, its configuration, and its columns: the id, the document and any summary.
ON_HUB = {
    "xsum": ("EdinburghNLP/xsum", None, ["id", *SAMPLES["xsum"]]),
    "cnndm": ("abisee/cnn_dailymail", "3.0.0", ["id", *SAMPLES["cnndm"]]),
    "meetingbank": ("lytang/MeetingBank-transcript", None, ["meeting_id", "source"]),
    "samsum": ("knkarthick/samsum", None, ["id", "dialogue", "summary"]),
}


def _splits(name: str) -> dict[str, Any]:
    import datasets

    repository, config, columns = ON_HUB[name]
    try:
        return datasets.load_dataset(repository, config).select_columns(columns)
    except Exception as error:  # datasets, huggingface_hub and their HTTP client share no base class
        raise StudyError(f"{repository} could not be loaded from the Hub ({describe(error)})") from error


def hub_rows(name: str, ids: Iterable[str]) -> dict[str, Row]:
    """A corpus's rows by id, each from whichever `official_split` holds it."""
    repository, _, (key, *_) = ON_HUB[name]
    wanted = set(ids)
    found: dict[str, Row] = {}
    for split, table in _splits(name).items():
        positions = [position for position, id_ in enumerate(table[key][:]) if id_ in wanted]
        found |= {row[key]: row | {"official_split": split} for row in table.select(positions)}
    if absent := sorted(wanted - found.keys()):
        raise StudyError(f"{repository} lacks {len(absent)} of the articles, such as {absent[0]}")
    return found


def hub_articles(name: str, ids: Iterable[str]) -> dict[str, str]:
    """A corpus's documents by id."""
    _, _, (_, document, *_) = ON_HUB[name]
    return {id_: row[document] for id_, row in hub_rows(name, ids).items()}


def hub_chats() -> dict[str, list[Row]]:
    """SAMSum by split, less any row with no chat."""
    tables = {split: table.rename_column("dialogue", "document") for split, table in _splits("samsum").items()}
    return {split: [row for row in table if row["document"]] for split, table in tables.items()}
