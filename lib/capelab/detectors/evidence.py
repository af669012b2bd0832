"""Finding the few sentences of an article that a claim draws on."""

import math
from collections import Counter
from collections.abc import Callable, Container, Iterator
from functools import cache, lru_cache
from itertools import chain, pairwise

from capelab.common.text import cached_by_size, sentences, word_spans, words
from capelab.detectors.tidying import recase, tidy, usual_spellings
from capelab.metrics.entities import share_found, stop_words

MAX_WORDS = 80  # a longer sentence, such as an unpunctuated list, is read in overlapping windows


@cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer

    return lru_cache(maxsize=100_000)(PorterStemmer().stem)


def _stems(text: str) -> list[str]:
    return list(map(_stemmer(), words(text)))


def _bigrams(stems: list[str]) -> set[str]:
    return {f"{first} {second}" for first, second in pairwise(stems)}


def terms(text: str) -> set[str]:
    """The stemmed words of a text, and its pairs of them."""
    stems = _stems(text)
    return {*stems, *_bigrams(stems)}


def content_stems(text: str) -> set[str]:
    """The stems of its words that are not stop words, or of all its words if there are no others."""
    return {_stemmer()(word) for word in words(text) if word not in stop_words()} or set(_stems(text))


def missing_from(known: Container[str], text: str) -> list[bool]:
    """For each word of the text, whether it is a content word whose stem is not among those known."""
    lowered = [text[start:end].lower() for start, end in word_spans(text)]
    return [word not in stop_words() and _stemmer()(word) not in known for word in lowered]


def _windows(sentence: str, step: int) -> Iterator[str]:
    tokens = sentence.split()
    for start in range(0, max(1, len(tokens) - MAX_WORDS + step), step):
        yield " ".join(tokens[start : start + MAX_WORDS])


class Index:
    """Sentences, indexed by their stemmed words and bigrams."""

    def __init__(self, found: list[str]) -> None:
        self.sentences = found
        self.terms = [terms(sentence) for sentence in found]
        counts = Counter(chain.from_iterable(self.terms))
        self.rarity = {term: math.log(1 + len(found) / count) for term, count in counts.items()}

    def shared(self, wanted: set[str]) -> list[float]:
        """The weight of these terms in each sentence. Rare ones weigh more."""
        return [math.fsum(self.rarity[term] for term in wanted & own) for own in self.terms]

    def covering(self, wanted: set[str], limit: int) -> list[int]:
        """The positions of up to `limit` sentences, each the first to add the most of the terms not yet covered."""
        uncovered = wanted & self.rarity.keys()
        chosen: list[int] = []
        while uncovered and len(chosen) < limit:
            gains = self.shared(uncovered)
            chosen.append(gains.index(max(gains)))
            uncovered -= self.terms[chosen[-1]]
        return chosen

    def overlap(self, claim: str) -> tuple[float, float]:
        """The shares of the claim's content words, and of its bigrams, that occur anywhere in the article."""
        content = content_stems(claim)
        bigrams = _bigrams(_stems(claim)) or content
        return share_found(content, content & self.rarity.keys()), share_found(bigrams, bigrams & self.rarity.keys())


class Article(Index):
    """A document as the papers' detectors read it: in plain sentences, of which none is passed over."""

    def __init__(self, document: str) -> None:
        text = tidy(document)
        self.spellings = usual_spellings(text)
        super().__init__([window for sentence in sentences(text) for window in _windows(sentence, MAX_WORDS // 2)])

    def sentences_of(self, summary: str) -> list[str]:
        """The summary's sentences, tidied. A scrap of under three words joins the one before it, or else the next."""
        found: list[str] = []
        for sentence in sentences(recase(tidy(summary), self.spellings)):
            if found and min(len(words(sentence)), len(words(found[-1]))) < 3:
                found[-1] += f" {sentence}"
            else:
                found.append(sentence)
        return [window for sentence in found for window in _windows(sentence, MAX_WORDS)]

    def evidence(self, claim: str, limit: int) -> list[str]:
        """The sentences that cover the claim, in the article's order. With nothing in common, it is the first one."""
        return [self.sentences[position] for position in sorted(self.covering(terms(claim), limit) or [0])]


@cached_by_size
def read_article(document: str) -> Article:
    """Neighbouring rows often share their article."""
    return Article(document)


def premises(document: str, summary: str, limit: int) -> list[tuple[str, str]]:
    """An (evidence, claim) pair for each sentence of the summary."""
    article = read_article(document)
    return [(" ".join(article.evidence(claim, limit)), claim) for claim in article.sentences_of(summary)]
