"""Choosing rows of the human-labelled sets: seeded samples, and who may see which article."""

import hashlib
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.stats import shuffled
from capelab.data.samples import BENCHMARK, data_file, needs_data_folder, read_labelled
from capelab.data.splits import article_key

WITH_SPANS = ("xsumfaith", "cliff")  # the sets in which people marked the wrong words


def load_labelled(data_dir: Path | None) -> pd.DataFrame:
    """Those of the six human-labelled sets and CLIFF that the data folder has, with one `article` name across all."""
    folder = data_dir and needs_data_folder("The detector study", data_dir)
    cliff = ["cliff"] if folder and data_file(folder, "cliff", "test").is_file() else []  # no fetch builds it
    rows = read_labelled(folder, [*BENCHMARK, *cliff])
    return rows.assign(article=same_article(rows))


def stratified(rows: pd.DataFrame, size: int | None, seed: int) -> pd.DataFrame:
    """At most `size` rows of each set and split, half from each class as far as the rarer one allows.

    Balanced accuracy and AUC do not depend on the classes' shares, and are most precise when those are equal.
    A larger sample contains a smaller one.
    """
    if size is None:
        return rows
    ordered = shuffled(rows, seed)
    turns = ordered.assign(turn=ordered.groupby(["dataset", "split", "label"]).cumcount())
    kept = turns.sort_values(["turn", "label"], kind="stable").groupby(["dataset", "split"]).head(size)
    return rows[rows["id"].isin(kept["id"])]


def same_article(rows: pd.DataFrame) -> pd.Series:
    """One name for each article. The sets name one article differently, and copy its text differently."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names = pd.concat([rows["doc_id"].astype(str), "text:" + rows["document"].map(article_key)])
    nodes, distinct = pd.factorize(names)
    by_id, by_text = nodes[: len(rows)], nodes[len(rows) :]
    links = coo_array(([1] * len(rows), (by_id, by_text)), shape=(len(distinct), len(distinct)))
    return rows["doc_id"].astype(str).groupby(connected_components(links, directed=False)[1][by_id]).transform("min")


def is_held_out(articles: pd.Series) -> pd.Series:
    """The fixed 40% of articles that DAE never trains on, whatever the seed."""
    return articles.map(lambda name: int(hashlib.sha256(f"dae:{name}".encode()).hexdigest(), 16) % 10 >= 6)


def dae_training_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with marked words whose article is not held out. With none, DAE would be another judge."""
    if not (is_marked := rows["dataset"].isin(WITH_SPANS)).any():
        raise StudyError(
            "This profile trains DAE on XSumFaith. Get it with `capelab fetch --data DIR --only xsumfaith`."
        )
    return rows[is_marked & ~is_held_out(rows["article"])]


def dae_training_articles(rows: pd.DataFrame) -> list[str]:
    """Every id under which any of the sets knows an article that DAE trains on."""
    trained = rows["article"].isin(dae_training_rows(rows)["article"])
    return sorted(set(rows.loc[trained, "doc_id"].astype(str)))


def unseen(rows: pd.DataFrame, trained_on: Collection[str]) -> pd.DataFrame:
    """The rows whose article is none of those that DAE was trained on.

    FRANK takes its XSum half from XSumFaith. Its other half is thinned alike, so that the mixture stays the same.
    """
    seen = rows["article"].isin(rows.loc[rows["doc_id"].astype(str).isin(trained_on), "article"])
    thinned = (rows["dataset"] == "frank") & ~is_held_out(rows["article"])
    return rows[~seen & ~thinned]
