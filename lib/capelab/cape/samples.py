"""Training pairs made from a model's own summaries, for a corpus that has no references."""

from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from capelab.common.text import sentences, words
from capelab.metrics.wording import describing

SCORES = ("score", "second_score")


def finished(text: str) -> str:
    """A sample without a last sentence that was cut short, which would teach the model to stop in the middle."""
    parts = sentences(text)
    if len(parts) < 2 or text.rstrip("\"'”’)*").endswith((".", "!", "?")):
        return text
    return text.rpartition(parts[-1])[0].rstrip() or text


def best_and_worst(scored: pd.DataFrame, gap: float, likeness: float, overlap: float = 0.0) -> pd.DataFrame:
    """For each document, the two samples that the detectors set furthest apart, if each does so by at least `gap`.

    Whatever else sets the two apart is taught as well. So their copying may differ by only `likeness`, and their length
    by only that share, and either both describe the text or neither does. They must also have `overlap` of their words
    in common, in order. The columns end in `_best` and `_worst`.
    """
    scored = scored.assign(describing=scored["summary"].map(describing))
    pairs = scored.merge(scored, on="id", suffixes=("_best", "_worst"))
    gaps = [pairs[f"{score}_best"] - pairs[f"{score}_worst"] for score in SCORES if score in scored]
    pairs["gap"] = np.min(gaps, axis=0)
    texts = zip(map(words, pairs["summary_best"]), map(words, pairs["summary_worst"]), strict=True)
    pairs["overlap"] = [SequenceMatcher(None, *both, autojunk=False).ratio() for both in texts]
    copies_alike = (pairs["copied_best"] - pairs["copied_worst"]).abs() <= likeness
    lengths = pairs[["length_best", "length_worst"]]
    says_as_much = lengths.min(axis=1) >= (1 - likeness) * lengths.max(axis=1)
    reads_alike = (pairs["describing_best"] == pairs["describing_worst"]) & (pairs["overlap"] >= overlap)
    allowed = pairs[(pairs["gap"] >= gap) & copies_alike & says_as_much & reads_alike]
    return allowed.loc[allowed.groupby("id", sort=False)["gap"].idxmax()].set_index("id")
