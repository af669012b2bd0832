"""Synthetic claims in the manner of FactCC: a sentence of the article, and the same sentence with one fact changed."""

from __future__ import annotations

import random
import re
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
_SPEAKER = re.compile(r"^([A-Z][a-z]+):", re.MULTILINE)
_REASON = re.compile(r" because (?:he|she|they|it|of) [a-z' ]{8,50}(?=\.)")
_RELATIONS = ("friend", "colleague", "sister", "brother", "boss", "neighbour", "partner", "roommate", "teacher")


class SyntheticClaim(NamedTuple):
    text: str
    kind: str  # "supported", or the corruption: entity, number, date, pronoun, negation or, in a chat, wrong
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
    return _rows(articles.assign(document=documents), made, "synthetic")


def dialogue_claims(chats: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The same from chats' summaries: the wrong person did it, or a relation or a reason that nobody stated."""
    reasons = sorted({reason for summary in chats["summary"] for reason in _REASON.findall(summary)})
    made: list[list[SyntheticClaim]] = []
    for chat in chats.itertuples():
        chance = random.Random(f"{seed}:{chat.id}")
        sentence = chance.choice(sentences(chat.summary) or [""])
        made.append([])
        if edits := list(_chat_edits(sentence, chat.document, reasons, chance)):
            start, end, words = chance.choice(edits)
            wrong = SyntheticClaim(sentence[:start] + words + sentence[end:], "wrong", (start, start + len(words)))
            made[-1] += [SyntheticClaim(sentence, "supported"), wrong]
    return _rows(chats, made, "dialogue")


def _chat_edits(sentence: str, chat: str, reasons: list[str], chance: random.Random) -> Iterator[tuple[int, int, str]]:
    """The characters [start, end) of the sentence, and what takes their place."""
    speakers = sorted(set(_SPEAKER.findall(chat)))
    subject = sentence.partition(" ")[0]
    others = [name for name in speakers if name != subject]
    if subject not in speakers or not others or sentence.startswith(f"{subject} and "):
        return
    if absent := [name for name in others if name not in sentence]:
        yield from [(0, len(subject), chance.choice(absent))] * 3  # the commonest error, so it is drawn most often
    if (relation := chance.choice(_RELATIONS)) not in chat.lower():
        yield 0, 0, f"{chance.choice(others)}'s {relation} "
    if reasons and sentence.endswith(".") and "because" not in sentence:
        yield len(sentence) - 1, len(sentence) - 1, chance.choice(reasons)


def _rows(articles: pd.DataFrame, made: list[list[SyntheticClaim]], dataset: str) -> pd.DataFrame:
    rows = [
        (f"{article.id}-{kind}", dataset, article.split, article.id, article.document, text, kind, span)
        for article, claims in zip(articles.itertuples(), made, strict=True)
        for text, kind, span in claims
    ]
    table = pd.DataFrame(rows, columns=["id", "dataset", "split", "doc_id", "document", "summary", "kind", "span"])
    return table.assign(label=(table["kind"] == "supported").astype(int))
