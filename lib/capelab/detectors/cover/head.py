"""cover's trained head: from the NLI models' readings of a claim, and its overlap, to the claim's score."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from capelab.detectors.cover.finding import Finding
from capelab.detectors.fitted import Fitted

THRESHOLD = 0.5
_WRONG_VALUE = 0.05
_UNSUPPORTED, _UNSUPPORTED_SCORE = 0.01, 0.45
_SURE = 0.99
_TEMPER = 0.3  # NLI models are too sure of a contradiction, so the ceiling that one sets is this share of its log-odds


@dataclass(frozen=True)
class CoverHead(Fitted):
    """Each list of weights ends with its bias. All but `plain` suit only the NLI model that they were fitted with."""

    nli_model: str
    vector: list[float]  # of a word's vector in the model; this one has no bias
    word: list[float]  # of `Finding.word_flags`
    claim: list[float]  # of the signals of this reading and of any before it
    plain: list[float]  # of the signals with another NLI model, whose word vectors mean nothing to this head
    second: CoverHead | None = None  # for a second reading, by a larger model

    def read(self, finding: Finding, reading: np.ndarray) -> Finding:
        """The finding after one more reading: three probabilities, then any words' vectors times `self.vector`."""
        probabilities, probed = reading[:3], reading[3:][-len(finding.lacking) :]  # less the context's words
        weakest, doubtful = 0.0, finding.lacking
        if len(probed):
            word_odds = probed + finding.word_flags @ self.word[:-1] + self.word[-1]  # that each word is right
            weakest = float(word_odds.min())
            doubtful = word_odds <= max(weakest + 0.3, min(0, weakest + 1.5))
        found, weights = signals(finding, probabilities, weakest), self.claim if len(probed) else self.plain
        score = logistic(float(np.dot([*found.values(), 1], weights)))
        if finding.passes and probabilities[0] > _SURE:  # a paraphrase of which the larger model is sure just passes
            score = max(score, THRESHOLD + score / 10)
        ceiling = _ceiling(finding, probabilities)
        return replace(
            finding,
            passes=finding.passes + 1,
            probabilities=probabilities.tolist(),
            doubtful=finding.doubtful if finding.score <= THRESHOLD else doubtful.tolist(),  # as when it first failed
            signals=found,
            weights=weights,
            ceiling=ceiling,
            score=min(score, ceiling),
        )


def signals(finding: Finding, probabilities: np.ndarray, weakest_word: float) -> dict[str, float]:
    """What a claim's score is a weighted sum of, once one more reading has given these values."""
    entailment, _, contradiction = np.clip(probabilities, 1e-4, 1 - 1e-4).tolist()
    read = {"entailment": log_odds(entailment), "no_contradiction": math.log(1 - contradiction)}
    if finding.signals:
        return finding.signals | {f"second_{name}": value for name, value in (read | {"word": weakest_word}).items()}
    words_found, bigrams_found = finding.source.overlap(finding.claim.text)
    overlap = {"words_found": words_found, "bigrams_found": bigrams_found}
    return read | overlap | {"lacks_a_name": float(finding.lacking_name.any()), "weakest_word": weakest_word}


def _ceiling(finding: Finding, probabilities: np.ndarray) -> float:
    """The highest score that a claim can have. Each limit fails it, whatever words it shares with the document."""
    entailment, _, contradiction = probabilities.tolist()
    limits = [1.0]
    if contradiction > 0.5:
        limits.append(logistic(-_TEMPER * log_odds(contradiction)))
    if finding.wrong_value.any():
        limits.append(_WRONG_VALUE)
    # It adds words of its own, and the model finds no support, though it was shown all the others.
    if entailment < _UNSUPPORTED and finding.lacking.any() and not finding.elsewhere.any():
        limits.append(_UNSUPPORTED_SCORE)
    return min(limits)


def logistic(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


def log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-6), 1 - 1e-6)
    return math.log(probability / (1 - probability))
