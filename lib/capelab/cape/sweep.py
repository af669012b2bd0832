"""Trying summarizers on held-out articles, and the rules for alpha."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

import pandas as pd
from pydantic import Field

from capelab.cape.merging import Merged, blend
from capelab.common.sections import Fraction, Listed, Section
from capelab.metrics.measures import Measures
from capelab.models.summarizer import History, Summarizer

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


@dataclass(frozen=True)
class Pipeline:
    """Any other way from documents to summaries, with whatever had to be trained for it."""

    summarize: Callable[[Iterable[str]], list[str]]
    history: History = field(default_factory=History)


@dataclass(frozen=True, eq=False)
class Trial:
    """The held-out articles and their judges.

    `judge(names, rows)` gives those judges' scores of the rows. `judges` names the ones that read all of `validation`
    and of `test`, and those that read only the first `costly_rows` articles (`sampled`).
    """

    base: Summarizer
    splits: Mapping[str, pd.DataFrame]
    measure: Measures
    judge: Callable[[Sequence[str], pd.DataFrame], pd.DataFrame]
    judges: Mapping[str, Sequence[str]]
    costly_rows: int
    rule: Sweep

    @property
    def alphas(self) -> list[float]:
        return sorted(set(self.rule.alphas))

    def evaluate(self, model: Summarizer | Pipeline, split: str) -> pd.DataFrame:
        """A row for each article of the split: the summary, its metrics, and what went into the system."""
        pairs = self.splits[split]
        with self.base.store.metered() as meter:
            summaries = model.summarize(pairs["document"])
        weights = getattr(model, "weights", None)
        alpha = weights.alpha if isinstance(weights, Merged) else math.nan
        rows = pd.DataFrame({"split": split, "alpha": alpha, "id": pairs["id"].to_numpy(), "summary": summaries})
        rows = rows.join(self.measure.of(summaries, list(pairs["document"]), list(pairs["summary"])))
        rows = rows.join(self.judge(self.judges[split], self.with_documents(rows)))
        return rows.assign(
            training_seconds=math.fsum(model.history.trainings.values()),
            inference_seconds=meter.seconds / len(rows),
            chosen_by=" ".join(sorted(model.history.chosen_by)),
        )

    def sweep(self, expert: Summarizer, anti: Summarizer) -> pd.DataFrame:
        """Validation rows at every alpha."""
        merges = [blend(self.base, expert, anti, alpha) for alpha in self.alphas]
        return pd.concat([self.evaluate(merged, "validation") for merged in merges], ignore_index=True)

    def choose(self, swept: pd.DataFrame) -> Choice:
        return choose_alpha(swept, self.evaluate(self.base, "validation"), self.rule)

    def test(self, expert: Summarizer, anti: Summarizer, choice: Choice, also_at_1: bool = True) -> pd.DataFrame:
        """Test rows at the chosen alpha, marked as such, and at 1."""
        rows = [self.evaluate(blend(self.base, expert, anti, choice.alpha), "test").assign(chosen=choice.by)]
        if also_at_1 and choice.alpha != 1:
            rows.append(self.evaluate(blend(self.base, expert, anti, 1.0), "test").assign(chosen=""))
        return pd.concat(rows, ignore_index=True)

    def sweep_and_test(self, expert: Summarizer, anti: Summarizer, also_at_1: bool = True) -> pd.DataFrame:
        """All of CaPE after the training: the sweep's rows, and the test's."""
        swept = self.sweep(expert, anti)
        return pd.concat([swept, self.test(expert, anti, self.choose(swept), also_at_1)], ignore_index=True)

    def with_documents(self, rows: pd.DataFrame) -> pd.DataFrame:
        documents = pd.concat(self.splits[name]["document"] for name in ("validation", "test"))
        return rows.assign(document=rows["id"].map(documents))

    def costly_sample(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows of the first test articles, with their documents. They are the same articles for every system."""
        return self.with_documents(rows[rows["id"].isin(self.splits["test"]["id"].iloc[: self.costly_rows])])

    def with_costly(self, *frames: pd.DataFrame) -> pd.DataFrame:
        """The rows, with the sampled judges' scores. Systems that are judged together share the work on an article."""
        rows = pd.concat(frames, ignore_index=True)
        names = [name for name in self.judges["sampled"] if name not in self.judges["test"]]
        return rows.join(self.judge(names, self.costly_sample(rows)))
