"""Scoring the benchmark's runs a part at a time, beside whichever saved scores still hold."""

import json
import sys
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.memo import digest
from capelab.detectors.measuring.benchmark import RUN, Run, run_name
from capelab.detectors.registry import VERSIONS
from capelab.models.checkpoint import unpinned
from capelab.study import basis
from capelab.study.detectors import options
from capelab.study.materials import Materials
from capelab.study.results import Results

Done = dict[tuple[str, str], tuple[dict[str, Any], pd.DataFrame]]  # by detector and variant: an entry and its scores


def score_runs(study: Materials, results: Results, runs: Sequence[Run], parts: Collection[str]) -> pd.DataFrame:
    """Score the runs of these parts, saving after each, and return every score that now holds.

    Scores by an earlier version of a detector hold too, until the present one has scored.
    """
    done = _still_valid(study, results, runs)
    for run in runs:
        if run.part in parts:
            scores = run.score(study.detectors.load(run.detector, **run.options))
            done[run.detector, run.variant] = _entry(study, run), scores
            _save(results, done, runs)
    if not done:
        raise StudyError("No detector has saved scores for these settings. Run a part that scores, such as overlap.")
    return _save(results, done, runs)


def _of_rows(rows: pd.DataFrame) -> basis.Facts:
    return {"ids": digest(sorted(rows["id"])), "texts": basis.of_texts([rows.sort_values("id")])}


def _entry(study: Materials, run: Run) -> dict[str, Any]:
    """A run's row of `detector_runs`, with the facts that its scores depend on."""
    facts = basis.of_judge(study.settings, run.detector, **run.options) | _of_rows(run.rows)
    chosen = options(study.settings, run.detector, **run.options)
    model = unpinned(chosen.get("model") or chosen.get("question_model", ""))
    names = {"detector": run.detector, "variant": run.variant, "part": run.part, "model": model}
    return names | {"key": digest(facts)[:16], "version": facts["version"], "facts": json.dumps(facts)}


def _still_valid(study: Materials, results: Results, runs: Sequence[Run]) -> Done:
    entries, scores = results.read("detector_runs"), results.read("detectors")
    if entries is None or scores is None:
        return {}
    listed, groups = {(run.detector, run.variant): run for run in runs}, dict(list(scores.groupby(RUN)))
    every_row = pd.concat(run.rows for run in runs).drop_duplicates("id")
    done: Done = {}
    for entry in entries.to_dict("records"):
        name = (entry["detector"], entry["variant"])
        if name not in groups:
            continue
        if name in listed and entry["version"] == VERSIONS[entry["detector"]]:
            facts = json.loads(_entry(study, listed[name])["facts"])
        else:  # an earlier version had its own options, and may have read other rows
            facts = _of_rows(every_row[every_row["id"].isin(groups[name]["id"])])
        if conflicts := basis.differences(json.loads(entry["facts"]), facts):
            print(f"The saved scores of {run_name(*name)} are stale in: {', '.join(conflicts)}.", file=sys.stderr)
            _drop_what_follows(results, name)
        else:
            done[name] = entry, groups[name]
    return done


def _drop_what_follows(results: Results, name: tuple[str, str]) -> None:
    """A stale run's timing goes with its scores, and so does DAE's check against the marked words."""
    if (seconds := results.read("detector_seconds")) is not None:
        results.put("detector_seconds", seconds[seconds[RUN].ne(name).any(axis=1)])
    if name == ("dae", ""):
        results.put("detector_arcs", None)


def _save(results: Results, done: Done, runs: Sequence[Run]) -> pd.DataFrame:
    """In the order of the runs. Saved ones that are not among them come last."""
    names = dict.fromkeys([*((run.detector, run.variant) for run in runs), *done])
    entries, frames = zip(*(done[name] for name in names if name in done), strict=True)
    scores = pd.concat(frames, ignore_index=True)
    results.put("detectors", scores)
    results.put("detector_runs", pd.DataFrame(entries))
    return scores
