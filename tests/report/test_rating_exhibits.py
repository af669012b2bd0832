import math
from functools import partial

import pandas as pd
import pytest

from capelab import StudyError, ratings
from capelab.report import analyse_votes
from capelab.report.course import EXHIBITS
from capelab.report.record import Record
from capelab.study import records
from capelab.study.drawing import recorded


def test_a_class_of_one_vote_reads_plainly():
    result = ratings.tally(pd.Series([1, math.nan]))
    agreement = ratings.krippendorff_alpha(pd.DataFrame({"id": ["a"], "rater": "r", "value": 1}))
    outcome = EXHIBITS["ratings_outcome"].view(pd.DataFrame([result])).iloc[0].to_dict()
    assert [outcome[name] for name in ("Wins", "Unrated", "p", "Win rate")] == ["1", "1", "1.000", "1.00 [0.03, 1.00]"]
    assert EXHIBITS["ratings_alpha"].view(pd.DataFrame([agreement]))["Alpha"].item() == "undefined"


@pytest.fixture
def packet(tmp_path):
    pairs = pd.DataFrame({"id": list("abcd"), "document": "It shut.", "base": "It opened.", "cape": "It shut."})
    return ratings.export_packet(pairs, tmp_path, raters=2, seed=0)


def votes(**by_rater):
    """Each rater's values, for the articles a, b and so on."""
    rows = [
        (name, rater, value) for rater, values in by_rater.items() for name, value in zip("abcd", values, strict=False)
    ]
    return pd.DataFrame(rows, columns=["id", "rater", "value"])


def test_a_classs_votes_are_put_in_sentences(packet):
    differences = pd.DataFrame({"cover": [0.1, 0.1, 0.1, 0.1]}, list("abcd"))
    verdict, tables = analyse_votes(votes(ann=[1, 1, -1], bo=[1, 1, -1]), packet, differences)
    assert verdict == (
        f"The sheets are from packet {packet.fingerprint}. Of 3 articles, CaPE wins 2, ties 0 and loses 1 "
        "(sign test p = 1). Still unrated: 1. Krippendorff's alpha is 1.00."
    )
    assert tables["ratings_against_metrics"][["agrees", "disagrees"]].to_numpy().tolist() == [[2, 1]]
    assert all("nan" not in EXHIBITS[name].view(table).to_csv() for name, table in tables.items())


def test_no_votes_give_no_result_and_remove_the_tables(packet):
    verdict, tables = analyse_votes(votes(), packet, None)
    assert verdict == "No ratings of these summaries have been read, so there is no human result for them."
    assert list(tables.values()) == [None] * 4


@pytest.mark.parametrize("given", [{"ann": [1, -1]}, {"ann": [1, 1], "bo": [1, 1]}], ids=["rated once", "all alike"])
def test_an_undefined_agreement_is_said_in_words(packet, given):
    verdict, tables = analyse_votes(votes(**given), packet, None)
    assert "Agreement is undefined" in verdict and "nan" not in verdict
    assert tables["ratings_against_metrics"] is None


def test_a_raters_name_stays_text_even_if_it_is_a_number(tmp_path):
    records.write(
        tmp_path, "ratings_by_rater", ratings.agreement_by_rater(votes(**{"007": [1], "7": [1], "1.10": [0]}))
    )
    exhibit, record = EXHIBITS["ratings_by_rater"], Record(recorded("quick").about, partial(records.read, tmp_path))
    assert exhibit.draw(record, tmp_path)
    assert list(exhibit.view(exhibit.read(tmp_path))["Rater"]) == ["007", "1.10", "7"]


def test_asking_for_the_table_of_a_mere_figure_is_a_plain_error(tmp_path):
    assert EXHIBITS["ratings_power"].draw(recorded("quick"), tmp_path)
    with pytest.raises(StudyError, match="no table of ratings_power"):
        EXHIBITS["ratings_power"].read(tmp_path)
