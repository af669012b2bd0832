"""The one splitter of cover's texts: from a document or a summary to statements, each with its exact place."""

import math
import re
from bisect import bisect
from collections.abc import Container, Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from capelab.common.text import canonical, sentences, word_spans, words
from capelab.detectors.cover import markup, tables, titles
from capelab.detectors.tidying import tidy
from capelab.metrics.entities import Span

MAX_LENGTH = 500  # characters; a longer sentence is read in pieces
PRONOUN_FIRST = re.compile(
    r"\W{0,3}(?:(?:But|And|Then|Later),? )?(?:he|she|it|they|his|her|its|their)\b", re.IGNORECASE
)
_REASONING = re.compile(r"\s*<(think|thinking|reasoning)>.*?(?:</\1>|$)|[^<]*</think>", re.DOTALL)
_ASSENT = re.compile(r"\s*(?:sure|certainly|ok|okay|absolutely|of course)\W+(?=here\b)", re.IGNORECASE)
_LABEL = re.compile(r"([^:]{1,120}):\s+(?=(?:\S+\s+){3}\S)")
_TURN = re.compile(r"(?:[^\s:]{1,30} ){0,2}[^\s:]{1,30}:")  # a speaker, or the level of a line in a log
_NARROWEST = 30  # characters; nobody wraps prose to shorter lines
_BEFORE_A_NUMBER = re.compile(r"(?:,|\b(?:[A-Z][a-z]{1,2}|approx|no|pp?)\.)$")  # as in `Fig. 3`
_UNSEEN_END = re.compile(r"(?<=\d[a-zA-Z]\.)\s+(?=[A-Z])")  # spaCy takes the `m.` of `£67m.` for an abbreviation


class Claim(NamedTuple):
    """It stands at [start, end) in its text. A model reads `text`, after any `context` that it depends on."""

    start: int
    end: int
    text: str
    kind: str  # "heading", "item", "cell" or "text"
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


def statements(text: str) -> Iterator[Claim]:
    """Every sentence, and every cell of a table. Only markup is left out."""
    marked = markup.without_html(text)
    plain = markup.without_inline(marked)
    caption = ""
    gaps = [gap.start() for gap in re.finditer(r"\n[ \t\r]{0,80}\n", text)]  # a blank line ends a table
    lines = [line.span() for line in re.finditer(r"[^\r\n]+", plain) if line[0].strip()]
    for (is_table, _), group in groupby(lines, lambda line: (_is_row(plain[slice(*line)]), bisect(gaps, line[0]))):
        rows = [line for line in group if not tables.is_rule(plain[slice(*line)])]
        if is_table and len(rows) > 1:
            yield from _cells(plain, rows, caption)
        else:
            for start, end, kind in _blocks(marked, rows):
                caption = plain[start:end]
                for first, last in _sentence_spans(caption):
                    yield Claim(start + first, start + last, readable(caption[first:last]), kind)


def find_claims(summary: str, in_document: Container[str]) -> list[Claim]:
    """The summary's statements, less its bare titles and any reasoning before it.

    A lead-in is judged with what follows it, and is the context of the list's later fragments. The context of a
    sentence that starts with a pronoun is the last one that does not.
    """
    skipped = 0
    for opening in (_REASONING, _ASSENT):  # `Sure! Here is a summary:` is one title
        skipped = found.end() if (found := opening.match(summary, skipped)) else skipped
    plain = markup.blanked(summary)
    claims: list[Claim] = []
    antecedent = lead_in = ""
    for claim in statements(" " * skipped + summary[skipped:]):
        label = _LABEL.match(plain, claim.start, claim.end)
        if label and claim.kind != "cell" and titles.states_nothing(readable(label[1]), in_document):
            claim = claim._replace(start=label.end(), text=readable(plain[label.end() : claim.end]))
        if not words(claim.text) or _is_bare_title(claim, in_document):
            continue
        if claims and _belong_together(claims[-1], claim):
            first = claims.pop()
            lead_in = "" if first.kind == "cell" else f"{first.text.rstrip(':')}:"
            claim = claim._replace(start=first.start, text=f"{lead_in or first.text} {claim.text}")
        elif claim.kind != "item":
            lead_in = ""
        elif claim.text[0].islower() or len(words(claim.text)) < 4:
            claim = claim._replace(context=lead_in)
        if PRONOUN_FIRST.match(claim.text):
            claim = claim._replace(context=antecedent)
        elif claim.kind != "heading":
            antecedent = claim.text if claim.text.endswith(".") else f"{claim.text}."
        claims.append(claim)
    return claims


def not_judged(summary: str, claims: list[Claim]) -> list[Span]:
    """Every run of words on a line that no claim holds, and every citation mark or tag inside one."""
    plain = markup.blanked(summary)
    judged = {position for claim in claims for position in range(claim.start, claim.end) if plain[position].strip()}
    breaks = [line.start() for line in re.finditer("\n", summary)]
    grouped = groupby(word_spans(summary), lambda word: (word[0] in judged, bisect(breaks, word[0])))
    runs = [list(run) for (is_judged, _), run in grouped if not is_judged]
    return [(run[0][0], run[-1][1]) for run in runs]


def _is_bare_title(claim: Claim, in_document: Container[str]) -> bool:
    is_bare = claim.kind == "text" and not claim.text.endswith((".", "!", "?"))
    is_title = claim.kind == "heading" or is_bare or claim.text.endswith(":") or titles.introduces(claim.text)
    return claim.kind != "cell" and is_title and titles.states_nothing(claim.text, in_document)


def _belong_together(first: Claim, second: Claim) -> bool:
    """The cells of one row, or a lead-in or a heading that only names a topic, and what comes under it."""
    if len(first.text) + len(second.text) > MAX_LENGTH:
        return False
    if first.kind == "heading":
        return titles.is_topic(first.text)
    return first.end == second.end or first.text.endswith(":")


def _is_row(line: str) -> bool:
    return bool(tables.cells(line)) or tables.is_rule(line)


def _cells(text: str, lines: list[Span], caption: str) -> Iterator[Claim]:
    """A cell's place is its whole row, and the first row's includes the header."""
    rows = [[readable(cell) for cell in tables.cells(text[start:end])] for start, end in lines]
    header = rows.pop(0) if tables.is_header(rows[0]) else []
    places = [(lines[0][0], lines[1][1]), *lines[2:]] if header else lines
    for row, place in zip(rows, places, strict=True):
        for statement in tables.row_statements(row, header, caption):
            yield from (Claim(*place, statement[start:end], "cell") for start, end in _pieces(statement, 0))


def _blocks(text: str, lines: list[Span]) -> list[tuple[int, int, str]]:
    """Headings, list items and paragraphs, without their markers."""
    blocks: list[tuple[int, int, str]] = []
    for start, end in lines:
        line = text[start:end]
        marker = markup.MARKER.match(line)
        kind = "heading" if markup.HEADING.match(line) else "item" if marker else "text"
        follows = bool(blocks) and blocks[-1][2] != "heading" and text[blocks[-1][1] : start] in ("\n", "\r\n")
        if kind == "text" and follows and _is_wrapped(text[slice(*blocks[-1][:2])], line.strip()):
            blocks[-1] = (blocks[-1][0], end, blocks[-1][2])
        else:
            blocks.append((start + (marker.end() if marker else 0), end, kind))
    return blocks


def _is_wrapped(above: str, line: str) -> bool:
    """Whether a line continues the prose above it. In a chat or a log, a small first letter is no sign of that."""
    is_prose = len(above) >= _NARROWEST and not above[0].islower()
    return line[0].islower() and not _TURN.match(line) and (is_prose or bool(re.search(r"\w[.!?](?!\w)", line)))


def _sentence_spans(block: str) -> Iterator[Span]:
    printing = [position for position, character in enumerate(block) if not character.isspace()]
    spans: list[Span] = []
    used = 0
    for sentence in (part for whole in sentences(block) for part in _UNSEEN_END.split(whole)):
        size = len("".join(sentence.split()))
        start, end = printing[used], printing[used + size - 1] + 1
        used += size
        if spans and _runs_on(block[max(spans[-1][0], start - MAX_LENGTH) : spans[-1][1]], sentence):
            start = spans.pop()[0]
        spans.append((start, end))
    for start, end in spans:
        yield from _pieces(block[start:end], start)


def _runs_on(before: str, after: str) -> bool:
    """Whether a cut is no sentence's end: it leaves a scrap, such as an initial, or it follows an abbreviation."""
    is_scrap = min(sum(map(str.isalnum, text)) for text in (after, before[-50:])) < 2
    in_brackets = before.rfind("(") > before.rfind(")") and ")" in after.partition("(")[0]
    goes_on = before[:1].isupper() and re.match(r"[a-z]+\b|\(\d", after) and not any(map(_TURN.match, (before, after)))
    is_numbered = after[0].isdigit() and _BEFORE_A_NUMBER.search(before)
    return bool(is_scrap or in_brackets or goes_on or is_numbered)


def _pieces(sentence: str, offset: int) -> Iterator[Span]:
    """Parts of about equal length, cut between words if there are any."""
    width = len(sentence) // math.ceil(len(sentence) / MAX_LENGTH) + 40
    for piece in re.finditer(rf"\S(?:.{{0,{width}}}\S)?(?!\S)|\S{{1,{width}}}", sentence, re.DOTALL):
        yield offset + piece.start(), offset + piece.end()


def readable(text: str) -> str:
    """The text on one line, with any tokenisation undone."""
    return tidy(" ".join(canonical(text).split()))
