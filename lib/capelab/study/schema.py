"""Every setting of a profile, with its type, range and default. docs/profiles.md explains them."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from capelab.cape.training import Training
from capelab.detectors import catalog
from capelab.engines.decoding import Decoding
from capelab.errors import one_of


def _as_list(value: Any) -> Any:
    """Lets a list be written `0.5,1`, as a command line gives it, or as a single value."""
    if isinstance(value, str):
        return [item.strip() for item in value.strip("[]() ").split(",") if item.strip()]
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


Count = Annotated[int, Field(ge=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Listed = BeforeValidator(_as_list)
Detector = Annotated[str, AfterValidator(lambda name: one_of("detector", name, catalog.NAMES))]
Contrast = Literal["pp", "dp", "dd", "pd", "ss", "token", "token_d"]
# What notebooks 06 and 07 can run. Each is also a name for `--parts`.
Experiment = Literal[
    "filtered", "ensemble", "pp", "pp_clean", "pp_cc", "start", "single", "threshold", "table_3",
    "lead", "random_control", "cape_ss", "cape_token", "cape_token_d", "seeds",
]  # fmt: skip
Part = Literal[
    "overlap", "cover", "dae", "small", "summac", "document", "granularity", "medium", "large", "factcc", "questions",
    "timing",
]  # fmt: skip


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, protected_namespaces=())


class Corpus(Section):
    name: str = "news-articles"
    config: str | None = None
    document: str | None = None
    summary: str | None = None
    id: str | None = None
    train: Count | None = None
    validation: Count | None = 80
    test: Count | None = 250
    predictions: str | None = None


class Model(Section):
    name: str = "google/flan-t5-small"
    pretrained: str | None = None
    prompt: str = ""
    source_tokens: Annotated[int, Field(ge=16)] = 256
    base_pairs: Annotated[int, Field(ge=0)] = 0


class Entities(Section):
    model: str = "en_core_web_sm"
    found_among: Literal["words", "entities"] = "words"


class Selection(Section):
    clean: Fraction = 1.0
    noisy: Fraction = 0.2
    clean_share: Fraction | None = None
    noisy_share: Fraction | None = None
    dae_clean: Annotated[int, Field(ge=0)] = 0
    dae_noisy: Count = 15
    dae_clean_share: Fraction | None = None
    dae_noisy_share: Fraction | None = 0.1
    detector: Detector = "cover-fast"
    detector_share: Annotated[float, Field(gt=0, le=0.5)] = 0.1
    annotated: Count | None = None
    against: Literal["visible", "whole"] = "visible"
    pairs: Count | None = 256
    min_pairs: Count = 32

    @model_validator(mode="after")
    def _apart(self) -> Selection:
        if self.clean_share is None and self.noisy_share is None and self.noisy >= self.clean:
            raise ValueError(f"noisy ({self.noisy}) must be below clean ({self.clean})")
        return self


class Sweep(Section):
    alphas: Annotated[list[Annotated[float, Field(gt=0)]], Listed, Field(min_length=1)] = [0.2, 0.4, 0.6, 0.8, 1.0]
    tolerance: Fraction = 0.01


class Cape(Section):
    variants: Annotated[list[Literal["pp", "dp", "dd", "pd", "token"]], Listed, Field(min_length=1)] = ["pp"]
    experiments: Annotated[list[Experiment], Listed] = []
    seeds: Annotated[list[Count], Listed] = [1, 2]
    seeded: Annotated[list[Contrast], Listed] = ["pp", "token"]
    editor_pairs: Count | None = 1500
    start_epochs: Count = 1
    precision_thresholds: Annotated[list[Fraction], Listed] = [0.1, 0.25, 0.5, 0.75, 0.9]
    dae_thresholds: Annotated[list[Count], Listed] = [2, 5, 10, 15]


class Metrics(Section):
    validation: Annotated[list[Detector], Listed] = []
    test: Annotated[list[Detector], Listed] = []
    sampled: Annotated[list[Detector | Literal["bertscore"]], Listed] = ["bertscore"]
    table_3: Annotated[list[Detector], Listed] = ["mnli", "qafacteval-style"]
    costly_rows: Count = 60
    bertscore_model: str = "distilbert/distilroberta-base"
    bertscore_layer: Count = 5


class Summac(Section):
    nli_model: str = catalog.SMALL_NLI
    max_blocks: Count = 100
    bins: Annotated[int, Field(ge=2)] = 50
    train_articles: Annotated[int, Field(ge=2)] = 40
    validation_articles: Annotated[int, Field(ge=2)] = 20
    test_articles: Annotated[int, Field(ge=2)] = 50


class Detectors(Section):
    cover_model: str = catalog.COVER_NLI
    large_model: str = catalog.LARGE_NLI
    question_model: str = catalog.QUESTION_MODEL
    answer_model: str = catalog.ANSWER_MODEL
    classifier_model: str = "distilbert/distilroberta-base"
    synthetic_articles: Annotated[int, Field(ge=4)] = 400
    dae: Literal["shipped", "head", "encoder"] = "shipped"
    dae_model: str = catalog.SMALL_NLI
    epochs: Count = 1
    learning_rate: Annotated[float, Field(gt=0)] = 2e-5


class Benchmark(Section):
    data: Literal["synthetic", "human"] = "synthetic"
    parts: Annotated[list[Part], Listed] = ["overlap", "cover", "dae", "summac"]
    test_rows: Count | None = None
    validation_rows: Count = 200
    costly_rows: Annotated[int, Field(ge=2)] = 80
    costly_validation_rows: Annotated[int, Field(ge=2)] = 40
    timed_rows: Count = 2


class Ratings(Section):
    articles: Count = 100
    raters: Count = 6
    per_article: Count = 2


class Profile(Section):
    description: str = ""
    caveat: str = ""
    seed: Annotated[int, Field(ge=0)] = 0
    cape_only: bool = False
    accelerate: str | None = None
    corpus: Corpus = Corpus()
    model: Model = Model()
    entities: Entities = Entities()
    selection: Selection = Selection()
    training: Training = Training()
    decoding: Decoding = Decoding()
    sweep: Sweep = Sweep()
    cape: Cape = Cape()
    metrics: Metrics = Metrics()
    summac: Summac = Summac()
    detectors: Detectors = Detectors()
    benchmark: Benchmark = Benchmark()
    ratings: Ratings = Ratings()
    # What to expect on 2 cores. These are shown to the user, and change no result.
    minutes: dict[str, float] = {}
    downloads: dict[str, int] = {}
