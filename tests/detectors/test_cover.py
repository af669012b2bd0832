"""cover's score and verdicts: by hand with a stand-in for the model, and on plain cases with the real ones."""

import gc
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import capelab
from capelab import StudyError, load_detector
from capelab.cli import main
from capelab.data import example
from capelab.data.fetch.rows import write_rows
from capelab.data.samples import BENCHMARK, FOR_TRAINING, LLM_BENCHMARK, SAMPLES, data_file
from capelab.data.training import among, training_rows
from capelab.detectors.cover.document import Source
from capelab.detectors.cover.head import CoverHead
from capelab.detectors.cover.score import Cover
from capelab.detectors.fitted import SHIPPED
from capelab.detectors.measuring.benchmark import LlmBenchmark, Sizes
from capelab.models.checkpoint import load_model, load_tokenizer, quiet_transformers
from capelab.models.judges.nli import NLIModel, pair_batches

CASES = Path(__file__).parents[1] / "cases"
HEAD = CoverHead("none", [], [], [], [0.5, 1, 2, 1, -3, 0, -1])
EAGER = replace(HEAD, plain=[0, 0, 0, 0, 0, 0, 9])  # it would pass anything
FERRY = "The ferry runs daily. It carries 40 cars."


class Says:
    """An NLI model that gives each listed hypothesis its probabilities, and finds any other entailed."""

    has_contradiction = True

    def __init__(self, answers):
        self.answers = answers

    def __call__(self, pairs):
        return np.array([self.answers.get(claim, [0.99, 0.01, 0]) for _, claim in pairs]).reshape(-1, 3)


def test_a_score_by_hand():
    # Two of three content words, and one of three bigrams, are in the document.
    cover = Cover(Says({"The ferry sinks daily.": [0.2, 0.4, 0.4]}), HEAD)
    odds = 0.5 * math.log(0.2 / 0.8) + math.log(0.6) + 2 * 2 / 3 + 1 / 3 - 1
    assert cover.score([(FERRY, "The ferry sinks daily.")]) == pytest.approx([1 / (1 + math.exp(-odds))])


@pytest.mark.parametrize(
    ("claim", "probabilities", "reason"),
    [
        ("The ferry runs daily.", [0.4, 0.09, 0.51], "contradicted"),
        ("The ferry carries 41 cars.", [1, 0, 0], "contradicted"),
        ("The ferry runs daily, and is haunted.", [0, 1, 0], "not found"),
    ],
)
def test_no_weight_lifts_a_contradiction_a_wrong_number_or_an_invention(claim, probabilities, reason):
    summary = " ".join([*["The ferry runs."] * 9, claim])
    (judgement,) = Cover(Says({claim: probabilities}), EAGER).judge([(FERRY, summary)])
    assert [sentence.verdict for sentence in judgement.sentences] == ["consistent"] * 9 + ["inconsistent"]
    assert (judgement.verdict, judgement.reason) == ("inconsistent", reason)


def test_the_options_keep_their_meaning():
    nli, pair = Says({"The ferry sinks.": [0.25, 0.75, 0]}), [(FERRY, "The ferry carries cars daily. The ferry sinks.")]
    assert Cover(nli, HEAD, overlap=False, over_summary="mean").score(pair) == pytest.approx([(0.99 + 0.25) / 2])
    assert [len(Cover(nli, HEAD, evidence=limit).evidence(pair)[0][0]["evidence"]) for limit in (1, 3)] == [1, 2]


def test_a_true_sentence_is_not_blamed_for_the_false_one_that_it_refers_to():
    false, true = "The ferry never runs.", "It carries 40 cars."
    (judgement,) = Cover(Says(dict.fromkeys([false, f"{false} {true}"], (0, 0, 1))), HEAD).judge(
        [(FERRY, f"{false} {true}")]
    )
    assert [sentence.verdict for sentence in judgement.sentences] == ["inconsistent", "consistent"]


def test_the_weakest_claims_are_read_again_until_the_weakest_has_been():
    doubted = {
        f"The ferry {verb}.": [share, 1 - share, 0]
        for verb, share in [("runs", 0.2), ("carries", 0.3), ("runs daily", 0.4)]
    }
    second = CoverHead("large", [], [], [], [0, 0, 0, 0, 0, 0, 1, 0, 0, 0])
    head = CoverHead("none", [], [], [], [1, 0, 0, 0, 0, 0, 0], second)
    pair = (FERRY, " ".join([*doubted, "It carries 40 cars."]))
    for larger, passes, score in [({}, [2, 2, 2, 1], 0.99), ({"The ferry runs.": [0.1, 0.9, 0]}, [2, 2, 1, 1], 0.1)]:
        cover = Cover(Says(doubted), head, lambda larger=larger: Says(larger))
        assert [finding.passes for finding in cover.explain([pair])[0]] == passes
        assert cover.score([pair]) == pytest.approx([score])
    never_loaded = Cover(Says({}), head, lambda: pytest.fail("No claim is in doubt."))
    assert never_loaded.judge([pair])[0].verdict == "consistent"


@pytest.mark.xdist_group("deberta")
def test_only_a_remark_that_fails_is_not_judged_and_a_text_with_no_claim_has_no_verdict():
    summaries = [
        "## Summary\nThe ferry runs daily. Have a lovely weekend!",
        "The text does not say what a ticket costs, but it carries 40 cars.",
        "Sorry. I can't summarize that.",
        "Happy to help.",
        "<think>Hm",
    ]
    judged, mixed, refused, polite, unfinished = capelab.judge([(FERRY, summary) for summary in summaries])
    assert (judged.verdict, judged.not_judged) == ("consistent", ["Summary", "Have a lovely weekend"])
    assert [(each.text, each.verdict) for each in mixed.sentences] == [("it carries 40 cars.", "consistent")]
    assert mixed.not_judged == ["The text does not say what a ticket costs, but"]
    assert (refused.verdict, refused.reason, refused.not_judged) == ("unknown", "refusal", summaries[2:3])
    assert {(each.verdict, each.reason) for each in (polite, unfinished)} == {("unknown", "nothing to judge")}


def test_a_sentence_that_passes_is_consistent_whatever_it_looks_like():
    (judgement,) = Cover(Says({}), EAGER).judge([(FERRY, "There is no information on casualties. Hope this helps.")])
    assert ([sentence.verdict for sentence in judgement.sentences], judgement.not_judged) == (["consistent"] * 2, [])


@pytest.mark.parametrize(
    "claim",
    [
        "Police have no information.",
        "It did not say when.",
        "The firm left and did not say why.",
        "In a statement, the firm left.",
        "The cause has not been disclosed.",
        "This document covers fares.",
    ],
)
def test_no_model_is_asked_whether_news_is_a_remark(claim):
    (judgement,) = Cover(Says({claim: [0, 0, 1]}), EAGER).judge([(FERRY, claim)])
    assert (judgement.verdict, judgement.not_judged) == ("inconsistent", [])


def test_an_emoji_that_is_left_beside_a_remark_is_no_claim():
    remark = "You are welcome - 👍"
    nli = Says({remark: [0, 0, 1], "👍": [0, 1, 0]})
    (judgement,) = Cover(nli, EAGER).judge([(FERRY, f"The ferry runs daily. {remark}")])
    assert (judgement.verdict, judgement.not_judged) == ("consistent", ["You are welcome"])


@pytest.mark.xdist_group("deberta")
def test_an_emoji_makes_no_claim_of_a_courtesy_and_no_courtesy_of_a_claim():
    endings = [
        "Have a lovely weekend! 🎉",
        "Enjoy your stay! ✨",
        "Thanks for your patience! ❤️",
        "Tickets are free! 🎉",
    ]
    report = capelab.judge([(FERRY, f"The ferry runs daily. {ending}") for ending in endings], passes=1)
    assert [judgement.verdict for judgement in report] == ["consistent"] * 3 + ["inconsistent"]


def test_a_sentence_with_half_of_an_emoji_can_fail():
    summary = "The ferry sank \ud83d today."
    (judgement,) = Cover(Says({"The ferry sank? today.": [0, 0, 1]}), EAGER).judge([(FERRY, summary)])
    assert (judgement.verdict, judgement.weakest.text) == ("inconsistent", summary)


def test_long_documents_are_not_all_kept_in_memory(monkeypatch):
    monkeypatch.setattr("capelab.detectors.cover.score.AT_ONCE", 50_000, raising=False)
    held = []

    class Counting(Says):
        def __call__(self, pairs):
            gc.collect()
            held.append(sum(type(each) is Source and len(each.text) > 20_000 for each in gc.get_objects()))
            return super().__call__(pairs)

    pairs = [(f"Report {number}. " + "The ferry runs daily. " * 1200, "The ferry runs daily.") for number in range(6)]
    assert {judgement.verdict for judgement in Cover(Counting({}), HEAD).judge(pairs)} == {"consistent"}
    assert 1 <= max(held) <= 3


def test_the_end_of_a_long_document_is_read():
    claim = "A temporary ferry will run every morning."
    ((finding,),) = Cover(Says({}), HEAD).explain([("The council met again today. " * 3000 + claim, claim)])
    assert finding.call == (claim, claim)


@pytest.mark.parametrize(
    ("labels", "supported"), [({0: "unsupported", 1: "supported"}, 1), ({0: "entailment", 1: "not_entailment"}, 0)]
)
def test_a_checker_with_two_labels_gives_its_own_probability(tiny, labels, supported):
    checkpoint, pair = tiny("nli", id2label=labels), ("The council will pay.", "The council will pay for repairs.")
    logits = load_model(checkpoint, "AutoModelForSequenceClassification")(
        **load_tokenizer(checkpoint)(*pair, return_tensors="pt", return_token_type_ids=True)
    ).logits
    expected = logits.softmax(-1)[0, supported].item()
    assert load_detector(model=str(checkpoint.folder)).score([pair]) == pytest.approx([expected], abs=1e-5)


@pytest.mark.parametrize("labels", [{0: "0", 1: "1"}, {0: "LABEL_0", 1: "LABEL_1"}])
def test_a_probe_settles_which_numbered_label_means_supported(tiny, monkeypatch, labels):
    folder = str(tiny("nli", id2label=labels).folder)
    for answers, verdicts in [([0.9, 0.1], "as RTE does"), ([0.1, 0.9], "as MiniCheck does")]:

        def classify(model, checkpoint, pairs, one_separator=False, answers=answers):
            return np.array([answers if claim in premise else answers[::-1] for premise, claim in pairs])

        monkeypatch.setattr("capelab.models.judges.nli.classify", classify)
        scores = load_detector(model=folder).score([(FERRY, "The ferry runs daily."), (FERRY, "The ferry carries.")])
        assert scores == pytest.approx([0.9, 0.1]), verdicts
    monkeypatch.setattr("capelab.models.judges.nli.classify", lambda *_: np.array([[0.9, 0.1]] * 2))
    with pytest.raises(StudyError, match="its labels have no names"):
        load_detector(model=folder)


def test_albert_gets_segment_ids_though_its_tokenizer_offers_none(tokenizer, tmp_path):
    hf, pair = quiet_transformers(), ("The council will pay.", "The council will pay for repairs.")
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4, "intermediate_size": 64}
    labels = dict(enumerate(["entailment", "neutral", "contradiction"]))
    config = hf.AlbertConfig(vocab_size=len(tokenizer), id2label=labels, initializer_range=0.3, **sizes)
    model = hf.AlbertForSequenceClassification(config).eval()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert "token_type_ids" not in tokenizer(*pair)
    expected = model(**tokenizer(*pair, return_token_type_ids=True, return_tensors="pt")).logits.softmax(-1)
    assert NLIModel(str(tmp_path))([pair]) == pytest.approx(expected.detach().numpy(), abs=1e-5)


def test_minichecks_input_has_one_separator_and_another_classifier_is_refused(tiny):
    nli = load_detector("cover-fast").nli
    tokenizer = load_tokenizer(nli.checkpoint)
    ((_, inputs, _),) = pair_batches(tokenizer, [("It runs.", "It does.")], nli._model, one_separator=True)
    assert inputs["input_ids"][0].tolist() == tokenizer(f"It runs.{tokenizer.eos_token}It does.")["input_ids"]
    with pytest.raises(StudyError, match="is not an NLI model"):
        load_detector(model=str(tiny("nli", id2label={0: "NEGATIVE", 1: "POSITIVE"}).folder))


@pytest.mark.xdist_group("deberta")
@pytest.mark.parametrize(("name", "least_right"), [("summaries.csv", 41), ("more-summaries.csv", 51)])
def test_the_default_gets_the_plain_cases_right(name, least_right):
    cases = pd.read_csv(CASES / name, index_col="id")
    table = capelab.judge(cases).table().set_index(cases.index)
    passed = table["verdict"] == "consistent"
    assert (passed == cases["consistent"]).sum() >= least_right
    assert (passed & (cases["consistent"] == 0)).sum() <= 1
    marked = {"barrier-negation": "not", "library-wrong-person": "librarian Maria Okafor", "ward-false-item": "doctors"}
    assert all(table.at[case, "words_at_fault"] == words for case, words in marked.items() if case in cases.index)


@pytest.mark.xdist_group("deberta")
def test_the_default_reads_headings_tables_and_values():
    cases = pd.read_csv(CASES / "reading.csv")
    verdicts = capelab.judge(cases).table()["verdict"]
    assert (verdicts == cases["expected"]).sum() >= 34
    assert "consistent" not in set(verdicts[cases["expected"] != "consistent"])


@pytest.mark.xdist_group("deberta")
@pytest.mark.parametrize(("name", "wrong", "passed"), [("answers.csv", 0, 0), ("more-answers.csv", 3, 1)])
def test_the_default_reads_answers_chats_logs_and_rounded_values(name, wrong, passed):
    cases = pd.read_csv(CASES / name)
    verdicts = capelab.judge(cases).table()["verdict"]
    assert (verdicts != cases["expected"]).sum() <= wrong
    assert (verdicts[cases["expected"] == "inconsistent"] == "consistent").sum() <= passed


@pytest.mark.slow
@pytest.mark.xdist_group("deberta")
@pytest.mark.parametrize(("name", "alarms", "found"), [("business.csv", 2, 7), ("more-business.csv", 0, 4)])
def test_the_default_passes_true_business_summaries_and_finds_the_false_sentence(name, alarms, found):
    report = capelab.judge(pd.read_csv(CASES / name))
    pairs = list(zip(report[::2], report[1::2], strict=True))
    assert sum(true.verdict != "consistent" for true, _ in pairs) <= alarms
    caught = [false.verdict == "inconsistent" and false.weakest.text not in true.summary for true, false in pairs]
    assert sum(caught) >= found


def test_a_head_from_the_last_release_makes_one_pass(root):
    head = CoverHead.load(root / "tests" / "released" / "0.2.0" / "cover.json")
    assert (head.second, len(head.vector), len(head.claim)) == (None, 2304, 7)
    assert Cover(Says({}), head).judge([(FERRY, "The ferry runs daily.")])[0].verdict == "consistent"


@pytest.mark.xdist_group("deberta")
def test_the_shortcuts_in_deberta_change_no_probability():
    nli, pairs = load_detector().nli, [(example.ARTICLE, example.FAITHFUL), ("The ferry runs.", "It sinks.")]
    inputs = load_tokenizer(nli.checkpoint)(*map(list, zip(*pairs, strict=True)), padding=True, return_tensors="pt")
    plain = load_model(nli.checkpoint, "AutoModelForSequenceClassification")(**inputs).logits.softmax(-1)
    assert nli(pairs) == pytest.approx(plain[:, nli.order].detach().numpy(), abs=1e-5)


def test_cover_fast_has_a_head_and_a_verdict_and_the_heads_are_small():
    cases = pd.read_csv(CASES / "summaries.csv")
    passed = capelab.judge(cases, "cover-fast").table()["verdict"] == "consistent"
    assert (passed == cases["consistent"]).sum() >= 36
    assert load_detector("cover-fast").head.nli_model.startswith("cross-encoder/nli-MiniLM2-L6-H768@")
    assert sum(path.stat().st_size for path in SHIPPED.glob("cover*.json")) < 200_000


@pytest.fixture
def data_folder(tmp_path):
    """Fictional rows in every set. Only article 0 of each training set is also in a test split."""

    def article(name, number):
        things = [f"{name}{'x' * number}{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
        return f"The council will pay for the repairs in London. They were {' and '.join(things)}."

    def rows(name, split, text):
        summaries = enumerate(["The council will pay in Tokyo.", "The council will pay."])
        return [
            {"id": f"{name}-{split}-{number}-{label}", "dataset": name, "split": split, "origin": "news"}
            | {"doc_id": f"{name}{number}", "document": text(number), "summary": summary, "label": label}
            for label, summary in summaries
            for number in range(5)
        ]

    for name in (*BENCHMARK, *LLM_BENCHMARK):
        write_rows(tmp_path / f"consistency/{name}.test.jsonl.gz", rows(name, "test", lambda n: article("test", n)))
    for name in ("ragtruth", "summedits", *FOR_TRAINING):
        split = "train" if name in FOR_TRAINING else "validation"
        copied = rows(name, split, lambda n: article("own", n) if n else f"(Agency) Updated. {article('test', 0)}")
        write_rows(tmp_path / f"consistency/{name}.{split}.jsonl.gz", copied)
    chat = {"id": "1", "document": "Ann: I will pay.\nBen: Good.", "summary": "Ann will pay."}
    copied = chat | {"id": "2", "document": "Ann: I will go.\nBen: Good."}
    write_rows(data_file(tmp_path, "samsum", "train"), [chat, copied])
    write_rows(data_file(tmp_path, "samsum", "test"), [copied])
    for corpus, fields in SAMPLES.items():
        for split in ("train", "validation", "test"):
            row = dict.fromkeys(["id", *fields], f"{corpus} {split}")
            write_rows(tmp_path / corpus / f"{split}.jsonl.gz", [row])
    return tmp_path


def test_training_leaves_out_tofueval_and_any_copy_of_a_test_article(data_folder):
    synthetic = pd.DataFrame(columns=["id", "dataset", "doc_id", "document", "summary", "label", "span"])
    rows = training_rows(data_folder, synthetic, 0)
    (right, wrong), rows = rows.query("dataset == 'dialogue'").itertuples(), rows.query("dataset != 'dialogue'")
    assert (right.summary, right.spans, wrong.label) == ("Ann will pay.", [], 0)
    assert wrong.summary[slice(*wrong.spans[0])].startswith("Ben")
    assert set(rows["dataset"]) == {"ragtruth", "summedits", *FOR_TRAINING}
    assert {doc_id[-1] for doc_id in rows["doc_id"]} == set("1234")
    assert {row.summary[slice(*span)] for row in rows.itertuples() for span in row.spans} == {"in", "Tokyo"}
    assert among(pd.Series(["Short.", "Other."]), ["short"]).tolist() == [True, False]


def test_fit_writes_a_head_that_learned_its_rows(data_folder, own_profile, tiny, monkeypatch):
    monkeypatch.setattr("capelab.detectors.cover.score.DOUBTED", 1)  # one reading settles rows as plain as these
    flags = ["--profile", own_profile, "--data", data_folder, "--cache", data_folder / "cache"]
    assert main(["fit", "cover", *map(str, flags), "--out", str(data_folder / "mine.json")]) == 0
    assert len(load_detector(weights=data_folder / "mine.json").head.second.claim) == 10
    cover = load_detector(weights=data_folder / "mine.json", passes=1)
    assert (cover.nli.name, len(cover.head.vector)) == (str(tiny("nli").folder), 3 * 32)
    document = "The council will pay for the repairs in London."
    (wrong,), (right,) = cover.explain(
        [(document, "The council will pay in Tokyo."), (document, "The council will pay.")]
    )
    assert wrong.signals["weakest_word"] < 0 < right.signals["weakest_word"]
    assert NLIModel(cover.nli.name)([right.call])[0] == pytest.approx(right.probabilities, abs=1e-5)


def test_the_llm_benchmark_counts_false_alarms_and_misses_apart():
    rows = pd.DataFrame({"id": list("abcdef"), "label": [1, 1, 1, 1, 0, 0], "score": [0.9, 0.8, 0.7, np.nan, 0.6, 0.1]})
    rows = rows.assign(dataset="ragtruth", split="test", origin="news", doc_id=rows["id"])
    scores = rows[["dataset", "split", "id", "score"]].assign(detector="cover", variant="llm")
    figures = LlmBenchmark(rows.drop(columns="score"), Sizes(), 0).aggregate(scores, [])["detector_llm_figures"]
    found = figures.query("scope == 'all' and dataset == 'ragtruth'").set_index("measure")["value"].to_dict()
    assert found == {"auc": 100, "accuracy_at_threshold": 62.5, "false_alarms": 25, "misses": 50}


def test_half_of_an_emoji_is_no_obstacle(tiny):
    assert 0 < load_detector(model=str(tiny("nli").folder)).score([("It runs \ud83d.", "It runs \ud83d.")])[0] < 1
