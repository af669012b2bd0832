"""A summary's claims: its sentences as a model should read them, each with its exact place in the summary."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from capelab.common.text import canonical, sentences, word_spans, words
from capelab.detectors.cover import framing
from capelab.detectors.cover.document import PRONOUN_FIRST, Source
from capelab.detectors.cover.evidence import MAX_WORDS
from capelab.detectors.cover.markup import Block, blocks
from capelab.detectors.cover.tidying import recase, tidy
from capelab.metrics.entities import Span

_LABEL = re.compile(r"([^:\n]{1,120}):\s+(?=\S)")
_PIECE = re.compile(rf"\S{{1,300}}(?:\s+\S{{1,300}}){{0,{MAX_WORDS - 1}}}")
# Footnotes, and a numbered list or addresses under a heading such as `Sources`.
_REFERENCES = re.compile(
    r"^\[\^\w{1,9}\]:.*|^[#* ]{0,8}(?:sources?|references?|citations?)[:* \r]{0,8}(?:\n\s{0,3}(?:\[\d.*|.*https?:.*))+",
    re.IGNORECASE | re.MULTILINE,
)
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
    for block in blocks(_REFERENCES.sub(lambda listed: " " * len(listed[0]), summary)):
        lead_in = lead_in if block.kind == "item" else ""
        for sentence in _sentences(block):
            for stated in _statements(sentence, source):
                if not words(text := _readable(stated.text, source)):
                    continue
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


def _statements(sentence: Block, source: Source) -> list[Block]:
    """The parts of a sentence that state something about the document."""
    if label := _LABEL.match(sentence.text):
        title, rest = sentence.part(0, label.end(1)), sentence.part(label.end())
        named = [title.text[start:end] for start, end in framing.substance(title.text)]
        is_long = len(words(rest.text)) > 3
        is_speaker = 0 < len(named) < 3 and all(map(source.has_name, named))
        stands_alone = (is_long and rest.text[0].isupper() and not is_speaker) or framing.announces(title.text)
        if stands_alone or (not named and (is_long or len(title.text.split()) > 2)):
            return [*_heading(title), *([] if framing.is_aside(rest.text) else [rest])]
        return [sentence]
    is_title = sentence.kind == "text" and _is_bare(sentence.text)
    if sentence.kind == "heading" or sentence.text.endswith(":") or framing.announces(sentence.text) or is_title:
        return _heading(sentence)
    return [sentence]


def _is_bare(line: str) -> bool:
    """Whether it is a title with no mark of one, such as `Key points`."""
    return line[-1].isalpha() and len(line.split()) < 6 and (len(line.split()) == 1 or not framing.substance(line))


def _heading(title: Block) -> list[Block]:
    """What it states, without the words around it that only speak of the summary."""
    spans = framing.substance(title.text)
    if not framing.is_statement(title.text):
        return []
    return [title.part(spans[0][0], spans[-1][1] if framing.announces(title.text) else len(title.text.rstrip(":")))]


def _readable(text: str, source: Source) -> str:
    prose = recase(tidy(" ".join(canonical(text).split())), source.spellings)
    return source.respell(framing.without_preface(prose))


def _span(part: Block, summary: str) -> Span:
    """Its place in the summary. Emphasis that starts or ends inside it is taken whole."""
    start, end = part.origins[0], part.origins[-1] + 1
    if any(mark in summary[start:end] for mark in _EMPHASIS):
        while start and summary[start - 1] in _EMPHASIS:
            start -= 1
        while end < len(summary) and summary[end] in _EMPHASIS:
            end += 1
    return start, end
