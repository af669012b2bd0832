"""Every setting of a profile, with its type, range and default. docs/profiles.md explains them."""

from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from capelab.cape.contrasts import VARIANTS
from capelab.cape.select import Selection
from capelab.cape.sweep import Sweep
from capelab.common.errors import one_of
from capelab.common.sections import Count, Fraction, Listed, Section
from capelab.data.corpora import Corpus
from capelab.detectors import registry
from capelab.detectors.measuring.benchmark import Sizes
from capelab.detectors.registry import DetectorName
from capelab.models.decoding.generate import Decoding
from capelab.models.decoding.sampling import Sampling
from capelab.models.training.train import Training

SUMMARIZER = "google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab"
ENCODER = "distilbert/distilroberta-base@fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b"

Variant = Annotated[str, AfterValidator(lambda name: one_of("variant", name, VARIANTS))]
_SEEDED = [*VARIANTS, "best", "expert_only", "anti_only", "ensemble", "random_control"]
Seeded = Annotated[str, AfterValidator(lambda name: one_of("system", name, _SEEDED))]
# What notebooks 06, 09 and 07 can run. Each is also a name for `--parts`.
Experiment = Literal[
    "filtered", "ensemble", "pp", "pp_clean", "pp_cc", "start", "single", "threshold", "table_3",
    "lead", "copying", "random_control", "cape_ss", "cape_token", "cape_token_d", "cape_lean", "seeds",
    "second_opinion", "every_weight", "beams",
]  # fmt: skip
ChatExperiment = Literal["lead", "expert_alone", "random_ranks", "asking", "best_of", "dpo", "other_pairs"]
Part = Literal[
    "overlap", "cover", "dae", "small", "summac", "document", "granularity", "medium", "large", "factcc", "questions",
    "timing", "llm", "llm_sample",
]  # fmt: skip


class Model(Section):
    name: str = SUMMARIZER
    pretrained: str | None = None
    prompt: str = ""
    source_tokens: Annotated[int, Field(ge=16)] = 256
    base_pairs: Annotated[int, Field(ge=0)] = 0
    save_full: bool = False


class EntitySettings(Section):
    model: str = "en_core_web_sm"
    found_among: Literal["words", "entities"] = "words"


class Cape(Section):
    variants: Annotated[list[Variant], Listed, Field(min_length=1)] = ["lean"]
    experiments: Annotated[list[Literal[Experiment, ChatExperiment]], Listed] = []
    seeds: Annotated[list[Count], Listed] = [1, 2]
    seeded: Annotated[list[Seeded], Listed] = ["best"]
    copy_rewards: Annotated[list[Annotated[float, Field(gt=0)]], Listed] = [1, 2, 3]
    editor_pairs: Count | None = 1500
    start_epochs: Count = 1
    precision_thresholds: Annotated[list[Fraction], Listed] = [0.1, 0.25, 0.5, 0.75, 0.9]
    dae_thresholds: Annotated[list[Count], Listed] = [2, 5, 10, 15]


class Metrics(Section):
    validation: Annotated[list[DetectorName], Listed] = []
    test: Annotated[list[DetectorName], Listed] = []
    sampled: Annotated[list[DetectorName | Literal["bertscore"]], Listed] = ["bertscore"]
    table_3: Annotated[list[DetectorName], Listed] = ["mnli", "qafacteval-style"]
    second_opinion: Annotated[list[DetectorName], Listed] = []
    costly_rows: Count = 60
    bertscore_model: str = ENCODER
    bertscore_layer: Count = 5


class Summac(Section):
    nli_model: str = registry.SMALL_NLI
    max_blocks: Count = 100
    bins: Annotated[int, Field(ge=2)] = 50
    train_articles: Annotated[int, Field(ge=2)] = 40
    validation_articles: Annotated[int, Field(ge=2)] = 20
    test_articles: Annotated[int, Field(ge=2)] = 50


class DetectorSettings(Section):
    cover_model: str = registry.COVER_NLI
    cover_passes: Annotated[int, Field(ge=1, le=2)] = 1
    second_model: str = registry.SECOND_NLI
    large_model: str = registry.LARGE_NLI
    question_model: str = registry.QUESTION_MODEL
    answer_model: str = registry.ANSWER_MODEL
    classifier_model: str = ENCODER
    synthetic_articles: Annotated[int, Field(ge=4)] = 400
    dae: Literal["shipped", "head", "encoder"] = "shipped"
    dae_model: str = registry.SMALL_NLI
    epochs: Count = 1
    learning_rate: Annotated[float, Field(gt=0)] = 2e-5


class BenchmarkSettings(Sizes):
    data: Literal["synthetic", "human"] = "synthetic"
    parts: Annotated[list[Part], Listed] = ["overlap", "cover", "dae", "summac"]


class Ratings(Section):
    articles: Count = 100
    raters: Count = 6
    per_article: Count = 2


class Profile(Section):
    description: str = ""
    caveat: str = ""
    seed: Annotated[int, Field(ge=0)] = 0
    cape_only: bool = False
    device: Literal["cpu", "cuda", "mps"] | None = None
    accelerate: str | None = None
    corpus: Corpus = Corpus()
    model: Model = Model()
    entities: EntitySettings = EntitySettings()
    selection: Selection = Selection()
    training: Training = Training()
    decoding: Decoding = Decoding()
    sampling: Sampling = Sampling()
    sweep: Sweep = Sweep()
    cape: Cape = Cape()
    metrics: Metrics = Metrics()
    summac: Summac = Summac()
    detectors: DetectorSettings = DetectorSettings()
    benchmark: BenchmarkSettings = BenchmarkSettings()
    ratings: Ratings = Ratings()
    # What to expect on 2 cores. These are shown to the user, and change no result.
    minutes: dict[str, float] = {}
    downloads: dict[str, int] = {}

    @property
    def reference_free(self) -> bool:
        return self.cape.variants == ["self"]

    @property
    def rows_for_dae(self) -> int | None:
        """How many training pairs DAE reads: those that a variant chooses among, or else a small sample."""
        selects = any("dae" in VARIANTS[variant].measures for variant in self.cape.variants)
        return self.selection.annotated if selects else self.metrics.costly_rows

    @model_validator(mode="after")
    def _fits_its_references(self) -> Self:
        if self.reference_free and self.model.base_pairs:
            raise ValueError("model.base_pairs trains on references, and the variant self reads none")
        offered = get_args(ChatExperiment if self.reference_free else Experiment)
        if others := [name for name in self.cape.experiments if name not in offered]:
            need = "needs references" if self.reference_free else "is only for the variant self"
            raise ValueError(f"the experiment {others[0]} {need}. Use {', '.join(offered)}")
        return self
