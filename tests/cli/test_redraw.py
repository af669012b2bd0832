"""The committed figures and tables are those that the committed results give."""

import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest

from capelab.cli import main
from capelab.common import places
from capelab.data.samples import BENCHMARK
from capelab.detectors.registry import VERSIONS
from capelab.report.course import EXHIBITS
from capelab.report.exhibits.exhibit import COMMITTED
from capelab.report.published import beside_summac
from capelab.study import drawing

# No model library can be imported, and nothing can connect.
ALONE = """
import socket, sys
sys.modules.update(dict.fromkeys(["transformers", "spacy", "ctranslate2", "huggingface_hub", "datasets"]))
socket.socket.connect = None
from capelab.cli import main
sys.exit(main(sys.argv[1:]))
"""


def committed_files(root):
    return sorted(path.relative_to(root / "figures") for path in (root / "figures").glob("*/*"))


def test_redrawing_gives_every_committed_figure_and_table_with_no_model_corpus_or_network(root, tmp_path):
    environment = os.environ | {"CAPELAB_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", ALONE, "redraw", "--out", "out"], cwd=tmp_path, env=environment, check=True)
    drawn = sorted(path.relative_to(tmp_path / "out") for path in tmp_path.glob("out/*/*"))
    kept = [path for path in drawn if path.parent.name in EXHIBITS[path.stem].recorded]
    assert kept == committed_files(root)
    assert len(drawn) > len(kept)
    for path in kept:
        if path.suffix == ".csv":
            tables = pd.read_csv(root / "figures" / path), pd.read_csv(tmp_path / "out" / path)
            pd.testing.assert_frame_equal(*tables, rtol=0, atol=2e-4, obj=f"{path} (run `capelab redraw`)")


def test_every_table_and_figure_of_the_papers_is_committed(root):
    papers = [f"cape_table_{number}" for number in range(1, 12)] + [f"cape_figure_{number}" for number in range(2, 6)]
    papers += [f"summac_{name}" for name in ("pair_matrix", "statistics", "benchmark", "models", "categories")]
    papers += ["summac_granularity", "summac_operators"]
    assert set(papers) <= {path.stem for path in committed_files(root)}
    assert ElementTree.parse(root / "figures" / "cape_figure_1.svg").findtext("{*}title") == "The steps of CaPE"
    assert sorted(COMMITTED) == drawing.recorded_profiles()


def test_a_committed_study_keeps_only_the_exhibits_that_name_it(tmp_path, monkeypatch):
    monkeypatch.setattr(places, "FIGURES", tmp_path / "figures")
    monkeypatch.setenv("CAPELAB_HOME", str(tmp_path))
    folder, shown = tmp_path / "figures" / "cnndm-bart", EXHIBITS["cape_table_7"]
    assert main(["redraw", "--profile", "cnndm-bart"]) == 0
    assert shown.draw(drawing.recorded("cnndm-bart"), folder)  # as a notebook of that study does
    assert list(shown.read(folder)["system"]) == ["cape_pp"]
    assert [path.name for path in folder.iterdir()] == ["controls.csv"]


def test_a_redraw_deletes_no_file_that_it_cannot_make_again(root, tmp_path):
    shutil.copytree(root / "tests" / "released" / "0.3.0" / "results", tmp_path / "results")
    (figures := tmp_path / "figures").mkdir()
    theirs = [figures / name for name in ("claims.csv", "verdicts.png", "best_result.csv", "cape_table_8.csv")]
    for path in theirs:
        path.write_text("as an earlier version drew it")
    assert main(["redraw", "--profile", str(tmp_path)]) == 0
    assert [path.read_text() for path in theirs] == ["as an earlier version drew it"] * 4


def test_with_the_labels_the_tables_need_no_aggregate(root, real_data, tmp_path):
    results = shutil.copytree(root / "data" / "results" / "xsum-cpu", tmp_path / "results")
    for name in ("summaries.jsonl", "detector_figures.csv", "detector_llm_figures.csv", "ratings_metrics.csv"):
        (results / f"{name}.gz").unlink()
    assert main(["redraw", "--profile", str(tmp_path), "--data", str(real_data)]) == 0
    for name in ("summac_benchmark", "summac_contrasts", "llm_benchmark", "ratings_metrics"):
        tables = (pd.read_csv(folder / f"{name}.csv") for folder in (root / "figures/xsum-cpu", tmp_path / "figures"))
        pd.testing.assert_frame_equal(*tables, rtol=0, atol=2e-4)


def test_fewer_sets_never_replace_a_studys_own_tables(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("capelab.cli.redraw.load_labelled", lambda _: pd.DataFrame({"dataset": BENCHMARK[1:]}))
    assert main(["redraw", "--profile", "xsum-cpu", "--data", str(tmp_path)]) == 1
    assert f"lacks {BENCHMARK[0]}, " in capsys.readouterr().err


def test_a_mean_over_fewer_sets_is_not_set_beside_the_papers():
    figures = drawing.recorded("xsum-cpu").table("detector_figures").query("scope == 'all'")
    whole, fewer = (beside_summac(each) for each in (figures, figures.query("dataset != 'frank'")))
    assert whole.query("dataset == 'mean'")["published"].notna().any()
    assert fewer.query("dataset == 'mean'")["published"].isna().all()


@pytest.mark.parametrize(
    ("profile", "name", "words"),
    [
        ("xsum-cpu", "cape_table_2", ["XSum, 926 test articles", "google/flan-t5-small", "cover v3", "DAE v1"]),
        ("xsum-cpu", "cape_table_3", ["60 test articles", "MNLI v1"]),
        ("xsum-cpu", "llm_contrasts", ["human-labelled", "SummaC-ZS v1"]),
        ("xsum-cpu", "summac_benchmark", ["human-labelled", "cover v3"]),
        ("chat-cpu", "chat_openings", ["400 test articles", "cover v3"]),
    ],
)
def test_a_caption_names_the_profile_the_data_and_the_judges_versions(tmp_path, monkeypatch, profile, name, words):
    monkeypatch.setitem(VERSIONS, "cover", 99)  # the versions are those that scored, and not today's
    assert EXHIBITS[name].draw(drawing.recorded(profile), tmp_path)
    caption = EXHIBITS[name].caption(tmp_path)
    assert [word for word in [f"Profile {profile}", *words] if word not in caption] == []
    assert "version" not in EXHIBITS[name].view(EXHIBITS[name].read(tmp_path)).to_csv()


@pytest.mark.parametrize("name", ["fast", "smoke"])
def test_a_profile_without_results_is_named(capsys, name):
    assert main(["redraw", "--profile", name]) == 1
    assert f"{name} has no saved results. Use chat-cpu, cnndm-bart, cnndm-cpu, " in capsys.readouterr().err
