"""What a study is made of: the methods' objects, built from one profile and lent the cache."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import pandas as pd
import yaml

from capelab.cape.contrasts import VARIANTS, Contrast, at_random
from capelab.cape.noise import Noise
from capelab.common import places
from capelab.common.errors import StudyError, one_of
from capelab.data.corpora import Loaded, load_corpus
from capelab.metrics.measures import Measures
from capelab.models.adapters import with_its_adapter
from capelab.models.checkpoint import DEVICE_VARIABLE, check_reads, load_tokenizer, summarizer_config
from capelab.models.decoding.chat import check_chat_model
from capelab.models.memory import reuse_freed_memory
from capelab.models.summarizer import Summarizer, Usage, visible
from capelab.models.worker import launch
from capelab.study.cache import Cache
from capelab.study.detectors import Detectors
from capelab.study.settings import Profile


class Materials:
    """The corpus, the models and the detectors of a profile. Each is opened only when it is first needed."""

    def __init__(self, settings: Profile, cache_dir: Path | None, data_dir: Path | None = None) -> None:
        self.settings = settings
        self.data_dir = data_dir
        if settings.device:  # in the environment, it reaches Accelerate's processes too
            os.environ[DEVICE_VARIABLE] = settings.device
        cache_dir = (cache_dir or places.runs() / "cache").absolute()
        self.cache = _shared_cache(cache_dir, settings.accelerate) if settings.accelerate else Cache(cache_dir)
        self.measure = Measures(settings.entities.model, settings.entities.found_among, self.cache.map)
        self.detectors = Detectors(settings, self.cache, self.split, data_dir)
        reuse_freed_memory()

    @cached_property
    def corpus(self) -> Loaded:
        downloads = self.cache.folder / "downloads"
        settings, references = self.settings, not self.settings.reference_free
        return load_corpus(settings.corpus, settings.seed, self.data_dir, downloads, self.cache.map, references)

    def split(self, name: str) -> pd.DataFrame:
        """The `train`, `validation` or `test` pairs, indexed by id."""
        return self.corpus.splits[one_of("split", name, self.corpus.splits)].copy(deep=False)

    @cached_property
    def given(self) -> Summarizer:
        """The profile's model, as it comes."""
        settings = self.settings
        weights = with_its_adapter(settings.model.name)
        checkpoint = weights.origin
        config = summarizer_config(checkpoint)
        if not config.is_encoder_decoder:
            if settings.training.frozen_encoder:
                raise StudyError(f"{checkpoint.name} has no encoder to freeze. Set training.frozen_encoder to false.")
            check_chat_model(checkpoint)
        check_reads(checkpoint, tokens := settings.model.source_tokens)
        if len(load_tokenizer(checkpoint).tokenize(settings.model.prompt)) >= tokens - 2:
            raise StudyError(f"model.prompt leaves no room for a document. Raise model.source_tokens above {tokens}.")
        recipe = (settings.training, settings.decoding, settings.seed)
        return Summarizer(weights, Usage(settings.model.prompt, tokens, config.vocab_size, *recipe), self.cache)

    @cached_property
    def pretrained(self) -> Summarizer:
        """The model before it learned this corpus, which some baselines start from."""
        name = self.settings.model.pretrained
        return Summarizer(with_its_adapter(name), self.given.usage, self.cache) if name else self.given

    @cached_property
    def base(self) -> Summarizer:
        """The given model, first fine-tuned on `model.base_pairs` pairs of any quality if that is not 0."""
        if pairs := self.settings.model.base_pairs:
            return self.given.fine_tune(self.split("train").iloc[:pairs], "base")
        return self.given

    @property
    def base_name(self) -> str:
        pairs = self.settings.model.base_pairs
        return self.given.weights.name + (f", fine-tuned on {pairs:,} pairs" if pairs else "")

    @cached_property
    def noise(self) -> Noise:
        def sample(documents: Iterable[str]) -> list[list[str]]:
            return self.base.sample(documents, self.settings.sampling)

        cut = partial(visible, self.given)
        return Noise(self.split("train"), self.settings.selection, self.measure, cut, self.detectors.load, sample)

    def contrast(
        self,
        variant: str | None = None,
        draw: int = 0,
        *,
        clean: pd.DataFrame | None = None,
        noisy: pd.DataFrame | None = None,
    ) -> Contrast:
        """The contrast of a variant, by default the profile's first. Its models are trained when they are first used.

        Another `draw` takes other pairs. The variant `random` is a control, with the rank of the profile's first. With
        `clean` and `noisy`, which are rows of the training split, the experts learn from those instead.
        """
        base, first = self.base.using(repeat=draw), self.settings.cape.variants[0]
        noise = replace(self.noise, draw=draw) if draw else self.noise
        if variant == "random":
            return Contrast(base, *at_random(noise, self.settings.seed), rank=VARIANTS[first].rank)
        recipe = VARIANTS[one_of("variant", variant or first, VARIANTS)]
        if clean is None and noisy is None:
            return Contrast(base, *recipe.subsets(noise), recipe.rank, recipe.experts)
        if not isinstance(clean, pd.DataFrame) or not isinstance(noisy, pd.DataFrame) or clean.empty or noisy.empty:
            raise StudyError("Your contrast needs rows of the training split on both sides, `clean` and `noisy`.")
        return Contrast(base, clean, noisy, rank=recipe.rank if variant else None)

    @property
    def headline(self) -> str:
        """The system that is followed closely, saved, judged and rated."""
        return f"cape_{self.settings.cape.variants[0]}"


def _shared_cache(folder: Path, accelerate: str) -> Cache:
    """Each machine gets a cache of its own: in a common one, it would wait for a lock whose holder waits for it."""
    config = Path(accelerate).expanduser().absolute()
    if not config.is_file():
        raise StudyError(f"accelerate: {config} does not exist. Write it with `accelerate config --config_file`.")
    try:
        content = dict(yaml.safe_load(config.read_bytes()))
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise StudyError(f"accelerate: {config} is not an Accelerate config file.") from error
    if content.get("num_machines", 1) != 1:
        folder /= f"machine-{content.get('machine_rank', 0)}"
    return Cache(folder, partial(launch, config))
