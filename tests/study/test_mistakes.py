"""A user's profile, model or machine that would otherwise give a wrong result or a traceback."""

import io
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

import capelab
from capelab import StudyError
from capelab.cli import main
from capelab.metrics.bertscore import BertScore
from capelab.models.checkpoint import DEVICE_VARIABLE, best_device, generation_settings, load_tokenizer, locate
from capelab.models.decoding.generate import Decoding, Generator
from capelab.models.decoding.writer import Writer
from capelab.study.profile import load_profile

CASES = Path(__file__).parents[1] / "cases"


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        (CASES / "dup-section.yaml", None, "dup-section.yaml has corpus twice, in lines 2 and 6"),
        (CASES / "alias-loop.yaml", None, "line 1: this section contains itself"),
        ("quick", "decoding.min_tokens=99", "min_tokens is 99, which is above max_tokens, 64"),
    ],
)
def test_a_profile_that_cannot_mean_what_it_says_is_refused(name, overrides, message):
    with pytest.raises(StudyError, match=message):
        load_profile(str(name), overrides)


def test_ones_own_profile_announces_no_other_profiles_costs(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: quick")
    settings = load_profile(str(tmp_path / "mine.yaml")).settings
    assert (settings.minutes, settings.downloads, settings.selection.pairs) == ({}, {}, 128)


def test_merge_refuses_a_base_without_a_tokenizer_and_an_expert_that_is_the_anti_expert(tiny, tmp_path):
    base, expert, anti = (tiny("t5", seed).folder for seed in range(3))
    bare = shutil.copytree(base, tmp_path / "bare", ignore=shutil.ignore_patterns("*token*"))
    with pytest.raises(StudyError, match="bare has no tokenizer"):
        capelab.merge(bare, expert, anti, 1, tmp_path / "out")
    with pytest.raises(StudyError, match="are the same model"):
        capelab.merge(base, expert, expert, 1, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_models_own_repetition_penalty_holds_in_what_is_measured(tiny, corpus, tmp_path):
    plain, texts, decoding = tiny("t5"), list(corpus["document"][:4]), Decoding(max_tokens=8)
    folder = shutil.copytree(plain.folder, tmp_path / "penalised")
    settings = generation_settings(plain)
    settings.update(repetition_penalty=50.0, _from_model_config=False)
    settings.save_pretrained(folder)
    penalised = locate(folder)
    expected = Generator(penalised.load(), load_tokenizer(penalised), 32, decoding, "transformers")(texts)
    assert Writer(penalised, 32, decoding, "")(texts) == expected != Writer(plain, 32, decoding, "")(texts)


def test_bertscore_is_the_same_under_a_folder_named_student5(tiny, tmp_path):
    moved = locate(shutil.copytree(tiny("nli").folder, tmp_path / "student5" / "model"))
    pair = [("The council will pay for the repairs.", "The council will pay.")]
    assert BertScore(moved, 2).score(pair) == BertScore(tiny("nli"), 2).score(pair)


def test_output_survives_an_encoding_without_greek(monkeypatch):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, "cp1252", write_through=True))
    monkeypatch.setattr("capelab.cli.redraw.main", lambda _: print("α = 1"))
    assert (main(["redraw"]), written.getvalue().strip()) == (0, b"? = 1")


def test_a_tokenizer_with_only_a_sentencepiece_file_loads(tiny, corpus, tmp_path):
    import sentencepiece

    folder = shutil.copytree(tiny("t5").folder, tmp_path / "old", ignore=shutil.ignore_patterns("*token*"))
    with (folder / "spiece.model").open("wb") as file:
        ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
        texts = iter(corpus["document"])
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=texts, model_writer=file, vocab_size=50, **ids)
    tokenizer = load_tokenizer(locate(folder))
    assert tokenizer.decode(tokenizer("The old bridge")["input_ids"], skip_special_tokens=True) == "The old bridge"


def test_the_package_depends_on_the_pip_that_downloads_the_default_corpus(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    assert any(name.startswith("pip>") for name in project["dependencies"])


def test_mps_is_used_only_when_it_is_asked_for_and_a_missing_device_is_named(open_own, monkeypatch):
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setenv(DEVICE_VARIABLE, "")
    assert best_device() == "cpu"
    open_own("device=mps")
    assert best_device() == "mps"
    open_own("device=cuda")
    with pytest.raises(StudyError, match="cuda was asked for, but PyTorch finds none"):
        best_device()


def test_machines_that_share_a_cache_folder_never_wait_for_each_others_lock(open_own, tmp_path):
    caches = []
    for rank in (0, 1):
        (tmp_path / "machines.yaml").write_text(f"num_machines: 2\nmachine_rank: {rank}\n")
        caches.append(open_own(f"accelerate={tmp_path / 'machines.yaml'}").cache)

    def build_while_the_other_builds(folder, _):
        assert caches[1].folder != caches[0].folder
        caches[1].model("same", lambda other, _: (other / "weights").write_text("1"), shared=False)
        (folder / "weights").write_text("1")

    built = caches[0].model("same", build_while_the_other_builds, shared=False)
    assert built[1] == caches[1].model("same", None)[1]
