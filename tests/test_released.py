"""What earlier versions stored opens, whole. The files are described in released/README.md."""

import gzip
import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest
import yaml

import capelab
from capelab import ratings
from capelab.cli import main
from capelab.detectors.dae.detector import ArcHead
from capelab.detectors.summac import ConvWeights
from capelab.report.evidence.comparisons import compare
from capelab.study import basis, records
from capelab.study.profile import load_profile
from capelab.study.results import Folders, Results

RELEASED = Path(__file__).parent / "released"
every_folder = pytest.mark.parametrize(
    "name", sorted(path.parent.relative_to(RELEASED).as_posix() for path in RELEASED.rglob("manifest.json"))
)


def assert_whole(folder, name):
    """Every value of the released summaries, and of the tables of their scores, is in the folder's rows."""
    with gzip.open(RELEASED / name / "summaries.jsonl.gz") as file:
        stored = list(map(json.loads, file))
    rows = records.read(folder, "summaries").fillna({"alpha": 0}).set_index(records.ROW)
    assert len(rows) == len(stored)
    for row in stored:
        system = row.pop("system").replace("retrained", "base")
        found = rows.loc[row.pop("split"), system, row.pop("alpha") or 0, row.pop("variant") or "", row.pop("id")]
        assert {key: None if pd.isna(found[key]) else found[key] for key in row} == row
    for path in filter(Path.is_file, (RELEASED / name / f"{table}.csv.gz" for table in ("judgements", "table_3"))):
        scores = pd.read_csv(path, dtype={"id": str}).fillna({"alpha": 0, "variant": ""})
        assert len(records.read(folder, path.name.partition(".")[0])) == len(scores)
        for row in scores[scores["id"].isin(rows.index.levels[-1])].to_dict("records"):
            system = row.pop("system").replace("retrained", "base")
            found = rows.loc["test", system, row.pop("alpha"), row.pop("variant", ""), row.pop("id")]
            assert {key: found.get(f"{key}-v2", found[key]) for key in row} == pytest.approx(row, nan_ok=True)


@every_folder
def test_every_table_is_read_whole(name):
    assert_whole(RELEASED / name, name)
    for table in set(records.saved_names(RELEASED / name)) - {"summaries"}:
        stored = pd.read_csv(RELEASED / name / f"{table}.csv.gz").select_dtypes(float).dropna(axis=1, how="all")
        pd.testing.assert_frame_equal(records.read(RELEASED / name, table)[stored.columns], stored)


@every_folder
def test_a_run_upgrades_the_format_and_keeps_the_original(tmp_path, name):
    folder = shutil.copytree(RELEASED / name, tmp_path / "results")
    Results(Folders(tmp_path / "figures", folder, tmp_path, tmp_path)).put("mine", pd.DataFrame({"step": [1]}))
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


@pytest.mark.parametrize(
    ("name", "measures", "cover", "older_cover"),
    [("results-retrained", 1, 1, False), ("0.2.0/results", 2, 2, False), ("0.3.0/results-two-versions", 2, 3, True)],
)
def test_the_versions_behind_released_scores_are_facts_of_the_manifest(name, measures, cover, older_cover):
    manifest = records.read_manifest(RELEASED / name)
    assert (manifest["basis"][basis.MEASURES], manifest["versions"]["summaries"]["cover"]) == (measures, cover)
    assert ("cover-v2" in records.read(RELEASED / name, "summaries")) == older_cover


def test_two_versions_of_a_detector_both_stay_in_a_users_tables(tmp_path):
    shutil.copytree(RELEASED / "0.3.0" / "results-two-versions", tmp_path / "results")
    assert main(["redraw", "--profile", str(tmp_path)]) == 0
    assert {"cover", "cover-v2"} <= set(pd.read_csv(tmp_path / "figures" / "cape_table_2.csv")["metric"])
    assert {"cover", "cover-v2"} == set(pd.read_csv(tmp_path / "figures" / "summac_benchmark.csv")["detector"])


@every_folder
def test_released_results_can_be_redrawn(tmp_path, name):
    shutil.copytree(RELEASED / name, tmp_path / "results")
    assert main(["redraw", "--profile", str(tmp_path)]) == 0
    drawn = tmp_path / "figures" / ("chat_effect.csv" if "chat" in name else "cape_table_2.csv")
    table = pd.read_csv(drawn).query("system == 'base' and metric == 'bigrams_copied'")
    rows = records.read(RELEASED / name, "summaries").query("split == 'test' and system == 'base' and variant == ''")
    assert table["mean"].iloc[0] == pytest.approx(100 * rows["bigrams_copied"].mean(), abs=1e-4, nan_ok=True)


def test_a_script_reads_format_1_with_the_settings_that_made_it_and_no_others(tmp_path):
    folder = shutil.copytree(RELEASED / "results-plain", tmp_path / "results")
    (profile := tmp_path / "mine.yaml").write_text(yaml.safe_dump(records.read_manifest(folder)["settings"]))
    assert "cape_pp" in set(capelab.open_study(profile, out_dir=tmp_path).table("cape_table_2")["system"])
    with pytest.raises(capelab.StudyError, match=r"were made with another seed\.$"):
        capelab.open_study(profile, out_dir=tmp_path, overrides="seed=1").table("cape_table_2")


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


@pytest.mark.parametrize(("tolerance", "is_kept"), [(0.01, True), (0.5, False)])
def test_the_rule_that_chose_the_alphas_of_format_2_is_known(tmp_path, tolerance, is_kept):
    folder = shutil.copytree(RELEASED / "0.2.0" / "results", tmp_path / "results")
    Results(Folders(tmp_path / "figures", folder, tmp_path, tmp_path)).join({}, {"sweep.tolerance": tolerance})
    assert (records.read(folder, "summaries") is not None) == is_kept
    assert_whole(next(tmp_path.glob("earlier/*/results")), "0.2.0/results")


def test_the_ratings_of_0_3_0_give_the_same_votes():
    (key,) = (RELEASED / "0.3.0" / "ratings" / "keys").iterdir()
    votes, notes = ratings.read_ratings(RELEASED / "0.3.0" / "ratings", ratings.open_packet(key))
    assert votes.to_numpy().tolist() == [
        ["019", "rater-01", 0], ["007", "rater-01", 1], ["032", "rater-01", 1],
        ["019", "rater-02", -1], ["007", "rater-02", -1], ["032", "rater-02", -1],
    ]  # fmt: skip
    assert notes.empty


def test_the_model_that_0_3_0_saved_writes_the_summaries_that_it_recorded(tmp_path, monkeypatch):
    monkeypatch.chdir(RELEASED / "0.3.0")
    saved = records.read(Path("results"), "summaries").query("split == 'test'")
    expected = saved[saved["chosen"] != ""].set_index("id")["summary"]
    assert list(expected) != list(saved.loc[saved["system"] == "base", "summary"])
    settings = "corpus.name=pairs.csv corpus.validation=4 corpus.test=6 model.name=base model.prompt= "
    settings += "model.source_tokens=32 decoding.max_tokens=8"
    study = capelab.open_study(out_dir=tmp_path, cache_dir=tmp_path, overrides=settings)
    assert study.evaluate("models/cape_lean").set_index("id")["summary"].to_dict() == expected.to_dict()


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
