"""The metrics that need no neural judge, for many summaries at once."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

import pandas as pd

from capelab.common.memo import Memo, uncached
from capelab.common.text import SPACY_MODEL, spacy_version
from capelab.metrics.entities import (
    Entity,
    Span,
    authors_entity_words,
    entity_words,
    find_entities,
    known_words,
    share_found,
    split_by_support,
)
from capelab.metrics.wording import bigrams_copied, coverage, describing, rouge, words_copied

VERSION = 4  # of these measures and of BERTScore. Results by different versions are not compared.


@dataclass(frozen=True)
class Measures:
    """An entity word is looked for among the article's `words`, or as the paper does, only among its `entities`."""

    model: str = SPACY_MODEL
    found_among: str = "words"
    memo: Memo = uncached

    def entities(self, texts: Iterable[str]) -> list[list[Entity]]:
        """The named entities in each text."""
        key = ["entities", 1, self.model, spacy_version(self.model)]
        found = self.memo("finding entities", key, list(texts), partial(find_entities, model=self.model), 32_000)
        return [[Entity(*entity) for entity in entities] for entities in found]

    def entity_precision(self, summaries: Iterable[str], documents: Iterable[str]) -> list[float]:
        """For each pair, the share of the summary's entity words that the document supports; NaN if it has none."""
        available = map(known_words, documents) if self.found_among == "words" else self._entity_words(documents)
        return [share_found(*pair) for pair in zip(self._entity_words(summaries), available, strict=True)]

    def entity_support(self, summaries: Iterable[str], documents: Iterable[str]) -> list[tuple[list[Span], list[Span]]]:
        """Where each summary's supported entity words stand, and where its unsupported ones."""
        summaries = list(summaries)
        return list(map(split_by_support, summaries, self.entities(summaries), documents))

    def of(self, summaries: list[str], documents: list[str], references: list[str]) -> pd.DataFrame:
        """A row of metrics for each summary. With no references, coverage of the document stands in for ROUGE."""
        named = self._entity_words(summaries)
        columns = {
            "entity_precision": self.entity_precision(summaries, documents),
            "entity_recall": list(map(share_found, self._entity_words(references), named)),
            "no_entity": [float(not found) for found in named],
            "words_copied": list(map(words_copied, summaries, documents)),
            "bigrams_copied": list(map(bigrams_copied, summaries, documents)),
            "length": [float(len(summary.split())) for summary in summaries],
        }
        key = ["rouge", 1, version("rouge-score"), spacy_version()]
        pairs = list(zip(summaries, references, strict=True))
        overlaps = self.memo("ROUGE", key, pairs, lambda new: [rouge(*pair) for pair in new], 512)
        rows = pd.DataFrame(columns).join(pd.DataFrame(overlaps))
        lacking = [not reference.strip() for reference in references]
        rows.loc[lacking, ["rouge1", "rouge2", "rougeL"]] = math.nan
        if all(lacking):
            rows["coverage"] = list(map(coverage, summaries, documents))
            rows["describing"] = list(map(describing, summaries))
        return rows

    def _entity_words(self, texts: Iterable[str]) -> list[set[str]]:
        texts = list(texts)
        reading = entity_words if self.found_among == "words" else authors_entity_words
        return list(map(reading, texts, self.entities(texts)))
