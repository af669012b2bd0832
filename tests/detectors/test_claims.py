"""How cover reads a summary and a document, before any model does."""

from itertools import compress
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from capelab.common.language import is_english_pair
from capelab.common.text import word_spans, words
from capelab.data import example
from capelab.detectors.cover.claims import find_claims, not_judged
from capelab.detectors.cover.document import read_source
from capelab.detectors.cover.finding import findings

DOCUMENT = "The harbour authority bought 1,200 tonnes of gravel. Twelve workers laid it. Anna Berg thanked them."
FIRST, SECOND = "The authority bought gravel.", "Twelve workers laid the gravel."
CHAT = "Anna: Can you cook today?\nBen: Sorry. I'm late. I'll cook tomorrow."


def claims(summary, document=DOCUMENT):
    return find_claims(summary, read_source(document).words)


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
        "**Background:** {}\n**Outcome**: {}",
        "Sure! Here is a concise summary of the article in 20 words or less:\n\n{} {}",
        "Here's a two-sentence summary. {} {}",
        "TL;DR: {} {}\n\n(Word count: 9)",
        "{} [1][2] {}【3†source】",
        "This is a summary of the text.\n{} {}",
        "<think>\nWas it 13 workers? No.\n</think>\n{} {}",
        "## Engineering Standup Notes\n{}\n### Gravel update\n{}",
        "\x1b[32m{} {}\x1b[0m",
        "<ul><li>{}</li>\n<li><b>{}</b></li></ul>",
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
        ("## Nobody was paid\nThey left.", "Nobody was paid|They left."),
        ("**Workers guilty**\nThey left.", "Workers guilty|They left."),
        ("## No updates", "No updates"),
        ("## Ferry sank: summary", "Ferry sank: summary"),
        ("Sure, it is free.", "Sure, it is free."),
        ("## Fatal accident summary\nThey left.", "Fatal accident summary: They left."),
        ("### Financial outlook\n- It is poor.", "Financial outlook: It is poor."),
        ("Here is why the authority sacked its engineer:", "Here is why the authority sacked its engineer:"),
        ("Here is a summary of how Berg was jailed:\nShe left.", "Here is a summary of how Berg was jailed: She left."),
        ("Here is a summary: the harbour has closed.", "the harbour has closed."),
        ("- **Strike called off:** Workers laid the gravel.", "Strike called off: Workers laid the gravel."),
        ("**Deaths:** 12", "Deaths: 12"),
        ("Tom: Thanked all the workers.", "Tom: Thanked all the workers."),
        ("Thanks to Berg, it is over.", "Thanks to Berg, it is over."),
        ("Let me know if the thief returns.", "Let me know if the thief returns."),
        ("[^1]: Berg was jailed.", "Berg was jailed."),
        (
            "The article says that [costs](http://a.example) rose.",
            "The article says that costs (http://a.example) rose.",
        ),
        ("The <i> tag is allowed.", "The <i> tag is allowed."),
        ("The gravel weighed -5 tonnes.", "The gravel weighed -5 tonnes."),
        ("It grew (Okafor et al., 2019). It shrank.", "It grew (Okafor et al., 2019).|It shrank."),
        ("Okafor et al. saw it in Fig. 3 too.", "Okafor et al. saw it in Fig. 3 too."),
        ("the pier shut. the ferry left.", "the pier shut.|the ferry left."),
        ("The ferry\nleft.", "The ferry left."),
        ("Profit fell to £67m. Debt fell to £210m.", "Profit fell to £67m.|Debt fell to £210m."),
        ("| Revenue | 99 euros |\n|---|---|\n| Staff | 310 |", "Revenue is 99 euros.|Staff is 310."),
    ],
)
def test_a_claim_in_a_heading_a_label_or_a_lead_in_counts(summary, stated):
    assert [claim.text for claim in claims(summary)] == stated.split("|")


def test_a_pronoun_and_a_fragment_get_their_context():
    found = claims("Anna Berg leads the authority. She thanked them. She left.\nThe harbour has:\n- a pier\n- 3 cranes")
    assert [claim.context for claim in found[1:3]] == ["Anna Berg leads the authority."] * 2
    assert [(claim.context, claim.text) for claim in found[3:]] == [
        ("", "The harbour has: a pier"),
        ("The harbour has:", "3 cranes"),
    ]


PIECES = [
    *("The ferry", "runs", "12", "sank", "cafe\u0301", "İ", "😀", "n't", "Summary", "Here is", "Thanks", "Let me know"),
    *("**", "_", "`", "[1]", "[a](b)", "- ", "1. ", "# ", ": ", ". ", "<b>", "</b>", "<think>", "</think>"),
    *("|", "| a | 2 |\n", "\n|---|---|\n", "\t", "  ", "\n", "\r\n", " ", " ", " "),
]
SUMMARIES = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@settings(max_examples=300)
@given(SUMMARIES)
def test_every_word_is_read_or_shown_as_not_judged(summary):
    found = claims(summary)
    skipped = not_judged(summary, found)
    for start, end in word_spans(summary):
        readers = [normalize("NFD", claim.text) for claim in found if claim.start <= start and end <= claim.end]
        is_read = any(normalize("NFD", summary[start:end]) in text for text in readers)
        assert is_read or any(first <= start and end <= last for first, last in skipped)


@settings(max_examples=100)
@given(SUMMARIES.filter(lambda summary: "think" not in summary), st.integers(0, 200))
def test_a_statement_is_judged_wherever_it_stands(summary, position):
    summary = f"{summary[:position]} nobody survived {summary[position:]}"
    assert any("nobody survived" in claim.text for claim in claims(summary))


@given(SUMMARIES)
def test_any_summary_gives_ordered_claims_whose_words_lie_inside_them(summary):
    found = findings(DOCUMENT, summary, 3)
    edges = [edge for finding in found for edge in (finding.claim.start, finding.claim.end)]
    assert edges[::2] == sorted(edges[::2]) and all(0 <= edge <= len(summary) for edge in edges)
    for finding in found:
        claim, places = finding.claim, finding.claim.places(summary)
        assert 0 < len(places) == len(word_spans(claim.text)) == len(finding.lacking)
        assert all(claim.start <= start < end <= claim.end for start, end in places)


@pytest.mark.parametrize(
    ("document", "written", "read"),
    [
        ("It opens on 12 May. Take a dozen eggs.", "It opens on 12 May.", None),
        ("It has 1,990 seats.", "It opened in 1990.", None),
        ("It leaves at 4 pm.", "It leaves at 16:00.", "It leaves at 4 pm."),
        ("It leaves at 4 pm.", "It leaves at 4 am.", None),
        ("It is 91.64% full.", "It is 92% full.", "It is 91.64% full."),
        ("It is 91.64% full.", "It is 94% full.", None),
        ("It is 91.64% full.", "It is over 91.6% full.", None),
        ("Ann scored 4.41. Ben scored 4.362.", "Ben scored 4.4.", "Ben scored 4.362."),
        ("It is 2.7 miles away.", "It has 3 rooms.", None),
        ("It took 6.8 hours.", "It opened in August.", None),
        ("It is two and a half miles.", "It is 2.5 miles.", "It is two and a half miles."),
        ("It rose.", "It is worth $795–800M.", "It is worth $795 million to $800 million."),
    ],
)
def test_the_model_reads_what_was_written_or_means_the_same(document, written, read):
    (finding,) = findings(document, written, 3)
    assert finding.call == (document, read or written)


@pytest.mark.parametrize(
    "table",
    [
        "| ($ millions) | Sales | Profit |\n|---|--:|--:|\n| **Norvik** | 120 | (4.1) |",
        "In millions of USD:\n\n\tSales\tProfit\r\nNorvik\t120\t(4.1)",
        "            Sales ($m)   Profit ($m)\nNorvik      120          -4.1",
        "<table><tr><th></th><th>Sales</th><th>Profit</th></tr>\n"
        "<tr>\n<td>Norvik</td>\n<td>$120M</td><td>-$4.1M</td></tr></table>",
    ],
)
def test_a_cell_keeps_its_row_column_and_unit(table):
    read = [sentence.replace(" ($m)", "") for sentence in read_source(table).sentences[-2:]]
    assert read == ["Norvik: Sales is $120 million.", "Norvik: Profit is -$4.1 million."]


def test_a_row_is_quoted_with_its_header():
    table = "| Firm | Sales |\n|--|--|\n| Norvik | 5 |\n| Halden | 7 |"
    assert read_source(table).passage("Halden sold 7.", 1).evidence == ["| Firm | Sales |", "| Halden | 7 |"]


def test_a_second_table_has_its_own_header():
    read = read_source(
        "| Firm | Sales |\n|--|--|\n| Norvik | 5 |\n\n| Firm | Debt |\n|--|--|\n| Norvik | 7 |"
    ).sentences
    assert read == ["Firm Norvik: Sales is 5.", "Firm Norvik: Debt is 7."]


LIBRARY = "The building cost $12 million. It ran $2 million over budget."
LIBRARY += " Write to desk@library.example or see www.library.example/hours."


@pytest.mark.parametrize(
    ("claim", "wrong"),
    [
        ("The building cost $2 million.", "2 million"),
        ("The building cost $12 million, and ran $2 million over budget.", ""),
        ("See https://library.example.", ""),
        ("See https://library.example/hour.", "https library example hour"),
        ("Write to help@library.example.", "help library example"),
    ],
)
def test_a_value_from_elsewhere_or_another_address_is_wrong(claim, wrong):
    (finding,) = findings(LIBRARY, claim, 3)
    assert list(compress(words(claim), finding.wrong_value)) == wrong.split()


@pytest.mark.parametrize(
    ("claim", "is_wrong"),
    [
        ("Cash reached $18M.", True),
        ("Cash reached $31M.", False),
        ("Cash rose from $18M.", False),
        ("In 2024 it was $18M.", False),
    ],
)
def test_an_earlier_years_figure_is_not_the_present_one(claim, is_wrong):
    (finding,) = findings("| ($m) | Q3 2025 | Q3 2024 |\n|---|---|---|\n| Cash | 31 | 18 |", claim, 3)
    assert finding.wrong_value.any() == is_wrong


@pytest.mark.parametrize(
    "quote",
    [
        "Status updates are at https://status.example/a_b.",
        "The `legacy_auth` option is **deprecated** [1].",
        "HPI: Cough.",
    ],
)
def test_evidence_is_in_the_documents_own_characters(quote):
    document = f"Pt: Stable.\nPlan: Rest.\n{quote} It rained.\nNothing more happened."
    assert read_source(document).passage(quote, 1).evidence == [quote]
    assert "It rained." in read_source(document).sentences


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
    (quote,) = passage.evidence
    assert quote in chat and quote.endswith("I'll cook tomorrow.") and "Ben" in quote
    assert passage.premise.endswith("Ben: Ben is late. Ben: Ben will cook tomorrow.")


@pytest.mark.parametrize(
    "lines",
    [
        ["Ana: are you coming", "Ben: no I am sick.", "Ana: oh no"],
        ["Mia Lund: did you book it", "Raj: not yet", "Mia Lund: ok I will"],
        ["Backup started on the first of the two servers", "Disk check passed", "Backup failed"],
    ],
)
def test_the_lines_of_a_chat_or_a_log_are_read_alike_in_lower_case(lines):
    text = "\n".join(lines)
    expected = [sentence.lower() for sentence in read_source(text).sentences]
    assert [sentence.lower() for sentence in read_source(text.lower()).sentences] == expected
    assert len(expected) == len(lines)


def test_a_numeral_is_no_speaker():
    assert read_source("Ann: What is your essay on?\nBen: World War I.").sentences[-1] == "Ben: World War I."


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
