"""Each family of models that the docs list, tiny and random, against what stock transformers and PEFT do."""

import re

import peft
import pytest
import torch
import transformers as hf

import capelab
from capelab.cape.merging import Merged
from capelab.models.adapters import add_lora
from capelab.models.checkpoint import auto_class, locate
from capelab.models.decoding.chat import check_chat_model
from capelab.models.decoding.generate import Decoding, Generator
from capelab.models.decoding.sampling import Sampling
from capelab.models.training.train import Example, Training, fine_tune
from capelab.report.course import find_notebook
from capelab.study.cache import Cache
from capelab.study.opening import check_inputs

pytestmark = pytest.mark.filterwarnings("ignore:fan_in_fan_out")

TEXTS = ["a b c d e f g h i j k", "l", "The old bridge in London"]
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.5}
DECODER = SMALL | {"intermediate_size": 32, "num_key_value_heads": 1, "head_dim": 8}
WINDOWED = DECODER | {"sliding_window": 6}
T5 = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 1}
SIDE = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
BART = {f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in SIDE.items()}
BART |= {"d_model": 16, "init_std": 0.5, "decoder_start_token_id": 2, "forced_eos_token_id": 2}
LINEAR = {f"linear_{key}": 2 for key in ("num_key_heads", "num_value_heads", "key_head_dim", "value_head_dim")}
FAMILIES = {
    "Llama": ("llama", DECODER),
    "Qwen2": ("qwen2", DECODER),
    "Qwen3": ("qwen3", DECODER),
    "Qwen3.5": ("qwen3_5_text", DECODER | LINEAR | {"layer_types": ["linear_attention", "full_attention"]}),
    "Mistral": ("mistral", WINDOWED),
    "Gemma": ("gemma", DECODER),
    "Gemma 2": ("gemma2", WINDOWED),
    "Gemma 3": ("gemma3_text", WINDOWED | {"layer_types": ["sliding_attention", "full_attention"]}),
    "Phi-3": ("phi3", WINDOWED),
    "GPT-2": ("gpt2", SMALL),
    "Pythia": ("gpt_neox", SMALL | {"intermediate_size": 32}),
    "T5": ("t5", T5 | {"feed_forward_proj": "gated-gelu", "initializer_factor": 3.0}),
    "BART": ("bart", BART),
    "Pegasus": ("pegasus", BART),
    "M2M100": ("m2m_100", BART),
}


@pytest.fixture
def save(tokenizer, tmp_path):
    """`save(model_type, sizes, seed)` is a checkpoint that `Trainer` wrote, as it does at the end of a training."""

    def make(model_type, sizes, seed=0):
        ids = {"vocab_size": len(tokenizer), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
        config = hf.AutoConfig.for_model(model_type, **ids | sizes)
        torch.manual_seed(seed)
        model = getattr(hf, auto_class(config)).from_config(config)
        arguments = hf.TrainingArguments(tmp_path / f"model-{seed}", use_cpu=True, report_to="none", seed=seed)
        hf.Trainer(model, arguments, processing_class=tokenizer).save_model()
        return locate(arguments.output_dir)

    return make


def stock(folder):
    return getattr(hf, auto_class(hf.AutoConfig.from_pretrained(folder))).from_pretrained(folder)


def logits(model):
    tokens = torch.tensor([[7, 8, 9, 2]])
    with torch.no_grad():
        return model.eval()(input_ids=tokens, labels=tokens).logits


def generated(model, tokenizer, text, decoding):
    if model.config.is_encoder_decoder:
        tokens, start = tokenizer(text)["input_ids"], 0
    else:
        turns = [{"role": "user", "content": text}]
        tokens = tokenizer.apply_chat_template(turns, add_generation_prompt=True)["input_ids"]
        start = len(tokens)
    inputs = {"input_ids": torch.tensor([tokens]), "attention_mask": torch.ones(1, len(tokens), dtype=torch.long)}
    options = {"num_beams": decoding.beams, "max_new_tokens": decoding.max_tokens, "early_stopping": decoding.beams > 1}
    return tokenizer.decode(model.generate(**inputs, **options)[0, start:], skip_special_tokens=True).strip()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_saved_by_trainer_writes_trains_and_merges_as_with_the_stock_classes(save, tokenizer, tmp_path, family):
    base, expert = (save(*FAMILIES[family], seed) for seed in (0, 1))
    original = stock(base.folder)
    if not original.config.is_encoder_decoder:
        check_chat_model(base)
    for decoding in (Decoding(beams=2, max_tokens=3), Decoding(max_tokens=8)):
        generator = Generator(base.load(), tokenizer, 32, decoding, "transformers")
        expected = [generated(original, tokenizer, text, decoding) for text in TEXTS]
        assert generator(TEXTS) == expected and any(expected)
    assert generator.sample(TEXTS, Sampling(2, top_k=1), seed=0) == [[text, text] for text in expected]

    assert torch.equal(logits(Merged(base, expert, base, 0).load()), logits(base.load()))
    capelab.merge(base.folder, expert.folder, base.folder, 0, tmp_path / "zero")
    assert torch.equal(logits(stock(tmp_path / "zero")), logits(original))
    capelab.merge(base.folder, expert.folder, base.folder, 1, tmp_path / "one")
    torch.testing.assert_close(stock(tmp_path / "one").state_dict(), stock(expert.folder).state_dict())

    for name, target in (("good", "d e"), ("bad", "f")):
        adapted = add_lora(base.load(), 2, seed=0)
        fine_tune(adapted, tokenizer, [Example(text, target) for text in TEXTS], 32, Training(learning_rate=0.05), 0)
        adapted.save_pretrained(tmp_path / name)
    for name, full in (("adapter", False), ("whole", True)):
        capelab.merge(base.folder, tmp_path / "good", tmp_path / "bad", 1, tmp_path / name, full=full)
    by_peft = logits(peft.PeftModel.from_pretrained(stock(base.folder), tmp_path / "adapter"))
    torch.testing.assert_close(by_peft, logits(stock(tmp_path / "whole")), atol=1e-3, rtol=1e-3)
    assert not by_peft.allclose(logits(original), atol=1e-2)


@pytest.mark.parametrize("family", ["T5", "BART", "Pegasus", "M2M100"])
def test_each_encoder_decoder_writes_the_same_from_cached_states(save, tokenizer, tmp_path, family):
    base = save(*FAMILIES[family])
    for decoding in (Decoding(beams=2, max_tokens=3), Decoding(max_tokens=8)):
        generator = Generator(base.load(), tokenizer, 32, decoding, "transformers", Cache(tmp_path))
        assert generator(TEXTS) == [generated(stock(base.folder), tokenizer, text, decoding) for text in TEXTS]


@pytest.mark.parametrize(
    ("model_type", "sizes", "message"),
    [
        ("mixtral", DECODER | {"num_local_experts": 2}, "transformers rearranges .*experts"),
        ("mamba", SMALL, "has recurrent layers"),
        ("jamba", DECODER | {"num_experts": 1, "use_mamba_kernels": False}, "has recurrent layers"),
    ],
)
def test_another_family_is_refused_before_any_work(save, open_own, model_type, sizes, message):
    study = open_own(f"model.name={save(model_type, sizes).folder}")
    with pytest.raises(capelab.StudyError, match=message):
        check_inputs(study, [find_notebook("03")])


@pytest.mark.parametrize(
    ("model_type", "message"),
    [("gemma3", "also reads images"), ("qwen3_5", "also reads images"), ("whisper", "nor a decoder-only model")],
)
def test_a_model_that_reads_more_than_text_is_refused(tmp_path, model_type, message):
    hf.AutoConfig.for_model(model_type).save_pretrained(tmp_path)
    with pytest.raises(capelab.StudyError, match=message):
        locate(tmp_path).load()


def test_the_docs_list_these_families(root):
    page = (root / "docs" / "chat-models.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (?:Decoder-only|Encoder-decoder) \| (.*) \|$", page, re.MULTILINE)
    assert ", ".join(rows).split(", ") == list(FAMILIES)
