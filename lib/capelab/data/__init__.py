"""Corpora, labelled sets and synthetic corruptions."""

from capelab.data import example
from capelab.data.synthetic import make_claims
