"""cover: each claim is read beside the few sentences that cover its words, and the weakest are then read again."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, chain, compress, groupby
from typing import Any

import numpy as np

from capelab.common.errors import one_of
from capelab.common.language import is_english_pair
from capelab.common.text import words
from capelab.detectors.base import OPERATORS, Detector, Pair, as_given, evidence_entry, has_text
from capelab.detectors.cover.claims import not_judged, readable
from capelab.detectors.cover.finding import Finding, examine, findings
from capelab.detectors.cover.head import THRESHOLD, CoverHead
from capelab.detectors.cover.markup import blanked
from capelab.detectors.cover.remarks import clauses
from capelab.detectors.judgement import (
    CONSISTENT,
    CONTRADICTED,
    INCONSISTENT,
    NOT_ENGLISH,
    NOT_FOUND,
    NOTHING,
    REFUSAL,
    Judgement,
    Sentence,
    verdict_of,
)
from capelab.metrics.entities import Span
from capelab.metrics.quantities import CALENDAR, unmatched
from capelab.models.judges.encoders import WordReader
from capelab.models.judges.nli import NLI

Findings = list[list[Finding]]  # a list for each summary

DOUBTED = 0.9  # a claim that scores more than this is not read again
REREAD = 2  # so many of a summary's weakest claims are
AT_ONCE = 1_000_000  # characters of documents; each takes about 50 bytes while its summary is judged


class Cover(Detector):
    """A summary's score is that of its weakest sentence, from 0 to 1.

    An `nli` that is a `WordReader` is the head's own model. `second` gives the model of the head's second reading, and
    is called when a claim first needs it. Without `overlap`, a score is the first reading's entailment alone.
    """

    threshold = THRESHOLD

    def __init__(
        self,
        nli: NLI,
        head: CoverHead,
        second: Callable[[], NLI] | None = None,
        evidence: int = 3,
        overlap: bool = True,
        over_summary: str = "min",
        english_only: bool = True,
    ) -> None:
        self.nli, self.head, self._second = nli, head, cache(second) if second and overlap else None
        self._evidence, self._overlap, self._english_only = evidence, overlap, english_only
        self._reduce = OPERATORS[one_of("operator", over_summary, OPERATORS)]

    def explain(self, pairs: Iterable[Pair]) -> Findings:
        """For each pair, a finding for each claim of its summary. A remark that fails is no claim."""
        given = as_given(pairs)
        found = [findings(*pair, self._evidence) if self._can_read(pair) else [] for pair in given]
        found = self._read(found, list(chain(*found)), self.nli, self.head)
        # A sentence is not to blame for a false one that it only refers to, so it is then read by itself.
        misled = chain(*map(_misled, found))
        found = _swapped(found, {each: self._examine(each, context="") for each in misled})
        found = self._finish(found)
        while rest := self._less_remarks(found, [summary for _, summary in given]):
            found = self._finish(_swapped(found, rest))  # the next weakest claim is read again, and may fail in turn
        return found

    def judge(self, pairs: Iterable[Pair], threshold: float | None = None) -> list[Judgement]:
        given = as_given(pairs)
        cut = self.checked_threshold(threshold)
        assert cut is not None
        sizes = accumulate(len(document) for document, _ in given)
        judgements: list[Judgement] = []
        for _, group in groupby(zip(sizes, given, strict=True), lambda sized: sized[0] // AT_ONCE):
            batch = [pair for _, pair in group]
            judgements += map(partial(self._judgement, cut), batch, self.explain(batch))
        return judgements

    def evidence(self, pairs: Iterable[Pair], threshold: float | None = None) -> list[list[dict[str, Any]]]:
        """Each entry also has the sentence's start, end, verdict, reason, and words at fault."""
        return [
            [
                evidence_entry(each.text, each.score, list(each.evidence))
                | {key: getattr(each, key) for key in ("start", "end", "verdict", "reason", "words")}
                for each in judgement.sentences
            ]
            for judgement in self.judge(pairs, threshold)
        ]

    def _score(self, pairs: list[Pair]) -> list[float]:
        return [judgement.score for judgement in self.judge(pairs)]

    def _truncated(self, document: str, summary: str) -> bool:
        return bool(self.nli.too_long([each.call for each in findings(document, summary, self._evidence)]).any())

    def _can_read(self, pair: Pair) -> bool:
        return has_text(pair) and (not self._english_only or is_english_pair(*pair))

    def _judgement(self, threshold: float, pair: Pair, found: list[Finding]) -> Judgement:
        if not found:
            return Judgement.unknown(pair, self._why_unknown(pair))
        document, summary = pair
        sentences = tuple(_sentence(finding, summary, threshold) for finding in found)
        score = float(self._reduce([sentence.score for sentence in sentences]))
        verdict = verdict_of(score, threshold)
        reason = min(sentences, key=lambda sentence: sentence.score).reason if verdict == INCONSISTENT else ""
        skipped = tuple(not_judged(summary, [finding.claim for finding in found]))
        return Judgement(document, summary, score, verdict, reason, sentences, skipped)

    def _why_unknown(self, pair: Pair) -> str:
        if not self._can_read(pair):
            return NOT_ENGLISH if has_text(pair) else NOTHING
        said = clauses([each.claim.text for each in findings(*pair, self._evidence)], self.nli)
        return REFUSAL if any(clause.remark == REFUSAL for clause in chain(*said)) else NOTHING

    def _examine(self, finding: Finding, **changes: Any) -> Finding:
        return examine(finding.claim._replace(**changes), finding.source, self._evidence)

    def _finish(self, found: Findings) -> Findings:
        """Read each claim that has not been read, and then each summary's weakest claims again."""
        found = self._read(found, [each for each in chain(*found) if not each.passes], self.nli, self.head)
        while self._second and self.head.second and (doubted := list(chain(*map(_to_read_again, found)))):
            found = self._read(found, doubted, self._second(), self.head.second)
        return found

    def _less_remarks(self, found: Findings, summaries: list[str]) -> dict[Finding, Finding | None]:
        """For each failed sentence that starts or ends with a remark: what else it claims, still to be read."""
        failed = {
            each: summary[each.claim.start : each.claim.end]
            for summary, own in zip(map(blanked, summaries), found, strict=True)
            for each in own
            if each.score <= THRESHOLD and each.claim.kind != "cell" and not _has_wrong_amount(each)
        }
        rest: dict[Finding, Finding | None] = {}
        for (each, written), parts in zip(failed.items(), clauses([*failed.values()], self.nli), strict=True):
            stated = [part for part in parts if not part.remark]
            if not any(words(written[part.start : part.end]) for part in stated):  # an emoji alone claims nothing
                rest[each] = None
            elif parts[0].remark or parts[-1].remark:
                start, end, offset = stated[0].start, stated[-1].end, each.claim.start
                text = readable(written[start:end])
                text = each.source.respell(text[:1].upper() + text[1:])
                rest[each] = self._examine(each, start=offset + start, end=offset + end, text=text)
        return rest

    def _read(self, found: Findings, chosen: list[Finding], nli: NLI, head: CoverHead) -> Findings:
        """The findings, once the chosen ones have had their next reading."""
        calls = [each.wide_call(self._evidence) if each.passes else each.call for each in chosen]
        readings = nli.probe(calls) if isinstance(nli, WordReader) else nli(calls)
        read = list(map(head.read, chosen, map(np.asarray, readings)))
        if not (self._overlap and nli.has_contradiction):
            read = [replace(f, score=min(f.probabilities[0], f.ceiling if self._overlap else 1)) for f in read]
        return _swapped(found, dict(zip(chosen, read, strict=True)))


def _swapped(found: Findings, successors: Mapping[Finding, Finding | None]) -> Findings:
    """With each of these findings replaced by its successor, or dropped if it has none."""
    return [[kept for each in own if (kept := successors.get(each, each))] for own in found]


def _has_wrong_amount(finding: Finding) -> bool:
    """A remark may ask in vain about another day, but `the £9 ticket` gives a price wherever it stands."""
    absent = unmatched(finding.claim.text, finding.source.values)
    return bool(finding.wrong_value.any()) and any(each.unit not in CALENDAR for each in absent)


def _misled(found: list[Finding]) -> list[Finding]:
    """The claims that fail after a context which fails too."""
    failed = {each.claim.text.rstrip(".") for each in found if each.score <= THRESHOLD}
    return [each for each in found if each.score <= THRESHOLD and each.claim.context.rstrip(".") in failed]


def _to_read_again(found: list[Finding]) -> list[Finding]:
    """The weakest claims, and after them any other that has become the weakest."""
    is_start = all(each.passes == 1 for each in found)
    weakest = sorted(found, key=lambda each: each.score)[: REREAD if is_start else 1]
    return list(filter(is_in_doubt, weakest))


def is_in_doubt(finding: Finding) -> bool:
    """Whether a second reading is worth its time. None can mend a wrong value."""
    return finding.passes == 1 and finding.score <= DOUBTED and not finding.wrong_value.any()


def _sentence(finding: Finding, summary: str, threshold: float) -> Sentence:
    claim = finding.claim
    verdict = verdict_of(finding.score, threshold)
    reason, faults = "", []
    if verdict != CONSISTENT:
        has_wrong_value = finding.wrong_value.any()
        reason = CONTRADICTED if has_wrong_value or finding.probabilities[2] > 0.5 else NOT_FOUND
        at_fault = finding.wrong_value if has_wrong_value else finding.doubtful
        faults = _joined(compress(claim.places(summary), list(at_fault)), summary)
    text = summary[claim.start : claim.end]
    evidence = tuple(finding.evidence)
    return Sentence(text, claim.start, claim.end, finding.score, verdict, reason, tuple(faults), evidence)


def _joined(places: Iterable[Span], summary: str) -> list[Span]:
    """Neighbouring words as one span."""
    spans: list[Span] = []
    for start, end in sorted(places):
        if spans and summary[spans[-1][1] : start] in ("", " ", "-", "'", "’", ":", ".", "/", "://"):
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans
