"""The two detectors that need no neural judge."""

from capelab.detectors.base import Detector, Pair
from capelab.detectors.evidence import read_article
from capelab.metrics.entities import entity_words, find_entities, known_words, share_found
from capelab.metrics.wording import bigrams_copied


class Bigrams(Detector):
    """The share of the summary's word pairs that occur in the document; NaN for a one-word summary."""

    def _score(self, pairs: list[Pair]) -> list[float]:
        return [bigrams_copied(summary, document) for document, summary in pairs]


class Entities(Detector):
    """Entity precision, after a lower-cased summary has been given capitals; NaN for a summary with no entity."""

    def _score(self, pairs: list[Pair]) -> list[float]:
        summaries = [" ".join(read_article(document).sentences_of(summary)) for document, summary in pairs]
        named = map(entity_words, summaries, find_entities(summaries))
        return list(map(share_found, named, (known_words(document) for document, _ in pairs)))
