"""Scoring the training references, each against its article."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from capelab.cape.samples import SCORES, finished
from capelab.cape.select import Measure, Selection, Sides
from capelab.common.text import word_spans, words
from capelab.metrics.entities import Span
from capelab.metrics.measures import Measures
from capelab.metrics.wording import bigrams_copied

_CHUNK = 32_000  # pairs in memory at once

Support = tuple[list[Span], list[Span]]  # where a summary's supported words stand, and where its unsupported ones


@dataclass(frozen=True, eq=False)
class Noise:
    """`visible` cuts articles to what the summarizer reads, `detector` gives a detector by its name, and
    `sample` draws the base's own summaries of some documents. Each `draw` gives the experts other pairs.
    """

    train: pd.DataFrame
    rule: Selection
    measure: Measures
    visible: Callable[[Iterable[str]], list[str]]
    detector: Callable[[str], Any]
    sample: Callable[[Iterable[str]], list[list[str]]]
    draw: int = 0
    _scores: dict[Any, pd.Series] = field(default_factory=dict, init=False, repr=False)  # a copy starts afresh

    def sources(self, pairs: pd.DataFrame, against: str | None = None) -> list[str]:
        """What each reference is checked against: the `whole` article, or the `visible` part."""
        if (against or self.rule.against) == "visible":
            return self.visible(pairs["document"])
        return list(pairs["document"])

    def scores(self, measure: Measure, against: str | None = None, rows: int | None = None) -> pd.Series:
        """The measure of the first `rows` references. By default a costly measure reads `rule.annotated` of them."""
        if rows is None and measure != "entity_precision":
            rows = self.rule.annotated
        key = (measure, against or self.rule.against, rows)
        if key not in self._scores:
            pairs = self.train.iloc[:rows]
            self._scores[key] = pd.Series(self._each(self._score, measure, pairs, against), pairs.index, dtype=float)
        return self._scores[key]

    def ranked_samples(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """The base's samples, each with its document's `id`, the rankers' `SCORES`, `copied` and `length`."""
        drawn = zip(pairs.index, self.sources(pairs), self.sample(pairs["document"]), strict=True)
        rows = [(name, source, finished(text)) for name, source, texts in drawn for text in texts]
        table = pd.DataFrame(rows, columns=["id", "document", "summary"])
        for column, ranker in zip(SCORES, self.rule.rankers, strict=False):
            table[column] = self.detector(ranker).score([row[1:] for row in rows])
        table["copied"] = list(map(bigrams_copied, table["summary"], table["document"]))
        table["length"] = [len(summary.split()) for summary in table["summary"]]
        return table.drop(columns="document")

    def sides(self, measure: Measure) -> Sides:
        return self.rule.sides(measure, self.scores(measure))

    def take(self, ids: pd.Index, size: int | None) -> pd.DataFrame:
        """This draw's `size` of these pairs. It goes on where the last draw ended, and starts over if they run out."""
        start = self.draw * (size or 0) % max(1, len(ids))
        return self.train.loc[ids[start:].append(ids[:start])[:size]]

    def supports(self, measure: Measure, pairs: pd.DataFrame) -> list[Support]:
        """For each pair, the reference's words that the measure finds supported, and those that it does not."""
        return self._each(self.support, measure, pairs)

    def support(self, measure: Measure, summaries: Sequence[str], sources: Sequence[str]) -> list[Support]:
        """By entity precision, these are entity words. By DAE, a word is unsupported if any of its arcs fails."""
        if measure == "entity_precision":
            return self.measure.entity_support(summaries, sources)
        found = []
        verdicts = self.detector("dae").explain(zip(sources, summaries, strict=True))
        for summary, verdict in zip(summaries, verdicts, strict=True):
            wrong = set(words(" ".join(verdict.words)))
            right = set(words(" ".join(f"{arc.head} {arc.child}" for arc in verdict.arcs))) - wrong
            word_at = {span: summary[slice(*span)].lower() for span in word_spans(summary)}
            supported = [span for span, word in word_at.items() if word in right]
            unsupported = [span for span, word in word_at.items() if word in wrong]
            found.append((supported, unsupported))
        return found

    def _score(self, measure: Measure, summaries: Sequence[str], sources: Sequence[str]) -> list[float]:
        if measure == "entity_precision":
            return self.measure.entity_precision(summaries, sources)
        pairs = zip(sources, summaries, strict=True)
        if measure == "dae":
            return [verdict.errors for verdict in self.detector("dae").explain(pairs)]
        return list(self.detector(self.rule.detector).score(pairs))

    def _each(
        self, judge: Callable[..., list[Any]], measure: Measure, pairs: pd.DataFrame, against: str | None = None
    ) -> list[Any]:
        values = []
        for start in range(0, len(pairs), _CHUNK):
            chunk = pairs.iloc[start : start + _CHUNK]
            values += judge(measure, list(chunk["summary"]), self.sources(chunk, against))
        return values
