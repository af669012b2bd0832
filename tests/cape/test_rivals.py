from dataclasses import replace

import numpy as np

from capelab.cape.rivals import corruptions, mask_entities, post_editor, rerank, reranker, suspects, swaps
from capelab.metrics.entities import Entity
from capelab.metrics.measures import Measures
from capelab.models.summarizer import Summarizer

ARTICLE = "The old bridge in London was closed. Engineers came from Paris."


def test_editing_touches_only_entities_and_swaps_within_a_type():
    summary, named = "Ann met Bob in York.", [Entity(0, 3, "PERSON"), Entity(8, 11, "PERSON"), Entity(15, 19, "GPE")]
    article, offered = "Ann saw Cy in York.", [Entity(0, 3, "PERSON"), Entity(8, 10, "PERSON"), Entity(14, 18, "GPE")]
    assert mask_entities(summary, named, "_") == "_ met _ in _."
    assert suspects(summary, named, article) == [named[1]]
    assert swaps(summary, [named[1]], article, offered) == ["Ann met Ann in York.", "Ann met Cy in York."]
    assert corruptions(summary, named, article, offered) == ["Cy met Bob in York.", "Ann met Cy in York."]


def drafting(base, drafts):
    """The base, but with set summaries."""

    class Drafting(Summarizer):
        def summarize(self, documents):
            return drafts

    return Drafting(base.weights, base.usage, base.store)


def test_the_post_editor_refills_an_entity_from_the_article_and_leaves_a_summary_without_one(open_own, corpus):
    study = open_own("training.epochs=25", "training.batch_size=9", "decoding.max_tokens=12")
    clean = corpus[corpus["document"].str.contains("London|Paris")].copy()
    clean["summary"] = clean["document"].str.extract("(London|Paris)")[0].map("A bridge has closed in {} .".format)
    base = drafting(study.base, ["A bridge has closed in Tokyo ."] * 2 + ["It has closed."])
    editor = post_editor(base, study.pretrained, clean, study.measure, "entity_precision")
    edited = editor.summarize(clean["document"].iloc[[0, -1, 0]])
    assert edited == ["A bridge has closed in London .", "A bridge has closed in Paris .", "It has closed."]
    assert editor.history.chosen_by == {"entity_precision"}
    assert len(editor.history.trainings) == 1


def test_the_post_editor_reads_no_more_tokens_than_bart_has_positions(open_own, corpus, tiny):
    study = open_own(f"model.name={tiny('bart', max_position_embeddings=32).folder}")
    long = corpus.head(2).assign(document=ARTICLE * 9)
    base = drafting(study.base, ["A bridge has closed in Tokyo."])
    assert len(post_editor(base, study.pretrained, long, study.measure).summarize([ARTICLE * 9])) == 1


def test_reranking_swaps_only_a_doubtful_entity_and_only_for_a_better_score():
    drafts = ["A bridge has closed in Tokyo.", "A bridge has closed in London.", "It has closed."]

    def best(liked):
        return rerank(drafts, [ARTICLE] * 3, Measures(), lambda pairs: np.array([liked in text for _, text in pairs]))

    assert best("Paris") == ["A bridge has closed in Paris.", *drafts[1:]]
    assert best("Tokyo") == drafts


def test_the_ranker_learns_from_each_reference_and_one_corrupted_twin(open_own, corpus, tiny):
    seen = []

    def train(pairs, labels):
        seen.extend(zip(pairs, labels, strict=True))
        return replace(tiny("nli"), fingerprint="ranker")

    clean = corpus.head(1).assign(document=ARTICLE)
    reranker(open_own().base, clean, Measures(), train)
    assert seen == [((ARTICLE, "A bridge has closed in London."), 1), ((ARTICLE, "A bridge has closed in Paris."), 0)]
