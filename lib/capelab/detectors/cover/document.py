"""A document as cover reads it: its sentences with their speakers, its names and its quantities."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from capelab.common.text import canonical, sentences
from capelab.detectors.cover.evidence import Article, content_stems, terms
from capelab.detectors.cover.markup import blocks
from capelab.metrics.quantities import quantities, spell_dates

SHORT_DOCUMENT = 100  # words; the model reads one of this length whole
WORDS_PER_SENTENCE = 20  # where the evidence has fewer words than this for each sentence allowed, context is added

PRONOUN_FIRST = re.compile(
    r"\W{0,3}(?:(?:But|And|Then|Later),? )?(?:he|she|it|they|his|her|its|their)\b", re.IGNORECASE
)
_NOT_RESPELLED = ("month", "weekday", "time")
_TIME = r"[\[(]?\d{1,2}:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?[\])]?"
_SPEAKER = re.compile(
    rf"(?:{_TIME} ?)?([#\w][\w#'’-]{{0,30}}\.?(?: [A-Z\d][\w'’.-]{{0,30}}){{0,2}})(?: {_TIME})? ?:(?:\s+|$)"
)
_FIRST_PERSON = re.compile(r"\b(?:[Ii]['’](?:ll|m|ve|d)|I am|I have|[Ii]|[Mm]e|[Mm]y)\b(?![.'’-]\w)")
_THIRD_PERSON = {
    "i'll": " will",
    "i'm": " is",
    "i am": " is",
    "i've": " has",
    "i have": " has",
    "i'd": " would",
    "my": "'s",
}


class Passage(NamedTuple):
    evidence: list[str]  # the sentences that best cover a claim, in the document's order
    premise: str  # what the model reads: those sentences and their context


class Source(Article):
    def __init__(self, document: str) -> None:
        super().__init__(document)
        self._read = [spell_dates(_in_third_person(each) if self._is_dialogue else each) for each in self.sentences]
        self._lengths = [len(sentence.split()) for sentence in self.sentences]
        stated = [(each, text[each.start : each.end].lower()) for text in self._read for each in quantities(text)]
        self.quantities = list(dict.fromkeys(each._replace(start=0, end=0) for each, _ in stated))
        self._numerals: dict[float, dict[str, None]] = {}  # each value's spellings, in the order of their first use
        for quantity, numeral in stated:
            if quantity.unit not in _NOT_RESPELLED:
                self._numerals.setdefault(quantity.value, {})[numeral] = None

    def _split(self, text: str) -> list[str]:
        """In a dialogue, every sentence starts with its speaker."""
        lines = [line for block in blocks(text) for line in re.split(rf"\n(?={_SPEAKER.pattern})", block.text)[::2]]
        found = [sentence for line in lines for sentence in sentences(line)]
        labels = [_SPEAKER.match(sentence) for sentence in found]
        turns = len(list(filter(None, labels)))
        self._is_dialogue = turns >= max(2, len(lines) / 3) and any(labels[:5])
        if not self._is_dialogue:
            return found
        spoken = []
        speaker = ""
        for sentence, label in zip(found, labels, strict=True):
            speaker = f"{label[1]}: " if label else speaker
            if said := sentence[label.end() if label else 0 :]:
                spoken.append(speaker + said)
        return spoken

    def has_name(self, word: str) -> bool:
        return self.spellings.get(word.lower(), "").istitle()

    def respell(self, claim: str) -> str:
        """Write a number as the document writes that value, so that `12` meets `twelve`."""
        claim = spell_dates(claim)
        for stated in reversed(quantities(claim)):
            numeral = claim[stated.start : stated.end].lower()
            known = {} if stated.unit in _NOT_RESPELLED else self._numerals.get(stated.value, {})
            alike = [other for other in known if _is_ordinal(other) == _is_ordinal(numeral)]
            if alike and numeral not in known:
                theirs = alike[0] if stated.start else alike[0].capitalize()
                claim = claim[: stated.start] + theirs + claim[stated.end :]
        return claim

    def passage(self, claim: str, limit: int, context: str = "") -> Passage:
        """Up to `limit` sentences of evidence for a claim. The premise also covers the claim's `context`."""
        ranked = self.covering(telling_terms(claim), 2 * limit) or [0]
        evidence = sorted(ranked[:limit])
        read = {*evidence, *self.covering(telling_terms(context), 1)}
        if ranked[0] and PRONOUN_FIRST.match(self.sentences[ranked[0]]):
            read.add(ranked[0] - 1)
        if sum(self._lengths) <= SHORT_DOCUMENT:
            read = set(range(len(self.sentences)))
        elif not content_stems(claim) <= terms(self.sentences[ranked[0]]):
            neighbours = (position + side * step for step in range(1, 9) for position in evidence for side in (-1, 1))
            for position in chain(ranked, neighbours):
                has_room = sum(self._lengths[each] for each in read) < WORDS_PER_SENTENCE * limit
                if has_room and 0 <= position < len(self.sentences):
                    read.add(position)
        premise = " ".join(self._read[position] for position in sorted(read))
        return Passage([self.sentences[position] for position in evidence], premise)


def telling_terms(text: str) -> set[str]:
    """Its stemmed words and pairs of words, less those that hold only stop words."""
    content = content_stems(text)
    return {term for term in terms(text) if not content.isdisjoint(term.split())}


def _is_ordinal(numeral: str) -> bool:
    return numeral.endswith(("st", "nd", "rd", "th")) and not numeral.endswith("thousand")


def _in_third_person(sentence: str) -> str:
    """`Ben: I'll cook.` becomes `Ben: Ben will cook.`, since NLI models are poor at telling who `I` is."""
    if not (label := _SPEAKER.match(sentence)):
        return sentence
    said = _FIRST_PERSON.sub(
        lambda word: label[1] + _THIRD_PERSON.get(word[0].lower().replace("’", "'"), ""), sentence[label.end() :]
    )
    return label[0] + said


@lru_cache(maxsize=16)
def read_source(document: str) -> Source:
    """Neighbouring rows often share their document."""
    return Source(canonical(document))
