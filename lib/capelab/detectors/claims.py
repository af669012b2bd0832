"""A summary's claims: its sentences as a model should read them, each with its exact place in the summary."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from capelab.common.text import canonical, sentences, word_spans, words
from capelab.detectors import framing
from capelab.detectors.evidence import MAX_WORDS
from capelab.detectors.markup import Block, blocks
from capelab.detectors.source import PRONOUN_FIRST, Source
from capelab.detectors.tidying import recase, tidy
from capelab.metrics.entities import Span

_LABEL = re.compile(r"([^:\n]{1,120}):\s+(?=\S)")
_PIECE = re.compile(rf"\S{{1,300}}(?:\s+\S{{1,300}}){{0,{MAX_WORDS - 1}}}")
_EMPHASIS = "*_`"


class Claim(NamedTuple):
    """It stands at [start, end) in the summary. A model reads `text`, after any `context` that it depends on."""

    start: int
    end: int
    text: str
    context: str = ""

    def places(self, summary: str) -> list[Span]:
        """For each word of `text`, where it stands in the summary. A respelled word gets the words that it replaced."""
        written = summary[self.start : self.end]
        spans = [(self.start + start, self.start + end) for start, end in word_spans(written)]
        found: list[Span] = []
        read = [self.text[start:end].lower() for start, end in word_spans(self.text)]
        matcher = SequenceMatcher(None, read, [summary[start:end].lower() for start, end in spans], autojunk=False)
        for change, ours, ours_end, theirs, theirs_end in matcher.get_opcodes():
            if change == "equal":
                found += spans[theirs:theirs_end]
            else:
                replaced = spans[theirs:theirs_end] or spans[theirs - 1 : theirs] or [(self.start, self.end)]
                found += [(replaced[0][0], replaced[-1][1])] * (ours_end - ours)
        return found


def find_claims(summary: str, source: Source) -> list[Claim]:
    """A sentence that starts with a pronoun has the last one that does not as its context, and a list item that is
    no sentence has the list's lead-in.
    """
    claims: list[Claim] = []
    antecedent = lead_in = ""
    for block in blocks(summary):
        lead_in = lead_in if block.kind == "item" else ""
        for sentence in _sentences(block):
            stated = _statement(sentence, source)
            text = "" if stated is None else _readable(stated.text, source)
            if stated is not None and words(text):
                if lead_in and not stated.text[0].isupper():
                    claims.append(Claim(*_span(stated, summary), text[0].lower() + text[1:], lead_in))
                elif PRONOUN_FIRST.match(text):
                    claims.append(Claim(*_span(stated, summary), text, antecedent))
                else:
                    claims.append(Claim(*_span(stated, summary), text))
                    antecedent = text if text.endswith(".") else f"{text}."
            if (
                sentence.text.endswith(":")
                and framing.substance(sentence.text)
                and not framing.announces(sentence.text)
            ):
                lead_in = _readable(sentence.text, source)
    return claims


def _sentences(block: Block) -> Iterator[Block]:
    """A scrap, such as a stray initial, stays with its neighbour. An endless sentence is cut into pieces."""
    tokens = [token.span() for token in re.finditer(r"\S+", block.text)]
    printing = [position for start, end in tokens for position in range(start, end)]
    spans: list[Span] = []
    used = 0
    after_scrap = False
    for sentence in sentences(block.text):
        size = len("".join(sentence.split()))
        start, end = printing[used], printing[used + size - 1] + 1
        used += size
        if framing.is_aside(sentence):
            continue
        is_scrap = len(words(sentence)) < 2
        if spans and (is_scrap or after_scrap):
            spans[-1] = (spans[-1][0], end)
            after_scrap = after_scrap and is_scrap
        else:
            spans.append((start, end))
            after_scrap = is_scrap
    for start, end in spans:
        for piece in _PIECE.finditer(block.text[start:end]):
            yield block.part(start + piece.start(), start + piece.end())


def _statement(sentence: Block, source: Source) -> Block | None:
    """The part of a sentence that states something about the document, if any does."""
    if label := _LABEL.match(sentence.text):
        rest = sentence.part(label.end())
        named = [label[1][start:end] for start, end in framing.substance(label[1])]
        is_sentence = rest.text[0].isupper() and len(words(rest.text)) > 3
        only_topic = len(named) == 1 and named[0].isalpha() and not source.has_name(named[0])
        if (not named and (is_sentence or len(label[1].split()) > 2)) or (only_topic and is_sentence):
            return _statement(rest, source)
        if not framing.announces(label[1]):
            return sentence
    if sentence.kind == "heading" or sentence.text.endswith(":") or framing.announces(sentence.text):
        spans = framing.substance(sentence.text)
        return sentence.part(spans[0][0], spans[-1][1]) if len(spans) > 1 else None
    is_title = sentence.kind == "text" and sentence.text[-1].isalnum() and len(sentence.text.split()) < 4
    if is_title and not framing.substance(sentence.text):
        return None
    return sentence


def _readable(text: str, source: Source) -> str:
    prose = recase(tidy(" ".join(canonical(text).split())), source.spellings)
    return source.respell(framing.without_preface(prose))


def _span(part: Block, summary: str) -> Span:
    """Its place in the summary, with any emphasis that it opens or closes with."""
    start, end = part.origins[0], part.origins[-1] + 1
    while start and summary[start - 1] in _EMPHASIS:
        start -= 1
    while end < len(summary) and summary[end] in _EMPHASIS:
        end += 1
    return start, end
