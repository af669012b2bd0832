import pytest
from hypothesis import given
from hypothesis import strategies as st

from capelab.metrics.entities import Entity, entity_words, known_words, share_found
from capelab.metrics.quantities import is_rival, quantities, spelled_out, unmatched


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,200 and 1200 tonnes", [(1200, ""), (1200, "")]),
        ("$4.5 million, £3bn, €7k or 4,500,000 dollars", [(4.5e6, "$"), (3e9, "£"), (7e3, "€"), (4.5e6, "$")]),
        ("a 5m wall for £5m", [(5, ""), (5e6, "£")]),
        ("forty-eight, a dozen, half a million", [(48, ""), (12, ""), (5e5, "")]),
        ("two hundred and six thousand, or two and three", [(206_000, ""), (2, ""), (3, "")]),
        ("-5 or minus five, in 10-12 days", [(-5, ""), (-5, ""), (10, ""), (12, "")]),
        ("8% is eight per cent", [(8, "%"), (8, "%")]),
        ("16:30, 4.30pm or 12 a.m.", [(16.3, "time"), (16.3, "time"), (0, "time")]),
        ("the 3rd of March 2021", [(3, "day"), (2, "month"), (2021, "year")]),
        ("two and a half, one-and-a-quarter or 3 and a half", [(2.5, ""), (1.25, ""), (3.5, "")]),
        ("two and a half million pounds, a million and a half", [(2.5e6, "£"), (1.5e6, "")]),
        ("the twelfth, twentieth and twenty-first", [(12, ""), (20, ""), (21, "")]),
        ("someone may often attend", []),
    ],
)
def test_quantities_are_read_by_value(text, expected):
    assert [(quantity.value, quantity.unit) for quantity in quantities(text)] == expected


@pytest.mark.parametrize(
    ("document", "claim", "agrees"),
    [
        ("It cost $4,230,000.", "It cost $4.2 million.", True),
        ("It cost $4,230,000.", "It cost $4.3 million.", False),
        ("It cost $4.5 million.", "It cost €4.5 million.", False),
        ("They sold 1,200 cars.", "They sold 1,000 cars.", False),
        ("They sold 1,200 cars.", "They sold more than 1,000 cars.", True),
        ("They sold 1,200 cars.", "They sold fewer than 1,000 cars.", False),
        ("They sold 980 cars.", "They sold about 1,000 cars.", True),
        ("The third quarter's margin was -3%.", "The margin was 3%.", False),
        ("The change was -3%.", "It fell by 3%.", True),
        ("It opened on 2021-03-30.", "It opened on Mar. 30, 2021.", True),
        ("It opened on 2021-03-30, with three rooms.", "It opened on 3 March.", False),
        ("It leaves at 4 pm.", "It leaves at 16:00.", True),
        ("It leaves at 4:30.", "It leaves at 4.30 p.m.", True),
        ("It leaves at 4 pm.", "It leaves at 4 am.", False),
        ("It expects $795 million to $800 million.", "It expects $795–800M.", True),
        ("It opens on Saturdays.", "It opens on Sunday.", False),
    ],
)
def test_a_claims_quantity_is_borne_out_or_has_a_rival(document, claim, agrees):
    source = quantities(spelled_out(document))
    absent = unmatched(spelled_out(claim), source)
    assert [any(is_rival(other, quantity) for other in source) for quantity in absent] == ([] if agrees else [True])


@given(st.integers(-(10**12), 10**12))
def test_separators_change_no_value(number):
    assert [quantity.value for quantity in quantities(f"It is {number:,} or it is {number}.")] == [number, number]


@pytest.mark.parametrize(("written", "found"), [("4 pm", True), ("16:00", True), ("4:00", True), ("4 am", False)])
def test_entity_precision_compares_times_by_value(written, found):
    named = entity_words(written, [Entity(0, len(written), "TIME")])
    assert share_found(named, known_words("It leaves at 4 pm.")) == found
