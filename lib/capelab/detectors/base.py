"""The one interface of every detector."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from capelab.common.errors import StudyError
from capelab.common.language import is_english_pair
from capelab.common.text import MAX_CHARACTERS, MAX_SUMMARY_CHARACTERS, canonical
from capelab.detectors.judgement import NO_THRESHOLD, NOT_ENGLISH, NOTHING, Judgement, verdict_of

Pair = tuple[str, str]

OPERATORS: dict[str, Callable[..., Any]] = {"min": np.min, "mean": np.mean, "max": np.max}


class Detector(ABC):
    """Scores (document, summary) pairs. Higher always means more consistent."""

    threshold: float | None = None  # a score above it is called consistent

    def judge(self, pairs: Iterable[Pair], threshold: float | None = None) -> list[Judgement]:
        """For each pair, its score and its verdict: consistent, inconsistent or unknown."""
        given = as_given(pairs)
        threshold = self.checked_threshold(threshold)
        judgements = []
        for pair, score in zip(given, self.score(given).tolist(), strict=True):
            if math.isnan(score):
                judgements.append(Judgement.unknown(pair, NOTHING))
            elif threshold is None:
                judgements.append(Judgement.unknown(pair, NO_THRESHOLD, score))
            elif not is_english_pair(*pair):
                judgements.append(Judgement.unknown(pair, NOT_ENGLISH, score))
            else:
                judgements.append(Judgement(*pair, score, verdict_of(score, threshold)))
        return judgements

    def checked_threshold(self, threshold: float | None) -> float | None:
        if threshold is not None and not -1 <= threshold <= 1:
            raise StudyError(f"A threshold is on the scale of the scores, which end at 1. It cannot be {threshold}.")
        return self.threshold if threshold is None else threshold

    def score(self, pairs: Iterable[Pair]) -> np.ndarray:
        """A score for each pair, in order. It is NaN where there is nothing to judge, such as an empty text."""
        checked = check_pairs(pairs)
        scores = np.full(len(checked), np.nan)
        if usable := [i for i, pair in enumerate(checked) if has_text(pair)]:
            scores[usable] = self._score([checked[i] for i in usable])
        return scores

    def truncated(self, pairs: Iterable[Pair]) -> np.ndarray:
        """For each pair, whether the detector reads only part of it."""
        return np.array([has_text(pair) and self._truncated(*pair) for pair in check_pairs(pairs)], dtype=bool)

    def evidence(self, pairs: Iterable[Pair], threshold: float | None = None) -> list[list[dict[str, Any]]]:
        """For each pair, its summary's sentences as mappings with the keys sentence, score and evidence."""
        raise StudyError("This detector gives no evidence. cover, cover-fast, summac-zs, summac-conv and dae do.")

    @abstractmethod
    def _score(self, pairs: list[Pair]) -> Sequence[float] | np.ndarray: ...

    def _truncated(self, document: str, summary: str) -> bool:
        return False


def as_pairs(rows: Any) -> list[Pair]:
    """The `document` and `summary` columns of a frame."""
    return list(zip(rows["document"], rows["summary"], strict=True))


def evidence_entry(sentence: str, score: float, evidence: list[str]) -> dict[str, Any]:
    return {"sentence": sentence, "score": round(float(score), 4), "evidence": evidence}


def has_text(pair: Pair) -> bool:
    return all(any(map(str.isalnum, text)) for text in pair)


def check_pairs(pairs: Iterable[Pair]) -> list[Pair]:
    """The pairs, with one spelling for texts that look the same."""
    return [(canonical(document), canonical(summary)) for document, summary in as_given(pairs)]


def as_given(pairs: Iterable[Pair]) -> list[Pair]:
    """Pairs of texts, from pairs, from mappings with a `document` and a `summary`, or from a frame of such rows."""
    checked = []
    items: Iterable[Any] = pairs.to_dict("records") if hasattr(pairs, "columns") else pairs  # type: ignore[attr-defined]
    for number, item in enumerate(items, 1):
        pair: Any = (item.get("document"), item.get("summary")) if isinstance(item, Mapping) else item
        if (
            isinstance(pair, str)
            or not hasattr(pair, "__len__")
            or len(pair) != 2
            or not all(isinstance(text, str) for text in pair)
        ):
            raise StudyError(f"Item {number} is not a (document, summary) pair of texts. Pass a list of such pairs.")
        if (size := max(map(len, pair))) > MAX_CHARACTERS:
            raise StudyError(f"Pair {number} has a text of {size:,} characters; the limit is {MAX_CHARACTERS:,}.")
        if len(pair[1]) > MAX_SUMMARY_CHARACTERS:
            raise StudyError(
                f"Pair {number} has a summary of {len(pair[1]):,} characters; the limit is {MAX_SUMMARY_CHARACTERS:,}. "
                "Are the document and the summary the wrong way round?"
            )
        checked.append((pair[0], pair[1]))
    return checked


def regroup(values: np.ndarray, groups: Sequence[Sized]) -> list[np.ndarray]:
    """Undo a flattening: split `values` into one array for each group."""
    return np.split(values, np.cumsum([len(group) for group in groups])[:-1]) if groups else []
