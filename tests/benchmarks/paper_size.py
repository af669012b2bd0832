"""The paper's training, merge and search, on a model of BART-large's shape. It downloads nothing: all is random."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sides import timed

from capelab.cape import Contrast
from capelab.models.checkpoint import best_device, locate, quiet_transformers
from capelab.models.summarizer import Summarizer, Usage
from capelab.study.cache import Cache
from capelab.study.profile import load_profile

DOCUMENT_TOKENS, SUMMARY_TOKENS = 500, 30  # about XSum's means
SPECIAL = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}


def write_model(folder):
    from tokenizers import Tokenizer, models, pre_tokenizers

    hf = quiet_transformers()
    model = hf.BartForConditionalGeneration(hf.BartConfig())
    words = [*SPECIAL.values(), *map(str, range(model.config.vocab_size - len(SPECIAL)))]
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    model.save_pretrained(folder)
    hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL).save_pretrained(folder)
    return model.config.vocab_size


def random_pairs(count, seed):
    """Lengths run evenly from half the mean to one and a half times it."""
    random = np.random.default_rng(seed)

    def texts(mean):
        lengths = random.integers(mean // 2, 3 * mean // 2, count)
        return [" ".join(map(str, random.integers(50_000, size=length))) for length in lengths]

    columns = {"id": map(str, range(count)), "document": texts(DOCUMENT_TOKENS), "summary": texts(SUMMARY_TOKENS)}
    return pd.DataFrame(columns)


def whole_job():
    """Each step's time includes loading and saving its model."""
    import torch

    on_gpu = best_device() == "cuda"
    pairs, articles = (4096, 512) if on_gpu else (8, 4)
    settings = load_profile("paper-xsum").settings
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        vocabulary = write_model(folder / "base")
        usage = Usage("", settings.model.source_tokens, vocabulary, settings.training, settings.decoding, seed=0)
        base = Summarizer(locate(folder / "base"), usage, Cache(folder / "cache"))
        contrast = Contrast(base, random_pairs(pairs, 0), random_pairs(pairs, 1))
        training, _ = timed(lambda: (contrast.expert, contrast.anti))
        merging, _ = timed(lambda: contrast.at(1).weights.save(folder / "merged", card=""))
        decoding, _ = timed(lambda: contrast.at(1).summarize(random_pairs(articles, 2)["document"]))
    card = f"; {torch.cuda.get_device_name()}, {torch.cuda.max_memory_allocated() / 1e9:.0f} GB" if on_gpu else ""
    return training + merging + decoding, (
        f"{2 * pairs / training:.3g} pairs a second in training, of {2 * pairs}; a merge in {merging:.1f} s; "
        f"{articles / decoding:.3g} summaries a second, of {articles}{card}"
    )
