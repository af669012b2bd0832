"""Synthetic claims in the manner of FactCC: a sentence of the article, and the same sentence with one fact changed."""

from __future__ import annotations

import random
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from capelab.common.memo import Memo
from capelab.common.text import load_spacy, sentences, spacy_version

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

# An entity is swapped only for another of its own group, so the result still reads well.
_GROUPS = {
    "entity": [{"PERSON"}, {"ORG"}, {"NORP"}, {"GPE", "LOC", "FAC"}, {"PRODUCT", "WORK_OF_ART", "EVENT"}],
    "number": [{"PERCENT", "MONEY", "QUANTITY", "CARDINAL"}],
    "date": [{"DATE", "TIME"}],
}
_PRONOUNS = {"he": "she", "she": "he", "his": "her", "him": "her", "we": "they", "they": "we", "our": "their"}
_AUXILIARIES = {"is", "are", "was", "were", "has", "have", "had", "will", "would", "could", "should", "must", "did"}


class SyntheticClaim(NamedTuple):
    text: str
    kind: str  # "supported", or the corruption: entity, number, date, pronoun or negation
    span: tuple[int, int] | None = None  # where the corrupted words stand in `text`


class _Edit(NamedTuple):
    kind: str
    start: int  # token positions in the sentence, [start, end)
    end: int
    replacement: str


def make_claims(document: str, seed: int) -> list[SyntheticClaim]:
    """A supported claim and its corrupted twin, or nothing if no sentence of 8 to 45 words can be corrupted."""
    chance = random.Random(f"{seed}:{document}")
    parsed = list(load_spacy().pipe(sentences(document)))
    entities = sorted({(entity.label_, entity.text) for sentence in parsed for entity in sentence.ents})
    for sentence in chance.sample(parsed, len(parsed)):
        kept = _shorten(sentence)
        edits = [edit for edit in _edits(sentence, entities) if set(range(edit.start, edit.end)) <= set(kept)]
        if edits and 8 <= sum(sentence[i].is_alpha for i in kept) <= 45:
            kind = chance.choice(sorted({edit.kind for edit in edits}))
            edit = chance.choice([edit for edit in edits if edit.kind == kind])
            before = _join(sentence, [i for i in kept if i <= edit.start]).removesuffix(sentence[edit.start].text)
            after = _join(sentence, [i for i in kept if i >= edit.end - 1]).removeprefix(sentence[edit.end - 1].text)
            span = (len(before), len(before) + len(edit.replacement))
            return [
                SyntheticClaim(_join(sentence, kept), "supported"),
                SyntheticClaim(before + edit.replacement + after, kind, span),
            ]
    return []


def _shorten(sentence: Doc) -> list[int]:
    """The tokens left without asides and a closing phrase, so that a supported claim is not always an exact copy."""
    dropped: set[int] = set()
    for token in sentence:
        first, last = token.left_edge.i, token.right_edge.i
        if token.dep_ in ("appos", "relcl") and first and sentence[first - 1].text == ",":
            closed = last + 1 < len(sentence) and sentence[last + 1].text == ","
            dropped.update(range(first - 1, last + 1 + closed))
        elif token.dep_ == "prep" and _is_plain_main_verb(token.head) and last == len(sentence) - 2:
            dropped.update(range(first - (sentence[first - 1].text == ","), last + 1))
    return [token.i for token in sentence if token.i not in dropped or token.i == len(sentence) - 1]


def _is_plain_main_verb(token: Token) -> bool:
    """It has an object and no negation, so it stays true and whole without a closing `in ...` or `on ...`."""
    roles = {child.dep_ for child in token.children}
    return token.dep_ == "ROOT" and "dobj" in roles and "neg" not in roles


def _join(sentence: Doc, kept: list[int]) -> str:
    spaced = [(sentence[i - 1].whitespace_ if position else "") + sentence[i].text for position, i in enumerate(kept)]
    return "".join(spaced)


def _edits(sentence: Doc, entities: list[tuple[str, str]]) -> Iterator[_Edit]:
    for entity in sentence.ents:
        own = set(entity.text.lower().split())
        for kind, groups in _GROUPS.items():
            group = next((group for group in groups if entity.label_ in group), set())
            for label, text in entities:
                if label in group and own.isdisjoint(text.lower().split()) and text not in sentence.text:
                    yield _Edit(kind, entity.start, entity.end, text)
    for token in sentence[:-1]:
        if token.lower_ in _PRONOUNS:
            other = _PRONOUNS[token.lower_]
            yield _Edit("pronoun", token.i, token.i + 1, other.capitalize() if token.is_title else other)
        elif token.text in _AUXILIARIES and token.pos_ == "AUX":
            negated = token.nbor().lower_ in ("not", "n't")
            yield _Edit("negation", token.i, token.i + 1 + negated, token.text if negated else f"{token.text} not")


def synthetic_claims(articles: pd.DataFrame, max_sentences: int, seed: int, memo: Memo) -> pd.DataFrame:
    """Two rows for each article that has a corruptible sentence, in the layout of the human-labelled sets.

    Articles are cut to `max_sentences` first, so that a claim never comes from a part that a detector does not read.
    """
    documents = ["\n".join(sentences(document)[:max_sentences]) for document in articles["document"]]
    key = ["claims", 1, seed, spacy_version()]
    made = memo("making claims", key, documents, lambda d: [make_claims(x, seed) for x in d], 32, "articles")
    rows = [
        {
            "id": f"{article.id}-{kind}",
            "dataset": "synthetic",
            "split": article.split,
            "doc_id": article.id,
            "document": document,
            "summary": text,
            "kind": kind,
            "span": span,
            "label": int(kind == "supported"),
        }
        for article, document, claims in zip(articles.itertuples(), documents, made, strict=True)
        for text, kind, span in claims
    ]
    return pd.DataFrame(rows)
