"""What a class's votes come to."""

import math
from typing import NamedTuple

import pandas as pd

from capelab import ratings

_TABLES = ("ratings_outcome", "ratings_alpha", "ratings_by_rater", "ratings_against_metrics")


class Analysis(NamedTuple):
    """A few sentences, and the tables by their names. A table is None if there is nothing to put in it."""

    verdict: str
    tables: dict[str, pd.DataFrame | None]


def analyse_votes(votes: pd.DataFrame, packet: ratings.Packet, differences: pd.DataFrame | None) -> Analysis:
    """The sign test and the raters' agreement. `differences` has each program's score for CaPE minus the base's."""
    tables = dict.fromkeys(_TABLES)
    if votes.empty:
        return Analysis("No ratings of these summaries have been read, so there is no human result for them.", tables)
    outcomes = ratings.article_outcomes(votes, packet)
    result, agreement = ratings.tally(outcomes), ratings.krippendorff_alpha(votes)
    tables["ratings_outcome"], tables["ratings_alpha"] = pd.DataFrame([result]), pd.DataFrame([agreement])
    tables["ratings_by_rater"] = ratings.agreement_by_rater(votes)
    if differences is not None:
        tables["ratings_against_metrics"] = ratings.metric_agreement(outcomes, differences)
    outcome = "Of {articles} articles, CaPE wins {wins}, ties {ties} and loses {losses} (sign test p = {p_value:.2g})."
    agrees = f"Krippendorff's alpha is {agreement['alpha']:.2f}."
    if math.isnan(agreement["alpha"]):
        agrees = "Agreement is undefined, since no article was rated twice, or all the votes are the same."
    sheets = f"The sheets are from packet {packet.fingerprint}."
    return Analysis(f"{sheets} {outcome.format(**result)} Still unrated: {result['unrated']}. {agrees}", tables)
