"""Batched extractive question answering."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from capelab.common.memo import Memo, uncached
from capelab.models.checkpoint import best_device, load_model, load_tokenizer, locate
from capelab.models.judges.nli import MAX_TOKENS, Pair, pair_batches

MAX_ANSWER_TOKENS = 30


class Answer(NamedTuple):
    """The passage's best span, and the probability that it beats giving no answer."""

    text: str
    answerable: float


class Reader:
    """Answers (question, passage) pairs. Only a model trained on SQuAD 2 can tell that there is no answer."""

    def __init__(self, name: str, memo: Memo = uncached) -> None:
        self.checkpoint, self._memo = locate(name), memo

    @cached_property
    def _model(self) -> Any:
        return load_model(self.checkpoint, "AutoModelForQuestionAnswering").to(best_device())

    def __call__(self, pairs: Sequence[Pair]) -> list[Answer]:
        key = ["answer", 3, self.checkpoint.fingerprint, MAX_TOKENS]
        return [Answer(*answer) for answer in self._memo("answering", key, pairs, self._read, 128, "questions")]

    def _read(self, pairs: list[Pair]) -> list[Answer]:
        import torch

        answers = [Answer("", 0.0)] * len(pairs)
        for batch, inputs, encodings in pair_batches(load_tokenizer(self.checkpoint), pairs, self._model):
            with torch.inference_mode():
                output = self._model(**inputs)
            for i, encoding, starts, ends in zip(batch, encodings, output.start_logits, output.end_logits, strict=True):
                if passage := [position for position, side in enumerate(encoding.sequence_ids) if side == 1]:
                    spans = starts[passage, None] + ends[None, passage]
                    spans = spans.masked_fill(torch.ones_like(spans).triu().tril(MAX_ANSWER_TOKENS) == 0, -torch.inf)
                    first, last = (encoding.offsets[passage[k]] for k in divmod(int(spans.argmax()), len(passage)))
                    answerable = (spans.max() - starts[0] - ends[0]).sigmoid().item()
                    answers[i] = Answer(pairs[i][1][first[0] : last[1]].strip(), answerable)
        return answers
