"""From results to what a reader sees: comparisons, exhibits, claims, marked text, widgets and exercises."""

from capelab.common.places import short
from capelab.report.display.exercises import check
from capelab.report.display.highlight import labelled, mark, mark_entities, mark_support, notice, say, shaded, texts
from capelab.report.display.showing import show_recorded
from capelab.report.display.widgets import alpha_slider, paste_box, verdict_table
from capelab.report.evidence.advice import recommend
from capelab.report.evidence.best import best_variant
from capelab.report.evidence.claims import Claim, DetectorGap, Evidence, Gap, System, definitions, verdict
from capelab.report.evidence.comparisons import compare, most_changed, named
from capelab.report.exhibits import (  # an import enters their exhibits
    ablation_exhibits,
    chat_exhibits,
    llm_exhibits,
    scale,
)
from capelab.report.exhibits.cape_exhibits import loss_table, picked_examples
from capelab.report.exhibits.detector_exhibits import matrix_table, weights_table
from capelab.report.exhibits.rating_exhibits import published_ratings, raters_verdict
from capelab.report.names import MAIN_METRICS, METRIC_NAMES, SELF_METRICS, SYSTEM_NAMES
from capelab.report.published import published
from capelab.report.views import effect, side_by_side

__all__ = [
    "MAIN_METRICS",
    "METRIC_NAMES",
    "SELF_METRICS",
    "SYSTEM_NAMES",
    "Claim",
    "DetectorGap",
    "Evidence",
    "Gap",
    "System",
    "ablation_exhibits",
    "alpha_slider",
    "best_variant",
    "chat_exhibits",
    "check",
    "compare",
    "definitions",
    "effect",
    "labelled",
    "llm_exhibits",
    "loss_table",
    "mark",
    "mark_entities",
    "mark_support",
    "matrix_table",
    "most_changed",
    "named",
    "notice",
    "paste_box",
    "picked_examples",
    "published",
    "published_ratings",
    "raters_verdict",
    "recommend",
    "say",
    "scale",
    "shaded",
    "short",
    "show_recorded",
    "side_by_side",
    "texts",
    "verdict",
    "verdict_table",
    "weights_table",
]
