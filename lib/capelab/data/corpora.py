"""A named corpus, split and cut to size."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.memo import Memo
from capelab.common.sections import Count, Section
from capelab.common.stats import shuffled
from capelab.common.tables import SUFFIXES, suffix_of
from capelab.data import news, own
from capelab.data.samples import SAMPLES, needs_data_folder, read_sample
from capelab.data.splits import article_key, drop_repeats, split_by_article

TITLES = {"news-articles": "News Articles", "xsum": "XSum", "cnndm": "CNN/DailyMail"}
SPLITS = ("train", "validation", "test")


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
    """Each split is in a seeded order, except that a whole split from the Hub keeps its own, and stays on disk.

    Without `references`, the corpus needs no summaries, and any that it has are left unread.
    """
    names = {"document": settings.document, "id": settings.id} | ({"summary": settings.summary} if references else {})
    sizes = {name: getattr(settings, name) for name in SPLITS}
    if (pairs := _read_local(settings.name, names, data_dir, downloads, memo)) is None:
        left_out: dict[str, int] = {}
        splits = own.read_hub(settings.name, settings.config, names, sizes, seed)
        splits = {name: rows if references else rows.assign(summary="") for name, rows in splits.items()}
    else:
        pairs, left_out = _usable(pairs if references else pairs.assign(summary=""), references)
        splits = {str(name): rows for name, rows in shuffled(pairs, seed).groupby("split")}
    if "train" not in splits:
        raise StudyError(f"{settings.name} has no usable training pairs.")
    if lacking := [name for name in SPLITS if name not in splits]:
        if unsized := [name for name in lacking if not sizes[name]]:
            raise StudyError(f"The corpus has no {unsized[0]} split, so corpus.{unsized[0]} must be a number.")
        validation, test = (sizes[name] if name in lacking else 0 for name in SPLITS[1:])
        carved = split_by_article(splits["train"], validation, test, seed)
        splits |= {str(name): rows for name, rows in carved.groupby("split")}
    kept = {name: splits[name].iloc[: sizes[name]][["id", "split", "document", "summary"]] for name in SPLITS}
    ids = pd.concat(rows["id"] for rows in kept.values())
    if ids.duplicated().any():
        twice = ids[ids.duplicated()].iloc[0]
        raise StudyError(f"Two pairs have the id {twice!r}. Name a column of unique ids in corpus.id, or drop it.")
    return Loaded({name: rows.set_index(rows["id"].rename(None)) for name, rows in kept.items()}, left_out)


def _read_local(name: str, names: own.Names, data_dir: Path | None, downloads: Path, memo: Memo) -> pd.DataFrame | None:
    path = Path(name).expanduser()
    if name == "news-articles":
        (rows,) = memo("reading the corpus", ["news pairs", 1], [news.SHA256], lambda _: [_news_pairs(downloads)], 1)
        return pd.DataFrame(rows).assign(split=None)
    if name in SAMPLES:
        return read_sample(needs_data_folder(TITLES[name], data_dir), name)
    if path.is_dir():
        return own.read_folder(path, names)
    return own.read_file(path, names) if path.exists() or suffix_of(path) in SUFFIXES else None


def _news_pairs(downloads: Path) -> list[dict[str, str]]:
    return drop_repeats(news.make_pairs(news.read_articles(news.download(downloads)))).to_dict("records")


def _usable(pairs: pd.DataFrame, references: bool) -> tuple[pd.DataFrame, dict[str, int]]:
    """Without empty or damaged texts, and with each article in only the last of its splits: test, else validation."""
    has_reference = pairs["summary"].str.strip().ne("") | (not references)
    filled = pairs[pairs["document"].str.strip().ne("") & has_reference].fillna({"split": "train"})
    sound = filled[~(filled["document"] + filled["summary"]).str.contains("\ufffd")]
    rank = sound["split"].map(SPLITS.index)
    kept = sound[rank == rank.groupby(sound["document"].map(article_key)).transform("max")]
    left_out = {
        "the document or the summary is empty": len(pairs) - len(filled),
        "the text has lost characters (it holds U+FFFD)": len(filled) - len(sound),
        "the article is also in a validation or test split": len(sound) - len(kept),
    }
    return kept, {reason: count for reason, count in left_out.items() if count}
