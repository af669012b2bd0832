"""A setting changes only itself."""

import pytest

from capelab.study.profile import DEFAULTS, built_in_profiles, dotted, load_profile

SUBJECTS = [("model.name", "google/flan-t5-small"), ("model.name", "mine"), ("corpus.name", "pairs.csv"), ("seed", 1)]


@pytest.mark.parametrize("name", built_in_profiles())
@pytest.mark.parametrize(("key", "value"), SUBJECTS)
def test_an_override_changes_only_itself(name, key, value):
    assert load_profile(name, {key: value}).changed == {key: value}


@pytest.mark.parametrize(("key", "value"), SUBJECTS)
def test_a_line_in_a_file_changes_only_itself(tmp_path, key, value):
    (path := tmp_path / "mine.yaml").write_text(f"{key}: {value}")
    assert dotted(load_profile(str(path)).settings) == DEFAULTS | {key: value}
    path.write_text(f"extends: quick\n{key}: {value}")
    no_costs = {"minutes": {}, "downloads": {}}
    assert dotted(load_profile(str(path)).settings) == dotted(load_profile("quick").settings) | no_costs | {key: value}


@pytest.mark.parametrize(
    ("name", "overrides", "expected"),
    [
        ("quick", "", ("paper", 0.01)),
        ("quick", "sweep.rule=smooth", ("smooth", 0.05)),
        ("quick", "sweep.tolerance=0.01 sweep.rule=smooth", ("smooth", 0.01)),
        ("xsum-scale", "", ("smooth", 0.05)),
        ("xsum-scale", "sweep.rule=paper", ("paper", 0.01)),
    ],
)
def test_each_rule_has_its_own_tolerance_unless_one_is_stated(name, overrides, expected):
    sweep = load_profile(name, overrides).settings.sweep
    assert (sweep.rule, sweep.tolerance) == expected
