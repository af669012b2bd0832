"""Whatever a reader hands in to be evaluated, as something that summarizes."""

import copy
import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.cape.rivals import Pipeline
from capelab.common.errors import StudyError
from capelab.data.own import read_predictions
from capelab.models.adapters import with_its_adapter
from capelab.models.checkpoint import Checkpoint, check_reads, load_config
from capelab.models.summarizer import Summarizer


def as_system(system: Any, given: Summarizer, ids: pd.Series) -> Summarizer | Pipeline:
    """A model, a folder or a name on the Hub, used as the `given` model is; a file of summaries by id; a function."""
    if isinstance(system, Summarizer | Pipeline):
        return system
    if isinstance(system, str | Path) and (path := Path(system).expanduser()).is_file():
        return Pipeline(lambda _: read_predictions(path, ids))
    if isinstance(system, str | Path):
        weights = with_its_adapter(system)
        check_reads(weights.origin, given.usage.source_tokens)
        return replace(given, weights=weights)
    if hasattr(system, "state_dict"):
        return replace(given, weights=InMemory(system, given.weights.origin))
    if callable(system):
        return Pipeline(partial(_summaries_by, system))
    raise StudyError(
        "A system is one of the study's summarizers, a transformers model, a folder, or a function from documents to "
        f"summaries, and not a {type(system).__name__}. For a contrast, give `contrast.at(alpha)`."
    )


@dataclass(frozen=True)
class InMemory:
    """A transformers or PEFT model that is already loaded. It is run with the tokenizer of `origin`."""

    model: Any
    origin: Checkpoint
    name: str = "your model"

    def __post_init__(self) -> None:
        config = load_config(self.origin)
        if (self.model.config.model_type, self.model.config.vocab_size) != (config.model_type, config.vocab_size):
            raise StudyError(
                f"This model is of another kind than {self.origin.name}, whose tokenizer it would get. Save it with "
                "its own tokenizer, and give that folder."
            )

    @cached_property
    def fingerprint(self) -> str:
        model = self._plain
        hashed = hashlib.sha256(f"{self.origin.fingerprint} {model.config} {model.generation_config}".encode())
        for name, weight in model.state_dict().items():
            hashed.update(name.encode())
            hashed.update(weight.contiguous().numpy().data)
        return hashed.hexdigest()

    @cached_property
    def _plain(self) -> Any:
        """A copy in fp32, with any adapter merged in, so that the reader's own model stays as it is."""
        model = copy.deepcopy(self.model).to("cpu").float().eval()
        return model.merge_and_unload() if hasattr(model, "merge_and_unload") else model

    def load(self) -> Any:
        return self._plain


def _summaries_by(function: Callable[[list[str]], Any], documents: Iterable[str]) -> list[str]:
    written = function(documents := list(documents))
    summaries = list(written) if isinstance(written, Iterable) and not isinstance(written, str | Mapping | set) else []
    if len(summaries) != len(documents) or not all(isinstance(summary, str) for summary in summaries):
        raise StudyError(f"The function got {len(documents)} documents, and must return as many texts, in a list.")
    return summaries
