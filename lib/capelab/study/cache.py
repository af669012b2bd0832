"""One cache for all costly work, keyed by the content of its inputs.

Values for single items (a summary, an NLI result) live in SQLite and are written a chunk at a time, so a killed run
loses one chunk. Trained models are folders. Both carry a checksum, and what fails it is computed again.
"""

import copy
import inspect
import json
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import FileLock

from capelab.common.errors import StudyError
from capelab.common.memo import Meter, digest
from capelab.common.progress import bar
from capelab.models import parallel
from capelab.models.checkpoint import hash_folder
from capelab.models.training.optimize import training_precision

_WORTH_SHARING = 4  # items; starting processes for fewer costs more than it saves
_SCHEMA = "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value TEXT, seconds REAL, checksum TEXT)"


def _text_length(item: Any) -> int:
    return len(item) if isinstance(item, str) else sum(map(_text_length, item))


def _parsed(stored: str | bytes) -> Any:
    return stored if isinstance(stored, bytes) else json.loads(stored)


class Cache:
    """With a `launch`, which runs a job in several processes, the work of models is shared among them."""

    def __init__(self, folder: Path, launch: Callable[[Callable[[], Any], str], None] | None = None) -> None:
        self.folder = folder
        self._launch = launch
        self.meter = Meter()  # of this object's whole life
        self._meters = [self.meter]
        self._spared = 0.0  # the seconds that the blobs which were found once took

    def map(
        self,
        label: str,
        settings: Any,
        items: Sequence[Any],
        compute: Callable[[list[Any]], Sequence[Any]],
        chunk: int,
        unit: str = "texts",
        size: Callable[[Any], Any] = _text_length,
    ) -> list[Any]:
        """The `Memo`: `compute` sees only the distinct items that are not yet cached."""
        scope = digest(settings)
        keys = [digest(scope, item) for item in items]
        distinct = dict(zip(keys, items, strict=True))
        values = self._read(list(distinct))
        order = sorted(distinct.keys() - values.keys(), key=lambda key: (size(distinct[key]), key))
        missing = {key: distinct[key] for key in order}
        if self._launch and inspect.ismethod(compute) and len(missing) >= _WORTH_SHARING:
            job = partial(Cache(self.folder)._fill, label, missing, _without_weights(compute), chunk, unit)
            self._launch(job, digest(order))
            values |= self._read(order)
        elif missing:
            values |= self._fill(label, missing, compute, chunk, unit)
        return [values[key] for key in keys]

    def _fill(self, label: str, items: dict[str, Any], compute: Any, chunk: int, unit: str) -> dict[str, Any]:
        keys = list(items)
        values: dict[str, Any] = {}
        step = chunk * parallel.count()
        with bar(label, len(keys), unit) as progress:
            for start in range(0, len(keys), step):
                began = self._clock()
                batch = keys[start : start + step]
                own = [items[key] for key in parallel.own_share(batch)]
                results = parallel.gather_shares(list(compute(own)) if own else [])
                if parallel.is_first():
                    values |= self._write(dict(zip(batch, results, strict=True)), self._clock() - began)
                progress.update(len(batch))
        return values

    def model(self, settings: Any, build: Callable[[Path, Path], None], shared: bool = True) -> tuple[Path, str]:
        """A folder of files and its hash. `build(folder, scratch)` fills it; `scratch` survives an interruption.

        The precision of training is part of every key. Several processes may work on a `shared` build.
        """
        key = digest(settings, training_precision())
        folder, scratch = self.folder / "models" / key, self.folder / "models" / f"{key}.partial"
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):  # a second run waits, then finds the folder built
            stored = self._read([key]).get(key)
            if stored and folder.is_dir() and self._hash(folder) == stored:
                return folder, stored
            began = self._clock()
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            scratch.mkdir(exist_ok=True)
            if self._launch and shared:
                self._launch(partial(build, folder, scratch), key)
            else:
                build(folder, scratch)
            stored = self._write({key: self._hash(folder)}, self._clock() - began)[key]
            shutil.rmtree(scratch)
            return folder, stored

    def blob(self, settings: Any, compute: Callable[[], bytes]) -> bytes:
        """One large binary value, as a step towards other entries. Its seconds count in each of those that use it."""
        key, began, unmetered = digest(settings), self._clock(), Cache(self.folder)
        values = unmetered._read([key]) or unmetered._write({key: compute()}, self._clock() - began)
        self._spared += unmetered.meter.seconds_saved
        return bytes(values[key])

    def _clock(self) -> float:
        return time.perf_counter() + self._spared

    def _hash(self, folder: Path) -> str:
        """Hashing a model is slow, so it is done again only once a file has been touched."""
        files = {path.name: path.stat() for path in folder.iterdir()}
        key = digest(
            folder.name, {name: (each.st_size, each.st_mtime_ns, each.st_ctime_ns) for name, each in files.items()}
        )
        return str((self._read([key]) or self._write({key: hash_folder(folder)}, 0.0))[key])

    @contextmanager
    def metered(self) -> Iterator[Meter]:
        """What the entries used in this block cost, whenever they were computed."""
        self._meters.append(Meter())
        try:
            yield self._meters[-1]
        finally:
            self._meters.pop()

    def _read(self, keys: list[str]) -> dict[str, Any]:
        query = "SELECT key, value, seconds, checksum FROM entries WHERE key = ?"
        rows = self._transact(lambda database: list(chain.from_iterable(database.execute(query, (k,)) for k in keys)))
        sound = [(key, value, seconds) for key, value, seconds, check in rows if check == digest(key, value, seconds)]
        for meter in self._meters:
            meter.found |= {key: seconds for key, _, seconds in sound}
        return {key: _parsed(value) for key, value, _ in sound}

    def _write(self, values: dict[str, Any], seconds: float) -> dict[str, Any]:
        """Store the values, and return them as a later read will."""
        texts = {key: value if isinstance(value, bytes) else json.dumps(value) for key, value in values.items()}
        each = seconds / len(values)
        rows = [(key, text, each, digest(key, text, each)) for key, text in texts.items()]
        self._transact(lambda database: database.executemany("INSERT OR REPLACE INTO entries VALUES (?,?,?,?)", rows))
        for meter in self._meters:
            meter.computed |= dict.fromkeys(values, each)
        return {key: _parsed(text) for key, text in texts.items()}

    def _transact(self, action: Callable[[sqlite3.Connection], Any]) -> Any:
        path = self.folder / "cache.sqlite"
        for last_try in (False, True):
            try:
                with _connect(path) as database:
                    return action(database)
            except sqlite3.Error as error:
                damaged = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
                if last_try or not damaged:
                    raise StudyError(f"The cache in {self.folder} cannot be used: {error}.") from error
                path.replace(path.with_suffix(".damaged"))
        raise AssertionError


def _without_weights(method: Any) -> Any:
    """A model's method, to send to other processes. Each of them loads the weights for itself."""
    owner = copy.copy(method.__self__)
    vars(owner).pop("_model", None)
    vars(owner).pop("_memo", None)
    return getattr(owner, method.__name__)


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=120)) as database, database:
        database.text_factory = lambda data: data.decode(errors="replace")  # damaged text then fails its checksum
        database.execute(_SCHEMA)
        yield database
