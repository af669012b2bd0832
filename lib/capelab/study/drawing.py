"""From a results folder to the `Record` that exhibits are drawn from."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from capelab.common import places
from capelab.models.checkpoint import unpinned
from capelab.report.course import find_notebook
from capelab.report.display.showing import RECORDED, RECORDED_CHAT, RECORDED_LARGER, RECORDED_START
from capelab.report.record import About, Record
from capelab.study import records, versions
from capelab.study.profile import built_in_profiles, load_profile
from capelab.study.settings import Profile

# The committed studies that claims are measured on, the soundest first, and the notebook whose settings describe each.
_CLAIMED_ON = {RECORDED: "06", RECORDED_LARGER: "03", "xsum-scale-pp": "03", RECORDED_START: "06"}
_CLAIMED_ON |= {"cnndm-cpu": "06", "cnndm-bart": "06", "quick": "07", RECORDED_CHAT: "09"}


def open_record(folder: Path, label: str, settings: Profile) -> Record:
    about = About(
        profile=label,
        caveat=settings.caveat,
        corpus=settings.corpus.name,
        corpus_title=settings.corpus.title,
        model=unpinned(settings.model.name),
        variants=settings.cape.variants,
        selection=settings.selection,
        thresholds={"entity_precision": settings.cape.precision_thresholds, "dae": settings.cape.dae_thresholds},
        training=settings.training,
        sweep=settings.sweep,
        judges=settings.metrics.test,
        human_labels=settings.benchmark.data == "human",
        built_in=_subject(settings) in _built_in_subjects(),
        measures=versions.of_measures(records.read_manifest(folder)),
    )
    own = Record(about, partial(versions.read_marked, folder))
    return Record(about, own.read, cache(partial(_sources, own, folder)))


def _subject(settings: Profile) -> tuple[str, str]:
    return settings.corpus.name, unpinned(settings.model.name)


@cache
def _built_in_subjects() -> set[tuple[str, str]]:
    return {_subject(load_profile(name).settings) for name in built_in_profiles()}


def saved_settings(folder: Path) -> dict[str, Profile]:
    """The settings with which each notebook, by its number, last wrote to the folder."""
    stages = records.read_manifest(folder)["stages"]
    return {name[:2]: Profile.model_validate(stage["settings"]) for name, stage in stages.items() if "," not in name}


def saved_record(folder: Path, number: str) -> Record:
    manifest = records.read_manifest(folder)
    label = manifest["stages"][find_notebook(number).name].get("profile", manifest["profile"])
    return open_record(folder, label, saved_settings(folder)[number])


def redraw(results: Path, figures: Path, numbers: list[str] | None = None) -> list[str]:
    """Draw every exhibit of these notebooks, or of all that have written to the folder, and return their names."""
    drawn, seen, read_once = [], set(), cache(partial(versions.read_marked, results))
    for number in saved_settings(results):
        record = replace(saved_record(results, number), read=read_once)
        for exhibit in find_notebook(number).exhibits:
            if exhibit.name not in seen and (numbers is None or number in numbers) and exhibit.draw(record, figures):
                drawn.append(exhibit.name)
            seen.add(exhibit.name)  # one that two notebooks list belongs to the first
    return drawn


def _sources(own: Record, own_folder: Path) -> list[Record]:
    """A study on other data or models comes before all the committed ones, and a replication before its original."""
    sources = [] if own.about.profile in (*_CLAIMED_ON, "smoke") else [own]
    has_results = own.has("summaries") or own.has("detector_tests")
    for name, number in _CLAIMED_ON.items():
        if number in saved_settings(folder := places.RESULTS / name):
            committed = saved_record(folder, number)
            is_replicated = name == own.about.profile and has_results and own_folder.resolve() != folder.resolve()
            sources += [own, _labelled(committed, "as recorded")] if is_replicated else [committed]
    if len({each.about.measures for each in sources}) == 1:
        return sources
    return [_labelled(each, f"measures of version {each.about.measures}") for each in sources]


def _labelled(record: Record, note: str) -> Record:
    return replace(record, about=replace(record.about, profile=f"{record.about.profile} ({note})"))
