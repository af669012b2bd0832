"""CaPE and SummaC, as a study that can be rerun.

The names here are the package's public interface, with the `capelab` command. Its modules serve the notebooks.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from capelab.common.errors import StudyError

if TYPE_CHECKING:
    from capelab.checking.page import Report
    from capelab.detectors.base import Detector
    from capelab.study.core import Study

__all__ = ["StudyError", "judge", "load_detector", "merge", "open_study"]


def open_study(
    profile: str | Path = "quick",
    data_dir: str | Path | None = None,
    out_dir: str | Path | None = None,
    cache_dir: str | Path | None = None,
    overrides: Any = None,
    notebook: str | None = None,
    **parameters: Any,
) -> Study:
    """The study of a built-in profile or a YAML file. Nothing is downloaded or trained until it is needed.

    The folders are those of `capelab run`'s --data, --out and --cache, and `overrides` change settings, as in
    "seed=1 corpus.test=100". A numbered notebook also gives its number, and its own parameters.
    """
    from capelab.study.opening import study_for

    return study_for(notebook, parameters, profile, overrides, data_dir, out_dir, cache_dir)


def judge(pairs: Any, detector: str = "cover", threshold: float | None = None, **options: Any) -> Report:
    """Each (document, summary) pair's verdict, with its sentences, their words at fault and their evidence."""
    from capelab.checking.page import Report

    loaded = load_detector(detector, **options)
    return Report(loaded.judge(pairs, threshold), detector, loaded.checked_threshold(threshold))


def load_detector(name: str = "cover", **options: Any) -> Detector:
    """A detector whose `score(pairs)` gives each (document, summary) pair a number; higher means more consistent."""
    from capelab.detectors.registry import build_detector

    return build_detector(name, options)


def merge(
    base: str | Path,
    expert: str | Path,
    anti: str | Path,
    alpha: float,
    out: str | Path,
    *,
    full: bool = False,
    keep_dtype: bool = False,
) -> float | None:
    """Write base + alpha x (expert - anti) to the new folder `out`. Each model is a folder or a name on the Hub.

    Two adapters give an adapter, unless `full` or `keep_dtype` asks for a checkpoint. With `keep_dtype`, this returns
    the size of the rounding errors as a share of the size of the contrast.
    """
    from capelab.cape.merging import Form, Merged
    from capelab.models.adapters import tuned_from, with_its_adapter
    from capelab.models.checkpoint import locate
    from capelab.report.display.card import model_card
    from capelab.report.typesetting import as_markdown

    better, worse = (locate(name, hashed=False) for name in (expert, anti))
    if better.folder.samefile(worse.folder):
        raise StudyError("The expert and the anti-expert are the same model, so the merge would be the base.")
    form: Form = "base's dtype" if keep_dtype else "fp32" if full else "smallest"
    only_adapters = better.is_adapter and worse.is_adapter and form == "smallest"
    start = with_its_adapter(base, hashed=False, weights=not only_adapters)
    experts = [tuned_from(start.origin, each) for each in (better, worse)]
    details = (
        as_markdown(f"Expert: {expert}. Anti-expert: {anti}.") + " The effect of this merge has not been measured."
    )
    card = model_card(str(base), alpha, details)
    return Merged(start, experts[0], experts[1], alpha).save(Path(out), card, form=form)
