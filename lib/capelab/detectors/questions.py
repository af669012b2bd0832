"""Question-based metrics: pick answers in one text, ask for them, and see what the other text answers.

They follow the designs of FEQA, QuestEval and QAFactEval with other models, so their scores are not the originals'.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from capelab.common.errors import one_of
from capelab.common.text import load_spacy, words
from capelab.detectors.base import Detector, Pair, regroup
from capelab.detectors.evidence import premises, read_article
from capelab.models.judges.reading import Answer

STYLES = ("feqa", "questeval", "qafacteval")
PROMPT = '{sentence}\n\nGenerate a question whose answer is "{answer}".'
EVIDENCE = 3  # article sentences that a question about the summary is answered from
LEAD_SENTENCES, LEAD_ANSWERS = 5, 2  # QuestEval also asks about the article's first sentences
KEEP_ABOVE = 0.6  # QAFactEval keeps a question only if its own sentence answers it this well


class Probe(NamedTuple):
    """A question about `sentence`, the answer that it was written for, and what the other text says."""

    sentence: str
    expected: str
    question: str
    found: Answer


def token_f1(first: str, second: str) -> float:
    """SQuAD's overlap of two answers, which ignores case, punctuation and articles."""
    a, b = (Counter(word for word in words(text) if word not in ("a", "an", "the")) for text in (first, second))
    return 2 * (a & b).total() / (a.total() + b.total()) if a and b else 0.0


def pick_answers(sentences: Sequence[str], limit: int) -> list[list[str]]:
    """For each sentence its named entities, then the noun chunks that hold none of them."""
    picked = []
    for doc in load_spacy().pipe(sentences):
        chunks = [chunk for chunk in doc.noun_chunks if chunk.root.pos_ != "PRON" and not chunk.root.ent_type_]
        picked.append(list(dict.fromkeys(span.text for span in (*doc.ents, *chunks)))[:limit])
    return picked


def _mean(values: Sequence[float]) -> float:
    defined = [value for value in values if not math.isnan(value)]
    return sum(defined) / len(defined) if defined else math.nan


class Questions(Detector):
    """From 0 to 1, and NaN for a summary that yields no usable question."""

    def __init__(
        self,
        style: str,
        ask: Callable[[Sequence[str]], list[str]],
        read: Callable[[Sequence[Pair]], list[Answer]],
        answers: int = 4,
    ) -> None:
        self._style, self._ask, self._read, self._answers = one_of("style", style, STYLES), ask, read, answers

    def probe(self, tasks: Sequence[Sequence[Pair]], limit: int) -> list[list[Probe]]:
        """For each group of (sentence, passage) pairs: questions about the sentences, answered from the passages."""
        picked = iter(pick_answers([sentence for task in tasks for sentence, _ in task], limit))
        groups = [[(s, answer, passage) for s, passage in task for answer in next(picked)] for task in tasks]
        flat = list(chain.from_iterable(groups))
        questions = self._ask([PROMPT.format(sentence=sentence, answer=answer) for sentence, answer, _ in flat])
        found = self._read([(question, passage) for question, (*_, passage) in zip(questions, flat, strict=True)])
        probes = iter(Probe(s, a, q, f) for (s, a, _), q, f in zip(flat, questions, found, strict=True))
        return [[next(probes) for _ in group] for group in groups]

    def _score(self, pairs: list[Pair]) -> list[float]:
        tasks, reversed_tasks = zip(*(_tasks(*pair) for pair in pairs), strict=True)
        probes = self.probe(tasks, self._answers)
        if self._style == "feqa":
            return [_mean([token_f1(p.expected, p.found.text) for p in group]) for group in probes]
        if self._style == "qafacteval":
            return self._filtered(probes)
        both = zip(probes, self.probe(reversed_tasks, LEAD_ANSWERS), strict=True)
        return [_mean([_mean([_graded(p) for p in group]) for group in directions]) for directions in both]

    def _filtered(self, probes: list[list[Probe]]) -> list[float]:
        flat = list(chain.from_iterable(probes))
        own = self._read([(p.question, p.sentence) for p in flat])
        kept = [_overlap(p.expected, answer) > KEEP_ABOVE for p, answer in zip(flat, own, strict=True)]
        scores = np.where(kept, [_overlap(p.expected, p.found) for p in flat], np.nan)
        return [_mean(group.tolist()) for group in regroup(scores, probes)]


def _tasks(document: str, summary: str) -> tuple[list[Pair], list[Pair]]:
    """What to ask about and where to look for the answers: from the summary to the article, and the other way."""
    forward = [(claim, evidence) for evidence, claim in premises(document, summary, EVIDENCE)]
    whole = " ".join(claim for claim, _ in forward)
    return forward, [(sentence, whole) for sentence in read_article(document).sentences[:LEAD_SENTENCES]]


def _overlap(expected: str, answer: Answer) -> float:
    return token_f1(expected, answer.text) if answer.answerable > 0.5 else 0.0


def _graded(probe: Probe) -> float:
    return (probe.found.answerable + _overlap(probe.expected, probe.found)) / 2
