"""Whether to use the merged model, by a rule. docs/own-data.md states it in words."""

from __future__ import annotations

import math
from typing import NamedTuple

import pandas as pd

from capelab.cape.sweep import Sweep
from capelab.common.stats import growth_to_decide
from capelab.report.evidence.comparisons import gain_per_copying
from capelab.report.names import LOWER_IS_BETTER, METRIC_NAMES, in_any_version
from capelab.report.views import Effect

USE, KEEP, TOO_LITTLE = "Use this model", "Keep your base", "Too little data"

_WORTHWHILE = 1.0  # points of faithfulness
FEWEST_ARTICLES = 30  # a bootstrap interval from fewer is too narrow


class Advice(NamedTuple):
    verdict: str
    reason: str

    def __str__(self) -> str:
        return f"{self.verdict}. {self.reason}"


def recommend(table: pd.DataFrame, rule: Sweep) -> Advice:
    """From a comparison of the base and one system on test articles."""
    base = table[table["system"] == "base"].set_index("metric")["mean"]
    rows = table[table["system"] != "base"].to_dict("records")
    effects = {row["metric"]: Effect.of(row) for row in rows}
    metric = in_any_version(["consistent", "dae_summary", "entity_precision"], effects)[0]
    gain, articles = effects[metric], int(table["n"].max())
    subject = "The share of summaries that are judged consistent" if metric == "consistent" else METRIC_NAMES[metric]
    change = f"{subject} changes by {gain}"
    if gain.articles < FEWEST_ARTICLES:
        needed = math.ceil(articles * FEWEST_ARTICLES / max(1, gain.articles))
        return Advice(TOO_LITTLE, f"{change}. An interval needs at least {needed:,} test articles (corpus.test).")

    guarded = rule.limits(base, scale=100)
    for guard, (lowest, highest) in guarded.items():
        if base[guard] + effects[guard].high < lowest or base[guard] + effects[guard].low > highest:
            cost = f"{METRIC_NAMES[guard]} changes by {effects[guard]}"
            return Advice(KEEP, f"{change}. But {cost}, which is clearly more than the rule for alpha allows.")

    added = effects["bigrams_copied"].change
    bar = added * gain_per_copying(base[metric], base["bigrams_copied"]) if added > 0 else 0.0
    change += f", where the added copying alone would give {bar:+.1f}" if bar else ""
    if gain.low > bar:
        watched = {*guarded, "bigrams_copied", "describing"}
        costs = [name for name, effect in effects.items() if name in watched and _is_a_cost(name, effect)]
        price = " ".join(f"It has a cost: {METRIC_NAMES[name]} changes by {effects[name]}." for name in costs)
        return Advice(
            USE, f"{change}. The whole interval is above {'that' if bar else 'zero'}. {price or 'No cost is clear.'}"
        )
    if gain.high < bar + _WORTHWHILE:
        return Advice(KEEP, f"{change}. That rules out a real gain of {_WORTHWHILE:g} point.")
    # The study is decided once its interval leaves out the bar, or else the smallest gain that is worth having.
    distance = max(gain.change - bar, bar + _WORTHWHILE - gain.change)
    needed = math.ceil(articles * growth_to_decide(gain.low, gain.high, distance))
    return Advice(
        TOO_LITTLE,
        f"{change}. To decide, about {needed:,} test articles are needed (corpus.test), and this run has {articles:,}.",
    )


def _is_a_cost(metric: str, effect: Effect) -> bool:
    return effect.low > 0 if metric in LOWER_IS_BETTER else effect.high < 0
