"""Splitting a corpus so that no article is on two sides."""

import numpy as np
import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.stats import shuffled
from capelab.common.text import words

_PIVOT = 0.8  # the test split, which is the one that users enlarge, has four times the room of the validation split


def article_key(document: str) -> str:
    """What makes two rows the same article: their first 50 words, whatever the case, spacing and punctuation.

    Outlets republish a story with a new ending, so the whole text would miss those copies.
    """
    return " ".join(words(document[:2000])[:50])


def split_by_article(pairs: pd.DataFrame, validation: int, test: int, seed: int) -> pd.DataFrame:
    """Add a `split` column: so many test and validation articles, and the rest for training. No size changes an order.

    The articles stand in a seeded line. The test split grows from its start, and the validation split from its end.
    Training goes outwards from a fixed place between them, so its first pairs are the last that either would take.
    An `article` column, if there is one, stands for the documents.
    """
    keys = pairs["article"] if "article" in pairs else pairs["document"].map(article_key)
    line = shuffled(pairs.assign(article=keys), seed, "article")
    number = line.groupby("article", sort=False).ngroup()
    if (articles := number.nunique()) <= validation + test:
        raise StudyError(
            f"The corpus has {articles} articles, which leaves none to train on after {validation} for validation "
            f"and {test} for test. Lower corpus.validation and corpus.test."
        )
    held_out = [number < test, number >= articles - validation]
    from_pivot = number / articles - _PIVOT
    outwards = np.maximum(-from_pivot / _PIVOT, from_pivot / (1 - _PIVOT))
    order = np.argsort(np.select(held_out, [number, -number], outwards), kind="stable")
    return line.assign(split=np.select(held_out, ["test", "validation"], "train")).iloc[order]
