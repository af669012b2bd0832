"""The rules for alpha and for the recommendation, on seeded resamples of the recorded articles.

`SAMPLES=200 pytest -n 0 -s tests/report/test_steadiness.py` prints the figures that the docs give.
"""

import os
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from capelab.cape.sweep import SMALL_COST, Sweep, choose_alpha
from capelab.common.stats import mean_intervals
from capelab.report.evidence import advice
from capelab.report.evidence.advice import recommend
from capelab.report.evidence.comparisons import STYLE
from capelab.report.names import MAIN_METRICS, SELF_METRICS
from capelab.study.drawing import saved_record

SAMPLES = int(os.environ.get("SAMPLES", 20))
SIZES = (30, 100, 250, 900)
SMOOTH = Sweep(rule="smooth", tolerance=SMALL_COST)
STUDIES = dict.fromkeys(["xsum-cpu", "xsum-scale", "xsum-bart", "cnndm-cpu", "quick"], "06")
STUDIES["chat-cpu"] = "09"


@pytest.fixture(scope="module")
def studies(root):
    return {name: saved_record(root / "data" / "results" / name, number) for name, number in STUDIES.items()}


def steadiness(swept, base, rule):
    """How often resampled articles give the same alpha as all of them do, or its neighbour."""
    alphas, random = sorted(set(swept["alpha"])), np.random.default_rng(0)
    columns = ["id", "alpha", *rule.limits(base.mean(numeric_only=True))]
    swept, base = swept.sort_values(["id", "alpha"])[columns], base.sort_values("id")[columns]
    chosen, ids, near = alphas.index(choose_alpha(swept, base, rule).alpha), np.arange(len(base)), []
    for taken in random.integers(len(base), size=(SAMPLES, len(base))):
        rows = swept.iloc[(len(alphas) * taken[:, None] + range(len(alphas))).ravel()]
        choice = choose_alpha(rows.assign(id=ids.repeat(len(alphas))), base.iloc[taken].assign(id=ids), rule)
        near.append(abs(alphas.index(choice.alpha) - chosen) <= 1)
    return np.mean(near)


@pytest.mark.parametrize("name", STUDIES)
def test_the_smooth_rule_keeps_to_one_alpha_or_its_neighbour(studies, name):
    rows = studies[name].split("validation").query("variant == ''")
    for system, swept in rows.dropna(subset="alpha").groupby("system"):
        found = steadiness(swept, rows.query("system == 'base'"), SMOOTH)
        print(f"{name} {system}: {found:.0%}")
        assert found >= 0.8


def test_the_papers_rule_does_not(studies):
    rows = studies["cnndm-cpu"].split("validation")
    found = steadiness(rows.query("system == 'cape_dd'"), rows.query("system == 'base'"), Sweep())
    print(f"the paper's rule: {found:.0%}")
    assert found < 0.8


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(advice, "mean_intervals", partial(mean_intervals, resamples=200))


def approvals(rows, query, without=(), count=SAMPLES):
    """For each training of these systems, and each number of articles: how often it gets "Use this model"."""
    measures = {*MAIN_METRICS, *SELF_METRICS, *STYLE, "dae_summary"}.difference(without)
    rows, random, shares = rows.sort_values("id"), np.random.default_rng(0), {}
    base = rows.query("system == 'base'")
    for key, system in rows.query(query).groupby(["system", "alpha", "variant"]):
        both = pd.concat([base, system]).filter(["system", "variant", *measures])
        for size in SIZES:
            taken = random.integers(len(base), size=(count, size))
            samples = (both.iloc[[*each, *each + len(base)]].assign(id=[*range(size)] * 2) for each in taken)
            shares[*key, size] = np.mean([recommend(each, SMOOTH).verdict == advice.USE for each in samples])
    table = pd.Series(shares).unstack()
    print(f"\nwithout {without}\n{table}")
    return table


@pytest.mark.parametrize(
    ("name", "without"),
    [*product(["xsum-cpu", "xsum-scale", "cnndm-bart"], [(), ("dae_summary",)]), ("chat-cpu", ())],
)
def test_a_random_contrast_is_hardly_ever_recommended(root, name, without):
    rows = saved_record(root / "data" / "results" / name, STUDIES.get(name, "06")).split("test")
    print(name)
    assert approvals(rows, "system == 'random_control'", without).max(axis=None) <= 0.05


def test_random_contrasts_that_did_not_set_the_rule_are_seldom_recommended(root):
    rows = saved_record(root / "data" / "results" / "xsum-large", "06").split("test")
    assert approvals(rows, "system == 'random_control'").max(axis=None) <= 0.1


# The rate in `quick` is so near the limit that a few resamples cannot tell on which side it lies.
@pytest.mark.parametrize(("name", "count"), [("xsum-large", SAMPLES), ("quick", 200)])
@pytest.mark.parametrize("without", [(), ("dae_summary",)])
def test_a_model_that_only_copies_is_hardly_ever_recommended(root, name, count, without):
    rows = saved_record(root / "data" / "results" / name, "06").split("test").fillna({"alpha": 1})
    assert approvals(rows, "system == 'copying'", without, count).max(axis=None) <= 0.05


def test_a_vaguer_style_is_not_recommended():
    """These are the measures of a chat model whose pairs were not matched for style, and whose pass rate rose."""
    rows = pd.read_csv(Path(__file__).with_name("vaguer-style.csv")).assign(variant="")
    assert rows.groupby("system")["consistent"].mean().diff()["cape_self"] > 0.05
    assert approvals(rows, "system == 'cape_self'").max(axis=None) == 0


def test_the_recorded_chat_model_is_not_recommended(studies):
    assert approvals(studies["chat-cpu"].split("test"), "system == 'cape_self'").max(axis=None) == 0


def test_more_articles_make_a_real_gain_easier_to_show(studies):
    """They are judged by entity precision, as in a profile that extends `quick`."""
    query = "system.str.startswith('cape') and chosen != ''"
    tested = [studies[name].split("test") for name in list(STUDIES)[:-1]]
    real = pd.concat(approvals(rows, query, ("dae_summary",), SAMPLES // 4) for rows in tested)
    print(f"{len(real)} real contrasts\n{real.mean()}")
    assert real[30].mean() <= real[250].mean() < real[900].mean()
