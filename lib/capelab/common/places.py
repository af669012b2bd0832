"""Where the study's own files are, in a checkout and in an installed package."""

import os
from pathlib import Path

# Names the folder that holds data/runs/ and data/ratings/, for an installed package.
HOME_VARIABLE = "CAPELAB_HOME"

_PACKAGE = Path(__file__).resolve().parents[1]
IN_CHECKOUT = not (_PACKAGE / "bundled").is_dir()

# The folder with notebooks/, figures/ and the committed part of data/.
ROOT = _PACKAGE.parents[1] if IN_CHECKOUT else _PACKAGE / "bundled"
FIGURES = ROOT / "figures"
RESULTS = ROOT / "data" / "results"
ADAPTER = ROOT / "data" / "adapter"  # the lean contrast of Flan-T5-base, from the study xsum-scale
READING = ROOT / "data" / "reading"  # a language model's labels of recorded summaries
FICTIONAL = ROOT / "data" / "fictional.csv"
PROFILES = _PACKAGE / "study" / "profiles"


def home() -> Path:
    """The checkout, or for an installed package the folder that the user works in."""
    return Path(os.environ.get(HOME_VARIABLE) or (ROOT if IN_CHECKOUT else Path.cwd())).absolute()


def runs() -> Path:
    return home() / "data" / "runs"


def short(path: Path) -> str:
    """A path to show to the user: relative to the home folder if it lies inside it."""
    path = path.absolute()
    return path.relative_to(home()).as_posix() if path.is_relative_to(home()) else str(path)
