"""Splitting a corpus so that no article is on two sides."""

import numpy as np
import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.stats import shuffled
from capelab.common.text import words


def article_key(document: str) -> str:
    """What makes two rows the same article: their first 50 words, whatever the case, spacing and punctuation.

    Outlets republish a story with a new ending, so the whole text would miss those copies.
    """
    return " ".join(words(document[:2000])[:50])


def drop_repeats(pairs: pd.DataFrame) -> pd.DataFrame:
    """Keep the first of the rows that share an article or a summary."""
    repeated = pairs["document"].map(article_key).duplicated() | pairs["summary"].map(article_key).duplicated()
    return pairs[~repeated]


def split_by_article(pairs: pd.DataFrame, validation: int, test: int, seed: int) -> pd.DataFrame:
    """Add a `split` column: so many test and validation articles, and the rest for training."""
    ordered = shuffled(pairs.assign(article=pairs["document"].map(article_key)), seed, "article")
    number = ordered.groupby("article", sort=False).ngroup()
    if (articles := number.nunique()) <= validation + test:
        raise StudyError(
            f"The corpus has {articles} articles, which leaves none to train on after {validation} for validation "
            f"and {test} for test. Lower corpus.validation and corpus.test."
        )
    split = np.select([number < test, number < test + validation], ["test", "validation"], "train")
    return ordered.drop(columns="article").assign(split=split).reset_index(drop=True)
