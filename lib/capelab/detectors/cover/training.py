"""Training cover's head: which words of a claim are wrong, and how far the claim as a whole is supported."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.memo import Store
from capelab.common.progress import bar
from capelab.common.stats import shuffled
from capelab.data.training import VALIDATION
from capelab.detectors.base import Pair
from capelab.detectors.cover.finding import Finding, findings
from capelab.detectors.cover.head import CoverHead, signals
from capelab.detectors.cover.score import is_in_doubt
from capelab.models.judges.encoders import WordReader

EVIDENCE = 3
WRONG_CLAIMS = {
    "ragtruth-qa": 280,
    "ragtruth-data": 70,
    "defacto": 350,
    "synthetic": 200,
    "dialogue": 250,
}  # at most, of each set
PENALTY = 1e5  # on the weights of standardised word vectors; chosen on validation rows
# Most wrong claims in these sets have a word that gives them away, so the fit all but ignores the larger model's
# entailment. This much is added to its weight, about its usual log-odds; chosen on validation rows.
TRUST, _USUAL_ENTAILMENT = 0.1, 3
_HEAD_FILE = "cover.json"


class Example(NamedTuple):
    dataset: str
    doc_id: str
    row: str  # the id of its summary
    label: int  # of that summary
    finding: Finding
    wrong: list[bool]  # for each word of the claim


def examples(rows: pd.DataFrame, seed: int) -> list[Example]:
    """Every claim of the validation sets. Of the others, each article gives its wrong claims and as many right ones."""
    found: list[Example] = []
    for dataset, group in shuffled(shuffled(rows, seed), seed, "doc_id").groupby("dataset"):
        room = WRONG_CLAIMS.get(str(dataset), 0)
        for _, article in group.groupby("doc_id", sort=False):
            if dataset in VALIDATION:
                found += _claims_of(article)
            elif room > 0:
                claims = _claims_of(article)
                wrong = [claim for claim in claims if any(claim.wrong)][:4]
                found += wrong + [claim for claim in claims if claim.label][: len(wrong)]
                room -= len(wrong)
    return found


def _claims_of(rows: pd.DataFrame) -> list[Example]:
    found = []
    for row in rows.to_dict("records"):
        for finding in findings(row["document"], row["summary"], EVIDENCE):
            places = finding.claim.places(row["summary"])
            wrong = [any(start < b and a < end for a, b in row["spans"]) for start, end in places]
            found.append(Example(row["dataset"], row["doc_id"], row["id"], row["label"], finding, wrong))
    return found


def train_cover(readers: list[WordReader], rows: pd.DataFrame, seed: int, store: Store) -> Path:
    """The file of a head for the NLI model of each reading, which stays frozen. The rows are `training_rows`."""
    if unfit := [reader.name for reader in readers if not reader.has_contradiction]:
        raise StudyError(f"{unfit[0]} has two labels, so cover takes its score as it is, and has no head to fit.")
    models = [reader.checkpoint.fingerprint for reader in readers]
    key = ["cover", 3, models, rows.to_json(), WRONG_CLAIMS, PENALTY, TRUST, seed]
    return store.model(key, partial(_train, readers, rows, seed), shared=False)[0] / _HEAD_FILE


def _train(readers: list[WordReader], rows: pd.DataFrame, seed: int, folder: Path, scratch: Path) -> None:
    found = examples(rows, seed)
    located = {example.row for example in found if any(example.wrong)}
    distinct: dict[Pair, Example] = {}
    for example in found:
        if example.label or example.row in located:  # of a wrong summary with no wrong word, nothing is known
            distinct.setdefault(example.finding.call, example)
    head, claims = fit_head(readers[0], list(distinct.values()), list(distinct))
    for reader in readers[1:]:
        doubted = [claim for claim in claims if claim.dataset != "synthetic" and is_in_doubt(claim.finding)]
        second, _ = fit_head(reader, doubted, [claim.finding.wide_call(EVIDENCE) for claim in doubted])
        head = replace(head, second=second)
    head.save(folder / _HEAD_FILE)


def fit_head(reader: WordReader, claims: list[Example], calls: list[Pair]) -> tuple[CoverHead, list[Example]]:
    """Three linear steps: a word's vector, then the word with its overlap, then the claim.

    Synthetic errors are made of the article's own words, so only the first step, which ignores overlap, sees them.
    The claims come back after this reading, with word values from a fit that did not see its article.
    """
    from sklearn.linear_model import LogisticRegression

    probabilities, vectors = _readings(reader, claims, calls)
    of_word = np.repeat(range(len(claims)), [len(claim.wrong) for claim in claims])
    is_right = ~np.concatenate([claim.wrong for claim in claims])
    table = pd.DataFrame([(c.dataset, c.doc_id, not any(c.wrong)) for c in claims], columns=["set", "article", "right"])
    vector, probed = _fit_probe(vectors, is_right, table["article"].astype(str).to_numpy()[of_word])

    by_people = (table["set"] != "synthetic").to_numpy()
    features = np.column_stack([probed, np.concatenate([claim.finding.word_flags for claim in claims])])
    words = LogisticRegression().fit(features[by_people[of_word]], is_right[by_people[of_word]])
    weakest = pd.Series(words.decision_function(features)).groupby(of_word).min()

    found = pd.DataFrame(map(signals, (claim.finding for claim in claims), probabilities, weakest))[by_people]
    is_second = "second_word" in found
    plain = _fit_claims(found.assign(**{"second_word" if is_second else "weakest_word": 0}), table[by_people])
    weights = _fit_claims(found, table[by_people])
    if is_second:
        weights["second_entailment"] += TRUST
        weights["bias"] -= TRUST * _USUAL_ENTAILMENT
    else:  # the smaller model's word vectors mean little beyond the sets that they fit
        weights = (plain + weights) / 2
    scale, *flags = words.coef_[0]
    word = _rounded([*flags, *words.intercept_])
    head = CoverHead(reader.pinned, _rounded(scale * vector), word, _rounded(weights), _rounded(plain))
    readings = [np.append(own, scale * probed[of_word == position]) for position, own in enumerate(probabilities)]
    return head, [c._replace(finding=head.read(c.finding, r)) for c, r in zip(claims, readings, strict=True)]


def _readings(reader: WordReader, claims: list[Example], calls: list[Pair]) -> tuple[list[np.ndarray], np.ndarray]:
    """Each claim's probabilities, and a vector for each word of all the claims."""
    readings = {}
    with bar("reading claims", len(calls), "sentences") as progress:
        for position, probabilities, vectors in reader.vectors(calls):
            readings[position] = probabilities, vectors[-len(claims[position].wrong) :].astype(np.float16)
            progress.update()
    in_order = [readings[position] for position in range(len(calls))]
    return [probabilities for probabilities, _ in in_order], np.concatenate([vectors for _, vectors in in_order])


def _fit_probe(vectors: np.ndarray, is_right: np.ndarray, articles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights for a word's vector, and each word's value from a fit that did not see its article."""
    from sklearn.linear_model import RidgeClassifier
    from sklearn.model_selection import GroupKFold, cross_val_predict
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler(copy=False)
    standard = scaler.fit_transform(vectors.astype(np.float32))
    model = RidgeClassifier(PENALTY, class_weight={False: 4, True: 1})
    unseen = cross_val_predict(model, standard, is_right, groups=articles, cv=GroupKFold(4), method="decision_function")
    weights = model.fit(standard, is_right).coef_.ravel() / scaler.scale_
    return weights, unseen - model.intercept_ + weights @ scaler.mean_


def _fit_claims(found: pd.DataFrame, table: pd.DataFrame) -> pd.Series:
    """Each set's right claims and its wrong ones count alike, unless they are few. That puts the threshold at 0.5."""
    from sklearn.linear_model import LogisticRegression

    weight = 500 / table.groupby(["set", "right"])["set"].transform("size").clip(lower=200)
    model = LogisticRegression(C=10, max_iter=1000).fit(found, table["right"], sample_weight=weight)
    return pd.Series([*model.coef_[0], *model.intercept_], index=[*found, "bias"])


def _rounded(weights: Iterable[float]) -> list[float]:
    return [float(f"{weight:.5g}") for weight in weights]
