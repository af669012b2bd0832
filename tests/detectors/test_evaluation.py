import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from capelab import load_detector
from capelab.cli import main
from capelab.data.labelled import (
    dae_training_articles,
    dae_training_rows,
    load_labelled,
    same_article,
    stratified,
    unseen,
)
from capelab.data.samples import BENCHMARK, read_labelled
from capelab.detectors.dae.detector import ArcHead
from capelab.detectors.dae.training import label_arcs, marked_characters
from capelab.detectors.fitted import SHIPPED
from capelab.detectors.measuring.benchmark import Benchmark, Sizes
from capelab.detectors.measuring.evaluation import evaluate, fit_threshold, paired_test


def scored(labels, scores, split="test", dataset="a"):
    ids = [f"{dataset}-{split}-{i}" for i in range(len(labels))]
    return pd.DataFrame(
        {"id": ids, "doc_id": ids, "dataset": dataset, "split": split, "label": labels, "score": scores}
    )


def values(rows, dataset="a"):
    return evaluate(rows).query("dataset == @dataset", local_dict={"dataset": dataset}).set_index("measure")["value"]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=9), st.lists(st.integers(0, 5), min_size=1, max_size=9))
def test_the_figures_agree_with_scikit_learn(good, bad):
    labels, scores = [1] * len(good) + [0] * len(bad), np.array(good + bad)
    found = values(scored(labels, scores))
    best = max(balanced_accuracy_score(labels, scores > cut) for cut in range(-1, 6))
    assert found[["auc", "accuracy_test_fitted"]].tolist() == pytest.approx(
        [100 * roc_auc_score(labels, scores), 100 * best]
    )
    assert balanced_accuracy_score(labels, scores > fit_threshold(labels, scores)) == pytest.approx(best)


def test_the_honest_threshold_comes_from_validation_alone():
    test = scored([0, 0, 1, 1], [0.1, 0.6, 0.7, 0.9])
    assert values(pd.concat([scored([0, 1], [0.2, 0.4], "validation"), test])).tolist() == [75, 100, 100]
    assert math.isnan(values(test)["accuracy"])


def test_sets_count_equally_and_an_unscored_row_counts_as_consistent():
    rows = pd.concat([scored([0, 1] * 9, [0, 1] * 9), scored([0, 1], [math.nan, 0.9], dataset="b")])
    assert values(rows, "mean")["auc"] == 50
    assert evaluate(rows).query("dataset == 'mean'")["unscored"].tolist() == [1, 1, 1]


def test_repeating_an_articles_rows_does_not_narrow_the_interval():
    rows = scored([0, 1] * 20, np.random.default_rng(0).random(40))
    ends = [evaluate(frame)[["low", "high"]].iloc[1:].to_numpy() for frame in (rows, pd.concat([rows] * 5))]
    np.testing.assert_allclose(*ends)


def test_a_paired_test_uses_the_shared_rows():
    perfect, useless = scored([0, 1] * 30, [0, 1] * 30), scored([0, 1] * 20, [0.5] * 40)
    auc = paired_test(perfect, useless).set_index("measure").loc["auc"]
    assert auc[["rows", "difference", "low", "high"]].tolist() == pytest.approx([40, 50, 50, 50])
    assert auc["p"] < 0.001


def test_a_sample_is_balanced_as_far_as_it_can_be_and_nested():
    rows = pd.concat([scored([0] * 3 + [1] * 30, 0), scored([0, 1] * 20, 0, dataset="b")])
    small, large = stratified(rows, 4, 0), stratified(rows, 10, 0)
    assert large.groupby("dataset")["label"].sum().tolist() == [7, 5]
    assert set(small["id"]) < set(large["id"])


@pytest.mark.parametrize(("further", "test_rows"), [(0, 4), (10, 10)])
def test_summacs_wider_sample_adds_only_test_rows_to_the_shared_one(further, test_rows):
    rows = scored([0, 1] * 40, 0).assign(split=["validation"] * 40 + ["test"] * 40)
    sizes = Sizes(costly_rows=4, costly_validation_rows=2, summac_rows=further)
    benchmark = Benchmark(rows.assign(article=rows["doc_id"]), (), sizes, 0)
    assert set(benchmark.sample["id"]) <= set(benchmark.wider_sample["id"])
    assert benchmark.wider_sample["split"].value_counts().to_dict() == {"test": test_rows, "validation": 2}


def test_the_judges_errors_are_those_of_cover_with_one_pass_as_a_study_has_it():
    rows = scored([0, 1] * 4, 0).assign(dataset="xsumfaith", split="test").drop(columns="score")
    scores = rows[["dataset", "split", "id"]].assign(detector="cover")
    runs = pd.concat([scores.assign(variant="", score=rows["label"]), scores.assign(variant="passes=1", score=0.9)])
    figures = Benchmark(rows.assign(article=rows["doc_id"]), (), Sizes(), 0).aggregate(runs, [])["detector_figures"]
    errors = figures.query("scope == 'verdicts'").set_index("measure")["value"]
    assert (errors["false_alarms"], errors["misses"]) == (0, 100)


def test_dae_is_never_scored_on_an_article_that_it_trained_on_even_if_the_folder_lacks_cliff(real_data):
    rows, shipped = load_labelled(real_data), ArcHead.load(SHIPPED / "dae.json").articles
    assert shipped == dae_training_articles(rows)
    fetched = read_labelled(real_data)
    for folder in (rows, fetched.assign(article=same_article(fetched))):
        kept = unseen(folder, shipped)
        assert set(kept["dataset"]) >= set(BENCHMARK)
        assert all(set(dae_training_rows(rows)[column]).isdisjoint(kept[column]) for column in ("doc_id", "document"))


def test_an_arc_is_wrong_if_either_word_was_marked_even_after_tidying():
    summary = "engineers -lrb- again -rrb- found gold ."
    span = {"start": summary.index("gold"), "end": summary.index("gold") + 4}
    (sentence,) = label_arcs(pd.DataFrame([{"document": "Cracks.", "summary": summary, "label": 0, "spans": [span]}]))
    wrong = [arc for arc, entailed in zip(sentence.arcs, sentence.entailed, strict=True) if not entailed]
    assert [sentence.call[1][slice(*arc.child)] for arc in wrong] == ["gold"]
    assert marked_characters([{"rater": 1, "start": 0, "end": 3}, {"rater": 2, "start": 2, "end": 5}], 3) == {2}


@pytest.mark.parametrize(
    ("name", "setting"),
    [("summac-conv", "seed=0"), ("dae", "seed=0"), ("dae", "detectors.dae=encoder"), ("factcc-style", "seed=0")],
)
def test_fitted_weights_score_as_the_study_does(own_profile, open_own, corpus, tmp_path, name, setting):
    out, options = tmp_path / "fitted", ["--profile", str(own_profile), "--cache", str(tmp_path / "cache")]
    assert main(["fit", name, *options, "--set", setting, "--out", str(out)]) == 0
    pairs = list(zip(corpus["document"][:4], corpus["summary"], strict=False))
    expected = open_own("detectors.dae=head", setting).detectors.load(name).score(pairs)
    assert load_detector(name, weights=out).score(pairs) == pytest.approx(expected, abs=1e-5)
    assert len(set(expected)) > 1 or name == "summac-conv"
    assert main(["fit", name, *options, "--out", str(out)]) == 1
