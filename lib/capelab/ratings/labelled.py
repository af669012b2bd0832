"""The same analysis on published ratings: rows of the consistency sets that keep each rater's label or score.

Every function takes rows with the columns id, dataset, doc_id, system and raters, from any number of sets and splits.
Rows without raters are passed over.
"""

from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from capelab.common.errors import StudyError
from capelab.ratings.agreement import Level, krippendorff_alpha, metric_agreement
from capelab.ratings.preference import tally

_KEYS = ["id", "doc_id", "system"]


def dataset_agreement(rows: pd.DataFrame, *, resamples: int = 1000, seed: int = 0) -> pd.DataFrame:
    """Krippendorff's alpha of each set: dataset, alpha, low, high, items, ratings, level."""
    return pd.DataFrame(
        {"dataset": dataset, **krippendorff_alpha(ratings, level, resamples=resamples, seed=seed), "level": level}
        for dataset, level, ratings in _by_dataset(rows)
    )


def compare_systems(rows: pd.DataFrame) -> pd.DataFrame:
    """Every pair of systems on the articles that both summarized; the higher mean rating wins an article.

    Columns: dataset, system, against, those of `sign_test`, and p_holm, the p-value corrected for all the set's pairs.
    """
    tables = []
    for dataset, _, ratings in _by_dataset(rows):
        means = _summaries(ratings).pivot(index="doc_id", columns="system", values="value")
        if means.shape[1] < 2:
            raise StudyError(f"The rated rows of {dataset} come from one system, so there is nothing to compare.")
        table = pd.DataFrame(
            {"dataset": dataset, "system": first, "against": second, **tally(means[first] - means[second])}
            for first, second in combinations(means.columns, 2)
        )
        rising = table["p_value"].sort_values()
        table["p_holm"] = (rising * list(range(len(rising), 0, -1))).cummax().clip(upper=1)
        tables.append(table.drop(columns="unrated"))
    return pd.concat(tables, ignore_index=True)


def metrics_against_humans(rows: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Each metric against the mean rating. `scores` is indexed by row id, with a column a metric; gaps are allowed.

    Columns: dataset, those of `metric_agreement` (on pairs of summaries of one article), then summaries and
    spearman, the rank correlation over all the scored summaries.
    """
    if scores.index.has_duplicates or not scores.index.isin(rows.get("id", [])).any():
        raise StudyError("The scores need one row a summary, indexed by the rated rows' id, and a column a metric.")
    tables = []
    for dataset, _, ratings in _by_dataset(rows):
        summaries = _summaries(ratings)
        pairs = summaries.merge(summaries, on="doc_id", suffixes=("", "_other"))
        pairs = pairs[pairs["system"] < pairs["system_other"]].set_index(["doc_id", "system", "system_other"])
        first, second = (scores.reindex(pairs[side]).set_axis(pairs.index).astype(float) for side in ("id", "id_other"))
        table = metric_agreement(pairs["value"] - pairs["value_other"], first - second)

        human = summaries.set_index("id")["value"]
        both = [pd.DataFrame({"human": human, "metric": scores[name].reindex(human.index)}).dropna() for name in scores]
        table["summaries"] = [len(frame) for frame in both]
        table["spearman"] = [frame.corr("spearman").loc["human", "metric"] for frame in both]
        table.insert(0, "dataset", dataset)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _by_dataset(rows: pd.DataFrame) -> Iterator[tuple[str, Level, pd.DataFrame]]:
    """Each set's ratings, one a row: its raters' scores (interval) if they gave any, else their labels (nominal)."""
    missing = [column for column in ("dataset", *_KEYS, "raters") if column not in rows]
    if missing:
        raise StudyError(f"The rated rows lack the columns {', '.join(missing)}. XSumFaith and SummEval have them.")
    votes = rows[["dataset", *_KEYS, "raters"]].explode("raters").dropna(subset="raters")
    if votes.empty:
        raise StudyError("None of the rows has its raters' labels. XSumFaith and SummEval have them.")
    for dataset, group in votes.groupby("dataset"):
        given = pd.DataFrame(group["raters"].tolist())
        scored = "score" in given and given["score"].notna().any()
        ratings = group[_KEYS].reset_index(drop=True)
        ratings = ratings.assign(rater=given["rater"], value=given["score" if scored else "label"])
        yield dataset, "interval" if scored else "nominal", ratings


def _summaries(ratings: pd.DataFrame) -> pd.DataFrame:
    """A row a summary, with its mean rating as `value`."""
    means = ratings.groupby(_KEYS, as_index=False)["value"].mean()
    twice = means[means.duplicated(["doc_id", "system"])]
    if len(twice):
        raise StudyError(f"{twice['system'].iloc[0]} has two summaries of article {twice['doc_id'].iloc[0]}.")
    return means
