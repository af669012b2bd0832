"""Finding a mistake in the corpus or the model in seconds, and not after a notebook's work."""

from __future__ import annotations

from collections.abc import Sequence

from capelab.cape.matching import Matching
from capelab.common.text import spacy_version
from capelab.models.checkpoint import best_device, load_tokenizer
from capelab.report.course import Notebook
from capelab.study.core import Study


def check_inputs(study: Study, notebooks: Sequence[Notebook]) -> None:
    """Open whatever these notebooks will read. Each step raises an error that names its cause."""
    numbers = {notebook.number for notebook in notebooks} - {"08"}  # which reads only saved results
    if not numbers:
        return
    study.split("train")
    spacy_version()
    spacy_version(study.settings.entities.model)
    best_device()
    if "07" in numbers and study.settings.benchmark.data == "human":
        _ = study.detectors.labelled
    if numbers != {"07"}:  # which needs no summarizer
        study.own_predictions()
        for checkpoint in {model.weights.origin for model in (study.given, study.pretrained)}:
            load_tokenizer(checkpoint)
            Matching(checkpoint, checkpoint, checkpoint)  # its weights are all there, and can be merged
