"""Notebook 08's rule and verdicts, and the check of a run against the record."""

import re

import nbformat
import pandas as pd
import pytest

from capelab.report.course import EXHIBITS, find_notebook
from capelab.report.evidence.headline import agreement
from capelab.study import drawing, records

CELLS = nbformat.read(find_notebook("08").path, 4).cells


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("findings")


@pytest.fixture(scope="module")
def notebook(out):
    """Its variables after a run with another seed, in a folder whose own study found that CaPE does harm."""
    rows = drawing.recorded("xsum-cpu").split("test").query("system in ['base', 'cape_pp'] and variant == ''")
    harmful = rows.assign(entity_precision=rows["system"].eq("base") * 1.0)
    variables = {}
    with pd.option_context("display.max_colwidth", 50):
        for cell in CELLS:
            if cell.cell_type == "code":
                exec(cell.source, variables)
            if "parameters" in cell.metadata.get("tags", []):
                variables.update(overrides="seed=1", out_dir=out, cache_dir=out / "cache")
            if "open_study" in cell.source:
                variables["study"].keep(claims=pd.DataFrame({"paper": ["CaPE"], "definition": "{}"}))  # an older table
                records.write(out / "results", "summaries", harmful)
    return variables


def test_a_readers_own_study_changes_no_verdict_and_is_credited_with_none(root, out, notebook):
    for name in ("claims", "across_models"):
        ours, recorded = (pd.read_csv(each / f"{name}.csv") for each in (out / "figures", root / "figures" / "quick"))
        pd.testing.assert_frame_equal(ours, recorded, atol=2e-4)
        assert ours["study"].notna().all() and "quick" not in ours.to_csv()


def test_the_table_that_opens_the_notebook_has_the_verdicts_that_it_computes(notebook):
    listed = re.findall(r"^\| \d+\. (.*) \| \**([a-z ]+)\** \|$", CELLS[0].source, re.MULTILINE)
    assert listed == list(notebook["judged"][["claim", "verdict"]].itertuples(index=False, name=None))
    assert len(listed) == 13


def test_an_older_table_of_claims_does_not_stop_a_redraw(out, notebook, tmp_path):
    assert "claims" in drawing.redraw(out / "results", tmp_path, ["08"])
    assert len(EXHIBITS["claims"].read(tmp_path)) == 13


@pytest.mark.parametrize(
    ("intervals", "options", "verdict", "shown"),
    [
        ([(1, 2), (3, 4)], {}, "reproduced", 1),
        ([(3, 4), (0, 2)], {}, "too little data", 0),
        ([(3, 4), (-9, 9), (-3, -1)], {}, "not reproduced", -3),
        ([(-1, 1)], {"bar": -2}, "reproduced", -1),
        ([(-3, -1)], {"unless": "It was trained once."}, "too little data", -3),
    ],
)
def test_the_least_favourable_comparison_decides(notebook, intervals, options, verdict, shown):
    comparisons = [{"ours": 0, "low": low, "high": high, "source": ""} for low, high in intervals]
    notebook["claim"]("It gains", *comparisons, **options)
    saved = notebook["verdicts"].pop()
    assert (saved["verdict"], saved["low"]) == (verdict, shown)


def test_a_claim_agrees_with_the_table_of_the_same_draws(notebook):
    table = EXHIBITS["best_result"].build(notebook["xsum"]).table.set_index(["against", "metric"])
    found = notebook["versus"]("entity_precision", "cape_dp")
    expected = table.loc[("the base", "entity_precision"), ["change", "change_low", "change_high", "paired_n"]]
    assert [found[key] for key in ("ours", "low", "high", "rows")] == pytest.approx(list(expected))


@pytest.mark.parametrize(
    ("change", "said"), [(7, "\nReproduced: "), (1, "Outside the recorded 95% interval: ROUGE-1.")]
)
def test_a_run_reproduces_the_record_only_within_its_interval(change, said):
    recorded = pd.DataFrame(
        {"system": ["cape_pp"], "alpha": 1, "metric": "rouge1", "change": 9, "change_low": 6, "change_high": 12}
    )
    assert said in agreement(recorded.assign(change=change), recorded)


def test_the_copying_curve_passes_through_each_control_and_is_straight_between_them(notebook):
    copied, good = (notebook["controls"](metric).mean() for metric in ("bigrams_copied", "Good"))
    at = [notebook["on_the_curve"]("Good", place).mean() for place in [*copied, copied.iloc[1:3].mean(), 0]]
    assert at == pytest.approx([*good, good.iloc[1:3].mean(), good.iloc[0]])
