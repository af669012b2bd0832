import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForSeq2SeqLM

from capelab import StudyError
from capelab.data import example
from capelab.models.checkpoint import (
    fingerprint,
    load_config,
    load_model,
    load_tokenizer,
    locate,
    sorted_batches,
    unpinned,
)
from capelab.models.decoding.generate import Decoding, Generator, choose_engine
from capelab.models.judges.nli import NLIModel, label_order
from capelab.models.linear import OneDnnLinear, use_onednn
from capelab.study.settings import SUMMARIZER

ENGINES = ("ctranslate2", "transformers")


# A random T5 writes its own start token, which only transformers counts in n-grams, so the real T5 checks that rule.
@pytest.mark.parametrize(
    ("kind", "decoding"),
    [
        ("t5", Decoding(max_tokens=12)),
        ("bart", Decoding(max_tokens=12)),
        ("bart", Decoding(min_tokens=5, max_tokens=9, no_repeat_ngram=2)),
    ],
)
def test_ctranslate2_agrees_with_transformers(tiny, tokenizer, corpus, kind, decoding):
    texts = [*corpus["document"][:6], "a b", "a b"]
    fast, plain = (Generator(tiny(kind).load(), tokenizer, 32, decoding, engine)(texts) for engine in ENGINES)
    assert fast == plain
    assert any(plain)


@pytest.mark.parametrize("decoding", [Decoding(), Decoding(min_tokens=25, max_tokens=30, no_repeat_ngram=2)])
def test_ctranslate2_agrees_with_plain_transformers_on_the_real_summarizer(corpus, decoding):
    checkpoint = locate(SUMMARIZER)
    texts = [f"Summarize this article in one sentence: {text}" for text in (example.ARTICLE, *corpus["document"][:3])]
    models = checkpoint.load(), AutoModelForSeq2SeqLM.from_pretrained(checkpoint.folder)
    fast, plain = (
        Generator(m, load_tokenizer(checkpoint), 256, decoding, e) for m, e in zip(models, ENGINES, strict=True)
    )
    assert fast(texts) == plain(texts)


def test_decoding_leaves_pytorch_its_threads(tiny, tokenizer):
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    Generator(tiny("t5").load(), tokenizer, 32, Decoding(), "ctranslate2")(["a b", "c"])
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert after == 2


def test_another_architecture_is_decoded_by_transformers(tiny):
    config = load_config(tiny("bart"))
    config.model_type = "pegasus"
    assert choose_engine(config, None) == "transformers"


def test_training_merging_and_decoding_need_neither_ctranslate2_nor_spacy(tiny):
    script = """
import sys
sys.modules.update(dict.fromkeys(["ctranslate2", "spacy", "papermill"]))
from capelab.cape.merging import Merged
from capelab.models.training.train import Example, Training, fine_tune
from capelab.models.decoding.generate import Decoding, Generator
from capelab.models.checkpoint import load_tokenizer, locate
base = locate(sys.argv[1])
model, tokenizer = Merged(base, base, base, 1).load(), load_tokenizer(base)
fine_tune(model, tokenizer, [Example("a", "b c")], 16, Training(epochs=40, learning_rate=0.01), 0)
print(Generator(model, tokenizer, 16, Decoding())(["a"]))
"""
    assert subprocess.check_output([sys.executable, "-c", script, tiny("t5").folder], text=True) == "['b c']\n"


@given(st.lists(st.integers(1, 90)), st.integers(1, 200))
def test_batches_hold_everything_once_within_the_budget(lengths, budget):
    batches = list(sorted_batches(lengths, budget))
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * max(lengths[i] for i in batch) <= budget for batch in batches)


def test_batched_nli_equals_one_pair_at_a_time_in_the_order_e_n_c(tiny, tokenizer):
    pairs = [("a b c d e f", "g"), ("h", "i"), ("a b c d e f", "g"), ("j k", "l m n")]
    model = load_model(tiny("nli"), "AutoModelForSequenceClassification")
    with torch.no_grad():
        inputs = [tokenizer(*pair, return_tensors="pt", return_token_type_ids=True) for pair in pairs]
        alone = [model(**one).logits.softmax(-1)[0].flip(0) for one in inputs]
    np.testing.assert_allclose(NLIModel(str(tiny("nli").folder))(pairs), torch.stack(alone), atol=1e-5)


def test_label_order_is_read_from_the_model():
    assert label_order("x", {0: "SUPPORTS", 1: "REFUTES", 2: "NOT ENOUGH INFO"}) == [0, 2, 1]
    with pytest.raises(StudyError, match="not an NLI model: its labels are NEGATIVE, POSITIVE"):
        label_order("x", {0: "NEGATIVE", 1: "POSITIVE"})


def test_a_model_that_would_be_partly_random_is_refused(tiny):
    with pytest.raises(StudyError, match="lacks 2 weights"):
        load_model(tiny("nli"), "AutoModelForQuestionAnswering")


def test_a_models_own_code_is_never_run(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}')
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(StudyError, match="cannot be loaded"):
        load_config(locate(tmp_path))
    assert not (tmp_path / "ran").exists()


def test_a_failed_download_names_the_model_and_the_cause(monkeypatch):
    def fail(*_, **__):
        raise OSError("connection reset")

    monkeypatch.setattr("huggingface_hub.snapshot_download", fail)
    with pytest.raises(StudyError, match=r"nobody/nothing is not a folder.*connection reset"):
        locate("nobody/nothing")


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(3, 7, 16), (16,), (0, 16)])
def test_onednn_layers_give_the_usual_values_and_gradients(shape, bias):
    results = []
    for kind in (torch.nn.Linear, OneDnnLinear):
        torch.manual_seed(0)
        layer, rows = kind(16, 5, bias), torch.randn(shape, requires_grad=True)
        output = layer(rows)
        results.append([output, *torch.autograd.grad(output.square().sum(), [rows, *layer.parameters()])])
    torch.testing.assert_close(*results)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
@pytest.mark.parametrize(
    ("name", "wide", "kind"),
    [("AMD EPYC", True, OneDnnLinear), ("AMD EPYC", False, torch.nn.Linear), ("Intel Xeon", True, torch.nn.Linear)],
)
def test_onednn_is_used_only_where_it_is_faster(monkeypatch, name, wide, kind):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": name, "avx512_f": wide}, raising=False)
    use_onednn(layer := torch.nn.Linear(2, 2))
    assert type(layer) is kind


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
def test_lora_adapters_train_and_merge_on_onednn_layers_as_on_the_usual_ones(tiny, monkeypatch):
    from peft import LoraConfig, get_peft_model

    inputs = {"input_ids": torch.tensor([[7, 8, 9, 2]]), "labels": torch.tensor([[10, 11, 2]])}
    results = {}
    for processor, kind in (("Intel", torch.nn.Linear), ("AMD", OneDnnLinear)):
        found = {"cpu_name": processor, "avx512_f": True}
        monkeypatch.setattr(torch.cpu, "get_capabilities", found.copy, raising=False)
        model = tiny("t5").load()
        torch.manual_seed(0)
        adapted = get_peft_model(model, LoraConfig(r=2, target_modules=["q", "wo"], init_lora_weights=False))
        assert type(model.encoder.block[0].layer[0].SelfAttention.q.base_layer) is kind
        output = adapted(**inputs)
        gradients = torch.autograd.grad(output.loss, [p for p in adapted.parameters() if p.requires_grad])
        results[processor] = [output.logits, *gradients, adapted.merge_and_unload()(**inputs).logits]
    torch.testing.assert_close(results["AMD"], results["Intel"], atol=1e-4, rtol=1e-4)


def test_a_pinned_model_is_known_without_a_download(monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", None)
    name = "someone/model@" + "0123456789" * 4
    assert (fingerprint(name), unpinned(name)) == (name, "someone/model")
