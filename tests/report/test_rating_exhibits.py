import math

import pandas as pd

from capelab import ratings
from capelab.report.course import EXHIBITS


def test_a_class_of_one_vote_reads_plainly():
    result = ratings.tally(pd.Series([1, math.nan]))
    agreement = ratings.krippendorff_alpha(pd.DataFrame({"id": ["a"], "rater": "r", "value": 1}))
    outcome = EXHIBITS["ratings_outcome"].view(pd.DataFrame([result])).iloc[0].to_dict()
    assert list(outcome) == ["Wins", "Ties", "Losses", "Unrated", "p", "Share won", "Share lost"]
    assert (outcome["p"], outcome["Share won"]) == ("1", "1.00 [0.03, 1.00]")
    assert EXHIBITS["ratings_alpha"].view(pd.DataFrame([agreement]))["Alpha"].item() == "undefined"
