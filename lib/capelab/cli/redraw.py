"""`capelab redraw`: every figure and table from saved results, with no model, corpus or network."""

import argparse
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from capelab.common import places
from capelab.common.errors import StudyError
from capelab.data.labelled import load_labelled
from capelab.data.samples import BENCHMARK
from capelab.report.exhibits.ratings import published_ratings
from capelab.study import drawing, records
from capelab.study.detectors import benchmark_on_labels, llm_benchmark


def main(options: argparse.Namespace) -> None:
    labelled = load_labelled(options.data) if options.data else None
    if labelled is not None and not options.out and (missing := set(BENCHMARK) - set(labelled["dataset"])):
        raise StudyError(
            f"{options.data} lacks {', '.join(sorted(missing))}, so the tables would come from fewer sets. "
            "Add --out DIR to keep them apart from the study's own."
        )
    for name, results, figures in _folders(options.profile):
        if options.out:
            figures = options.out / name
        with tempfile.TemporaryDirectory() as scratch:
            if labelled is not None:
                results = shutil.copytree(results, Path(scratch, name))
                _aggregate_again(results, labelled, options.data)
            drawn = drawing.redraw(results, figures, formats=options.format or ())
        print(f"{name}: {len(drawn)} figures and tables in {figures}", flush=True)


def _folders(profile: str | None) -> list[tuple[str, Path, Path]]:
    """The name, the results and the figures of each study: the recorded ones, or a run's output folder."""
    recorded = drawing.recorded_profiles()
    if profile is None or profile in recorded:
        figures = places.FIGURES if places.IN_CHECKOUT else places.home() / "figures"
        return [(name, places.RESULTS / name, figures / name) for name in recorded if profile in (None, name)]
    folder = Path(profile).expanduser().resolve()
    if not (folder / "results" / "manifest.json").is_file():
        raise StudyError(f"{profile} has no saved results. Use {', '.join(recorded)}, or the --out folder of a run.")
    return [(folder.name, folder / "results", folder / "figures")]


def _aggregate_again(results: Path, labelled: pd.DataFrame, data: Path) -> None:
    """Work out afresh, from the per-example scores, whatever needs people's labels."""
    tables: dict[str, pd.DataFrame] = {}
    _, settings = drawing.saved_study(results, "07")
    scores = records.read(results, "detectors")
    if scores is not None and settings.benchmark.data == "human":
        tables |= benchmark_on_labels(settings, labelled).aggregate(scores, _compared(results, "detector_tests"))
        tables |= llm_benchmark(settings, data).aggregate(scores, _compared(results, "detector_llm_tests"))
    if (rated := records.read(results, "rated_scores")) is not None:
        tables |= published_ratings(labelled, rated)
    for name, table in tables.items():
        records.write(results, name, table)


def _compared(results: Path, name: str) -> list[tuple[str, str]]:
    tests = records.read(results, name)
    return [] if tests is None else list(dict.fromkeys(zip(tests["first"], tests["second"], strict=True)))
