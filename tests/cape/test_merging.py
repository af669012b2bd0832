import json
import shutil
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from transformers import AutoModelForSeq2SeqLM, GenerationConfig

import capelab
from capelab.cape.merging import Merged, directions
from capelab.cape.rivals import ensemble
from capelab.cli import main
from capelab.models.checkpoint import locate
from capelab.models.summarizer import Summarizer
from capelab.models.weights import filling

KINDS = ["t5", "bart"]


def logits(model):
    with torch.no_grad():
        return model.eval()(input_ids=torch.tensor([[7, 8, 9, 2]]), labels=torch.tensor([[10, 11, 2]])).logits


def edited(checkpoint, folder, change):
    shutil.copytree(checkpoint.folder, folder)
    tensors = load_file(checkpoint.folder / "model.safetensors")
    change(tensors)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return locate(folder)


@pytest.mark.parametrize("kind", KINDS)
def test_alpha_zero_is_the_base_also_after_saving(tiny, tmp_path, kind):
    base, expert, anti = (tiny(kind, seed) for seed in range(3))
    assert torch.equal(logits(Merged(base, expert, anti, 0).load()), logits(base.load()))
    capelab.merge(base.folder, expert.folder, anti.folder, 0, tmp_path / "out")
    reloaded, original = (AutoModelForSeq2SeqLM.from_pretrained(f) for f in (tmp_path / "out", base.folder))
    assert torch.equal(logits(reloaded), logits(original))


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=5)
@given(alpha=st.floats(-2, 2))
def test_every_weight_follows_the_formula_and_a_tied_one_moves_once(tiny, kind, alpha):
    checkpoints = [tiny(kind, seed) for seed in range(3)]
    base, expert, anti = (checkpoint.load().state_dict() for checkpoint in checkpoints)
    for name, weight in Merged(*checkpoints, alpha).load().state_dict().items():
        torch.testing.assert_close(weight, base[name] + alpha * (expert[name] - anti[name]))


def test_an_untied_output_layer_stays_untied(tiny, tmp_path):
    def untie(tensors):
        tensors["lm_head.weight"] = torch.full_like(tensors["shared.weight"], 0.25)

    base = edited(tiny("t5"), tmp_path / "base", untie)
    twin = edited(tiny("t5"), tmp_path / "twin", untie)
    capelab.merge(base.folder, base.folder, twin.folder, 1, tmp_path / "out")
    merged = AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "out")
    assert (merged.lm_head.weight == 0.25).all()
    assert torch.equal(merged.shared.weight, tiny("t5").load().shared.weight)


def test_a_tied_matrix_may_be_stored_under_another_of_its_names(tiny, tmp_path):
    def rename(tensors):
        tensors["model.decoder.embed_tokens.weight"] = tensors.pop("model.shared.weight")

    base, expert = tiny("bart"), tiny("bart", 1)
    merged = Merged(base, edited(expert, tmp_path / "expert", rename), base, 1).load()
    torch.testing.assert_close(merged.lm_head.weight, expert.load().lm_head.weight)


@pytest.mark.parametrize(("kind", "prefix"), [("bart", "model."), ("gpt2", "transformer.")])
def test_a_base_may_be_stored_without_its_prefix(tiny, tmp_path, kind, prefix):
    def shorten(tensors):
        tensors.pop("final_logits_bias", None)
        tensors.update({name.removeprefix(prefix): tensors.pop(name) for name in list(tensors)})

    base = edited(tiny(kind), tmp_path / "base", shorten)
    capelab.merge(base.folder, tiny(kind, 1).folder, base.folder, 1, tmp_path / "out")
    torch.testing.assert_close(locate(tmp_path / "out").load().state_dict(), tiny(kind, 1).load().state_dict())


def test_half_precision_checkpoints_are_merged_in_full_precision(tiny, tmp_path):
    def filled(value):
        return lambda tensors: tensors.update({k: torch.full_like(v, value).bfloat16() for k, v in tensors.items()})

    base, expert, anti = (edited(tiny("t5"), tmp_path / str(v), filled(v)) for v in (1, 2**-12, 0))
    assert (Merged(base, expert, anti, 1).load().shared.weight == 1 + 2**-12).all()


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        ("bart", {}, "model_type is t5 in .* but bart in"),
        ("t5", {"d_ff": 48}, r"wi_0.weight has shape \(64, 32\) in .* but \(48, 32\) in"),
        ("t5", {"num_layers": 3}, r"block\.2.* is in .* but not in"),
        ("t5", {"num_layers": 1}, r"block\.1.* is in .* but not in"),
    ],
)
def test_a_mismatch_is_named_and_nothing_is_written(tiny, tmp_path, kind, changes, message):
    with pytest.raises(capelab.StudyError, match=message):
        capelab.merge(tiny("t5").folder, tiny(kind, **changes).folder, tiny("t5").folder, 1, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_the_command_carries_settings_over_and_refuses_to_overwrite(tiny, tmp_path, capsys):
    base = shutil.copytree(tiny("bart").folder, tmp_path / "base")
    (base / "generation_config.json").write_text('{"num_beams": 3, "decoder_start_token_id": 2}')
    out, others = tmp_path / "out", [str(tiny("bart", seed).folder) for seed in (1, 2)]
    command = ["merge", str(base), *others, "--alpha", "0.4", "--out", str(out)]
    assert main(command) == 0
    assert json.loads((out / "generation_config.json").read_text())["num_beams"] == 3
    assert (out / "tokenizer.json").is_file()
    assert "base + 0.4 x (expert - anti-expert)" in (out / "README.md").read_text()
    written = locate(out).fingerprint
    assert main(command) == 1
    assert "already exists" in capsys.readouterr().err
    assert locate(out).fingerprint == written


def test_a_pickle_that_runs_code_is_refused(tiny, tmp_path):
    class Writes:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    folder = shutil.copytree(tiny("t5").folder, tmp_path / "bad", ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save({"shared.weight": Writes()}, folder / "pytorch_model.bin")
    sound = [tiny("t5", seed).folder for seed in (0, 1)]
    for models in ([folder, *sound], [*sound, folder]):
        with pytest.raises(capelab.StudyError, match="cannot be loaded"):
            capelab.merge(*models, 1, tmp_path / "out")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("file", ["model.safetensors", "pytorch_model.bin"])
def test_an_empty_weights_file_is_named_in_one_line(tiny, tmp_path, file):
    folder = shutil.copytree(tiny("t5").folder, tmp_path / "bad", ignore=shutil.ignore_patterns("*.safetensors"))
    (folder / file).touch()
    for use in (locate(folder).load, Merged(tiny("t5"), locate(folder), tiny("t5"), 1).load):
        with pytest.raises(capelab.StudyError, match=r"bad cannot be loaded: \w"):
            use()


def test_the_ensemble_is_the_plain_mean(tiny):
    base, *others = models = [Summarizer(tiny("t5", seed), None, None) for seed in range(3)]
    expected = sum(model.load().shared.weight for model in models) / 3
    torch.testing.assert_close(ensemble(base, others).summarize.__self__.load().shared.weight, expected)


def test_equal_moves_have_cosine_one(tiny):
    moved = directions(*(Summarizer(tiny("t5", seed), None, None) for seed in (0, 1, 1)))
    assert (moved.cosine, moved.expert) == pytest.approx((1, moved.anti))


@pytest.mark.parametrize("kind", KINDS)
def test_the_streamed_file_holds_the_weights_that_were_measured(tiny, tmp_path, monkeypatch, kind):
    monkeypatch.setattr("capelab.cape.merging._PIECE", 100)
    merged = Merged(*(tiny(kind, seed) for seed in range(3)), 0.7)
    merged.save(tmp_path / "out", "card")
    saved, measured = locate(tmp_path / "out").load().state_dict(), merged.load().state_dict()
    torch.testing.assert_close(saved, measured, atol=0, rtol=0)


def test_shards_and_pickles_are_read_and_a_stray_weights_file_is_not(tiny, tmp_path):
    sharded, pickled = tmp_path / "sharded", tmp_path / "pickled"
    tiny("bart", 1).load().save_pretrained(sharded, max_shard_size="50KB")
    shutil.copytree(tiny("bart", 2).folder, pickled, ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(tiny("bart", 2).load().state_dict(), pickled / "pytorch_model.bin")
    base = shutil.copytree(tiny("bart").folder, tmp_path / "base")
    for folder in (base, sharded):
        shutil.copy(tiny("bart", 3).folder / "model.safetensors", folder / "model_old.safetensors")
    capelab.merge(base, sharded, pickled, 1, tmp_path / "out")
    expected = Merged(*(tiny("bart", seed) for seed in range(3)), 1).load()
    assert torch.equal(logits(locate(tmp_path / "out").load()), logits(expected))


@pytest.mark.parametrize(("value", "alpha"), [(float("nan"), 1), (float("inf"), 1), (0.0, 1e39), (0.0, float("nan"))])
def test_a_model_with_nan_is_never_written(tiny, tmp_path, value, alpha):
    expert = edited(tiny("t5", 1), tmp_path / "expert", lambda tensors: tensors["shared.weight"][3].fill_(value))
    with pytest.raises(capelab.StudyError, match=r"NaN or infinity|finite number"):
        capelab.merge(tiny("t5").folder, expert.folder, tiny("t5", 2).folder, alpha, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["expert"]


def test_an_empty_folder_is_filled_through_a_link_and_as_the_current_folder(tiny, tmp_path, monkeypatch):
    for name in ("real", "here"):
        (tmp_path / name).mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    monkeypatch.chdir(tmp_path / "here")
    for out in (tmp_path / "link", "."):
        capelab.merge(*(tiny("t5", seed).folder for seed in range(3)), 1, out)
    assert (tmp_path / "link").is_symlink()
    assert locate(tmp_path / "real").fingerprint == locate(tmp_path / "here").fingerprint


KILLED_MERGE = """
import os, sys, capelab, capelab.cape.merging
capelab.cape.merging.Merged._write_checkpoint = lambda *_, **__: os._exit(9)
capelab.merge(*sys.argv[1:4], 1, sys.argv[4])
"""


@pytest.mark.parametrize("exists", [True, False])
def test_a_merge_clears_what_a_killed_one_left(tiny, tmp_path, exists):
    models, out = [tiny("t5", seed).folder for seed in range(3)], tmp_path / "out"
    if exists:
        out.mkdir()
    assert subprocess.run([sys.executable, "-c", KILLED_MERGE, *models, out], check=False).returncode == 9
    assert list(tmp_path.rglob("README.md"))
    capelab.merge(*models, 1, out)
    assert list(tmp_path.rglob("README.md")) == [out / "README.md"]
    assert not list(tmp_path.rglob(".*"))


def test_a_merge_leaves_a_running_ones_files_and_a_users_hidden_ones(tiny, tmp_path):
    models = [tiny("t5", seed).folder for seed in range(3)]
    with filling(tmp_path) as scratch:
        (scratch / ".notes").write_text("mine")
        with pytest.raises(capelab.StudyError, match="Another merge is writing"):
            capelab.merge(*models, 1, tmp_path)
    with pytest.raises(capelab.StudyError, match=r"already exists, and holds \.notes"):
        capelab.merge(*models, 1, tmp_path)
    with pytest.raises(capelab.StudyError, match="already exists, and is a file"):
        capelab.merge(*models, 1, tmp_path / ".notes")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("file", ["generation_config.json", "config.json"])
def test_a_model_with_beam_settings_is_saved_for_greedy_search(tiny, tmp_path, file):
    base = shutil.copytree(tiny("bart").folder, tmp_path / "base")
    beams = {"num_beams": 4, "early_stopping": True, "length_penalty": 2.0, "forced_bos_token_id": 0}
    settings = json.loads((base / file).read_text()) | beams
    (base / "generation_config.json").unlink()
    (base / file).write_text(json.dumps(settings))
    Merged(locate(base), tiny("bart", 1), tiny("bart", 2), 1).save(tmp_path / "out", "", {"num_beams": 1})
    model = AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "out")
    model.generation_config.validate(strict=True)
    assert (model.generation_config.num_beams, model.generation_config.forced_bos_token_id) == (1, 0)


def test_a_model_that_samples_by_default_is_saved_with_valid_settings(tiny, tmp_path):
    base = shutil.copytree(tiny("llama").folder, tmp_path / "base")
    drawing = {"temperature": 0.7, "top_p": 0.8, "top_k": 20, "min_p": 0.1, "repetition_penalty": 1.1}
    (base / "generation_config.json").write_text(json.dumps(drawing | {"do_sample": True}))
    merged = Merged(locate(base), tiny("llama", 1), tiny("llama", 2), 1)
    merged.save(tmp_path / "greedy", "", {"do_sample": False})
    merged.save(tmp_path / "as it was", "")
    greedy, as_it_was = (GenerationConfig.from_pretrained(tmp_path / name) for name in ("greedy", "as it was"))
    greedy.validate(strict=True)
    assert (greedy.temperature, greedy.repetition_penalty, as_it_was.temperature) == (None, 1.1, 0.7)


def test_a_model_with_invalid_generation_settings_can_be_saved_after_training(tiny, tmp_path):
    base = shutil.copytree(tiny("llama").folder, tmp_path / "base")
    (base / "generation_config.json").write_text('{"do_sample": false, "temperature": 0.7, "eos_token_id": 2}')
    locate(base).load().save_pretrained(tmp_path / "out")
    assert GenerationConfig.from_pretrained(tmp_path / "out").eos_token_id == 2


def test_a_stored_constant_that_the_model_no_longer_has_is_passed_over(tiny, tmp_path):
    def add(tensors):
        tensors["model.layers.0.self_attn.rotary_emb.inv_freq"] = torch.ones(4)

    base, expert = (edited(tiny("llama", seed), tmp_path / str(seed), add) for seed in (0, 1))
    capelab.merge(base.folder, expert.folder, base.folder, 1, tmp_path / "out")
    torch.testing.assert_close(locate(tmp_path / "out").load().state_dict(), expert.load().state_dict())


def test_quantized_weights_are_not_added(tiny, tmp_path):
    base = shutil.copytree(tiny("llama").folder, tmp_path / "base")
    config = json.loads((base / "config.json").read_text()) | {"quantization_config": {"quant_method": "fp8"}}
    (base / "config.json").write_text(json.dumps(config))
    with pytest.raises(capelab.StudyError, match="is quantized"):
        capelab.merge(base, tiny("llama", 1).folder, tiny("llama", 2).folder, 1, tmp_path / "out")
