"""Dependency arcs between content words: the small claims that DAE checks one by one.

The authors parse with CoreNLP, whose arcs join content words. spaCy's run through prepositions and `to be`, so those
are bridged here: `firm -> in -> Leeds` becomes `firm -> Leeds`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from capelab.common.text import load_spacy
from capelab.metrics.entities import Span

if TYPE_CHECKING:
    from spacy.tokens import Token

_DROPPED = {"punct", "ROOT", "det", "case", "aux", "auxpass", "dep", "mark"}  # the authors' list
_PREPOSITIONS = {"prep", "agent"}


class Arc(NamedTuple):
    """Where the two words stand in the sentence, as [start, end), and how they are related."""

    head: Span
    child: Span
    relation: str


def find_arcs(sentences: Sequence[str]) -> list[list[Arc]]:
    parsed = load_spacy().pipe(sentences, disable=["ner"], batch_size=64)
    return [[arc for token in doc if (arc := _arc(token))] for doc in parsed]


def _is_preposition(token: Token) -> bool:
    return token.dep_ in _PREPOSITIONS or (token.dep_ in ("dative", "pcomp") and token.pos_ == "ADP")


def _predicate(token: Token) -> Token:
    """For `is` in `the bridge is old` or `the firm is in Leeds`, the word that says something; else the token."""
    if token.lemma_ != "be":
        return token
    complements = [child for child in token.children if child.dep_ in ("attr", "acomp")]
    places = [
        noun for child in token.children if _is_preposition(child) for noun in child.rights if noun.dep_ == "pobj"
    ]
    return [*complements, *places, token][0]


def _arc(token: Token) -> Arc | None:
    if token.dep_ in _DROPPED or _is_preposition(token):
        return None
    head = token.head
    while _is_preposition(head):
        head = head.head
    head, child = _predicate(head), _predicate(token)
    if head == child or not all(any(map(str.isalnum, word.text)) for word in (head, child)):
        return None
    return Arc((head.idx, head.idx + len(head)), (child.idx, child.idx + len(child)), token.dep_)
