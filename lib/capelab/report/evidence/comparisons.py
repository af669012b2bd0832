"""From per-example rows to paired comparisons.

A system is named by `KEYS`. Its `baseline` says which base it is measured from: the `variant` of that base, which for
the study's own is empty.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.stats import adjusted_values, mean_intervals, randomization_tests
from capelab.report.names import METRIC_NAMES, SYSTEM_NAMES, system_label

KEYS = ["system", "alpha", "variant"]
_CHANGE = ["paired_n", "change", "change_low", "change_high", "p"]
# The columns that are as good as the metric that chose a system's data.
_COVERS = ("cover", "cover-fast", "consistent")
_SAME_JUDGE = {"dae": ("dae", "dae_arc", "dae_summary"), "cover": _COVERS, "cover-fast": _COVERS}
_NOT_MEASURES = ["alpha", "training_seconds", "inference_seconds", "bertscore_truncated"]
_OF_EVERY_SUMMARY = ("entity_precision", "entity_recall", "bigrams_copied")
STYLE = ["words_copied", "bigrams_copied", "length", "no_entity", "describing"]
THRESHOLD = r"(?:precision|errors)[<>=]+([\d.]+)"  # the variants of an anti-expert, such as errors>=5
CHOSE_DATA = "this metric chose the system's data"
ADJUSTED = "adjusted for copying and style"


def named(systems: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The rows of several systems as one frame, each under its name."""
    rows = pd.concat([frame.assign(system=name) for name, frame in systems.items()], ignore_index=True)
    labels = ["variant", "baseline", "chosen", "chosen_by"]
    return rows.assign(**{label: rows[label].fillna("") if label in rows else "" for label in labels})


def base_of(rows: pd.DataFrame, among: pd.DataFrame) -> pd.DataFrame:
    """From `among`, the base that one system's `rows` are measured from."""
    baseline = rows["baseline"].iloc[0] if "baseline" in rows else ""
    return among[(among["system"] == "base") & (among["variant"] == baseline)]


def with_bases(rows: pd.DataFrame, among: pd.DataFrame) -> pd.DataFrame:
    """These rows, with the study's base and exactly those other bases that they are measured from."""
    others = rows[rows["system"] != "base"]
    needed = {"", *others.get("baseline", [])}
    return pd.concat([among[(among["system"] == "base") & among["variant"].isin(needed)], others])


def at_full_step(rows: pd.DataFrame) -> pd.DataFrame:
    """Each contrast's rows at its *full step*, which is alpha 1 unless it was tested at a larger one."""
    return rows[rows["alpha"] == rows.groupby("system")["alpha"].transform("max").clip(lower=1)]


def measured(rows: pd.DataFrame) -> list[str]:
    """The measures that have a score in these rows: the known ones in the tables' order, and then any others.

    One that every summary gets stays even if it is undefined for all of them.
    """
    numbers = rows.select_dtypes(["number", "bool"]).drop(columns=_NOT_MEASURES, errors="ignore")
    found = [name for name in numbers if name in _OF_EVERY_SUMMARY or numbers[name].notna().any()]
    return [*(name for name in METRIC_NAMES if name in found), *(name for name in found if name not in METRIC_NAMES)]


def in_points(rows: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """The rows, with each of these measures that lies between -1 and 1 multiplied by 100. Length stays in words."""
    scores = {name: rows[name].astype(float) for name in metrics if name != "length"}
    return rows.assign(**{name: each if each.abs().max() > 1.0001 else 100 * each for name, each in scores.items()})


def compare(rows: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """A row for each system and metric: its mean, and its paired change from its base, both with 95% intervals.

    Values are `in_points`, and only the base's articles count. `n` counts the summaries on which the metric is
    defined. The change is over the `paired_n` articles on which it is defined for the base too, and its `p` comes from
    the approximate randomization test.
    """
    rows = in_points(rows, metrics).set_index("id")
    articles = rows.index[rows["system"] == "base"].unique().sort_values()
    entries, values, differences = [], [], []
    for key, group in sorted(rows.groupby(KEYS, dropna=False), key=_place):
        base = base_of(group, rows)
        if base.empty or group.index.has_duplicates or base.index.has_duplicates:
            raise StudyError(
                f"{system_label(*key)} needs a base to be compared with, and one row for each article. "
                "If these are several systems, give each a name of its own."
            )
        after, before = (each[list(metrics)].reindex(articles).to_numpy(float).T for each in (group, base))
        values.extend(after)
        differences.extend(after - before)
        notes = [CHOSE_DATA if chose_data(group, metric) else "" for metric in metrics]
        entries += [(*key, *each, group["baseline"].iloc[0]) for each in zip(metrics, notes, strict=True)]

    table = pd.DataFrame(entries, columns=[*KEYS, "metric", "note", "baseline"])
    intervals = mean_intervals([*values, *differences])
    table["n"] = np.isfinite(values).sum(axis=1)
    table[["mean", "low", "high"]] = intervals[: len(values)]
    table["paired_n"] = pd.array(np.isfinite(differences).sum(axis=1), "Int64")
    table[["change", "change_low", "change_high"]] = intervals[len(values) :]
    table["p"] = randomization_tests(differences)
    table.loc[(table["system"] == "base") & (table["variant"] == ""), _CHANGE] = np.nan
    baseline = ["baseline"] if table["baseline"].ne("").any() else []
    return table[[*KEYS, "metric", "n", "mean", "low", "high", *_CHANGE, *baseline, "note"]]


def _place(group: tuple[Any, pd.DataFrame]) -> tuple[int, float]:
    """Known systems come first, in their usual order, and a system's thresholds are in the order of their numbers."""
    (system, _, variant), order = group[0], list(SYSTEM_NAMES)
    threshold = re.fullmatch(THRESHOLD, variant)
    return order.index(system) if system in order else len(order), float(threshold[1]) if threshold else 0


def chose_data(rows: pd.DataFrame, metric: str) -> bool:
    """Whether the metric, or one that is as good as it, chose the training data behind one system's rows."""
    return any(metric in _SAME_JUDGE.get(judge, [judge]) for judge in rows["chosen_by"].iloc[0].split())


def adjusted(changes: pd.DataFrame, metric: str) -> pd.Series:
    """From each article's changes in every measure: values whose mean is the metric's gain at equal copying and style.

    That gain is the intercept of a regression on the changes in words and word pairs copied, in length, and in whether
    the summary names nothing or only describes the text, as far as those were measured.
    """
    return pd.Series(adjusted_values(changes[metric], changes.filter(STYLE).fillna(0)), changes.index)


def kinds_of_change(base: pd.DataFrame, system: pd.DataFrame, count: int = 2) -> dict[str, list[str]]:
    """Articles on which only one of the two summaries has an unsupported entity word.

    The base's error is *replaced* if the new summary names at least as much of the reference, else *removed*. Either
    way the new summary must pass DAE, where DAE has read it. Each list holds the first ids in alphabetical order, so
    nobody picks them for their looks.
    """
    before, after = base.set_index("id").sort_index().align(system.set_index("id"), "inner", axis="index")
    wrong_before = before["entity_precision"] < 1
    wrong_after = after["entity_precision"] < 1
    names_as_much = after["entity_precision"].notna() & (after["entity_recall"] >= before["entity_recall"])
    mended = wrong_before & ~wrong_after & after.filter(["dae_summary"]).ne(0).all(axis=1)
    kinds = {
        "removed": mended & ~names_as_much,
        "replaced": mended & names_as_much,
        "introduced": wrong_after & ~wrong_before,
    }
    return {kind: list(before.index[chosen][:count]) for kind, chosen in kinds.items()}


def most_changed(swept: pd.DataFrame) -> pd.Index:
    """The articles of a sweep, starting with those whose entity precision takes the most values."""
    return swept.groupby("id")["entity_precision"].nunique().sort_values(ascending=False, kind="stable").index
