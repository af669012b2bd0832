"""A folder of results that holds more than one base."""

import math

import pandas as pd
import pytest

from capelab import StudyError, plots
from capelab.findings import System, difference
from capelab.results import compare, pick, side_by_side, with_bases
from capelab.study.records import read_summaries


def run(system, split="test", alpha=math.nan, changed=0, rouge1=0.3, new="new"):
    """Twenty summaries, of which the first `changed` differ from the first base's."""
    rows = pd.DataFrame({"id": list("abcdefghijklmnopqrst"), "summary": [new] * changed + ["old"] * (20 - changed)})
    costs = {"training_seconds": 1.0, "inference_seconds": 1.0}
    return rows.assign(split=split, system=system, alpha=alpha, variant=None, rouge1=rouge1, **costs)


@pytest.fixture
def first(open_own):
    tested = run("base"), run("cape_pp", alpha=1, rouge1=0.35)
    return open_own().save.summaries(run("base", "validation"), *tested)


@pytest.fixture
def both(open_own, first):
    save = open_own().save
    save.resume(run("base", "validation", changed=9))
    return save.summaries(run("base", changed=9, rouge1=0.32), run("cape_ss", alpha=1, rouge1=0.33))


def test_nearly_the_same_summaries_are_the_same_base(open_own, first):
    save = open_own().save
    pd.testing.assert_frame_equal(save.resume(run("base", "validation", changed=1)), first)
    assert save.has_base("test")


def test_other_settings_or_an_untested_first_base_stop_the_run(open_own):
    save = open_own().save
    saved = save.resume(run("base", "validation"))
    assert len(saved) == 20
    with pytest.raises(StudyError, match=r"another base, .* repeats 90% of them"):
        save.resume(run("base", "validation", changed=2))
    with pytest.raises(StudyError, match="made with other settings"):
        open_own("training.epochs=2").save.resume(run("base", "validation"))
    pd.testing.assert_frame_equal(read_summaries(save.folders.results), saved)


def test_another_base_is_saved_beside_the_first_and_known_again(open_own, first, both):
    untouched = both[both["system"].isin(["base", "cape_pp"])].reset_index(drop=True)
    pd.testing.assert_frame_equal(untouched, first)
    again, third = open_own().save, open_own().save
    pd.testing.assert_frame_equal(again.resume(run("base", "validation", changed=9)), both)
    saved = third.resume(run("base", "validation", changed=9, new="other"))
    assert (again.has_base("test"), third.has_base("test")) == (True, False)
    assert saved.loc[saved["system"] == "retrained", "variant"].value_counts().to_dict() == {"no. 2": 40, "no. 3": 20}


def test_a_change_is_measured_from_the_systems_own_base(both):
    test = both[(both["split"] == "test") & both["variant"].isna()]
    table = compare(with_bases(test, both), ["rouge1"])
    changes = [pick(table, system, "rouge1")["change"] for system in ("retrained", "cape_pp", "cape_ss")]
    assert changes == pytest.approx([2, 5, 1])
    assert list(side_by_side(table)) == ["Base", "Base, no. 2", "CaPE_PP, α = 1", "CaPE_SS, α = 1, on base no. 2"]
    assert set(with_bases(both[both["system"] != "cape_ss"], both)["system"]) == {"base", "cape_pp"}
    figure = plots.sweep(table, ["rouge1"])
    assert [list(line.get_ydata()) for line in figure.axes[0].lines] == [
        pytest.approx([30, 35]),
        pytest.approx([32, 33]),
    ]
    assert [line.get_label() for line in figure.axes[0].lines] == ["CaPE_PP", "CaPE_SS, on base no. 2"]
    plots.plt.close(figure)


@pytest.mark.parametrize(
    ("sides", "points", "source"),
    [
        (("cape_ss", "base"), 1, "p, test"),
        (("base", "cape_ss"), -1, "p, test"),
        (("cape_pp", "base"), 5, "p, test"),
        (("cape_pp", "cape_ss"), 2, "p, test, two bases"),
    ],
)
def test_a_claim_uses_the_own_base_and_says_when_it_spans_two(both, sides, points, source):
    found = difference({"p": both}, "test", "rouge1", *map(System, sides))
    assert (found.ours, found.source) == (pytest.approx(points), source)
