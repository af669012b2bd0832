"""Merging adapters, against the dense formula on what PEFT itself makes of them."""

import json
import re
import shutil

import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file

import capelab
from capelab.cape.merging import Merged
from capelab.cli import main
from capelab.common import places
from capelab.models.adapters import tuned_from, with_its_adapter
from capelab.models.checkpoint import Checkpoint, locate

pytestmark = pytest.mark.filterwarnings("ignore:fan_in_fan_out", "ignore:.*save_embedding_layers", "ignore:.*tie_word")
SOME_LAYERS = {"llama": ["q_proj", "down_proj"], "t5": ["q", "wo"], "gpt2": ["c_attn"]}


@pytest.fixture
def adapter(tmp_path):
    def make(base, name, **options):
        torch.manual_seed(len(name))
        config = peft.LoraConfig(**{"target_modules": "all-linear", "init_lora_weights": False} | options)
        peft.get_peft_model(base.load(), config).save_pretrained(tmp_path / name)
        return tmp_path / name

    return make


def name_base(adapter, name, revision=None):
    config = json.loads((adapter / "adapter_config.json").read_text())
    config |= {"base_model_name_or_path": name, "revision": revision}
    (adapter / "adapter_config.json").write_text(json.dumps(config))


def dense(base, adapter):
    return peft.PeftModel.from_pretrained(base.load(), adapter).merge_and_unload().state_dict()


@pytest.mark.parametrize("kind", SOME_LAYERS)
def test_adapters_of_different_ranks_scales_and_layers_follow_the_formula(tiny, adapter, tmp_path, kind):
    base, first = tiny(kind), SOME_LAYERS[kind][0]
    own = adapter(base, "own", r=3, lora_alpha=1)
    expert = adapter(base, "expert", r=4, lora_alpha=16, rank_pattern={first: 2}, alpha_pattern={first: 5})
    anti = adapter(base, "anti", r=8, lora_alpha=4, use_rslora=True, target_modules=SOME_LAYERS[kind])
    b, e, a = (dense(base, each) for each in (own, expert, anti))
    expected = {name: b[name] + 0.7 * (e[name] - a[name]) for name in b}
    for name, flags in (("small", []), ("full", ["--full"])):
        assert main(["merge", *map(str, (own, expert, anti)), "--alpha=0.7", f"--out={tmp_path / name}", *flags]) == 0
    torch.testing.assert_close(dense(base, tmp_path / "small"), expected, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(locate(tmp_path / "full").load().state_dict(), expected, atol=1e-5, rtol=1e-4)
    assert not list((tmp_path / "small").glob("model*"))


def test_an_adapter_and_a_checkpoint_merge_into_a_checkpoint(tiny, adapter, tmp_path):
    base, anti = tiny("llama"), tiny("llama", 1)
    expert = adapter(base, "expert")
    capelab.merge(base.folder, expert, anti.folder, 0.5, tmp_path / "out")
    b, e, a = base.load().state_dict(), dense(base, expert), anti.load().state_dict()
    expected = {name: b[name] + 0.5 * (e[name] - a[name]) for name in b}
    torch.testing.assert_close(locate(tmp_path / "out").load().state_dict(), expected)


def test_adapters_merge_on_a_base_of_seven_billion_weights_that_is_not_there(tiny, tmp_path):
    from safetensors.torch import save_file
    from transformers import LlamaConfig

    base = shutil.copytree(tiny("llama").folder, tmp_path / "7b", ignore=shutil.ignore_patterns("*.safetensors"))
    LlamaConfig(architectures=["LlamaForCausalLM"]).save_pretrained(base)
    layer = "base_model.model.model.layers.31.self_attn.q_proj"
    for name in ("expert", "anti"):
        peft.LoraConfig(r=2, target_modules=["q_proj"]).save_pretrained(tmp_path / name)
        factors = {f"{layer}.lora_A.weight": torch.rand(2, 4096), f"{layer}.lora_B.weight": torch.rand(4096, 2)}
        save_file(factors, tmp_path / name / "adapter_model.safetensors")
    capelab.merge(base, tmp_path / "expert", tmp_path / "anti", 1, tmp_path / "out")
    assert load_file(tmp_path / "out" / "adapter_model.safetensors")[f"{layer}.lora_A.weight"].shape == (4, 4096)


def test_the_bases_dtype_is_kept_on_request_with_what_that_loses(tiny, adapter, tmp_path, capsys):
    half = shutil.copytree(tiny("llama").folder, tmp_path / "half")
    tiny("llama").load().bfloat16().save_pretrained(half)
    models = [str(each) for each in (half, adapter(locate(half), "expert"), adapter(locate(half), "anti"))]
    capelab.merge(*models, 0.01, tmp_path / "exact", full=True)
    assert main(["merge", *models, "--alpha=0.01", f"--out={tmp_path / 'kept'}", "--keep-dtype"]) == 0
    start, exact, kept = (load_file(tmp_path / name / "model.safetensors") for name in ("half", "exact", "kept"))
    torch.testing.assert_close(kept, {name: tensor.bfloat16() for name, tensor in exact.items()}, rtol=0, atol=0)
    errors, contrast = (torch.cat([(exact[n] - other[n]).flatten() for n in exact]).norm() for other in (kept, start))
    assert f"{errors / contrast:.1%} of the size of the contrast" in capsys.readouterr().out
    assert json.loads((tmp_path / "kept" / "config.json").read_text())["dtype"] == "bfloat16"


@pytest.mark.parametrize(
    ("kind", "changes", "options", "message"),
    [
        ("llama", {}, {"use_dora": True}, "it uses use_dora"),
        ("llama", {}, {"init_lora_weights": "pissa"}, "it uses pissa"),
        ("llama", {}, {"target_modules": ["embed_tokens"]}, "which is not a factor of a linear layer's move"),
        ("llama", {"tie_word_embeddings": False}, {"target_modules": ["lm_head"]}, "holds lm_head.base_layer.weight"),
        ("llama", {"intermediate_size": 48}, {}, "has another shape there"),
        ("t5", {}, {}, "does not have"),
    ],
)
def test_an_adapter_that_would_merge_wrongly_is_refused(tiny, adapter, tmp_path, kind, changes, options, message):
    expert, anti = adapter(tiny(kind, **changes), "expert", **options), adapter(tiny("llama"), "anti")
    name_base(expert, None)
    with pytest.raises(capelab.StudyError, match=re.escape(message)):
        capelab.merge(tiny("llama").folder, expert, anti, 1, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("kind", "layer"), [("llama", "q_proj"), ("gpt2", "c_attn"), ("t5", "q"), ("bart", "q_proj")])
@pytest.mark.parametrize("whole", [False, True])
def test_the_advice_for_adapters_of_a_tied_output_layer_works(tiny, tmp_path, kind, layer, whole):
    base, tuned = tiny(kind), {}
    for name in ("expert", "anti"):
        output = {"modules_to_save": ["lm_head"]} if whole else {"target_modules": [layer, "lm_head"]}
        model = peft.get_peft_model(base.load(), peft.LoraConfig(**{"target_modules": [layer]} | output))
        for weight in filter(lambda each: each.requires_grad, model.parameters()):
            weight.data += 0.1 * torch.randn_like(weight)
        model.save_pretrained(tmp_path / name)
        tuned[name] = model.eval()
    with pytest.raises(capelab.StudyError, match=r"Merge it into its base with PEFT.*the base's config\.json") as said:
        capelab.merge(base.folder, tmp_path / "expert", tmp_path / "anti", 1, tmp_path / "out")

    inputs = dict.fromkeys(("input_ids", "labels"), torch.tensor([[7, 8, 9, 2]]))
    for name, expected in tuned.items():
        exec(str(said.value).split("`")[1], {"model": (model := base.load()), "torch": torch})
        peft.PeftModel.from_pretrained(model, tmp_path / name).merge_and_unload().save_pretrained(tmp_path / name[0])
        shutil.copy(base.folder / "config.json", tmp_path / name[0])
        logits = locate(tmp_path / name[0]).load()(**inputs).logits
        torch.testing.assert_close(logits, expected(**inputs).logits, atol=1e-3, rtol=1e-3)

    models = base, locate(tmp_path / "e"), locate(tmp_path / "a")
    b, e, a = (each.load().state_dict() for each in models)
    capelab.merge(*(each.folder for each in models), 0.5, tmp_path / "out")
    for merged in (locate(tmp_path / "out"), Merged(*models, 0.5)):
        torch.testing.assert_close(merged.load().state_dict(), {n: b[n] + 0.5 * (e[n] - a[n]) for n in b})


def test_an_adapters_config_has_only_keys_that_every_peft_knows(tiny, adapter, tmp_path):
    base = tiny("llama")
    capelab.merge(base.folder, adapter(base, "expert"), adapter(base, "anti"), 1, tmp_path / "out")
    known = {"peft_type", "task_type", "base_model_name_or_path", "revision", "inference_mode"}
    known |= {"r", "lora_alpha", "fan_in_fan_out", "target_modules"}
    for folder in (tmp_path / "out", places.ADAPTER):
        assert set(json.loads((folder / "adapter_config.json").read_text())) == known


def test_an_adapter_with_a_chat_template_of_its_own_is_not_prompted_with_its_bases(tiny, adapter, tokenizer, open_own):
    tokenizer.save_pretrained(own := adapter(tiny("llama"), "own"))
    (own / "chat_template.jinja").write_text("{{ messages[0].content }} Answer:")
    with pytest.raises(capelab.StudyError, match="has another tokenizer or chat template"):
        open_own(f"model.name={own}").given.summarize(["a"])


@pytest.mark.parametrize("fault", ["another base", "template", "token ids"])
def test_an_expert_that_was_not_made_for_the_base_is_refused(tiny, adapter, tokenizer, tmp_path, fault):
    base, message = tiny("llama"), "has another tokenizer or chat template"
    if fault == "another base":
        expert, message = adapter(tiny("llama", 1), "expert"), "is an adapter for .*, and not for"
    elif fault == "template":
        tokenizer.save_pretrained(expert := adapter(base, "expert"))
        (expert / "chat_template.jinja").write_text("{{ messages[0].content }} Answer:")
    else:
        expert = shutil.copytree(tiny("llama", 1).folder, tmp_path / "expert")
        saved = json.loads((expert / "tokenizer.json").read_text())
        ids = saved["model"]["vocab"]
        ids["a"], ids["b"] = ids["b"], ids["a"]
        (expert / "tokenizer.json").write_text(json.dumps(saved))
    with pytest.raises(capelab.StudyError, match=message):
        capelab.merge(base.folder, adapter(base, "anti"), expert, 1, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_base_is_known_as_a_copy_as_a_download_and_after_a_move(tiny, adapter, tmp_path):
    own = adapter(tiny("llama"), "own")
    copy = locate(shutil.copytree(tiny("llama").folder, tmp_path / "Tiny-Chat"))
    on_hub = Checkpoint("owner/chat", tiny("llama").folder, "owner/chat@abc")
    assert tuned_from(copy, locate(own)).origin == copy
    for base, *name in [(copy, "owner/Tiny-Chat"), (copy, "/old/Tiny-Chat"), (on_hub, "owner/chat", "abc")]:
        name_base(own, *name)
        assert tuned_from(base, locate(own)).origin == base
    for base, *name in [(copy, "owner/Tiny"), (on_hub, "other/chat"), (on_hub, "owner/chat", "def")]:
        name_base(own, *name)
        with pytest.raises(capelab.StudyError, match="is an adapter for"):
            tuned_from(base, locate(own))


def test_an_adapter_stored_by_a_release_opens_whole(root, tmp_path, monkeypatch):
    monkeypatch.chdir(root / "tests" / "released" / "adapter")
    tokens = torch.tensor([[0, 4, 5, 6, 2]])
    plain = transformers.AutoModelForCausalLM.from_pretrained("base")(tokens).logits
    expected = peft.AutoPeftModelForCausalLM.from_pretrained("merged")(tokens).logits
    assert not expected.allclose(plain, atol=0.01)
    torch.testing.assert_close(with_its_adapter("merged").load()(tokens).logits, expected)
    capelab.merge("base", "merged", "base", 1, tmp_path / "out")
    again = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "out")
    torch.testing.assert_close(again(tokens).logits, expected)
