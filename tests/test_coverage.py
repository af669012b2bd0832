"""Every kind of 95% interval holds the truth about 95 times in 100, in seeded simulations."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, norm

from capelab import ratings
from capelab.common.stats import adjusted_values, mean_intervals, mean_over_trainings, randomization_tests
from capelab.detectors.measuring.evaluation import article_weights, evaluate, fit_threshold, paired_test


@pytest.fixture
def random():
    return np.random.default_rng(0)


def coverage(intervals, truths):
    low, high = np.transpose(intervals)
    return np.mean((low <= truths) & (truths <= high))


def test_a_mean_and_a_paired_change_with_gaps(random):
    means = (random.random((600, 250)) < 0.4).astype(float)
    assert 0.92 < coverage([found[1:] for found in mean_intervals(means, resamples=1000)], 0.4) < 0.98
    changes = random.choice([-1, 0, 1, np.nan], (600, 250), p=[0.1, 0.5, 0.2, 0.2])
    assert 0.92 < coverage([found[1:] for found in mean_intervals(changes, resamples=1000)], 0.1 / 0.8) < 0.98


def three_draws(random, between, shared):
    """Changes on 300 articles, with a true mean of 0. A draw shifts all its articles, and an article all its draws."""
    changes = between * random.normal(size=(3, 1)) + shared * random.normal(size=300) + random.normal(size=(3, 300))
    return np.where(random.random((3, 300)) < 0.1, np.nan, changes)


@pytest.mark.parametrize(("between", "shared"), [(0, 0), (0, 1), (0.1, 1), (0.5, 1), (0.5, 0), (0.05, 4)])
def test_a_mean_over_three_draws_whichever_luck_is_larger(random, between, shared):
    found = [mean_over_trainings(three_draws(random, between, shared))[1:] for _ in range(1000)]
    assert 0.93 < coverage(found, 0) < 0.995


def test_resampling_only_the_articles_would_miss_the_luck_of_the_draws(random):
    pooled = [pd.DataFrame(three_draws(random, 0.5, 1)).mean() for _ in range(200)]
    assert coverage([found[1:] for found in mean_intervals(pooled, resamples=500)], 0) < 0.6


@pytest.mark.parametrize(("draws", "between"), [(1, 0), (3, 0), (3, 0.5)])
def test_an_adjusted_gain_whose_slope_is_uncertain(random, draws, between):
    found = []
    for _ in range(400):
        copying = 2 + random.normal(size=100) + random.normal(size=(draws, 100)) / 2
        noise = between * random.normal(size=(draws, 1)) + random.normal(size=100) + random.normal(size=(draws, 100))
        values = list(map(adjusted_values, 3 + copying + noise, copying))
        found.append(mean_over_trainings(values) if draws > 1 else mean_intervals(values, resamples=500)[0])
    assert 0.92 < coverage([each[1:] for each in found], 3) < 0.995


def test_the_randomization_test_finds_nothing_where_there_is_nothing(random):
    assert 0.025 < np.mean(np.array(randomization_tests(random.normal(size=(600, 80)), resamples=1000)) < 0.05) < 0.075


def scored(random, gap, split="test"):
    """80 rows of 40 articles. A consistent summary scores `gap` higher, and an article shifts both of its rows."""
    articles = np.repeat(random.integers(10**9, size=40), 2)
    labels = np.tile([0, 1], 40)
    noise = (np.repeat(random.normal(size=40), 2) + random.normal(size=80)) / np.sqrt(2)
    rows = {"id": range(80), "doc_id": articles, "label": labels, "score": gap * labels + noise}
    return pd.DataFrame(rows).assign(dataset="a", split=split)


def test_a_detectors_figures_and_their_paired_difference(random, monkeypatch):
    monkeypatch.setattr(article_weights, "__defaults__", (300,))  # resamples
    auc, accuracy, true_accuracy, paired = [], [], [], []
    for _ in range(300):
        validation, test = scored(random, 1, "validation"), scored(random, 1)
        figures = evaluate(pd.concat([validation, test])).set_index("measure")[["low", "high"]] / 100
        assert figures.loc["accuracy_test_fitted"].isna().all()  # the bootstrap of a maximum covers a tenth as often
        auc.append(figures.loc["auc"])
        accuracy.append(figures.loc["accuracy"])
        cut = fit_threshold(validation["label"], validation["score"])
        true_accuracy.append((norm.cdf(cut) + norm.sf(cut - 1)) / 2)
        worse = test.assign(score=(test["score"] + random.normal(size=80)))
        paired.append(paired_test(test, worse).set_index("measure").loc["auc", ["low", "high"]] / 100)
    assert 0.89 < coverage(auc, norm.cdf(1 / np.sqrt(2))) < 0.995
    assert 0.89 < coverage(accuracy, true_accuracy) < 0.995
    assert 0.89 < coverage(paired, norm.cdf(1 / np.sqrt(2)) - norm.cdf(1 / 2)) < 0.995


def test_the_rate_of_wins_and_a_metrics_agreement():
    """These depend on one count, so every outcome is weighed by its chance."""
    counts = np.arange(61)
    tests = pd.DataFrame(ratings.sign_test(wins=wins, ties=60 - wins, losses=0) for wins in counts)
    agreeing = pd.DataFrame(np.where(np.arange(60)[:, None] < counts, 1, -1))
    agreements = ratings.metric_agreement(pd.Series(1, agreeing.index), agreeing)
    for low, high in ((tests["win_low"], tests["win_high"]), (agreements["low"], agreements["high"])):
        assert 0.93 < binom.pmf(counts, 60, 0.3)[(low <= 0.3) & (high >= 0.3)].sum() < 0.98


def test_krippendorffs_alpha(random):
    intervals = []
    for seed in range(100):
        truth = random.integers(3, size=60)
        values = np.where(random.random((2, 60)) < 0.7, truth, random.integers(3, size=(2, 60)))
        votes = pd.DataFrame({"id": np.tile(range(60), 2), "rater": np.repeat([1, 2], 60), "value": values.ravel() - 1})
        found = ratings.krippendorff_alpha(votes, resamples=200, seed=seed)
        intervals.append((found["low"], found["high"]))
    assert 0.88 < coverage(intervals, 0.7**2) < 0.995
