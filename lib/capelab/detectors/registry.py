"""Every detector by name, with its options and their defaults."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PositiveInt, ValidationError, validate_call

from capelab.common.errors import StudyError, one_of
from capelab.common.memo import Memo, uncached
from capelab.detectors.base import Detector
from capelab.detectors.classifier import Classifier
from capelab.detectors.cover.head import CoverHead
from capelab.detectors.cover.score import Cover
from capelab.detectors.dae.detector import Dae
from capelab.detectors.fitted import SHIPPED
from capelab.detectors.overlap import Bigrams, Entities
from capelab.detectors.questions import STYLES, Questions
from capelab.detectors.summac import Blocks, ConvWeights, SummaCConv, SummaCZS
from capelab.models.checkpoint import locate
from capelab.models.decoding.generate import Decoding
from capelab.models.decoding.writer import Writer
from capelab.models.judges.encoders import WordReader
from capelab.models.judges.nli import NLIModel
from capelab.models.judges.reading import Reader

SMALL_NLI = "cross-encoder/nli-MiniLM2-L6-H768@b95119ce93d3e065de6214e38cd4a97b0f2f2c6d"
COVER_NLI = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli@6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
SECOND_NLI = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli@b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7"
LARGE_NLI = "FacebookAI/roberta-large-mnli@2a8f12d27941090092df78e4ba6f0928eb5eac98"
QUESTION_MODEL = "google/flan-t5-base@7bcac572ce56db69c1ea7c8af255c5d7c9672fc2"
ANSWER_MODEL = "deepset/tinyroberta-squad2@12b287c9df677e28b07f0a023850dba68c997dbf"
_COVER_HEADS = (SHIPPED / "cover.json", SHIPPED / "cover-fast.json")


def _cover(
    memo: Any,
    model: str = COVER_NLI,
    evidence: PositiveInt = 3,
    overlap: bool = True,
    over_summary: str = "min",
    weights: Path | None = None,
    english_only: bool = True,
    passes: Annotated[int, Field(ge=1, le=2)] = 2,
) -> Detector:
    heads = [CoverHead.load(path) for path in ([weights] if weights else _COVER_HEADS)]
    nli = NLIModel(heads[0].nli_model if weights else model, memo)
    head = next((head for head in heads if weights or head.nli_model == nli.pinned), None)
    if head:
        nli = WordReader(nli.pinned, head.vector, memo)
    second = partial(_second_reader, head.second, memo) if head and head.second and passes == 2 else None
    return Cover(nli, head or heads[0], second, evidence, overlap, over_summary, english_only)


def _second_reader(head: CoverHead, memo: Memo) -> WordReader:
    from huggingface_hub import try_to_load_from_cache

    repository, _, revision = SECOND_NLI.partition("@")
    if head.nli_model == SECOND_NLI and not try_to_load_from_cache(repository, "model.safetensors", revision=revision):
        print(
            f"Downloading {repository} (870 MB) for a second reading. The option passes=1 needs none.", file=sys.stderr
        )
    return WordReader(head.nli_model, head.vector, memo, rounded=True)


def _zero_shot(
    memo: Any,
    model: str = SMALL_NLI,
    granularity: str = "sentence",
    categories: str = "EC",
    over_document: str = "max",
    over_summary: str = "mean",
    max_blocks: PositiveInt = 100,
) -> Detector:
    cut = Blocks.named(granularity, max_blocks)
    return SummaCZS(NLIModel(model, memo), cut, categories, over_document, over_summary)


def _conv(memo: Any, weights: Path = SHIPPED / "summac-conv.json") -> Detector:
    fitted = ConvWeights.load(weights)
    return SummaCConv(NLIModel(fitted.nli_model, memo), fitted)


def _dae(memo: Any, weights: Path = SHIPPED / "dae.json") -> Detector:
    return Dae(weights, memo)


def _classifier(memo: Any, weights: Path | None = None) -> Detector:
    if weights is None:
        raise StudyError(
            "factcc-style has no shipped weights. Run `capelab fit factcc-style`, and give them as weights."
        )
    return Classifier(locate(weights), memo)


def _questions(
    style: str,
    memo: Any,
    question_model: str = QUESTION_MODEL,
    answer_model: str = ANSWER_MODEL,
    answers: PositiveInt = 4,
) -> Detector:
    ask = Writer(locate(question_model), 256, Decoding(max_tokens=32), "writing questions", memo)
    return Questions(style, ask, Reader(answer_model, memo), answers)


_BUILDERS: dict[str, Callable[..., Detector]] = {
    "cover": _cover,
    "cover-fast": partial(_cover, model=SMALL_NLI, passes=1),
    "summac-zs": _zero_shot,
    "summac-conv": _conv,
    "nli-document": partial(_zero_shot, granularity="document", categories="E"),
    "mnli": partial(_zero_shot, model=LARGE_NLI, categories="E"),
    "dae": _dae,
    "factcc-style": _classifier,
    **{f"{style}-style": partial(_questions, style) for style in STYLES},
    "entities": lambda memo: Entities(),
    "bigrams": lambda memo: Bigrams(),
}
NAMES = tuple(_BUILDERS)
DetectorName = Annotated[str, AfterValidator(lambda name: one_of("detector", name, NAMES))]

# Raise a detector's number when its code or shipped weights change its scores. Saved scores are then known as stale.
VERSIONS = dict.fromkeys(NAMES, 1) | {"cover": 4, "cover-fast": 4, "entities": 4}


def with_defaults(name: str, options: dict[str, Any]) -> dict[str, Any]:
    """Every option of the detector, with its given or default value."""
    parameters = inspect.signature(_BUILDERS[one_of("detector", name, NAMES)]).parameters
    defaults = {option: parameter.default for option, parameter in parameters.items() if option != "memo"}
    if unknown := [option for option in options if option not in defaults]:
        raise StudyError(f"{name} has no option {unknown[0]!r}. It takes {', '.join(defaults) or 'none'}.")
    return defaults | options


def build_detector(name: str, options: dict[str, Any], memo: Memo = uncached) -> Detector:
    """Options may be given as text, as a command line gives them."""
    complete = with_defaults(name, options)
    builder = _BUILDERS[name]
    function, arguments = (builder.func, builder.args) if isinstance(builder, partial) else (builder, ())
    try:
        return validate_call(function)(*arguments, memo=memo, **complete)
    except ValidationError as error:
        first = error.errors()[0]
        raise StudyError(f"Bad value for {first['loc'][0]}: {first['msg']} (got {first['input']!r}).") from error
