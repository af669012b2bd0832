"""What the tables and figures call each metric and system. A name that is not listed stands for itself."""

import math
from collections.abc import Iterable

import pandas as pd


class _Labels(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return f"{name} (yours)" if name in self.values() else name  # two rows must not share a label


_MEASURES = {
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
    "words_copied": "Words copied",
    "bigrams_copied": "Bigrams copied",
    "coverage": "Coverage of the document",
    "describing": "Describes the text",
    "passes_describing": "Passes when describing",
    "passes_stating": "Passes when stating",
    "length": "Length in words",
}
_JUDGES = {
    "bertscore_precision": "BERTScore precision",
    "bertscore_recall": "BERTScore recall",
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
METRIC_NAMES = _Labels(_MEASURES | _JUDGES)
# The systems that have a place of their own among the tables of notebooks 02 to 06.
_PLACED = {
    "base": "Base",
    "base_beams": "Base, with beam search",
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
    "copying": "Rewarded for copying",
    "lead": "Lead sentence",
}
_OTHERS = {"dpo": "DPO", "asking": "Asked to be faithful", "best_of": "Best of the samples", "own": "Your system"}
SYSTEM_NAMES = _Labels(_PLACED | _OTHERS)
DATA_NAMES = {
    "xsum": "XSum",
    "cnndm": "CNN/DailyMail",
    "xsumfaith": "XSumFaith",
    "summeval": "SummEval",
    "cogensumm": "CoGenSumm",
    "polytope": "Polytope",
    "factcc": "FactCC",
    "frank": "FRANK",
    "ragtruth": "News (RAGTruth)",
    "tofueval": "Meetings (TofuEval)",
    "summedits": "Small edits (SummEdits)",
    "mean": "Mean",
}
MODEL_JUDGED = {*_JUDGES, "consistent", "passes_describing", "passes_stating"}
RIVALS = ("ensemble", "pp", "pp_clean", "pp_cc")
# The measures that every figure shows: faithfulness, and three ways of paying for it.
MAIN_METRICS = ["entity_precision", "entity_recall", "rouge1", "bigrams_copied"]
# What a sweep of alpha shows.
SWEPT = [*MAIN_METRICS, "dae_arc", "dae_summary"]
# The main ones for a study with no references.
SELF_METRICS = ["consistent", "coverage", "length", "bigrams_copied", "describing"]
# A rise in one of these is a cost.
LOWER_IS_BETTER = ("words_copied", "bigrams_copied", "no_entity", "describing")


def is_judge(metric: str) -> bool:
    """Whether a column holds a judge's scores, which may be of only a sample of the summaries."""
    return metric not in _MEASURES


def own_judges(metrics: Iterable[str]) -> list[str]:
    """Those of these metrics that a reader added."""
    return [metric for metric in metrics if metric not in METRIC_NAMES]


def own_systems(systems: Iterable[str]) -> set[str]:
    """Those of these systems that a reader added."""
    return set(systems) - set(_PLACED)


def system_label(system: str, alpha: float = math.nan, variant: str = "", baseline: str = "") -> str:
    """Such as `CaPE_PP, α = 1, draw=2`."""
    parts = [SYSTEM_NAMES[system]]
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
