import json

import pytest

from capelab import StudyError
from capelab.cli import main
from capelab.common import places
from capelab.detectors.dae.detector import ArcHead
from capelab.detectors.fitted import SHIPPED
from capelab.detectors.summac import ConvWeights
from capelab.models.checkpoint import unpinned
from capelab.study.profile import DEFAULTS, built_in_profiles, dotted, load_profile
from capelab.study.records import read_manifest
from capelab.study.results import choose_folders


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--profile", "fast"], "Unknown profile 'fast'. Use chat-cpu, cnndm-bart, cnndm-cpu, paper-cnndm, paper-xsum"),
        (["--set", "alphas=1"], "Did you mean sweep.alphas? Valid settings: "),
        (["--set", "training.epochs=0"], "Bad value for training.epochs"),
        (["--set", "selection.noisy=1"], "noisy (1.0) must be below clean"),
        (["--set", "seed"], "key=value"),
        (["--set", "cape.variants=xy"], "Unknown variant 'xy'. Use pp, dp, "),
        (["--only", "12"], "Unknown notebook '12'. Use 01_noise_annotation"),
        (["--only", "07", "--parts", "all"], "Unknown part 'all'. Use overlap, "),
        (["--parts", "cover"], "goes with --only 06, --only 07 or"),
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
        ("smoke-chat", None, False, True, False),
    ],
)
def test_only_an_unchanged_built_in_run_rewrites_committed_files(tmp_path, name, overrides, out, record, committed):
    folders = choose_folders(load_profile(name, overrides), tmp_path if out else None, record)
    assert (folders.figures == places.ROOT / "figures" / name) == committed


def test_the_built_in_models_are_pinned_to_a_revision():
    names = {value for profile in built_in_profiles() for key, value in dotted(load_profile(profile).settings).items()
             if key in ("model.name", "model.pretrained") or key.endswith("_model")}  # fmt: skip
    names |= {ArcHead.load(SHIPPED / "dae.json").encoder, ConvWeights.load(SHIPPED / "summac-conv.json").nli_model}
    assert {name for name in names if name and unpinned(name) == name} == {"facebook/bart-large-xsum"}  # see the docs


def test_only_what_changes_a_result_changes_the_folder(own_profile, write_profile, tmp_path):
    (elsewhere := tmp_path / "moved").mkdir()
    name = load_profile(str(own_profile)).folder_name
    assert load_profile(str(write_profile(elsewhere)), "training.micro_batch=1 description=x").folder_name == name
    assert load_profile(str(own_profile), "seed=1").folder_name != name


def test_results_from_a_later_version_are_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(StudyError, match="format 99"):
        read_manifest(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "rank"), [("t5", "null"), ("llama", 2)])
def test_two_processes_give_one_processs_results(open_own, tiny, tmp_path, kind, rank):
    """Accelerate starts processes on one machine only for GPUs, so each of the two is a machine of its own here."""
    import socket
    from concurrent.futures import ThreadPoolExecutor

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

    def run(study):
        expert, anti = study.contrast().expert, study.contrast().anti
        documents = list(study.split("test")["document"])
        scores = study.detectors.load("cover").score(zip(documents, documents[::-1], strict=True))
        return anti.losses, [expert.summarize(documents), study.noise.sample(documents)], scores

    studies, model = [], [f"model.name={tiny(kind).folder}", f"training.lora_rank={rank}"]
    for machine in (0, 1):
        (config := tmp_path / f"machine{machine}.yaml").write_text(
            f"compute_environment: LOCAL_MACHINE\ndistributed_type: MULTI_CPU\nuse_cpu: true\nnum_machines: 2\n"
            f"num_processes: 2\nmachine_rank: {machine}\nmain_process_ip: 127.0.0.1\nmain_process_port: {port}\n"
        )
        studies.append(open_own(*model, f"accelerate={config}", cache=f"cache{machine}"))
    alone = run(open_own(*model))
    for losses, summaries, scores in ThreadPoolExecutor(2).map(run, studies):
        assert losses == pytest.approx(alone[0], rel=1e-3)
        assert summaries == alone[1]
        assert scores == pytest.approx(alone[2], abs=1e-4)
