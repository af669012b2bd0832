"""The papers' own figures, from data/published/, and ours beside them."""

import math
from typing import Literal

import pandas as pd

from capelab.common import places
from capelab.data.samples import BENCHMARK
from capelab.detectors.measuring.benchmark import RUN
from capelab.report.names import DATA_NAMES
from capelab.report.record import About


def published(name: str, corpus: str | None = None) -> pd.DataFrame:
    """One of the papers' tables; with a `corpus`, only its rows for the paper's corpus that ours is set beside."""
    table = pd.read_csv(places.ROOT / "data" / "published" / f"{name}.csv")
    return table if corpus is None else table[table["corpus"] == paper_corpus(corpus)]


def paper_corpus(corpus: str) -> Literal["xsum", "cnndm"]:
    return "cnndm" if corpus in ("cnndm", "abisee/cnn_dailymail") else "xsum"


def as_published(corpus: str) -> str:
    """For a caption: where the CaPE paper's figures that ours are set beside come from."""
    return f"Published by Choubey et al. (2023), for BART-large on {DATA_NAMES[paper_corpus(corpus)]}."


def beside_published(table: pd.DataFrame, name: str, about: About) -> pd.DataFrame:
    """A comparison, with the paper's value for each system and metric: at the same alpha, or else at its own choice."""
    if not about.built_in:
        return table
    paper = published(name, about.corpus).rename(columns={"alpha": "published_alpha"})

    def beside(row: pd.Series) -> pd.Series:
        own = paper[paper["system"] == row["system"]].reindex(columns=[row["metric"], "published_alpha"])
        match = pd.concat([own[own["published_alpha"] == row["alpha"]], own])
        return pd.Series(match.to_numpy()[0] if len(match) else math.nan, ["published", "published_alpha"])

    corpus = f"BART-large, {paper_corpus(about.corpus)}"
    scales = table["metric"].str.endswith("-style").map({True: ", by the original metric on another scale", False: ""})
    return table.join(table.apply(beside, axis=1)).assign(published_on=corpus + scales)


def with_published(table: pd.DataFrame, columns: pd.DataFrame, about: About) -> pd.DataFrame:
    """A table, with the paper's `columns` matched by their index. A user's own study gets none."""
    return table.join(columns.add_prefix("published_"), on=columns.index.names) if about.built_in else table


def beside_summac(table: pd.DataFrame) -> pd.DataFrame:
    """Detectors' figures, with the SummaC paper's and the system that it belongs to, wherever it has one."""
    benchmark = published("summac_benchmark")
    by_set = benchmark.drop(columns="auc").melt(["detector", "original"], var_name="dataset", value_name="published")
    auc = benchmark[["detector", "original", "auc"]].rename(columns={"auc": "published"})
    ablations = published("summac_ablations").rename(columns={"accuracy": "published"})
    paper = [
        by_set.assign(variant="", measure="accuracy_test_fitted"),
        auc.assign(variant="", dataset="mean", measure="auc"),
        ablations.assign(dataset="mean", measure="accuracy_test_fitted"),
    ]
    figures = pd.concat(paper).dropna(subset="published")
    if not set(BENCHMARK) <= set(table["dataset"]):  # a mean over fewer sets is not the paper's
        figures = figures[figures["dataset"] != "mean"]
    return table.merge(figures, "left", [*RUN, "dataset", "measure"])
