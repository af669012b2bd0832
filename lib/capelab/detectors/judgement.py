"""What a detector concludes about a summary, and about each of its sentences."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

CONSISTENT, INCONSISTENT, UNKNOWN = "consistent", "inconsistent", "unknown"
CONTRADICTED, NOT_FOUND = "contradicted", "not found"
NOTHING, NOT_ENGLISH, NO_THRESHOLD = "nothing to judge", "not English", "no threshold"

COLUMNS = ("score", "verdict", "weakest_sentence", "reason", "words_at_fault", "weakest_evidence")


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
    """The `reason` is the weakest sentence's if the verdict is inconsistent, and says why if it is unknown."""

    summary: str
    score: float
    verdict: str
    reason: str = ""
    sentences: tuple[Sentence, ...] = ()

    @classmethod
    def unknown(cls, summary: str, reason: str, score: float = math.nan) -> Judgement:
        return cls(summary, score, UNKNOWN, reason)

    @property
    def weakest(self) -> Sentence | None:
        return min(self.sentences, key=lambda sentence: sentence.score, default=None)

    def row(self) -> dict[str, Any]:
        """A value for each of `COLUMNS`, as `capelab score` writes them."""
        row = dict.fromkeys(COLUMNS, "") | {"score": self.score, "verdict": self.verdict, "reason": self.reason}
        if weakest := self.weakest:
            row["weakest_sentence"] = weakest.text
            row["words_at_fault"] = "; ".join(weakest.words)
            row["weakest_evidence"] = " ".join(weakest.evidence)
        return row


def tally(counts: Mapping[str, int]) -> str:
    """`3 summaries: 2 consistent, 1 inconsistent, 0 unknown.`"""
    counts = Counter(counts)
    parts = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in (CONSISTENT, INCONSISTENT, UNKNOWN))
    return f"{counts.total():,} {'summary' if counts.total() == 1 else 'summaries'}: {parts}."
