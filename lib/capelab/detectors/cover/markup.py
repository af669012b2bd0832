"""Reading past Markdown, simple HTML and citations, while keeping every character's place in the text as written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_LINE = re.compile(r"[^\r\n]+")
_HEADING = re.compile(r"\s*(?:#{1,6}\s|<h[1-6]>|(\*\*|__)[^*_]+\1:?\s*$)")
_ITEM = re.compile(r"[\s>]*(?:#{1,6}\s|[-*+–—]\s|[•◦▪●·]|\(?(?:\d{1,2}|[a-z])[.)]\s|\|)\s*(?:\[[ xX]\]\s)?|\s*>[\s>]*")
_TABLE_RULE = re.compile(r"\s*\|[-:|\s]+$")
_FENCE = re.compile(r"\s*(?:```|~~~)\w*\s*$")
_INLINE = re.compile(
    r"""\ ?(?:\[\^?(?:(?:[Ss]ource|[Dd]oc(?:ument)?|[Pp]assage|[Rr]ef|[Cc]ite):?\ ?)?\d{1,3}(?:\ ?[-–,]\ ?\d{1,3})*\]
        (?:\([^\s()]{1,500}\))?
      | 【[^】]{1,40}】 | \((?:[Ss]ource|[Dd]oc(?:ument)?|[Pp]assage)s?(?:\ \d{1,2}|:[^()]{1,80})\)
      | (?<=[a-z.]{3})[¹²³⁴⁵⁶⁷⁸⁹⁰]+ | https?://[^\s()]{0,500}[^\s().,])               # citations
    | !?\[(?=[^\[\]]{1,200}\]\() | \]\([^\s()]{1,500}\)                                # a link's brackets and address
    | \x1b\[[\d;]{0,20}m | </?(?:b|i|u|em|strong|mark|code|p|br|ul|ol|li|h[1-6])\ ?/?>
    | (?<!\d)\*+ | \*+(?!\d) | (?<!\w)_{1,3} | _{1,3}(?![^\W_]) | ~~ | `(?=\w) | (?<=[\w.])`
    | (?<=[.:;]\ )\(?\d[.)]\ (?=[A-Z])                                                 # a list within a line
    | (?<=[\w.])\ ?\|$""",
    re.VERBOSE | re.MULTILINE,
)


class Block(NamedTuple):
    """A heading, a list item or a run of plain lines, without its markup. Character i was at `origins[i]`."""

    text: str
    origins: list[int]
    kind: str  # "heading", "item" or "text"

    def part(self, start: int, end: int | None = None) -> Block:
        return Block(self.text[start:end], self.origins[start:end], self.kind)


def blocks(text: str) -> Iterator[Block]:
    for start, end, kind in _block_spans(text):
        origins: list[int] = []
        position = start
        for markup in _INLINE.finditer(text, start, end):
            origins += range(position, markup.start())
            position = markup.end()
        origins += range(position, end)
        yield Block("".join(text[origin] for origin in origins).replace("|", ","), origins, kind)


def _block_spans(text: str) -> list[tuple[int, int, str]]:
    """A line with no marker continues the block before it, unless that is a heading or a blank line lies between."""
    spans: list[tuple[int, int, str]] = []
    for line in _LINE.finditer(text):
        if _TABLE_RULE.match(line[0]):
            spans = spans[:-1]  # the row above it only names the columns
        elif line[0].strip() and not _FENCE.match(line[0]):
            marker = _ITEM.match(line[0])
            kind = "heading" if _HEADING.match(line[0]) else "item" if marker or "<li>" in line[0] else "text"
            follows = bool(spans) and text[spans[-1][1] : line.start()] in ("\n", "\r\n")
            if kind == "text" and follows and spans[-1][2] != "heading" and line[0].lstrip()[0].islower():
                spans[-1] = (spans[-1][0], line.end(), spans[-1][2])
            else:
                spans.append((line.start() + (marker.end() if marker else 0), line.end(), kind))
    return spans
