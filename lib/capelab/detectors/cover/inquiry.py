"""One claim set against its document: what the model is to read, and all that can be known without a model."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from capelab.common.text import word_spans
from capelab.detectors.base import Pair
from capelab.detectors.cover.claims import Claim, find_claims
from capelab.detectors.cover.document import Source, read_source
from capelab.detectors.cover.evidence import missing_from, terms
from capelab.metrics.quantities import Quantity, is_rival, quantities, unmatched


class Inquiry(NamedTuple):
    """The arrays have a truth value for each word of the claim."""

    claim: Claim
    evidence: list[str]
    call: Pair  # the premise, and the claim after its context
    words_found: float  # the share of its content words that the document has
    bigrams_found: float
    lacking: np.ndarray  # a content word or a quantity that the document lacks
    lacking_name: np.ndarray  # such a word with a capital or a digit
    elsewhere: np.ndarray  # a content word that the document has, but not in the premise
    wrong_value: np.ndarray  # a quantity that the document lacks, and for which the premise has another

    @property
    def word_flags(self) -> np.ndarray:
        return np.column_stack([self.lacking, self.lacking_name, self.elsewhere]).astype(float)


def inquire(claim: Claim, source: Source, evidence: int) -> Inquiry:
    text = claim.text
    passage = source.passage(text, evidence, claim.context)
    absent = unmatched(text, source.quantities)
    in_premise = quantities(passage.premise)
    wrong = [quantity for quantity in absent if any(is_rival(other, quantity) for other in in_premise)]
    lacking = np.where(_words_in(quantities(text), text), _words_in(absent, text), missing_from(source.rarity, text))
    is_name = [text[start].isdigit() or (start > 0 and text[start].isupper()) for start, _ in word_spans(text)]
    return Inquiry(
        claim,
        passage.evidence,
        (passage.premise, f"{claim.context} {text}".strip()),
        *source.overlap(text),
        lacking=lacking,
        lacking_name=lacking & is_name,
        elsewhere=~lacking & missing_from(terms(passage.premise), text),
        wrong_value=_words_in(wrong, text),
    )


@lru_cache(maxsize=256)
def inquiries(document: str, summary: str, evidence: int) -> tuple[Inquiry, ...]:
    source = read_source(document)
    return tuple(inquire(claim, source, evidence) for claim in find_claims(summary, source))


def _words_in(found: list[Quantity], text: str) -> np.ndarray:
    """For each word of the text, whether it is part of one of these quantities."""
    return np.array([any(each.start < end and start < each.end for each in found) for start, end in word_spans(text)])
