"""A contrast is the data for an expert and for an anti-expert. Every variant of CaPE is one way to make it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from capelab.cape.low_rank import low_rank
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


@dataclass(frozen=True, eq=False)
class Contrast:
    """`chosen_by` names the metric that picked the pairs, or one for each side. Tables mark a gain on it.

    With a `rank`, only that many directions of each matrix's difference are kept.
    """

    clean: pd.DataFrame
    noisy: pd.DataFrame
    chosen_by: str | tuple[str, str] = ""
    rank: int | None = None

    def experts(self, base: Summarizer) -> tuple[Summarizer, Summarizer]:
        """The expert and the anti-expert."""
        for_clean, for_noisy = (self.chosen_by, self.chosen_by) if isinstance(self.chosen_by, str) else self.chosen_by
        return base.fine_tune(self.clean, "expert", for_clean), base.fine_tune(self.noisy, "anti-expert", for_noisy)

    def train(self, base: Summarizer) -> tuple[Summarizer, Summarizer]:
        """Two models whose difference is the contrast: the experts, or the base with and without its low-rank form."""
        experts = self.experts(base)
        return (low_rank(base, *experts, self.rank), base) if self.rank else experts


def by_pairs(noise: Noise, for_expert: Measure, for_anti: Measure) -> Contrast:
    """The paper's contrast: the pairs that one measure calls clean, and those that another calls noisy."""
    metrics = {"entity_precision": "entity_precision", "dae": "dae", "detector": noise.rule.detector}
    clean = _subset(noise, for_expert, "clean")
    noisy = _subset(noise, for_anti, "noisy")
    return Contrast(clean, noisy, (metrics[for_expert], metrics[for_anti]))


def by_tokens(noise: Noise, for_expert: Measure, for_anti: Measure) -> Contrast:
    """The same pairs twice, at CaPE_PP's cost. The expert skips unsupported words, and the anti-expert supported."""
    with_entities = noise.scores("entity_precision").dropna().index
    pairs = noise.take(with_entities, sum(_usual_sizes(noise)) // 2)
    unsupported = [spans for _, spans in noise.supports(for_expert, pairs)]
    supported = [spans for spans, _ in noise.supports(for_anti, pairs)]
    return Contrast(pairs.assign(skipped=unsupported), pairs.assign(skipped=supported), (for_expert, for_anti))


def by_samples(noise: Noise, *_: Measure) -> Contrast:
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
    return Contrast(best, worst, " ".join(rule.rankers))


def at_random(noise: Noise, seed: int, rank: int | None = None) -> Contrast:
    """A control: two disjoint subsets of CaPE_PP's sizes, chosen without looking at them."""
    first, second = _usual_sizes(noise)
    drawn = noise.take(noise.train.index.to_series().sample(frac=1, random_state=seed).index, first + second)
    return Contrast(drawn.iloc[:first], drawn.iloc[first:], rank=rank)


def shared_pairs(draws: Sequence[Contrast]) -> float:
    """Of the pairs in all draws but the first, the share that the same side had in an earlier one."""
    repeated = []
    for side in ([draw.clean for draw in draws], [draw.noisy for draw in draws]):
        ids = side[0].index.append([pairs.index for pairs in side[1:]])
        repeated += list(ids.duplicated()[len(side[0]) :])
    return sum(repeated) / max(1, len(repeated))


class Variant(NamedTuple):
    """How a named contrast is made, and what the tables call its two models."""

    by: Callable[[Noise, Measure, Measure], Contrast]
    measures: tuple[Measure, Measure]
    experts: tuple[str, str]
    rank: int | None = None

    def contrast(self, noise: Noise) -> Contrast:
        return replace(self.by(noise, *self.measures), rank=self.rank)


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
    usual = VARIANTS["pp"].contrast(noise)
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
