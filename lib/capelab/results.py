"""From per-example scores to the tables that compare systems."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import pandas as pd

from capelab.stats import mean_interval, paired_difference, randomization_test

METRIC_NAMES = {
    "entity_precision": "Entity precision",
    "entity_recall": "Entity recall",
    "no_entity": "Summaries with no entity",
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "bertscore_precision": "BERTScore precision",
    "bertscore_recall": "BERTScore recall",
    "bigrams_copied": "Bigrams copied",
    "length": "Length in words",
    "dae_arc": "D_arc",
    "dae_summary": "D_sum",
    "summac-zs": "SummaC-ZS",
    "summac-conv": "SummaC-Conv",
    "nli-document": "Document-level NLI",
    "mnli": "MNLI",
    "cover": "cover",
    "cover-fast": "cover-fast",
    "dae": "DAE",
    "factcc-style": "FactCC-style",
    "feqa-style": "FEQA-style",
    "questeval-style": "QuestEval-style",
    "qafacteval-style": "QAFactEval-style",
    "entities": "Entity overlap",
    "bigrams": "Bigram overlap",
}
SYSTEM_NAMES = {
    "base": "Base",
    "retrained": "Base",  # the same recipe on another processor; its variant is "no. 2", "no. 3" and so on
    **{
        f"{role}_{m}": f"{name} ({m.capitalize()})"
        for role, name in (("expert", "Expert"), ("anti", "Anti-expert"))
        for m in ("p", "d", "token")
    },
    **{f"cape_{variant}": f"CaPE_{variant.upper()}" for variant in ("pp", "dp", "dd", "pd", "ss")},
    "cape_token": "Token contrast",
    "cape_token_d": "Token contrast (DAE)",
    "ensemble": "Ensemble",
    "filtered": "Filtered",
    "pp": "PP",
    "pp_clean": "PP-clean",
    "pp_cc": "PP-CC",
    "expert_only": "Expert only",
    "anti_only": "Anti-expert only",
    "random_control": "Random control",
    "lead": "Lead sentence",
    "own": "Your system",
}
KEYS = ["system", "alpha", "variant"]  # together they name one summarizer


def system_label(system: str, alpha: float = math.nan, variant: str | None = None) -> str:
    parts = [SYSTEM_NAMES.get(system, system), None if pd.isna(alpha) else f"α = {alpha:g}", variant]
    return ", ".join(part for part in parts if isinstance(part, str))


def built_on(rows: pd.DataFrame) -> str:
    """What follows the label of a system whose base is a retrained one."""
    return "".join(f", on base {name}" for name in _retrained(rows))


def _retrained(rows: pd.DataFrame) -> list[str]:
    return list(rows["base"].dropna().unique()) if "base" in rows else []


def measured(results: pd.DataFrame) -> list[str]:
    """The metrics that these rows have, in the tables' order. One that every summary gets stays even if undefined."""
    always = ("entity_precision", "entity_recall", "bigrams_copied")
    return [m for m in METRIC_NAMES if m in results and (m in always or results[m].notna().any())]


def own_base(rows: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """From `results`, the rows of the base that one system's `rows` were built on."""
    if retrained := _retrained(rows):
        return results[(results["system"] == "retrained") & results["variant"].isin(retrained)]
    return results[results["system"] == "base"]


def with_bases(rows: pd.DataFrame, saved: pd.DataFrame) -> pd.DataFrame:
    """Some of the saved rows, with exactly those retrained bases that they were built on."""
    rows, bases = rows[rows["system"] != "retrained"], saved[saved["system"] == "retrained"]
    return pd.concat([rows, bases[bases["variant"].isin(rows["base"].dropna()) & bases["split"].isin(rows["split"])]])


def _threshold(variant: object) -> float:
    """The number in a variant such as `errors>=10`, which as text would sort before `errors>=2`."""
    found = re.search(r"[<>]=(.+)", str(variant))
    return float(found[1]) if found else 0


def compare(results: pd.DataFrame, metrics: Sequence[str], seed: int = 0) -> pd.DataFrame:
    """A row for each system and metric: its mean, and its paired change from its base, both with 95% intervals.

    Values are in points (100 times the score), except length. `n` counts the summaries on which the metric is
    defined, and `p` comes from the approximate randomization test. If any system was built on a retrained base,
    a column `base` says which.
    """
    groups, order = results.sort_values("id").groupby(KEYS, dropna=False), list(SYSTEM_NAMES)
    rows = []
    for key, group in sorted(groups, key=lambda item: (order.index(item[0][0]), _threshold(item[0][2]))):
        base = own_base(group, results).set_index("id").sort_index()
        if list(group["id"]) != list(base.index):
            raise ValueError(f"{system_label(*key)} and the base do not cover the same articles, once each.")
        for metric in metrics:
            scale = 1 if metric == "length" else 100
            ours, theirs = scale * group[metric].to_numpy(float), scale * base[metric].to_numpy(float)
            row = dict(zip(KEYS, key, strict=True)) | {"metric": metric, "n": int(group[metric].count())}
            row |= zip(("mean", "low", "high"), mean_interval(ours, seed), strict=True)
            if key[0] != "base":
                row |= zip(("change", "change_low", "change_high"), paired_difference(ours, theirs, seed), strict=True)
                row["p"] = randomization_test(ours, theirs, seed)
            rows.append(row | {"base": group["base"].iloc[0] if "base" in group else None})
    columns = [*KEYS, "metric", "n", "mean", "low", "high", "change", "change_low", "change_high", "p"]
    return pd.DataFrame(rows, columns=columns + ["base"] * any(results["system"] == "retrained"))


def with_costs(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """A comparison, with each system's measured seconds of training, and of inference for one article."""
    costs = results.drop_duplicates(KEYS)[[*KEYS, "training_seconds", "inference_seconds"]]
    return table.astype({"variant": object}).merge(costs.astype({"variant": object}), "left", KEYS)


def examples(results: pd.DataFrame, system: str, count: int = 2) -> dict[str, list[str]]:
    """Articles whose summary has an unsupported entity word from the base and none at the largest alpha.

    The error is *replaced* if the new summary names at least as much of the reference as the old, else *removed*.
    Each list holds the first ids in alphabetical order, so nobody picks them for their looks.
    """
    rows = results[results["system"] == system]
    before = results[results["system"] == "base"].set_index("id").sort_index()
    after = rows[rows["alpha"] == rows["alpha"].max()].set_index("id").loc[before.index]
    mended = (before["entity_precision"] < 1) & ~(after["entity_precision"] < 1)
    replaced = after["entity_precision"].notna() & (after["entity_recall"] >= before["entity_recall"])
    kinds = {"removed": mended & ~replaced, "replaced": mended & replaced}
    kinds["introduced"] = (after["entity_precision"] < 1) & ~(before["entity_precision"] < 1)
    return {kind: list(before.index[chosen][:count]) for kind, chosen in kinds.items()}


def pick(table: pd.DataFrame, system: str, metric: str, alpha: float | None = None) -> pd.Series:
    """One row of a comparison."""
    rows = table[(table["system"] == system) & (table["metric"] == metric)]
    return (rows if alpha is None else rows[rows["alpha"] == alpha]).iloc[0]


def change(row: pd.Series) -> str:
    """`+7.2 points (95% interval +4.3 to +10.1)`."""
    return f"{row['change']:+.1f} points (95% interval {row['change_low']:+.1f} to {row['change_high']:+.1f})"


def direction(row: pd.Series) -> str:
    """What the interval allows one to say of a change."""
    if row["change_low"] > 0:
        return "higher than"
    return "lower than" if row["change_high"] < 0 else "not clearly different from"


def side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """A comparison for reading: `mean (change [interval])`, with a star where the test gives p < 0.05.

    A dagger marks a metric that chose the system's training data, if the table has notes.
    """

    def cell(row: pd.Series) -> str:
        if pd.isna(row["change"]):
            return "" if pd.isna(row["mean"]) else f"{row['mean']:.1f}"
        star = " *" * bool(row["p"] < 0.05) + " †" * ("chose" in str(row.get("note")))
        return f"{row['mean']:.1f} ({row['change']:+.1f} [{row['change_low']:+.1f}, {row['change_high']:+.1f}]){star}"

    cells: dict[str, dict[str, str]] = {}
    for _, row in table.iterrows():
        column = cells.setdefault(system_label(*row[KEYS]) + built_on(row.to_frame().T), {})
        column[METRIC_NAMES.get(row["metric"], row["metric"])] = cell(row)
    return pd.DataFrame(cells).fillna("")
