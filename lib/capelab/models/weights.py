"""A checkpoint's tensors, read from its files and written to a new one, one at a time."""

import json
import math
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from capelab.common.errors import StudyError
from capelab.models.checkpoint import Checkpoint, loading

# In the order in which transformers and PEFT look for them. An index of shards may stand in a file's place.
_MODEL_FILES = ("model.safetensors", "pytorch_model.bin")
ADAPTER_FILES = ("adapter_model.safetensors", "adapter_model.bin")
_WEIGHTS_PER_OPENING = 2**24


class StoredWeights:
    """Only the names and shapes are held in memory. `rename` turns a name in the files into the one used here."""

    def __init__(self, checkpoint: Checkpoint, rename: Callable[[str], str]) -> None:
        import torch
        from safetensors import safe_open

        self._pickles: dict[Path, dict[str, Any]] = {}
        self._open: dict[Path, Any] = {}
        self._read = 0  # weights, since that file was opened
        shapes: dict[tuple[Path, str], Any] = {}
        with loading(checkpoint):
            for file in _weight_files(checkpoint):
                if file.suffix == ".bin":
                    self._pickles[file] = torch.load(file, "cpu", weights_only=True, mmap=zipfile.is_zipfile(file))
                    shapes |= {(file, name): tensor.shape for name, tensor in self._pickles[file].items()}
                else:
                    with safe_open(file, "pt") as tensors:
                        shapes |= {(file, name): tensors.get_slice(name).get_shape() for name in list(tensors.keys())}
        self.places = {rename(name): (file, name) for file, name in shapes}
        self.shapes = {name: tuple(shapes[place]) for name, place in self.places.items()}

    def __getitem__(self, name: str) -> Any:
        """In its stored precision. The file is reopened now and then, so that its pages do not stay in memory."""
        from safetensors import safe_open

        file, stored_as = self.places[name]
        if file in self._pickles:
            return self._pickles[file][stored_as]
        if file not in self._open or self._read > _WEIGHTS_PER_OPENING:
            self._open = {file: safe_open(file, "pt")}
            self._read = 0
        self._read += math.prod(self.shapes[name])
        return self._open[file].get_tensor(stored_as)


def write_weights(path: Path, shapes: Mapping[str, tuple[int, ...]], dtype: Any, pieces: Iterable[Any]) -> None:
    """Write a safetensors file from its tensors' flat `pieces`, in order. Its own library needs them all at once."""
    import torch

    code = {torch.float32: "F32", torch.float16: "F16", torch.bfloat16: "BF16"}[dtype]
    header: dict[str, Any] = {"__metadata__": {"format": "pt"}}
    start = 0
    for name, shape in shapes.items():
        end = start + dtype.itemsize * math.prod(shape)
        header[name] = {"dtype": code, "shape": shape, "data_offsets": [start, end]}
        start = end
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for piece in pieces:
            file.write(piece.to(dtype).view(torch.uint8).numpy().data)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files move to the new or empty `folder` only if the block ends without an error.

    An existing folder is filled and never replaced, since it may be a link, a mount point or the current folder. What
    a killed run left behind is cleared. The lock tells that from the files of a run that is still writing.
    """
    exists = folder.exists()
    work = folder / ".capelab-partial" if exists else folder.with_name(f".{folder.name}.capelab-partial")
    if folder.is_file():
        raise StudyError(f"{folder} already exists, and is a file. Choose a new or empty folder.")
    if held := sorted(path.name for path in folder.glob("*") if path != work):
        raise StudyError(f"{folder} already exists, and holds {held[0]}. Choose another folder, or remove it first.")
    work.mkdir(parents=True, exist_ok=True)
    try:
        (lock := FileLock(work / "lock")).acquire(blocking=False)
    except Timeout:
        raise StudyError(f"Another merge is writing to {folder}. Wait for it, or choose another folder.") from None
    try:
        shutil.rmtree(scratch := work / "files", ignore_errors=True)
        scratch.mkdir()
        yield scratch
        for path in list(scratch.iterdir()) if exists else [scratch]:
            path.rename(folder / path.relative_to(scratch))
    finally:
        lock.release()
        shutil.rmtree(work, ignore_errors=True)


def _weight_files(checkpoint: Checkpoint) -> list[Path]:
    folder, names = checkpoint.folder, ADAPTER_FILES if checkpoint.is_adapter else _MODEL_FILES
    for name in names:
        if (folder / name).is_file():
            return [folder / name]
        if (index := folder / f"{name}.index.json").is_file():
            return [folder / shard for shard in sorted(set(json.loads(index.read_bytes())["weight_map"].values()))]
    raise FileNotFoundError(f"it has neither {' nor '.join(names)}.")
