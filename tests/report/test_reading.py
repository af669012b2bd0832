"""The committed labels of a language model, and what the pages say of them."""

import pandas as pd
import pytest

from capelab.common import places
from capelab.data.samples import read_labelled
from capelab.study import drawing


@pytest.mark.parametrize(
    ("profile", "systems"),
    [
        ("xsum-large", {"base", "cape_pp", "cape_lean", "copying", "random_control"}),
        ("xsum-scale", {"base", "cape_lean"}),
    ],
)
def test_every_summary_of_a_system_was_read_once_and_a_tenth_twice(profile, systems):
    rows = drawing.reading(profile).query("reader <= 2")
    sizes = rows.groupby(["reader", "system", "variant"]).size()
    assert set(rows["system"]) == systems
    assert set(sizes[1]) == {600} and set(sizes[2]) == {60}
    assert set(rows["support"]) == {"faithful", "adds", "wrong"} and set(rows["story"]) <= {"main", "side", "nothing"}


@pytest.mark.parametrize(
    ("split", "articles", "variants"),
    [
        ("test", 600, {"base": 1, "cape_pp": 3, "cape_dp": 1, "expert_only": 3, "anti_only": 3, "ensemble": 3}),
        ("validation", 200, {"base": 1, "base_beams": 1, "cape_pp": 3}),
    ],
)
def test_the_further_reading_has_every_summary_of_its_systems(split, articles, variants):
    rows = drawing.reading("xsum-large", split).query("reader == 3")
    assert rows.groupby("system")["variant"].nunique().to_dict() == variants
    assert set(rows.groupby(["system", "variant"]).size()) == {articles}
    assert set(rows["support"]) == {"faithful", "adds", "wrong"} and set(rows["story"]) <= {"main", "side", "nothing"}


@pytest.mark.parametrize("profile", ["xsum-large", "xsum-scale"])
def test_every_label_belongs_to_a_recorded_summary(profile):
    read = {item for split in ("test", "validation") for item in drawing.reading(profile, split)["item"]}
    assert read == set(pd.read_csv(places.READING / f"{profile}.csv")["item"])


def test_the_pages_give_the_readers_agreement_with_people(root, real_data):
    rows = read_labelled(real_data, ["cliff"]).merge(pd.read_csv(places.READING / "cliff.csv"), on="id")
    passed = rows["support"].eq("faithful").groupby(rows["label"]).agg(["sum", "size"])
    for page in ("docs/human-evaluation.md", "notebooks/05_human_evaluation.ipynb"):
        text = (root / page).read_text(encoding="utf-8")
        assert "It passed {} of the {} that".format(*passed.loc[0]) in text
        assert "and {} of the {} that they passed".format(*passed.loc[1]) in text
