"""Text for a notebook to show, with some words marked. The text itself is never read as HTML."""

import html
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from capelab.cape.noise import Support
from capelab.common.progress import STYLE_VARIABLE, print_wrapped
from capelab.metrics.entities import Span

# The marks differ by an element as well as in colour, because notebook viewers remove some styles or all of them.
SUPPORTED = '<mark style="background:#cfe6f5;color:#000">{}</mark>'
UNSUPPORTED = '<mark style="background:#fbd5b5;color:#000"><ins>{}</ins></mark>'


def mark(text: str, spans: Iterable[tuple[int, int, str]] = ()) -> str:
    """HTML for `text`, with each [start, end) in the given mark."""
    pieces = []
    position = 0
    for first, end, template in sorted(spans):
        start = max(first, position)
        if end <= start:  # it lies inside the mark before it
            continue
        pieces += [html.escape(text[position:start]), template.format(html.escape(text[start:end]))]
        position = end
    return "".join([*pieces, html.escape(text[position:])])


def mark_support(text: str, supported: Iterable[Span], unsupported: Iterable[Span]) -> str:
    """HTML for a text, with supported words in blue and unsupported ones in underlined orange."""
    return mark(text, [*((*span, SUPPORTED) for span in supported), *((*span, UNSUPPORTED) for span in unsupported)])


def shaded(losses: pd.Series) -> Any:
    """Tokens in a line, each with its loss, and the darker the larger that is."""
    from IPython.display import HTML

    token = '<span style="background:rgba(213,94,0,{:.2f});padding:2px;white-space:nowrap">{}<sub>{:.1f}</sub></span>'
    spans = [token.format(min(0.7, loss / 15), html.escape(str(text)), loss) for text, loss in losses.items()]
    return HTML(f'<p style="line-height:2.2;max-width:60em">{" ".join(spans)}</p>')


def say(markdown: str, **metadata: str) -> None:
    """Show computed prose in a notebook."""
    from IPython.display import display

    display({"text/markdown": markdown, "text/plain": markdown}, metadata=metadata, raw=True)


def notice(*lines: str, **metadata: str) -> None:
    """Show plain lines in a notebook. Under `capelab run` they reach the terminal at once, so a run can be stopped."""
    from IPython.display import display

    text = "\n".join(" ".join(line.split()) for line in lines if line)
    shown = "".join(f"<p>{mark(line)}</p>" for line in text.splitlines())
    shown = f'<blockquote class="tex2jax_ignore mathjax_ignore">{shown}</blockquote>'
    display({"text/html": shown, "text/plain": text}, metadata=metadata, raw=True)
    if STYLE_VARIABLE in os.environ and not metadata:  # the runner prints the others itself, when it ends
        print_wrapped(text, "  ", sys.stderr)


def texts(rows: Mapping[str, str] | Iterable[tuple[str, str]], marks: Iterable[Support] | None = None) -> Any:
    """A display of plain texts, each beside its label. `marks` has each one's supported and unsupported spans."""
    from IPython.display import HTML

    pairs = list(rows.items() if isinstance(rows, Mapping) else rows)
    spans = [([], [])] * len(pairs) if marks is None else marks
    left = "text-align:left;vertical-align:top"
    row = f'<tr><th style="{left};white-space:nowrap">{{}}</th><td style="{left}">{{}}</td></tr>'
    lines = [
        row.format(html.escape(label), mark_support(text, *each))
        for (label, text), each in zip(pairs, spans, strict=True)
    ]
    return HTML(f'<table class="tex2jax_ignore mathjax_ignore" style="max-width:60em">{"".join(lines)}</table>')
