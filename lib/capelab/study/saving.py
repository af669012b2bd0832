"""The two things that the CaPE study is for: the chosen model, and the main table."""

from __future__ import annotations

import shutil
from pathlib import Path

import pandas as pd

from capelab.cape.merging import Merged, save_merged
from capelab.errors import StudyError
from capelab.results import compare, measured, with_bases, with_costs
from capelab.study.core import Study
from capelab.study.published import beside_published, published

_RECIPE = ".recipe"  # marks a folder as the study's own, and says what it holds


def keep_model(study: Study, merged: Merged, name: str, card: str) -> Path:
    """Write the model into the run's folder, in place of an earlier run's."""
    folder = study.save.folders.work / "models" / name
    options = study.settings.decoding.generation_options()
    recipe = f"{merged.fingerprint}\n{options}\n{card}"
    if (folder / _RECIPE).is_file() and (folder / _RECIPE).read_text(encoding="utf-8") == recipe:
        return folder
    fresh = folder.with_name(f".{name}.new")
    shutil.rmtree(fresh, ignore_errors=True)
    save_merged(merged, fresh, card, options)
    (fresh / _RECIPE).write_text(recipe, encoding="utf-8")
    if (folder / _RECIPE).is_file():
        shutil.rmtree(folder)
    elif folder.exists():
        raise StudyError(f"{folder} was not written by this study, so it is kept. The new model is in {fresh}.")
    return fresh.rename(folder)


def table_2_systems(study: Study) -> set[str]:
    return {*published("cape_table_2")["system"], *(f"cape_{name}" for name in study.settings.cape.variants), "own"}


def save_table_2(study: Study, saved: pd.DataFrame) -> pd.DataFrame:
    """The paper's main table, from whichever of its systems the results folder holds."""
    rows = saved[(saved["split"] == "test") & saved["system"].isin(table_2_systems(study)) & saved["variant"].isna()]
    rows = with_bases(rows, saved)
    table = beside_published(compare(rows, measured(rows)), "cape_table_2", study.settings.corpus.name)
    study.save.table(with_costs(table, rows), "cape_table_2")
    return table
