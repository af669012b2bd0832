"""The one converter: results in formats 1 and 2, brought to the present form as they are read."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from capelab.cape.sweep import Sweep, choose_alpha
from capelab.report.evidence.comparisons import base_of
from capelab.study.basis import JUDGE_OF, MEASURES, of_settings
from capelab.study.settings import Profile

# Tables of scores for some of the summaries, which are now columns of those.
JUDGED = {"judgements": ["summac-zs", "summac-conv", "cover"], "table_3": ["mnli", "qafacteval-style"]}
_UNKNOWN = "not recorded"
_AT_0_2_0 = {"cover": 2, "cover-fast": 2, "entities": 2}  # which noted the versions of only some tables
_CHOSEN_BY = {
    "entity_precision": "cape_pp cape_dp cape_pd cape_token expert_p anti_p expert_token anti_token expert_only "
    "anti_only filtered pp_clean pp_cc",
    "dae": "cape_dp cape_pd cape_dd cape_token_d expert_d anti_d",
    "cover-fast": "cape_ss",
}


def manifest(old: dict[str, Any], tables: list[str]) -> dict[str, Any]:
    """The manifest, with the facts that its format left unsaid, or kept elsewhere. Its `format` stays."""
    stages = sorted(old["stages"].items(), key=lambda item: item[0][:2] not in ("03", "06", "09"))
    settings = stages[0][1]["settings"] if stages else {}
    basis = dict(old.get("basis", {}))
    if old["format"] == 1:
        basis = {MEASURES: 1} | (of_settings(Profile.model_validate(settings)) if settings else {})
    if rule := old.get("rule") or settings.get("sweep"):
        basis |= {f"sweep.{key}": value for key, value in Sweep.model_validate(rule).model_dump().items()}
    stated = {key.removeprefix("judge "): basis.pop(key) for key in list(basis) if key.startswith("judge ")}
    versions = {}
    for table in tables:
        by_0_2_0 = old.get("judges", {}) if table in ("judgements", "synthetic_scores") else _AT_0_2_0
        of_judges = old.get("versions", {}).get(table, by_0_2_0) if old["format"] > 1 else {}
        versions[table] = {column: of_judges.get(judge, 1) for column, judge in JUDGE_OF.items()}
    judges = {column: stated[judge] for column, judge in JUDGE_OF.items() if judge in stated}
    for table in JUDGED.keys() & tables:
        judges = {column: {"version": versions[table][column], "model": _UNKNOWN} for column in JUDGED[table]} | judges
    versions["summaries"] = {column: judges.get(column, {"version": 1})["version"] for column in JUDGE_OF}
    kept = {key: value for key, value in old.items() if key != "rule"}
    return kept | {"settings": settings, "basis": basis, "judges": judges, "versions": versions}


def summaries(rows: pd.DataFrame, judged: Mapping[str, pd.DataFrame], manifest: dict[str, Any]) -> pd.DataFrame:
    """The rows, with the `judged` tables' scores. Those by another version of a judge stand apart, as `cover-v2`."""
    rows, versions = _with_one_base(rows), manifest["versions"]
    for name, table in judged.items():
        table = _with_one_base(table).assign(variant=table.get("variant", "")).astype({"alpha": float})
        keys = ["system", "alpha", "variant", "id"]
        scores = rows[keys].merge(table, "left", keys).set_axis(rows.index).drop(columns=keys)
        for column in scores:
            version = versions[name].get(column, 1)
            own = column if version == versions["summaries"].get(column, 1) else f"{column}-v{version}"
            rows[own] = rows[own].fillna(scores[column]) if own in rows else scores[column]
    return rows if "chosen" in rows else _with_choices(rows, Sweep(**manifest["settings"].get("sweep", {})))


def detector_runs(runs: pd.DataFrame) -> pd.DataFrame:
    """Format 1 did not say what a run's scores stood on, so no later run can add to them."""
    return runs if "facts" in runs else runs.assign(version=1, facts=json.dumps({"texts": _UNKNOWN}))


def _with_one_base(rows: pd.DataFrame) -> pd.DataFrame:
    """In format 1, a base that was trained again was the system `retrained`. It is now a variant of `base`."""
    return rows.assign(system=rows["system"].replace("retrained", "base"))


def _with_choices(rows: pd.DataFrame, rule: Sweep) -> pd.DataFrame:
    """Add what format 1 left out: which metric chose each system's data, and which alpha the rule chose."""
    chosen_by = {
        system: " ".join(sorted(metric for metric, systems in _CHOSEN_BY.items() if system in systems.split()))
        for system in rows["system"].unique()
    }
    rows = rows.assign(chosen_by=rows["system"].map(chosen_by), chosen="")
    rows.loc[rows["system"].isin(["lead", "own"]), "training_seconds"] = 0.0  # they were charged with the base's
    validation = rows[rows["split"] == "validation"]
    for system, swept in validation[validation["alpha"].notna() & (validation["variant"] == "")].groupby("system"):
        choice = choose_alpha(swept, base_of(swept, validation), rule)
        tested = (rows["split"] == "test") & (rows["system"] == system) & (rows["variant"] == "")
        rows.loc[tested & (rows["alpha"] == choice.alpha), "chosen"] = choice.by
    return rows
