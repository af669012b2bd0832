"""The two choices in CaPE: which pairs are clean or noisy, and how large alpha may be."""

from __future__ import annotations

import math
from dataclasses import dataclass

import pandas as pd


def select_clean(scores: pd.Series, threshold: float, share: float | None = None) -> pd.Index:
    """The pairs that score at least `threshold`, or else the best-scoring `share` of all pairs.

    A pair without a score is neither clean nor noisy. Ties at the edge of a share go to the earlier pair.
    """
    if share is None:
        return scores.index[scores >= threshold]
    ranked = scores.dropna().sort_values(ascending=False, kind="stable")
    return scores.index[scores.index.isin(ranked.index[: math.floor(share * len(scores) + 1e-9)])]


def select_noisy(scores: pd.Series, threshold: float, share: float | None = None) -> pd.Index:
    """The pairs that score at most `threshold`, or else the worst-scoring `share` of all pairs."""
    return select_clean(-scores, -threshold, share)


@dataclass(frozen=True)
class Choice:
    """The chosen alpha, and whether it met the rule or is only the fallback."""

    alpha: float
    qualified: bool


def within_tolerance(means: pd.DataFrame, base: pd.Series, tolerance: float) -> pd.Series:
    """For each alpha (a row of `means`): do ROUGE-1 and entity recall lose at most `tolerance` of the base's?"""
    guarded = [metric for metric in ("rouge1", "entity_recall") if pd.notna(base[metric])]
    return (means[guarded] >= (1 - tolerance) * base[guarded].astype(float)).all(axis=1)


def choose_alpha(means: pd.DataFrame, base: pd.Series, tolerance: float) -> Choice:
    """The paper's rule: the largest alpha that stays within tolerance. If none does, the smallest that was tried."""
    allowed = means.index[within_tolerance(means, base, tolerance)]
    return Choice(float(allowed.max()), True) if len(allowed) else Choice(float(means.index.min()), False)
