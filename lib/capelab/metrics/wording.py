"""A summary's wording: ROUGE against the reference, copying and coverage of the article, and how it opens."""

import math
import re
from functools import cache
from itertools import pairwise
from typing import Any

from capelab.common.text import sentences, words
from capelab.metrics.entities import stop_words

_DESCRIBES = re.compile(
    r"""\W*(?:summary\W+)?th(?:e|is)\ (?:news\ )?(?:article|text|passage|document|summary|chat|conversation|dialogue)\b
    (?!\ (?:states|says|reports|\w+\ that)\b)  # "The article states that" leads to a fact""",
    re.IGNORECASE | re.VERBOSE,
)


@cache
def _scorer() -> Any:
    from rouge_score.rouge_scorer import RougeScorer
    from rouge_score.tokenizers import DefaultTokenizer

    return RougeScorer(["rouge1", "rouge2", "rougeLsum"], tokenizer=DefaultTokenizer(use_stemmer=True))


def rouge(summary: str, reference: str) -> dict[str, float]:
    """Stemmed ROUGE F1. `rougeL` is ROUGE-Lsum, which equals plain ROUGE-L when both texts are one sentence."""
    scores = _scorer().score("\n".join(sentences(reference)), "\n".join(sentences(summary)))
    return {name.removesuffix("sum"): float(score.fmeasure) for name, score in scores.items()}


def words_copied(summary: str, document: str) -> float:
    """The share of the summary's words that occur in the document; NaN if it has none."""
    said, available = words(summary), set(words(document))
    return sum(word in available for word in said) / len(said) if said else math.nan


def bigrams_copied(summary: str, document: str) -> float:
    """The share of the summary's word pairs that occur in the document; NaN for fewer than two words."""
    bigrams = list(pairwise(words(summary)))
    available = set(pairwise(words(document)))
    return sum(bigram in available for bigram in bigrams) / len(bigrams) if bigrams else math.nan


def coverage(summary: str, document: str) -> float:
    """The share of the document's content words, with their repeats, that the summary has. Saying less lowers it."""
    said = set(words(summary))
    content = [word for word in words(document) if word not in stop_words()]
    return sum(word in said for word in content) / len(content) if content else math.nan


def describing(summary: str) -> float:
    """1 if it opens as `The article discusses` does, else 0. Such a summary tends to name topics and state little."""
    return float(bool(_DESCRIBES.match(summary)))
