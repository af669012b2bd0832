"""What a numbered notebook adds to a study: the parts that it runs, a look ahead, and its finding."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from capelab.cape.contrasts import VARIANTS
from capelab.cape.outlook import base_problem, noise_problem
from capelab.common.memo import uncached
from capelab.detectors.measuring.benchmark import Run
from capelab.models.environment import environment
from capelab.models.summarizer import Summarizer
from capelab.report.course import EXHIBITS, Notebook
from capelab.report.display.highlight import notice, say
from capelab.report.display.showing import recorded_folder
from capelab.report.typesetting import as_markdown
from capelab.study.core import Study
from capelab.study.scoring import score_runs
from capelab.study.settings import ChatExperiment, Experiment, Part

FINDING = "capelab_finding"  # the key, in an output's metadata, under which the runner finds a notebook's finding
_PARTS = (*get_args(Experiment), *get_args(ChatExperiment), *get_args(Part))


class NotebookStudy(Study):
    """With `parts`, only the experiments or runs of those names are computed, and the other saved results stay."""

    def __init__(self, notebook: Notebook, parts: Sequence[str] | None, *of_a_study: Any) -> None:
        super().__init__(*of_a_study)
        self.notebook = notebook
        self.parts = parts
        # Whether the profile is of this notebook's kind. If it is not, the notebook shows what is recorded.
        self.computes = notebook.reference_free == self.settings.reference_free
        self._began = time.monotonic()
        self._joined = notebook.number in ("07", "08") or not self.computes  # they save nothing of the models

    def wants(self, part: str) -> bool:
        """Whether this run computes the part. One that no profile knows is part of every whole run."""
        if self.parts is not None:
            return self.computes and part in self.parts
        listed = [*self.settings.cape.experiments, *self.settings.benchmark.parts]
        return self.computes and (part in listed or part not in _PARTS)

    def lacks(self, system: str) -> bool:
        """Whether to test a system that others are compared with. A run of some parts uses saved rows if it can."""
        if not self.parts:
            return self.parts is None
        self._before_saving()
        return self.summaries("test", [system]).empty

    def outlook(self, model: Summarizer | None = None) -> None:
        """Show a model's first summaries, by default the given one's, and say if it or the corpus dooms the study.

        A subset that is too small to train on is an error.
        """
        first, settings = self.split("validation").head(12), self.settings
        summaries = (model or self.given).summarize(first["document"])
        lines = [f"The model on {name}: {summary}" for name, summary in zip(first["id"][:3], summaries, strict=False)]
        if problem := base_problem(summaries, list(first["document"])):
            remedy = "Try another model.prompt or another model"
            remedy += "." if settings.reference_free else ", or train it on more pairs first, with model.base_pairs."
            is_untrained = settings.model.base_pairs and not model
            lines.append(
                f"{problem} {'That is before its training, so notebook 02 looks again.' if is_untrained else remedy}"
            )
        if settings.reference_free or model:
            notice(*lines)
            return
        clean, noisy = self.noise.sides("entity_precision")
        sizes = f"Of {len(self.split('train')):,} training pairs, {len(clean):,} are clean and {len(noisy):,} noisy."
        notice(sizes, *lines, noise_problem(self.noise.scores("entity_precision"), noisy))
        for variant in set(settings.cape.variants) - {"self"}:
            VARIANTS[variant].subsets(self.noise)

    def score(self, runs: Sequence[Run]) -> pd.DataFrame:
        """Score the benchmark's runs that this run wants, and return the saved scores of all of them."""
        self._before_saving()
        return score_runs(self, self.results, runs, {run.part for run in runs if self.wants(run.part)})

    def seconds(self, run: Run) -> dict[str, Any]:
        """How long a run's detector takes per summary, with no cache."""
        benchmark = self.detectors.benchmark
        seconds = benchmark.seconds(self.detectors.load(run.detector, uncached, **run.options))
        names = {"detector": run.detector, "variant": run.variant}
        return names | {"timed_rows": len(benchmark.timed), "seconds": seconds}

    def ratings_folder(self, chosen: str | None) -> Path:
        return Path(chosen).expanduser().absolute() if chosen else self.results.folders.ratings

    def table(self, name: str) -> pd.DataFrame:
        return super().table(name) if self.computes else EXHIBITS[name].read(recorded_folder(name))

    def finish(self, finding: str) -> None:
        """Show the finding, draw the notebook's other exhibits, and enter the run in the manifest."""
        if caveat := self.settings.caveat:
            finding = f"{finding} (This is {caveat}.)"
        for exhibit in self.notebook.exhibits:
            self._draw(exhibit.name)
        minutes = {
            "minutes": round((time.monotonic() - self._began) / 60, 1),
            "minutes_reused": round(self.cache.meter.seconds_saved / 60, 1),
        }
        stage = {"finding": finding} | minutes | self._about() | environment(self.settings.entities.model)
        with self.results.changing() as manifest:
            stages = manifest["stages"] | {self.notebook.name: stage}
            if self.parts:  # this entry outlasts later runs of the other parts
                stages[f"{self.notebook.name}, parts {','.join(self.parts)}"] = stage
            manifest.update(self._about() | manifest, stages=dict(sorted(stages.items())))
        say(f"**Finding.** {as_markdown(finding)}", **{FINDING: finding})

    def _draw(self, name: str) -> bool:
        return self.computes and super()._draw(name)

    def _model_facts(self) -> dict[str, Any]:
        return {} if self.notebook.number == "01" else super()._model_facts()  # it comes before any training
