"""Training pairs made from a model's own summaries, for a corpus that has no references."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from capelab.common.text import sentences
from capelab.metrics.wording import bigrams_copied

Score = Callable[[list[tuple[str, str]]], np.ndarray]


def finished(text: str) -> str:
    """A sample without a last sentence that was cut short, which would teach the model to stop in the middle."""
    parts = sentences(text)
    if len(parts) < 2 or text.rstrip("\"'”’)*").endswith((".", "!", "?")):
        return text
    return text.rpartition(parts[-1])[0].rstrip() or text


def scored_samples(sources: pd.Series, samples: Sequence[Sequence[str]], score: Score) -> pd.DataFrame:
    """A row for each sample: its document's `id`, and its `summary`, `score`, `copied` and `length`."""
    drawn = zip(sources.items(), samples, strict=True)
    rows = [(name, source, finished(text)) for (name, source), texts in drawn for text in texts]
    table = pd.DataFrame(rows, columns=["id", "source", "summary"])
    table["score"] = score([(source, summary) for _, source, summary in rows])
    table["copied"] = [bigrams_copied(summary, source) for _, source, summary in rows]
    table["length"] = [len(summary.split()) for _, _, summary in rows]
    return table.drop(columns="source")


def best_and_worst(scored: pd.DataFrame, gap: float, likeness: float) -> pd.DataFrame:
    """For each document, the two samples that the detector sets furthest apart, if that is at least `gap`.

    Quoting and saying less both please a detector. So the better sample may copy only `likeness` more than the worse
    one, and be only that share shorter. The columns end in `_best` and `_worst`.
    """
    pairs = scored.merge(scored, on="id", suffixes=("_best", "_worst"))
    pairs["gap"] = pairs["score_best"] - pairs["score_worst"]
    copies_alike = pairs["copied_best"] <= pairs["copied_worst"] + likeness
    says_as_much = pairs["length_best"] >= (1 - likeness) * pairs["length_worst"]
    allowed = pairs[(pairs["gap"] >= gap) & copies_alike & says_as_much]
    return allowed.loc[allowed.groupby("id", sort=False)["gap"].idxmax()].set_index("id")
