"""What the tables and figures call each metric and system. A name that is not listed stands for itself."""

import math
import re
from collections.abc import Container, Iterable

import pandas as pd

from capelab.detectors.registry import VERSIONS

_METRICS = {
    "consistent": "Judged consistent",
    "inconsistent": "Judged inconsistent",
    "unknown": "No verdict",
    "failed_claims": "Claims that fail",
    "entity_precision": "Entity precision",
    "entity_recall": "Entity recall",
    "no_entity": "Summaries with no entity",
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "bertscore_precision": "BERTScore precision",
    "bertscore_recall": "BERTScore recall",
    "bigrams_copied": "Bigrams copied",
    "coverage": "Coverage of the document",
    "describing": "Describes the text",
    "passes_describing": "Passes when describing",
    "passes_stating": "Passes when stating",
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
# The detector behind each score. Scores by an earlier version of it have a name of their own, such as `cover-v2`.
JUDGE_OF = {name: name for name in VERSIONS} | {"dae_arc": "dae", "dae_summary": "dae"}
JUDGE_OF |= dict.fromkeys(["consistent", "passes_describing", "passes_stating"], "cover")


def versions(name: str) -> list[str]:
    """The names that a metric's scores may have, newest first."""
    newest = VERSIONS[JUDGE_OF[name]] if name in JUDGE_OF else 0
    return [name, *(f"{name}-v{version}" for version in range(newest, 0, -1))]


def unversioned(name: str) -> str:
    return re.sub(r"-v\d+$", "", name)


def in_any_version(metrics: Iterable[str], among: Container[str]) -> list[str]:
    """The names under which these metrics are `among` some columns."""
    return [name for metric in metrics for name in versions(metric) if name in among]


def _metric_label(name: str) -> str:
    """`cover (version 2)`, or for a measure that a detector gives, `Judged consistent (cover, version 2)`."""
    metric = unversioned(name)
    if metric == name:
        return _METRICS[name]
    judge = "" if JUDGE_OF[metric] == metric else f"{_METRICS[JUDGE_OF[metric]]}, "
    return f"{_METRICS[metric]} ({judge}version {name.removeprefix(f'{metric}-v')})"


METRIC_NAMES = {name: _metric_label(name) for metric in _METRICS for name in versions(metric)}
SYSTEM_NAMES = {
    "base": "Base",
    "expert_p": "Expert (P)",
    "expert_d": "Expert (D)",
    "expert_s": "Expert (S)",
    "expert_token": "Expert (Token)",
    "expert_token_d": "Expert (Token, DAE)",
    "expert_self": "Expert (Self)",
    "anti_p": "Anti-expert (P)",
    "anti_d": "Anti-expert (D)",
    "anti_s": "Anti-expert (S)",
    "anti_token": "Anti-expert (Token)",
    "anti_token_d": "Anti-expert (Token, DAE)",
    "anti_self": "Anti-expert (Self)",
    "cape_pp": "CaPE_PP",
    "cape_dp": "CaPE_DP",
    "cape_dd": "CaPE_DD",
    "cape_pd": "CaPE_PD",
    "cape_ss": "CaPE_SS",
    "cape_token": "Token contrast",
    "cape_token_d": "Token contrast (DAE)",
    "cape_lean": "Lean contrast",
    "cape_self": "CaPE, self-ranked",
    "ensemble": "Ensemble",
    "filtered": "Filtered",
    "pp": "Post-editor (PP)",  # the paper's name for it, which is no relation of CaPE_PP
    "pp_clean": "PP-clean",
    "pp_cc": "PP-CC",
    "expert_only": "Expert only",
    "anti_only": "Anti-expert only",
    "random_control": "Random control",
    "dpo": "DPO",
    "asking": "Asked to be faithful",
    "best_of": "Best of the samples",
    "lead": "Lead sentence",
    "own": "Your system",
}
RIVALS = ("ensemble", "pp", "pp_clean", "pp_cc")
# The measures that every figure shows: faithfulness, and three ways of paying for it.
MAIN_METRICS = ["entity_precision", "entity_recall", "rouge1", "bigrams_copied"]
# The same for a study with no references.
SELF_METRICS = ["consistent", "coverage", "length", "bigrams_copied", "describing"]
# A rise in one of these is a cost.
LOWER_IS_BETTER = ("bigrams_copied", "no_entity", "describing")


def system_label(system: str, alpha: float = math.nan, variant: str = "", baseline: str = "") -> str:
    parts = [SYSTEM_NAMES.get(system, system)]
    if not pd.isna(alpha):
        parts.append(f"α = {alpha:g}")
    if variant:
        parts.append(variant)
    if baseline:
        parts.append(f"on base {baseline}")
    return ", ".join(parts)


def row_label(row: pd.Series) -> str:
    return system_label(row["system"], row["alpha"], row["variant"], row.get("baseline", ""))


def run_label(detector: str, variant: str = "") -> str:
    return f"{METRIC_NAMES[detector]}, {variant}" if variant else METRIC_NAMES[detector]
