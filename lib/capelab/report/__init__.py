"""From results to what a reader sees: comparisons, exhibits, claims, marked text, widgets and exercises.

The names here are those that the notebooks use.
"""

from capelab.common.places import short
from capelab.report.display.exercises import check
from capelab.report.display.highlight import labelled, mark, mark_entities, mark_support, notice, say, shaded, texts
from capelab.report.display.showing import show_recorded
from capelab.report.display.widgets import alpha_slider, paste_box, verdict_table
from capelab.report.evidence.advice import recommend
from capelab.report.evidence.best import best_variant
from capelab.report.evidence.comparisons import compare, most_changed, named
from capelab.report.exhibits.experts import loss_table
from capelab.report.exhibits.ratings import published_ratings, raters_verdict
from capelab.report.exhibits.summac import matrix_table, weights_table
from capelab.report.exhibits.sweep import picked_examples
from capelab.report.names import MAIN_METRICS, METRIC_NAMES, SELF_METRICS, SYSTEM_NAMES
from capelab.report.published import published
from capelab.report.views import effect, p_value, side_by_side
