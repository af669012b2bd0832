"""cover: one NLI call for each summary sentence, against the few article sentences that cover its words."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from capelab.common.errors import StudyError, one_of
from capelab.detectors.base import OPERATORS, Detector, Pair, check_pairs, evidence_entry, has_text, regroup
from capelab.detectors.evidence import premises, read_article
from capelab.models.nli import NLI

# Chosen on development rows, whose articles are in no test split. docs/methods.md has the figures.
TEMPERATURE = 2.0
WEIGHTS = (1.0, 1.0, 0.5)  # of entailment, of content words found, and of bigrams found


class Sentence(NamedTuple):
    """One summary sentence as it was read, its score, the NLI model's part in that, and what the model was shown."""

    text: str
    score: float
    entailment: float
    evidence: list[str]


def soften(probability: float) -> float:
    """Divide the log-odds by the temperature. NLI models are too sure, and near 0 and 1 their order still matters."""
    for_it, against_it = probability ** (1 / TEMPERATURE), max(0.0, 1 - probability) ** (1 / TEMPERATURE)
    return for_it / (for_it + against_it)


class Cover(Detector):
    """The mean of the sentences' scores, from 0 to 1. Without `overlap`, a sentence's score is its entailment alone."""

    def __init__(self, nli: NLI, evidence: int = 3, overlap: bool = True, over_summary: str = "mean") -> None:
        if evidence < 1:
            raise StudyError(f"At least one sentence of evidence must be read, not {evidence}.")
        self.nli, self._evidence, self._overlap = nli, evidence, overlap
        self._reduce = OPERATORS[one_of("operator", over_summary, OPERATORS)]

    def explain(self, pairs: Iterable[Pair]) -> list[list[Sentence]]:
        """For each pair, its summary's sentences with their scores and evidence."""
        prepared = [self._prepare(*pair) if has_text(pair) else [] for pair in check_pairs(pairs)]
        calls = [(" ".join(evidence), claim) for claims in prepared for claim, evidence, _ in claims]
        explained = []
        for claims, entailments in zip(prepared, regroup(self.nli(calls)[:, 0], prepared), strict=True):
            rows = zip(claims, entailments.tolist(), strict=True)
            explained.append([Sentence(text, self._blend(e, shares), e, shown) for (text, shown, shares), e in rows])
        return explained

    def evidence(self, pairs: Iterable[Pair]) -> list[list[dict[str, Any]]]:
        return [[evidence_entry(s.text, s.score, s.evidence) for s in summary] for summary in self.explain(pairs)]

    def _prepare(self, document: str, summary: str) -> list[tuple[str, list[str], tuple[float, float]]]:
        article = read_article(document)
        return [(c, article.evidence(c, self._evidence), article.overlap(c)) for c in article.claims(summary)]

    def _blend(self, entailment: float, shares: tuple[float, float]) -> float:
        parts = np.nan_to_num([soften(entailment), *shares], nan=soften(entailment))
        return float(np.average(parts, weights=WEIGHTS)) if self._overlap else entailment

    def _score(self, pairs: list[Pair]) -> list[float]:
        return [float(self._reduce([sentence.score for sentence in summary])) for summary in self.explain(pairs)]

    def _truncated(self, document: str, summary: str) -> bool:
        return bool(self.nli.too_long(premises(document, summary, self._evidence)).any())
