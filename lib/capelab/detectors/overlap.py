"""The two detectors that need no neural judge."""

from capelab.detectors.base import Detector, Pair
from capelab.detectors.evidence import read_article
from capelab.metrics.measures import Measures
from capelab.metrics.wording import bigrams_copied


class Bigrams(Detector):
    """The share of the summary's word pairs that occur in the document; NaN for a one-word summary."""

    def _score(self, pairs: list[Pair]) -> list[float]:
        return [bigrams_copied(summary, document) for document, summary in pairs]


class Entities(Detector):
    """Entity precision, after a lower-cased summary has been given capitals; NaN for a summary with no entity."""

    def _score(self, pairs: list[Pair]) -> list[float]:
        summaries = [" ".join(read_article(document).sentences_of(summary)) for document, summary in pairs]
        return Measures().entity_precision(summaries, (document for document, _ in pairs))
