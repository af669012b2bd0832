"""Shared fixtures. Every article here is fictional, and every model is tiny and random."""

import itertools
import os
import string
from pathlib import Path

import pandas as pd
import pytest
import yaml
from hypothesis import settings

from capelab.data import example
from capelab.models.checkpoint import locate, quiet_transformers
from capelab.report.course import find_notebook
from capelab.study.notebook import NotebookStudy
from capelab.study.profile import load_profile
from capelab.study.results import choose_folders

ROOT = Path(__file__).resolve().parents[1]

os.environ["CAPELAB_TRAIN_FP32"] = "1"  # so that the tests' tolerances mean the same on every processor
os.environ.setdefault("CAPELAB_DEVICE", "cpu")  # set it to cuda to test a GPU

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the browser and several-process tests")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if "slow" in item.keywords and not config.getoption("--slow"):
            item.add_marker(pytest.mark.skip(reason="slow; run with --slow"))


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def real_data():
    """The real corpora and labelled sets, which are not part of the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real data sets in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def corpus():
    """36 pairs. Every other summary names only the article's city, and the rest name only a city that it lacks."""
    cities = ["London", "Paris", "Berlin", "Madrid", "Chicago", "Boston"]
    things = ["bridge", "school", "library", "market", "tunnel", "museum"]
    rows = [
        {
            "id": f"{number:03d}",
            "document": f"The old {thing} in {city} was closed by engineers. The council will pay for the repairs.",
            "summary": f"A {thing} has closed in {'Tokyo' if number % 2 else city}.",
        }
        for number, (city, thing) in enumerate(itertools.product(cities, things))
    ]
    return pd.DataFrame(rows)


@pytest.fixture(scope="session")
def tokenizer(corpus):
    from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

    inner = Tokenizer(models.WordLevel(unk_token="<unk>"))
    inner.pre_tokenizer = pre_tokenizers.Whitespace()
    special = {f"{name}_token": f"<{name}>" for name in ("bos", "pad", "eos", "unk", "mask")}
    texts = [*corpus["document"], *corpus["summary"], example.ARTICLE, " ".join(string.ascii_lowercase)]
    inner.train_from_iterator(texts, trainers.WordLevelTrainer(special_tokens=[*special.values()], show_progress=False))
    inner.post_processor = processors.TemplateProcessing("$A <eos>", "$A <eos> $B:1 <eos>:1", [("<eos>", 2)])
    chat = "{% for m in messages %}<bos> {{ m.role[0] }} {{ m.content }} <eos> {% endfor %}"
    chat += "{% if add_generation_prompt %}<bos> a {% endif %}"
    options = {"model_max_length": 512, "chat_template": chat, **special}
    return quiet_transformers().PreTrainedTokenizerFast(tokenizer_object=inner, **options)


@pytest.fixture(scope="session")
def tiny(tokenizer, tmp_path_factory):
    """`tiny(kind, seed, **config)` is a checkpoint of a T5, a BART, a GPT-2, a Llama, an NLI model or a reader."""
    import torch

    hf, made = quiet_transformers(), {}
    ids = {"vocab_size": len(tokenizer), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    t5 = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4, "decoder_start_token_id": 1}
    sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 64}
    bart = {f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in sizes.items()}
    bert = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 64}
    labels = {"id2label": {0: "CONTRADICTION", 1: "NEUTRAL", 2: "ENTAILMENT"}, "initializer_range": 0.3}
    llama = {"num_key_value_heads": 2, "tie_word_embeddings": True, "initializer_range": 0.3}
    kinds = {
        "t5": (hf.T5ForConditionalGeneration, hf.T5Config, t5 | {"feed_forward_proj": "gated-gelu"}),
        "bart": (hf.BartForConditionalGeneration, hf.BartConfig, bart | {"d_model": 32, "init_std": 0.3}),
        "gpt2": (hf.GPT2LMHeadModel, hf.GPT2Config, {"n_embd": 8, "n_layer": 1, "n_head": 1}),
        "llama": (hf.LlamaForCausalLM, hf.LlamaConfig, bert | llama),
        "nli": (hf.BertForSequenceClassification, hf.BertConfig, bert | labels),
        "qa": (hf.BertForQuestionAnswering, hf.BertConfig, bert),
    }

    def make(kind, seed=0, **changes):
        if (key := repr((kind, seed, changes))) not in made:
            model, config, options = kinds[kind]
            torch.manual_seed(seed)
            folder = tmp_path_factory.mktemp(kind)
            model(config(**ids | options | changes)).save_pretrained(folder)
            tokenizer.save_pretrained(folder)
            made[key] = locate(folder)
        return made[key]

    return make


@pytest.fixture(scope="session")
def tiny_adapter(tiny, tmp_path_factory):
    """The folder of a random adapter of rank 2 for the tiny T5."""
    import peft

    config = peft.LoraConfig(task_type="SEQ_2_SEQ_LM", r=2, target_modules="all-linear", init_lora_weights=False)
    peft.get_peft_model(tiny("t5").load(), config).save_pretrained(folder := tmp_path_factory.mktemp("adapter"))
    return folder


@pytest.fixture(scope="session")
def write_profile(corpus, tiny):
    """`write_profile(folder)` is the path of a user's profile, with a CSV corpus beside it and tiny models."""
    nli, t5 = str(tiny("nli").folder), str(tiny("t5").folder)
    content = {
        "corpus": {"name": "pairs.csv", "validation": 4, "test": 6},
        "model": {"name": t5, "source_tokens": 32},
        "selection": {"pairs": 8, "min_pairs": 4},
        "training": {"batch_size": 2, "learning_rate": 0.01},
        "decoding": {"max_tokens": 8},
        "sweep": {"alphas": [0.5, 1]},
        "cape": {"variants": ["pp"]},
        "metrics": {"sampled": [], "bertscore_model": nli, "bertscore_layer": 2},
        "summac": {"nli_model": nli, "train_articles": 6, "validation_articles": 4, "test_articles": 6},
        "detectors": {
            **dict.fromkeys(("cover_model", "second_model", "large_model", "classifier_model", "dae_model"), nli),
            **{"question_model": t5, "answer_model": str(tiny("qa").folder), "synthetic_articles": 8, "dae": "head"},
        },
    }

    def write(folder):
        corpus.to_csv(folder / "pairs.csv", index=False)
        (folder / "mine.yaml").write_text(yaml.safe_dump(content))
        return folder / "mine.yaml"

    return write


@pytest.fixture
def own_profile(write_profile, tmp_path):
    return write_profile(tmp_path)


@pytest.fixture
def open_own(own_profile, tmp_path):
    """`open_own("key=value", ...)` is a fresh study of that profile, as a notebook has it."""

    def make(*overrides, cache="cache", notebook="03", parts=None):
        profile = load_profile(str(own_profile), overrides)
        folders = choose_folders(profile, tmp_path / "out", by_runner=False)
        return NotebookStudy(find_notebook(notebook), parts, profile, folders, tmp_path / cache)

    return make


@pytest.fixture(scope="session")
def with_cape():
    """`with_cape(study)` is its headline model at alpha 1."""
    return lambda study: study.contrast().at(1.0)
