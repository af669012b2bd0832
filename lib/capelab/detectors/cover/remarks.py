"""Clauses that state nothing about the world: courtesies, and admissions that something is not known.

Grammar rules out most clauses, and an NLI model decides on the rest. cover asks only about a sentence that has failed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from capelab.common.text import load_spacy
from capelab.detectors.cover.titles import ABOUT_A_TEXT, THE_SOURCE
from capelab.detectors.judgement import NOTHING, REFUSAL
from capelab.models.judges.nli import NLI, Pair

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token

# These texts hold no fact, so neither does a clause that follows from one of them.
_WITHOUT_FACTS = {
    "Hello! Thank you for your message and your good question, for waiting, for your patience and for choosing us. "
    "You are welcome. I am sorry for the wait, the delay, the trouble and the confusion. I am sorry to hear that, and "
    "I understand how you feel. Yes, of course, that is no problem. Please wait a moment, and I will check. "
    "Here you go.": NOTHING,
    "I hope this answer helps, and I am glad to be of help. Just ask me if you have any questions, or if you would "
    "like more details, changes or another version. Is there anything else? I wish you all the best and good luck. "
    "Have a lovely day, evening, week, weekend, stay or trip, and enjoy it! Thanks, cheers and goodbye.": NOTHING,
    "I am an AI. I do not know, and I cannot answer or help with that.": REFUSAL,
}
# What an admission entails, by its subject.
_OF_THE_WRITER = {
    "i": ["I do not know something.", "I do not have the information.", "I cannot tell.", "I cannot answer."],
    "": ["I cannot answer."],
}
_DENIES = re.compile(r"\b(?:no(?:t|ne|thing)?|cannot|neither|un\w+|silent|lack\w*)\b|n['’]t\b", re.IGNORECASE)
_NOBODY = ("it", "this", "that", "there", "anything", "nothing", "none")
_LIKELY = {NOTHING: 0.85, REFUSAL: 0.6}  # the least probability of entailment
_CONTENT = ("NOUN", "PROPN", "NUM", "ADJ", "VERB", "AUX")
_EMOJI = re.compile(r"[\U0001f000-\U0001faff\u2600-\u27bf\ufe0f\u200d]")  # to a model, an unknown word that adds a fact
# Neither the reader's name nor the topic of an offer is asserted.
_ADDRESS = re.compile(r"^(?:Hi|Hello|Dear|Thanks|Good (?:morning|afternoon|evening)),?(?: [A-Z][\w.'’-]*){0,3}\W*$")
_TOPIC = re.compile(r"(\bif you\b.*?|^(?=.*\?$).*?) (?:about|on|with|regarding) .*", re.IGNORECASE)


class Clause(NamedTuple):
    """It stands at [start, end) in its sentence. `remark` is why it needs no verdict, or empty if it does need one."""

    start: int
    end: int
    remark: str


def clauses(sentences: Sequence[str], nli: NLI) -> list[list[Clause]]:
    """Each sentence's clauses. The `remark` of a courtesy is `NOTHING`, and that of an admission is `REFUSAL`."""
    parsed = [_split(doc) for doc in load_spacy().pipe(sentences, disable=["ner"])]
    tests = [test for spans in parsed for test in _tests(spans)]
    entailed = zip(tests, nli([call for _, call, _ in tests])[:, 0], strict=True)
    remarks = {span: remark for (span, _, remark), probability in entailed if probability > _LIKELY[remark]}
    return [[Clause(span.start_char, span.end_char, remarks.get(span, "")) for span in spans] for spans in parsed]


def _split(sentence: Doc) -> list[Span]:
    """At punctuation and conjunctions. A piece with no content of its own, such as `However`, stays with another."""
    content = [token.i for token in sentence if token.pos_ in _CONTENT and token.lower_ not in ABOUT_A_TEXT]
    spans, start = [], 0
    for token in [] if _ADDRESS.match(sentence.text) else filter(_joins_clauses, sentence):
        if any(start <= position < token.i < content[-1] for position in content):
            spans.append(sentence[start : token.i])
            start = token.i
        start += start == token.i < len(sentence) - 1
    return [*spans, sentence[start:]]


def _joins_clauses(token: Token) -> bool:
    """Not inside a list, such as `parking, lockers or towels`, nor before an open question or a condition."""
    head = token.head
    if token.dep_ in ("cc", "punct") and head.pos_ in ("NOUN", "PROPN") and head.conjuncts and head.dep_ != "ROOT":
        return False
    if re.match(r"(?:,|and)? ?(?:n?or|whether)\b|(?:if|for)\b", token.doc[token.i : token.i + 2].text.lower()):
        return False
    tells_more = token.lower_ == "why" or (token.tag_, head.dep_, head.tag_) == ("WDT", "relcl", "VBD")
    return tells_more or token.dep_ == "mark" or token.tag_ in ("CC", ",", ":", "-LRB-")


def _tests(spans: list[Span]) -> Iterator[tuple[Span, Pair, str]]:
    """For each clause, the entailments that would make it a remark. One with no subject has that of the last."""
    subject = None
    for span in spans:
        subjects = [token for token in span if token.dep_ in ("nsubj", "nsubjpass", "expl")]
        subject = min(subjects, key=lambda token: len(list(token.ancestors)), default=subject)
        if not subjects and span[0].tag_ in ("IN", "TO") and "NOUN" in {t.pos_ for t in span}:
            continue  # `In a statement` is part of its neighbour
        if not subject and span[0].lower_ in ("a", "an", "the", "this"):
            continue  # in `The ferry sinks`, the parser sees only nouns
        who = subject.lemma_.lower() if subject else ""
        text = " ".join(_EMOJI.sub(" ", span.text).split())
        names_the_source = any(token.lemma_ in THE_SOURCE for token in span)
        is_story = any(token.tag_ == "VBD" or token.lower_ == "been" for token in span) and not names_the_source
        is_personal = who in ("", "i", "we", "you")
        is_impersonal = subject and not is_story and (who in _NOBODY or subject.dep_ == "nsubjpass")
        if (is_personal or who in _NOBODY) and not _informs(span, who):
            asserted = _TOPIC.sub(r"\1.", _ADDRESS.sub("Hello!", text))
            yield from ((span, (premise, asserted), remark) for premise, remark in _WITHOUT_FACTS.items())
        if not _DENIES.search(text):
            continue
        if is_personal:
            yield from ((span, (text, admission), REFUSAL) for admission in _OF_THE_WRITER.get(who, []))
        elif who in THE_SOURCE or is_impersonal:
            said = text if names_the_source else f'The speaker says: "{text}"'  # or any lack would be a silence
            yield span, (said, "Something is not mentioned."), REFUSAL


def _informs(clause: Span, who: str) -> bool:
    """Whether its form is never a courtesy's: it says what happened, what there is, or what the reader can do."""
    if clause.text.endswith("?"):
        return False
    is_past = bool(who) and any(token.tag_ in ("VBD", "VBN") for token in clause)
    return is_past or who in ("it", "there") or (who == "you" and any(token.lemma_ == "can" for token in clause))
