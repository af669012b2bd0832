"""Finding a mistake in the data or the model in seconds, and not after a notebook's work."""

from collections.abc import Sequence
from pathlib import Path

from capelab.cape.matching import ModelWeights
from capelab.common.errors import StudyError
from capelab.common.text import spacy_version
from capelab.data.labelled import dae_training_rows
from capelab.data.own import read_predictions
from capelab.data.samples import RATED, read_labelled
from capelab.models.checkpoint import best_device, load_tokenizer, unpinned
from capelab.report.course import Notebook
from capelab.study.detectors import options
from capelab.study.materials import Materials
from capelab.study.settings import Profile


def check_kind(settings: Profile, notebooks: Sequence[Notebook]) -> None:
    if settings.reference_free and (others := [each.name for each in notebooks if not each.reference_free]):
        raise StudyError(f"{others[0]} needs references, and the variant self reads none. Its notebook is 09.")
    if settings.reference_free:
        models = (options(settings, name).get("model", "") for name in ("cover", *settings.selection.rankers))
        judge, *rankers = map(unpinned, models)
        if judge in rankers:
            raise StudyError(f"{judge} would both rank and judge. Set detectors.cover_model to another model.")


def check_inputs(study: Materials, notebooks: Sequence[Notebook]) -> None:
    """Open whatever these notebooks will read. A step raises an error with its cause, or names what is left out."""
    settings = study.settings
    numbers = {each.number for each in notebooks if each.reference_free == settings.reference_free}
    numbers -= {"08"}  # which reads only saved results
    if not numbers:
        return
    study.split("train")
    spacy_version()
    spacy_version(study.settings.entities.model)
    best_device()
    if settings.benchmark.data == "human":
        if settings.detectors.dae != "shipped":
            dae_training_rows(study.detectors.labelled)
        if "07" in numbers:
            _ = study.detectors.benchmark, study.detectors.llm_benchmark
        elif "05" in numbers:
            read_labelled(study.data_dir, RATED)
    if numbers != {"07"}:  # which needs no summarizer
        if predictions := settings.corpus.predictions:
            read_predictions(Path(predictions).expanduser(), study.split("test")["id"])
        for checkpoint in {model.weights.origin for model in (study.given, study.pretrained)}:
            load_tokenizer(checkpoint)
            ModelWeights(checkpoint)  # its weights are all there, and can be merged
