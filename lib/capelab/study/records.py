"""The files of a results folder, read and written. docs/reference.md describes them."""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.common.errors import StudyError, describe
from capelab.common.files import replacing
from capelab.report.exhibits.exhibit import read_table
from capelab.study import older

FORMAT = 3
SYSTEM = ["split", "system", "alpha", "variant"]
ROW = [*SYSTEM, "id"]
COSTS = ["training_seconds", "inference_seconds"]
_OF_A_SYSTEM = [*COSTS, "recipe", "baseline", "chosen", "chosen_by", "precision"]
NOT_SCORES = [*ROW, *_OF_A_SYSTEM, "summary", "length", "document", "item"]


def read_manifest(folder: Path) -> dict[str, Any]:
    """The folder's manifest in the present form, but with the number of the format that its files are in."""
    path = folder / "manifest.json"
    if path.is_file():
        with _reading(path):
            manifest: dict[str, Any] = json.loads(path.read_bytes())
            if not isinstance(manifest, dict) or (manifest["format"] <= FORMAT and "stages" not in manifest):
                raise ValueError("it is not a study's manifest")
    else:  # format 1 wrote it last
        manifest = {"format": 1 if saved_names(folder) else FORMAT, "stages": {}}
    if manifest["format"] > FORMAT:
        raise StudyError(f"The results in {folder} have format {manifest['format']}, which needs a later capelab.")
    if manifest["format"] < FORMAT:
        return older.manifest(manifest, saved_names(folder))
    return {"format": FORMAT, "basis": {}, "judges": {}, "versions": {}} | manifest


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    with replacing(folder / "manifest.json") as scratch:
        scratch.write_text(json.dumps(manifest | {"format": FORMAT}, indent=1) + "\n", encoding="utf-8")


def read(folder: Path, name: str) -> pd.DataFrame | None:
    """`summaries`, or another table by the name of its file. It is None if the folder has none."""
    if name not in saved_names(folder):
        return None
    if name == "summaries":
        return _read_summaries(folder)
    with _reading(path := folder / f"{name}.csv.gz"):
        table = read_table(path)
    return older.detector_runs(table) if name == "detector_runs" else table


def saved_names(folder: Path) -> list[str]:
    """The names of the folder's tables."""
    return sorted(path.name.partition(".")[0] for path in folder.glob("[!.]*.gz"))


def upgrade(folder: Path, manifest: dict[str, Any]) -> None:
    """Write the folder in the present format. Until its manifest is written, it still reads as the older one."""
    if (rows := read(folder, "summaries")) is not None:
        write(folder, "summaries", rows)
    write_manifest(folder, manifest)


def remove(folder: Path, name: str) -> None:
    for file in ("summaries.jsonl.gz", "systems.csv") if name == "summaries" else (f"{name}.csv.gz",):
        (folder / file).unlink(missing_ok=True)


def as_csv(table: pd.DataFrame) -> str:
    return str(table.to_csv(index=False, float_format="%.9g", lineterminator="\n"))


def write(folder: Path, name: str, table: pd.DataFrame) -> None:
    if name == "summaries":
        _write_summaries(folder, table)
        return
    with replacing(folder / f"{name}.csv.gz") as scratch:
        scratch.write_bytes(_packed(as_csv(table)))


def metric_columns(rows: pd.DataFrame) -> list[str]:
    return sorted(rows.columns.difference(NOT_SCORES))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise StudyError(f"{path} cannot be read ({describe(error)}). Restore it, or use another folder.") from error


def _read_summaries(folder: Path) -> pd.DataFrame:
    """Ids and text are exactly as they were written."""
    with _reading(path := folder / "summaries.jsonl.gz"):
        rows = pd.read_json(path, lines=True, dtype=False, convert_dates=False, precise_float=True)
    rows = rows.astype(dict.fromkeys(["alpha", *metric_columns(rows)], float))
    rows["variant"] = rows["variant"].fillna("").astype(str)
    rows["length"] = rows["summary"].str.split().str.len().where(rows["system"] != "lead").astype(float)
    with _reading(path := folder / "systems.csv"):
        systems = read_table(path).astype({"alpha": float})
    systems["baseline"] = systems.pop("base") if "base" in systems else ""
    systems["precision"] = systems["precision"].astype(object).fillna("") if "precision" in systems else ""
    rows = rows.merge(systems, "left", SYSTEM).fillna(dict.fromkeys(["chosen", "chosen_by", "baseline"], ""))
    if (manifest := read_manifest(folder))["format"] == FORMAT:
        return rows
    judged = {name: table for name in older.JUDGED if (table := read(folder, name)) is not None}
    return older.summaries(rows, judged, manifest)


def _write_summaries(folder: Path, rows: pd.DataFrame) -> None:
    rows = rows.sort_values(ROW, na_position="first")
    systems = rows[[*SYSTEM, *_OF_A_SYSTEM]].drop_duplicates(SYSTEM).rename(columns={"baseline": "base"})
    texts = rows[[*ROW, "summary", *metric_columns(rows)]].assign(variant=rows["variant"].where(rows["variant"] != ""))
    with replacing(folder / "summaries.jsonl.gz") as last, replacing(folder / "systems.csv") as first:
        first.write_bytes(as_csv(systems).encode())
        last.write_bytes(_packed(texts.to_json(orient="records", lines=True, double_precision=9)))


def _packed(text: str) -> bytes:
    return gzip.compress(text.encode(), mtime=0)  # equal content gives equal bytes
