"""Text for a notebook to show, with some words marked. The text itself is never read as HTML."""

from __future__ import annotations

import html
from collections.abc import Iterable
from typing import Any

from capelab.metrics.entities import Entity, Span, split_by_support

# The marks differ by an element as well as in colour, because notebook viewers remove some styles or all of them.
SUPPORTED = '<mark style="background:#cfe6f5;color:#000">{}</mark>'
UNSUPPORTED = '<mark style="background:#fbd5b5;color:#000"><ins>{}</ins></mark>'


def mark(text: str, spans: Iterable[tuple[int, int, str]] = ()) -> str:
    """HTML for `text`, with each [start, end) in the given mark."""
    pieces, position = [], 0
    for start, end, template in sorted(spans):
        pieces += [html.escape(text[position:start]), template.format(html.escape(text[start:end]))]
        position = end
    return "".join([*pieces, html.escape(text[position:])])


def mark_support(text: str, supported: Iterable[Span], unsupported: Iterable[Span]) -> str:
    """HTML for a text, with supported words in blue and unsupported ones in underlined orange."""
    return mark(text, [*((*span, SUPPORTED) for span in supported), *((*span, UNSUPPORTED) for span in unsupported)])


def mark_entities(summary: str, entities: Iterable[Entity], document: str) -> str:
    return mark_support(summary, *split_by_support(summary, entities, document))


def labelled(rows: Iterable[tuple[str, str]]) -> Any:
    """A display of (label, HTML from `mark`) rows."""
    from IPython.display import HTML

    left = "text-align:left;vertical-align:top"
    row = f'<tr><th style="{left};white-space:nowrap">{{}}</th><td style="{left}">{{}}</td></tr>'
    lines = [row.format(html.escape(label), body) for label, body in rows]
    return HTML(f'<table class="tex2jax_ignore mathjax_ignore" style="max-width:60em">{"".join(lines)}</table>')
