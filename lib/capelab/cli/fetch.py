"""`capelab fetch`: a data folder with the corpus samples and the human-labelled sets."""

import argparse
import sys

from capelab.common.errors import StudyError
from capelab.data.fetch import fetch
from capelab.data.samples import SAMPLES


def main(options: argparse.Namespace) -> None:
    """A study can do without a labelled set, so only a corpus, or a set that was asked for, fails the command."""
    failures = fetch(options.data, options.only)
    for name, cause in failures.items():
        print(f"{name} is left out: {cause}", file=sys.stderr)
    if needed := [name for name in failures if name in (options.only or SAMPLES)]:
        raise StudyError(f"{options.data} lacks {', '.join(needed)}. Fetch again to retry only what is missing.")
    without = f", without {', '.join(failures)}" if failures else ""
    print(f"The data folder is ready{without}. Use it with --data {options.data}")
