"""One judgement as HTML, for a notebook or a page. Users' text is never read as HTML."""

import math
import re

from capelab.detectors.judgement import CONSISTENT, INCONSISTENT, UNKNOWN, Judgement, Sentence
from capelab.report.display.highlight import UNSUPPORTED, mark

# Each verdict has a sign and a word as well as a colour.
_LOOKS = {
    CONSISTENT: ("✓", "#005a8c", "#e3f0f8"),
    INCONSISTENT: ("✗", "#9c3d00", "#fde8d7"),
    UNKNOWN: ("?", "#444", "#eee"),
}
_TEXT = "white-space:pre-wrap;overflow-wrap:break-word"
_NOT_JUDGED = '<span style="color:#555;background:#eee">{} <small>[not judged]</small></span>'


def judgement_html(judgement: Judgement, threshold: float | None) -> str:
    """One summary's verdict, its sentences beside their evidence, and the scale."""
    return without_math(f"<p>The summary is {badge(judgement)}</p>{explained(judgement)}{scale(threshold)}")


def scale(threshold: float | None) -> str:
    if threshold is None:
        return "<p>A higher score means more consistent. This detector has no threshold, so it gives no verdict.</p>"
    return (
        f"<p>A higher score means better support, 1 is the highest, and a score above {threshold} passes. "
        "<i>Contradicted</i> means that the document says otherwise, and <i>not found</i> that the detector saw no "
        f"support. The {UNSUPPORTED.format('marked words')} are the likeliest to be at fault. "
        "Greetings, titles that state nothing and the like are shown as <i>not judged</i>. "
        "The detector can be wrong, so read the evidence.</p>"
    )


def without_math(body: str) -> str:
    """Jupyter would otherwise typeset whatever stands between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.45">{body}</div>'


def badge(judged: Judgement | Sentence) -> str:
    sign, colour, background = _LOOKS[judged.verdict]
    words = f"{sign} {judged.verdict}" + (f": {judged.reason}" if judged.reason else "")
    score = "" if math.isnan(judged.score) else f" {judged.score:.2f}"
    look = f"color:{colour};background:{background};padding:.1em .4em;border-radius:.3em;white-space:nowrap"
    return f'<b style="{look}">{words}</b>{score}'


def explained(judgement: Judgement) -> str:
    """The whole summary, then each sentence beside its evidence, and the document for whoever asks."""
    texts = {"document": judgement.document, "summary": judgement.summary}
    parts = [f"<p>The {name} has no words.</p>" for name, text in texts.items() if not any(map(str.isalnum, text))]
    faults = [(*fault, UNSUPPORTED) for sentence in judgement.sentences for fault in sentence.faults]
    skipped = [(*place, _NOT_JUDGED) for place in judgement.skipped if not _is_numbering(judgement.summary, place)]
    whole = mark(judgement.summary, [*faults, *skipped])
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
        f'<div style="{column}">{badge(sentence)}<br>{mark(sentence.text, faults)}</div>'
        f'<div style="{column}"><small><b>Evidence in the document</b></small><br>{evidence}</div></div>'
    )
