"""The rules that choose alpha from a sweep on validation."""

import math
from typing import Annotated, Literal, NamedTuple

import pandas as pd
from pydantic import Field

from capelab.common.sections import Fraction, Listed, Section

SMALL_COST = 0.05  # the share of ROUGE-1 that the smooth rule lets a model lose, unless the profile says otherwise


class Sweep(Section):
    rule: Literal["paper", "smooth"] = "paper"
    alphas: Annotated[list[Annotated[float, Field(gt=0)]], Listed, Field(min_length=1)] = [0.2, 0.4, 0.6, 0.8, 1.0]
    tolerance: Fraction = 0.01
    shorter: Fraction = 0.1
    copying: Fraction = 0.03
    describing: Fraction = 0.05

    def limits(self, base: pd.Series, scale: float = 1) -> dict[str, tuple[float, float]]:
        """From the base's mean scores, the lowest and the highest mean that each guarded metric may have.

        Without references, a model must not win by saying less, by quoting, or by only describing the text. Entity
        recall is far noisier than ROUGE-1, so the smooth rule gives it twice the tolerance. `scale` is 100 if the
        scores are in points.
        """
        if "coverage" in base.dropna():
            limits = {metric: ((1 - self.shorter) * base[metric], math.inf) for metric in ("length", "coverage")}
            rises = {"bigrams_copied": self.copying, "describing": self.describing}
            limits |= {metric: (-math.inf, base[metric] + scale * rise) for metric, rise in rises.items()}
        else:
            losses = {"rouge1": self.tolerance, "entity_recall": self.tolerance * (2 if self.rule == "smooth" else 1)}
            limits = {metric: ((1 - loss) * base[metric], math.inf) for metric, loss in losses.items()}
        return {metric: limit for metric, limit in limits.items() if pd.notna(base[metric])}


class Choice(NamedTuple):
    """The chosen alpha, and whether the `rule` gave it or it is only the `fallback`."""

    alpha: float
    by: Literal["rule", "fallback"]

    def __str__(self) -> str:
        why = "the largest that meets the rule" if self.by == "rule" else "a fallback, since no alpha meets the rule"
        return f"α = {self.alpha:g} ({why})"


def choose_alpha(swept: pd.DataFrame, base: pd.DataFrame, rule: Sweep) -> Choice:
    """The largest alpha that keeps within the rule's limits; or else the smallest."""
    allowed = set(swept["alpha"])
    for metric, (lowest, highest) in rule.limits(base.mean(numeric_only=True)).items():
        means = [swept.groupby("alpha")[metric].mean()] if rule.rule == "paper" else _band(swept, base, metric)
        allowed = allowed.intersection(*(each.index[each.between(lowest, highest)] for each in means))
    return Choice(float(max(allowed)), "rule") if allowed else Choice(float(swept["alpha"].min()), "fallback")


def _band(swept: pd.DataFrame, base: pd.DataFrame, metric: str) -> list[pd.Series]:
    """The least-squares curve base + b x alpha², with b at each end of its 95% interval."""
    changes = swept.pivot(index="id", columns="alpha", values=metric).sub(base.set_index("id")[metric], axis=0)
    squares = changes.columns.to_series() ** 2
    by_article = changes @ squares / (squares @ squares)
    error = 1.96 * by_article.sem() if by_article.count() > 1 else 0
    return [base[metric].mean() + (by_article.mean() + side * error) * squares for side in (-1, 1)]
