"""Telling what a summary says about its document from what it says about itself, such as `Here is a summary:`."""

from __future__ import annotations

import re

from capelab.common.text import word_spans
from capelab.metrics.entities import stop_words

# What a writer says to the reader. A whole sentence of this kind makes no claim.
_ASIDE = re.compile(
    r"""^\W*(?:sure(?:\ thing)?|certainly|of\ course|ok(?:ay)?|absolutely|alright|got\ it|no\ problem|here\ you\ go
        |(?:great|good)\ question|(?:best|kind|warm)\ (?:regards|wishes)|regards|cheers
        |hi(?:\ there)?|hello|thanks(?:\ for\ reading)?|thank\ you|enjoy|word\ count\W+\d+(?:\ words)?|\d+\ words)\W*$
    | ^\W*(?:please\ |just\ )?(?:let\ me\ know|feel\ free\ to|would\ you\ like|do\ you\ (?:want|need)|want\ me\ to
        |is\ there\ anything|anything\ else|(?:i\ )?hope\ (?:this|that|it|you)|(?:shall|should|can)\ i\b
        |(?:\w+\W+){0,2}(?:i(?:['’]d|['’]m|\ would|\ am)\ )(?:be\ )?(?:happy|glad)\ to|happy\ to\b
        |i\ can\ (?:also\ )?(?:help|provide|give|make|shorten|expand|summari[sz]e|rewrite|turn))
    | ^\W*(?:if|should)\ you\b.{0,120}\b(?:let\ me\ know|feel\ free|just\ ask|hesitate|i\ can|happy\ to)""",
    re.IGNORECASE | re.VERBOSE,
)
_TEXT = r"(?:news )?(?:article|passage|text|document|summary|piece|transcript|excerpt|story|conversation|dialogue)"
# Words before a claim that only say where it comes from.
_PREFACE = re.compile(
    rf"""^(?:(?:in\ (?:summary|short|brief|conclusion|addition)|to\ (?:summari[sz]e|sum\ up)|overall|additionally
        |furthermore|moreover|however|finally|lastly|also|sure|certainly
        |(?:according\ to|based\ on|in)\ th(?:e|is)\ (?:given\ |provided\ )?(?-x:{_TEXT})(?:\ provided)?),\ )*
    (?:th(?:e|is)\ (?-x:{_TEXT})\ (?:also\ )?(?:(?:say|state|report|note|mention|explain|show|add)s\ that
        |discusses|describes|covers|highlights|mentions|explains|is\ about|reports\ on)\ (?:how\ )?)?""",
    re.IGNORECASE | re.VERBOSE,
)
_ANNOUNCES = re.compile(r"\W*(?:\w+\W+){0,6}?(?:here['’]s|(?:here|below|the following) (?:is|are))\b", re.IGNORECASE)
_LENGTH = re.compile(
    r"\b(?:\d+|one|two|three|four|five)[- ](?:key |main |short )?(?:word|sentence|bullet|point|line)s?\b"
)
_NAMES_A_SUMMARY = re.compile(r"\b(?:summar\w+|recap|overview|rundown|synopsis)\b", re.IGNORECASE)
_NEGATIONS = frozenset(["not", "no", "never"])
_VERB = re.compile(
    r"\w+(?:ed|[^su]s)|quit|shut|cut|hit|won|lost|sold|fell|rose|sank|sunk|held|left|dead|found", re.IGNORECASE
)
# Words that name a summary or a part of one, and so state nothing in a heading or a lead-in.
_ABOUT_SUMMARIES = frozenset(
    """summary summaries summarized summarised summarizing summarising recap overview synopsis rundown gist tl dr tldr
    abstract version breakdown article passage text document news story piece transcript conversation dialogue chat
    excerpt report content information provided given requested asked shared based following follows brief short concise
    quick simple clear plain key main major important essential core general additional final bottom line list bullet
    bulleted form format point points takeaway takeaways highlights details detail facts figures findings ideas topics
    events items notes note word words sentence sentences paragraph fewer happened covering sure certainly okay course
    absolutely introduction background context conclusion conclusions timeline outcome outcomes result results impact
    implications concerns issues reaction reactions response status update updates steps action actions decision
    costs numbers plans changes effects problems challenges benefits risks figures features reasons causes goals
    decisions matters need know sources source references title headline answer""".split()  # noqa: SIM905
)


def is_aside(sentence: str) -> bool:
    """Whether it speaks only to the reader, or only of the summary."""
    return bool(_ASIDE.search(sentence[:300]) or (_NAMES_A_SUMMARY.search(sentence) and not substance(sentence)))


def is_statement(title: str) -> bool:
    """Whether a heading or a label states something, as `Harbour closes` does, or only names a topic."""
    named = [title[start:end] for start, end in substance(title)]
    if len(named) != 2:
        return len(named) > 2
    return any(word[0].isdigit() or word.lower() in _NEGATIONS for word in named) or bool(_VERB.fullmatch(named[1]))


def announces(sentence: str) -> bool:
    """Whether it starts as `Here is a summary` does."""
    return bool(_ANNOUNCES.match(sentence[:200])) and not _ABOUT_SUMMARIES.isdisjoint(
        re.findall(r"\w+", sentence.lower())
    )


def without_preface(sentence: str) -> str:
    """`The article says that the ferry runs.` becomes `The ferry runs.`"""
    rest = _PREFACE.sub("", sentence, count=1) or sentence
    return rest[0].upper() + rest[1:] if rest != sentence else sentence


def substance(title: str) -> list[tuple[int, int]]:
    """Where a heading, a label or a lead-in has words that are about the document."""
    masked = _LENGTH.sub(lambda length: " " * len(length[0]), title)
    empty = (stop_words() - _NEGATIONS) | _ABOUT_SUMMARIES
    return [(start, end) for start, end in word_spans(masked) if masked[start:end].lower() not in empty]
