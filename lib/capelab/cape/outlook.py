"""Two things that doom a study, and can be seen before any training: a base that does not summarize, and no noise."""

import re
from collections.abc import Sequence

import pandas as pd

from capelab.common.text import words
from capelab.metrics.wording import bigrams_copied

_NEARLY_ALL_CLEAN = 0.8


def base_problem(summaries: Sequence[str], documents: Sequence[str]) -> str:
    """A sentence that says how most of these outputs fail to be summaries, or nothing if they do not."""
    faults = list(map(_fault, summaries, documents))
    if len(summaries) > 2:
        faults += ["are the same text" for text in summaries if text.strip() and summaries.count(text) > 1]
    fault = max(filter(None, faults), key=faults.count, default=None)
    if fault is None or faults.count(fault) <= len(summaries) / 2:
        return ""
    return f"The base is not summarizing: {faults.count(fault)} of its {len(summaries)} outputs {fault}."


def _fault(summary: str, document: str) -> str:
    written, source = words(summary), words(document)
    if not written:
        return "are empty"
    speaker = re.match(r"\w+:", summary.strip())
    if speaker and re.search(f"^{speaker[0]}", document, re.MULTILINE):
        return "speak as someone in the dialogue"
    opening = " ".join(source[: len(written) + len(written) // 4])
    if bigrams_copied(summary, opening) >= 0.8:
        return "only repeat the start of the document"
    if len(set(written) & set(source)) < len(set(written)) / 4:
        return "have almost no word of the document"
    return ""


def noise_problem(precision: pd.Series, noisy: pd.Index) -> str:
    """A few sentences if nearly all references are clean, or too many to fill the `noisy` subset; or else nothing."""
    scored = precision.dropna()
    if len(scored) and (scored == 1).mean() < _NEARLY_ALL_CLEAN and (precision[noisy] < 1).all():
        return ""
    return (
        f"There is little for CaPE to fix: of {len(precision):,} references, only {(scored < 1).sum():,} name "
        "something that their document lacks. To use more of those, set cape.variants=pp, raise selection.noisy, up "
        "to 0.99, and set no share. To look for other kinds of error, set cape.variants=dd."
    )
