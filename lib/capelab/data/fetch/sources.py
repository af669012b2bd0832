"""The labelled sets' original files, as sources.yaml lists them."""

from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from pkgutil import resolve_name
from typing import Any

import yaml
from pydantic import TypeAdapter

from capelab.data.fetch.originals import Original


def _original(convert: str, arguments: Sequence[str] = (), **fields: Any) -> Original:
    converter = partial(resolve_name(f"{__package__}.{convert}"), *arguments)
    return TypeAdapter(Original).validate_python(fields | {"convert": converter})


_LISTED = yaml.safe_load(files(__package__).joinpath("sources.yaml").read_bytes())
SOURCES = {name: [_original(**entry) for entry in entries] for name, entries in _LISTED.items()}
