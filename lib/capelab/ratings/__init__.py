"""Human evaluation: blinded sheets, the rating panel and agreement."""

from capelab.ratings.agreement import agreement_by_rater, krippendorff_alpha, metric_agreement
from capelab.ratings.labelled import compare_systems, dataset_agreement, metrics_against_humans
from capelab.ratings.packet import Packet, export_packet, open_packet
from capelab.ratings.panel import rating_page, rating_panel
from capelab.ratings.preference import article_outcomes, articles_needed, sign_test, sign_test_power, tally
from capelab.ratings.returns import read_ratings, returned_packet
