"""The files of a results folder, read and written. docs/reference.md describes them."""

import gzip
import json
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.files import replacing
from capelab.report.exhibits.exhibit import read_table
from capelab.report.record import PARSED
from capelab.study import format1

FORMAT = 2
RUN = ["split", "system", "variant"]  # rows that agree in these are written, and replaced, together
ROW = ["split", "system", "alpha", "variant", "id"]
COSTS = ["training_seconds", "inference_seconds"]
_OF_A_SYSTEM = [*COSTS, "recipe", "baseline", "chosen", "chosen_by"]
_SYSTEM = ROW[:4]


def read_manifest(folder: Path) -> dict[str, Any]:
    """A folder with results but no manifest is from format 1, which wrote it last."""
    path = folder / "manifest.json"
    if not path.is_file():
        return {"format": 1 if saved_names(folder) else FORMAT, "stages": {}}
    manifest: dict[str, Any] = json.loads(path.read_bytes())
    if manifest["format"] > FORMAT:
        raise StudyError(f"The results in {folder} have format {manifest['format']}, which needs a later capelab.")
    return manifest


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    with replacing(folder / "manifest.json") as scratch:
        scratch.write_text(json.dumps(manifest | {"format": FORMAT}, indent=1) + "\n", encoding="utf-8")


def read(folder: Path, name: str) -> pd.DataFrame | None:
    """`summaries`, or another table by the name of its file. It is None if the folder has none."""
    manifest = read_manifest(folder)
    if name == "summaries":
        return _read_summaries(folder, manifest)
    if not (path := folder / f"{name}.csv.gz").is_file():
        return None
    table = read_table(path)
    if name == "table_3":
        return format1.bases(table.reindex(columns=table.columns.union(["variant"], sort=False), fill_value=""))
    if name == "detector_runs" and "facts" not in table:
        return format1.detector_runs(table, read_table(folder / "detectors.csv.gz"), manifest)
    return table


def saved_names(folder: Path) -> list[str]:
    """The names of the folder's tables."""
    return sorted(path.name.partition(".")[0] for path in folder.glob("[!.]*.gz"))


def remove(folder: Path, name: str) -> None:
    for file in ("summaries.jsonl.gz", "systems.csv") if name == "summaries" else (f"{name}.csv.gz",):
        (folder / file).unlink()


def as_csv(table: pd.DataFrame) -> str:
    return str(table.to_csv(index=False, float_format="%.9g", lineterminator="\n"))


def write(folder: Path, name: str, table: pd.DataFrame) -> None:
    if name == "summaries":
        _write_summaries(folder, table)
        return
    with replacing(folder / f"{name}.csv.gz") as scratch:
        scratch.write_bytes(_packed(as_csv(table)))


def metric_columns(rows: pd.DataFrame) -> list[str]:
    return sorted(rows.columns.difference([*ROW, *_OF_A_SYSTEM, "summary", "length", "document", *PARSED]))


def _read_summaries(folder: Path, manifest: dict[str, Any]) -> pd.DataFrame | None:
    """Ids and text are exactly as they were written."""
    if not (path := folder / "summaries.jsonl.gz").is_file():
        return None
    rows = pd.read_json(path, lines=True, dtype=False, convert_dates=False, precise_float=True)
    rows = rows.astype(dict.fromkeys(["alpha", *metric_columns(rows)], float))
    rows["variant"] = rows["variant"].fillna("").astype(str)
    rows["length"] = rows["summary"].str.split().str.len().where(rows["system"] != "lead").astype(float)
    systems = read_table(folder / "systems.csv").astype({"alpha": float})
    systems["baseline"] = systems.pop("base") if "base" in systems else ""
    rows = rows.merge(systems, "left", _SYSTEM)
    return rows if "chosen" in systems else format1.summaries(rows, manifest)


def _write_summaries(folder: Path, rows: pd.DataFrame) -> None:
    rows = rows.sort_values(ROW, na_position="first")
    systems = rows[[*_SYSTEM, *_OF_A_SYSTEM]].drop_duplicates(_SYSTEM).rename(columns={"baseline": "base"})
    texts = rows[[*ROW, "summary", *metric_columns(rows)]].assign(variant=rows["variant"].where(rows["variant"] != ""))
    with replacing(folder / "systems.csv") as first, replacing(folder / "summaries.jsonl.gz") as second:
        first.write_bytes(as_csv(systems).encode())
        second.write_bytes(_packed(texts.to_json(orient="records", lines=True, double_precision=9)))


def _packed(text: str) -> bytes:
    return gzip.compress(text.encode(), mtime=0)  # equal content gives equal bytes
