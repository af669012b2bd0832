"""The study, as the notebooks and a reader's script use it. docs/reference.md lists its names."""

import math
import sys
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.cape.contrasts import Contrast
from capelab.cape.merging import Form, Merged
from capelab.cape.sweep import Choice, Sweep, choose_alpha
from capelab.common.errors import StudyError, one_of
from capelab.common.places import short
from capelab.data.corpora import TITLES
from capelab.metrics import measures
from capelab.models.decoding.generate import saved_options
from capelab.report.course import EXHIBITS
from capelab.report.display.card import running_code, study_card
from capelab.report.display.highlight import notice
from capelab.report.display.showing import show, show_recorded
from capelab.report.evidence.advice import recommend
from capelab.report.evidence.comparisons import compare, measured, named
from capelab.report.record import Record
from capelab.study import basis, records
from capelab.study.drawing import open_record
from capelab.study.materials import Materials
from capelab.study.outside import judging
from capelab.study.outside.systems import as_system
from capelab.study.profile import NamedProfile
from capelab.study.results import Folders, Results

ADVICE = "capelab_advice"  # the key, in an output's metadata, under which the runner finds the recommendation
_LABELS = ("alpha", "variant", "chosen", "chosen_by")
_HELD_OUT = ("validation", "test")


class Study(Materials):
    """A profile's corpus and models, with a folder of results. Whatever is given a name is saved there."""

    def __init__(
        self, profile: NamedProfile, folders: Folders, cache_dir: Path | None, data_dir: Path | None = None
    ) -> None:
        super().__init__(profile.settings, cache_dir, data_dir)
        self.profile = profile
        self.folder = folders.work
        self.results = Results(folders)
        self._joined = False
        self._drawn: dict[str, bool] = {}  # whether there was anything to draw, since the last save

    # Measuring

    def evaluate(
        self, system: Any, split: str = "test", name: str | None = None, articles: int | None = None, **labels: Any
    ) -> pd.DataFrame:
        """A row for each of the split's first `articles`: the system's summary, and its scores.

        A system is one of the study's summarizers, a transformers model, a folder, a file of summaries by id, or a
        function from a list of documents to their summaries. With a `name` the rows are saved, and so are the base's.
        `labels` set the rows' `alpha`, `variant`, `chosen` or `chosen_by`.
        """
        self._check_labels(system, name, labels)
        pairs = self._first(split, articles)
        model = as_system(system, self.given, pairs["id"])
        with self.cache.metered() as meter:
            summaries = model.summarize(pairs["document"])
        rows = pd.DataFrame({"split": split, "id": pairs["id"].to_numpy(), "summary": summaries})
        rows = rows.join(self.measure.of(summaries, list(pairs["document"]), list(pairs["summary"])))
        rows = rows.join(self.detectors.judge(self._judges(split), rows.assign(document=list(pairs["document"]))))
        weights = getattr(model, "weights", None)
        rows = rows.assign(
            alpha=float(weights.alpha) if isinstance(weights, Merged) else math.nan,
            training_seconds=math.fsum(model.history.trainings.values()),
            inference_seconds=meter.seconds / len(rows),
            chosen_by=" ".join(sorted(model.history.chosen_by)),
            precision=model.history.precision,
        )
        rows = named({name or ("base" if system is self.base else "unnamed"): rows.assign(**labels)})
        return self._save(rows) if name else rows

    def compare(self, base_rows: pd.DataFrame, *rows: pd.DataFrame) -> pd.DataFrame:
        """Each system's mean and its paired change from the base, with 95% intervals, in every column of scores."""
        if not rows or not all(isinstance(each, pd.DataFrame) for each in (base_rows, *rows)):
            raise StudyError("Give the base's rows from `evaluate`, and then each system's: compare(base, one, other).")
        others = pd.concat(rows).query("system != 'base'")
        both = pd.concat([base_rows.assign(system="base", alpha=math.nan, variant=""), others])
        return compare(both, measured(both))

    def sweep(self, at: Callable[[float], Any], name: str | None = None, **labels: Any) -> pd.DataFrame:
        """Validation rows of the system `at(alpha)`, such as `contrast.at`, at each of the profile's alphas."""
        self._check_labels(at, name, labels)
        alphas = sorted(set(self.settings.sweep.alphas))
        rows = pd.concat([self.evaluate(at(alpha), "validation", alpha=alpha, **labels) for alpha in alphas])
        return self._save(named({name: rows})) if name else rows

    def choose(self, swept: pd.DataFrame, **changes: Any) -> Choice:
        """The alpha that the profile's rule takes from a sweep. `changes` are to its `sweep` settings."""
        rule = Sweep.model_validate(self.settings.sweep.model_dump() | changes)
        return choose_alpha(swept, self.evaluate(self.base, "validation"), rule)

    def test(self, at: Callable[[float], Any], name: str) -> pd.DataFrame:
        """Sweep, choose alpha, and save the test rows there. With references, an alpha under 1 is tested at 1 too."""
        choice = self.choose(self.sweep(at, name))
        marks = ({} if self.settings.reference_free else {max(1.0, choice.alpha): ""}) | {choice.alpha: choice.by}
        rows = pd.concat([self.evaluate(at(alpha), "test", alpha=alpha, chosen=by) for alpha, by in marks.items()])
        return self._save(named({name: rows}))

    # Judging

    def summaries(
        self,
        split: str = "test",
        systems: Sequence[str] | None = None,
        articles: int | None = None,
        blind: bool = False,
    ) -> pd.DataFrame:
        """The saved rows of the split's first `articles`, each with its `document` and a name for it, its `item`.

        If `blind`, each distinct summary comes once, with only its item, its article's id and its document.
        """
        if not self._joined:
            self.results.require(self._data_facts() | self._model_facts())
        pairs, saved = self._first(split, articles), self.results.read("summaries")
        saved = pd.DataFrame(columns=[*records.ROW, "summary", "chosen"]) if saved is None else saved
        wanted = saved["system"].ne("lead") if systems is None else saved["system"].isin(pd.Series(systems))
        rows = pairs[["id", "document"]].reset_index(drop=True).merge(saved[wanted & saved["split"].eq(split)])
        rows = rows.assign(item=judging.items(rows))
        return judging.blinded(rows) if blind else rows

    def add_scores(self, scores: pd.DataFrame | str | Path, column: str) -> None:
        """Save an outside judge's scores beside the study's own. `scores`, a table or a file, has them by `item`."""
        by_item = judging.scores_by_item(scores, column)
        rows = pd.concat([self.summaries(split) for split in _HELD_OUT])
        if unknown := sorted(set(by_item.index) - set(rows["item"])):
            raise StudyError(f"{len(unknown)} items, such as {unknown[0]}, are no saved summary of this study.")
        scored = rows[rows["item"].isin(by_item.index)]
        self._save_scores(scored, scored["item"].map(by_item).to_frame(column), [])
        print(f"Saved {column} for {len(by_item):,} of the {rows['item'].nunique():,} items.", file=sys.stderr)

    def judge(self, rows: pd.DataFrame, *detectors: str) -> pd.DataFrame:
        """Rows from `summaries`, with the scores of these detectors, which are saved."""
        if not {"item", "document", *records.ROW} <= set(rows):
            raise StudyError("Give `judge` the saved rows that `summaries` returns, and not its blind ones.")
        if rows.empty:
            return rows
        scores = self.detectors.judge(detectors, rows)
        self._save_scores(rows, scores, detectors)
        return rows.assign(**scores)

    # Saving and showing

    def keep(self, **tables: pd.DataFrame | None) -> None:
        """Save other measurements that exhibits are drawn from. None says that there is no such table any more."""
        self._before_saving()
        for name, table in tables.items():
            self.results.put(name, table)

    def save_model(self, contrast: Contrast) -> Path:
        """Write the headline's model at its chosen alpha, with its card. Show the advice, and return the folder."""
        from IPython.display import display

        rows = self.summaries("test", ["base", self.headline]).query(
            "variant == '' and (system == 'base' or chosen != '')"
        )
        if (tested := rows[rows["chosen"] != ""]).empty:
            raise StudyError(f"{self.headline} has not been tested at a chosen alpha. Call `test` first.")
        choice = Choice(*tested[["alpha", "chosen"]].iloc[0])
        model, advice = contrast.at(choice.alpha), recommend(rows, self.settings.sweep)
        weights = model.weights
        assert isinstance(weights, Merged)
        is_cached = weights.origin != self.given.weights.origin  # an adapter on it would die with the cache
        form: Form = "fp32" if self.settings.model.save_full or is_cached else "smallest"
        code = running_code(model, as_adapter=form == "smallest" and weights.as_adapters is not None)
        card = study_card(self.base_name, code, choice, advice, compare(rows, measured(rows)), self.record.about)
        options = saved_options(weights.origin, self.settings.decoding)
        recipe = basis.recipe({"model": [weights.fingerprint, str(options), form, weights.origin.pinned]})
        write = partial(weights.save, card=card, generation=options, form=form)
        folder = self.results.put_model(self.headline, recipe, card, write)
        lines = [f"Recommendation: {advice}", f"The model has {choice}. It is in {short(folder)}, with its card."]
        notice(*lines, **{ADVICE: "\n".join(lines)})
        display(advice.table)
        return folder

    def table(self, name: str) -> pd.DataFrame:
        """The values behind one of the study's tables or figures, drawn afresh from its results."""
        if not self._draw(name):
            raise StudyError(f"The saved results have no {name}. Run the notebook or the part that makes it.")
        if not EXHIBITS[name].path(self.results.folders.figures, "csv").is_file():
            raise StudyError(f"{name} is a picture with no table. Its values are in {self.results.folders.results}.")
        return EXHIBITS[name].read(self.results.folders.figures)

    def show(self, *names: str, recorded: bool = False) -> None:
        """Draw and show tables and figures. If the study lacks one, or if `recorded`, the committed one is shown."""
        for name in names:
            if one_of("exhibit", name, EXHIBITS) and not recorded and self._draw(name):
                show(name, self.results.folders.figures)
            else:
                show_recorded(name)

    @cached_property
    def record(self) -> Record:
        if not self._joined:
            self.results.require(basis.of_settings(self.settings))
        return open_record(self.results.folders.results, self.profile.label, self.settings)

    def _draw(self, name: str) -> bool:
        if name not in self._drawn:
            exhibit = EXHIBITS[one_of("exhibit", name, EXHIBITS)]
            self._drawn[name] = exhibit.draw(self.record, self.results.folders.figures)
        return self._drawn[name]

    def _check_labels(self, system: Any, name: Any, labels: dict[str, Any]) -> None:
        if name == "base" and system is not self.base:
            raise StudyError("The name base is that of the study's own base. Give your system another.")
        given = {one_of("label", key, _LABELS): value for key, value in labels.items()}
        for key, value in (given | {"name": "" if name is None else name}).items():
            if not isinstance(value, Real if key == "alpha" else str):
                raise StudyError(f"`{key}` must be {'a number' if key == 'alpha' else 'a text'}, and not {value!r}.")

    def _first(self, split: str, articles: int | None) -> pd.DataFrame:
        if articles is not None and articles < 1:
            raise StudyError(f"`articles` is how many articles to take, so it cannot be {articles}.")
        return self.split(one_of("split", split, _HELD_OUT)).iloc[:articles]

    def _judges(self, split: str) -> list[str]:
        """The judges that read every summary of the split."""
        if split == "validation":
            return self.settings.metrics.validation
        return [*self.settings.metrics.test, *(["consistent"] if self.settings.reference_free else [])]

    def _save(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Save rows from `evaluate`, beside the base's of the same articles, by the same judges."""
        self._before_saving()
        split, articles = rows["split"].iloc[0], rows["id"].nunique()
        together, judges = rows, self._judges(split)
        if not set(rows["id"]) <= set(pd.concat([rows, self.summaries(split)]).query("system == 'base'")["id"]):
            together = pd.concat([self.evaluate(self.base, split, articles=articles), rows])
        self.results.add_rows(together, facts := self._judge_facts(judges, rows))
        if facts:  # the base may have been saved before a judge was added or changed
            base = self.summaries(split, ["base"], articles).query("variant == ''")
            if base.reindex(columns=list(facts)).count().eq(0).any():
                self.judge(base, *judges)
        return rows

    def _save_scores(self, rows: pd.DataFrame, scores: pd.DataFrame, judges: Sequence[str]) -> None:
        """Save new scores of saved rows. Their other columns stay out, since those may be older, or a reader's own."""
        self._before_saving()
        self.results.add_rows(rows.filter(records.NOT_SCORES).assign(**scores), self._judge_facts(judges, scores))

    def _judge_facts(self, judges: Sequence[str], scores: pd.DataFrame) -> dict[str, basis.Facts]:
        """What each of these judges' columns stands on."""
        wanted = {basis.JUDGE_OF.get(name, name) for name in judges}
        columns = {column: judge for column, judge in basis.JUDGE_OF.items() if judge in wanted and column in scores}
        return {column: basis.of_judge(self.settings, judge) for column, judge in columns.items()}

    def _before_saving(self) -> None:
        if not self._joined:
            self.results.join(self._data_facts(), self._model_facts())
            with self.results.changing() as manifest:
                manifest.update(self._about())
            self._joined = True
        self._drawn.clear()
        vars(self).pop("record", None)

    def _data_facts(self) -> basis.Facts:
        return basis.of_settings(self.settings, basis.DATA) | {
            basis.MEASURES: measures.VERSION,
            "texts": basis.of_texts(self.corpus.splits.values()),
            "corpus": self.settings.corpus.name if self.settings.corpus.name in TITLES else "your own",
            "model weights": self.given.weights.fingerprint,
        }

    def _model_facts(self) -> basis.Facts:
        return basis.of_settings(self.settings, basis.MODELS) | {"base weights": self.base.weights.fingerprint}

    def _about(self) -> dict[str, Any]:
        settings = self.settings.model_dump(exclude={"description", "minutes", "downloads"})
        return {"profile": self.profile.label, "settings": settings}
