"""The papers' own figures, from data/published/, and ours beside them."""

from __future__ import annotations

import pandas as pd

from capelab.study import places

_CHOSE_DATA = {"p": ["entity_precision"], "d": ["dae_arc", "dae_summary"], "s": ["cover", "cover-fast"]}
_MEASURES = {"cape_token": "p", "cape_token_d": "d", "pp_clean": "p", "pp_cc": "p", "filtered": "p"}
_MEASURES |= {"expert_only": "p", "anti_only": "p", "expert_token": "p", "anti_token": "p"}


def published(name: str) -> pd.DataFrame:
    return pd.read_csv(places.ROOT / "data" / "published" / f"{name}.csv")


def paper_corpus(corpus: str) -> str:
    """Which of the paper's two corpora ours is set beside."""
    return "cnndm" if corpus in ("cnndm", "abisee/cnn_dailymail") else "xsum"


def chose_data(system: str, metric: str) -> bool:
    """Whether the metric picked the system's training data, so that a gain on it proves little."""
    kind, _, letters = system.partition("_")
    measures = _MEASURES.get(system, letters if kind in ("cape", "expert", "anti") else "")
    return any(metric in _CHOSE_DATA[letter] for letter in measures)


def beside_published(table: pd.DataFrame, name: str, corpus: str) -> pd.DataFrame:
    """A comparison, with the paper's value for each system and metric: at the same alpha, or else at its own choice."""
    paper = published(name)
    paper = paper[paper["corpus"] == paper_corpus(corpus)].reindex(columns=paper.columns.union(["alpha"]))

    def beside(row: pd.Series) -> pd.Series:
        own = paper[paper["system"] == row["system"]]
        match = pd.concat([own[own["alpha"] == row["alpha"]], own]).head(1).reindex(columns=["alpha", row["metric"]])
        alpha, value = match.iloc[0] if len(match) else (float("nan"), float("nan"))
        notes = ["this metric chose the system's data"] * chose_data(row["system"], row["metric"])
        notes += ["published: the original metric, on another scale"] * row["metric"].endswith("-style")
        return pd.Series({"published": value, "published_alpha": alpha, "note": "; ".join(notes)})

    added = table.apply(beside, axis=1).infer_objects()
    return table.join(added).assign(published_on=f"BART-large, {paper_corpus(corpus)}")
