"""Titles and lead-ins that only name a text or a topic, such as `Here is a summary:` or `Financial outlook`."""

import re
from collections.abc import Container

from capelab.common.text import load_spacy, words


def _vocabulary(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_NOUNS = ("NOUN", "PROPN")
_LINKS = _vocabulary("a an the this that these its s of and or for on at in into from to about with as")
_KINDS_OF_TEXT = _vocabulary(
    "summary recap postmortem overview synopsis rundown digest highlights takeaways notes glance tldr tl"
)
THE_SOURCE = _vocabulary(
    "article passage excerpt text document source context transcript conversation dialogue information"
)
_PARTS_OF_TEXT = _vocabulary(
    """dr news story content title version introduction background timeline status update updates outcome result
    results conclusion decision decisions issue issues topic topics point points fact facts details findings steps
    action actions item items bottom line"""
).union(_KINDS_OF_TEXT, THE_SOURCE)
_OF_A_TEXT = _vocabulary(
    """key main next important brief short concise quick executive daily weekly monthly quarterly annual following
    given provided you requested based above bullet summarized summarizing covering"""
)
ABOUT_A_TEXT = _OF_A_TEXT | THE_SOURCE
_INTRODUCES = re.compile(r"\b(?:here|below|this|the following)(?:['’]s| is| are)\b", re.IGNORECASE)
_LENGTH = re.compile(
    r"\bword count\W{1,3}\d+(?: words)?|(?:(?:within|under|approximately|exactly) )?"
    r"\b(?:\d+|one|two|three|four|five)[- ](?:key |main )?(?:word|sentence|bullet|point)s?\b(?: or (?:less|fewer))?",
    re.IGNORECASE,
)


def introduces(sentence: str) -> bool:
    return bool(_INTRODUCES.search(sentence))


def states_nothing(title: str, in_document: Container[str]) -> bool:
    """Whether it only names a text or a part of one: `Key points`, `Norvik update` or `Product sync recap`.

    Any other word must be a noun, a name or a number of the document's, or a noun that says what is being summarized.
    """
    found = words(_INTRODUCES.sub(" ", _LENGTH.sub(" text ", title)))
    if _PARTS_OF_TEXT.isdisjoint(found):
        return False
    others = set(found) - _LINKS - _PARTS_OF_TEXT - _OF_A_TEXT
    strange = {word for word in others if word not in in_document}
    names_its_kind = not _KINDS_OF_TEXT.isdisjoint(found) and ":" not in title.rstrip(": ")
    if len(others) > 6 or (strange and not (names_its_kind and "".join(strange).isalpha())):
        return False
    unnamed = {word for word in others if word.isalpha() and word.title() not in in_document}
    return not unnamed or all(tag in _NOUNS for word, tag in _tags(title) if word in unnamed)


def is_topic(title: str) -> bool:
    """Whether it is only a few nouns and adjectives, as `Financial outlook` is, and `Captain guilty` is not."""
    tags = [tag for word, tag in _tags(title) if word not in _LINKS and any(map(str.isalnum, word))]
    return 0 < len(tags) < 5 and (len(tags) == 1 or (tags[-1] in _NOUNS and set(tags) <= {*_NOUNS, "ADJ"}))


def _tags(title: str) -> list[tuple[str, str]]:
    """Each word's part of speech. With its capitals, a title would be taken for one name."""
    return [(token.text, token.pos_) for token in load_spacy()(title.lower(), disable=["parser", "ner", "lemmatizer"])]
