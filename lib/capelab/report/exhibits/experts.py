"""Notebook 02's tables and figures: the training, and each expert alone."""

from capelab.cape.contrasts import VARIANTS
from capelab.report.evidence.comparisons import measured
from capelab.report.exhibits import plots
from capelab.report.exhibits.canvas import BLUE, ORANGE, panels
from capelab.report.exhibits.exhibit import Content, compared, exhibit
from capelab.report.names import MAIN_METRICS
from capelab.report.published import as_published, paper_corpus, published
from capelab.report.record import Record
from capelab.report.views import plain, side_by_side

_EXPERTS = [name for variant in VARIANTS.values() for name in variant.experts]


@exhibit("losses")
def training_loss(record: Record) -> Content:
    """The loss of the expert and of the anti-expert at each step, and its mean over 5 steps."""
    losses = record.table("losses")
    figure, (axis,) = panels(1, 1, 7.5, 3.6)
    for model, colour in {"expert": BLUE, "anti-expert": ORANGE}.items():
        own = losses[losses["model"] == model]
        axis.scatter(own["step"], own["loss"], 16, colour, alpha=0.4)
        smooth = own["loss"].rolling(5, min_periods=1, center=True).mean()
        axis.plot(own["step"], smooth, color=colour, label=model)
    axis.set(xlabel="Step", ylabel="Cross-entropy per token (nats)\nLower is a closer fit")
    axis.legend()
    pairs = " and ".join(
        f"{count:,} pairs for the {model}" for model, count in losses.groupby("model")["pairs"].max().items()
    )
    return Content(losses, f"{record.about.corpus_title}, {pairs}.", figure)


def _beside_the_papers(record: Record, corpus: str) -> Content:
    """It has rows only if our corpus is set beside that one of the paper's."""
    rows = record.systems("validation", _EXPERTS if corpus == paper_corpus(record.about.corpus) else [])
    metrics = [metric for metric in measured(rows) if metric not in ("rouge2", "rougeL")]
    return compared(record, rows, metrics, paper="cape_experts")


@exhibit("summaries", view=side_by_side, recorded=["xsum-cpu"])
def cape_table_4(record: Record) -> Content:
    """Each expert alone, as in the paper's table for XSum."""
    return _beside_the_papers(record, "xsum")


@exhibit("summaries", view=side_by_side, recorded=["cnndm-cpu"])
def cape_table_8(record: Record) -> Content:
    """Each expert alone, as in the paper's table for CNN/DailyMail."""
    return _beside_the_papers(record, "cnndm")


@exhibit("summaries")
def experts_alone(record: Record) -> Content:
    """What each expert changes alone."""
    return compared(record, record.systems("validation", _EXPERTS), MAIN_METRICS, plots.changes)


@exhibit(view=plain)
def paper_experts(record: Record) -> Content:
    """The paper's experts alone."""
    paper = published("cape_experts", record.about.corpus)
    return Content(paper.drop(columns=["corpus", "pairs", "share"]), as_published(record.about.corpus))
