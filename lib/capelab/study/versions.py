"""Saved scores by an earlier version of a detector are read under a name of their own, such as `cover-v2`."""

from pathlib import Path
from typing import Any

import pandas as pd

from capelab.detectors.measuring.benchmark import run_name
from capelab.detectors.registry import VERSIONS
from capelab.metrics import measures
from capelab.report.names import JUDGE_OF, unversioned
from capelab.study import records

_OF_RUNS = (
    "detectors", "detector_runs", "detector_figures", "detector_tests", "detector_llm_figures", "detector_llm_tests",
)  # fmt: skip
_AT_0_2_0 = {"cover": 2, "cover-fast": 2, "entities": 2}  # which noted the versions of only some tables


def marked(name: str, version: int) -> str:
    """The name for a metric's scores by that version of its detector."""
    metric = unversioned(name)
    return metric if version == VERSIONS.get(JUDGE_OF.get(metric, ""), version) else f"{metric}-v{version}"


def of_measures(manifest: dict[str, Any]) -> int:
    unstated = measures.VERSION if manifest["format"] > 1 else 1
    return int(manifest.get("basis", {}).get("version of the measures", unstated))


def read_marked(folder: Path, name: str) -> pd.DataFrame | None:
    """A saved table, in which no name stands for two versions of a detector."""
    if (table := records.read(folder, name)) is None:
        return None
    if name in _OF_RUNS:
        return _by_run(table, records.read(folder, "detector_runs"), of_llms="llm" in name)
    saved = _versions(records.read_manifest(folder), name)
    names = {metric: marked(metric, saved.get(judge, 1)) for metric, judge in JUDGE_OF.items()}
    return table.rename(columns=names).replace({"detector": names, "metric": names})


def _versions(manifest: dict[str, Any], table: str) -> dict[str, int]:
    """The detectors' versions when the table was saved. One that is left out was at 1."""
    if table == "summaries":
        facts = manifest.get("basis", {})
        return {judge: facts.get(f"judge {judge}", {}).get("version", 1) for judge in VERSIONS}
    if table in manifest.get("versions", {}):
        return dict(manifest["versions"][table])
    if table in ("judgements", "synthetic_scores") or manifest["format"] == 1:
        return dict(manifest.get("judges", {}))
    return _AT_0_2_0


def _by_run(table: pd.DataFrame, runs: pd.DataFrame | None, of_llms: bool) -> pd.DataFrame:
    """Each run of the benchmark has its own version. The tables of LLMs' summaries leave out their runs' variant."""
    names = {}
    for run in () if runs is None else runs.itertuples():
        if not of_llms or run.variant == "llm":
            names[run.detector, "" if of_llms else run.variant] = marked(run.detector, run.version)
    if "detector" in table:
        keys = zip(table["detector"], table.get("variant", [""] * len(table)), strict=True)
        return table.assign(detector=[names.get(key, key[0]) for key in keys])
    compared = {run_name(*key): run_name(name, key[1]) for key, name in names.items()}
    return table.replace({"first": compared, "second": compared})
