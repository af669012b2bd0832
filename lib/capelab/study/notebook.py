"""The study as one notebook sees it: the configured methods, and the ways to save and show what they give."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from capelab.cape.merging import Form, Merged
from capelab.cape.sweep import Choice
from capelab.common.errors import StudyError, one_of
from capelab.common.memo import forgetful
from capelab.common.places import short
from capelab.data.corpora import TITLES
from capelab.detectors.measuring.benchmark import Run
from capelab.metrics import measures
from capelab.models.decoding.generate import saved_options
from capelab.models.environment import environment
from capelab.models.summarizer import Summarizer
from capelab.report.course import EXHIBITS, Notebook
from capelab.report.display.card import running_code, study_card
from capelab.report.display.highlight import notice, say
from capelab.report.display.showing import recorded_folder, show, show_recorded
from capelab.report.evidence.advice import Advice
from capelab.report.evidence.claims import StudyClaim, readable, with_verdicts
from capelab.report.evidence.comparisons import named
from capelab.report.record import Record
from capelab.study import basis
from capelab.study.core import Study
from capelab.study.drawing import open_record
from capelab.study.profile import NamedProfile
from capelab.study.results import Folders, Results
from capelab.study.scoring import score_runs
from capelab.study.settings import ChatExperiment, Experiment, Part

FINDING = "capelab_finding"  # the key, in an output's metadata, under which the runner finds a notebook's finding
ADVICE = "capelab_advice"  # and its recommendation

Rows = Iterable[tuple[str, pd.DataFrame]]


class NotebookStudy(Study):
    """With `parts`, only the experiments or runs of those names are computed, and the other saved results stay."""

    def __init__(
        self,
        profile: NamedProfile,
        notebook: Notebook,
        folders: Folders,
        cache_dir: Path,
        data_dir: Path | None = None,
        parts: Sequence[str] | None = None,
    ) -> None:
        super().__init__(profile.settings, cache_dir, data_dir)
        self.profile = profile
        self.notebook = notebook
        self.parts = parts
        self.results = Results(folders)
        self._began = time.monotonic()
        self._drawn: dict[str, bool] = {}  # whether there was anything to draw, since the last save
        self._joined = notebook.stands_on not in ("data", "models")

    # Saving

    def save(self, systems: dict[str, pd.DataFrame] | pd.DataFrame) -> None:
        """Save systems' rows: by their names, or as one frame that has the names."""
        rows = named(systems) if isinstance(systems, dict) else systems
        self._before_saving(chooses_alpha=rows["chosen"].ne("").any())
        self.results.add_rows(rows)

    def keep(self, **tables: pd.DataFrame | None) -> None:
        """Save other measurements that exhibits are drawn from. None says that there is no such table any more."""
        self._before_saving()
        if gone := [name for name, table in tables.items() if table is None]:
            self.results.retire(basis.Change(tables=gone), "what some of them came from is gone")
        for name, table in tables.items():
            if table is not None:
                self.results.put(name, table)

    def wants(self, part: str) -> bool:
        """Whether this run computes the part. One of a student's own, which no profile knows, runs by default."""
        if self.parts is not None:
            return part in self.parts
        listed = [*self.settings.cape.experiments, *self.settings.benchmark.parts]
        return part in listed or part not in (*get_args(Experiment), *get_args(ChatExperiment), *get_args(Part))

    @property
    def computes(self) -> bool:
        """Whether the profile is of this notebook's kind. If it is not, the notebook shows what is recorded."""
        return self.notebook.reference_free == self.settings.reference_free

    def experiment(self, name: str) -> Callable[[Callable[[], Rows | None]], None]:
        """A decorator that runs the function if this run wants it, and saves each (system, rows) that it yields."""

        def run(function: Callable[[], Rows | None]) -> None:
            if self.computes and self.wants(name):
                for system, rows in function() or ():
                    self.save({system: rows})

        return run

    def needs(self, *systems: str) -> Callable[[Callable[[], Rows]], None]:
        """Like `experiment`, for what the others are compared with. A run of some parts uses saved rows if it can."""

        def run(function: Callable[[], Rows]) -> None:
            if self.parts == []:
                self.results.require(basis.of_settings(self.settings))
                return
            self._before_saving(chooses_alpha=True)
            if self.parts is None or not self.has_tested(*systems):
                self.save(dict(function()))

        return run

    def has_tested(self, *systems: str) -> bool:
        """Whether the saved results hold test rows of these systems, made with this study's settings and base."""
        self._before_saving()
        saved = self.results.read("summaries")
        return saved is not None and set(systems) <= set(saved.loc[saved["split"] == "test", "system"])

    def step(self, function: Callable[[], object]) -> None:
        """A decorator that runs the function at once, unless the notebook is only showing what is recorded."""
        if self.computes:
            function()

    def score(self, runs: Sequence[Run]) -> pd.DataFrame:
        """Score the runs that this run wants, and return the saved scores of all of them."""
        self._before_saving()
        return score_runs(self, self.results, runs, {run.part for run in runs if self.wants(run.part)})

    def seconds(self, run: Run) -> dict[str, Any]:
        """How long a run's detector takes per summary, with no cache."""
        benchmark = self.detectors.benchmark
        seconds = benchmark.seconds(self.detectors.load(run.detector, forgetful, **run.options))
        return {
            "detector": run.detector,
            "variant": run.variant,
            "timed_rows": len(benchmark.timed),
            "seconds": seconds,
        }

    def save_model(
        self, model: Summarizer, choice: Choice, advice: Advice, rows: pd.DataFrame, table: pd.DataFrame
    ) -> Path:
        """Write the headline model and its card, and give the advice. `table` compares the test `rows`."""
        assert isinstance(model.weights, Merged)
        is_cached = model.weights.origin != self.given.weights.origin  # an adapter on it would die with the cache
        form: Form = "fp32" if self.settings.model.save_full or is_cached else "smallest"
        code = running_code(model, as_adapter=form == "smallest" and model.weights.as_adapters is not None)
        card = study_card(self.base_name, code, choice, advice, rows, table, self.record.about)
        options = saved_options(model.weights.origin, self.settings.decoding)
        write = partial(model.weights.save, card=card, generation=options, form=form)
        recipe = f"{model.weights.fingerprint}\n{options}\n{form}\n{model.weights.origin.pinned}\n"
        folder = self.results.put_model(self.headline, recipe, write)
        (folder / "README.md").write_text(card, encoding="utf-8")
        lines = [f"Recommendation: {advice}", f"The model has {choice}. It is in {short(folder)}, with its card."]
        notice(*lines, **{ADVICE: "\n".join(lines)})
        return folder

    def ratings_folder(self, chosen: str | None) -> Path:
        return Path(chosen).expanduser().absolute() if chosen else self.results.folders.ratings

    def _before_saving(self, chooses_alpha: bool = False) -> None:
        if not self._joined:
            self.results.join(*self._facts())
            self._joined = True
        if chooses_alpha:
            self.results.choose_by(self.settings.sweep.model_dump())
        self._drawn.clear()
        vars(self).pop("record", None)

    def _facts(self) -> tuple[basis.Facts, basis.Facts]:
        facts = basis.of_settings(self.settings)
        facts["version of the measures"] = measures.VERSION
        facts["texts"] = basis.of_texts(self.corpus.splits.values())
        facts["corpus"] = self.settings.corpus.name if self.settings.corpus.name in TITLES else "your own"
        facts["model weights"] = self.given.weights.fingerprint
        if self.notebook.stands_on == "data":
            return facts, {}
        names = basis.judges(self.settings) + (["cover"] if self.wants("second_opinion") else [])
        judges = {f"judge {name}": basis.of_judge(self.settings, name) for name in names}
        return facts, {"base weights": self.base.weights.fingerprint} | judges

    # Showing

    @cached_property
    def record(self) -> Record:
        return open_record(self.results.folders.results, self.profile.label, self.settings)

    def table(self, name: str) -> pd.DataFrame:
        """An exhibit's table, from this study's results if it computes any."""
        folder = self.results.folders.figures if self.computes else recorded_folder(name)
        if not (self._draw(name) if self.computes else EXHIBITS[name].files(folder)):
            raise StudyError(f"The saved results have no {name}. Run the notebook or the part that makes it.")
        return EXHIBITS[name].read(folder)

    def show(self, *names: str) -> None:
        """Draw exhibits from this study's results. Where it has none, the recorded one is shown, and labelled."""
        for name in names:
            if self._draw(one_of("exhibit", name, EXHIBITS)):
                show(name, self.results.folders.figures)
            else:
                show_recorded(name)

    def verdicts(self, claims: Sequence[StudyClaim]) -> pd.DataFrame:
        """The claims for reading, each measured on the first study that has what it needs."""
        return readable(with_verdicts(claims, self.record.sources()))

    def _draw(self, name: str) -> bool:
        if name not in self._drawn:
            self._drawn[name] = EXHIBITS[name].draw(self.record, self.results.folders.figures)
        return self._drawn[name]

    def finish(self, finding: str) -> None:
        """Show the finding, draw the notebook's other exhibits, and enter the run in the manifest."""
        if caveat := self.settings.caveat:
            finding = f"{finding} (This is {caveat}.)"
        for exhibit in self.notebook.exhibits:
            self._draw(exhibit.name)
        stage = {
            "finding": finding,
            "profile": self.profile.label,
            "minutes": round((time.monotonic() - self._began) / 60, 1),
            "minutes_reused": round(self.cache.meter.seconds_saved / 60, 1),
            "settings": self.settings.model_dump(exclude={"description", "minutes", "downloads"}),
            **environment(self.settings.entities.model),
        }
        with self.results.changing() as manifest:
            stages = manifest["stages"] | {self.notebook.name: stage}
            if self.parts:  # this entry outlasts later runs of the other parts
                stages[f"{self.notebook.name}, parts {','.join(self.parts)}"] = stage
            manifest.update(profile=self.profile.label, stages=dict(sorted(stages.items())))
        say(f"**Finding.** {finding}", **{FINDING: finding})
