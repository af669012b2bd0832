"""Measures of a summary against its article and its reference."""

from capelab.common.text import sentences, words
from capelab.metrics.entities import entity_words, known_words
from capelab.metrics.measures import Measures
from capelab.metrics.wording import bigrams_copied, rouge
