"""A folder of per-example results: reading it, and adding to it without serving anything stale."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.errors import StudyError
from capelab.files import replacing

FORMAT = 1  # docs/reference.md describes it
RUN = ["split", "system", "variant"]  # rows that agree in these are written, and replaced, together
COSTS = ["training_seconds", "inference_seconds"]
_ORIGIN = ["recipe", "base"]  # a hash of the settings, and the retrained base that a run was built on, if any
_NAMES = ["split", "system", "alpha", "variant", "id", "summary"]
_GZIP: Any = {"method": "gzip", "mtime": 0, "filename": ""}  # equal content gives equal bytes


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / "manifest.json"
    manifest: dict[str, Any] = json.loads(path.read_bytes()) if path.is_file() else {"format": FORMAT, "stages": {}}
    if manifest["format"] > FORMAT:
        raise StudyError(f"The results in {folder} have format {manifest['format']}, which needs a later capelab.")
    return manifest


def write_scores(scores: pd.DataFrame, path: Path) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        scores.to_csv(file, index=False, float_format="%.9g", lineterminator="\n", compression=_GZIP)


def read_scores(path: Path) -> pd.DataFrame:
    """A `.csv.gz` of scores. Only an empty cell is missing, so an id such as `NA` or `007` stays as it is."""
    return pd.read_csv(path, dtype={"id": str, "variant": str}, keep_default_na=False, na_values=[""])


def read_summaries(folder: Path) -> pd.DataFrame:
    """Every system's rows with its costs; none if the folder has none. Ids and text are exactly as written."""
    if not (folder / "summaries.jsonl.gz").is_file():
        return pd.DataFrame(columns=[*_NAMES, *COSTS, *_ORIGIN])
    rows = pd.read_json(folder / "summaries.jsonl.gz", lines=True, dtype=False, convert_dates=False, precise_float=True)
    rows = rows.astype(dict.fromkeys(rows.columns.difference([*RUN, "id", "summary"]), float))
    rows["length"] = rows["summary"].str.split().str.len().where(rows["system"] != "lead").astype(float)
    systems = pd.read_csv(folder / "systems.csv", dtype=dict.fromkeys(["variant", *_ORIGIN], str))
    systems = systems.reindex(columns=[*_NAMES[:4], *COSTS, *_ORIGIN]).astype({"base": object})
    return _plain_variant(rows).merge(_plain_variant(systems), "left", [*RUN, "alpha"])


def _plain_variant(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(variant=rows["variant"].astype(object).where(rows["variant"].notna(), None))


def base_agreement(earlier: pd.DataFrame, rows: pd.DataFrame) -> float:
    """The share of the base's summaries in `rows` that `earlier` has word for word, of the articles in both."""
    both = rows[rows["system"] == "base"].merge(earlier, on=["split", "system", "id"])
    return float((both["summary_x"] == both["summary_y"]).mean()) if len(both) else 1.0


def write_summaries(folder: Path, rows: pd.DataFrame, recipe: str) -> None:
    """Add `rows`, in place of the same runs' earlier rows.

    The other runs stay only if they can be compared with these: same `recipe`, and the same summaries from the base.
    """
    rows, earlier = _plain_variant(rows).assign(recipe=recipe), read_summaries(folder)
    if len(earlier) and (earlier["recipe"] == recipe).all() and base_agreement(earlier, rows) == 1:
        replaced = earlier[RUN].merge(rows[RUN].drop_duplicates(), "left", indicator=True)["_merge"] == "both"
        rows = pd.concat([earlier[~replaced], rows])
    rows = rows.sort_values(_NAMES[:5], na_position="first").drop_duplicates(_NAMES[:5])
    rows["summary"] = rows["summary"].where(rows["system"] != "lead", "")  # it is the corpus's own text
    metrics = sorted(rows.columns.difference([*_NAMES, *COSTS, *_ORIGIN, "length", "document"]))
    with replacing(folder / "systems.csv") as systems, replacing(folder / "summaries.jsonl.gz") as scratch:
        runs = rows.reindex(columns=[*_NAMES[:4], *COSTS, *_ORIGIN]).drop_duplicates(_NAMES[:4])
        runs.to_csv(systems, index=False, float_format="%.6g", lineterminator="\n")
        with scratch.open("wb") as file:
            rows[[*_NAMES, *metrics]].to_json(file, orient="records", lines=True, double_precision=9, compression=_GZIP)
