"""The examples of docs/contributing.md work where it says to put them."""

import re

import pytest

from capelab.cape import contrasts
from capelab.report.exhibits import sweep
from capelab.report.record import Record
from capelab.study.drawing import saved_record


@pytest.fixture
def examples(root):
    return re.findall(r"```python\n(.*?)```", (root / "docs" / "contributing.md").read_text("utf-8"), re.DOTALL)


def test_the_new_figure_is_drawn_where_there_are_rows_for_it(root, examples, tmp_path):
    exec(examples[0], module := dict(vars(sweep)))
    assert not module["saying_less"].draw(Record(None, {}.get), tmp_path)
    assert module["saying_less"].draw(saved_record(root / "data/results/quick", "03"), tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["saying_less.csv", "saying_less.png"]


def test_a_profile_can_name_the_new_variant(examples, open_own, monkeypatch):
    monkeypatch.setitem(contrasts.VARIANTS, "short", None)  # so that it is removed again
    exec(examples[1], dict(vars(contrasts)))
    contrast = open_own("cape.variants=short").contrast()
    assert contrast.clean["summary"].str.len().max() < contrast.noisy["summary"].str.len().min()
