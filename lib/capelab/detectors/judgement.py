"""What a detector concludes about a summary, and about each of its sentences."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

CONSISTENT, INCONSISTENT, UNKNOWN = "consistent", "inconsistent", "unknown"
CONTRADICTED, NOT_FOUND = "contradicted", "not found"
NOTHING, NOT_ENGLISH, NO_THRESHOLD, REFUSAL = "nothing to judge", "not English", "no threshold", "refusal"

COLUMNS = ("score", "verdict", "weakest_sentence", "reason", "words_at_fault", "weakest_evidence", "not_judged")


def verdict_of(score: float, threshold: float) -> str:
    return CONSISTENT if score > threshold else INCONSISTENT


@dataclass(frozen=True)
class Sentence:
    """It is `summary[start:end]`. Only an inconsistent one has a `reason`, and `faults`: places in the summary."""

    text: str
    start: int
    end: int
    score: float
    verdict: str
    reason: str
    faults: tuple[tuple[int, int], ...]
    evidence: tuple[str, ...]

    @property
    def words(self) -> list[str]:
        """The words at fault."""
        return [self.text[start - self.start : end - self.start] for start, end in self.faults]


@dataclass(frozen=True)
class Judgement:
    """The `reason` is the weakest sentence's if the verdict is inconsistent, and says why if it is unknown.

    Where there are `sentences`, each word of the summary is in one of them, or at one of the places `skipped`.
    """

    document: str = field(repr=False)
    summary: str
    score: float
    verdict: str
    reason: str = ""
    sentences: tuple[Sentence, ...] = ()
    skipped: tuple[tuple[int, int], ...] = ()

    @classmethod
    def unknown(cls, pair: tuple[str, str], reason: str, score: float = math.nan) -> Judgement:
        is_unread = math.isnan(score) and pair[1].strip()
        return cls(*pair, score, UNKNOWN, reason, skipped=((0, len(pair[1])),) if is_unread else ())

    @property
    def not_judged(self) -> list[str]:
        """The parts of the summary that no model read."""
        return [self.summary[start:end] for start, end in self.skipped]

    @property
    def weakest(self) -> Sentence | None:
        return min(self.sentences, key=lambda sentence: sentence.score, default=None)

    @property
    def failed_share(self) -> float:
        """The share of its sentences that fail. Unlike the verdict, it does not get worse as a summary gets longer."""
        failed = [sentence.verdict == INCONSISTENT for sentence in self.sentences]
        return sum(failed) / len(failed) if failed else math.nan

    def row(self) -> dict[str, Any]:
        """A value for each of `COLUMNS`, as `capelab score` writes them."""
        row = dict.fromkeys(COLUMNS, "") | {"score": self.score, "verdict": self.verdict, "reason": self.reason}
        row["not_judged"] = "; ".join(" ".join(part.split()) for part in self.not_judged)
        if weakest := self.weakest:
            row["weakest_sentence"] = weakest.text
            row["words_at_fault"] = "; ".join(weakest.words)
            row["weakest_evidence"] = " ".join(weakest.evidence)
        return row


def count_verdicts(counts: Mapping[str, int]) -> str:
    """`3 summaries: 2 consistent, 1 inconsistent, 0 unknown.`"""
    counts = Counter(counts)
    parts = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in (CONSISTENT, INCONSISTENT, UNKNOWN))
    return f"{counts.total():,} {'summary' if counts.total() == 1 else 'summaries'}: {parts}."
