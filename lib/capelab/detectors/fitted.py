"""Fitted weights as a small JSON file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from capelab.common.errors import StudyError
from capelab.common.files import replacing

FORMAT = 1
SHIPPED = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class Fitted:
    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_text(json.dumps({"format": FORMAT, **asdict(self)}) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        from pydantic import TypeAdapter

        if not path.exists() or path.is_dir():
            raise StudyError(f"There is no file {path}, which should hold the detector's weights.")
        try:
            stored = json.loads(path.read_bytes())
            known = stored["format"] == FORMAT
            fitted = TypeAdapter(cls).validate_python(stored) if known else None
        except (ValueError, KeyError, TypeError) as error:
            raise StudyError(f"{path} does not hold this detector's weights. Make them with `capelab fit`.") from error
        if fitted is None:
            raise StudyError(f"{path} has format {stored['format']}, which needs a later capelab.")
        return fitted
