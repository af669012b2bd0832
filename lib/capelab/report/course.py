"""The notebooks: their order, what each needs, its own parameters, and its tables and figures."""

import ast
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from capelab.common import places
from capelab.common.errors import StudyError
from capelab.report.exhibits import ablations, benchmark, chat, experts, findings, noise, ratings, summac, sweep
from capelab.report.exhibits.exhibit import Exhibit

COMMON_PARAMETERS = ("profile", "data_dir", "out_dir", "cache_dir", "overrides")


@dataclass(frozen=True)
class Notebook:
    name: str
    title: str
    exhibits: list[Exhibit]
    needs: tuple[str, ...] = ()
    # Its own parameters, each with the profile setting that it stands for (None if it is not a setting).
    parameters: dict[str, str | None] = field(default_factory=dict)
    about_detectors: bool = False  # then a profile with `cape_only` skips it
    reference_free: bool = False  # it is for the variant `self`, and every other notebook needs references

    @property
    def number(self) -> str:
        return self.name[:2]

    @property
    def path(self) -> Path:
        return places.ROOT / "notebooks" / f"{self.name}.ipynb"

    def overrides(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that these values of its own parameters stand for."""
        return {key: values[name] for name, key in self.parameters.items() if key and values.get(name) is not None}

    def saved_values(self) -> dict[str, Any]:
        """The values of those parameters, as they are saved in its parameters cell."""
        cells = json.loads(self.path.read_bytes())["cells"]
        source = "".join("".join(cell["source"]) for cell in cells if "parameters" in cell["metadata"].get("tags", []))
        try:
            lines = [line for line in ast.parse(source).body if isinstance(line, ast.Assign)]
            values = {ast.unparse(line.targets[0]): line.value for line in lines}
            return {name: ast.literal_eval(value) for name, value in values.items() if self.parameters.get(name)}
        except (SyntaxError, ValueError) as error:
            raise StudyError(
                f"The parameters cell of {self.path.name} may give its parameters plain values only."
            ) from error


def _all_in(module: ModuleType) -> list[Exhibit]:
    return [value for value in vars(module).values() if isinstance(value, Exhibit)]


NOTEBOOKS = (
    Notebook(
        "01_noise_annotation",
        "Find the clean and the noisy training pairs",
        _all_in(noise),
        parameters={"clean_threshold": "selection.clean", "noisy_threshold": "selection.noisy"},
    ),
    Notebook(
        "02_expert_training",
        "Train the expert and the anti-expert",
        _all_in(experts),
        ("01",),
        {"learning_rate": "training.learning_rate", "epochs": "training.epochs"},
    ),
    Notebook("03_alpha_sweep", "Merge, choose alpha, test", _all_in(sweep), ("01", "02"), {"alphas": "sweep.alphas"}),
    Notebook(
        "04_summac_detector",
        "Build the detectors and let them judge",
        _all_in(summac),
        ("01", "02", "03"),
        {"nli_model": "summac.nli_model"},
        about_detectors=True,
    ),
    Notebook(
        "05_human_evaluation",
        "Prepare and analyse a blind comparison",
        _all_in(ratings),
        ("01", "02", "03"),
        {"articles": "ratings.articles", "raters": "ratings.raters", "ratings_dir": None, "packet_seed": None},
    ),
    Notebook(
        "06_baselines_and_ablations",
        "Test CaPE against rivals and controls",
        [*_all_in(ablations), sweep.cape_table_2],
        ("01", "02", "03"),
        {"parts": None},
    ),
    Notebook(
        "07_detector_benchmark",
        "Measure the detectors",
        _all_in(benchmark),
        parameters={"parts": None},
        about_detectors=True,
    ),
    Notebook("08_findings", "Give a verdict on every claim", _all_in(findings), about_detectors=True),
    Notebook(
        "09_chat_models",
        "CaPE for a chat model, with no references",
        _all_in(chat),
        parameters={"parts": None},
        reference_free=True,
    ),
)
EXHIBITS = {exhibit.name: exhibit for notebook in NOTEBOOKS for exhibit in notebook.exhibits}


def find_notebook(name: str) -> Notebook:
    """By number (`3` or `03`) or by name."""
    for notebook in NOTEBOOKS:
        if name.zfill(2) == notebook.number or Path(name).stem == notebook.name:
            return notebook
    raise StudyError(
        f"Unknown notebook {name!r}. Use {', '.join(notebook.name for notebook in NOTEBOOKS)}, or a number."
    )


def duration(minutes: float) -> str:
    if minutes < 1:
        return "under a minute"
    return f"about {minutes:.0f} min" if minutes < 120 else f"about {minutes / 60:.0f} h"
