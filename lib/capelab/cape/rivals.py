"""CaPE's rivals: an ensemble, and two ways of correcting a summary after it is written."""

import random
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from capelab.cape.merging import merge
from capelab.common.errors import StudyError
from capelab.common.text import words
from capelab.detectors.base import Pair, regroup
from capelab.detectors.classifier import Classifier
from capelab.metrics.entities import Entity, entity_words, known_words
from capelab.metrics.measures import Measures
from capelab.models.checkpoint import Checkpoint, load_config
from capelab.models.summarizer import History, Summarizer

MAX_CANDIDATES = 10


class Pipeline(NamedTuple):
    """Any other way from documents to summaries, with whatever had to be trained for it."""

    summarize: Callable[[Iterable[str]], list[str]]
    history: History = History()


def ensemble(base: Summarizer, others: Sequence[Summarizer]) -> Pipeline:
    """The plain mean of the weights of the base and the others."""
    mean = base
    for other in others:
        mean = merge(mean, other, base, 1 / (1 + len(others)))
    return Pipeline(mean.summarize, mean.history)


def post_editor(
    base: Summarizer, pretrained: Summarizer, pairs: pd.DataFrame, measure: Measures, chosen_by: str = ""
) -> Pipeline:
    """PP: a second model, trained on `pairs`, refills the masked entities of the base's summary."""
    config = load_config(pretrained.weights.origin)
    mask = pretrained.tokenizer.mask_token or "<extra_id_0>"  # T5's name for its mask
    positions = getattr(config, "max_position_embeddings", None) or pretrained.tokenizer.model_max_length
    limit = max(base.usage.source_tokens, positions)
    tokens = min(base.usage.source_tokens + base.usage.training.summary_tokens, limit)

    def inputs(summaries: list[str], documents: Iterable[str]) -> list[str]:
        """The masked summary comes first, so that cutting a long input cannot remove it."""
        masked = (mask_entities(*row, mask) for row in zip(summaries, measure.entities(summaries), strict=True))
        return list(map("Fill in the summary: {} Article: {}".format, masked, documents))

    start = pretrained.using(prompt="", source_tokens=tokens, vocabulary=config.vocab_size)
    examples = pairs.assign(document=inputs(list(pairs["summary"]), pairs["document"]))
    editor = start.fine_tune(examples, "post-editor", chosen_by)

    def summarize(documents: Iterable[str]) -> list[str]:
        documents = list(documents)
        drafts = base.summarize(documents)
        edits = zip(drafts, editor.summarize(inputs(drafts, documents)), measure.entities(drafts), strict=True)
        return [edited if entities else draft for draft, edited, entities in edits]

    return Pipeline(summarize, base.history | editor.history)


def reranker(
    base: Summarizer, clean: pd.DataFrame, measure: Measures, train: Callable[[list[Pair], list[int]], Checkpoint]
) -> Pipeline:
    """PP-CC: a classifier, which `train` makes, picks among a summary and its copies with one entity swapped."""
    chance = random.Random(base.usage.seed)
    references = list(clean["summary"])
    articles = list(clean["document"])
    negatives = map(corruptions, references, measure.entities(references), articles, measure.entities(articles))
    pairs = []
    for article, reference, corrupted in zip(articles, references, negatives, strict=True):
        if corrupted:
            pairs += [(article, reference), (article, chance.choice(corrupted))]
    if not pairs:
        raise StudyError("PP-CC cannot be trained: no clean reference has an entity that can be swapped.")
    with base.store.metered() as meter:
        ranker = train(pairs, [1, 0] * (len(pairs) // 2))
    history = History({ranker.fingerprint: meter.seconds}, frozenset(["entity_precision"]))

    def summarize(documents: Iterable[str]) -> list[str]:
        documents = list(documents)
        return rerank(base.summarize(documents), documents, measure, Classifier(ranker, base.store.map).score)

    return Pipeline(summarize, base.history | history)


def rerank(
    drafts: list[str], documents: list[str], measure: Measures, score: Callable[[list[Pair]], np.ndarray]
) -> list[str]:
    """For each draft, the best-scoring of it and its swaps. One with no doubtful entity stays, and is not scored."""
    doubted = map(suspects, drafts, measure.entities(drafts), documents)
    others = map(swaps, drafts, doubted, documents, measure.entities(documents))
    candidates = [[draft, *swapped] if swapped else [] for draft, swapped in zip(drafts, others, strict=True)]
    calls = [(document, text) for document, texts in zip(documents, candidates, strict=True) for text in texts]
    scores = regroup(score(calls), candidates)
    return [
        texts[int(np.argmax(values))] if texts else draft
        for draft, texts, values in zip(drafts, candidates, scores, strict=True)
    ]


def mask_entities(summary: str, entities: Iterable[Entity], mask: str) -> str:
    """PP's input: the summary with `mask` in the place of every entity."""
    for start, end, _ in sorted(entities, reverse=True):
        summary = summary[:start] + mask + summary[end:]
    return summary


def suspects(summary: str, entities: Iterable[Entity], document: str) -> list[Entity]:
    """The entities with a word that the document lacks. Ordinals are left alone, as in Chen et al. (2021)."""
    available = known_words(document)
    return [e for e in entities if e.kind != "ORDINAL" and not entity_words(summary, [e]) <= available]


def swaps(summary: str, entities: Iterable[Entity], document: str, offered: Sequence[Entity]) -> list[str]:
    """PP-CC's candidates: one of `entities` at a time gives way to another of its type from the document."""
    turns = [
        (turn, summary[: old.start] + text + summary[old.end :])
        for old in entities
        for turn, text in enumerate(dict.fromkeys(document[e.start : e.end] for e in offered if e.kind == old.kind))
        if words(text) != words(summary[old.start : old.end])
    ]
    return list(dict.fromkeys(text for _, text in sorted(turns, key=lambda pair: pair[0])))[:MAX_CANDIDATES]


def corruptions(reference: str, entities: Iterable[Entity], document: str, offered: Sequence[Entity]) -> list[str]:
    """PP-CC's negative examples: swaps that bring in an entity which shares no word with the reference's own."""
    entities = list(entities)
    own = entity_words(reference, entities)
    return swaps(reference, entities, document, [e for e in offered if own.isdisjoint(entity_words(document, [e]))])
