"""Side-by-side timings: `./run_all.sh bench [NAME]...`. docs/performance.md has the method and the current figures."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import paper_size
import sides


class Run(NamedTuple):
    seconds: float
    output: Any
    gigabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def _measured(side, *arguments):
    seconds, output = side(*arguments)
    return (
        seconds,
        output,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6),
    )


@cache
def alone(side, *arguments):
    """Each side gets a new process, so its peak memory and its allocator's state are its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return Run(*pool.submit(_measured, side, *arguments).result())


def versus(ours, theirs, note):
    return f"{theirs.seconds / ours.seconds:.1f}x (ours {ours}; baseline {theirs}; {note})"


def decode(beams):
    from capelab.metrics.wording import rouge

    references = [summary for _, summary in sides.pairs(sides.DECODED)]
    runs = alone(sides.decode_ours, beams), alone(sides.decode_plain, beams)
    ours, theirs = (sum(r["rouge1"] for r in map(rouge, run.output, references)) / len(references) for run in runs)
    same = sum(map(str.__eq__, *(run.output for run in runs)))
    return versus(*runs, f"{same} of {len(references)} summaries identical; ROUGE-1 {100 * (ours - theirs):+.2f}")


def summac():
    runs = alone(sides.detect_ours, "summac-zs"), alone(sides.summac_plain)
    gap = max(abs(a - b) for a, b in zip(*(run.output for run in runs), strict=True))
    return versus(*runs, f"{sides.JUDGED} summaries, scores within {gap:.0e}")


def cover():
    return versus(alone(sides.detect_ours, "cover-fast"), alone(sides.summac_plain), f"{sides.JUDGED} summaries")


def second_reading():
    one, two = alone(sides.cover_passes, 1), alone(sides.cover_passes, 2)
    return f"{two.seconds / one.seconds:.1f}x the time (one pass: {one}; two: {two}; {two.output})"


def train():
    return versus(alone(sides.train_ours), alone(sides.train_plain), f"{sides.TRAINED} pairs")


def sample_chat():
    return versus(alone(sides.sample_ours), alone(sides.sample_plain), f"4 samples of {sides.SAMPLED} articles")


def train_lora():
    return versus(alone(sides.lora_ours), alone(sides.lora_plain), f"{sides.ADAPTED} pairs")


def cape(job):
    runs = alone(sides.cape_ours, job), alone(sides.cape_plain, job)
    ours, theirs = (sum(len(text.split()) for text in run.output) / len(run.output) for run in runs)
    sizes = f"2 experts of {job.pairs} pairs, {len(sides.ALPHAS)} alphas on {job.articles} articles"
    return versus(*runs, f"{sizes}; summaries of {ours:.1f} and {theirs:.1f} words")


def merge():
    with tempfile.TemporaryDirectory() as folder:
        alone(sides.write_large_models, Path(folder))
        runs = alone(sides.merge_ours, Path(folder)), alone(sides.merge_plain, Path(folder))
    gap = max(abs(a - b) for a, b in zip(*(run.output for run in runs), strict=True))
    return versus(*runs, f"{runs[0].gigabytes / runs[1].gigabytes:.0%} of the memory; weights within {gap:.0e}")


def at_the_papers_size():
    run = alone(paper_size.whole_job)
    return f"{run} ({run.output})"


def growth(side, rows, more_rows, longer):
    usual, larger = alone(side, rows, 1), alone(side, rows * more_rows, longer)
    return f"{larger.seconds / usual.seconds:.1f}x the time ({rows} rows: {usual}; ten times the input: {larger})"


BENCHMARKS = {
    "decode-greedy": partial(decode, 1),
    "decode-beam": partial(decode, 4),
    "summac": summac,
    "cover": cover,
    "second-reading": second_reading,
    "train": train,
    "sample-chat": sample_chat,
    "train-lora": train_lora,
    "cape": partial(cape, sides.Job()),
    "merge": merge,
    "paper-size": at_the_papers_size,
    "score-rows": partial(growth, sides.score, 128, 10, 1),
    "score-length": partial(growth, sides.score, 128, 1, 10),
    "annotate-rows": partial(growth, sides.annotate, 1000, 10, 1),
    "annotate-length": partial(growth, sides.annotate, 1000, 1, 10),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./run_all.sh bench", description="Time our code beside the usual way.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)} (default: all)")
    for size, default in sides.Job._field_defaults.items():
        parser.add_argument(f"--{size.replace('_', '-')}", type=type(default), default=default, help="for cape")
    given = vars(parser.parse_args())
    names = given.pop("names") or BENCHMARKS
    BENCHMARKS["cape"] = partial(cape, sides.Job(**given))
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"unknown benchmark {unknown[0]!r}; use {', '.join(BENCHMARKS)}")
    for name in names:
        print(f"{name}: {BENCHMARKS[name]()}", flush=True)
