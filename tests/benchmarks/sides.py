"""The two sides of each benchmark. A side returns the seconds that its work took, and the output to compare."""

import csv
import os
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from itertools import chain, cycle, islice, pairwise
from pathlib import Path
from typing import NamedTuple

from capelab.models.checkpoint import best_device, load_tokenizer, locate, quiet_transformers
from capelab.models.memory import reuse_freed_memory

SUMMARIZER, NLI = "google/flan-t5-small", "cross-encoder/nli-MiniLM2-L6-H768"
PROMPT, SOURCE_TOKENS, SUMMARY_TOKENS = "Summarize this article in one sentence: ", 256, 64
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DECODED, JUDGED, TRAINED, SAMPLED, ADAPTED = 64, 8, 64, 8, 16


def timed(work):
    os.sync()  # so that no earlier side's files are being written meanwhile
    began = time.perf_counter()
    output = work()
    return time.perf_counter() - began, output


def open_quick(*overrides, cache=None):
    from capelab.common import places
    from capelab.study.materials import Materials
    from capelab.study.profile import load_profile

    return Materials(load_profile("quick", overrides).settings, cache or places.runs() / "cache")


def pairs(count):
    """The first (article, lead) pairs of the default corpus's training split, repeated if it has too few."""
    train = open_quick().split("train")
    return list(islice(cycle(zip(train["document"], train["summary"], strict=True)), count))


def plain(auto_class, name):
    hf, folder = quiet_transformers(), locate(name).folder
    return getattr(hf, auto_class).from_pretrained(folder).to(best_device()), hf.AutoTokenizer.from_pretrained(folder)


def decode_ours(beams):
    """The conversion to CTranslate2 is timed, since a sweep pays it for every alpha."""
    from capelab.models.decoding.generate import Decoding, Generator

    reuse_freed_memory()
    checkpoint, texts = locate(SUMMARIZER), [PROMPT + document for document, _ in pairs(DECODED)]
    model, tokenizer = checkpoint.load(), load_tokenizer(checkpoint)
    return timed(lambda: Generator(model, tokenizer, SOURCE_TOKENS, Decoding(beams))(texts))


def decode_plain(beams):
    from capelab.models.decoding.generate import Decoding

    model, tokenizer = plain("AutoModelForSeq2SeqLM", SUMMARIZER)
    texts = [PROMPT + document for document, _ in pairs(DECODED)]

    def write(batch):
        inputs = tokenizer(batch, padding=True, truncation=True, max_length=SOURCE_TOKENS, return_tensors="pt")
        generated = model.generate(**inputs.to(model.device), **Decoding(beams).generation_options())
        return [text.strip() for text in tokenizer.batch_decode(generated, skip_special_tokens=True)]

    return timed(lambda: [text for start in range(0, len(texts), 16) for text in write(texts[start : start + 16])])


def long_summaries():
    """Summaries of three sentences, as in CNN/DailyMail: each article's lead, and the next two articles' leads."""
    rows = pairs(JUDGED + 2)
    return [(rows[i][0], " ".join(lead for _, lead in rows[i : i + 3])) for i in range(JUDGED)]


def detect_ours(name):
    from capelab import load_detector

    reuse_freed_memory()
    detector, judged = load_detector(name, model=NLI), long_summaries()
    detector.score([("The weights load before the clock starts.", "The clock starts.")])
    return timed(lambda: detector.score(judged).tolist())


def cover_passes(passes):
    """Twenty summaries of five to seven sentences, of which half are true. Each is judged by itself."""
    from capelab import load_detector

    reuse_freed_memory()
    with (Path(__file__).parents[1] / "cases" / "business.csv").open(encoding="utf-8", newline="") as file:
        judged = [(row["document"], row["summary"]) for row in csv.DictReader(file)]
    detector = load_detector(passes=passes)
    detector.score([("The weights load before the clock starts.", "The clock has stopped.")])
    seconds, found = timed(lambda: [claim for pair in judged for claim in detector.explain([pair])[0]])
    return seconds, f"{sum(claim.passes == 2 for claim in found)} of {len(found)} claims read again"


def summac_plain():
    import numpy as np
    import torch

    from capelab.detectors.base import regroup
    from capelab.detectors.summac import Blocks, zero_shot
    from capelab.models.judges.nli import MAX_TOKENS, label_order

    model, tokenizer = plain("AutoModelForSequenceClassification", NLI)
    order, judged = label_order(NLI, model.config.id2label), long_summaries()
    Blocks().grid("The parser loads before the clock starts.", "The clock starts.")

    def infer(batch):
        options = {"padding": True, "truncation": True, "max_length": MAX_TOKENS, "return_tensors": "pt"}
        with torch.no_grad():
            logits = model(**tokenizer(*map(list, zip(*batch, strict=True)), **options).to(model.device)).logits
        return logits.softmax(-1)[:, order].cpu().numpy()

    def score():
        grids = [Blocks().grid(*pair) for pair in judged]
        flat = [list(chain.from_iterable(grid)) for grid in grids]
        calls = list(chain.from_iterable(flat))
        values = regroup(np.concatenate([infer(calls[i : i + 128]) for i in range(0, len(calls), 128)]), flat)
        return [zero_shot(matrix.reshape(len(grid), -1, 3)) for matrix, grid in zip(values, grids, strict=True)]

    return timed(score)


def train_ours():
    from capelab.models.training.train import Example, Training, fine_tune

    reuse_freed_memory()
    checkpoint, examples = locate(SUMMARIZER), [Example(PROMPT + text, lead) for text, lead in pairs(TRAINED)]
    model, tokenizer = checkpoint.load(), load_tokenizer(checkpoint)
    return timed(lambda: fine_tune(model, tokenizer, examples, SOURCE_TOKENS, Training(), 0))


def train_plain():
    hf, (model, tokenizer) = quiet_transformers(), plain("AutoModelForSeq2SeqLM", SUMMARIZER)
    examples = [
        dict(tokenizer(PROMPT + text, truncation=True, max_length=SOURCE_TOKENS))
        | {"labels": tokenizer(text_target=lead, truncation=True, max_length=SUMMARY_TOKENS)["input_ids"]}
        for text, lead in pairs(TRAINED)
    ]
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        arguments = hf.Seq2SeqTrainingArguments(folder, num_train_epochs=1, **quiet())
        trainer = hf.Seq2SeqTrainer(model, arguments, hf.DataCollatorForSeq2Seq(tokenizer, model), examples)
        return timed(lambda: trainer.train().training_loss)


def sample_ours():
    from capelab.models.decoding.generate import Decoding, Generator
    from capelab.models.decoding.sampling import Sampling

    reuse_freed_memory()
    checkpoint, texts = locate(CHAT_MODEL), [PROMPT + document for document, _ in pairs(SAMPLED)]
    generator = Generator(checkpoint.load(), load_tokenizer(checkpoint), SOURCE_TOKENS, Decoding())
    return timed(lambda: generator.sample(texts, Sampling(), 0))


def sample_plain():
    from capelab.models.decoding.chat import prompt_tokens
    from capelab.models.decoding.sampling import Sampling

    model, tokenizer = plain("AutoModelForCausalLM", CHAT_MODEL)
    prompts = prompt_tokens(tokenizer, [PROMPT + document for document, _ in pairs(SAMPLED)], SOURCE_TOKENS)
    inputs = tokenizer.pad({"input_ids": prompts}, padding_side="left", return_tensors="pt").to(model.device)
    options = Sampling().generation_options() | {"max_new_tokens": SUMMARY_TOKENS}
    model.float()
    return timed(lambda: model.generate(**inputs, **options).tolist())


def lora_ours():
    from capelab.models.adapters import add_lora
    from capelab.models.training.train import Example, Training, fine_tune

    reuse_freed_memory()
    checkpoint, examples = locate(CHAT_MODEL), [Example(PROMPT + text, lead) for text, lead in pairs(ADAPTED)]
    model, tokenizer = add_lora(checkpoint.load(), 8, 0), load_tokenizer(checkpoint)
    return timed(lambda: fine_tune(model, tokenizer, examples, SOURCE_TOKENS, Training(batch_size=4, micro_batch=2), 0))


def lora_plain():
    from capelab.models.adapters import add_lora
    from capelab.models.decoding.chat import prompt_tokens

    hf, (model, tokenizer) = quiet_transformers(), plain("AutoModelForCausalLM", CHAT_MODEL)
    examples = []
    for text, lead in pairs(ADAPTED):
        (prompt,) = prompt_tokens(tokenizer, [PROMPT + text], SOURCE_TOKENS)
        answer = [*tokenizer.encode(lead)[: SUMMARY_TOKENS - 1], tokenizer.eos_token_id]
        examples.append({"input_ids": prompt + answer, "labels": [-100] * len(prompt) + answer})
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        arguments = hf.TrainingArguments(folder, num_train_epochs=1, per_device_train_batch_size=4, **quiet())
        trainer = hf.Trainer(add_lora(model.float(), 8, 0), arguments, hf.DataCollatorForSeq2Seq(tokenizer), examples)
        return timed(lambda: trainer.train().training_loss)


class Job(NamedTuple):
    """CaPE's whole job: two experts with LoRA on the decoder, then five alphas on validation."""

    model: str = SUMMARIZER
    source_tokens: int = 512
    pairs: int = 48  # for each expert
    articles: int = 32  # the sizes are in the proportion of xsum-large's

    def data(self):
        rows = pairs(2 * self.pairs + self.articles)
        return rows[: self.pairs], rows[self.pairs : 2 * self.pairs], [text for text, _ in rows[2 * self.pairs :]]


ALPHAS, RANK, LEARNING_RATE = (1, 2, 4, 6, 8), 8, 1e-3


def cape_ours(job):
    """The cache starts empty. Loading the models is timed on both sides, and so is writing the cache."""
    import pandas as pd
    import peft  # noqa: F401 (imports are not timed on either side)

    from capelab.cape import Contrast

    *sides, articles = job.data()
    settings = [
        f"model.name={job.model}",
        f"model.source_tokens={job.source_tokens}",
    ]
    settings += [
        "training.frozen_encoder=true",
        f"training.lora_rank={RANK}",
        f"training.learning_rate={LEARNING_RATE}",
    ]
    with tempfile.TemporaryDirectory() as folder:
        base = open_quick(*settings, cache=Path(folder)).base
        frames = [pd.DataFrame(side, columns=["document", "summary"]) for side in sides]
        contrast = Contrast(base, *(frame.assign(id=frame.index.map(str)) for frame in frames))
        return timed(lambda: [text for alpha in ALPHAS for text in contrast.at(alpha).summarize(articles)])


def cape_plain(job):
    """The same layers, trained in the same precision. The model is loaded once for all alphas."""
    import peft
    import torch

    from capelab.models.decoding.generate import Decoding
    from capelab.models.training.optimize import training_precision

    hf, (*sides, articles) = quiet_transformers(), job.data()
    trainer_class, cut = hf.Seq2SeqTrainer, {"truncation": True, "max_length": job.source_tokens}
    options = {
        "learning_rate": LEARNING_RATE,
        "bf16": training_precision() == "bf16",
        "use_cpu": best_device() == "cpu",
    }
    layers = {"task_type": "SEQ_2_SEQ_LM", "target_modules": "all-linear", "exclude_modules": r"(.*\.)?encoder\..*"}
    plain("AutoModelForSeq2SeqLM", job.model)  # so that its download and its imports are not timed

    def moves(side, folder):
        model, tokenizer = plain("AutoModelForSeq2SeqLM", job.model)
        torch.manual_seed(0)
        model = peft.get_peft_model(model.float(), peft.LoraConfig(r=RANK, lora_alpha=RANK, **layers))
        for module in model.modules():  # ours has no dropout either
            if isinstance(module, torch.nn.Dropout):
                module.p = 0.0
            elif isinstance(getattr(module, "dropout", None), float):
                module.dropout = 0.0
        examples = [
            dict(tokenizer(PROMPT + text, **cut))
            | {"labels": tokenizer(text_target=lead, truncation=True, max_length=SUMMARY_TOKENS)["input_ids"]}
            for text, lead in side
        ]
        arguments = hf.Seq2SeqTrainingArguments(folder, num_train_epochs=1, **options, **quiet())
        trainer_class(model, arguments, hf.DataCollatorForSeq2Seq(tokenizer, model), examples).train()
        adapted = [each for each in model.get_base_model().named_modules() if hasattr(each[1], "lora_A")]
        return {name: layer.get_delta_weight("default").detach() for name, layer in adapted}

    def work(folder):
        expert, anti = (moves(side, folder) for side in sides)
        (model, tokenizer), written = plain("AutoModelForSeq2SeqLM", job.model), []
        model.float()
        for before, alpha in pairwise((0, *ALPHAS)):
            for name in expert:
                model.get_submodule(name).weight.data += (alpha - before) * (expert[name] - anti[name])
            for start in range(0, len(articles), 16):
                texts = [PROMPT + text for text in articles[start : start + 16]]
                inputs = tokenizer(texts, padding=True, return_tensors="pt", **cut).to(model.device)
                generated = model.generate(**inputs, **Decoding().generation_options())
                written += tokenizer.batch_decode(generated, skip_special_tokens=True)
        return written

    with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        return timed(lambda: work(folder))


def quiet():
    return {"save_strategy": "no", "disable_tqdm": True, "dataloader_pin_memory": best_device() == "cuda"}


MODELS = ("base", "expert", "anti")


def write_large_models(folder):
    """Three checkpoints of BART-large's shape, with random weights."""
    import torch

    hf = quiet_transformers()
    with torch.device("meta"):
        model = hf.BartForConditionalGeneration(hf.BartConfig())
    model.to_empty(device="cpu").tie_weights()
    for name in MODELS:
        for tensor in model.state_dict().values():
            tensor.uniform_(-0.05, 0.05)
        model.save_pretrained(folder / name)
        load_tokenizer(locate(NLI)).save_pretrained(folder / name)
    return 0, None


def some_weights(folder):
    from safetensors import safe_open

    with safe_open(folder / "model.safetensors", "pt") as file:
        return [file.get_slice(name)[:1].flatten()[0].item() for name in sorted(file.keys())]


def merge_ours(folder):
    from capelab import merge

    quiet_transformers().BartForConditionalGeneration  # noqa: B018 (imports are not timed on either side)
    seconds, _ = timed(lambda: merge(*(folder / name for name in MODELS), 0.5, folder / "ours"))
    return seconds, some_weights(folder / "ours")


def merge_plain(folder):
    from safetensors.torch import load_file, save_file

    def merge():
        base, expert, anti = (load_file(folder / name / "model.safetensors") for name in MODELS)
        merged = {name: base[name] + 0.5 * (expert[name] - anti[name]) for name in base}
        save_file(merged, folder / "model.safetensors")

    return timed(merge)[0], some_weights(folder)


def write_rows(path, rows, length):
    """Distinct rows, each with `length` articles joined as its document."""
    source = pairs(rows + length)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["document", "summary"])
        for i in range(rows):
            writer.writerow([f"{i}. " + "\n".join(text for text, _ in source[i : i + length]), f"{source[i][1]} ({i})"])


def score(rows, length):
    from capelab.cli import main

    with tempfile.TemporaryDirectory() as folder, redirect_stderr(StringIO()):
        source, flags = Path(folder, "in.csv"), ["--detector", "cover-fast", "--out", f"{folder}/out.csv"]
        write_rows(source, rows, length)
        main(["score", "--document", "The libraries load first.", "--summary", "The clock starts.", *flags])
        seconds, status = timed(lambda: main(["score", str(source), *flags]))
        assert status == 0
        return seconds, None


def annotate(rows, length):
    with tempfile.TemporaryDirectory() as folder:
        write_rows(source := Path(folder, "in.csv"), rows + 2, length)
        study = open_quick(f"corpus.name={source}", "corpus.validation=1", "corpus.test=1", cache=Path(folder))
        study.measure.entities(study.noise.visible(["The libraries load before the clock starts."]))
        return timed(lambda: study.noise.scores("entity_precision").mean())
