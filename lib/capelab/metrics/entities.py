"""Entity precision and recall: are the names, places, dates and numbers of one text found in another?"""

import math
import os
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from capelab.common.text import SPACY_MODEL, load_spacy, words
from capelab.metrics.quantities import Quantity, find_numbers

Span = tuple[int, int]

_LETTERS = re.compile(r"\b[A-Z]\.(?: ?[A-Z]\.)+|[^\W\d_]+")  # `U.S.` is one word
_ORDINAL = re.compile(r"(?:first|second|third|\dst|\dnd|\drd|th)$", re.IGNORECASE)
_TEXTS_PER_PROCESS = 2_000  # fewer would not pay for starting it
_CHARACTERS_AT_ONCE = 200_000  # spaCy needs a few thousand bytes for each character in a batch


class Entity(NamedTuple):
    """Where a named entity stands, as [start, end), and spaCy's type for it."""

    start: int
    end: int
    kind: str


def find_entities(texts: Sequence[str], model: str = SPACY_MODEL) -> list[list[Entity]]:
    """Every named entity, of any type, in each text."""
    nlp = load_spacy(model)
    others = [name for name in nlp.pipe_names if name not in ("ner", "transformer")]
    processes = max(1, min(os.cpu_count() or 1, len(texts) // _TEXTS_PER_PROCESS))
    batch_size = max(1, min(64, _CHARACTERS_AT_ONCE // max([1, *map(len, texts)])))
    parsed = nlp.pipe(texts, disable=others, batch_size=batch_size, n_process=processes)
    return [[Entity(e.start_char, e.end_char, e.label_) for e in doc.ents] for doc in parsed]


@cache
def stop_words() -> frozenset[str]:
    from spacy.lang.en.stop_words import STOP_WORDS

    return frozenset(STOP_WORDS | {"s"})  # "s" is what remains of a possessive


def compared_words(text: str) -> dict[Span, str]:
    """Each word and number by its place, in the form in which it is compared: `twelve` is `12`."""
    numbers = {(number.start, number.end): _number_form(text, number) for number in find_numbers(text)}
    in_a_number = {position for start, end in numbers for position in range(start, end)}
    others = {word.span(): _form(word[0]) for word in _LETTERS.finditer(text) if word.start() not in in_a_number}
    return numbers | others


def _number_form(text: str, number: Quantity) -> str:
    """Its value, with a mark on a time, a rank, and an `m` that may mean millions or metres."""
    written, value = text[number.start : number.end], f"{abs(number.value):.12g}"
    if number.unit == "time":
        return f"{number.value % 12:.4g}h{number.counts[:1]}"
    if number.unit != "day" and _ORDINAL.search(written):
        return f"{value}th"
    return f"{value}m" if written.lower().endswith("m") and abs(number.value) < 1e4 else value


def _form(word: str) -> str:
    """Lower case, except where only the capitals tell a name from a stop word: `US` from `us`, `May` from `may`."""
    word = word.replace(".", "").replace(" ", "")
    is_name = word in ("May", "Will") or (word.isupper() and len(word) > 1)
    return word if is_name and word.lower() in stop_words() else word.lower()


def known_words(text: str) -> set[str]:
    """What a text offers in support of an entity word."""
    known = set(compared_words(text).values())
    if text.islower():  # then its `us` may be `US`
        known |= {form for word in known & stop_words() for form in (word.upper(), word.title())}
    for form in [word for word in known if word[0].isdecimal()]:
        if "h" in form.removesuffix("th"):  # a time with no half of the day meets both halves
            known |= {f"{form}a", f"{form}p"} if form.endswith("h") else {form[:-1]}
        elif form.endswith("m"):
            known |= {form[:-1], f"{float(form[:-1]) * 1e6:.12g}"}
        elif not form.endswith("h"):
            known |= {f"{form}m", f"{float(form) / 1e6:.12g}m"}
    return known


def _inside(text: str, entities: Iterable[Entity]) -> dict[Span, str]:
    """The words inside the entities, leaving out stop words such as the `of` in `Bank of Spain`."""
    compared = compared_words(text)
    inside = {}
    for entity in entities:
        name = text[entity.start : entity.end]
        is_shouted = name.isupper() and " " in name  # in `BANK OF SPAIN`, capitals make no name of `OF`
        for (start, end), word in compared.items():
            if start < entity.end and entity.start < end and (word.lower() if is_shouted else word) not in stop_words():
                inside[start, end] = word
    return inside


def entity_words(text: str, entities: Iterable[Entity]) -> set[str]:
    """The distinct words and numbers inside the entities."""
    return set(_inside(text, entities).values())


def authors_entity_words(text: str, entities: Iterable[Entity]) -> set[str]:
    """The paper's reading: numbers as they are spelt, and no stop word, which hides `three`, `US` and `May`."""
    return {word for start, end, _ in entities for word in words(text[start:end])} - stop_words()


def share_found(wanted: set[str], available: Iterable[str]) -> float:
    """The share of `wanted` that is available. With nothing wanted there is no share, and the result is NaN."""
    return len(wanted.intersection(available)) / len(wanted) if wanted else math.nan


def split_by_support(summary: str, entities: Iterable[Entity], document: str) -> tuple[list[Span], list[Span]]:
    """The summary's entity words that occur in the document, and those that do not."""
    available = known_words(document)
    named = sorted(_inside(summary, entities).items())
    supported = [span for span, word in named if word in available]
    return supported, [span for span, word in named if word not in available]
