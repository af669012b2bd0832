"""A user's corpus: one file, a folder with a file a split, or a data set on the Hub."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.tables import SUFFIXES, Table, find_column, require_columns, suffix_of
from capelab.common.text import MAX_CHARACTERS, canonical

_SPLITS = {"train": "train", "training": "train", "test": "test"}
_SPLITS |= dict.fromkeys(("validation", "valid", "val", "dev"), "validation")
_SETTINGS = {"document": "corpus.document", "summary": "corpus.summary", "id": "corpus.id"}

Names = Mapping[str, str | None]  # the columns that must be there, by role, with the user's names for them where given


def _text_roles(names: Names) -> list[str]:
    return [role for role in ("document", "summary") if role in names]


def tidy(text: object) -> str:
    """A text in its canonical spelling, with no space around it. A missing one is empty."""
    return canonical(text).strip() if isinstance(text, str) else ""


def read_file(path: Path, names: Names, split: str | None = None) -> pd.DataFrame:
    """Columns id, split, document and summary. The split is missing unless it is given, here or in a column."""
    table = Table(path, names, _SETTINGS, longest=MAX_CHARACTERS)
    id_column, split_column = find_column(table.columns, "id", names.get("id")), find_column(table.columns, "split")
    rows = []
    for number, row in enumerate(table, 1):
        given = split or (str(row.get(split_column) or "").strip().lower() if split_column else None)
        if given is not None and given not in _SPLITS:
            raise StudyError(f"{path.name}, pair {number}: the split is {given!r}. Use train, validation or test.")
        name = str(row.get(id_column, "")).strip() if id_column else f"{split or 'pair'}-{number}"
        texts = (tidy(row[table.roles[role]]) for role in _text_roles(names))
        rows.append((name, given and _SPLITS[given], *texts))
    return pd.DataFrame(rows, columns=["id", "split", *_text_roles(names)])


def read_folder(folder: Path, names: Names) -> pd.DataFrame:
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


def read_hub(name: str, config: str | None, names: Names) -> pd.DataFrame:
    """Columns id, split, document and summary. The texts are a view of the files that `datasets` keeps."""
    import datasets

    datasets.disable_progress_bars()
    try:
        loaded = datasets.load_dataset(name, config)
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        raise StudyError(
            f"corpus.name: {name} is not a file or folder, and the Hub did not provide it: {cause}"
        ) from error
    found = {_SPLITS[key]: rows for key, rows in loaded.items() if key in _SPLITS}
    if "train" not in found:
        raise StudyError(f"{name} has no train split, only {', '.join(loaded)}.")
    return pd.concat([_hub_split(name, split, rows, names) for split, rows in found.items()], ignore_index=True)


def _hub_split(name: str, split: str, rows: Any, names: Names) -> pd.DataFrame:
    import pyarrow

    columns = require_columns(rows.column_names, names, name, _SETTINGS)
    chosen = [columns[role] for role in _text_roles(names)]
    texts = rows.data.table.select(chosen).rename_columns(_text_roles(names))
    if not set(texts.schema.types) <= {pyarrow.string(), pyarrow.large_string(), pyarrow.null()}:
        raise StudyError(f"{name}: {' and '.join(chosen)} must hold text.")
    id_column = find_column(rows.column_names, "id", names.get("id"))
    ids = map(str, rows[id_column]) if id_column else (f"{split}-{number}" for number in range(1, len(rows) + 1))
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
    table = Table(path, {"id": None, "summary": None}, {})
    found: dict[str, str] = {}
    for row in table:
        name, summary = row[table.roles["id"]].strip(), tidy(row[table.roles["summary"]])
        if found.setdefault(name, summary) != summary:
            raise StudyError(f"{path.name} has two summaries for the id {name}.")
    if lacking := [name for name in ids if name not in found]:
        raise StudyError(f"{path.name} lacks {len(lacking)} of the {len(ids)} test articles, such as {lacking[0]}.")
    return [found[name] for name in ids]
