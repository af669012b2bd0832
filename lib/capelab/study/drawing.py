"""From a results folder to the `Record` that exhibits are drawn from."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import pandas as pd

from capelab.common import places
from capelab.common.errors import StudyError, one_of
from capelab.metrics import measures
from capelab.models.checkpoint import unpinned
from capelab.report.course import NOTEBOOKS, find_notebook
from capelab.report.record import About, Record
from capelab.study import basis, records
from capelab.study.outside.judging import items
from capelab.study.profile import built_in_profiles, load_profile
from capelab.study.settings import Profile


def open_record(folder: Path, label: str, settings: Profile) -> Record:
    """The results in the folder, as those of a study with this label and these settings."""
    manifest = records.read_manifest(folder)
    about = About(
        profile=label,
        caveat=settings.caveat,
        corpus=settings.corpus.name,
        corpus_title=settings.corpus.title,
        model=unpinned(settings.model.name),
        variants=settings.cape.variants,
        selection=settings.selection,
        thresholds={"entity_precision": settings.cape.precision_thresholds, "dae": settings.cape.dae_thresholds},
        sweep=settings.sweep,
        judges=settings.metrics.test,
        human_labels=settings.benchmark.data == "human",
        built_in=_subject(settings) in _built_in_subjects(),
        measures=manifest["basis"].get(basis.MEASURES, measures.VERSION),
        versions=manifest["versions"],
    )
    return Record(about, cache(partial(records.read, folder)))


def _subject(settings: Profile) -> tuple[str, str]:
    return settings.corpus.name, unpinned(settings.model.name)


@cache
def _built_in_subjects() -> set[tuple[str, str]]:
    return {_subject(load_profile(name).settings) for name in built_in_profiles()}


def saved_study(folder: Path, number: str | None = None) -> tuple[str, Profile]:
    """The label and settings with which that notebook last wrote to the folder, or else the last writer's."""
    manifest = records.read_manifest(folder)
    writer = manifest | (manifest["stages"].get(find_notebook(number).name, {}) if number else {})
    if "profile" not in writer:
        raise StudyError(f"No notebook has finished in {folder}, so there is nothing to draw. Run it again to resume.")
    return writer["profile"], Profile.model_validate(writer["settings"])


def saved_record(folder: Path, number: str | None = None) -> Record:
    """The results in the folder, with the settings that `saved_study` gives."""
    return open_record(folder, *saved_study(folder, number))


def recorded_profiles() -> list[str]:
    """The names of the committed studies."""
    return sorted(path.parent.name for path in places.RESULTS.glob("*/manifest.json"))


def recorded(profile: str) -> Record:
    """The results of a committed study, such as `xsum-cpu`."""
    return saved_record(places.RESULTS / one_of("recorded profile", profile, recorded_profiles()))


def reading(profile: str, split: str = "test") -> pd.DataFrame:
    """A committed study's rows, once for each `reader` who labelled the summary's `support` and `story`."""
    labels = pd.read_csv(places.READING / f"{profile}.csv")
    rows = recorded(profile).split(split).assign(item=items).merge(labels, on="item")
    articles = rows.groupby(["reader", *records.SYSTEM], dropna=False)["id"].transform("nunique")
    # A system that a reader did not get shares only some summaries with the others.
    return rows[articles == articles.groupby(rows["reader"]).transform("max")]


def redraw(
    results: Path, figures: Path, numbers: Collection[str] | None = None, formats: Collection[str] = ()
) -> list[str]:
    """Draw the exhibits of these notebooks, or of all, that the results have rows for. It returns their names."""
    drawn, seen, stages = [], set(), records.read_manifest(results)["stages"]
    read_once = cache(partial(records.read, results))
    for notebook in NOTEBOOKS:
        label, settings = saved_study(results, notebook.number)
        if notebook.reference_free != settings.reference_free or (
            numbers is not None and notebook.number not in numbers
        ):
            continue
        record = replace(open_record(results, label, settings), read=read_once)
        for exhibit in notebook.exhibits:
            # One that needs no results comes only with its notebook. One of two notebooks belongs to the first.
            is_due = (exhibit.needs or notebook.name in stages) and exhibit.name not in seen
            if is_due and exhibit.belongs_in(figures) and exhibit.draw(record, figures, formats):
                drawn.append(exhibit.name)
            seen.add(exhibit.name)
    return drawn
