"""Writing a file so that a reader finds the old one or the new one, never half of either."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def is_stream(path: Path) -> bool:
    """A pipe, a device, or a name such as /dev/stdout, whatever that leads to."""
    return path.exists() and (not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd")))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` only if the block ends without an error.

    A file keeps its permissions, and a link keeps leading to it. A stream is written through.
    """
    if is_stream(path):
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, path.name)
            with Path(folder, path.name).open("rb") as source, path.open("wb") as target:
                shutil.copyfileobj(source, target)
        return
    name, path = path.name, Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.{name}")
    try:
        if path.exists():
            scratch.touch(0o600)
        yield scratch
        if path.exists():
            shutil.copymode(path, scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def clear_scratch(folder: Path) -> None:
    """Remove the scratch files that `replacing` left in the folder when its process was killed."""
    for path in folder.glob(f".{'[0-9a-f]' * 32}.*"):
        path.unlink()
