"""Scoring the benchmark's runs a part at a time, beside whichever saved scores still hold."""

from __future__ import annotations

import json
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.memo import digest
from capelab.detectors.measuring.benchmark import RUN, Run, run_name
from capelab.models.checkpoint import unpinned
from capelab.study import basis, records
from capelab.study.core import Study
from capelab.study.detectors import options
from capelab.study.results import Results


def score_runs(study: Study, results: Results, runs: Sequence[Run], parts: Collection[str]) -> pd.DataFrame:
    """Score the runs of these parts, saving after each, and return every score that now holds."""
    done = _still_valid(study, results, runs)
    for position, run in enumerate(runs):
        if run.part in parts:
            done[position] = _entry(study, run), run.score(study.detectors.load(run.detector, **run.options))
            _save(results, done)
    if not done:
        raise StudyError("No detector has saved scores for these settings. Run a part that scores, such as overlap.")
    return _save(results, done)


def _facts(study: Study, run: Run) -> basis.Facts:
    rows = {"ids": basis.of_ids(run.rows["id"]), "texts": basis.of_texts([run.rows.sort_values("id")])}
    return basis.of_judge(study.settings, run.detector, **run.options) | rows


def _entry(study: Study, run: Run) -> dict[str, object]:
    facts = _facts(study, run)
    chosen = options(study.settings, run.detector, **run.options)
    model = unpinned(chosen.get("model") or chosen.get("question_model", ""))
    names = {"detector": run.detector, "variant": run.variant, "part": run.part, "model": model}
    return names | {"key": digest(facts)[:16], "version": facts["version"], "facts": json.dumps(facts)}


Done = dict[int, tuple[dict[str, object], pd.DataFrame]]  # by a run's place in the list: its entry and its scores


def _still_valid(study: Study, results: Results, runs: Sequence[Run]) -> Done:
    entries, scores = results.read("detector_runs"), results.read("detectors")
    if entries is None or scores is None:
        return {}
    saved = {(entry["detector"], entry["variant"]): entry for entry in entries.to_dict("records")}
    groups = dict(list(scores.groupby(RUN)))
    done: Done = {}
    for position, run in enumerate(runs):
        name = (run.detector, run.variant)
        if name in saved and name in groups:
            if conflicts := basis.differences(json.loads(saved[name]["facts"]), _facts(study, run)):
                print(f"The saved scores of {run_name(*name)} are stale in: {', '.join(conflicts)}.", file=sys.stderr)
            else:
                done[position] = saved[name], groups[name]
    if len(done) < len(saved):
        with results.changing():
            results.set_aside("some detectors' scores no longer hold")
            results.clear_figures(["07"])
            _drop_derived(
                results.folders.results, {(runs[position].detector, runs[position].variant) for position in done}
            )
    return done


def _drop_derived(folder: Path, kept: set[tuple[str, str]]) -> None:
    """Remove what was worked out from the scores. Timings and DAE's arcs stay where their runs still hold."""
    seconds = records.read(folder, "detector_seconds")
    for path in folder.glob("detector_[!r]*.csv.gz"):
        if path.name != "detector_arcs.csv.gz" or ("dae", "") not in kept:
            path.unlink()
    if seconds is not None and (holds := seconds.set_index(RUN).index.isin(list(kept))).any():
        records.write(folder, "detector_seconds", seconds[holds])


def _save(results: Results, done: Done) -> pd.DataFrame:
    entries, frames = zip(*(done[position] for position in sorted(done)), strict=True)
    scores = pd.concat(frames, ignore_index=True)
    results.put("detectors", scores)
    results.put("detector_runs", pd.DataFrame(entries))
    return scores
