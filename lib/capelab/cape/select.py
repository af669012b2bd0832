"""Which training pairs are clean, and which are noisy."""

import math
from typing import Annotated, Literal, NamedTuple, Self

import pandas as pd
from pydantic import Field, model_validator

from capelab.common.sections import Count, Fraction, Section
from capelab.detectors.registry import DetectorName

# The measures of noise: a reference's entity precision, its number of DAE errors, and its score by an NLI detector.
Measure = Literal["entity_precision", "dae", "detector"]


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


class Sides(NamedTuple):
    clean: pd.Index
    noisy: pd.Index


class Selection(Section):
    """The rule that sorts the pairs. docs/profiles.md explains each field."""

    clean: Fraction = 1.0
    noisy: Fraction = 0.2
    clean_share: Fraction | None = None
    noisy_share: Fraction | None = None
    dae_clean: Annotated[int, Field(ge=0)] = 0
    dae_noisy: Count = 15
    dae_clean_share: Fraction | None = None
    dae_noisy_share: Fraction | None = 0.1
    detector: DetectorName = "cover-fast"
    detector_share: Annotated[float, Field(gt=0, le=0.5)] = 0.1
    second_detector: DetectorName | None = "dae"
    gap: Annotated[float, Field(gt=0)] = 0.2
    likeness: Fraction = 0.15
    overlap: Fraction = 0.0
    annotated: Count | None = None
    against: Literal["visible", "whole"] = "visible"
    pairs: Count | None = 256
    min_pairs: Count = 32

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if self.clean_share is None and self.noisy_share is None and self.noisy >= self.clean:
            raise ValueError(f"noisy ({self.noisy}) must be below clean ({self.clean})")
        return self

    @property
    def rankers(self) -> list[str]:
        """The detectors that must agree on which of a model's own samples is the better."""
        return [name for name in (self.detector, self.second_detector) if name]

    def sides(self, measure: Measure, scores: pd.Series) -> Sides:
        """All the pairs that these scores make clean, and all that they make noisy."""
        if measure == "entity_precision":
            clean = select_clean(scores, self.clean, self.clean_share)
            noisy = select_noisy(scores, self.noisy, self.noisy_share)
        elif measure == "dae":  # a count of errors, so lower is cleaner
            clean = select_clean(-scores, -self.dae_clean, self.dae_clean_share)
            noisy = select_noisy(-scores, -self.dae_noisy, self.dae_noisy_share)
        else:
            clean = select_clean(scores, 0.0, self.detector_share)
            noisy = select_noisy(scores, 0.0, self.detector_share)
        return Sides(clean, noisy)
