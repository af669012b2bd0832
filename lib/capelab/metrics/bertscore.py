"""BERTScore of a summary against its article, as CaPE uses it."""

import contextlib
import math
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from capelab.common.memo import Memo, uncached
from capelab.models.checkpoint import Checkpoint, best_device, load_config, load_tokenizer


class BertScore:
    """Precision and recall from one layer of an encoder, without idf weights or rescaling."""

    def __init__(self, checkpoint: Checkpoint, layer: int, memo: Memo = uncached) -> None:
        self.checkpoint = checkpoint
        self.layer = layer
        self._memo = memo

    def columns(self, pairs: Sequence[tuple[str, str]]) -> dict[str, list[float]]:
        key = ["bertscore", 3, self.checkpoint.fingerprint, self.layer, version("bert-score")]
        # Sorting by document puts its summaries in one chunk, where it is encoded once.
        scores = self._memo("BERTScore", key, pairs, self.score, 24, "summaries", size=lambda pair: pair[0])
        names = ("bertscore_precision", "bertscore_recall", "bertscore_truncated")
        return {name: [row[position] for row in scores] for position, name in enumerate(names)}

    @cached_property
    def _model(self) -> Any:
        from bert_score import BERTScorer

        from capelab.models.linear import use_onednn

        config = load_config(self.checkpoint)  # refuses a model that needs its own code, before bert_score opens it
        # bert_score loads a T5 if the path contains "t5", as a user's name can, and otherwise never.
        with contextlib.chdir(self.checkpoint.folder):
            path = "." if "t5" not in config.model_type else str(Path.cwd())
            scorer = BERTScorer(model_type=path, num_layers=self.layer, device=best_device())
        use_onednn(scorer._model)
        # The paper's BERTScore reads RoBERTa's first word as if a space stood before it. The package means to do so
        # too, but no longer recognises that tokenizer.
        if config.model_type in ("roberta", "gpt2"):
            scorer._tokenizer.backend_tokenizer.pre_tokenizer.add_prefix_space = True
        return scorer

    def score(self, pairs: Sequence[Sequence[str]]) -> list[list[float]]:
        """For each (document, summary): precision, recall, and 1 if the document was cut. NaN for an empty text."""
        scores = [[math.nan] * 3 for _ in pairs]
        usable = [i for i, (document, summary) in enumerate(pairs) if document.strip() and summary.strip()]
        if usable:
            documents, summaries = ([pairs[i][side] for i in usable] for side in (0, 1))
            # One text a batch on a CPU: summaries would otherwise be padded to the length of articles.
            precision, recall, _ = self._model.score(
                summaries, documents, batch_size=1 if best_device() == "cpu" else 64
            )
            tokenizer = load_tokenizer(self.checkpoint)
            cut = [len(ids) > tokenizer.model_max_length for ids in tokenizer(documents, verbose=False)["input_ids"]]
            for i, *values in zip(usable, precision.tolist(), recall.tolist(), map(float, cut), strict=True):
                scores[i] = values
        return scores
