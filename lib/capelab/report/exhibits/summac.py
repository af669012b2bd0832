"""Notebook 04's tables and figures: the detectors at work."""

from itertools import chain, pairwise

import pandas as pd

from capelab.detectors.measuring.evaluation import evaluate
from capelab.detectors.summac import SummaCConv, SummaCZS
from capelab.report.evidence.comparisons import compare, measured
from capelab.report.exhibits import detector_plots, plots
from capelab.report.exhibits.exhibit import Picture, exhibit
from capelab.report.names import METRIC_NAMES
from capelab.report.record import Record
from capelab.report.views import side_by_side

_SUMMAC = ["summac-zs", "summac-conv"]


def matrix_table(detector: SummaCZS, document: str, summary: str) -> pd.DataFrame:
    """What `summac_pair_matrix` is drawn from."""
    cells = pd.DataFrame(chain.from_iterable(detector.cut.grid(document, summary)), columns=["premise", "hypothesis"])
    entailment, _, contradiction = detector.matrix(document, summary).reshape(-1, 3).T
    return cells.assign(entailment=entailment, contradiction=contradiction, model=detector.nli.name)


def weights_table(detector: SummaCConv, claims: int) -> pd.DataFrame:
    """What `summac_conv_weights` is drawn from."""
    bins = pd.DataFrame(pairwise(detector.fitted.edges), columns=["start", "end"])
    return bins.assign(weight=detector.fitted.weights, claims=claims, model=detector.nli.name)


@exhibit("pair_matrix", recorded=["xsum-cpu"])
def summac_pair_matrix(cells: pd.DataFrame, record: Record) -> Picture:
    """SummaC's pair matrix."""
    source = f"One fictional article and summary; NLI model {cells['model'].iloc[0]}."
    return Picture(detector_plots.pair_matrix(cells), source)


@exhibit("conv_weights")
def summac_conv_weights(bins: pd.DataFrame, record: Record) -> Picture:
    """The weight that SummaC-Conv gives to each bin."""
    claims, model = bins[["claims", "model"]].iloc[0]
    source = f"Fitted on {claims} synthetic claims from {record.about.corpus_title}; NLI model {model}."
    return Picture(detector_plots.conv_weights(bins), source)


@exhibit("synthetic_scores")
def summac_synthetic(scored: pd.DataFrame, record: Record) -> Picture:
    """How well each detector finds planted errors."""
    table = scored.groupby("detector", sort=False).apply(evaluate).droplevel(1).reset_index()
    source = (
        f"Synthetic errors, not real ones: {table['rows'].iloc[0]} held-out claims from {record.about.corpus_title}. "
        "95% intervals."
    )
    return Picture(detector_plots.by_measure(table.assign(label=table["detector"].map(METRIC_NAMES))), source, table)


@exhibit("summaries", rows=lambda record: record.read_by(_SUMMAC), view=side_by_side)
def summac_judgement(rows: pd.DataFrame, record: Record) -> Picture:
    """The summaries as the detectors judge them."""
    judges = [metric for metric in measured(rows) if metric in (*_SUMMAC, "cover")]
    table = compare(rows, [*judges, "entity_precision", "bigrams_copied"])
    figure = plots.changes(table[table["metric"] != "entity_precision"], "A second opinion")
    return Picture(figure, f"Model-judged. {record.paired(rows)}", table)
