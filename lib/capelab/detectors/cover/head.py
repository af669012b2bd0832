"""cover's trained head: from the NLI model's reading of a claim, and its overlap, to the claim's score."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from capelab.detectors.cover.inquiry import Inquiry
from capelab.detectors.fitted import Fitted

_WRONG_VALUE = 0.05
_UNSUPPORTED, _UNSUPPORTED_SCORE = 0.01, 0.45
_TEMPER = 0.3  # NLI models are too sure of a contradiction, so the ceiling that one sets is this share of its log-odds


class Signals(NamedTuple):
    """What a claim's score is a weighted sum of."""

    entailment: float  # as log-odds
    no_contradiction: float  # as a logarithm
    words_found: float
    bigrams_found: float
    lacks_a_name: float
    weakest_word: float  # the log-odds that the likeliest wrong word is right


@dataclass(frozen=True)
class CoverHead(Fitted):
    """Each list of weights ends with its bias. All but `plain` suit only the NLI model that they were fitted with."""

    nli_model: str
    vector: list[float]  # of a word's vector in the model; this one has no bias
    word: list[float]  # of `Inquiry.word_flags`
    claim: list[float]  # of the `Signals`
    plain: list[float]  # of the `Signals` with another NLI model, whose word vectors mean nothing to this head

    def word_odds(self, inquiry: Inquiry, probed: np.ndarray) -> np.ndarray:
        """The log-odds that each word is right. `probed` is each word's vector times `self.vector`."""
        return probed + inquiry.word_flags @ self.word[:-1] + self.word[-1]


def signals(inquiry: Inquiry, probabilities: np.ndarray, weakest_word: float) -> Signals:
    entailment, _, contradiction = np.clip(probabilities, 1e-4, 1 - 1e-4).tolist()
    overlap = inquiry.words_found, inquiry.bigrams_found, float(inquiry.lacking_name.any())
    return Signals(_log_odds(entailment), math.log(1 - contradiction), *overlap, weakest_word)


def ceiling(inquiry: Inquiry, probabilities: np.ndarray) -> float:
    """The highest score that a claim can have. Each limit fails it, whatever words it shares with the document."""
    entailment, _, contradiction = probabilities.tolist()
    limits = [1.0]
    if contradiction > 0.5:
        limits.append(logistic(-_TEMPER * _log_odds(contradiction)))
    if inquiry.wrong_value.any():
        limits.append(_WRONG_VALUE)
    # It adds words of its own, and the model finds no support, though it was shown all the others.
    if entailment < _UNSUPPORTED and inquiry.lacking.any() and not inquiry.elsewhere.any():
        limits.append(_UNSUPPORTED_SCORE)
    return min(limits)


def logistic(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


def _log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-6), 1 - 1e-6)
    return math.log(probability / (1 - probability))
