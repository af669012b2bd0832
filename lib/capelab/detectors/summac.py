"""SummaC (Laban et al. 2022): an NLI model reads every document block against every summary block."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd

from capelab.common.errors import StudyError, one_of
from capelab.common.text import sentences
from capelab.detectors.base import OPERATORS, Detector, Pair, check_pairs, evidence_entry, has_text, regroup
from capelab.detectors.fitted import Fitted
from capelab.models.judges.nli import CATEGORIES, NLI

GRANULARITIES = ("sentence", "two-sentences", "paragraph", "document")


def blocks(text: str, granularity: str) -> list[str]:
    """A text's blocks. Scraps of 10 characters or fewer are dropped, as in the authors' code, unless all are scraps."""
    if one_of("granularity", granularity, GRANULARITIES) == "document":
        return [text.strip()]
    if granularity == "paragraph":
        paragraphs = re.split(r"\n\s*\n", text.strip())
        pieces = [piece.strip() for piece in (paragraphs if len(paragraphs) > 1 else text.splitlines())]
    else:
        pieces = list(sentences(text))
    kept = [piece for piece in pieces if len(piece) > 10] or [text.strip()]
    if granularity == "two-sentences":
        return [f"{first} {second}".strip() for first, second in pairwise([*kept, ""])]
    return kept


@dataclass(frozen=True)
class Blocks:
    """How the two texts are cut up. Only the first `limit` blocks of the document are read."""

    document: str = "sentence"
    summary: str = "sentence"
    limit: int = 100

    def __post_init__(self) -> None:
        one_of("granularity", self.document, GRANULARITIES)
        one_of("granularity", self.summary, GRANULARITIES)
        if self.limit < 1:
            raise StudyError(f"At least one block of the document must be read, not {self.limit}.")

    @classmethod
    def named(cls, granularity: str, limit: int = 100) -> Blocks:
        """`paragraph/sentence` names the document's blocks and then the summary's. One name sets both."""
        document, _, summary = granularity.partition("/")
        return cls(document, summary or document, limit)

    def grid(self, document: str, summary: str) -> list[list[Pair]]:
        """The (premise, hypothesis) pairs: a row for each document block, a column for each summary block."""
        hypotheses = blocks(summary, self.summary)
        return [[(premise, h) for h in hypotheses] for premise in blocks(document, self.document)[: self.limit]]


def pair_matrices(nli: NLI, pairs: Iterable[Pair], cut: Blocks) -> list[np.ndarray]:
    """For each pair an M x N x 3 array: document block, summary block, and entailment, neutral, contradiction."""
    grids = [cut.grid(*pair) for pair in pairs]
    flat = [list(chain.from_iterable(grid)) for grid in grids]
    values = regroup(nli(list(chain.from_iterable(flat))), flat)
    return [matrix.reshape(len(grid), -1, 3) for matrix, grid in zip(values, grids, strict=True)]


def channels(categories: str) -> list[int]:
    """`"EC"` gives the positions of entailment and contradiction."""
    if not categories or not set(categories.upper()) <= set(CATEGORIES):
        raise StudyError(f"Categories are one or more of the letters E, N and C, not {categories!r}.")
    return [position for position, letter in enumerate(CATEGORIES) if letter in categories.upper()]


def zero_shot(
    matrix: np.ndarray, categories: str = "EC", over_document: str = "max", over_summary: str = "mean"
) -> float:
    """Reduce over the document, subtract the other categories from entailment (or from 1), reduce over the summary."""
    reduced, used = OPERATORS[over_document](matrix, axis=0), channels(categories)
    support = reduced[:, 0] if 0 in used else 1.0
    return float(OPERATORS[over_summary](support - reduced[:, [c for c in used if c]].sum(axis=1)))


def histogram(matrix: np.ndarray, categories: str, edges: Sequence[float]) -> np.ndarray:
    """How many document blocks fall in each bin of each category, averaged over the summary's blocks."""
    counts = [np.histogram(matrix[:, :, channel].clip(0, 1), edges)[0] for channel in channels(categories)]
    return np.concatenate(counts) / matrix.shape[1]


class _SummaC(Detector):
    def __init__(self, nli: NLI, cut: Blocks) -> None:
        self.nli, self.cut = nli, cut

    def matrix(self, document: str, summary: str) -> np.ndarray:
        """The pair matrix behind a score."""
        return pair_matrices(self.nli, check_pairs([(document, summary)]), self.cut)[0]

    def table(self, document: str, summary: str) -> pd.DataFrame:
        """The pair matrix with a row for each cell: `premise`, `hypothesis`, `entailment` and `contradiction`."""
        cells = pd.DataFrame(chain.from_iterable(self.cut.grid(document, summary)), columns=["premise", "hypothesis"])
        entailment, _, contradiction = self.matrix(document, summary).reshape(-1, 3).T
        return cells.assign(entailment=entailment, contradiction=contradiction)

    def evidence(self, pairs: Iterable[Pair], threshold: float | None = None) -> list[list[dict[str, Any]]]:
        """For each summary block, its best entailment and the document block that gives it."""
        checked = check_pairs(pairs)
        matrices = iter(pair_matrices(self.nli, filter(has_text, checked), self.cut))
        found = []
        for pair in checked:
            by_summary_block = zip(*self.cut.grid(*pair), strict=True)
            columns = zip(by_summary_block, next(matrices)[:, :, 0].T, strict=True) if has_text(pair) else ()
            found.append([evidence_entry(calls[0][1], e.max(), [calls[e.argmax()][0]]) for calls, e in columns])
        return found

    def _truncated(self, document: str, summary: str) -> bool:
        too_many = len(blocks(document, self.cut.document)) > self.cut.limit
        return too_many or bool(self.nli.too_long(list(chain.from_iterable(self.cut.grid(document, summary)))).any())


class SummaCZS(_SummaC):
    """SummaC-ZS. The default, best entailment minus best contradiction, is the authors' and runs from -1 to 1."""

    def __init__(
        self, nli: NLI, cut: Blocks, categories: str = "EC", over_document: str = "max", over_summary: str = "mean"
    ) -> None:
        super().__init__(nli, cut)
        channels(categories)
        self._rule = (
            categories,
            one_of("operator", over_document, OPERATORS),
            one_of("operator", over_summary, OPERATORS),
        )

    def _score(self, pairs: list[Pair]) -> list[float]:
        return [zero_shot(matrix, *self._rule) for matrix in pair_matrices(self.nli, pairs, self.cut)]


@dataclass(frozen=True)
class ConvWeights(Fitted):
    """A fitted SummaC-Conv. The weights suit only the NLI model and the blocks that they were fitted with."""

    nli_model: str
    cut: Blocks
    categories: str
    edges: list[float]
    weights: list[float]
    bias: float


class SummaCConv(_SummaC):
    """SummaC-Conv, from 0 to 1. It cannot be built without fitted weights.

    The authors' layers are all linear, so with their mean pooling the model is a logistic regression on the mean
    histogram. It is fitted as one, which needs no seed or learning rate.
    """

    def __init__(self, nli: NLI, fitted: ConvWeights) -> None:
        if fitted.nli_model not in (nli.name, nli.pinned):
            raise StudyError(
                f"These SummaC-Conv weights were fitted for {fitted.nli_model}, not {nli.name}. "
                "Fit new ones with `capelab fit summac-conv`."
            )
        super().__init__(nli, fitted.cut)
        self.fitted = fitted

    @classmethod
    def fit(
        cls, nli: NLI, pairs: Iterable[Pair], labels: Iterable[int], cut: Blocks, categories: str, bins: int
    ) -> SummaCConv:
        """Fit on labelled pairs (1 = consistent), with so many even bins."""
        from sklearn.linear_model import LogisticRegression

        if set(labels := list(labels)) != {0, 1}:
            raise StudyError("Fitting SummaC-Conv needs both consistent (1) and inconsistent (0) pairs.")
        edges = np.linspace(0, 1, bins + 1).tolist()
        features = [histogram(matrix, categories, edges) for matrix in pair_matrices(nli, check_pairs(pairs), cut)]
        model = LogisticRegression(max_iter=10_000).fit(features, labels)
        weights = model.coef_[0].tolist()
        return cls(nli, ConvWeights(nli.pinned, cut, categories, edges, weights, model.intercept_.item()))

    def _score(self, pairs: list[Pair]) -> np.ndarray:
        from scipy.special import expit

        fitted = self.fitted
        features = [histogram(m, fitted.categories, fitted.edges) for m in pair_matrices(self.nli, pairs, self.cut)]
        return expit(np.array(features) @ fitted.weights + fitted.bias)
