"""The models, packages and hardware that this process has used: what is needed to repeat its work."""

import os
import platform
import sys
from importlib.metadata import distributions
from typing import Any

import psutil

from capelab.common.text import spacy_version
from capelab.models.checkpoint import LOCATED, best_device
from capelab.models.training.optimize import training_precision

_PACKAGES = ("capelab", "torch", "transformers", "ctranslate2", "spacy", "rouge-score", "bert-score", "numpy")


def environment(spacy_model: str) -> dict[str, Any]:
    packages = {"python": platform.python_version()}
    packages |= {name: found.version for name in _PACKAGES if (found := next(iter(distributions(name=name)), None))}
    hardware = {
        "machine": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "device": "cpu",
    }
    if "torch" in sys.modules:  # or else no model has run, and importing it takes seconds
        hardware |= {"device": best_device(), "training_precision": training_precision()}
    models = LOCATED | {spacy_model: spacy_version(spacy_model)}
    return {"models": dict(sorted(models.items())), "packages": packages, "hardware": hardware}
