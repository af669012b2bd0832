"""Notebook 05's tables and figure: people's ratings."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from capelab import ratings
from capelab.report.exhibits.canvas import GREY, panels
from capelab.report.exhibits.exhibit import Content, Exhibit, exhibit
from capelab.report.names import DATA_NAMES
from capelab.report.published import published
from capelab.report.record import Record
from capelab.report.views import plain

_PUBLISHED = "The counts were published by Choubey et al. (2023), for 100 articles of each corpus."
_AGREES = "How often each metric prefers what the raters preferred, where chance is 0.5."
_view = partial(plain, digits=2)


def _saved(name: str, title: str, size: str, recorded: Sequence[str] = ()) -> Exhibit:
    """A table that the results hold whole, since they never hold people's answers. `size` counts what was rated."""

    def build(record: Record) -> Content:
        table = record.table(name)
        data = "summaries of a published study" if recorded else f"articles of {record.about.corpus_title}"
        return Content(table, f"People's ratings of up to {table[size].max():,} {data}. Brackets hold 95% intervals.")

    return Exhibit(name, title, build, [name], _view, recorded)


ratings_outcome = _saved("ratings_outcome", "CaPE against the base, by article.", "articles")
ratings_alpha = _saved("ratings_alpha", "How well the raters agree: Krippendorff's alpha.", "items")
ratings_by_rater = _saved("ratings_by_rater", "Each rater's votes, whose mean is above 0 if they favour CaPE.", "rated")
ratings_against_metrics = _saved("ratings_against_metrics", _AGREES, "pairs")
ratings_agreement = _saved("ratings_agreement", "How well the raters of each set agree.", "items", ["xsum-cpu"])
ratings_metrics = _saved("ratings_metrics", _AGREES, "summaries", ["xsum-cpu"])


def published_ratings(labelled: pd.DataFrame, scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The analysis of the sets that kept each rater's answer. `scores` has `id`, and a column for each metric."""
    rated = labelled[labelled["id"].isin(scores["id"])]
    return {
        "ratings_agreement": ratings.dataset_agreement(rated),
        "ratings_metrics": ratings.metrics_against_humans(rated, scores.set_index("id")),
    }


def _papers_tests() -> pd.DataFrame:
    counts = published("cape_human").set_index("corpus").to_dict("index")
    return pd.DataFrame({"corpus": corpus, **ratings.sign_test(**each)} for corpus, each in counts.items())


@exhibit(view=_view)
def ratings_published(record: Record) -> Content:
    """The paper's counts, with our intervals and tests."""
    tests = _papers_tests()
    needed = map(ratings.articles_needed, tests["win_rate"], tests["loss_rate"])
    return Content(tests.assign(articles_needed=list(needed)), _PUBLISHED)


@exhibit()
def ratings_power(record: Record) -> Content:
    """How many articles a comparison needs: the exact power of the sign test, at the paper's rates."""
    sizes = range(20, 1501, 40)
    figure, (axis,) = panels(1, 1, 7.5, 3.6)
    for test in _papers_tests().itertuples():
        power = [100 * ratings.sign_test_power(size, test.win_rate, test.loss_rate) for size in sizes]
        axis.plot(sizes, power, label=f"{DATA_NAMES[test.corpus]}: {test.wins} wins to {test.losses}")
    axis.axhline(80, color=GREY, linewidth=1)
    axis.axvline(100, color=GREY, linestyle=":", label="the paper's 100 articles")
    axis.set(xlabel="Articles rated", ylabel="Chance of p < 0.05 (%)\nHigher is better", ylim=(0, 102))
    axis.legend(loc="lower right")
    return Content(None, _PUBLISHED, figure)
