"""How cover reads a summary and a document, before any model does."""

import pytest
from capelab.detectors.cover.inquiry import inquiries
from hypothesis import given
from hypothesis import strategies as st

from capelab.common.language import is_english_pair
from capelab.common.text import word_spans
from capelab.data import example
from capelab.detectors.cover.claims import find_claims
from capelab.detectors.cover.document import read_source

DOCUMENT = "The harbour authority bought 1,200 tonnes of gravel. Twelve workers laid it. Anna Berg thanked them."
FIRST, SECOND = "The authority bought gravel.", "Twelve workers laid the gravel."
CHAT = "Anna: Can you cook today?\nBen: Sorry. I'm late. I'll cook tomorrow."


def claims(summary, document=DOCUMENT):
    return find_claims(summary, read_source(document))


@pytest.mark.parametrize(
    "layout",
    [
        "{} {}",
        "- {}\n- {}",
        "1. {}\r\n2. {}\r\n",
        "(a) {}\n(b) {}",
        "• **{}**\n• _{}_",
        "> {}\n>\n> `{}`",
        "Key points: 1. {} 2. {}",
        "## Summary\n\n### Key Points\n{}\n\n---\n\n**Next steps**\n{}",
        "**Purchase:** {}\n**Outcome**: {}",
        "Sure! Here is a concise summary of the article in 20 words or less:\n\n{} {}",
        "Here's a two-sentence summary. {} {} I hope this helps! Let me know if you want more on the harbour.",
        "TL;DR: {} {}\n\n(Word count: 9)",
        "{} [1][2] {}【3†source】",
        "Great question! This is a summary of the text.\n{} {}\nBest regards,\nAssistant",
        "In short: {} {}\n\n**Sources:**\n[1] Norwick Times\n- https://example.org/a\n\n[^1]: The Times, 2021.",
        "### Purchase Price\n{}\n- **Work Schedule:** {} (Source: the article)",
        "\x1b[32m{} {}\x1b[0m",
        "<ul><li>{}</li>\n<li><b>{}</b></li></ul>",
        "| Point |\n|---|\n| {} |\n| {} |",
        "```markdown\n{}\n{}\n```",
    ],
)
def test_formatting_changes_no_claim(layout):
    summary = layout.format(FIRST, SECOND)
    assert [claim.text for claim in claims(summary)] == [FIRST, SECOND]
    assert [summary[claim.start : claim.end] for claim in claims(summary)] == [FIRST, SECOND]


@pytest.mark.parametrize(
    ("summary", "stated"),
    [
        ("## Harbour closes", "Harbour closes"),
        ("Here is why the authority sacked its engineer:", "Authority sacked its engineer"),
        ("Here is a summary: the harbour has closed.", "The harbour has closed."),
        ("- **Strike called off:** Workers laid the gravel.", "Strike called off|Workers laid the gravel."),
        ("**Deaths:** 12", "Deaths: twelve"),
        ("Anna: Thanked all the workers.", "Anna: Thanked all the workers."),
        ("If you need gravel, you must apply by May.", "If you need gravel, you must apply by May."),
        ("Overall, the article says that [costs](http://example.org/a) rose.", "Costs rose."),
        ("The gravel weighed -5 tonnes.", "The gravel weighed -5 tonnes."),
    ],
)
def test_a_claim_in_a_heading_a_label_or_a_lead_in_counts(summary, stated):
    assert [claim.text for claim in claims(summary)] == stated.split("|")


def test_a_pronoun_and_a_fragment_get_their_context():
    found = claims("Anna Berg leads the authority. She thanked them. She left.\nThe harbour has:\n- a pier\n- 3 cranes")
    assert [claim.context for claim in found[1:3]] == ["Anna Berg leads the authority."] * 2
    assert [(claim.context, claim.text) for claim in found[3:]] == [
        ("The harbour has:", t) for t in ("a pier", "3 cranes")
    ]


PIECES = [
    "The ferry",
    "runs",
    "12",
    "cafe\u0301",
    "İ",
    "😀",
    "**",
    "_",
    "[1]",
    "- ",
    "1. ",
    "# ",
    ": ",
    ". ",
    "|",
    "n't",
    "\n",
    "\r\n",
    " ",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join))
def test_any_summary_gives_ordered_claims_whose_words_lie_inside_them(summary):
    found = inquiries(DOCUMENT, summary, 3)
    edges = [edge for inquiry in found for edge in (inquiry.claim.start, inquiry.claim.end)]
    assert edges[::2] == sorted(edges[::2]) and all(0 <= edge <= len(summary) for edge in edges)
    for inquiry in found:
        claim, places = inquiry.claim, inquiry.claim.places(summary)
        assert 0 < len(places) == len(word_spans(claim.text)) == len(inquiry.lacking)
        assert all(claim.start <= start < end <= claim.end for start, end in places)


def test_a_respelled_number_keeps_its_place():
    summary = "It bought **1200** tonnes, and a dozen men laid it."
    (claim,) = claims(summary)
    assert claim.text == "It bought 1,200 tonnes, and twelve men laid it."
    assert [summary[start:end] for start, end in claim.places(summary)[2:6]] == ["1200", "tonnes", "and", "a dozen"]


@pytest.mark.parametrize(
    "chat",
    [
        CHAT,
        CHAT.replace("\n", " "),
        CHAT.replace(": ", ":\n"),
        "[09:15] " + CHAT.replace("\nBen", "\r\n[09:16] **Ben**"),
    ],
)
def test_a_speaker_stays_with_their_words(chat):
    passage = read_source(chat).passage("Ben will cook tomorrow.", 1)
    assert passage.evidence == ["Ben: I'll cook tomorrow."]
    assert passage.premise.endswith("Ben: Ben is late. Ben: Ben will cook tomorrow.")


def test_a_colon_in_an_article_makes_no_speaker():
    assert read_source("Update: the ferry runs. I said so.").sentences == ["Update: the ferry runs.", "I said so."]


def test_evidence_that_starts_with_a_pronoun_is_read_with_the_sentence_before():
    document = f"{example.ARTICLE} {example.ARTICLE} Tom Reed sells fish. He opened a stall."
    passage = read_source(document).passage("Someone opened a stall.", 1)
    assert passage == (["He opened a stall."], "Tom Reed sells fish. He opened a stall.")


@pytest.mark.parametrize("filler", [" ", "\n", "*", "[", "_", "1,", "a: ", "|"])
def test_a_long_run_of_one_thing_is_read(filler):
    """In quadratic time, this would take hours."""
    text = f"The ferry runs. {filler * 20_000} The bridge is shut."
    assert claims(text, text)[0].text.startswith("The ferry runs")


def test_english_is_told_from_other_languages_even_among_foreign_names():
    assert is_english_pair(
        "Hans Müller met Jürgen Schmidt in Köln. They talked.", "Juan de la Vega visited Santa Cruz."
    )
    assert not is_english_pair("Le ferry circule chaque jour vers l'île.", "Le ferry ne circule jamais.")
    assert not is_english_pair(example.ARTICLE, "Die Brücke ist seit März geschlossen.")
