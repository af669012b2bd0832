"""Getting one of the authors' files, and keeping it only once it has proved whole."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from pkgutil import resolve_name
from urllib.parse import urlsplit

import pooch
import yaml

from capelab.common.errors import StudyError, describe
from capelab.common.files import replacing
from capelab.data.fetch.rows import SPLITS, Row

TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Original:
    """A published file, its converter, and the rows that it must yield: an entry of sources.yaml."""

    url: str
    convert: str
    counts: Sequence[int]
    sha256: str | None = None
    splits: Sequence[str] = SPLITS
    arguments: Sequence[str] = ()

    @property
    def name(self) -> str:
        return PurePosixPath(urlsplit(self.url).path).name


_LISTED = yaml.safe_load(Path(__file__).with_name("sources.yaml").read_bytes())
SOURCES = {name: [Original(**entry) for entry in entries] for name, entries in _LISTED.items()}


def read_original(original: Original, folder: Path) -> list[Row]:
    """The file's rows, from the copy in `folder` or else from its address. A copy already there is never changed."""
    path = folder / original.name
    if path.exists():
        try:
            return _checked_rows(original, path)
        except StudyError as error:
            raise StudyError(f"{path} {error}; replace it, or delete it to download it again") from error
    print(f"downloading {original.url}", file=sys.stderr)
    try:
        with replacing(path) as scratch:
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=1 << 16)(original.url, str(scratch), None)
            return _checked_rows(original, scratch)
    except (StudyError, OSError) as error:  # requests' errors are OSErrors too
        cause = f"could not be downloaded ({describe(error)})" if isinstance(error, OSError) else error
        raise StudyError(f"{original.url} {cause}; try again, or save a copy as {path}") from error


def _checked_rows(original: Original, path: Path) -> list[Row]:
    if path.read_bytes().lstrip().startswith(b"<"):  # no original is markup
        raise StudyError("is a web page, not the data")
    if original.sha256 and (hashed := pooch.file_hash(str(path))) != original.sha256:
        raise StudyError(f"has SHA-256 {hashed}, not {original.sha256}")
    try:
        rows = resolve_name(f"{__package__}.{original.convert}")(*original.arguments, path)
    except Exception as error:  # a damaged archive or workbook can raise nearly anything
        raise StudyError(f"is damaged or in another format ({describe(error)})") from error
    counts = [sum(row["split"] == split for row in rows) for split in original.splits]
    if counts != list(original.counts):
        found = " and ".join(f"{count} {split}" for count, split in zip(counts, original.splits, strict=True))
        raise StudyError(f"has {found} rows, not {' and '.join(map(str, original.counts))}")
    return rows
