"""What a summary says of itself or to its reader, such as `Here is a summary:`.

Only a whole sentence or title can be boilerplate, and every word of it must be accounted for. What is not judged for
this reason is shown as not judged, and a summary of nothing else has no verdict.
"""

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
_PARTS_OF_TEXT = _KINDS_OF_TEXT | _vocabulary(
    """dr article passage text document news story transcript conversation dialogue information content title version
    introduction background context timeline status update updates outcome result results conclusion decision decisions
    issue issues topic topics point points fact facts details findings steps action actions item items bottom line"""
)
_OF_A_TEXT = _vocabulary(
    """key main next important brief short concise quick executive daily weekly monthly quarterly annual following
    given provided you requested based above bullet summarized summarizing covering"""
)
_TO_THE_READER = _vocabulary(
    """hi hello there sure certainly okay ok absolutely course great good question thanks thank reading best kind
    regards i me you your d m ll am would can be is it here go if have any anything else other further more please
    just let know hope helps help helpful assist assistance happy glad ask questions need want like do"""
)
_GREETS = re.compile(
    r"\W*(?:hi|hello|sure|certainly|ok|okay|absolutely|of course|great question|thanks|thank you|(?:best|kind) regards"
    r"|(?:i )?hope (?:this|that|it)|i(?:['’]d| would|['’]m| am) (?:be )?(?:happy|glad))\b",
    re.IGNORECASE,
)
_OFFERS = re.compile(
    r"\b(?:let me know|would you like|do you (?:want|need)|is there anything|feel free to ask)\b", re.IGNORECASE
)
_IN_AN_OFFER = _vocabulary(
    """detail detailed longer shorter expand expanded shorten breakdown specific section changes make turn rewrite
    feel free adjust clarify clarification elaborate additional format tone list table"""
)
_INTRODUCES = re.compile(r"\b(?:here|below|this|the following)(?:['’]s| is| are)\b", re.IGNORECASE)
_LENGTH = re.compile(
    r"\bword count\W{1,3}\d+(?: words)?|(?:(?:within|under|approximately|exactly) )?"
    r"\b(?:\d+|one|two|three|four|five)[- ](?:key |main )?(?:word|sentence|bullet|point)s?\b(?: or (?:less|fewer))?",
    re.IGNORECASE,
)
_REFUSES = re.compile(
    r"""\W*(?:(?:i['’]m\ sorry|i\ am\ sorry|sorry|i\ apologi[sz]e|unfortunately|as\ an\ ai[\w\ ]{0,20})\W+(?:but\ )?)?
    (?:(?:i(?:\ can['’]?(?:no)?t|\ could\ not|\ couldn['’]t|\ won['’]t|(?:['’]m|\ am)\ (?:unable|not\ able)\ to)
          |unable\ to)\ (?:help|assist|answer|provide|summari[sz]e|find|determine|fulfil|comply|create)
      |i\ (?:do\ not|don['’]t)\ (?:know|have\ (?:enough|access|any\ information))
      |there\ is\ (?:no|not\ enough)\ (?:\w+\ )?information
      |the\ (?:provided\ |given\ )?(?:context|text|document|passage|article)s?\ (?:provided\ )?
          do(?:es)?(?:\ not|n['’]t)\ (?:say|state|mention|contain|provide|specify|include))""",
    re.IGNORECASE | re.VERBOSE,
)


def is_refusal(text: str) -> bool:
    """Whether it opens by declining to answer."""
    return bool(_REFUSES.match(text[:300]))


def is_aside(sentence: str, in_document: Container[str]) -> bool:
    """Whether it only greets the reader, or offers more on something that the document names."""
    rest = set(words(sentence)) - _LINKS - _TO_THE_READER - _PARTS_OF_TEXT - _OF_A_TEXT
    if _OFFERS.search(sentence):
        return all(word in _IN_AN_OFFER or (word.isalpha() and word in in_document) for word in rest)
    return not rest and bool(_GREETS.match(sentence))


def introduces(sentence: str) -> bool:
    return bool(_INTRODUCES.search(sentence))


def states_nothing(title: str, in_document: Container[str]) -> bool:
    """Whether it only names a text or a part of one: `Key points`, `Norvik update` or `Product sync recap`.

    Any other word must be a noun, a name or a number of the document's, or a noun that says what is being summarized.
    """
    found = words(_INTRODUCES.sub(" ", _LENGTH.sub(" text ", _GREETS.sub(" ", title, count=1))))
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
