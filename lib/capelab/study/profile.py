"""Reading a profile and applying overrides to it."""

import difflib
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from capelab.cape.sweep import SMALL_COST
from capelab.common import places
from capelab.common.errors import StudyError
from capelab.common.memo import digest
from capelab.study.settings import Profile

Overrides = Mapping[str, Any] | Sequence[str] | str | None

_MAPPINGS = ("minutes", "downloads")  # each of these is one setting, and no section
_PATHS = ("corpus.name", "corpus.predictions", "model.name", "model.pretrained", "accelerate")
_ONLY_SHOWN = ("description", "caveat", *_MAPPINGS)
_CHANGE_NO_RESULT = (*_ONLY_SHOWN, "model.save_full", "device", "accelerate", "training.micro_batch")


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping) and f"{prefix}{key}" not in _MAPPINGS:
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def dotted(settings: Profile) -> dict[str, Any]:
    """Every setting by its dotted key."""
    return dict(_flatten(settings.model_dump()))


DEFAULTS = dotted(Profile())


def deciding(settings: Profile) -> dict[str, Any]:
    """The settings that can change a result, with no folder in a file's name."""
    values = {key: value for key, value in dotted(settings).items() if key not in _CHANGE_NO_RESULT}
    return values | {key: Path(values[key]).name for key in _PATHS if values.get(key) and Path(values[key]).exists()}


@dataclass(frozen=True)
class NamedProfile:
    """Settings, with the name of the profile that they came from and the keys in which they differ from it."""

    name: str
    settings: Profile
    built_in: bool
    changed: dict[str, Any]

    @property
    def label(self) -> str:
        return f"{self.name}, changed" if self.changed else self.name

    @property
    def folder_name(self) -> str:
        """Different settings get different folders. A setting at its default does not count."""
        if self.built_in and not self.changed:
            return self.name
        stated = {key: value for key, value in deciding(self.settings).items() if value != DEFAULTS[key]}
        return f"{self.name}-{digest(stated)[:8]}"


def built_in_profiles() -> list[str]:
    return sorted(path.stem for path in places.PROFILES.glob("*.yaml"))


def load_profile(name: str, overrides: Overrides = None) -> NamedProfile:
    """A built-in profile or a YAML file, with `key=value` overrides."""
    values = _read(str(name), Path(), ())
    plain = _validate(values, f"profile {name}")
    settings = _validate(values | parse_overrides(overrides), "the overrides")
    before = dotted(plain)
    changed = {key: value for key, value in dotted(settings).items() if value != before[key]}
    return NamedProfile(Path(name).stem, settings, name in built_in_profiles(), changed)


def parse_overrides(overrides: Overrides) -> dict[str, Any]:
    """Accepts `{"seed": 1}`, `["seed=1", "corpus.test=50"]` or `"seed=1 corpus.test=50"`."""
    if isinstance(overrides, Mapping):
        return dict(_flatten(overrides))
    if not isinstance(overrides, Sequence | None):
        raise StudyError(f"An override is written key=value, not {overrides!r}.")
    try:
        items = shlex.split(overrides) if isinstance(overrides, str) else overrides or ()
    except ValueError as error:
        raise StudyError(f"{error} in the overrides {overrides!r}. Put such a value in double quotes.") from error
    parsed: dict[str, Any] = {}
    for item in items:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise StudyError(f"An override is written key=value, not {item!r}.")
        parsed[key] = None if value.lower() in ("null", "none") else value
    return parsed


def _read(name: str, folder: Path, chain: tuple[Path, ...]) -> dict[str, Any]:
    """The dotted keys of a profile and of those that it extends. `folder` is where a relative name starts."""
    path = (
        places.PROFILES / f"{name}.yaml" if name in built_in_profiles() else folder / Path(name).expanduser()
    ).resolve()
    if not path.is_file():
        raise StudyError(f"Unknown profile {name!r}. Use {', '.join(built_in_profiles())}, or the path of a YAML file.")
    if path in chain:
        raise StudyError(f"The profile {path.name} extends itself.")
    try:
        _refuse_repeats(yaml.compose(path.read_bytes(), yaml.SafeLoader), path.name, ())
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise StudyError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise StudyError(f"{path.name} must hold `key: value` lines, but is empty or holds something else.")
    parent = content.pop("extends", None)
    values = _read(str(parent), path.parent, (*chain, path)) if parent else {}
    own = dict(_flatten(content))
    if name not in built_in_profiles():
        values = {key: value for key, value in values.items() if key not in _MAPPINGS}  # its costs are not its parent's
        for key in _PATHS:  # a file or folder beside the profile is found from anywhere
            if isinstance(own.get(key), str) and (path.parent / own[key]).exists():
                own[key] = str(path.parent / own[key])
    return values | own


def _refuse_repeats(node: Any, file: str, above: tuple[Any, ...]) -> None:
    """YAML lets a key's second use silently replace its first, and lets a section contain itself."""
    if node in above:
        raise StudyError(f"{file}, line {node.start_mark.line + 1}: this section contains itself.")
    seen: dict[str, int] = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        name, line = str(key.value), key.start_mark.line + 1
        if name in seen:
            raise StudyError(f"{file} has {name} twice, in lines {seen[name]} and {line}. Join the two.")
        seen[name] = line
        _refuse_repeats(value, file, (*above, node))


def _validate(values: dict[str, Any], source: str) -> Profile:
    nested: dict[str, Any] = {}
    if values.get("sweep.rule") == "smooth":  # each rule has its own tolerance, unless the profile states one
        nested["sweep"] = {"tolerance": SMALL_COST}
    for key, value in values.items():
        if key not in DEFAULTS:
            raise StudyError(_unknown_key(key, source))
        section, _, leaf = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[leaf] = value
    try:
        return Profile.model_validate(nested)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part) for part in first["loc"][:2])
        given = f" (got {values[key]!r})" if key in values else ""
        raise StudyError(
            f"Bad value{f' for {key}' if key else ''} in {source}: {first['msg'].removeprefix('Value error, ')}{given}."
        ) from error


def _unknown_key(key: str, source: str) -> str:
    close = [name for name in DEFAULTS if name.endswith(f".{key}")] or difflib.get_close_matches(key, DEFAULTS, 1)
    hint = f" Did you mean {close[0]}?" if close else ""
    return f"Unknown setting {key!r} in {source}.{hint} Valid settings: {', '.join(DEFAULTS)}."
