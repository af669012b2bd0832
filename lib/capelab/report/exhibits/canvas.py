"""What all the figures share: one colour-blind-safe style, panels, a legend and a caption."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from capelab.common.files import replacing

# From Okabe and Ito's palette.
BLUE, ORANGE, GREEN, PINK, GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#7f7f7f"
PALE = "#bbbbbb"
PALETTE = [BLUE, ORANGE, GREEN, PINK, "#e69f00", "#56b4e9", "#000000"]
MARKERS = "osD^vP<X"  # one more than the colours, so that no two systems look alike
_REAL_TEXT: dict[Any, Any] = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "capelab"}
_STAMPS = {".png": "Software", ".pdf": "CreationDate", ".svg": "Date"}  # left out, so equal figures give equal files


def panels(count: int, columns: int, width: float, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    """A figure of `count` panels, `columns` to a row. The width is the whole figure's, and the height one row's."""
    import seaborn as sns

    own = {"text.parse_math": False, "grid.color": "#e8e8e8"}
    sns.set_theme(style="whitegrid", palette=PALETTE, font="DejaVu Sans", font_scale=0.9, rc=own)
    rows = math.ceil(count / columns)
    figure = Figure((width, height * rows), layout="constrained")  # not pyplot's, which a notebook would show again
    FigureCanvasAgg(figure)
    axes = list(figure.subplots(rows, min(count, columns), squeeze=False, **options).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def shared_legend(figure: Figure, axes: Sequence[Any]) -> None:
    """One legend above the panels, for every line and marker that has a label."""
    legend = {label: handle for axis in axes for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)}
    if legend:
        figure.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=min(4, len(legend)))


def save(figure: Figure, caption: str, paths: Sequence[Path]) -> None:
    """Save it to each path in turn. Only a PNG, which must come last, has the caption written under it."""
    for path in paths:
        if path.suffix == ".png":
            lines = textwrap.fill(caption, int(16 * figure.get_figwidth()))
            figure.text(0.005, -0.015, lines, ha="left", va="top", fontsize=8, color="#555555")
        with rc_context(_REAL_TEXT), replacing(path) as scratch:
            figure.savefig(scratch, dpi=110, bbox_inches="tight", metadata={_STAMPS[path.suffix]: None})
