"""What saved results stand on. Results can be compared if they agree in every fact that both of them state."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pandas as pd

from capelab.common.memo import digest
from capelab.detectors.registry import VERSIONS
from capelab.models.checkpoint import fingerprint
from capelab.study.detectors import options
from capelab.study.profile import DEFAULTS, deciding
from capelab.study.settings import Profile

Facts = dict[str, Any]

MEASURES = "version of the measures"
DATA = ("seed", "corpus", "model", "entities", "selection")  # the settings that sort the training pairs
MODELS = ("training", "decoding", "sampling", "sweep")  # and those that the summaries stand on too
# The texts and the weights stand for the first three, wherever they lie. The others change only one system's rows.
_LEFT_OUT = ("corpus.name", "corpus.config", "model.name", "corpus.predictions", "model.pretrained")

# The judge behind each column of scores.
JUDGE_OF = {name: name for name in VERSIONS} | {"consistent": "cover", "dae_arc": "dae", "dae_summary": "dae"}
JUDGE_OF |= {f"bertscore_{part}": "bertscore" for part in ("precision", "recall", "truncated")}


def differences(saved: Facts, ours: Facts) -> list[str]:
    """The facts that conflict. A setting that its saved section lacks did not exist yet, and so was at its default."""
    sections = {key.partition(".")[0] for key in saved}
    stated = {key: value for key, value in DEFAULTS.items() if key.partition(".")[0] in sections} | saved
    return [key for key, value in json.loads(json.dumps(ours)).items() if stated.get(key, value) != value]


def of_settings(settings: Profile, sections: Collection[str] = (*DATA, *MODELS)) -> Facts:
    values = deciding(settings)
    return {key: value for key, value in values.items() if key.partition(".")[0] in sections and key not in _LEFT_OUT}


def of_judge(settings: Profile, name: str, **changes: Any) -> Facts:
    """A judge's version and options, with each model as its weights."""
    chosen = options(settings, name, **changes)
    models = {option: fingerprint(model) for option, model in chosen.items() if option.endswith("model")}
    return {"version": VERSIONS.get(name, 1)} | chosen | models


def of_texts(frames: Iterable[pd.DataFrame]) -> str:
    """A hash of the pairs and their ids. Copies of a corpus differ in white space, which therefore does not count."""
    hashed = hashlib.sha256()
    for frame in frames:
        for row in zip(frame["id"], frame["document"], frame["summary"], strict=True):
            hashed.update("\0".join("".join(text.split()) for text in row).encode(errors="replace") + b"\n")
    return hashed.hexdigest()[:32]


def recipe(facts: Mapping[str, Any]) -> str:
    """A short hash of the settings among these facts that are not at their defaults."""
    return digest({key: value for key, value in facts.items() if value != DEFAULTS.get(key, value)})[:16]
