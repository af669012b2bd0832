"""The labelled rows that cover's head learns from. None of their articles is in any test split."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.common.text import word_spans, words
from capelab.data.samples import BENCHMARK, FOR_TRAINING, LLM_BENCHMARK, read_labelled, read_sample
from capelab.data.synthetic import dialogue_claims

VALIDATION = ("ragtruth", "summedits")  # their validation splits; TofuEval's authors ask that nothing train on it
CHATS = 600  # of SAMSum's training split
_SHINGLE = 12  # two texts that share three runs of so many words are taken for one article


def training_rows(folder: Path, synthetic: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Rows with id, dataset, doc_id, document, summary, label, and the `spans` of wrong words as (start, end)."""
    chats = read_sample(folder, "samsum", ["train"]).sort_values("id").iloc[:CHATS]
    made = pd.concat([synthetic, dialogue_claims(chats, seed)], ignore_index=True)
    marked = [[{"start": span[0], "end": span[1]}] if span else [] for span in made["span"]]
    sets = [read_labelled(folder, VALIDATION, ["validation"]), read_labelled(folder, FOR_TRAINING, ["train"])]
    rows = pd.concat([*sets, made.assign(spans=marked)], ignore_index=True)
    rows = rows[~among(rows["document"], articles_of_tests(folder))]
    rows = pd.concat(_with_spans(article) for _, article in rows.groupby(["dataset", "doc_id"], sort=False))
    return rows[["id", "dataset", "doc_id", "document", "summary", "label", "spans"]].reset_index(drop=True)


def articles_of_tests(folder: Path) -> list[str]:
    """Those of SAMSum's and every labelled set's test split, and those on which the studies choose alpha and test."""
    labelled = read_labelled(folder, [*BENCHMARK, *LLM_BENCHMARK], ["test"])
    corpora = [read_sample(folder, name, ["validation", "test"]) for name in ("xsum", "cnndm")]
    return list(pd.concat([labelled, *corpora, read_sample(folder, "samsum", ["test"])])["document"].unique())


def among(documents: pd.Series, others: Sequence[str]) -> pd.Series:
    """Whether each document is one of the others. Copies differ in their openings, so runs of words are compared."""
    known = {run: number for number, other in enumerate(others) for run in _runs(other)[::_SHINGLE]}
    exact = {tuple(words(other)) for other in others}

    def is_known(document: str) -> bool:
        matches = pd.Series([known[run] for run in set(_runs(document)) if run in known], dtype=int)
        return tuple(words(document)) in exact or bool(matches.value_counts().ge(3).any())

    return documents.map({document: is_known(document) for document in documents.unique()}).astype(bool)


def _runs(text: str) -> list[int]:
    tokens = words(text)
    return [hash(tuple(tokens[start : start + _SHINGLE])) for start in range(len(tokens) - _SHINGLE + 1)]


def _with_spans(rows: pd.DataFrame) -> pd.DataFrame:
    """For one article. Where nobody marked the wrong words, they are those that no consistent summary has."""
    right = {word for summary in rows.loc[rows["label"] == 1, "summary"] for word in words(summary)}

    def spans(row: Any) -> list[tuple[int, int]]:
        if isinstance(row.spans, list):
            return [(span["start"], span["end"]) for span in row.spans]
        return [(start, end) for start, end in word_spans(row.summary) if row.summary[start:end].lower() not in right]

    return rows.assign(spans=list(map(spans, rows.itertuples())))
