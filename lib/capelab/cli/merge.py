"""`capelab merge`: base + alpha x (expert - anti-expert), as a checkpoint or an adapter."""

import argparse

import capelab


def main(options: argparse.Namespace) -> None:
    models = options.base, options.expert, options.anti
    lost = capelab.merge(*models, options.alpha, options.out, full=options.full, keep_dtype=options.keep_dtype)
    print(f"Wrote {options.out}")
    if lost is not None:
        print(f"Rounding to the base's dtype added errors that are {lost:.1%} of the size of the contrast.")
