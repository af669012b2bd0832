"""A contrast is an expert and an anti-expert of one base. Every variant of CaPE is one way to choose their pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from capelab.cape.low_rank import low_rank
from capelab.cape.merging import Directions, directions, merge
from capelab.cape.noise import Noise
from capelab.cape.outlook import noise_problem
from capelab.cape.samples import best_and_worst
from capelab.cape.select import Measure
from capelab.common.errors import StudyError
from capelab.models.summarizer import Summarizer

_REMEDIES = {
    ("entity_precision", "clean"): "Lower selection.clean, or set a larger selection.clean_share.",
    ("entity_precision", "noisy"): "Raise selection.noisy, or set a larger selection.noisy_share.",
    ("dae", "clean"): "Raise selection.dae_clean or selection.annotated, or set a larger selection.dae_clean_share.",
    ("dae", "noisy"): "Lower selection.dae_noisy, or set a larger selection.dae_noisy_share.",
    ("detector", "clean"): "Raise selection.detector_share or selection.annotated.",
    ("detector", "noisy"): "Raise selection.detector_share or selection.annotated.",
}


class Subsets(NamedTuple):
    """The pairs for each side. `chosen_by` names the metric that picked them, or one for each side."""

    clean: pd.DataFrame
    noisy: pd.DataFrame
    chosen_by: str | tuple[str, str] = ""


@dataclass(frozen=True, eq=False)
class Contrast:
    """A base, and the pairs for its `expert` and its `anti`-expert. Tables mark a gain on a metric that chose those.

    With a `rank`, only that many directions of each matrix's difference are kept.
    """

    base: Summarizer = field(repr=False)
    clean: pd.DataFrame = field(repr=False)
    noisy: pd.DataFrame = field(repr=False)
    chosen_by: str | tuple[str, str] = ""
    rank: int | None = None
    names: tuple[str, str] = ("expert", "anti")  # what the tables call the two

    @cached_property
    def expert(self) -> Summarizer:
        """The base, fine-tuned on the clean pairs."""
        return self.base.fine_tune(self.clean, "expert", self.metrics[0])

    @cached_property
    def anti(self) -> Summarizer:
        """The base, fine-tuned on the noisy pairs."""
        return self.base.fine_tune(self.noisy, "anti-expert", self.metrics[1])

    def at(self, alpha: float) -> Summarizer:
        """The summarizer whose weights are base + alpha x (expert - anti)."""
        if self.rank:
            return merge(self.base, low_rank(self.base, self.expert, self.anti, self.rank), self.base, alpha)
        return merge(self.base, self.expert, self.anti, alpha)

    def directions(self) -> Directions:
        """How far each of the two has moved from the base, and how much their moves have in common."""
        return directions(self.base, self.expert, self.anti)

    def losses(self) -> pd.DataFrame:
        """A row for each step of the two trainings: `model`, its number of `pairs`, `step` and `loss`."""
        trainings = (("expert", self.expert, self.clean), ("anti-expert", self.anti, self.noisy))
        rows = [(name, len(pairs), *step) for name, model, pairs in trainings for step in enumerate(model.losses, 1)]
        return pd.DataFrame(rows, columns=["model", "pairs", "step", "loss"])

    @property
    def metrics(self) -> tuple[str, str]:
        """What chose the clean pairs, and what the noisy ones."""
        return (self.chosen_by, self.chosen_by) if isinstance(self.chosen_by, str) else self.chosen_by


def by_pairs(noise: Noise, for_expert: Measure, for_anti: Measure) -> Subsets:
    """The paper's contrast: the pairs that one measure calls clean, and those that another calls noisy."""
    metrics = {"entity_precision": "entity_precision", "dae": "dae", "detector": noise.rule.detector}
    clean = _subset(noise, for_expert, "clean")
    noisy = _subset(noise, for_anti, "noisy")
    return Subsets(clean, noisy, (metrics[for_expert], metrics[for_anti]))


def by_tokens(noise: Noise, for_expert: Measure, for_anti: Measure) -> Subsets:
    """The same pairs twice, at CaPE_PP's cost. The expert skips unsupported words, and the anti-expert supported."""
    with_entities = noise.scores("entity_precision").dropna().index
    pairs = noise.take(with_entities, sum(_usual_sizes(noise)) // 2)
    unsupported = [spans for _, spans in noise.supports(for_expert, pairs)]
    supported = [spans for spans, _ in noise.supports(for_anti, pairs)]
    return Subsets(pairs.assign(skipped=unsupported), pairs.assign(skipped=supported), (for_expert, for_anti))


def by_samples(noise: Noise, *_: Measure) -> Subsets:
    """The expert learns the best of the base's own samples of a document, and the anti-expert the worst."""
    rule, documents = noise.rule, noise.train.iloc[: noise.rule.annotated]
    chosen = best_and_worst(noise.ranked_samples(documents), rule.gap, rule.likeness, rule.overlap)
    if len(chosen) < rule.min_pairs:
        raise StudyError(
            f"Only {len(chosen)} of {len(documents)} documents have a better and a worse sample, and "
            f"selection.min_pairs is {rule.min_pairs}. Raise selection.annotated or sampling.samples, or lower "
            "selection.gap or selection.overlap."
        )
    pairs = noise.take(chosen.index, rule.pairs)
    best, worst = (pairs.assign(summary=chosen[f"summary_{side}"]) for side in ("best", "worst"))
    return Subsets(best, worst, " ".join(rule.rankers))


def at_random(noise: Noise, seed: int) -> Subsets:
    """A control: two disjoint subsets of CaPE_PP's sizes, chosen without looking at them."""
    first, second = _usual_sizes(noise)
    drawn = noise.take(noise.train.index.to_series().sample(frac=1, random_state=seed).index, first + second)
    return Subsets(drawn.iloc[:first], drawn.iloc[first:])


def shared_pairs(draws: Sequence[Contrast]) -> float:
    """Of the pairs in all draws but the first, the share that the same side had in an earlier one."""
    repeated = []
    for side in ([draw.clean for draw in draws], [draw.noisy for draw in draws]):
        ids = side[0].index.append([pairs.index for pairs in side[1:]])
        repeated += list(ids.duplicated()[len(side[0]) :])
    return sum(repeated) / max(1, len(repeated))


class Variant(NamedTuple):
    """How a named contrast is made, and what the tables call its two models."""

    by: Callable[[Noise, Measure, Measure], Subsets]
    measures: tuple[Measure, Measure]
    experts: tuple[str, str]
    rank: int | None = None

    def subsets(self, noise: Noise) -> Subsets:
        return self.by(noise, *self.measures)


VARIANTS = {
    "pp": Variant(by_pairs, ("entity_precision", "entity_precision"), ("expert_p", "anti_p")),
    "dp": Variant(by_pairs, ("dae", "entity_precision"), ("expert_d", "anti_p")),
    "dd": Variant(by_pairs, ("dae", "dae"), ("expert_d", "anti_d")),
    "pd": Variant(by_pairs, ("entity_precision", "dae"), ("expert_p", "anti_d")),
    "ss": Variant(by_pairs, ("detector", "detector"), ("expert_s", "anti_s")),
    "token": Variant(by_tokens, ("entity_precision", "entity_precision"), ("expert_token", "anti_token")),
    "lean": Variant(by_tokens, ("entity_precision", "entity_precision"), ("expert_token", "anti_token"), rank=2),
    "token_d": Variant(by_tokens, ("dae", "dae"), ("expert_token_d", "anti_token_d")),
    "self": Variant(by_samples, ("detector", "detector"), ("expert_self", "anti_self")),
}


def _usual_sizes(noise: Noise) -> tuple[int, int]:
    usual = VARIANTS["pp"].subsets(noise)
    return len(usual.clean), len(usual.noisy)


def _subset(noise: Noise, measure: Measure, side: str) -> pd.DataFrame:
    """What one model trains on: `rule.pairs` of the pairs on that side."""
    sides = noise.sides(measure)
    chosen = getattr(sides, side)
    both = len(sides.clean.intersection(sides.noisy))
    little_noise = noise_problem(noise.scores(measure), sides.noisy) if measure == "entity_precision" else ""
    if little_noise and (both or len(sides.noisy) < noise.rule.min_pairs):
        raise StudyError(little_noise)
    if len(chosen) < noise.rule.min_pairs:
        raise StudyError(
            f"Only {len(chosen)} of {len(noise.train)} training pairs are {side}, and selection.min_pairs is "
            f"{noise.rule.min_pairs}. {_REMEDIES[measure, side]}"
        )
    if both:
        raise StudyError(f"{both} pairs are both clean and noisy. Set smaller shares under selection.")
    return noise.take(chosen, noise.rule.pairs)
