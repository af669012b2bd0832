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
SPLITS = ("train", "validation", "test")


def data_file(folder: Path, name: str, split: str) -> Path:
    """Where a data folder keeps a split of a corpus sample, of SAMSum or of a labelled set."""
    start = f"{name}/" if name in SAMPLES else "corpora/samsum/" if name == "samsum" else f"consistency/{name}."
    return folder / f"{start}{split}.jsonl.gz"


def needs_data_folder(what: str, folder: Path | None) -> Path:
    """`folder`, or an error that says how to build the one that `what` needs."""
    if folder is None:
        command = "`capelab fetch --data DIR` (add `--only xsum` for XSum alone)"
        raise StudyError(f"{what} needs a data folder. Build one with {command}, and pass --data DIR.")
    if not folder.is_dir():
        raise StudyError(f"The data folder {folder} does not exist. Build it with `capelab fetch --data DIR`.")
    return folder


def _read(folder: Path, name: str, split: str, fields: Sequence[str]) -> pd.DataFrame:
    if not (path := data_file(folder, name, split)).is_file():
        raise StudyError(f"{path} is missing. Get it with `capelab fetch --data DIR --only {name}`.")
    try:
        rows = pd.read_json(path, lines=True, dtype=False, convert_dates=False)
    except (ValueError, OSError, EOFError) as error:
        raise StudyError(f"{path} is damaged ({error}). Remove it, and run `capelab fetch` again.") from error
    if lacking := [field for field in fields if field not in rows or rows[field].isna().any()]:
        raise StudyError(f"{path} has rows without the field {lacking[0]!r}.")
    return rows.astype({"id": str})


def read_sample(folder: Path, corpus: str, splits: Sequence[str] = SPLITS) -> pd.DataFrame:
    """These splits of a corpus sample or of `samsum`, with the columns split, id, document and summary."""
    fields = ["id", *SAMPLES.get(corpus, ("document", "summary"))]
    parts = [_read(folder, corpus, split, fields).assign(split=split) for split in splits]
    rows = pd.concat(parts, ignore_index=True)[["split", *fields]]
    return rows.set_axis(["split", "id", "document", "summary"], axis=1)


def read_labelled(
    folder: Path | None, datasets: Sequence[str] = BENCHMARK, splits: Sequence[str] = ("validation", "test")
) -> pd.DataFrame:
    """Rows of the consistency sets, where a label of 1 means consistent. A missing set is named, and left out."""
    fields = ["id", "dataset", "split", "doc_id", "document", "summary", "label"]
    tables, lacking = [], []
    for dataset in datasets:
        if folder and all(data_file(folder, dataset, split).is_file() for split in splits):
            tables += [_read(folder, dataset, split, fields) for split in splits]
        else:
            lacking.append(dataset)
    if lacking:
        remedy = f"`capelab fetch --data DIR --only {','.join(lacking)}`"
        print(f"Left out, as the data folder lacks them: {', '.join(lacking)}. Try {remedy}.", file=sys.stderr)
    no_rows = pd.DataFrame(columns=[*fields, "origin"], dtype=str).astype({"label": int})
    return pd.concat(tables or [no_rows], ignore_index=True)
