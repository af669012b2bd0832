"""Notebook 05's tables and figure: people's ratings."""

import pandas as pd

from capelab import ratings
from capelab.report.exhibits import plots
from capelab.report.exhibits.exhibit import Picture, Table, exhibit
from capelab.report.names import METRIC_NAMES
from capelab.report.published import CORPORA, published
from capelab.report.record import Record

_PUBLISHED = "The counts were published by Choubey et al. (2023), for 100 articles of each corpus."
_SETS = {"xsumfaith": "XSumFaith", "summeval": "SummEval"}
_HEADINGS = {
    "corpus": "Corpus",
    "dataset": "Set",
    "rater": "Rater",
    "metric": "Metric",
    "wins": "Wins",
    "ties": "Ties",
    "losses": "Losses",
    "unrated": "Unrated",
    "p_value": "p",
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
    shown = table.filter(list(_HEADINGS)).replace({"corpus": CORPORA, "dataset": _SETS, "metric": METRIC_NAMES})
    for column in shown.select_dtypes(float):
        shown[column] = table[column].map("{:.2g}".format if column.startswith("p_") else "{:.2f}".format)
        if column in _INTERVALS and f"{_INTERVALS[column]}low" in table:
            low, high = (table[_INTERVALS[column] + end] for end in ("low", "high"))
            shown[column] += (low.map(" [{:.2f}, ".format) + high.map("{:.2f}]".format)).where(low.notna(), "")
        shown[column] = shown[column].where(table[column].notna(), "undefined")
    return shown.rename(columns=_HEADINGS).set_axis([""] * len(shown))


# People's answers are never among the results, so the results hold these tables themselves.


@exhibit("ratings_outcome", view=_readable)
def ratings_outcome(table: pd.DataFrame, record: Record) -> Table:
    """CaPE against the base, by article, with 95% intervals."""
    return Table(table, f"Your raters, on {table['articles'].sum():,} articles of {record.about.corpus_title}.")


@exhibit("ratings_alpha", view=_readable)
def ratings_alpha(table: pd.DataFrame, record: Record) -> Table:
    """How well the raters agree: Krippendorff's alpha, with its 95% interval."""
    return Table(table, f"Your raters, on {table['items'].sum():,} articles of {record.about.corpus_title}.")


@exhibit("ratings_by_rater", view=_readable)
def ratings_by_rater(table: pd.DataFrame, record: Record) -> Table:
    """Each rater's votes, whose mean is above 0 if they favour CaPE."""
    return Table(table, f"Your raters, with {table['rated'].sum():,} votes on {record.about.corpus_title}.")


@exhibit("ratings_against_metrics", view=_readable)
def ratings_against_metrics(table: pd.DataFrame, record: Record) -> Table:
    """How often each program prefers what the raters preferred, where chance is 0.5."""
    return Table(table, f"Your raters, on up to {table['pairs'].max():,} articles of {record.about.corpus_title}.")


@exhibit("ratings_agreement", view=_readable, recorded=["xsum-cpu"])
def ratings_agreement(table: pd.DataFrame, record: Record) -> Table:
    """How well the raters of two published studies agree."""
    return Table(table, f"Their {table['ratings'].sum():,} ratings, with 95% intervals.")


@exhibit("ratings_metrics", view=_readable, recorded=["xsum-cpu"])
def ratings_metrics(table: pd.DataFrame, record: Record) -> Table:
    """How often each metric prefers what the raters of two published studies preferred, where chance is 0.5."""
    return Table(table, f"Up to {table['summaries'].max():,} human-labelled summaries a set, with 95% intervals.")


def published_ratings(labelled: pd.DataFrame, scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The analysis of the sets that kept each rater's answer. `scores` has `id`, and a column for each metric."""
    rated = labelled[labelled["id"].isin(scores["id"])]
    return {
        "ratings_agreement": ratings.dataset_agreement(rated),
        "ratings_metrics": ratings.metrics_against_humans(rated, scores.set_index("id")),
    }


@exhibit(rows=lambda _: published("cape_human"), view=_readable)
def ratings_published(paper: pd.DataFrame, record: Record) -> Table:
    """The paper's counts, with our intervals and tests."""
    rows = []
    for corpus, counts in paper.set_index("corpus").to_dict("index").items():
        test = ratings.sign_test(**counts)
        needed = ratings.articles_needed(test["win_rate"], test["loss_rate"])
        rows.append({"corpus": corpus, **test, "articles_needed": needed})
    return Table(pd.DataFrame(rows), _PUBLISHED)


@exhibit(rows=ratings_published.rows)
def ratings_power(paper: pd.DataFrame, record: Record) -> Picture:
    """The exact power of the sign test, at the paper's rates."""
    sizes = range(20, 1501, 40)
    power = {}
    for corpus, wins, ties, losses in paper[["corpus", "wins", "ties", "losses"]].to_numpy():
        win, loss = wins / (wins + ties + losses), losses / (wins + ties + losses)
        name = f"{CORPORA[corpus]}: {win:.0%} wins, {loss:.0%} losses"
        power[name] = [ratings.sign_test_power(size, win, loss) for size in sizes]
    return Picture(plots.power_curves(pd.DataFrame(power, sizes), studied=100), _PUBLISHED)
