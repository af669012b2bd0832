"""Finding, identifying and loading models."""

from __future__ import annotations

import hashlib
import json
import os
import pickle
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from capelab.common.errors import StudyError, one_of
from capelab.models import parallel

DEVICE_VARIABLE = "CAPELAB_DEVICE"
_USE_CPU = f"or use the processor: set device=cpu in a study, or else the environment variable {DEVICE_VARIABLE}=cpu."
_PINNED = re.compile(r"@[0-9a-f]{40}$")
_TOKENIZER_FILES = ["*token*.json", "vocab.*", "merges.txt", "*.model"]
_TEMPLATE_FILE = "chat_template.jinja"
ADAPTER_CONFIG = "adapter_config.json"
_SETTINGS_FILES = ["config.json", ADAPTER_CONFIG, "generation_config.json", _TEMPLATE_FILE, *_TOKENIZER_FILES]
_WEIGHT_FORMATS = [
    ["model*.safetensors", "model.safetensors.index.json"],
    ["pytorch_model*.bin*"],
    ["adapter_model.safetensors"],
    ["adapter_model.bin"],
]

LOCATED: dict[str, str] = {}  # the fingerprint of each model that this process has used, for the manifest


@dataclass(frozen=True)
class Checkpoint:
    """A model or an adapter on disk. Its fingerprint identifies its weights: a Hub revision, or a hash of its files."""

    name: str
    folder: Path
    fingerprint: str

    @property
    def origin(self) -> Checkpoint:
        return self

    @property
    def pinned(self) -> str:
        """A name that finds this model again: its folder, or its name on the Hub with the revision."""
        return self.fingerprint if _PINNED.search(self.fingerprint) else self.name

    @property
    def is_adapter(self) -> bool:
        return (self.folder / ADAPTER_CONFIG).is_file()

    def load(self) -> Any:
        """The summarizer, in fp32 on the CPU."""
        model = load_model(self, auto_class(summarizer_config(self)))
        _drop_unused(model.generation_config)
        return model


def locate(name: str | Path, hashed: bool = True, weights: bool = True) -> Checkpoint:
    """A checkpoint from a folder, or from the Hub by `owner/model` or `owner/model@revision`.

    Hashing a folder reads all of it. Without that, its fingerprint is one that matches no other. Without `weights`,
    only a model's settings are downloaded.
    """
    folder = Path(name).expanduser()
    if folder.is_dir():
        if not any((folder / file).is_file() for file in ("config.json", ADAPTER_CONFIG)):
            raise StudyError(f"{folder} is not a model folder: it has no config.json.")
        checkpoint = Checkpoint(str(name), folder, hash_folder(folder) if hashed else uuid.uuid4().hex)
    else:
        checkpoint = _download(str(name), weights)
    LOCATED[checkpoint.name] = checkpoint.fingerprint
    return checkpoint


def fingerprint(name: str) -> str:
    """What identifies a model's weights. A name that is pinned to a revision says so without a download."""
    return name if _PINNED.search(name) else locate(name).fingerprint


def unpinned(name: str) -> str:
    """A model's name for showing."""
    return _PINNED.sub("", name)


@cache
def _download(name: str, with_weights: bool) -> Checkpoint:
    import huggingface_hub

    repository, _, revision = name.partition("@")
    huggingface_hub.logging.set_verbosity_error()
    huggingface_hub.utils.disable_progress_bars()
    for weights in _WEIGHT_FORMATS if with_weights else _WEIGHT_FORMATS[2:]:
        try:
            patterns = [*_SETTINGS_FILES, *weights]
            folder = Path(
                huggingface_hub.snapshot_download(repository, revision=revision or None, allow_patterns=patterns)
            )
        except huggingface_hub.errors.RepositoryNotFoundError as error:
            raise StudyError(
                f"{name} is not a folder, nor a model on the Hub that you may read. Check its spelling. "
                "For a private or gated model, get access on the Hub, and set HF_TOKEN."
            ) from error
        except Exception as error:
            cause = str(error).strip().splitlines()[0]
            raise StudyError(f"{name} is not a folder, and the Hub did not provide it: {cause}") from error
        if any(folder.glob(weights[0])) or (not with_weights and not (folder / ADAPTER_CONFIG).is_file()):
            return Checkpoint(repository, folder, f"{repository}@{folder.name}")
    raise StudyError(f"{name} has no PyTorch weights, or their download did not finish. Try again while online.")


def hash_folder(folder: Path) -> str:
    """SHA-256 over the names and contents of a folder's visible files."""
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.is_file() and not path.name.startswith("."):
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def quiet_transformers() -> Any:
    """The transformers module, without its loading bars and advice."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


@contextmanager
def loading(checkpoint: Checkpoint) -> Iterator[None]:
    """Turn a failure to read this checkpoint's files into an error of one line."""
    from safetensors import SafetensorError

    try:
        yield
    except pickle.UnpicklingError as error:
        cause = "its weights file is damaged, or holds objects other than tensors, which could run code."
        raise StudyError(f"{checkpoint.name} cannot be loaded: {cause}") from error
    except (OSError, ValueError, TypeError, RuntimeError, EOFError, KeyError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0] or "a file of it is empty."
        raise StudyError(f"{checkpoint.name} cannot be loaded: {cause}") from error


def _from_pretrained(checkpoint: Checkpoint, auto_class: str, **options: Any) -> Any:
    loader = getattr(quiet_transformers(), auto_class)
    with loading(checkpoint):
        return loader.from_pretrained(checkpoint.folder, trust_remote_code=False, **options)


def load_config(checkpoint: Checkpoint) -> Any:
    return _from_pretrained(checkpoint, "AutoConfig")


def summarizer_config(checkpoint: Checkpoint) -> Any:
    config = load_config(checkpoint)
    if {"vision_config", "audio_config"} & set(config.sub_configs) or not hasattr(config, "vocab_size"):
        raise StudyError(f"{checkpoint.name} also reads images or sound, or joins two models. Use one for text alone.")
    writes = any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in config.architectures or ())
    if not (writes or type(config) in quiet_transformers().MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING):
        raise StudyError(
            f"{checkpoint.name} is neither an encoder-decoder for text, such as T5, nor a decoder-only model."
        )
    return config


def check_reads(checkpoint: Checkpoint, source_tokens: int) -> None:
    if source_tokens > (most := getattr(load_config(checkpoint), "max_position_embeddings", None) or source_tokens):
        raise StudyError(f"model.source_tokens is {source_tokens}, but {checkpoint.name} reads at most {most}.")


def auto_class(config: Any) -> str:
    """The class in transformers that opens this kind of summarizer."""
    return "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else "AutoModelForCausalLM"


@cache
def empty_model(checkpoint: Checkpoint) -> Any:
    """The summarizer's names, shapes and ties, with no memory behind them. It is shared, so never change it."""
    import torch

    config = summarizer_config(checkpoint)
    with torch.device("meta"):
        return getattr(quiet_transformers(), auto_class(config)).from_config(config)


def generation_settings(checkpoint: Checkpoint) -> Any:
    settings = quiet_transformers().GenerationConfig
    with loading(checkpoint):
        if (checkpoint.folder / "generation_config.json").is_file():
            return settings.from_pretrained(checkpoint.folder)
        return settings.from_model_config(json.loads((checkpoint.folder / "config.json").read_bytes()))  # an older one


def _drop_unused(generation: Any) -> None:
    """Transformers will not save a setting that the search leaves unused, such as a greedy search's temperature."""
    try:
        generation.validate(strict=True)
    except ValueError as error:  # which lists them
        generation.update(**dict.fromkeys(re.findall(r"^- `(\w+)`", str(error), re.MULTILINE)))


def save_settings(checkpoint: Checkpoint, changes: dict[str, Any], folder: Path) -> None:
    """Write the checkpoint's tokenizer, and its generation settings with these changes, into a model folder."""
    _open_tokenizer(checkpoint, truncation_side="right").save_pretrained(folder)
    generation = generation_settings(checkpoint)
    generation.update(**changes, _from_model_config=False)
    _drop_unused(generation)
    generation.save_pretrained(folder)


def _tokenizer_files(checkpoint: Checkpoint) -> dict[str, bytes]:
    patterns = [*_TOKENIZER_FILES, _TEMPLATE_FILE]
    return {path.name: path.read_bytes() for pattern in patterns for path in checkpoint.folder.glob(pattern)}


def _open_tokenizer(checkpoint: Checkpoint, **options: str) -> Any:
    if set(_tokenizer_files(checkpoint)) <= {_TEMPLATE_FILE}:  # transformers would make up one with no words in it
        raise StudyError(f"{checkpoint.name} has no tokenizer. Save it there with the tokenizer's save_pretrained.")
    return _from_pretrained(checkpoint, "AutoTokenizer", **options)


@cache
def load_tokenizer(checkpoint: Checkpoint) -> Any:
    """It cuts and pads on the right, however it was saved."""
    tokenizer = _open_tokenizer(checkpoint)
    tokenizer.truncation_side = tokenizer.padding_side = "right"
    return tokenizer


def check_tokenizer(tuned: Checkpoint, base: Checkpoint) -> None:
    """A tuned model or an adapter is run with its base's tokenizer, so it may not bring a different one."""
    if _tokenizer_files(tuned) in ({}, _tokenizer_files(base)):
        return
    own, its_bases = load_tokenizer(tuned), load_tokenizer(base)
    if own.chat_template != its_bases.chat_template or own.get_vocab() != its_bases.get_vocab():
        raise StudyError(
            f"{tuned.name} has another tokenizer or chat template than {base.name}, and would be run with the "
            "wrong one. Use a base that was saved with its tokenizer."
        )


def load_model(checkpoint: Checkpoint, auto_class: str, new_labels: dict[int, str] | None = None) -> Any:
    """The model in fp32 and evaluation mode. One that would be partly random is refused, except for `new_labels`."""
    import torch

    from capelab.models.linear import use_onednn

    head = {"id2label": new_labels, "ignore_mismatched_sizes": True} if new_labels else {}
    model, report = _from_pretrained(
        checkpoint, auto_class, dtype=torch.float32, weights_only=True, output_loading_info=True, **head
    )
    if (missing := sorted(report["missing_keys"])) and not new_labels:
        raise StudyError(f"{checkpoint.name} lacks {len(missing)} weights that this use needs, such as {missing[0]}.")
    for module in model.modules():
        if type(getattr(module, "act", None)).__name__ == "NewGELUActivation":
            module.act = torch.nn.GELU("tanh")  # the same function in one pass over memory, where T5 makes eight
    use_onednn(model)
    return model.eval()


def best_device() -> str:
    """The device that was asked for, or else CUDA if there is one, or else the CPU."""
    import torch

    available = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    device = os.environ.get(DEVICE_VARIABLE) or ("cuda" if available["cuda"] else "cpu")
    if not available[one_of("device", device, available)]:
        raise StudyError(f"The device {device} was asked for, but PyTorch finds none on this machine.")
    if device == "cuda" and (built_for := re.findall(r"_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))):
        card, least = torch.cuda.get_device_capability(), min((int(major), int(minor)) for major, minor in built_for)
        if card < least:
            raise StudyError(
                f"The GPU has compute capability {card[0]}.{card[1]}, and this build of PyTorch needs "
                f"{least[0]}.{least[1]}. Install a build for older cards, {_USE_CPU}"
            )
    return device


@contextmanager
def within_memory(remedy: str) -> Iterator[None]:
    """Turn a GPU's lack of memory into an error that gives this remedy."""
    import torch

    try:
        yield
    except torch.OutOfMemoryError as error:
        raise StudyError(f"The GPU has too little memory. {remedy}, {_USE_CPU}") from error


def sorted_batches(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Positions in batches of similar length, longest first, each padding to at most `tokens` tokens."""
    order = sorted(range(len(lengths)), key=lambda position: -lengths[position])
    start = 0
    while start < len(order):
        size = max(1, tokens // max(1, lengths[order[start]]))
        yield order[start : start + size]
        start += size


def save_model(model: Any, tokenizer: Any, folder: Path) -> None:
    """Write an ordinary checkpoint, or an adapter. Among several processes, only the first does."""
    from safetensors import SafetensorError

    if parallel.is_first():
        try:
            is_adapter = hasattr(model, "peft_config")  # then PEFT would ask the Hub about the embeddings
            model.save_pretrained(folder, **({"save_embedding_layers": False} if is_adapter else {}))
        except SafetensorError as error:  # which is how it reports a full disk
            raise OSError(f"The model could not be written to {folder}: {error}") from error
        tokenizer.save_pretrained(folder)
