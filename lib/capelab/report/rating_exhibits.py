"""The tables and the figure of notebook 05."""

from __future__ import annotations

from functools import partial

import pandas as pd

from capelab import ratings
from capelab.report import plots
from capelab.report.exhibit import Picture, Record, exhibit
from capelab.report.published import published
from capelab.report.views import plain

_CORPORA = {"xsum": "XSum", "cnndm": "CNN/DailyMail"}
# These are made from people's answers, which are never among the results, so the results hold the tables themselves.
_OF_A_CLASS = ("ratings_outcome", "ratings_alpha", "ratings_by_rater", "ratings_against_metrics")
_OF_PUBLISHED_RATINGS = ("ratings_agreement", "ratings_systems", "ratings_metrics")

for _name in (*_OF_A_CLASS, *_OF_PUBLISHED_RATINGS):
    exhibit("05", partial(plain, digits=3), _name)(partial(Record.table, name=_name))


def published_ratings(labelled: pd.DataFrame, scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The analysis of the sets that kept each rater's answer. `scores` has `id`, and a column for each metric."""
    rated = labelled[labelled["id"].isin(scores["id"])]
    return {
        "ratings_agreement": ratings.dataset_agreement(rated),
        "ratings_systems": ratings.compare_systems(rated),
        "ratings_metrics": ratings.metrics_against_humans(rated, scores.set_index("id")),
    }


def _counts_and_tests(table: pd.DataFrame) -> pd.DataFrame:
    intervals = ["win_low", "win_high", "loss_low", "loss_high"]
    return plain(table[["corpus", "wins", "ties", "losses", *intervals, "p_value", "articles_needed"]], 2)


@exhibit("05", _counts_and_tests)
def ratings_published(record: Record) -> pd.DataFrame:
    """The paper's counts, with our intervals and tests."""
    rows = []
    for corpus, counts in published("cape_human").set_index("corpus").to_dict("index").items():
        test = ratings.sign_test(**counts)
        needed = ratings.articles_needed(test["win_rate"], test["loss_rate"])
        rows.append({"corpus": corpus, **test, "articles_needed": needed})
    return pd.DataFrame(rows)


@exhibit("05")
def ratings_power(record: Record) -> Picture:
    sizes = range(20, 1501, 40)
    power = {}
    for corpus, wins, ties, losses in published("cape_human")[["corpus", "wins", "ties", "losses"]].to_numpy():
        win, loss = wins / (wins + ties + losses), losses / (wins + ties + losses)
        name = f"{_CORPORA[corpus]}: {win:.0%} wins, {loss:.0%} losses"
        power[name] = [ratings.sign_test_power(size, win, loss) for size in sizes]
    source = "Exact power of the sign test at the rates published by Choubey et al. (2023), on 100 articles per corpus."
    return Picture(plots.power_curves(pd.DataFrame(power, sizes), studied=100), source)
