import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capelab import StudyError
from capelab.common.text import load_spacy, sentences, words
from capelab.data import example
from capelab.metrics.arcs import find_arcs
from capelab.metrics.bertscore import BertScore
from capelab.metrics.entities import Entity, entity_words, share_found
from capelab.metrics.wording import bigrams_copied, rouge
from capelab.models.checkpoint import locate
from capelab.report.highlight import labelled, mark_support

TEXTS = st.lists(st.sampled_from(["bridge", "ferry", "closed", "council", "the"]), min_size=2).map(" ".join)


def test_entity_words_leave_out_stop_words_and_match_whole_words():
    text = "The Bank of Spain's chief visited Ely."
    named = entity_words(text, [Entity(0, 19, "ORG"), Entity(34, 37, "GPE")])
    assert named == {"bank", "spain", "ely"}
    assert share_found(named, words("SPAIN is lovely")) == pytest.approx(1 / 3)
    assert math.isnan(share_found(set(), ["anything"]))


def test_the_metrics_of_one_summary_by_hand(open_own):
    summaries = ["Engineers from London visited Tokyo.", "It was closed.", ""]
    document, reference = "Engineers from London came.", "Engineers left London for Paris and Berlin."
    rows = open_own().measure.of(summaries, [document] * 3, [reference] * 3)
    expected = {"entity_precision": 1 / 2, "entity_recall": 1 / 3, "no_entity": 0, "bigrams_copied": 2 / 4, "length": 5}
    assert rows.iloc[0].to_dict() == pytest.approx(expected | {"rouge1": 4 / 12, "rouge2": 0, "rougeL": 4 / 12})
    assert rows["entity_precision"].isna().tolist() == [False, True, True]
    assert rows["no_entity"].tolist() == [0, 1, 1]


def test_the_authors_reading_looks_only_among_the_sources_entities(open_own):
    pair = ["He flew to Turkey."], ["They ate a roast turkey for dinner."]
    readings = [open_own(f"entities.found_among={among}") for among in ("words", "entities")]
    assert [study.measure.entity_precision(*pair) for study in readings] == [[1.0], [0.0]]


def test_rouge_is_stemmed_and_its_l_ignores_sentence_order():
    assert rouge("bridges closing", "bridge closed") == {"rouge1": 1, "rouge2": 1, "rougeL": 1}
    assert rouge("The ferry runs. A bridge closed.", "A bridge closed. The ferry runs.")["rougeL"] == 1


@given(TEXTS, TEXTS)
def test_overlap_properties(first, second):
    assert rouge(first, second)["rouge1"] == pytest.approx(rouge(second, first)["rouge1"])
    assert bigrams_copied(first, f"{second} {first}") == 1
    assert bigrams_copied(first, second) <= bigrams_copied(first, f"{second} ferry closed")


def test_bertscore_of_a_copy_an_empty_text_and_a_long_one():
    scorer = BertScore(locate("distilbert/distilroberta-base"), 5)
    pairs = [(example.FAITHFUL, example.FAITHFUL), (example.ARTICLE, " "), (example.ARTICLE * 9, example.FAITHFUL)]
    copy, empty, long = scorer.score(pairs)
    assert copy == pytest.approx([1, 1, 0], abs=1e-5)
    assert all(map(math.isnan, empty))
    assert long[2] == 1
    assert long[1] < long[0] < 1


def test_arcs_join_content_words_across_prepositions_and_to_be():
    texts = ["Engineers found cracks in the bridge.", "The bridge is old.", "Yes."]
    found = [
        {(text[slice(*arc.head)], text[slice(*arc.child)]) for arc in arcs}
        for text, arcs in zip(texts, find_arcs(texts), strict=True)
    ]
    assert found[0] - {("found", "bridge"), ("cracks", "bridge")} == {("found", "Engineers"), ("found", "cracks")}
    assert (len(found[0]), found[1:]) == (3, [{("old", "bridge")}, set()])


def test_sentences_end_at_punctuation_and_lines_but_not_at_wraps():
    text = 'A heading\nThe ferry will\nrun. "It is late," she said.'
    assert sentences(text) == ("A heading", "The ferry will run.", '"It is late," she said.')


def test_a_missing_spacy_model_comes_with_its_command():
    with pytest.raises(StudyError, match="python -m spacy download en_core_web_none"):
        load_spacy("en_core_web_none")


def test_marked_text_is_never_html():
    shown = labelled([("<i>", mark_support("<script>York</script>", [(8, 12)], []))]).data
    assert "&lt;script&gt;<mark" in shown
    assert "<script>" not in shown and "<i>" not in shown


def test_an_unsupported_word_stands_out_where_styles_are_removed():
    shown = mark_support("York {0} Hull", [(0, 4)], [(9, 13)])
    assert re.sub(' style=".*?"', "", shown) == "<mark>York</mark> {0} <mark><ins>Hull</ins></mark>"
