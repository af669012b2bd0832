"""Looking up articles and transcripts by id on the Hugging Face Hub."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from capelab.common.errors import StudyError
from capelab.data.fetch.originals import describe
from capelab.data.fetch.rows import Row


@dataclass(frozen=True)
class HubCorpus:
    repository: str
    config: str | None
    article_field: str
    summary_field: str
    sizes: Mapping[str, int]


CORPORA = {
    "xsum": HubCorpus(
        "EdinburghNLP/xsum", None, "document", "summary", {"train": 204_045, "validation": 11_332, "test": 11_334}
    ),
    "cnndm": HubCorpus(
        "abisee/cnn_dailymail",
        "3.0.0",
        "article",
        "highlights",
        {"train": 287_113, "validation": 13_368, "test": 11_490},
    ),
}

MEETINGS, CHATS = "lytang/MeetingBank-transcript", "knkarthick/samsum"


class Hub:
    """Loads each corpus when it is first needed, and tries only once."""

    def __init__(self, corpora: Mapping[str, HubCorpus] = CORPORA) -> None:
        self.corpora = corpora
        self._loaded: dict[str, Mapping[str, Any] | StudyError] = {}

    def rows(self, name: str, ids: Iterable[str]) -> dict[str, Row]:
        """The rows with these ids, from whichever official split holds each."""
        corpus, wanted = self.corpora[name], set(ids)
        fields = ("id", corpus.article_field, corpus.summary_field)
        found = {}
        for split, table in self._splits(name).items():
            positions = [position for position, id_ in enumerate(table["id"][:]) if id_ in wanted]
            for row in table.select(positions):
                found[row["id"]] = {**{field: row[field] for field in fields}, "official_split": split}
        if absent := sorted(wanted - found.keys()):
            raise StudyError(f"{corpus.repository} lacks {len(absent)} of the articles, such as {absent[0]}")
        return found

    def articles(self, name: str, ids: Iterable[str]) -> dict[str, str]:
        field = self.corpora[name].article_field
        return {id_: row[field] for id_, row in self.rows(name, ids).items()}

    def transcripts(self, ids: Iterable[str]) -> dict[str, str]:
        """MeetingBank's transcripts of these meetings."""
        tables = _download(MEETINGS, None).values()
        if not all({"meeting_id", "source"} <= set(table.column_names) for table in tables):
            raise StudyError(f"{MEETINGS} lacks the column meeting_id or source")
        found = {id_: text for table in tables for id_, text in zip(table["meeting_id"], table["source"], strict=True)}
        if absent := sorted(set(ids) - found.keys()):
            raise StudyError(f"{MEETINGS} lacks {len(absent)} of the meetings, such as {absent[0]}")
        return found

    def chats(self) -> dict[str, list[Row]]:
        """SAMSum by split, less any row with no chat."""
        fields, tables = {"id": "id", "document": "dialogue", "summary": "summary"}, _download(CHATS, None)
        if not all(set(fields.values()) <= set(table.column_names) for table in tables.values()):
            raise StudyError(f"{CHATS} lacks the column id, dialogue or summary")
        return {
            split: [{ours: row[theirs] for ours, theirs in fields.items()} for row in table if row["dialogue"]]
            for split, table in tables.items()
        }

    def _splits(self, name: str) -> Mapping[str, Any]:
        if name not in self._loaded:
            try:
                self._loaded[name] = _load(self.corpora[name])
            except StudyError as error:
                self._loaded[name] = error
        loaded = self._loaded[name]
        if isinstance(loaded, StudyError):
            raise loaded
        return loaded


def _download(repository: str, config: str | None) -> Mapping[str, Any]:
    import datasets

    try:
        return datasets.load_dataset(repository, config)
    except Exception as error:  # datasets, huggingface_hub and their HTTP client share no base class
        raise StudyError(f"{repository} could not be loaded from the Hub ({describe(error)})") from error


def _load(corpus: HubCorpus) -> Mapping[str, Any]:
    splits = _download(corpus.repository, corpus.config)
    sizes = {str(split): len(table) for split, table in splits.items()}
    if sizes != corpus.sizes:
        raise StudyError(
            f"{corpus.repository} has splits {sizes}, not {dict(corpus.sizes)}; "
            "delete it from the Hugging Face cache and try again"
        )
    return splits
