"""Training DAE from marked spans: an arc is wrong if either of its words lies in one."""

from collections import Counter
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.memo import Store
from capelab.common.progress import bar
from capelab.data.labelled import dae_training_articles, dae_training_rows
from capelab.detectors.base import Pair
from capelab.detectors.dae.detector import EVIDENCE, HEAD_FILE, ArcHead, Dae, arc_vectors
from capelab.detectors.evidence import premises
from capelab.detectors.measuring.evaluation import fit_threshold
from capelab.metrics.arcs import Arc, find_arcs
from capelab.models.checkpoint import Checkpoint, best_device, load_model, load_tokenizer, save_model
from capelab.models.training.optimize import Schedule, optimize

REGULARISATION = 1e-4  # scikit-learn's C, for standardised vectors; chosen by cross-validation on training articles


class LabelledSentence(NamedTuple):
    row: int  # the position of its summary
    call: Pair
    arcs: list[Arc]
    entailed: list[bool]


def marked_characters(spans: Sequence[dict[str, Any]], raters: int) -> set[int]:
    """The positions that most raters marked. If they agree on none, those that any of them marked."""
    marks = {(span.get("rater"), position) for span in spans for position in range(span["start"], span["end"])}
    votes = Counter(position for _, position in marks)
    return {position for position, count in votes.items() if 2 * count > raters} or set(votes)


def label_arcs(rows: pd.DataFrame) -> list[LabelledSentence]:
    """From rows with document, summary, label, spans and (where several people marked) raters."""
    found = []
    for position, row in enumerate(rows.to_dict("records")):
        raters = len(row["raters"]) if isinstance(row.get("raters"), list) else 1
        wrong = set() if row["label"] else marked_characters(row["spans"], raters)
        calls = premises(row["document"], row["summary"], EVIDENCE)
        # The claims were tidied, so their characters have moved.
        tidied = " ".join(claim for _, claim in calls)
        blocks = SequenceMatcher(None, row["summary"].lower(), tidied.lower(), autojunk=False).get_matching_blocks()
        moved = {b + i for a, b, size in blocks for i in range(size) if a + i in wrong}
        start = 0
        for call in calls:
            found.append((position, call, {character - start for character in moved}))
            start += len(call[1]) + 1
    parsed = find_arcs([claim for _, (_, claim), _ in found])
    return [
        LabelledSentence(row, call, arcs, [wrong.isdisjoint([*range(*a.head), *range(*a.child)]) for a in arcs])
        for (row, call, wrong), arcs in zip(found, parsed, strict=True)
        if arcs
    ]


def train_dae(
    encoder: Checkpoint,
    synthetic: pd.DataFrame,
    labelled: pd.DataFrame | None,
    schedule: Schedule | None,
    seed: int,
    store: Store,
) -> Path:
    """DAE's weights, from synthetic claims and any human-labelled sets. Without a `schedule` the encoder is frozen."""
    spans = [[{"start": span[0], "end": span[1]}] if span else [] for span in synthetic["span"]]
    rows = synthetic.assign(article=synthetic["doc_id"], spans=spans, human=False)
    articles = []
    if labelled is not None:
        rows = pd.concat([dae_training_rows(labelled).assign(human=True), rows], ignore_index=True)
        articles = dae_training_articles(labelled)
    key = ["dae", 4, encoder.fingerprint, rows[["document", "summary", "label", "spans"]].to_json(), articles]
    if schedule is None:
        folder, _ = store.model(key, partial(_fit_head, encoder, rows, articles), shared=False)
        return folder / HEAD_FILE
    job = partial(_fine_tune_encoder, encoder, rows, articles, schedule, seed)
    return store.model([*key, repr(schedule), seed], job)[0]


def _fit_head(encoder: Checkpoint, rows: pd.DataFrame, articles: list[str], folder: Path, scratch: Path) -> None:
    """A logistic regression over a frozen encoder. `rows` also has `article`, and `human` for people's labels.

    One failed arc fails a summary, so a head that is right about arcs would fail too many. Its bias is therefore
    moved to the cut that best separates the people's summary labels, in cross-validation over articles.
    """
    from scipy.special import expit, logit
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GroupKFold, cross_val_predict
    from sklearn.preprocessing import StandardScaler

    sentences = label_arcs(rows)
    entailed = np.concatenate([sentence.entailed for sentence in sentences])
    of_arc = rows.iloc[[sentence.row for sentence in sentences for _ in sentence.arcs]]
    if len(set(entailed)) < 2 or of_arc["article"].nunique() < 4:
        raise StudyError("Training DAE needs right and wrong arcs, from at least four articles.")
    scaler, model = StandardScaler(copy=False), LogisticRegression(C=REGULARISATION, max_iter=300)
    vectors = scaler.fit_transform(_frozen_vectors(encoder, sentences))
    unseen = cross_val_predict(
        model, vectors, entailed, groups=of_arc["article"], cv=GroupKFold(4), method="decision_function"
    )
    summaries = of_arc.assign(score=expit(unseen)).query("human").groupby("id")[["label", "score"]].min()
    cut = np.nan_to_num(fit_threshold(summaries["label"], summaries["score"]), nan=0.5, posinf=0.5)
    weights = model.fit(vectors, entailed).coef_[0] / scaler.scale_
    bias = model.intercept_.item() - weights @ scaler.mean_ - logit(cut)
    rounded = [float(f"{weight:.6g}") for weight in weights]
    ArcHead(encoder.pinned, rounded, round(float(bias), 6), articles).save(folder / HEAD_FILE)


def _frozen_vectors(encoder: Checkpoint, sentences: list[LabelledSentence]) -> np.ndarray:
    import torch

    model = load_model(encoder, "AutoModelForSequenceClassification").to(best_device())
    calls = [sentence.call for sentence in sentences]
    arcs = [sentence.arcs for sentence in sentences]
    vectors = {}
    with torch.inference_mode(), bar("encoding arcs", len(calls), "sentences") as progress:
        for position, rows in arc_vectors(model, load_tokenizer(encoder), calls, arcs):
            vectors[position] = rows.cpu().numpy()
            progress.update()
    return np.concatenate([vectors[position] for position in range(len(calls))])


def _fine_tune_encoder(
    encoder: Checkpoint,
    rows: pd.DataFrame,
    articles: list[str],
    schedule: Schedule,
    seed: int,
    folder: Path,
    scratch: Path,
) -> None:
    """Train the whole encoder with the head, as the authors do, and save both in `folder`."""
    import torch

    torch.manual_seed(seed)
    sentences, tokenizer = label_arcs(rows), load_tokenizer(encoder)
    body = load_model(encoder, "AutoModelForSequenceClassification", new_labels={0: "wrong", 1: "entailed"})
    head = torch.nn.Linear(6 * body.config.hidden_size, 1)

    def prepare(positions: list[int]) -> tuple[int, Callable[[], Any]]:
        batch = [sentences[i] for i in positions]

        def loss() -> Any:
            found = dict(arc_vectors(body, tokenizer, [s.call for s in batch], [s.arcs for s in batch]))
            targets = torch.tensor([float(value) for i in found for value in batch[i].entailed], device=body.device)
            return torch.nn.functional.binary_cross_entropy_with_logits(
                head(torch.cat([*found.values()]))[:, 0], targets
            )

        return sum(len(sentence.arcs) for sentence in batch), loss

    both = torch.nn.ModuleList([body, head])
    optimize(both, len(sentences), prepare, schedule, seed, scratch / "state.pt", "training DAE")
    save_model(body, tokenizer, folder)
    ArcHead(None, head.weight[0].tolist(), head.bias.item(), articles).save(folder / HEAD_FILE)


def dae_quality(dae: Dae, rows: pd.DataFrame) -> dict[str, float]:
    """At DAE's own cut, in points: balanced accuracy on summaries, and how well it finds the marked arcs."""
    from sklearn.metrics import balanced_accuracy_score, precision_recall_fscore_support

    verdicts = dae.explain(zip(rows["document"], rows["summary"], strict=True))
    marked: Sequence[bool] = [not entailed for sentence in label_arcs(rows) for entailed in sentence.entailed]
    failed = [arc.probability <= 0.5 for verdict in verdicts for arc in verdict.arcs]
    arcs = precision_recall_fscore_support(marked, failed, average="binary", zero_division=0)[:3]
    accuracy = balanced_accuracy_score(rows["label"], [not verdict.failed for verdict in verdicts])
    figures = zip(("accuracy", "arc_precision", "arc_recall", "arc_f1"), (accuracy, *arcs), strict=True)
    return {"summaries": len(rows), "arcs": len(failed)} | {name: 100 * value for name, value in figures}
