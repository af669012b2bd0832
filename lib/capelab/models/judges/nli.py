"""Batched natural language inference."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from capelab.common.errors import StudyError
from capelab.common.memo import Memo, uncached
from capelab.models.checkpoint import (
    Checkpoint,
    best_device,
    load_config,
    load_model,
    load_tokenizer,
    locate,
    sorted_batches,
)

Pair = tuple[str, str]

CATEGORIES = "ENC"  # entailment, neutral, contradiction: the order of every probability array
MAX_TOKENS = 500  # a pair's limit, as in SummaC

_THREE_LABELS = [("entailment", "supports"), ("neutral", "not enough info"), ("contradiction", "refutes")]
_TWO_LABELS = [
    ("entailment", "supported", "consistent", "yes"),
    ("not entailment", "unsupported", "not supported", "inconsistent", "hallucinated", "no"),
]
_NUMBERED = (["0", "1"], ["LABEL_0", "LABEL_1"])  # either of such labels may be the supported one
_PROBE = [
    ("The ferry runs every day.", "The ferry runs every day."),
    ("The ferry runs every day.", "The king is dead."),
]


class NLI(Protocol):
    """Maps (premise, hypothesis) pairs to an array of probabilities, a row a pair and a column a category."""

    name: str
    pinned: str  # a name that loads these same weights again
    has_contradiction: bool  # without it, that column is 0

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray: ...

    def too_long(self, pairs: Sequence[Pair]) -> np.ndarray: ...


def label_order(name: str, id2label: dict[int, str]) -> list[int]:
    """The model's output positions for entailment, neutral and contradiction. Models disagree on the order.

    A checker with two labels, such as MiniCheck's encoders, has only the first two: supported, and not.
    """
    labels = {index: label.lower().replace("_", " ") for index, label in id2label.items()}
    spellings = _TWO_LABELS if len(labels) == 2 else _THREE_LABELS
    order = [index for names in spellings for index, label in labels.items() if label in names]
    if len(order) != len(spellings) or len(order) != len(labels):
        raise StudyError(
            f"{name} is not an NLI model: its labels are {', '.join(id2label.values())}, and neither entailment, "
            "neutral, contradiction nor supported, unsupported."
        )
    return order


def encode_pairs(tokenizer: Any, pairs: Sequence[Pair], model: Any) -> Any:
    """The model's inputs, not padded. A long pair's longer side is cut.

    The model says whether it reads segment ids, since some tokenizers, such as ALBERT's, give them only when asked.
    """
    segments = getattr(model.config, "type_vocab_size", 0) > 1 or None
    firsts, seconds = [p[0] for p in pairs], [p[1] for p in pairs]
    return tokenizer(firsts, seconds, truncation=True, max_length=MAX_TOKENS, return_token_type_ids=segments)


def pair_batches(
    tokenizer: Any, pairs: Sequence[Pair], model: Any, one_separator: bool = False, singly: bool = False
) -> Iterator[tuple[list[int], Any, list[Any]]]:
    """Positions, model inputs and token offsets, in batches of similar length."""
    encoded = encode_pairs(tokenizer, pairs, model)
    if one_separator:  # RoBERTa's tokenizer puts two between the texts
        for number, ids in enumerate(encoded["input_ids"]):
            doubled = [i for i in range(1, len(ids)) if ids[i] == ids[i - 1] == tokenizer.sep_token_id][:1]
            for rows in encoded.values():
                rows[number] = [value for i, value in enumerate(rows[number]) if i not in doubled]
    budget = 1 if singly else 1024 if model.device.type == "cpu" else 16_384  # a CPU's batch should fit its cache
    for batch in sorted_batches([len(ids) for ids in encoded["input_ids"]], budget):
        inputs = tokenizer.pad({key: [rows[i] for i in batch] for key, rows in encoded.items()}, return_tensors="pt")
        yield batch, inputs.to(model.device), [encoded[i] for i in batch]


def load_classifier(checkpoint: Checkpoint) -> Any:
    """A pair classifier. These families decide from the first token, so their last layer drops the others early."""
    model = load_model(checkpoint, "AutoModelForSequenceClassification")
    if model.config.model_type in ("bert", "roberta", "electra", "deberta-v2"):
        after_attention = model.base_model.encoder.layer[-1].attention.output
        after_attention.register_forward_pre_hook(lambda _, states: tuple(each[:, :1] for each in states))
    if getattr(model.config, "share_att_key", False) and set(model.config.pos_att_type) == {"c2p", "p2c"}:
        for layer in model.base_model.encoder.layer:
            layer.attention.self.disentangled_attention_bias = partial(_scores_of_distances, layer.attention.self)
    return model.to(best_device())


def _scores_of_distances(attention: Any, query: Any, key: Any, distances: Any, vectors: Any, scale: int) -> Any:
    """DeBERTa's attention by distance. Its own code projects the same vectors for every batch, and uses them all."""
    heads, (_, length, width) = attention.num_attention_heads, query.shape
    if not hasattr(attention, "projected"):
        both = attention.key_proj(vectors[None]), attention.query_proj(vectors[None])
        attention.projected = [attention.transpose_for_scores(each, heads) / (width * scale) ** 0.5 for each in both]
    middle = len(vectors) // 2
    span = min(middle, length)
    as_key, as_query = (each[:, middle - span : middle + span] for each in attention.projected)
    query, key = query.view(-1, heads, length, width), key.view(-1, heads, length, width)
    index = (distances + span).clamp(0, 2 * span - 1).expand(len(query), heads, length, length)
    return ((query @ as_key.mT).gather(-1, index) + (as_query @ key.mT).gather(-2, index)).flatten(0, 1)


def classify(model: Any, checkpoint: Checkpoint, pairs: Sequence[Pair], one_separator: bool = False) -> np.ndarray:
    """A pair classifier's probabilities, a row a pair."""
    import torch

    probabilities = np.zeros((len(pairs), model.config.num_labels))
    for batch, inputs, _ in pair_batches(load_tokenizer(checkpoint), pairs, model, one_separator):
        with torch.inference_mode():
            probabilities[batch] = model(**inputs).logits.softmax(-1).cpu().numpy()
    return probabilities


def too_long(checkpoint: Checkpoint, pairs: Sequence[Pair]) -> np.ndarray:
    """Which pairs the model reads only in part."""
    if not pairs:
        return np.zeros(0, dtype=bool)
    encoded = load_tokenizer(checkpoint)([p[0] for p in pairs], [p[1] for p in pairs], verbose=False)
    return np.array([len(ids) > MAX_TOKENS for ids in encoded["input_ids"]])


class NLIModel:
    """An NLI classifier from the Hub or a folder. Its weights are loaded on first use."""

    def __init__(self, name: str, memo: Memo = uncached) -> None:
        self.checkpoint = locate(name)
        self.name = self.checkpoint.name
        self.pinned = self.checkpoint.pinned
        self._memo = memo
        labels = load_config(self.checkpoint).id2label
        is_numbered = list(labels.values()) in _NUMBERED
        self.order = self._probed_order() if is_numbered else label_order(self.name, labels)
        self.has_contradiction = len(self.order) == 3
        self._as_minicheck = is_numbered and self.order == [1, 0]

    def _probed_order(self) -> list[int]:
        """MiniCheck's label 1 means supported, and so does an RTE model's label 0."""
        supported, unsupported = classify(self._model, self.checkpoint, _PROBE).argmax(-1).tolist()
        if supported == unsupported:
            raise StudyError(
                f"{self.name} gives a supported and an unsupported sentence the same label, and its labels have no "
                "names. If it is a checker, name them supported and unsupported in its config.json."
            )
        return [supported, unsupported]

    @cached_property
    def _model(self) -> Any:
        return load_classifier(self.checkpoint)

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        key = ["nli", 3, self.checkpoint.fingerprint, MAX_TOKENS]
        label = f"NLI, {self.name.rpartition('/')[2][:24]}"
        return np.array(self._memo(label, key, pairs, self._infer, 128, "pairs")).reshape(-1, 3)

    def _infer(self, pairs: list[Pair]) -> list[list[float]]:
        probabilities = classify(self._model, self.checkpoint, pairs, self._as_minicheck)[:, self.order]
        return np.pad(probabilities, [(0, 0), (0, 3 - len(self.order))]).tolist()

    def too_long(self, pairs: Sequence[Pair]) -> np.ndarray:
        return too_long(self.checkpoint, pairs)
