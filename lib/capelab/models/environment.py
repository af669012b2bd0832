"""The models, packages and hardware that this process has used: what is needed to repeat its work."""

import os
import platform
import sys
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import psutil

from capelab.common.text import spacy_version
from capelab.models.checkpoint import LOCATED, best_device

_PACKAGES = ("capelab", "torch", "transformers", "ctranslate2", "spacy", "rouge-score", "bert-score", "numpy")


def environment(spacy_model: str) -> dict[str, Any]:
    packages = {"python": platform.python_version()}
    for name in _PACKAGES:
        try:
            packages[name] = version(name)
        except PackageNotFoundError:
            continue
    hardware = {
        "machine": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "device": best_device() if "torch" in sys.modules else "cpu",  # importing it takes seconds
    }
    models = LOCATED | {spacy_model: spacy_version(spacy_model)}
    return {"models": dict(sorted(models.items())), "packages": packages, "hardware": hardware}
