"""Building a data folder from the Hub's corpora and the labelled sets' original files."""

from capelab.data.fetch.build import fetch
