"""Entity precision and recall: are the names, places, dates and numbers of one text found in another?"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from capelab.common.text import SPACY_MODEL, load_spacy, word_spans, words

Span = tuple[int, int]


class Entity(NamedTuple):
    """Where a named entity stands, as [start, end), and spaCy's type for it."""

    start: int
    end: int
    kind: str


def find_entities(texts: Sequence[str], model: str = SPACY_MODEL) -> list[list[Entity]]:
    """Every named entity, of any type, in each text."""
    nlp = load_spacy(model)
    others = [name for name in nlp.pipe_names if name not in ("ner", "transformer")]
    parsed = nlp.pipe(texts, disable=others, batch_size=64)
    return [[Entity(e.start_char, e.end_char, e.label_) for e in doc.ents] for doc in parsed]


@cache
def stop_words() -> frozenset[str]:
    from spacy.lang.en.stop_words import STOP_WORDS

    return frozenset(STOP_WORDS | {"s"})  # "s" is what remains of a possessive


def entity_word_spans(text: str, entities: Iterable[Entity]) -> list[Span]:
    """Where the words inside the entities stand, leaving out stop words such as the `of` in `Bank of Spain`."""
    spans = [(start + a, start + b) for start, end, _ in entities for a, b in word_spans(text[start:end])]
    return [(a, b) for a, b in spans if text[a:b].lower() not in stop_words()]


def entity_words(text: str, entities: Iterable[Entity]) -> set[str]:
    """The distinct lower-cased words inside the entities."""
    return {text[a:b].lower() for a, b in entity_word_spans(text, entities)}


def share_found(wanted: set[str], available: Iterable[str]) -> float:
    """The share of `wanted` that is available. With nothing wanted there is no share, and the result is NaN."""
    return len(wanted.intersection(available)) / len(wanted) if wanted else math.nan


def split_by_support(summary: str, entities: Iterable[Entity], document: str) -> tuple[list[Span], list[Span]]:
    """The summary's entity words that occur in the document, and those that do not."""
    available, spans = set(words(document)), entity_word_spans(summary, entities)
    supported = [(a, b) for a, b in spans if summary[a:b].lower() in available]
    return supported, [span for span in spans if span not in supported]
