"""The notebooks: their order, what each needs, and its own parameters."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from capelab.errors import StudyError
from capelab.study import places

COMMON_PARAMETERS = ("profile", "data_dir", "out_dir", "cache_dir", "overrides")


@dataclass(frozen=True)
class Notebook:
    name: str
    title: str
    needs: tuple[str, ...] = ()
    # Its own parameters, each with the profile setting that it stands for (None if it is not a setting).
    parameters: dict[str, str | None] = field(default_factory=dict)
    about_detectors: bool = False  # then a profile with `cape_only` skips it

    @property
    def number(self) -> str:
        return self.name[:2]

    @property
    def path(self) -> Path:
        return places.ROOT / "notebooks" / f"{self.name}.ipynb"


NOTEBOOKS = (
    Notebook(
        "01_noise_annotation",
        "Find the clean and the noisy training pairs",
        parameters={"clean_threshold": "selection.clean", "noisy_threshold": "selection.noisy"},
    ),
    Notebook(
        "02_expert_training",
        "Train the expert and the anti-expert",
        ("01",),
        {"learning_rate": "training.learning_rate", "epochs": "training.epochs"},
    ),
    Notebook("03_alpha_sweep", "Merge, choose alpha, test", ("01", "02"), {"alphas": "sweep.alphas"}),
    Notebook(
        "04_summac_detector",
        "Build the detectors and let them judge",
        ("01", "02", "03"),
        {"nli_model": "summac.nli_model"},
        about_detectors=True,
    ),
    Notebook(
        "05_human_evaluation",
        "Prepare and analyse a blind comparison",
        ("01", "02", "03"),
        {
            "articles": "ratings.articles",
            "raters": "ratings.raters",
            "ratings_dir": None,
            "packet_seed": None,
            "sheet": None,
        },
    ),
    Notebook(
        "06_baselines_and_ablations", "Test CaPE against rivals and controls", ("01", "02", "03"), {"parts": None}
    ),
    Notebook("07_detector_benchmark", "Measure the detectors", parameters={"parts": None}, about_detectors=True),
    Notebook("08_findings", "Give a verdict on every claim", about_detectors=True),
)


def find_notebook(name: str) -> Notebook:
    """By number (`3` or `03`) or by name."""
    for notebook in NOTEBOOKS:
        if name.zfill(2) == notebook.number or Path(name).stem == notebook.name:
            return notebook
    raise StudyError(
        f"Unknown notebook {name!r}. Use {', '.join(notebook.name for notebook in NOTEBOOKS)}, or a number."
    )
