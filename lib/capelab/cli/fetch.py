"""`capelab fetch`: a data folder with the corpus samples and the human-labelled sets."""

import argparse

from capelab.data.fetch import fetch


def main(options: argparse.Namespace) -> None:
    print(f"Wrote {len(fetch(options.data))} files. Use them with --data {options.data}")
