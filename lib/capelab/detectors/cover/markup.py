"""Blanking out Markdown, simple HTML and citation marks. Every other character keeps its place."""

import re

BLANK = "\x1f"  # white space to Python and spaCy, but neither a line break nor the gap between two columns

_TAGS = "a|b|i|u|s|em|strong|mark|code|span|div|p|br|hr|ul|ol|li|h[1-6]|table|thead|tbody|tr|th|td"
_TAG = re.compile(rf"</?({_TAGS})(?: (?:class|style|id|align)=\"[^\"<>]{{0,200}}\"){{0,4}} ?/?>", re.IGNORECASE)
_HTML_ROW = re.compile(r"<tr\b(?:(?!<tr\b).)*?</tr>", re.IGNORECASE | re.DOTALL)
_STANDS_FOR = dict.fromkeys(["<br", "<hr", "</p", "</li", "</div", "</tr", "<tr"], "\n") | {"<li": "\n- "}
_STANDS_FOR |= {"<td": "|", "<th": "|"} | {f"<h{n}": "\n# " for n in range(7)} | {f"</h{n}": "\n" for n in range(7)}

# A number in brackets, alone or after a word for a source, and the mark of a citation that some chat models write.
_CITATION = r"\[\^?(?:(?:source|doc|document|passage|ref):? ?)?\d\d?(?: ?[-–,] ?\d\d?){0,9}\]:?|【[^】\s]{1,20}】"
_DECORATION = r"""
    !?\[(?=[^\[\]]{1,200}\]\() | \](?=\([^\s()]{1,500}\))                 # a link's brackets; its address stays
  | (?<!\d)\*+ | \*+(?!\d) | (?<![\w/])_{1,3} | _{1,3}(?![\w/]) | `(?=[^\s`]) | (?<=[^\s`])`(?!`)
"""
_NOT_TEXT = r"\x1b\[[\d;]{0,20}m|^[ \t]{0,8}(?:```|~~~)[a-z]{0,12}[ \t\r]{0,8}$|(?<=[.:;] )\(?\d[.)] (?=(?-i:[A-Z]))"
_INLINE = re.compile(f"{_NOT_TEXT}|{_CITATION}|(?x:{_DECORATION})", re.IGNORECASE | re.MULTILINE)

HEADING = re.compile(r"\s*(?:#{1,6}\s|(\*\*|__)[^*_]+\1:?\s*$)")
MARKER = re.compile(r"[\s>]*(?:#{1,6}\s|[-*+–—]\s|[•◦▪●·]|\(?(?:\d{1,2}|[a-z])[.)]\s)\s*(?:\[ \]\s)?|\s*>[\s>]*")


def without_html(text: str) -> str:
    """Tags become the Markdown that they stand for. One that is never closed is text, as in `the <b> tag`."""
    text = text.encode(errors="replace").decode()  # no parser reads half of an emoji
    paired = {"br", "hr"} | {tag[1].lower() for tag in _TAG.finditer(text) if tag[0].startswith("</")}

    def replace(tag: re.Match[str]) -> str:
        name = tag[0][: tag.end(1) - tag.start()].lower()
        return _STANDS_FOR.get(name, "").ljust(len(tag[0]), BLANK) if tag[1].lower() in paired else tag[0]

    return _TAG.sub(replace, _HTML_ROW.sub(lambda row: re.sub(r"[\r\n]", BLANK, row[0]), text))


def blanked(text: str) -> str:
    return without_inline(without_html(text))


def without_inline(text: str) -> str:
    return _INLINE.sub(lambda mark: BLANK * len(mark[0]), text)
