"""From results to what a reader sees: comparisons, exhibits, claims, marked text, widgets and exercises.

The names here are those that the notebooks use.
"""

from capelab.report.display.exercises import check
from capelab.report.display.highlight import notice, say, shaded, texts
from capelab.report.display.widgets import alpha_slider, paste_box, verdict_table
from capelab.report.evidence.best import best_gaps, best_variant
from capelab.report.evidence.comparisons import adjusted
from capelab.report.names import METRIC_NAMES, SELF_METRICS, SYSTEM_NAMES
from capelab.report.published import published
from capelab.report.raters import analyse_votes
from capelab.report.views import effect, side_by_side
