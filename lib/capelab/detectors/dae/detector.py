"""DAE (Goyal and Durrett 2021): is each dependency arc of the summary entailed by the article?"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from capelab.common.errors import StudyError
from capelab.common.memo import Memo, uncached
from capelab.common.text import spacy_version
from capelab.detectors.base import Detector, Pair, check_pairs, evidence_entry, has_text
from capelab.detectors.evidence import premises
from capelab.detectors.fitted import Fitted
from capelab.metrics.arcs import Arc, find_arcs
from capelab.models.checkpoint import best_device, load_model, load_tokenizer, locate
from capelab.models.judges.encoders import word_vectors
from capelab.models.judges.nli import too_long

EVIDENCE = 4  # article sentences that the encoder reads with each summary sentence
HEAD_FILE = "head.json"


@dataclass(frozen=True)
class ArcHead(Fitted):
    """A linear classifier over the two words' vectors. With no `encoder` named, it lies in its encoder's folder."""

    encoder: str | None
    weights: list[float]
    bias: float
    articles: list[str] = field(default_factory=list)  # the ids of the labelled articles that it was trained on


class JudgedArc(NamedTuple):
    head: str
    child: str
    relation: str
    probability: float  # that the article entails it


class Verdict(NamedTuple):
    """A summary's arcs, sentence by sentence. Where it has none, the figures are NaN."""

    sentences: list[tuple[str, list[JudgedArc]]]

    @property
    def arcs(self) -> list[JudgedArc]:
        return [arc for _, arcs in self.sentences for arc in arcs]

    @property
    def failed(self) -> list[JudgedArc]:
        return [arc for arc in self.arcs if arc.probability <= 0.5]

    @property
    def errors(self) -> float:
        return len(self.failed) if self.arcs else math.nan

    @property
    def d_arc(self) -> float:
        """The share of arcs that are entailed."""
        return 1 - self.errors / max(1, len(self.arcs))

    @property
    def d_sum(self) -> float:
        """1 if every arc is entailed, else 0."""
        return float(not self.failed) if self.arcs else math.nan

    @property
    def words(self) -> list[str]:
        """The offending words: those at either end of a failed arc."""
        return list(dict.fromkeys(word for arc in self.failed for word in (arc.head, arc.child)))


def arc_vectors(
    model: Any, tokenizer: Any, calls: Sequence[Pair], arcs: Sequence[Sequence[Arc]]
) -> Iterator[tuple[int, Any]]:
    """For each (evidence, claim) pair: its position, and a row for each arc, the child's vector then the head's."""
    spans = [[span for arc in found for span in (arc.child, arc.head)] for found in arcs]
    for position, vectors in word_vectors(model, tokenizer, calls, spans):
        yield position, vectors.reshape(len(arcs[position]), 2 * vectors.shape[1])


def _evidence(pairs: list[Pair]) -> list[list[Pair]]:
    return [premises(*pair, EVIDENCE) if has_text(pair) else [] for pair in pairs]


class Dae(Detector):
    """The probability of the least entailed arc. Above 0.5 the summary passes, which is what D_sum counts."""

    threshold = 0.5

    def __init__(self, weights: Path, memo: Memo = uncached) -> None:
        self._memo = memo
        self.head = ArcHead.load(weights / HEAD_FILE if weights.is_dir() else weights)
        self.checkpoint = locate(self.head.encoder or (weights if weights.is_dir() else weights.parent))

    @cached_property
    def _model(self) -> Any:
        model = load_model(self.checkpoint, "AutoModelForSequenceClassification").to(best_device())
        if len(self.head.weights) != 6 * model.config.hidden_size:
            raise StudyError(f"This DAE head was not made for {self.checkpoint.name}. Run `capelab fit dae`.")
        return model

    def explain(self, pairs: Iterable[Pair]) -> list[Verdict]:
        """For each pair, every arc of its summary with the probability that it is entailed."""
        found = self._memo("DAE's evidence", ["dae evidence", 1, spacy_version()], check_pairs(pairs), _evidence, 2_000)
        calls = [list(map(tuple, group)) for group in found]
        key = ["dae", 3, self.checkpoint.fingerprint, self.head.weights, self.head.bias, spacy_version()]
        judged = iter(self._memo("DAE", key, list(chain.from_iterable(calls)), self._judge, 128, "sentences"))
        return [Verdict([(claim, [JudgedArc(*arc) for arc in next(judged)]) for _, claim in group]) for group in calls]

    def columns(self, pairs: Iterable[Pair]) -> dict[str, list[float]]:
        """D_arc and D_sum."""
        verdicts = self.explain(pairs)
        return {"dae_arc": [each.d_arc for each in verdicts], "dae_summary": [each.d_sum for each in verdicts]}

    def evidence(self, pairs: Iterable[Pair], threshold: float | None = None) -> list[list[dict[str, Any]]]:
        """The evidence is the offending words. A sentence with no arc is left out."""
        return [
            [
                evidence_entry(claim, min(arc.probability for arc in arcs), Verdict([(claim, arcs)]).words)
                for claim, arcs in verdict.sentences
                if arcs
            ]
            for verdict in self.explain(pairs)
        ]

    def _judge(self, calls: list[Pair]) -> list[list[JudgedArc]]:
        import torch

        arcs = find_arcs([claim for _, claim in calls])
        judged: list[list[JudgedArc]] = [[] for _ in calls]
        weights = torch.tensor(self.head.weights, device=self._model.device)
        with torch.inference_mode():
            for i, vectors in arc_vectors(self._model, load_tokenizer(self.checkpoint), calls, arcs):
                claim, probabilities = calls[i][1], (vectors @ weights + self.head.bias).sigmoid().tolist()
                for arc, probability in zip(arcs[i], probabilities, strict=True):
                    head, child = claim[slice(*arc.head)], claim[slice(*arc.child)]
                    judged[i].append(JudgedArc(head, child, arc.relation, probability))
        return judged

    def _score(self, pairs: list[Pair]) -> list[float]:
        return [min((arc.probability for arc in verdict.arcs), default=np.nan) for verdict in self.explain(pairs)]

    def _truncated(self, document: str, summary: str) -> bool:
        return bool(too_long(self.checkpoint, premises(document, summary, EVIDENCE)).any())
