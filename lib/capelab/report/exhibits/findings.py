"""Notebook 08's tables and figures: the verdicts, and CaPE with each summarizer that is recorded."""

import re
from functools import partial
from itertools import chain, product
from typing import Literal

import pandas as pd

from capelab.detectors.measuring.evaluation import VERDICT_NAMES
from capelab.report.evidence.claims import NOT_REPRODUCED, REPRODUCED, TOO_LITTLE, Gap, System, readable, saved_verdicts
from capelab.report.exhibits import plots
from capelab.report.exhibits.canvas import BLUE, GREY, ORANGE
from capelab.report.exhibits.exhibit import Exhibit, Picture, exhibit
from capelab.report.names import METRIC_NAMES, system_label
from capelab.report.published import published
from capelab.report.record import Record
from capelab.report.views import grid, with_interval

_SYSTEMS = ("cape_lean", "cape_pp", "cape_token")
_METRICS = ("entity_precision", "dae_summary", "rouge1", "bigrams_copied")
_PUBLISHED = "published"
_THE_PAPERS = ("xsum", "EdinburghNLP/xsum", "cnndm", "abisee/cnn_dailymail")
_CORPORA: dict[Literal["xsum", "cnndm"], str] = {"xsum": "XSum", "cnndm": "CNN/DailyMail"}


claims = Exhibit("claims", ("claims",), partial(saved_verdicts, own=False), readable)
own_findings = Exhibit("own_findings", ("claims",), partial(saved_verdicts, own=True), readable)


@exhibit("claims", rows=claims.rows)
def verdicts(table: pd.DataFrame, record: Record) -> Picture:
    shown = table[table["rows"] > 0]
    source = f"claims.csv names the systems and judges. {len(table) - len(shown)} more claims have no fair measurement."
    return Picture(plots.against_bars(shown, {REPRODUCED: BLUE, NOT_REPRODUCED: ORANGE, TOO_LITTLE: GREY}), source)


def _judges_errors(record: Record) -> pd.DataFrame:
    tables = [each.table("detector_figures") for each in record.sources() if each.has("detector_figures")]
    found = (table.query("scope == 'verdicts'").drop(columns=["variant", "scope"]) for table in tables)
    return next(filter(len, found), pd.DataFrame())


def _errors_view(table: pd.DataFrame) -> pd.DataFrame:
    names = table["detector"].map(METRIC_NAMES) + table["rows"].map(" (n = {:,.0f})".format)
    figures = map(with_interval, table["value"], table["low"], table["high"])
    return grid(zip(names, table["measure"].map(VERDICT_NAMES), figures, strict=True))


judges_errors = Exhibit("judges_errors", (), _judges_errors, _errors_view)


def _on_the_papers_corpora(record: Record) -> pd.DataFrame:
    """Each contrast's change from the base, at the alpha that the rule chose."""
    studies, rows = [each for each in record.sources() if each.about.corpus in _THE_PAPERS], []
    for corpus, study, name, metric in product(_CORPORA, studies, _SYSTEMS, _METRICS):
        system = System(name, "chosen")
        if (evidence := Gap("test", metric, system, System("base"), corpus=corpus).measure(study)).rows:
            alpha = system.among(study.split("test"))["alpha"].iloc[0]
            rows.append((study.about.model, name, alpha, metric, *evidence, corpus))
    figures = ["change", "change_low", "change_high", "paired_n", "source"]
    return pd.DataFrame(rows, columns=["model", "system", "alpha", "metric", *figures, "corpus"])


def _the_papers(corpus: str) -> pd.DataFrame:
    paper = published("cape_table_2", corpus).set_index("system")
    changes = paper.filter(_METRICS).loc["cape_pp"] - paper.filter(_METRICS).loc["base"]
    about = {"model": "facebook/bart-large", "system": "cape_pp", "alpha": paper["alpha"]["cape_pp"], "corpus": corpus}
    return pd.DataFrame({**about, "metric": changes.index, "change": changes.to_numpy(), "source": _PUBLISHED})


def _label(row: pd.Series) -> str:
    model, profile = row["model"].rpartition("/")[2], re.split(r",| \(measures", row["source"])[0]
    return f"{model}: {system_label(row['system'], row['alpha'])}\n{_CORPORA[row['corpus']]}, {profile}"


@exhibit(rows=_on_the_papers_corpora)
def across_models(ours: pd.DataFrame, record: Record) -> Picture:
    articles = ours.groupby(ours["source"].str.extract(r"([\w-]+)")[0], sort=False)["paired_n"].max()
    sizes = ", ".join(f"{count:,} in {profile}" for profile, count in articles.items())
    source = (
        f"Recorded results on test articles: {sizes}. Paired 95% intervals; the CSV file has each line's trainings "
        "and version of the measures. D_sum is model-judged, and the paper's judge is another DAE. Diamonds are the "
        "paper's figures."
    )
    by_corpus = [[rows, _the_papers(str(corpus))] for corpus, rows in ours.groupby("corpus", sort=False)]
    table = pd.concat(chain(*by_corpus), ignore_index=True)
    shown = table.assign(label=table.apply(_label, axis=1), is_published=table["source"] == _PUBLISHED)
    figure = plots.intervals(shown, table["metric"].map(METRIC_NAMES), "Change in points", 0)
    return Picture(figure, source, table.astype({"paired_n": "Int64"}))
