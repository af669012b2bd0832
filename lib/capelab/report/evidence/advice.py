"""Whether to use the merged model, by a rule. docs/own-data.md states it in words."""

import math
from typing import NamedTuple

import pandas as pd

from capelab.cape.sweep import SMALL_COST, Sweep
from capelab.common.stats import Estimate, growth_to_decide, mean_intervals
from capelab.report.evidence.comparisons import ADJUSTED, STYLE, adjusted, base_of, in_points
from capelab.report.names import MAIN_METRICS, METRIC_NAMES, SELF_METRICS
from capelab.report.views import signed

USE, KEEP, TOO_LITTLE = "Use this model", "Keep your base", "Too little data"

_JUDGES = ["consistent", "dae_summary"]  # the first that read most summaries decides, or else entity precision
_MEASURES = {*_JUDGES, *MAIN_METRICS, *SELF_METRICS, *STYLE}
_WORTHWHILE = 3.0  # points of faithfulness; one of the recorded random contrasts gains nearly as much, at no cost
FEWEST_ARTICLES = 30  # a bootstrap interval from fewer is too narrow


class Advice(NamedTuple):
    """The verdict, its reason in one sentence, and a table of text with the changes that it rests on."""

    verdict: str
    reason: str
    table: pd.DataFrame

    def __str__(self) -> str:
        return f"{self.verdict}. {self.reason}"


class _Condition(NamedTuple):
    """A change that must lie above a limit, or below it if the `sign` is -1."""

    name: str
    change: Estimate
    limit: float
    sign: int = 1

    @property
    def margins(self) -> list[float]:
        """How far the change is on the right side of the limit: at worst, as measured, and at best."""
        return sorted(self.sign * (value - self.limit) for value in self.change)

    @property
    def growth(self) -> float:
        return growth_to_decide(self.change.low, self.change.high, abs(self.change.value - self.limit))

    @property
    def needed(self) -> str:
        return f"{'above' if self.sign > 0 else 'below'} {self.limit:+z.1f}"

    def __str__(self) -> str:
        value, low, high = self.change
        return f'The change in "{self.name}" is {value:+z.1f} (95% interval {low:+z.1f} to {high:+z.1f})'


def recommend(rows: pd.DataFrame, rule: Sweep) -> Advice:
    """From the test rows of the base and one system: whether the system gains enough, at a cost within the rule."""
    measures = [name for name in rows if name in _MEASURES]
    rows = in_points(rows, measures).set_index("id").sort_index()
    system = rows[rows["system"] != "base"]
    base = base_of(system, rows)[measures]
    changes, means = system[measures] - base, base.mean()
    articles = len(system.index.intersection(base.index))
    metric = next((name for name in _JUDGES if name in base and changes[name].count() > articles / 2), MAIN_METRICS[0])

    small = rule.model_copy(update={"rule": "smooth", "tolerance": max(rule.tolerance, SMALL_COST)})
    limits = small.limits(means, scale=100)
    gain, fair, *costs = mean_intervals([changes[metric], adjusted(changes, metric), *map(changes.get, limits)])
    name = METRIC_NAMES[metric]
    conditions = [_Condition(name, gain, _WORTHWHILE), _Condition(f"{name}, {ADJUSTED}", fair, _WORTHWHILE)]
    if metric == "entity_precision":  # a model that only copies gains as much of it as of words copied
        (beyond,) = mean_intervals(changes[metric] - changes.get("words_copied", 0))
        conditions.append(_Condition(f"{name} minus words copied", beyond, 0))
    for (guard, (lowest, highest)), cost in zip(limits.items(), costs, strict=True):
        limit, sign = (lowest, 1) if math.isfinite(lowest) else (highest, -1)
        conditions.append(_Condition(METRIC_NAMES[guard], cost, limit - means[guard], sign))

    cells = [(signed(*each.change), each.needed) for each in conditions]
    table = pd.DataFrame(cells, [each.name for each in conditions], ["Change [95% interval]", "Needed"])
    return Advice(*_decide(conditions, articles, changes[metric].count()), table)


def _decide(conditions: list[_Condition], articles: int, scored: int) -> tuple[str, str]:
    """The verdict and its reason. Of the `articles`, the judge has `scored` both summaries of so many."""
    if not scored:
        return TOO_LITTLE, f'No test article has a score of "{conditions[0].name}" for both models.'
    if scored < FEWEST_ARTICLES:
        needed = math.ceil(articles * FEWEST_ARTICLES / scored)
        return TOO_LITTLE, f"An interval needs at least {needed:,} test articles (corpus.test), not {articles:,}."
    if failed := [each for each in conditions if each.margins[2] < 0]:
        return KEEP, f"{failed[0]}, and it would have to be {failed[0].needed}."
    if unknown := [each for each in conditions if math.isnan(each.change.value)]:
        return TOO_LITTLE, f'The change in "{unknown[0].name}" cannot be estimated from these summaries.'
    if not (doubts := [each for each in conditions if each.margins[0] < 0]):
        return USE, f"{conditions[1]}, and every cost is within its limit."
    # One clear no is a decision, but a yes needs every doubt settled.
    doubts.sort(key=lambda each: each.growth)
    doubt = next((each for each in doubts if each.margins[1] < 0), doubts[-1])
    enough = f"about {math.ceil(articles * doubt.growth):,}" if doubt.growth < 100 else f"over {100 * articles:,}"
    remedy = f"{enough} test articles (corpus.test), not {articles:,}"
    return TOO_LITTLE, f"{doubt}, and to tell whether it is {doubt.needed} takes {remedy}."
