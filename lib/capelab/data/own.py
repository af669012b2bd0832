"""A user's corpus: one file, a folder with a file a split, or a data set on the Hub."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.common.errors import StudyError, describe
from capelab.common.tables import SUFFIXES, Roles, Table, find_columns, suffix_of
from capelab.common.text import MAX_CHARACTERS, canonical

_SPLITS = {"train": "train", "training": "train", "test": "test"}
_SPLITS |= dict.fromkeys(("validation", "valid", "val", "dev"), "validation")
_SETTINGS = {"document": "corpus.document", "summary": "corpus.summary", "id": "corpus.id"}
_TEXTS = ("document", "summary")


def tidy(text: object) -> str:
    """A text in its canonical spelling, with no space around it. A missing one is empty."""
    return canonical(text).strip() if isinstance(text, str) else ""


def read_file(path: Path, names: Roles, split: str | None = None) -> pd.DataFrame:
    """Columns id, split, document and summary. The split is missing unless it is given, here or in a column."""
    pairs = Table(path, names, _SETTINGS, longest=MAX_CHARACTERS).texts()
    splits = split
    if not split and "split" in pairs:
        splits = pairs["split"].map(lambda name: _SPLITS.get(name.strip().lower()))
        if len(wrong := pairs["split"][splits.isna()]):
            where = f"{path.name}, row {wrong.index[0]}"
            raise StudyError(f"{where}: the split is {wrong.iloc[0]!r}. Use train, validation or test.")
    ids = pairs["id"].map(str.strip) if "id" in pairs else [f"{split or 'pair'}-{n + 1}" for n in range(len(pairs))]
    return pairs.filter(_TEXTS).map(tidy).assign(id=ids, split=splits).reset_index(drop=True)


def read_folder(folder: Path, names: Roles) -> pd.DataFrame:
    """The files named after a split, such as `train.csv`, `dev.jsonl` or `test-00000.parquet`."""
    files: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        if suffix_of(path) in SUFFIXES and (split := _SPLITS.get(re.split(r"[-_.]", path.name.lower())[0])):
            files.setdefault(split, []).append(path)
    if "train" not in files:
        raise StudyError(f"{folder} has no training file, such as train.csv, train.jsonl or train.parquet.")
    parts = [(path, read_file(path, names, split)) for split, paths in files.items() for path in paths]
    pairs = pd.concat([rows for _, rows in parts], ignore_index=True)
    if pairs["id"].duplicated().any():  # each file may count from 1
        pairs["id"] = [f"{path.name.partition('.')[0]}/{name}" for path, rows in parts for name in rows["id"]]
    return pairs


def load_from_hub(name: str, config: str | None, called: str, columns: list[str] | None = None) -> Any:
    """A data set's splits, with all their columns or only these. An error starts with what it is `called`."""
    import datasets

    try:
        loaded = datasets.load_dataset(name, config)
        return loaded.select_columns(columns) if columns else loaded
    except Exception as error:  # datasets, huggingface_hub and their HTTP client share no base class
        raise StudyError(f"{called} could not be loaded from the Hub ({describe(error)}).") from error


def read_hub(name: str, config: str | None, names: Roles) -> pd.DataFrame:
    """Columns id, split, document and summary. The texts are a view of the files that `datasets` keeps."""
    import datasets

    datasets.disable_progress_bars()
    loaded = load_from_hub(name, config, f"corpus.name: {name} is not a file or folder, and it")
    found = {_SPLITS[key]: rows for key, rows in loaded.items() if key in _SPLITS}
    if "train" not in found:
        raise StudyError(f"{name} has no train split, only {', '.join(loaded)}.")
    return pd.concat([_hub_split(name, split, rows, names) for split, rows in found.items()], ignore_index=True)


def _hub_split(name: str, split: str, rows: Any, names: Roles) -> pd.DataFrame:
    import pyarrow

    columns = find_columns(rows.column_names, names, name, _SETTINGS)
    chosen = {columns[role]: role for role in _TEXTS if role in columns}
    texts = rows.data.table.select(list(chosen)).rename_columns(chosen)
    if not set(texts.schema.types) <= {pyarrow.string(), pyarrow.large_string(), pyarrow.null()}:
        raise StudyError(f"{name}: {' and '.join(chosen)} must hold text.")
    ids = map(str, rows[columns["id"]]) if "id" in columns else (f"{split}-{n + 1}" for n in range(len(rows)))
    # A plain Arrow string array cannot hold more than 2 GiB.
    texts = texts.cast(pyarrow.schema(dict.fromkeys(texts.column_names, pyarrow.large_string())))
    return texts.to_pandas(types_mapper=pd.ArrowDtype).assign(id=list(ids), split=split)


def take_texts(texts: pd.Series, positions: Iterable[int]) -> Any:
    """The texts at these positions, as an array. The Hub's are tidied, and stay on disk if they were tidy already."""
    if not isinstance(texts.dtype, pd.ArrowDtype):
        return texts.iloc[list(positions)].array
    import pyarrow

    column = pyarrow.table({"text": texts})["text"]
    chunks: list[Any] = []
    for position in positions:  # Arrow's own `take` would first join the whole column in memory
        (stored,) = (view := column.slice(position, 1)).to_pylist()
        chunks += view.chunks if stored == tidy(stored) else [pyarrow.array([tidy(stored)], column.type)]
    return pd.arrays.ArrowExtensionArray(pyarrow.chunked_array(chunks, column.type))


def read_predictions(path: Path, ids: pd.Series) -> list[str]:
    """A system's summary for each id, in that order."""
    found: dict[str, str] = {}
    for name, summary in Table(path, {"id": "id", "summary": None}, {}).texts().to_numpy():
        if found.setdefault(name.strip(), tidy(summary)) != tidy(summary):
            raise StudyError(f"{path.name} has two summaries for the id {name}.")
    if lacking := [name for name in ids if name not in found]:
        raise StudyError(f"{path.name} lacks {len(lacking)} of the {len(ids)} test articles, such as {lacking[0]}.")
    return [found[name] for name in ids]
