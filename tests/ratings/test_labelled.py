import math

import pandas as pd
import pytest
from pytest import approx

from capelab.common.errors import StudyError
from capelab.ratings import compare_systems, dataset_agreement, metrics_against_humans


@pytest.fixture
def rows():
    """Three fictional systems on six articles: x always scores 5; y scores 3, but 5 on the last; z scores 1."""
    rated = [
        {
            "id": f"{system}{doc}",
            "doc_id": doc,
            "system": system,
            "raters": [{"rater": rater, "label": int(score == 5), "score": score} for rater in "pq"],
        }
        for doc in range(6)
        for system, score in {"x": 5, "y": 5 if doc == 5 else 3, "z": 1}.items()
    ]
    return pd.DataFrame([*rated, {"id": "w0", "doc_id": 0, "system": "unrated"}]).assign(dataset="toy")


def test_systems_are_compared_by_article(rows):
    table = compare_systems(rows)
    assert table[["system", "against", "wins", "ties", "losses"]].to_numpy().tolist() == [
        ["x", "y", 5, 1, 0],
        ["x", "z", 6, 0, 0],
        ["y", "z", 6, 0, 0],
    ]
    assert table["p_value"].tolist() == approx([1 / 16, 1 / 32, 1 / 32])
    assert table["p_holm"].tolist() == approx([3 / 32] * 3)


def test_metrics_against_humans(rows):
    truth = rows.dropna().set_index("id")["raters"].map(lambda raters: raters[0]["score"])
    scores = pd.DataFrame({"same": truth, "opposite": -truth, "partial": truth[["x0", "z0"]], "flat": 1})
    table = metrics_against_humans(rows, scores)
    assert table["pairs"].tolist() == [17, 17, 1, 17]
    assert table["agreement"].tolist() == [1, 0, 1, 0.5]
    assert table["summaries"].tolist() == [18, 18, 2, 18]
    assert table["spearman"].tolist() == approx([1, -1, 1, math.nan], nan_ok=True)


def test_rows_without_raters_are_refused(rows):
    with pytest.raises(StudyError, match="lack the columns raters"):
        dataset_agreement(rows.drop(columns="raters"))
    with pytest.raises(StudyError, match="None of the rows"):
        dataset_agreement(rows.tail(1))


def test_the_published_ratings(real_data):
    paths = [path for name in ("xsumfaith", "summeval") for path in real_data.glob(f"consistency/{name}.*.jsonl.gz")]
    rows = pd.concat(pd.read_json(path, lines=True, dtype=False) for path in paths)
    table = dataset_agreement(rows, resamples=100).round(3)
    assert table[["dataset", "alpha", "items", "level"]].to_numpy().tolist() == [
        ["summeval", 0.899, 1600, "interval"],
        ["xsumfaith", 0.775, 2500, "nominal"],
    ]
    assert table.eval("alpha - 0.05 < low < alpha < high < alpha + 0.05").all()
    sizes = compare_systems(rows).value_counts(["dataset", "articles"]).to_dict()
    assert sizes == {("summeval", 100): 120, ("xsumfaith", 500): 10}
    assert metrics_against_humans(rows, rows.set_index("id")[["label"]])["disagrees"].tolist() == [0, 0]
