"""The detectors with a profile's models and the study's cache, trained where they need it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.common.memo import Memo
from capelab.data.labelled import dae_training_articles, load_labelled
from capelab.data.samples import LLM_BENCHMARK, RATED, needs_data_folder, read_labelled
from capelab.data.synthetic import synthetic_claims
from capelab.data.training import training_rows
from capelab.detectors.base import Pair, as_pairs
from capelab.detectors.classifier import train_classifier
from capelab.detectors.cover.training import train_cover
from capelab.detectors.dae.detector import ArcHead
from capelab.detectors.dae.training import train_dae
from capelab.detectors.fitted import SHIPPED
from capelab.detectors.judgement import CONSISTENT
from capelab.detectors.measuring.benchmark import Benchmark, LlmBenchmark
from capelab.detectors.registry import build_detector, with_defaults
from capelab.detectors.summac import Blocks, SummaCConv
from capelab.metrics.bertscore import BertScore
from capelab.models.checkpoint import Checkpoint, locate
from capelab.models.judges.encoders import WordReader
from capelab.models.judges.nli import NLIModel
from capelab.models.training.optimize import Schedule
from capelab.report.exhibits.ratings import published_ratings
from capelab.study.cache import Cache
from capelab.study.settings import Profile


def options(settings: Profile, name: str, **changes: Any) -> dict[str, Any]:
    """All the settings that a judge's scores depend on. Nothing is loaded or trained to find this out."""
    models = settings.detectors
    summac = {"model": settings.summac.nli_model, "max_blocks": settings.summac.max_blocks}
    trained_on = {"corpus": settings.corpus.title, "seed": settings.seed}
    schedule = trained_on | models.model_dump(include={"synthetic_articles", "epochs", "learning_rate"})
    if name == "bertscore":
        return {"model": settings.metrics.bertscore_model, "layer": settings.metrics.bertscore_layer}
    if name == "summac-conv":
        fitting = settings.summac.model_dump(include={"bins", "train_articles"}) | trained_on
        return summac | {"granularity": "sentence", "categories": "E"} | fitting | changes
    if name == "factcc-style":
        return {"model": models.classifier_model} | schedule
    if name == "dae" and models.dae == "shipped":
        return {"model": ArcHead.load(SHIPPED / "dae.json").encoder, "trained": "shipped"}
    if name == "dae":
        return {"model": models.dae_model, "trained": models.dae, "labels": settings.benchmark.data} | schedule
    if name.endswith("-style"):
        return with_defaults(name, models.model_dump(include={"question_model", "answer_model"}) | changes)
    from_profile: dict[str, dict[str, Any]] = {
        "cover": {"model": models.cover_model, "passes": models.cover_passes},
        "cover-fast": {"model": settings.summac.nli_model},
        "summac-zs": summac,
        "nli-document": summac,
        "mnli": summac | {"model": models.large_model},
    }
    return with_defaults(name, from_profile.get(name, {}) | changes)


def benchmark_on_labels(settings: Profile, labelled: pd.DataFrame) -> Benchmark:
    """The shipped DAE knows which articles it learned from, whatever this data folder holds."""
    if settings.detectors.dae == "shipped":
        trained_on = ArcHead.load(SHIPPED / "dae.json").articles
    else:
        trained_on = dae_training_articles(labelled)
    return Benchmark(labelled, trained_on, settings.benchmark, settings.seed)


def llm_benchmark(settings: Profile, data_dir: Path | None) -> LlmBenchmark:
    """It has no rows unless the profile has human labels, and lists one of its parts."""
    rows = pd.DataFrame(columns=["id", "dataset", "split", "origin", "doc_id", "document", "summary", "label"])
    if settings.benchmark.data == "human" and {"llm", "llm_sample"} & set(settings.benchmark.parts):
        rows = read_labelled(needs_data_folder("This profile's detector study", data_dir), LLM_BENCHMARK, ["test"])
    return LlmBenchmark(rows, settings.benchmark, settings.seed)


class Detectors:
    def __init__(
        self, settings: Profile, cache: Cache, split: Callable[[str], pd.DataFrame], data_dir: Path | None
    ) -> None:
        self._settings = settings
        self._cache = cache
        self._split = split
        self._data_dir = data_dir
        self._schedule = Schedule(settings.detectors.epochs, learning_rate=settings.detectors.learning_rate)

    def load(self, name: str, memo: Memo | None = None, **changes: Any) -> Any:
        """A detector by name. With a `memo` of its own it bypasses the cache, as timing it requires."""
        if name == "dae" and memo is None:
            return self._dae
        memo = memo or self._cache.map
        chosen = options(self._settings, name, **changes)
        if name == "bertscore":
            return BertScore(locate(chosen["model"]), chosen["layer"], memo)
        if name == "summac-conv":
            return SummaCConv(NLIModel(chosen["model"], memo), self.fit_conv(**changes).fitted)
        if name in ("dae", "factcc-style"):
            return build_detector(name, {"weights": self.weights(name)}, memo)
        return build_detector(name, chosen, memo)

    @cached_property
    def _dae(self) -> Any:
        """It judges every system of a long study, so it stays loaded."""
        return self.load("dae", self._cache.map)

    def judge(self, names: Sequence[str], rows: pd.DataFrame) -> pd.DataFrame:
        """Each row's `summary` against its `document`, by detectors or `bertscore`.

        DAE gives D_arc and D_sum. The name `consistent` gives 1 where that is cover's verdict, and otherwise 0.
        """
        columns: dict[str, Any] = {}
        pairs = as_pairs(rows) if names else []
        for name in names:
            if name == CONSISTENT:
                columns[name] = [judged.verdict == CONSISTENT for judged in self.load("cover").judge(pairs)]
            elif name in ("bertscore", "dae"):
                columns |= self.load(name).columns(pairs)
            else:
                columns[name] = self.load(name).score(pairs)
        return pd.DataFrame(columns, rows.index, dtype=float)

    @cached_property
    def labelled(self) -> pd.DataFrame:
        return load_labelled(self._data_dir)

    @cached_property
    def benchmark(self) -> Benchmark:
        """On the human-labelled sets, or on synthetic claims from the corpus."""
        if self._settings.benchmark.data == "human":
            return benchmark_on_labels(self._settings, self.labelled)
        sizes = self._settings.summac
        claims = self.synthetic_claims(validation=sizes.validation_articles, test=sizes.test_articles)
        return Benchmark(claims.assign(article=claims["doc_id"]), (), self._settings.benchmark, self._settings.seed)

    @cached_property
    def llm_benchmark(self) -> LlmBenchmark:
        return llm_benchmark(self._settings, self._data_dir)

    def against_published_raters(self, *names: str) -> dict[str, pd.DataFrame]:
        """Notebook 05's tables for the sets that kept each rater's answer, with these detectors' scores of them."""
        if (rows := read_labelled(self._data_dir, RATED)).empty:
            return {}
        scores = rows[["id"]].join(self.judge(names, rows))
        return {"rated_scores": scores} | published_ratings(rows, scores)

    def synthetic_claims(self, **articles: int) -> pd.DataFrame:
        """A supported and a corrupted claim from the first articles of each split: `train=40, test=50`."""
        rows = pd.concat(self._split(split).iloc[:count] for split, count in articles.items())
        return synthetic_claims(rows, self._settings.summac.max_blocks, self._settings.seed, self._cache.map)

    def fit_conv(self, **changes: Any) -> SummaCConv:
        chosen = options(self._settings, "summac-conv", **changes)
        train = self.synthetic_claims(train=chosen["train_articles"])
        cut = Blocks.named(chosen["granularity"], chosen["max_blocks"])
        nli = NLIModel(chosen["model"], self._cache.map)
        return SummaCConv.fit(nli, as_pairs(train), train["label"], cut, chosen["categories"], chosen["bins"])

    def weights(self, name: str) -> Path:
        """The file or folder with a detector's weights, trained now unless the cache has them."""
        models = self._settings.detectors
        if name == "dae" and models.dae == "shipped":
            return SHIPPED / "dae.json"
        claims = self.synthetic_claims(train=models.synthetic_articles)
        if name in ("cover", "cover-fast"):
            folder = needs_data_folder("Fitting cover", self._data_dir)
            readers = [WordReader(options(self._settings, name)["model"])]
            readers += [WordReader(models.second_model, rounded=True)] if name == "cover" else []
            rows = training_rows(folder, claims, self._settings.seed)
            return train_cover(readers, rows, self._settings.seed, self._cache)
        if name == "factcc-style":
            return self.classifier(as_pairs(claims), claims["label"].tolist()).folder
        labelled = self.labelled if self._settings.benchmark.data == "human" else None
        schedule = self._schedule if models.dae == "encoder" else None
        return train_dae(locate(models.dae_model), claims, labelled, schedule, self._settings.seed, self._cache)

    def classifier(self, pairs: list[Pair], labels: list[int]) -> Checkpoint:
        start = locate(self._settings.detectors.classifier_model)
        return train_classifier(start, pairs, labels, self._schedule, self._settings.seed, self._cache)
