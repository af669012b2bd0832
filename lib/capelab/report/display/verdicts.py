"""Judgements as HTML, for a notebook or a page of their own. Users' text is never read as HTML."""

import html
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.common.files import replacing
from capelab.detectors.judgement import COLUMNS, CONSISTENT, INCONSISTENT, UNKNOWN, Judgement, Sentence, count_verdicts
from capelab.report.display.highlight import UNSUPPORTED, mark

# Each verdict has a sign and a word as well as a colour.
_LOOKS = {
    CONSISTENT: ("✓", "#005a8c", "#e3f0f8"),
    INCONSISTENT: ("✗", "#9c3d00", "#fde8d7"),
    UNKNOWN: ("?", "#444", "#eee"),
}
_ORDER = {INCONSISTENT: 0, UNKNOWN: 1, CONSISTENT: 2}
_TEXT = "white-space:pre-wrap;overflow-wrap:break-word"
_NOT_JUDGED = '<span style="color:#555;background:#eee">{} <small>[not judged]</small></span>'
_DECORATION = re.compile(r"(?<!\d)\*\*|\*\*(?!\d)|`|^[ \t]*#{1,6} ", re.MULTILINE)
_ID = re.compile(r"(?:^|[\W_])(?:id|key|name|title)$", re.IGNORECASE)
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
        return count_verdicts(Counter(judgement.verdict for judgement in self))

    def table(self) -> pd.DataFrame:
        """The columns that `capelab score` adds."""
        return pd.DataFrame([judgement.row() for judgement in self], columns=COLUMNS)

    def save_html(self, path: str | Path) -> None:
        """Write one page that needs no other file."""
        page = _PAGE.format(title="Do the summaries follow from their documents?", body=self._repr_html_())
        with replacing(Path(path)) as scratch:
            scratch.write_text(page, encoding="utf-8", errors="replace")

    def _repr_html_(self) -> str:
        names = self.names or [f"Row {number}" for number in range(1, len(self) + 1)]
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


def name_of(number: int, cells: Mapping[str, Any]) -> str:
    """A row's number, and its id if it has one, or else its first other cell."""
    filled = [column for column, value in cells.items() if value not in (None, "")]
    chosen = [column for column in filled if _ID.search(column)] or filled
    return " · ".join([f"Row {number}", *(f"{column}: {str(cells[column])[:60]}" for column in chosen[:1])])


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
        "Greetings, titles that state nothing and the like are shown as <i>not judged</i>. "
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
    look = f"color:{colour};background:{background};padding:.1em .4em;border-radius:.3em;white-space:nowrap"
    return f'<b style="{look}">{words}</b>{score}'


def _body(judgement: Judgement) -> str:
    """The whole summary, then each sentence beside its evidence, and the document for whoever asks."""
    texts = {"document": judgement.document, "summary": judgement.summary}
    parts = [f"<p>The {name} has no words.</p>" for name, text in texts.items() if not any(map(str.isalnum, text))]
    faults = [(*fault, UNSUPPORTED) for sentence in judgement.sentences for fault in sentence.faults]
    skipped = [(*place, _NOT_JUDGED) for place in judgement.skipped if not _is_numbering(judgement.summary, place)]
    whole = _without_markdown(judgement.summary, sorted([*faults, *skipped]))
    parts.append(f'<p style="{_TEXT};border-left:3px solid #ccc;padding-left:.7em">{whole}</p>')
    parts += map(_beside_its_evidence, judgement.sentences)
    parts.append(f'<details><summary>The document</summary><p style="{_TEXT}">{mark(judgement.document)}</p></details>')
    return "".join(parts)


def _is_numbering(summary: str, place: tuple[int, int]) -> bool:
    return bool(re.fullmatch(r"\d\d?", summary[slice(*place)]))


def _beside_its_evidence(sentence: Sentence) -> str:
    """On a narrow screen, the evidence comes below."""
    faults = [(start - sentence.start, end - sentence.start, UNSUPPORTED) for start, end in sentence.faults]
    evidence = "<br>".join(map(mark, sentence.evidence))
    column = f"flex:1 1 20em;min-width:0;{_TEXT}"
    return (
        '<div style="display:flex;flex-wrap:wrap;gap:.3em 1.5em;padding:.5em 0;border-top:1px solid #ddd">'
        f'<div style="{column}">{_badge(sentence)}<br>{_without_markdown(sentence.text, faults)}</div>'
        f'<div style="{column}"><small><b>Evidence in the document</b></small><br>{evidence}</div></div>'
    )


def _without_markdown(text: str, marks: list[tuple[int, int, str]]) -> str:
    """HTML for the text with these marks, and without Markdown's signs of emphasis."""
    return _DECORATION.sub("", mark(text, marks))
