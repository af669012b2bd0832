import json

import pandas as pd
import pytest

from capelab import StudyError
from capelab.cli import main
from capelab.study import places
from capelab.study.core import Pipeline
from capelab.study.outputs import choose_folders
from capelab.study.profile import DEFAULTS, built_in_profiles, load_profile
from capelab.study.records import read_manifest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--profile", "fast"], "Unknown profile 'fast'. Use cnndm-cpu, paper-cnndm, paper-xsum, quick, smoke"),
        (["--set", "alphas=1"], "Did you mean sweep.alphas? Valid settings: "),
        (["--set", "training.epochs=0"], "Bad value for training.epochs"),
        (["--set", "selection.noisy=1"], "noisy (1.0) must be below clean"),
        (["--set", "seed"], "key=value"),
        (["--only", "9"], "Unknown notebook '9'. Use 01_noise_annotation"),
        (["--only", "07", "--parts", "all"], "Unknown part 'all'. Use overlap, "),
        (["--parts", "cover"], "goes with --only 06 or --only 07"),
        (["--data", "nowhere"], "capelab fetch"),
    ],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, capsys, arguments, message):
    assert main(["run", "--out", str(tmp_path / "out"), *arguments]) == 1
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_a_profile_extends_another_and_overrides_win(tmp_path):
    (path := tmp_path / "my.yaml").write_bytes(b"\xef\xbb\xbfextends: quick\r\ncorpus: {test: 9}\r\nseed: 3\r\n")
    settings = load_profile(str(path), "seed=4 sweep.alphas=0.5,1").settings
    assert (settings.corpus.test, settings.corpus.validation, settings.seed) == (9, 80, 4)
    assert settings.sweep.alphas == [0.5, 1.0]


def test_an_empty_profile_is_not_taken_for_the_defaults(tmp_path):
    (path := tmp_path / "my.yaml").touch()
    with pytest.raises(StudyError, match="is empty"):
        load_profile(str(path))


def test_the_paper_profiles_hold_the_papers_settings():
    xsum, cnndm = (load_profile(name).settings for name in ("paper-xsum", "paper-cnndm"))
    assert (xsum.training.batch_size, xsum.training.learning_rate, xsum.selection.pairs) == (64, 5e-5, None)
    assert [(p.selection.noisy, p.decoding.beams) for p in (xsum, cnndm)] == [(0.1, 6), (0.75, 4)]


def test_every_setting_and_profile_is_documented(root):
    text = (root / "docs" / "profiles.md").read_text()
    assert [name for name in [*DEFAULTS, *built_in_profiles()] if f"`{name}`" not in text] == []


@pytest.mark.parametrize(
    ("name", "overrides", "out", "record", "committed"),
    [
        ("quick", None, False, True, True),
        ("quick", "seed=0", False, True, True),
        ("quick", "seed=1", False, True, False),
        ("quick", None, True, True, False),
        ("quick", None, False, False, False),
        ("smoke", None, False, True, False),
    ],
)
def test_only_an_unchanged_built_in_run_rewrites_committed_files(tmp_path, name, overrides, out, record, committed):
    folders = choose_folders(load_profile(name, overrides), tmp_path if out else None, record)
    assert (folders.figures == places.ROOT / "figures" / name) == committed


def test_the_experts_get_the_clean_and_the_noisy_pairs(open_own):
    clean, noisy = open_own().noise.subsets("pp")
    assert [pairs["summary"].str.contains("Tokyo").tolist() for pairs in (clean, noisy)] == [[False] * 8, [True] * 8]


def test_token_contrast_trains_on_the_same_pairs_with_opposite_masks(open_own):
    expert, anti = open_own().noise.subsets("token")
    assert list(expert.index) == list(anti.index) and len(expert) == 8
    skipped = [{r.summary[a:b] for r in pairs.itertuples() for a, b in r.skipped} for pairs in (expert, anti)]
    assert skipped[0] == {"Tokyo"} and skipped[1] and "Tokyo" not in skipped[1]


def test_a_reference_is_checked_against_what_the_model_reads(open_own):
    study = open_own("model.source_tokens=16", "model.prompt=a b c d e f g h i j k l")
    assert study.visible(["The old bridge in London"]) == ["The old bridge"]
    assert (study.noise.precision("visible").max(), study.noise.precision("whole").max()) == (0, 1)


def test_too_small_a_subset_and_a_decoder_only_model_are_refused_before_training(open_own, tiny, tmp_path):
    with pytest.raises(StudyError, match=r"Only \d+ of 26 training pairs are clean.* is 20. Lower selection.clean"):
        open_own("selection.min_pairs=20").experts("pp")
    with pytest.raises(StudyError, match="not an encoder-decoder"):
        open_own(f"model.name={tiny('gpt2').folder}").experts("pp")
    assert not (tmp_path / "cache" / "models").exists()


def saying(study, system, text, variant=None):
    return study.evaluate(Pipeline(lambda documents: [text] * len(documents)), "test", system, variant)


def test_saved_runs_replace_only_themselves_and_go_when_the_base_changes(open_own):
    study = open_own()
    study.save.summaries(saying(study, "base", "NA"), saying(study, "pp", "old"), saying(study, "pp", "007", "seed=1"))
    saved = study.save.summaries(saying(study, "pp", "new"), saying(study, "lead", "The corpus's text."))
    assert saved["summary"].value_counts().to_dict() == {"NA": 6, "new": 6, "007": 6, "": 6}
    assert set(saved["id"]) == set(study.split("test")["id"])
    assert set(study.save.summaries(saying(study, "base", "other"))["system"]) == {"base"}
    changed = open_own("training.epochs=2")
    assert set(changed.save.summaries(saying(changed, "pp", "x"))["system"]) == {"pp"}


def test_a_table_keeps_a_formula_as_text(open_own):
    study = open_own()
    study.save.table(pd.DataFrame({"summary": ["=1+1"], "change": [-1.5]}), "t")
    assert (study.save.folders.figures / "t.csv").read_text() == "summary,change,profile\n'=1+1,-1.5,mine\n"


def test_results_from_a_later_version_are_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(StudyError, match="format 99"):
        read_manifest(tmp_path)


@pytest.mark.slow
def test_two_processes_give_one_processs_results(open_own, tmp_path):
    """Accelerate starts processes on one machine only for GPUs, so each of the two is a machine of its own here."""
    import socket
    from concurrent.futures import ThreadPoolExecutor

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

    def run(study):
        expert, anti = study.experts("pp")
        documents = list(study.split("test")["document"])
        scores = study.detectors.load("cover").score(zip(documents, documents[::-1], strict=True))
        return study.trainer.losses(anti).tolist(), study.summarize(expert, documents), scores

    studies = []
    for rank in (0, 1):
        (config := tmp_path / f"machine{rank}.yaml").write_text(
            f"compute_environment: LOCAL_MACHINE\ndistributed_type: MULTI_CPU\nuse_cpu: true\nnum_machines: 2\n"
            f"num_processes: 2\nmachine_rank: {rank}\nmain_process_ip: 127.0.0.1\nmain_process_port: {port}\n"
        )
        studies.append(open_own(f"accelerate={config}", cache=f"cache{rank}"))
    alone = run(open_own())
    for losses, summaries, scores in ThreadPoolExecutor(2).map(run, studies):
        assert losses == pytest.approx(alone[0], rel=1e-3)
        assert summaries == alone[1]
        assert scores == pytest.approx(alone[2], abs=1e-4)
