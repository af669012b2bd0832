"""`capelab merge`: base + alpha x (expert - anti-expert), as a checkpoint."""

import argparse

import capelab


def main(options: argparse.Namespace) -> None:
    capelab.merge(options.base, options.expert, options.anti, options.alpha, options.out)
    print(f"Wrote {options.out}")
