"""Whether to use the merged model, by a rule. docs/own-data.md states it in words."""

from __future__ import annotations

import math
from typing import NamedTuple

import pandas as pd

from capelab.cape.sweep import Sweep
from capelab.report.names import METRIC_NAMES
from capelab.report.views import Effect

USE, KEEP, TOO_LITTLE = "Use this model", "Keep your base", "Too little data"

_WORTHWHILE = 1.0  # points of faithfulness
FEWEST_ARTICLES = 30  # a bootstrap interval from fewer is too narrow
_FOR_POWER = 2.8 / 1.96  # an effect of this many half-widths is found four times in five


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
    metric = next(name for name in ("consistent", "dae_summary", "entity_precision") if name in effects)
    gain, articles = effects[metric], int(table["n"].max())
    subject = "The share of summaries that are judged consistent" if metric == "consistent" else METRIC_NAMES[metric]
    change = f"{subject} changes by {gain}"
    if gain.articles < FEWEST_ARTICLES:
        needed = math.ceil(articles * FEWEST_ARTICLES / max(1, gain.articles))
        return Advice(TOO_LITTLE, f"{change}. An interval needs at least {needed:,} test articles (corpus.test).")

    for guard, (lowest, _) in rule.limits(base).items():
        if effects[guard].high < lowest - base[guard]:
            cost = f"{METRIC_NAMES[guard]} changes by {effects[guard]}"
            return Advice(KEEP, f"{change}. But {cost}, a clearly larger loss than the rule for alpha allows.")

    bar = _gain_from_copying(base[metric], base["bigrams_copied"], effects["bigrams_copied"].change)
    change += f", where the added copying alone would give {bar:+.1f}" if bar else ""
    if gain.low > bar:
        return Advice(USE, f"{change}. The whole interval is above {'that' if bar else 'zero'}, and no cost is clear.")
    if gain.high < bar + _WORTHWHILE:
        return Advice(KEEP, f"{change}. That rules out a real gain of {_WORTHWHILE:g} point.")
    half_width, sought = (gain.high - gain.low) / 2, max(gain.change - bar, _WORTHWHILE)
    needed = math.ceil(articles * (_FOR_POWER * half_width / sought) ** 2)
    return Advice(
        TOO_LITTLE,
        f"{change}. To show a real gain of {sought:.1f}, about {needed:,} test articles are needed (corpus.test), "
        f"and this run has {articles:,}.",
    )


def _gain_from_copying(faithfulness: float, copying: float, added: float) -> float:
    """What the base would gain if enough of its summaries gave way to copied sentences, which score 100 on both."""
    return added * (100 - faithfulness) / (100 - copying) if added > 0 else 0.0
