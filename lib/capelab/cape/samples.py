"""Training pairs made from a model's own summaries, for a corpus that has no references."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from capelab.common.text import sentences, words
from capelab.metrics.wording import bigrams_copied, describing

Score = Callable[[list[tuple[str, str]]], np.ndarray]
_SCORES = ("score", "second_score")


def finished(text: str) -> str:
    """A sample without a last sentence that was cut short, which would teach the model to stop in the middle."""
    parts = sentences(text)
    if len(parts) < 2 or text.rstrip("\"'”’)*").endswith((".", "!", "?")):
        return text
    return text.rpartition(parts[-1])[0].rstrip() or text


def scored_samples(sources: pd.Series, samples: Sequence[Sequence[str]], judges: Sequence[Score]) -> pd.DataFrame:
    """A row for each sample: its document's `id`, `summary`, `score`, any `second_score`, `copied` and `length`."""
    drawn = zip(sources.items(), samples, strict=True)
    rows = [(name, source, finished(text)) for (name, source), texts in drawn for text in texts]
    table = pd.DataFrame(rows, columns=["id", "source", "summary"])
    for column, score in zip(_SCORES, judges, strict=False):
        table[column] = score([(source, summary) for _, source, summary in rows])
    table["copied"] = [bigrams_copied(summary, source) for _, source, summary in rows]
    table["length"] = [len(summary.split()) for _, _, summary in rows]
    return table.drop(columns="source")


def best_and_worst(scored: pd.DataFrame, gap: float, likeness: float, overlap: float = 0.0) -> pd.DataFrame:
    """For each document, the two samples that the detectors set furthest apart, if each does so by at least `gap`.

    Whatever else sets the two apart is taught as well. So their copying may differ by only `likeness`, and their length
    by only that share, and either both describe the text or neither does. They must also have `overlap` of their words
    in common, in order. The columns end in `_best` and `_worst`.
    """
    scored = scored.assign(describing=scored["summary"].map(describing))
    pairs = scored.merge(scored, on="id", suffixes=("_best", "_worst"))
    gaps = [pairs[f"{score}_best"] - pairs[f"{score}_worst"] for score in _SCORES if score in scored]
    pairs["gap"] = np.min(gaps, axis=0)
    pairs["overlap"] = list(map(_overlap, pairs["summary_best"], pairs["summary_worst"]))
    copies_alike = (pairs["copied_best"] - pairs["copied_worst"]).abs() <= likeness
    lengths = pairs[["length_best", "length_worst"]]
    says_as_much = lengths.min(axis=1) >= (1 - likeness) * lengths.max(axis=1)
    reads_alike = (pairs["describing_best"] == pairs["describing_worst"]) & (pairs["overlap"] >= overlap)
    allowed = pairs[(pairs["gap"] >= gap) & copies_alike & says_as_much & reads_alike]
    return allowed.loc[allowed.groupby("id", sort=False)["gap"].idxmax()].set_index("id")


def _overlap(one: str, other: str) -> float:
    return SequenceMatcher(None, words(one), words(other), autojunk=False).ratio()
