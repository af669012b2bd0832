"""A table for reading, as Markdown or LaTeX in which every text stays text."""

import re
import unicodedata

import pandas as pd

# An underscore inside a word, and a bracket that opens no link, are no markup. They stay, so the source is readable.
_MARKUP = re.compile(r"[\\`*<>|&$~]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|^#")
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_LATEX = (
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[*`'"}  # which would join the line break or the character before them
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': r'\texttt{"}'}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", "†": r"\dag{}", "\xa0": "~"}
    | {sign: sign for sign in "‘’“”–—…£€°×ßæÆøØłŁ"}
    | {letter: f"$\\{name}$" for letter, name in zip("αβγδεζηθικλμνξπρστφχψω", _GREEK.split(), strict=True)}
)
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u0327", "`'^~=u.\"rvc", strict=True))
# A table that is too wide is scaled down, if the document has loaded graphicx.
_TABLE = r"""% This needs \usepackage{booktabs}.
\begin{table}
\centering\small
\caption{CAPTION}\smallskip
\sbox0{\begin{tabular}{COLUMNS}
\toprule
HEADER
\midrule
BODY
\bottomrule
\end{tabular}}
\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0
\end{table}"""


def as_markdown(text: str) -> str:
    """Markdown that shows the text as it is, on one line."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.splitlines()))


def as_latex(text: str) -> str:
    """LaTeX that shows the text as it is. A character that pdflatex has no glyph for is given by its code point."""
    escaped = re.sub(r"[^A-Za-z0-9 ]", lambda found: _latex_character(found[0]), " ".join(text.splitlines()))
    return re.sub("-(?=-)", "-{}", re.sub(r"(?<![\w-])-(?=\d)", "$-$", escaped))


def _latex_character(character: str) -> str:
    if character in _LATEX or "!" <= character <= "~":
        return _LATEX.get(character, character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and (accent := _ACCENTS.get("".join(accents))):
        return f"\\{accent}{{{letter}}}"
    return f"(U+{ord(character):04X})"


def _cells(view: pd.DataFrame) -> list[list[str]]:
    """The header and the rows, with the index as their first cells. Of two levels, the first is not repeated."""
    labels = view.index.to_frame(index=False).astype(str)
    if view.index.nlevels > 1:
        labels.iloc[labels.iloc[:, 0].eq(labels.iloc[:, 0].shift()), 0] = ""
    header = [*(name or "" for name in view.index.names), *view.columns]
    rows = [[*first, *rest] for first, rest in zip(labels.to_numpy(), view.astype(object).to_numpy(), strict=True)]
    start = 0 if labels.ne("").any(axis=None) else 1  # an index of blanks is left out
    return [[str(cell) for cell in row[start:]] for row in [header, *rows]]


def markdown(view: pd.DataFrame, caption: str = "") -> str:
    """A Markdown table, with any caption as a paragraph under it."""
    header, *rows = ([as_markdown(cell) for cell in row] for row in _cells(view))
    table = "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
    return f"{table}\n\n{as_markdown(caption)}" if caption else table


def latex(view: pd.DataFrame, caption: str) -> str:
    """A `table` environment in the style of booktabs. A column of long texts is wrapped."""
    cells = _cells(view)
    header, *rows = (" & ".join(map(as_latex, row)) + r" \\" for row in cells)
    if view.index.nlevels > 1:  # a little space sets each group of rows apart
        rows = [rf"\addlinespace {row}" if first else row for row, (first, *_) in zip(rows, cells[1:], strict=True)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    columns = "".join(r"p{0.45\linewidth}" if width > 60 else "l" for width in widths)
    parts = {"CAPTION": as_latex(caption), "COLUMNS": columns, "HEADER": header, "BODY": "\n".join(rows)}
    return re.sub("|".join(parts), lambda found: parts[found[0]], _TABLE)
