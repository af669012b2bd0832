import math
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capelab import StudyError
from capelab.common.text import load_spacy, sentences
from capelab.data import example
from capelab.metrics.arcs import find_arcs
from capelab.metrics.bertscore import BertScore
from capelab.metrics.entities import Entity, entity_words, find_entities, known_words, share_found
from capelab.metrics.measures import Measures
from capelab.metrics.wording import bigrams_copied, describing, rouge
from capelab.models.checkpoint import locate
from capelab.report.display.highlight import mark_support, texts

TEXTS = st.lists(st.sampled_from(["bridge", "ferry", "closed", "council", "the"]), min_size=2).map(" ".join)


def test_entity_words_leave_out_stop_words_and_match_whole_words():
    text = "The Bank of Spain's chief visited Ely."
    named = entity_words(text, [Entity(0, 19, "ORG"), Entity(34, 37, "GPE")])
    assert named == {"bank", "spain", "ely"}
    assert share_found(named, known_words("SPAIN is lovely")) == pytest.approx(1 / 3)
    assert math.isnan(share_found(set(), ["anything"]))


@pytest.mark.parametrize(
    ("summary", "document", "expected"),
    [
        ("It killed three people.", "It killed nine people.", 0),
        ("It killed three people.", "It killed 3 people.", 1),
        ("They hired twelve workers.", "They hired 12 workers.", 1),
        ("They hired 1200 workers.", "They hired 1,200 workers.", 1),
        ("They hired 1200 workers.", "They hired 1.200 workers.", 0),
        ("It cost £2m.", "It cost two million pounds.", 1),
        ("It cost £2m.", "It cost 2 pounds.", 0),
        ("They built 1.5m homes.", "They built 1.5 million homes.", 1),
        ("They built 1.5 million homes.", "They built 1.5m homes.", 1),
        ("It killed two people.", "It was the second crash.", 0),
        ("It was the second crash.", "It was the 2nd crash.", 1),
        ("It weighs 4.3.", "It left at 16:30.", 0),
        ("He flew to the US.", "he flew to the us.", 1),
        ("He flew to the US.", "He flew with us.", 0),
        ("He flew to the US.", "He flew to the U.S. today.", 1),
        ("He flew to the U.K. alone.", "He flew to the UK.", 1),
        ("It will open in May.", "It may open in June.", 0),
        ("It will open in May.", "It opens on 3 May.", 1),
        ("A report by the WHO came out.", "Nobody knows who wrote it.", 0),
    ],
)
def test_numbers_match_by_value_and_names_that_look_like_stop_words_count(summary, document, expected):
    assert Measures().entity_precision([summary], [document]) == [expected]
    ((supported, unsupported),) = Measures().entity_support([summary], [document])
    assert (len(supported), len(unsupported)) == (expected, 1 - expected)


def test_initials_and_capitals_change_nothing():
    for summary, document in (("J.K. Rowling", "By J. K. Rowling"), ("BANK OF SPAIN", "Spain's Bank")):
        assert entity_words(summary, [Entity(0, len(summary), "ORG")]) <= known_words(document)


def test_the_authors_reading_drops_those_words():
    pair = ["Three of them flew from the US to Spain in May."], ["They flew to Spain."]
    assert Measures(found_among="entities").entity_precision(*pair) == [1]
    assert Measures().entity_precision(*pair) == [1 / 4]


def test_several_processes_find_the_same_entities(monkeypatch, corpus):
    alone = find_entities(list(corpus["document"]))
    monkeypatch.setattr("capelab.metrics.entities._TEXTS_PER_PROCESS", 18)
    assert find_entities(list(corpus["document"])) == alone != [[]] * len(corpus)


def test_the_metrics_of_one_summary_by_hand(open_own):
    summaries = ["Engineers from London visited Tokyo.", "It was closed.", ""]
    document, reference = "Engineers from London came.", "Engineers left London for Paris and Berlin."
    rows = open_own().measure.of(summaries, [document] * 3, [reference] * 3)
    expected = {"entity_precision": 1 / 2, "entity_recall": 1 / 3, "no_entity": 0, "bigrams_copied": 2 / 4, "length": 5}
    expected |= {"words_copied": 3 / 5, "rouge1": 4 / 12, "rouge2": 0, "rougeL": 4 / 12}
    assert rows.iloc[0].to_dict() == pytest.approx(expected)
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
    assert scorer._model._tokenizer.tokenize("The ferry") == ["ĠThe", "Ġferry"]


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
    with pytest.raises(StudyError, match=re.escape(f"{sys.executable} -m spacy download en_core_web_none")):
        load_spacy("en_core_web_none")


def test_marked_text_is_never_html():
    shown = texts({"<i>": "<script>York</script>"}, [([(8, 12)], [])]).data
    assert "&lt;script&gt;<mark" in shown
    assert "<script>" not in shown and "<i>" not in shown


def test_an_unsupported_word_stands_out_where_styles_are_removed():
    shown = mark_support("York {0} Hull", [(0, 4)], [(9, 13)])
    assert re.sub(' style=".*?"', "", shown) == "<mark>York</mark> {0} <mark><ins>Hull</ins></mark>"


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("The article discusses a bridge.", 1),
        ('"This conversation is about a ferry."', 1),
        ("Summary: the text covers a bridge.", 1),
        ("The article states the bridge has closed.", 0),
        ("The article explains that the bridge has closed.", 0),
        ("The bridge has closed, the article says.", 0),
        ("The textile mill has closed.", 0),
        ("", 0),
    ],
)
def test_describing_the_text_is_told_from_stating_what_it_says(summary, expected):
    assert describing(summary) == expected
