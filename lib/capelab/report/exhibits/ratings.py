"""Notebook 05's tables and figure: people's ratings."""

import math
from collections.abc import Mapping

import pandas as pd

from capelab import ratings
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Exhibit, Picture, exhibit
from capelab.report.names import METRIC_NAMES
from capelab.report.published import published
from capelab.report.record import Record

_CORPORA = {"xsum": "XSum", "cnndm": "CNN/DailyMail"}
_SETS = {"xsumfaith": "XSumFaith", "summeval": "SummEval"}
_HEADINGS = {
    "corpus": "Corpus",
    "dataset": "Set",
    "rater": "Rater",
    "metric": "Metric",
    "system": "System",
    "against": "Against",
    "wins": "Wins",
    "ties": "Ties",
    "losses": "Losses",
    "unrated": "Unrated",
    "p_value": "p",
    "p_holm": "p, corrected",
    "win_rate": "Share won",
    "loss_rate": "Share lost",
    "articles_needed": "Articles needed",
    "alpha": "Alpha",
    "items": "Items rated twice or more",
    "ratings": "Ratings",
    "rated": "Articles rated",
    "mean_value": "Mean vote",
    "comparisons": "Others' votes on them",
    "pairs": "Pairs that people told apart",
    "agreement": "Agreement",
    "spearman": "Rank correlation",
}
_INTERVALS = {"win_rate": "win_", "loss_rate": "loss_", "alpha": "", "agreement": ""}  # how their ends' names start


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """The columns that a reader needs, under plain headings, with each interval beside its value."""
    shown = table.filter(list(_HEADINGS)).replace({"corpus": _CORPORA, "dataset": _SETS, "metric": METRIC_NAMES})
    for column in shown.select_dtypes(float):
        shown[column] = table[column].map("{:.2g}".format if column.startswith("p_") else "{:.2f}".format)
        if column in _INTERVALS and f"{_INTERVALS[column]}low" in table:
            low, high = (table[_INTERVALS[column] + end] for end in ("low", "high"))
            shown[column] += (low.map(" [{:.2f}, ".format) + high.map("{:.2f}]".format)).where(low.notna(), "")
        shown[column] = shown[column].where(table[column].notna(), "undefined")
    return shown.rename(columns=_HEADINGS).set_axis([""] * len(shown))


def _as_saved(name: str, title: str) -> Exhibit:
    """People's answers are never among the results, so the results hold the tables themselves."""
    return Exhibit(name, (name,), view=_readable, title=title)


outcome = _as_saved("ratings_outcome", "CaPE against the base, by article, with 95% intervals")
alpha = _as_saved("ratings_alpha", "Do the raters agree? Krippendorff's alpha, with its 95% interval")
by_rater = _as_saved("ratings_by_rater", "Each rater: a mean vote above 0 favours CaPE")
against_metrics = _as_saved(
    "ratings_against_metrics", "How often each program prefers what the raters preferred (chance is 0.5)"
)
agreement = _as_saved("ratings_agreement", "Agreement among the published studies' raters")
systems = _as_saved("ratings_systems", "Each pair of systems in the published studies")
metrics = _as_saved("ratings_metrics", "How often each metric prefers what those raters preferred (chance is 0.5)")


def raters_verdict(result: Mapping[str, float], alpha: float) -> str:
    """A few sentences, from `tally`'s result and Krippendorff's alpha."""
    outcome = (
        "Of {articles} articles, CaPE wins {wins}, ties {ties} and loses {losses} (sign test p = {p_value:.2g}). "
        "Still unrated: {unrated}."
    ).format(**result)
    if math.isnan(alpha):
        return f"{outcome} Agreement is undefined, since no article was rated twice, or all the votes are the same."
    return f"{outcome} Krippendorff's alpha is {alpha:.2f}."


def published_ratings(labelled: pd.DataFrame, scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The analysis of the sets that kept each rater's answer. `scores` has `id`, and a column for each metric."""
    rated = labelled[labelled["id"].isin(scores["id"])]
    return {
        "ratings_agreement": ratings.dataset_agreement(rated),
        "ratings_systems": ratings.compare_systems(rated),
        "ratings_metrics": ratings.metrics_against_humans(rated, scores.set_index("id")),
    }


@exhibit(rows=lambda _: published("cape_human"), view=_readable)
def ratings_published(paper: pd.DataFrame, record: Record) -> pd.DataFrame:
    """The paper's counts, with our intervals and tests."""
    rows = []
    for corpus, counts in paper.set_index("corpus").to_dict("index").items():
        test = ratings.sign_test(**counts)
        needed = ratings.articles_needed(test["win_rate"], test["loss_rate"])
        rows.append({"corpus": corpus, **test, "articles_needed": needed})
    return pd.DataFrame(rows)


@exhibit(rows=ratings_published.rows)
def ratings_power(paper: pd.DataFrame, record: Record) -> Picture:
    sizes = range(20, 1501, 40)
    power = {}
    for corpus, wins, ties, losses in paper[["corpus", "wins", "ties", "losses"]].to_numpy():
        win, loss = wins / (wins + ties + losses), losses / (wins + ties + losses)
        name = f"{_CORPORA[corpus]}: {win:.0%} wins, {loss:.0%} losses"
        power[name] = [ratings.sign_test_power(size, win, loss) for size in sizes]
    source = "Exact power of the sign test at the rates published by Choubey et al. (2023), on 100 articles per corpus."
    return Picture(plots.power_curves(pd.DataFrame(power, sizes), studied=100), source)
