"""Running one job in every process that Hugging Face Accelerate starts."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from capelab.common.errors import StudyError
from capelab.models import parallel
from capelab.models.checkpoint import best_device
from capelab.models.memory import reuse_freed_memory


def launch(config: Path, job: Callable[[], Any], identity: str) -> None:
    """Run `job` under `accelerate launch`, and pass on its progress. Machines that work together share `identity`."""
    with tempfile.TemporaryDirectory() as folder:  # private to this user, so the pickle is the one written here
        Path(folder, "job").write_bytes(pickle.dumps((job, identity)))
        command = [sys.executable, "-m", "accelerate.commands.launch", "--config_file", str(config), "-m", __name__]
        environment = os.environ | {"PYTHONUNBUFFERED": "1"}
        with subprocess.Popen([*command, folder], stderr=subprocess.PIPE, env=environment) as worker:
            assert worker.stderr
            while chunk := os.read(worker.stderr.fileno(), 4096):
                sys.stderr.write(chunk.decode(errors="replace"))
                sys.stderr.flush()
        if worker.returncode:
            cause = Path(folder, "error")
            raise StudyError(
                cause.read_text("utf-8") if cause.is_file() else "The Accelerate worker failed; see above."
            )


def _work(folder: Path) -> None:
    from accelerate import PartialState

    reuse_freed_memory()
    state = PartialState(cpu=best_device() != "cuda")
    job, identity = pickle.loads((folder / "job").read_bytes())
    try:
        if len(set(parallel.gather_shares([identity]))) > 1:
            raise StudyError(
                "The machines are at different points of the study. Give them equal caches, or empty ones."
            )
        job()
    except (StudyError, OSError) as error:
        (folder / "error").write_text(str(error), encoding="utf-8")
        raise SystemExit(1) from error
    state.wait_for_everyone()
    state.destroy_process_group()


if __name__ == "__main__":
    _work(Path(sys.argv[1]))
