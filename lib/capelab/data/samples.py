"""Reading a data folder: the corpus samples and the human-labelled consistency sets."""

import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from capelab.common.errors import StudyError

# Each corpus's names for the document and the summary.
SAMPLES = {"xsum": ("document", "summary"), "cnndm": ("article", "highlights")}
BENCHMARK = ("cogensumm", "xsumfaith", "polytope", "factcc", "summeval", "frank")
LLM_BENCHMARK = ("ragtruth", "tofueval", "summedits")  # summaries that large language models wrote or edited
FOR_TRAINING = ("ragtruth-qa", "ragtruth-data", "defacto")  # in no benchmark; their one split is `train`
RATED = ("xsumfaith", "summeval")  # these keep each rater's answer
CHAT_FILES = {split: f"corpora/samsum/{split}.jsonl.gz" for split in ("train", "test")}


def needs_data_folder(what: str, folder: Path | None) -> Path:
    """`folder`, or an error that says how to build the one that `what` needs."""
    if folder is None:
        command = "`capelab fetch --data DIR` (add `--only xsum` for XSum alone)"
        raise StudyError(f"{what} needs a data folder. Build one with {command}, and pass --data DIR.")
    if not folder.is_dir():
        raise StudyError(f"The data folder {folder} does not exist. Build it with `capelab fetch --data DIR`.")
    return folder


def _read(path: Path, fields: Sequence[str]) -> pd.DataFrame:
    if not path.is_file():
        raise StudyError(f"{path} is missing. Get it with `capelab fetch --data DIR --only {path.parent.name}`.")
    try:
        rows = pd.read_json(path, lines=True, dtype=False, convert_dates=False)
    except (ValueError, OSError, EOFError) as error:
        raise StudyError(f"{path} is damaged ({error}). Remove it, and run `capelab fetch` again.") from error
    if lacking := [field for field in fields if field not in rows or rows[field].isna().any()]:
        raise StudyError(f"{path} has rows without the field {lacking[0]!r}.")
    return rows.astype({"id": str})


def read_sample(folder: Path, corpus: str) -> pd.DataFrame:
    """Columns id, split, document and summary."""
    document, summary = SAMPLES[corpus]
    parts = [
        _read(folder / corpus / f"{split}.jsonl.gz", ["id", document, summary]).assign(split=split)
        for split in ("train", "validation", "test")
    ]
    rows = pd.concat(parts, ignore_index=True).rename(columns={document: "document", summary: "summary"})
    return rows[["id", "split", "document", "summary"]]


def read_chats(folder: Path, split: str) -> pd.DataFrame:
    """A split of SAMSum, with the columns id, document and summary."""
    return _read(folder / CHAT_FILES[split], ["id", "document", "summary"])


def labelled_file(folder: Path, dataset: str, split: str) -> Path:
    return folder / "consistency" / f"{dataset}.{split}.jsonl.gz"


def read_labelled(
    folder: Path | None, datasets: Sequence[str] = BENCHMARK, splits: Sequence[str] = ("validation", "test")
) -> pd.DataFrame:
    """Rows of the consistency sets, where a label of 1 means consistent. A missing set is named, and left out."""
    fields = ["id", "dataset", "split", "doc_id", "document", "summary", "label"]
    tables, lacking = [], []
    for dataset in datasets:
        if folder and all(labelled_file(folder, dataset, split).is_file() for split in splits):
            tables += [_read(labelled_file(folder, dataset, split), fields) for split in splits]
        else:
            lacking.append(dataset)
    if lacking:
        remedy = f"`capelab fetch --data DIR --only {','.join(lacking)}`"
        print(f"Left out, as the data folder lacks them: {', '.join(lacking)}. Try {remedy}.", file=sys.stderr)
    no_rows = pd.DataFrame(columns=[*fields, "origin"], dtype=str).astype({"label": int})
    return pd.concat(tables or [no_rows], ignore_index=True)
