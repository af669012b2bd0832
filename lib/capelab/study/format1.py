"""Results in format 1, as version 0.1.0 wrote them, brought to the present form as they are read."""

import json
from typing import Any

import pandas as pd

from capelab.cape.sweep import choose_alpha
from capelab.common.memo import digest
from capelab.data.corpora import TITLES
from capelab.models.checkpoint import unpinned
from capelab.report.evidence.comparisons import base_of
from capelab.study import basis
from capelab.study.settings import Profile

UNKNOWN = "not recorded"

_RECIPE = ("seed", "corpus", "model", "entities", "selection", "training", "decoding")
_CHOSEN_BY = {
    "entity_precision": "cape_pp cape_dp cape_pd cape_token expert_p anti_p expert_token anti_token expert_only "
    "anti_only filtered pp_clean pp_cc",
    "dae": "cape_dp cape_pd cape_dd cape_token_d expert_d anti_d",
    "cover-fast": "cape_ss",
}


def bases(rows: pd.DataFrame) -> pd.DataFrame:
    """A base that was trained again was the system `retrained`. It is now a variant of `base`."""
    return rows.assign(system=rows["system"].replace("retrained", "base"))


def summaries(rows: pd.DataFrame, manifest: dict[str, Any]) -> pd.DataFrame:
    """Add which metric chose each system's data, and which alpha the rule chose."""
    rows = bases(rows)
    chosen_by = {
        system: " ".join(sorted(metric for metric, systems in _CHOSEN_BY.items() if system in systems.split()))
        for system in rows["system"].unique()
    }
    rows = rows.assign(chosen_by=rows["system"].map(chosen_by), chosen="")
    rows.loc[rows["system"].isin(["lead", "own"]), "training_seconds"] = 0.0  # they were charged with the base's
    validation = rows[rows["split"] == "validation"]
    stage = _stage_behind(rows, manifest)
    rule = (_settings(stage) if stage else Profile()).sweep
    for system, swept in validation[validation["alpha"].notna() & (validation["variant"] == "")].groupby("system"):
        choice = choose_alpha(swept, base_of(swept, validation), rule)
        tested = (rows["split"] == "test") & (rows["system"] == system) & (rows["variant"] == "")
        rows.loc[tested & (rows["alpha"] == choice.alpha), "chosen"] = choice.by
    return rows


def facts(rows: pd.DataFrame, manifest: dict[str, Any]) -> basis.Facts:
    """What the rows stand on. Neither a base that was trained nor a user's own texts can be known again."""
    if not (stage := _stage_behind(rows, manifest)):
        return {"texts": UNKNOWN} if len(rows) else {}
    settings = _settings(stage)
    models = _models(manifest)
    known = basis.of_settings(settings) | {"version of the measures": 1}
    known |= {"corpus": settings.corpus.name} if settings.corpus.name in TITLES else {"texts": UNKNOWN}
    known["model weights"] = models.get(settings.model.name, UNKNOWN)
    known["base weights"] = UNKNOWN if settings.model.base_pairs else known["model weights"]
    return known | {f"judge {name}": _judge(settings, name, models) for name in basis.judges(settings)}


def detector_runs(runs: pd.DataFrame, scores: pd.DataFrame, manifest: dict[str, Any]) -> pd.DataFrame:
    """Each run's key was a hash that cannot be made again, so its facts come from the manifest and its scores."""
    stage = manifest["stages"].get("07_detector_benchmark")
    models = _models(manifest)
    stated = []
    for run in runs.itertuples():
        ids = scores.loc[(scores["detector"] == run.detector) & (scores["variant"] == run.variant), "id"]
        known = _judge(_settings(stage), run.detector, models) if stage else {"version": UNKNOWN}
        if run.variant:  # which names the options that differ from the profile's
            varied = {"operators": ("over_document", "over_summary")}.get(run.variant.partition("=")[0])
            known = {key: value for key, value in known.items() if key not in (varied or run.variant.split("=")[:1])}
        if "model" in known or run.variant.startswith("model="):
            known["model"] = models.get(run.model, UNKNOWN)
        stated.append(json.dumps(known | {"ids": basis.of_ids(ids)}))
    return runs.assign(version=1, facts=stated)


def _judge(settings: Profile, name: str, models: dict[str, str]) -> basis.Facts:
    known = basis.of_judge(settings, name, lambda model: models.get(model) or models.get(unpinned(model), UNKNOWN))
    return known | {"version": 1}


def _models(manifest: dict[str, Any]) -> dict[str, str]:
    return {name: weights for stage in manifest["stages"].values() for name, weights in stage["models"].items()}


def _settings(stage: dict[str, Any]) -> Profile:
    return Profile.model_validate(stage["settings"])


def _stage_behind(rows: pd.DataFrame, manifest: dict[str, Any]) -> dict[str, Any] | None:
    """A notebook's entry whose settings are those that made the rows."""
    for _, stage in sorted(manifest["stages"].items(), key=lambda item: not item[0].startswith("03")):
        if digest({section: stage["settings"][section] for section in _RECIPE})[:16] in set(rows["recipe"]):
            return dict(stage)
    return None
