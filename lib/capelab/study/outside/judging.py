"""Saved summaries going out to a judge, and its scores coming back."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.memo import digest
from capelab.common.tables import Table
from capelab.report.names import METRIC_NAMES
from capelab.study.basis import JUDGE_OF
from capelab.study.records import NOT_SCORES

_ANSWERS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0, "": math.nan}


def items(rows: pd.DataFrame) -> list[str]:
    """A name for each row's summary of its article, which does not tell the system. Equal summaries share one."""
    return [f"s{digest(*row)[:12]}" for row in zip(rows["id"], rows["summary"], strict=True)]


def blinded(rows: pd.DataFrame) -> pd.DataFrame:
    """Each distinct summary once, beside its article's others, in an order that says nothing of the systems."""
    distinct = rows.drop_duplicates("item").assign(place=lambda it: it["id"].factorize()[0])
    return distinct.sort_values(["place", "item"], ignore_index=True)[["item", "id", "document", "summary"]]


def scores_by_item(scores: pd.DataFrame | str | Path, column: str) -> pd.Series:
    """From a table or a file with the columns `item` and `column`: each item's score, or the mean of its scores."""
    if column in (*METRIC_NAMES, *JUDGE_OF, *NOT_SCORES):
        raise StudyError(f"The study has a column {column} of its own. Give your scores another name.")
    if isinstance(scores, pd.DataFrame):
        if lacking := [name for name in ("item", column) if name not in scores]:
            raise StudyError(f"The scores have no column {lacking[0]}. Their columns: {', '.join(map(str, scores))}.")
        pairs = list(zip(scores["item"], scores[column], strict=True))
    else:
        table = Table(Path(scores).expanduser(), {"id": "item", "label": column}, {})
        pairs = [(row[table.roles["id"]], row[table.roles["label"]]) for row in table]
    numbers = pd.Series(
        [_number(value, item) for item, value in pairs], [str(item).strip() for item, _ in pairs], float
    )
    if numbers.isna().all():
        raise StudyError(f"The column {column} has no scores.")
    return numbers.dropna().groupby(level=0).mean()


def _number(value: Any, item: str) -> float:
    text = "" if pd.isna(value) else str(value).strip().casefold()
    number = _ANSWERS[text] if text in _ANSWERS else float(pd.to_numeric(text, errors="coerce"))
    if text and not math.isfinite(number):
        raise StudyError(f"The score of {item} is {str(value)[:40]!r}. Give a number such as 0.5, or yes or no.")
    return number
