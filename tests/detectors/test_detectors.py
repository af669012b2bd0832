import math

import numpy as np
import pytest

from capelab import StudyError, load_detector
from capelab.data import example
from capelab.detectors.dae.detector import JudgedArc, Verdict
from capelab.detectors.evidence import read_article
from capelab.detectors.fitted import SHIPPED
from capelab.detectors.questions import Questions, token_f1
from capelab.detectors.registry import VERSIONS
from capelab.detectors.summac import Blocks, ConvWeights, SummaCConv, SummaCZS, blocks, histogram, zero_shot
from capelab.detectors.tidying import tidy
from capelab.models.judges.reading import Answer

# Two document blocks by two summary blocks, each as entailment, neutral, contradiction.
MATRIX = np.array([[[0.9, 0.1, 0.0], [0.1, 0.3, 0.6]], [[0.2, 0.5, 0.3], [0.4, 0.5, 0.1]]])


class Literal:
    """An NLI model for which a premise entails only what it contains."""

    name = pinned = "literal"

    def __call__(self, pairs):
        return np.array([[0.9, 0.1, 0] if h in p else [0.1, 0.7, 0.2] for p, h in pairs]).reshape(-1, 3)

    def too_long(self, pairs):
        return np.zeros(len(pairs), dtype=bool)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [((), (0.6 - 0.2) / 2), (("E",), 0.65), (("C",), 0.55), (("E", "mean", "min"), 0.25), (("E", "min", "max"), 0.2)],
)
def test_zero_shot_by_hand(rule, expected):
    assert zero_shot(MATRIX, *rule) == pytest.approx(expected)


def test_the_histogram_counts_blocks_and_averages_over_the_summary():
    assert histogram(MATRIX, "CE", [0, 0.5, 1]).tolist() == [1.5, 0.5, 1.5, 0.5]
    assert histogram(MATRIX, "N", [0, 0.5, 1]).tolist() == [1, 1]


def test_granularities():
    text = "The ferry runs. No. The bridge is shut.\n\nThe council pays."
    assert blocks(text, "sentence") == ["The ferry runs.", "The bridge is shut.", "The council pays."]
    assert blocks(text, "two-sentences")[:2] == [
        "The ferry runs. The bridge is shut.",
        "The bridge is shut. The council pays.",
    ]
    assert blocks(text, "paragraph") == ["The ferry runs. No. The bridge is shut.", "The council pays."]
    assert blocks(text, "document") == [text]


def test_summac_reports_that_it_cuts_a_long_document():
    claim = "A temporary ferry will run every morning."
    pair = [("The council met again today. " * 3000 + claim, claim)]
    summac = SummaCZS(Literal(), Blocks(), "E")
    assert (summac.score(pair)[0], summac.truncated(pair)[0]) == (0.1, True)


def test_conv_is_the_logistic_of_the_histogram_and_survives_a_file(tmp_path):
    ConvWeights("literal", Blocks(), "E", [0, 0.5, 1], [-0.5, 3], -1).save(tmp_path / "w.json")
    conv = SummaCConv(Literal(), ConvWeights.load(tmp_path / "w.json"))
    pair = ("The ferry runs daily. The bridge is shut. The council pays.", "The bridge is shut.")
    assert conv.score([pair]) == pytest.approx([1 / (1 + math.exp(-(2 * -0.5 + 3 - 1)))])
    assert conv.evidence([pair]) == [[{"sentence": pair[1], "score": 0.9, "evidence": [pair[1]]}]]


def test_conv_refuses_weights_that_were_not_fitted_for_it(tmp_path):
    with pytest.raises(StudyError, match="were fitted for cross-encoder"):
        SummaCConv(Literal(), ConvWeights.load(SHIPPED / "summac-conv.json"))
    with pytest.raises(StudyError, match="does not hold this detector's weights"):
        load_detector("summac-conv", weights=SHIPPED / "dae.json")


def test_retrieval_gathers_a_claims_sources_in_the_articles_order():
    evidence = read_article(example.ARTICLE).evidence("Holt Engineering needs six weeks.", 3)
    assert [sentence.split()[1] for sentence in evidence] == ["leader", "contract"]


def test_tokenised_lower_case_text_reads_as_prose():
    assert tidy("it -lrb- built 1897 -rrb- is n't safe .") == "it (built 1897) isn't safe."
    assert tidy(example.ARTICLE) == example.ARTICLE
    assert read_article(example.ARTICLE).sentences_of("the firm is in leeds .") == ["The firm is in Leeds."]


def test_daes_figures_by_hand():
    arcs = [JudgedArc("found", "Priya", "nsubj", 0.2), *[JudgedArc("found", "cracks", "dobj", 0.9)] * 3]
    verdict, nothing = Verdict([("s", arcs)]), Verdict([("Yes.", [])])
    assert (verdict.errors, verdict.d_arc, verdict.d_sum, verdict.words) == (1, 0.75, 0, ["found", "Priya"])
    assert np.isnan([nothing.errors, nothing.d_arc, nothing.d_sum]).all()


@pytest.mark.parametrize(("style", "expected"), [("feqa", 1 / 2), ("qafacteval", 1.0), ("questeval", (0.7 + 0.95) / 2)])
def test_question_metrics_by_hand(style, expected):
    """Both questions about the summary are answered `London`, so the one about Paris fails, or is filtered out."""
    detector = Questions(
        style, lambda prompts: ["Where?"] * len(prompts), lambda calls: [Answer("London", 0.9)] * len(calls)
    )
    assert detector.score([("They flew to London.", "They flew from Paris to London.")]) == pytest.approx([expected])
    assert token_f1("the old bridge", "A bridge!") == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    "name", ["cover-fast", "summac-zs", "summac-conv", "nli-document", "dae", "entities", "bigrams"]
)
def test_real_detectors_prefer_the_faithful_summary_repeat_themselves_and_stay_quiet(name, capsys):
    summaries = ["The town council agreed on Tuesday to pay for repairs.", example.INVENTED, "", " . "]
    pairs = [*((example.ARTICLE, summary) for summary in summaries), ("", example.FAITHFUL)]
    scores = load_detector(name).score(pairs)
    assert scores[0] > scores[1]
    assert np.isnan(scores[2:]).all()
    np.testing.assert_array_equal(load_detector(name).score(pairs), scores)
    assert capsys.readouterr() == ("", "")


def test_the_shipped_dae_finds_invented_words_in_either_case_and_is_small():
    verdicts = load_detector("dae").explain((example.ARTICLE, s) for s in (example.INVENTED, example.INVENTED.lower()))
    assert all({"1897", "reed"} <= {word.lower() for word in verdict.words} for verdict in verdicts)
    assert (SHIPPED / "dae.json").stat().st_size < 1_000_000


def test_dae_is_not_word_overlap():
    dae, said = load_detector("dae"), "The council refused to pay, and the engineers agreed to help."
    right, wrong = dae.score([(said, "The council refused to pay."), (said, "The council agreed to pay.")])
    assert right > wrong


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: load_detector("summac"), "Unknown detector 'summac'. Use cover, "),
        (lambda: load_detector("cover-fast", evidnce=2), "no option 'evidnce'. It takes model, evidence"),
        (lambda: load_detector("cover-fast", evidence=0), "Bad value for evidence"),
        (lambda: load_detector("summac-zs", granularity="word"), "Unknown granularity 'word'"),
        (lambda: load_detector("cover", weights="nowhere.json"), "There is no file nowhere.json"),
        (lambda: load_detector("summac-conv", weights=SHIPPED), "There is no file .*weights"),
        (lambda: load_detector("dae", weights=SHIPPED), "There is no file .*head.json"),
        (lambda: load_detector("factcc-style"), "capelab fit factcc-style"),
        (lambda: load_detector("bigrams").score(("an article", "a summary")), "Item 1 is not a .document, summary."),
        (lambda: load_detector("bigrams").score([("a" * 1_000_001, "b")]), "the limit is 1,000,000"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(StudyError, match=message):
        call()


# Saved scores are known to be stale only by a detector's version. If its scores change on purpose, raise its number in
# registry.VERSIONS, and enter the new number and scores here.
KNOWN_SCORES = {
    "cover": [4, 0.803, 0.487],
    "cover-fast": [4, 0.803, 0.487],
    "summac-zs": [1, 0.745, 0.719],
    "summac-conv": [1, 0.623, 0.402],
    "nli-document": [1, 0.807, 0.732],
    "mnli": [1, 0.849, 0.849],
    "dae": [1, 0.684, 0.056],
    "factcc-style": [1, 0.821, 0.744],
    "feqa-style": [1, 0.0, 0.044],
    "questeval-style": [1, 0.314, 0.338],
    "qafacteval-style": [1, 0.0, 0.0],
    "entities": [4, 1.0, 0.0],
    "bigrams": [1, 0.5, 0.263],
}


def test_a_detectors_scores_change_only_with_its_version(open_own):
    detectors = open_own("detectors.dae=shipped").detectors
    pairs = [(example.ARTICLE, summary) for summary in (example.MISATTRIBUTED, example.THREE_SENTENCES)]
    found = {name: [version, *detectors.load(name).score(pairs)] for name, version in VERSIONS.items()}
    assert found == {name: pytest.approx(known, abs=5e-3, nan_ok=True) for name, known in KNOWN_SCORES.items()}
