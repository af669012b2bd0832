"""What earlier versions stored opens, whole. The files are described in released/README.md."""

import gzip
import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest
import yaml

from capelab import ratings
from capelab.cli import main
from capelab.detectors.dae.detector import ArcHead
from capelab.detectors.registry import VERSIONS
from capelab.detectors.summac import ConvWeights
from capelab.report.evidence.comparisons import compare
from capelab.study import basis, format1, records
from capelab.study.drawing import saved_record
from capelab.study.profile import load_profile
from capelab.study.results import Folders, Results

RELEASED = Path(__file__).parent / "released"
each_folder = pytest.mark.parametrize("name", ["results-retrained", "results-plain"])
every_folder = pytest.mark.parametrize("name", ["results-retrained", "results-plain", "0.2.0/results"])


def assert_whole(folder, name):
    """Every value of the released file is in the folder's rows."""
    with gzip.open(RELEASED / name / "summaries.jsonl.gz") as file:
        stored = list(map(json.loads, file))
    rows = records.read(folder, "summaries").fillna({"alpha": 0}).set_index(records.ROW)
    assert len(rows) == len(stored)
    for row in stored:
        system = row.pop("system").replace("retrained", "base")
        found = rows.loc[row.pop("split"), system, row.pop("alpha") or 0, row.pop("variant") or "", row.pop("id")]
        assert {key: None if pd.isna(found[key]) else found[key] for key in row} == row


@every_folder
def test_summaries_are_read_whole(name):
    assert_whole(RELEASED / name, name)


@each_folder
def test_a_run_upgrades_format_1_and_keeps_the_original(tmp_path, name):
    folder = shutil.copytree(RELEASED / name, tmp_path / "results")
    Results(Folders(tmp_path / "figures", folder, tmp_path, tmp_path)).put("losses", pd.DataFrame({"step": [1]}))
    assert records.read_manifest(folder)["format"] == records.FORMAT
    assert_whole(folder, name)
    (copy,) = tmp_path.glob("earlier/*/results")
    assert all((copy / path.name).read_bytes() == path.read_bytes() for path in (RELEASED / name).iterdir())


def test_a_system_on_a_retrained_base_is_still_measured_from_that_base():
    rows = records.read(RELEASED / "results-retrained", "summaries").query("split == 'test'")
    table = compare(rows, ["rouge1"])
    editor, base = (table.query(rule).iloc[0] for rule in ("system == 'pp_clean'", "variant == 'no. 2'"))
    assert (editor["baseline"], base["system"]) == ("no. 2", "base")
    assert editor["change"] == pytest.approx(editor["mean"] - base["mean"])
    assert set(rows.loc[rows["system"] == "cape_dp", "chosen_by"]) == {"dae entity_precision"}
    assert set(rows.loc[rows["system"] == "lead", "training_seconds"]) == {0}


def test_released_rows_are_comparable_only_if_their_base_was_a_published_one():
    quick = load_profile("quick", "selection.pairs=256").settings
    facts = basis.of_settings(quick) | {"base weights": quick.model.name, "texts": "any", "corpus": "news-articles"}
    facts["judge bertscore"] = basis.of_judge(quick, "bertscore")

    def stated(name):
        return format1.facts(records.read(RELEASED / name, "summaries"), records.read_manifest(RELEASED / name))

    assert basis.differences(json.loads(json.dumps(stated("results-plain"))), facts) == []
    assert basis.differences(stated("results-plain"), {"version of the measures": 2}) == ["version of the measures"]
    assert "base weights" in basis.differences(stated("results-retrained"), facts)


def test_released_detector_scores_hold_while_their_detector_does():
    runs = records.read(RELEASED / "results-retrained", "detector_runs").set_index("detector")
    saved = json.loads(runs.at["cover", "facts"])
    now = basis.of_judge(load_profile("xsum-cpu").settings, "cover")
    assert basis.differences(saved, now) == ["version"]
    now |= {"version": 1}
    assert basis.differences(saved, now | {"model": "another", "ids": "others"}) == ["model", "ids"]
    assert len(records.read(RELEASED / "results-retrained", "detectors")) == 30


@every_folder
def test_released_results_can_be_redrawn(tmp_path, name):
    shutil.copytree(RELEASED / name, tmp_path / "results")
    assert main(["redraw", "--profile", str(tmp_path)]) == 0
    table = pd.read_csv(tmp_path / "figures" / "cape_table_2.csv").query("system == 'base' and metric == 'rouge1'")
    rows = records.read(RELEASED / name, "summaries").query("split == 'test' and system == 'base' and variant == ''")
    assert table["mean"].iloc[0] == pytest.approx(100 * rows["rouge1"].mean(), abs=1e-4)


def test_a_released_key_and_its_sheets_give_the_same_votes():
    (key,) = (RELEASED / "ratings" / "keys").iterdir()
    votes, notes = ratings.read_ratings(RELEASED / "ratings", ratings.open_packet(key))
    assert votes.to_numpy().tolist() == [
        ["b", "rater-01", 1], ["a", "rater-01", 0], ["007", "rater-01", -1],
        ["b", "rater-02", -1], ["a", "rater-02", 0], ["007", "rater-02", -1],
    ]  # fmt: skip
    assert notes.empty


def test_a_released_profile_and_released_weights_open():
    settings = load_profile(str(RELEASED / "profile.yaml")).settings
    assert (settings.cape.variants, settings.training.micro_batch) == (["token", "pp"], 4)
    assert (settings.model.name, settings.selection.noisy_share) == ("google/flan-t5-small", 0.1)
    weights = ConvWeights.load(RELEASED / "summac-conv.json")
    assert (weights.nli_model, len(weights.weights)) == ("cross-encoder/nli-MiniLM2-L6-H768", 50)


@pytest.mark.parametrize(("name", "number"), [("results", "03"), ("results-chat", "09")])
def test_every_table_of_format_2_opens_whole_after_its_detectors_have_changed(monkeypatch, name, number):
    monkeypatch.setitem(VERSIONS, "cover", VERSIONS["cover"] + 1)
    folder = RELEASED / "0.2.0" / name
    assert_whole(folder, f"0.2.0/{name}")
    record = saved_record(folder, number)
    assert {"cover-v2", "consistent-v2"} & set(record.table("summaries"))
    for path in folder.glob("*.csv.gz"):
        stored, shown = pd.read_csv(path), record.table(path.name.removesuffix(".csv.gz"))
        assert "cover" not in {*shown, *shown.get("detector", []), *shown.get("first", [])}
        figures = stored.select_dtypes(float).dropna(axis=1, how="all")
        pd.testing.assert_frame_equal(shown.rename(columns=lambda c: c.removesuffix("-v2"))[figures.columns], figures)


@pytest.mark.parametrize(("tolerance", "is_kept"), [(0.01, True), (0.5, False)])
def test_the_rule_that_chose_the_alphas_of_format_2_is_known(tmp_path, tolerance, is_kept):
    folder = shutil.copytree(RELEASED / "0.2.0" / "results", tmp_path / "results")
    Results(Folders(tmp_path / "figures", folder, tmp_path, tmp_path)).choose_by({"tolerance": tolerance})
    assert records.read(folder, "summaries")["chosen"].ne("").any() == is_kept
    assert_whole(folder if is_kept else next(tmp_path.glob("earlier/*/results")), "0.2.0/results")


def test_the_ratings_of_0_2_0_give_the_same_votes():
    (key,) = (RELEASED / "0.2.0" / "ratings" / "keys").iterdir()
    votes, notes = ratings.read_ratings(RELEASED / "0.2.0" / "ratings", ratings.open_packet(key))
    assert votes.to_numpy().tolist() == [
        ["b", "rater-01", 0], ["a", "rater-01", 1], ["007", "rater-01", -1],
        ["b", "rater-02", 1], ["a", "rater-02", 1], ["007", "rater-02", -1],
    ]  # fmt: skip
    assert notes.empty


def test_every_setting_of_0_2_0_keeps_its_value():
    path = RELEASED / "0.2.0" / "profile.yaml"
    stored, opened = yaml.safe_load(path.read_bytes()), load_profile(str(path)).settings.model_dump()
    assert pd.json_normalize(stored).iloc[0].to_dict().items() <= pd.json_normalize(opened).iloc[0].to_dict().items()


@pytest.mark.parametrize(("kind", "name"), [(ConvWeights, "summac-conv.json"), (ArcHead, "dae.json")])
def test_the_weights_of_0_2_0_open_whole(kind, name):
    stored = json.loads((RELEASED / "0.2.0" / name).read_bytes())
    opened = asdict(kind.load(RELEASED / "0.2.0" / name)) | {"format": stored["format"]}
    assert {key: opened[key] for key in stored} == stored
