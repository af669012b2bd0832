"""cover: one NLI call for each summary sentence, against the few sentences of the document that cover its words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from capelab.common.errors import StudyError, one_of
from capelab.common.language import is_english_pair
from capelab.detectors.base import OPERATORS, Detector, Pair, as_given, evidence_entry, has_text
from capelab.detectors.cover.document import read_source
from capelab.detectors.cover.head import CoverHead, Signals, ceiling, logistic, signals
from capelab.detectors.cover.inquiry import Inquiry, inquire, inquiries
from capelab.detectors.judgement import (
    CONSISTENT,
    CONTRADICTED,
    INCONSISTENT,
    NOT_ENGLISH,
    NOT_FOUND,
    NOTHING,
    Judgement,
    Sentence,
    verdict_of,
)
from capelab.metrics.entities import Span
from capelab.models.judges.encoders import WordReader
from capelab.models.judges.nli import NLI

THRESHOLD = 0.5


class Finding(NamedTuple):
    """All that is known of one claim."""

    inquiry: Inquiry
    probabilities: np.ndarray  # of entailment, neutral and contradiction
    doubtful: np.ndarray  # for each word, whether it is among the likeliest to be wrong
    signals: Signals
    ceiling: float  # the highest score that it can have
    score: float


class Cover(Detector):
    """A summary's score is that of its weakest sentence, from 0 to 1.

    An `nli` that is a `WordReader` is the head's own model. Without `overlap`, a score is the entailment alone.
    """

    threshold = THRESHOLD

    def __init__(
        self,
        nli: NLI,
        head: CoverHead,
        evidence: int = 3,
        overlap: bool = True,
        over_summary: str = "min",
        english_only: bool = True,
    ) -> None:
        if evidence < 1:
            raise StudyError(f"At least one sentence of evidence must be read, not {evidence}.")
        self.nli, self.head = nli, head
        self.weights = head.claim if isinstance(nli, WordReader) else head.plain
        self._evidence, self._overlap, self._english_only = evidence, overlap, english_only
        self._reduce = OPERATORS[one_of("operator", over_summary, OPERATORS)]

    def explain(self, pairs: Iterable[Pair]) -> list[list[Finding]]:
        """For each pair, a finding for each claim of its summary."""
        given = as_given(pairs)
        found = self._read([inquiries(*pair, self._evidence) if self._can_read(pair) else () for pair in given])
        # A sentence is not to blame for a false one that it only refers to, so it is then read again by itself.
        misled = [
            (number, position)
            for number, findings in enumerate(found)
            for position, finding in enumerate(findings)
            if _fails_with_its_context(finding, findings[:position])
        ]
        alone = [
            inquire(
                found[number][position].inquiry.claim._replace(context=""),
                read_source(given[number][0]),
                self._evidence,
            )
            for number, position in misled
        ]
        for (number, position), finding in zip(misled, self._read([alone])[0], strict=True):
            found[number][position] = finding
        return found

    def judge(self, pairs: Iterable[Pair], threshold: float | None = None) -> list[Judgement]:
        given = as_given(pairs)
        cut = self.checked_threshold(threshold)
        assert cut is not None
        judgements = []
        for (document, summary), findings in zip(given, self.explain(given), strict=True):
            if not findings:
                is_foreign = has_text((document, summary)) and not self._can_read((document, summary))
                judgements.append(Judgement.unknown(summary, NOT_ENGLISH if is_foreign else NOTHING))
                continue
            sentences = tuple(_sentence(finding, summary, cut) for finding in findings)
            score = float(self._reduce([sentence.score for sentence in sentences]))
            verdict = verdict_of(score, cut)
            reason = min(sentences, key=lambda sentence: sentence.score).reason if verdict == INCONSISTENT else ""
            judgements.append(Judgement(summary, score, verdict, reason, sentences))
        return judgements

    def evidence(self, pairs: Iterable[Pair]) -> list[list[dict[str, Any]]]:
        """Each entry also has the sentence's start, end, verdict, reason, and words at fault."""
        return [
            [
                evidence_entry(each.text, each.score, list(each.evidence))
                | {key: getattr(each, key) for key in ("start", "end", "verdict", "reason", "words")}
                for each in judgement.sentences
            ]
            for judgement in self.judge(pairs)
        ]

    def _score(self, pairs: list[Pair]) -> list[float]:
        return [judgement.score for judgement in self.judge(pairs)]

    def _truncated(self, document: str, summary: str) -> bool:
        return bool(self.nli.too_long([each.call for each in inquiries(document, summary, self._evidence)]).any())

    def _can_read(self, pair: Pair) -> bool:
        return has_text(pair) and (not self._english_only or is_english_pair(*pair))

    def _read(self, groups: Sequence[Sequence[Inquiry]]) -> list[list[Finding]]:
        calls = [inquiry.call for inquiry in chain.from_iterable(groups)]
        readings = iter(self.nli.probe(calls) if isinstance(self.nli, WordReader) else self.nli(calls))
        return [[self._finding(inquiry, np.asarray(next(readings))) for inquiry in group] for group in groups]

    def _finding(self, inquiry: Inquiry, reading: np.ndarray) -> Finding:
        """A reading is the three probabilities, followed by the head's value for each word if the model has one."""
        probabilities, probed = reading[:3], reading[3:]
        entailment = float(probabilities[0])
        if len(probed):
            word_odds = self.head.word_odds(inquiry, probed[-len(inquiry.lacking) :])  # less the context's words
            weakest = float(word_odds.min())
            doubtful = word_odds <= max(weakest + 0.3, min(0, weakest + 1.5))
        else:
            weakest = 0.0
            doubtful = inquiry.lacking
        if inquiry.wrong_value.any():
            doubtful = inquiry.wrong_value
        found = signals(inquiry, probabilities, weakest)
        weighed = logistic(float(np.dot([*found, 1], self.weights))) if self.nli.has_contradiction else entailment
        highest = ceiling(inquiry, probabilities)
        score = min(weighed, highest) if self._overlap else entailment
        return Finding(inquiry, probabilities, doubtful, found, highest, score)


def _fails_with_its_context(finding: Finding, earlier: list[Finding]) -> bool:
    context = finding.inquiry.claim.context.rstrip(".")
    failed = {each.inquiry.claim.text.rstrip(".") for each in earlier if each.score <= THRESHOLD}
    return finding.score <= THRESHOLD and context in failed


def _sentence(finding: Finding, summary: str, threshold: float) -> Sentence:
    claim = finding.inquiry.claim
    verdict = verdict_of(finding.score, threshold)
    reason, faults = "", []
    if verdict != CONSISTENT:
        is_contradicted = finding.inquiry.wrong_value.any() or finding.probabilities[2] > 0.5
        reason = CONTRADICTED if is_contradicted else NOT_FOUND
        faults = _joined(compress(claim.places(summary), finding.doubtful), summary)
    text = summary[claim.start : claim.end]
    evidence = tuple(finding.inquiry.evidence)
    return Sentence(text, claim.start, claim.end, finding.score, verdict, reason, tuple(faults), evidence)


def _joined(places: Iterable[Span], summary: str) -> list[Span]:
    """Neighbouring words as one span."""
    spans: list[Span] = []
    for start, end in sorted(places):
        if spans and summary[spans[-1][1] : start] in ("", " ", "-", "'", "’", ":"):
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans
