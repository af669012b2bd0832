"""Judgements as HTML, for a notebook or a page of their own. Users' text is never read as HTML."""

from __future__ import annotations

import html
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.common.files import replacing
from capelab.detectors.judgement import COLUMNS, CONSISTENT, INCONSISTENT, UNKNOWN, Judgement, Sentence, tally
from capelab.report.display.highlight import UNSUPPORTED, mark

# Each verdict has a sign and a word as well as a colour.
_LOOKS = {
    CONSISTENT: ("✓", "#005a8c", "#e3f0f8"),
    INCONSISTENT: ("✗", "#9c3d00", "#fde8d7"),
    UNKNOWN: ("?", "#444", "#eee"),
}
_ORDER = {INCONSISTENT: 0, UNKNOWN: 1, CONSISTENT: 2}
_CELL = "text-align:left;vertical-align:top;padding:.4em .6em;border-top:1px solid #ddd;overflow-wrap:anywhere"
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{font: 16px/1.45 system-ui, sans-serif; color: #111; background: #fff}}
body {{max-width: 72em; margin: 2em auto; padding: 0 1em}}
h1 {{font-size: 1.5em}} summary {{cursor: pointer; padding: .4em 0}} details {{margin: .4em 0}}
</style>
<h1>{title}</h1>
{body}
</html>
"""


@dataclass(frozen=True)
class Report(Sequence[Judgement]):
    """The judgements of some pairs, in the pairs' order. `names` has what a page calls each of them."""

    judgements: Sequence[Judgement]
    detector: str
    threshold: float | None
    names: Sequence[str] = ()

    def __getitem__(self, position: Any) -> Any:
        return self.judgements[position]

    def __len__(self) -> int:
        return len(self.judgements)

    def __repr__(self) -> str:
        return tally(Counter(judgement.verdict for judgement in self))

    def table(self) -> pd.DataFrame:
        """The columns that `capelab score` adds."""
        return pd.DataFrame([judgement.row() for judgement in self], columns=COLUMNS)

    def save_html(self, path: str | Path) -> None:
        """Write one page that needs no other file."""
        page = _PAGE.format(title="Do the summaries follow from their documents?", body=self._repr_html_())
        with replacing(Path(path)) as scratch:
            scratch.write_text(page, encoding="utf-8", errors="replace")

    def _repr_html_(self) -> str:
        names = self.names or [f"pair {number}" for number in range(1, len(self) + 1)]
        named = sorted(zip(self, names, strict=True), key=lambda each: _worst_first(each[0]))
        parts = [
            f"<p><b>{self!r}</b> The worst come first. They are model-judged, by {html.escape(self.detector)}.</p>"
        ]
        parts.append(scale(self.threshold))
        for judgement, name in named:
            heading = f"<summary>{_badge(judgement)} &ensp; {html.escape(name)}</summary>"
            parts.append(
                f"<details{'' if judgement.verdict == CONSISTENT else ' open'}>{heading}{_body(judgement)}</details>"
            )
        return _as_text("\n".join(parts))


def name_of(cells: Mapping[str, Any]) -> str:
    """A row's first few other cells, to know it by."""
    shown = [f"{column}: {str(value)[:60]}" for column, value in cells.items() if value not in (None, "")]
    return " · ".join(shown[:3])


def judgement_html(judgement: Judgement, threshold: float | None) -> str:
    """One summary's verdict, its sentences beside their evidence, and the scale."""
    return _as_text(f"<p>The summary is {_badge(judgement)}</p>{_body(judgement)}{scale(threshold)}")


def scale(threshold: float | None) -> str:
    if threshold is None:
        return "<p>A higher score means more consistent. This detector has no threshold, so it gives no verdict.</p>"
    return (
        f"<p>A higher score means better support, 1 is the highest, and a score above {threshold:g} passes. "
        "<i>Contradicted</i> means that the document says otherwise, and <i>not found</i> that the detector saw no "
        f"support. The {UNSUPPORTED.format('marked words')} are the likeliest to be at fault. "
        "The detector can be wrong, so read the evidence.</p>"
    )


def _as_text(body: str) -> str:
    """Jupyter would otherwise typeset whatever stands between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.45">{body}</div>'


def _worst_first(judgement: Judgement) -> tuple[int, float]:
    return _ORDER[judgement.verdict], 0.0 if math.isnan(judgement.score) else judgement.score


def _badge(judged: Judgement | Sentence) -> str:
    sign, colour, background = _LOOKS[judged.verdict]
    words = f"{sign} {judged.verdict}" + (f": {judged.reason}" if judged.reason else "")
    score = "" if math.isnan(judged.score) else f" {judged.score:.2f}"
    return f'<b style="color:{colour};background:{background};padding:.1em .4em;border-radius:.3em">{words}</b>{score}'


def _body(judgement: Judgement) -> str:
    if not judgement.sentences:
        return f'<p style="white-space:pre-wrap;overflow-wrap:anywhere">{mark(judgement.summary)}</p>'
    widths = {"Verdict and score": 29, "Sentence of the summary": 32, "Evidence in the document": 39}
    rows = ["".join(f'<th style="{_CELL};width:{width}%">{name}</th>' for name, width in widths.items())]
    for sentence in judgement.sentences:
        faults = [(start - sentence.start, end - sentence.start, UNSUPPORTED) for start, end in sentence.faults]
        cells = [_badge(sentence), mark(sentence.text, faults), "<br>".join(map(mark, sentence.evidence))]
        rows.append("".join(f'<td style="{_CELL}">{cell}</td>' for cell in cells))
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table style="width:100%;table-layout:fixed;border-collapse:collapse">{body}</table>'
