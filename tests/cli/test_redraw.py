"""The committed figures and tables are those that the committed results give."""

import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from capelab.cli import main
from capelab.detectors.registry import VERSIONS
from capelab.report.course import EXHIBITS
from capelab.study import drawing

# No model library can be imported, and nothing can connect.
ALONE = """
import socket, sys
sys.modules.update(dict.fromkeys(["transformers", "spacy", "ctranslate2", "huggingface_hub", "datasets"]))
socket.socket.connect = None
from capelab.cli import main
sys.exit(main(sys.argv[1:]))
"""


def assert_same_tables(committed, redrawn):
    assert sorted(path.name for path in redrawn.iterdir()) == sorted(path.name for path in committed.iterdir())
    for path in committed.glob("*.csv"):
        tables = pd.read_csv(path), pd.read_csv(redrawn / path.name)
        pd.testing.assert_frame_equal(*tables, rtol=0, atol=2e-4, obj=f"{path} (run `capelab redraw`)")


def test_redrawing_gives_every_committed_figure_and_table_with_no_model_corpus_or_network(root, tmp_path):
    environment = os.environ | {"CAPELAB_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", ALONE, "redraw", "--out", "out"], cwd=tmp_path, env=environment, check=True)
    profiles = sorted(path.name for path in (root / "figures").iterdir())
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == profiles
    for name in profiles:
        assert_same_tables(root / "figures" / name, tmp_path / "out" / name)


def test_with_the_labels_the_tables_need_no_aggregate(root, real_data, tmp_path):
    results = shutil.copytree(root / "data" / "results" / "xsum-cpu", tmp_path / "results")
    for name in ("summaries.jsonl", "detector_figures.csv", "detector_llm_figures.csv", "ratings_metrics.csv"):
        (results / f"{name}.gz").unlink()
    assert main(["redraw", "--profile", str(tmp_path), "--data", str(real_data)]) == 0
    for name in ("summac_benchmark", "summac_contrasts", "llm_benchmark", "ratings_metrics"):
        tables = (pd.read_csv(folder / f"{name}.csv") for folder in (root / "figures/xsum-cpu", tmp_path / "figures"))
        pd.testing.assert_frame_equal(*tables, rtol=0, atol=2e-4)


@pytest.mark.parametrize(
    ("profile", "number", "name", "label"),
    [
        ("xsum-cpu", "06", "best_result", "cover (version "),
        ("xsum-cpu", "07", "summac_models", "cover-fast (version "),
        ("xsum-cpu", "07", "llm_contrasts", "cover (version "),
        ("xsum-cpu", "05", "ratings_metrics", "Entity overlap (version "),
        ("chat-cpu", "09", "chat_contrasts", "Judged consistent (cover, version "),
        ("quick", "08", "own_findings", "human labels, cover (version "),
    ],
)
def test_scores_by_earlier_versions_stay_and_are_marked(root, monkeypatch, profile, number, name, label):
    for detector, version in VERSIONS.items():
        monkeypatch.setitem(VERSIONS, detector, version + 1)
    table = EXHIBITS[name].make(drawing.saved_record(root / "data" / "results" / profile, number))
    table = getattr(table, "table", table)
    committed = pd.read_csv(root / "figures" / profile / f"{name}.csv").select_dtypes(float).dropna(axis=1, how="all")
    pd.testing.assert_frame_equal(table[committed.columns].astype(float).reset_index(drop=True), committed, atol=2e-4)
    assert label in EXHIBITS[name].view(table).to_csv()


def test_summaries_scores_by_an_earlier_version_get_a_name_of_their_own(root):
    columns = drawing.saved_record(root / "tests" / "released" / "results-retrained", "03").table("summaries").columns
    assert "cover-v1" in columns and "cover" not in columns


@pytest.mark.parametrize("name", ["fast", "smoke"])
def test_a_profile_without_results_is_named(capsys, name):
    assert main(["redraw", "--profile", name]) == 1
    assert f"{name} has no saved results. Use chat-cpu, cnndm-bart, cnndm-cpu, " in capsys.readouterr().err
