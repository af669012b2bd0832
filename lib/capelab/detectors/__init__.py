"""Detectors of inconsistent summaries, and how well they agree with people."""

from capelab.detectors.base import as_pairs
from capelab.detectors.cover.document import read_source, telling_terms
from capelab.detectors.dae.training import dae_quality
from capelab.detectors.evidence import terms
from capelab.detectors.measuring.benchmark import Run
from capelab.detectors.measuring.evaluation import fit_threshold
from capelab.detectors.summac import Blocks, SummaCConv, SummaCZS, blocks, histogram
