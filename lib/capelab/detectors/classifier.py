"""A FactCC-style classifier: an encoder fine-tuned to tell an article's sentences from corrupted copies."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from capelab.common.errors import StudyError
from capelab.common.memo import Memo, Store, uncached
from capelab.detectors.base import Detector, Pair, regroup
from capelab.detectors.evidence import premises
from capelab.models.checkpoint import Checkpoint, load_config, load_model, load_tokenizer, save_model
from capelab.models.judges.nli import classify, encode_pairs, load_classifier, too_long
from capelab.models.training.optimize import Schedule, optimize

LABELS = {0: "inconsistent", 1: "consistent"}
EVIDENCE = 3


def train_classifier(
    start: Checkpoint, pairs: Sequence[Pair], labels: Sequence[int], schedule: Schedule, seed: int, store: Store
) -> Checkpoint:
    """An encoder, fine-tuned to call these (document, summary) pairs consistent (1) or not (0)."""
    key = ["classifier", 4, start.fingerprint, pairs, labels, repr(schedule), seed]
    return Checkpoint("classifier", *store.model(key, partial(_train, start, pairs, labels, schedule, seed)))


def _train(
    start: Checkpoint,
    pairs: Sequence[Pair],
    labels: Sequence[int],
    schedule: Schedule,
    seed: int,
    folder: Path,
    scratch: Path,
) -> None:
    import torch

    torch.manual_seed(seed)
    model = load_model(start, "AutoModelForSequenceClassification", new_labels=LABELS)
    tokenizer = load_tokenizer(start)

    def prepare(positions: list[int]) -> tuple[int, Callable[[], Any]]:
        read = [premises(*pairs[i], EVIDENCE) for i in positions]
        sides = ([" ".join(dict.fromkeys(pair[side] for pair in claims)) for claims in read] for side in (0, 1))
        inputs = tokenizer.pad(encode_pairs(tokenizer, list(zip(*sides, strict=True)), model), return_tensors="pt")
        inputs["labels"] = torch.tensor([labels[i] for i in positions])
        return len(positions), lambda: model(**inputs.to(model.device)).loss

    optimize(model, len(pairs), prepare, schedule, seed, scratch / "state.pt", "training the classifier")
    save_model(model, tokenizer, folder)


class Classifier(Detector):
    """The mean, over the summary's sentences, of the probability that each is consistent with its evidence."""

    def __init__(self, checkpoint: Checkpoint, memo: Memo = uncached) -> None:
        if load_config(checkpoint).id2label != LABELS:
            raise StudyError(f"{checkpoint.name} is not a classifier made by `capelab fit factcc-style`.")
        self.checkpoint, self._memo = checkpoint, memo

    @cached_property
    def _model(self) -> Any:
        return load_classifier(self.checkpoint)

    def _consistent(self, calls: list[Pair]) -> list[float]:
        return classify(self._model, self.checkpoint, calls)[:, 1].tolist()

    def _score(self, pairs: list[Pair]) -> list[float]:
        calls = [premises(*pair, EVIDENCE) for pair in pairs]
        key = ["classifier", 3, self.checkpoint.fingerprint]
        values = self._memo("classifying", key, list(chain.from_iterable(calls)), self._consistent, 128, "pairs")
        return [float(group.mean()) for group in regroup(np.array(values), calls)]

    def _truncated(self, document: str, summary: str) -> bool:
        return bool(too_long(self.checkpoint, premises(document, summary, EVIDENCE)).any())
