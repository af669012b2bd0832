"""Whether to use the merged model, by a rule. docs/own-data.md states it in words."""

import math
from typing import NamedTuple

import pandas as pd

from capelab.cape.sweep import SMALL_COST, Sweep
from capelab.common.stats import growth_to_decide
from capelab.report.evidence.comparisons import cheap_gains
from capelab.report.names import METRIC_NAMES, in_any_version
from capelab.report.views import Effect

USE, KEEP, TOO_LITTLE = "Use this model", "Keep your base", "Too little data"

_WORTHWHILE = 1.5  # points of faithfulness; random experts sometimes show a smaller gain clearly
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

    bar = _bar(metric, base, effects)
    change += f", where changes in copying, style and length alone could give {bar:+.1f}" if bar else ""
    beyond = f"{_WORTHWHILE:g} points{' beyond that' if bar else ''}"
    if gain.high < bar + _WORTHWHILE:
        return Advice(KEEP, f"{change}. The interval rules out a gain of {beyond}.")
    doubts = {}  # each open question, with the growth that would settle it, and whether it looks like a no
    if gain.low <= (least := bar + _WORTHWHILE):
        growth = growth_to_decide(gain.low, gain.high, abs(gain.change - least))
        doubts[f"the gain is over {beyond}"] = growth, gain.change < least
    costs = []
    small = rule.model_copy(update={"rule": "smooth", "tolerance": max(rule.tolerance, SMALL_COST)})
    for guard, (lowest, highest) in small.limits(base, scale=100).items():
        cost, least, most = effects[guard], lowest - base[guard], highest - base[guard]
        limit = min(least, most, key=abs)
        costs.append(f"{METRIC_NAMES[guard]} changes by {cost}, and its limit is {limit:+z.1f}.")
        if cost.high < least or cost.low > most:
            return Advice(KEEP, f"{change}. But the cost is too high. {costs[-1]}")
        if not least <= cost.low <= cost.high <= most:
            growth = growth_to_decide(cost.low, cost.high, abs(cost.change - limit))
            doubts[f"{METRIC_NAMES[guard]} is within its limit"] = growth, not least <= cost.change <= most
    if not doubts:
        return Advice(USE, " ".join([f"{change}. The whole interval is over {beyond}.", *costs]))
    to_refuse = [growth for growth, looks_bad in doubts.values() if looks_bad]  # one clear no is a decision
    growth = min(to_refuse) if to_refuse else max(growth for growth, _ in doubts.values())
    enough = f"about {math.ceil(articles * growth):,}" if growth < 100 else f"over {100 * articles:,}"
    unshown = f"It is not shown that {', or that '.join(doubts)}."
    remedy = f"To decide, {enough} test articles are needed (corpus.test), and this run has {articles:,}."
    return Advice(TOO_LITTLE, " ".join([f"{change}.", *costs, unshown, remedy]))


def _bar(metric: str, base: pd.Series, effects: dict[str, Effect]) -> float:
    """The points that the model's copying, vagueness and brevity could gain. A move the other way earns no credit."""
    units = pd.Series({name: 1 if name == "length" else 100 for name in base.index})
    rates = cheap_gains(metric, base / units)
    return sum(max(0.0, 100 * rate * effects[name].change / units[name]) for name, rate in rates.items())
