"""A named corpus, split and cut to size."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.memo import Memo
from capelab.common.sections import Count, Section
from capelab.common.stats import shuffled
from capelab.common.tables import SUFFIXES, Roles, suffix_of
from capelab.common.text import MAX_CHARACTERS
from capelab.data import news, own
from capelab.data.samples import SAMPLES, SPLITS, needs_data_folder, read_sample
from capelab.data.splits import article_key, split_by_article

TITLES = {"news-articles": "News Articles", "xsum": "XSum", "cnndm": "CNN/DailyMail"}


class Corpus(Section):
    """Where the pairs come from, and how many of each split to use."""

    name: str = "news-articles"
    config: str | None = None
    document: str | None = None
    summary: str | None = None
    id: str | None = None
    train: Count | None = None
    validation: Count | None = 80
    test: Count | None = 250
    predictions: str | None = None

    @property
    def title(self) -> str:
        return TITLES.get(self.name, Path(self.name).name)


class Loaded(NamedTuple):
    splits: dict[str, pd.DataFrame]  # columns id, split, document and summary, indexed by id
    left_out: dict[str, int]  # how many rows, for each reason

    @property
    def omissions(self) -> str:
        return " ".join(f"{count:,} rows are left out because {why}." for why, count in self.left_out.items())

    def sizes(self) -> pd.DataFrame:
        """Each split's number of pairs, and the median length in words of up to 5,000 of its texts."""
        sizes = {}
        for name, rows in self.splits.items():
            lengths = rows[["document", "summary"]].head(5000).map(lambda text: len(text.split()))
            sizes[name] = {"pairs": len(rows), **lengths.median()}
        return pd.DataFrame(sizes).T.astype(int)


def load_corpus(
    settings: Corpus, seed: int, data_dir: Path | None, downloads: Path, memo: Memo, references: bool = True
) -> Loaded:
    """The three splits, each in a seeded order that does not depend on their sizes, and what was left out.

    Without `references`, the corpus needs no summaries, and any that it has are left unread.
    """
    texts = {"document": settings.document} | ({"summary": settings.summary} if references else {})
    sizes = {name: getattr(settings, name) for name in SPLITS}
    pairs = _read(settings, texts | {"id": settings.id, "split": None}, data_dir, downloads, memo)
    usable, left_out = _usable(pairs, list(texts))
    splits = {str(name): rows for name, rows in shuffled(usable, seed).groupby("split")}
    if "train" not in splits:
        raise StudyError(f"{settings.name} has no usable training pairs. {Loaded(splits, left_out).omissions}".strip())
    if lacking := [name for name in SPLITS if name not in splits]:
        if unsized := [name for name in lacking if not sizes[name]]:
            raise StudyError(f"The corpus has no {unsized[0]} split, so corpus.{unsized[0]} must be a number.")
        validation, test = (sizes[name] if name in lacking else 0 for name in SPLITS[1:])
        carved = split_by_article(splits["train"], validation, test, seed)
        splits |= {str(name): rows for name, rows in carved.groupby("split")}
    kept = {}
    for name in SPLITS:
        rows = splits[name].iloc[: sizes[name]][["id", "split"]].assign(document="", summary="")
        kept[name] = rows.assign(**{column: own.take_texts(pairs[column], rows.index) for column in texts})
    ids = pd.concat(rows["id"] for rows in kept.values())
    if ids.duplicated().any():
        twice = ids[ids.duplicated()].iloc[0]
        raise StudyError(f"Two pairs have the id {twice!r}. Name a column of unique ids in corpus.id, or drop it.")
    return Loaded({name: rows.set_index(rows["id"].rename(None)) for name, rows in kept.items()}, left_out)


def _read(settings: Corpus, names: Roles, data_dir: Path | None, downloads: Path, memo: Memo) -> pd.DataFrame:
    name, path = settings.name, Path(settings.name).expanduser()
    if name == "news-articles":
        (rows,) = memo("reading the corpus", ["news pairs", 1], [news.SHA256], lambda _: [news.pairs(downloads)], 1)
        return pd.DataFrame(rows).assign(split=None)
    if name in SAMPLES:
        return read_sample(needs_data_folder(TITLES[name], data_dir), name)
    if path.is_dir():
        return own.read_folder(path, names)
    if path.exists() or suffix_of(path) in SUFFIXES:
        return own.read_file(path, names)
    return own.read_hub(name, settings.config, names)


def _usable(pairs: pd.DataFrame, columns: list[str]) -> tuple[pd.DataFrame, dict[str, int]]:
    """The id, split and article of each sound pair, by its position; and how many are left out for each reason.

    An article stays in only the last of its splits: test, else validation. Texts are read one at a time, and not kept.
    """
    tidied = ([own.tidy(text) for text in row] for row in zip(*map(pairs.get, columns), strict=True))
    rows = pd.DataFrame([(article_key(texts[0]), _flaw(texts)) for texts in tidied], columns=["article", "flaw"])
    rows = rows.assign(id=pairs["id"].array, split=pairs["split"].fillna("train").array)
    rank = rows.loc[rows["flaw"] == "", "split"].map(SPLITS.index)
    leaked = rank.index[rank < rank.groupby(rows["article"]).transform("max")]
    rows.loc[leaked, "flaw"] = "the article is also in a validation or test split"
    return rows[rows["flaw"] == ""], dict(Counter(filter(None, rows["flaw"])))


def _flaw(texts: list[str]) -> str:
    if not all(texts):
        return "the document or the summary is empty"
    if any(len(text) > MAX_CHARACTERS for text in texts):
        return f"a text has over {MAX_CHARACTERS:,} characters"
    return "the text has lost characters (it holds U+FFFD)" if any("\ufffd" in text for text in texts) else ""
