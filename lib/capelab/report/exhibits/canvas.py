"""What all the figures share: one colour-blind-safe style, panels, direct labels and a caption."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from capelab.common.files import replacing

# From Okabe and Ito's palette.
BLUE, ORANGE, GREEN, PINK, GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#7f7f7f"
PALE = "#bbbbbb"
PALETTE = [BLUE, ORANGE, GREEN, PINK, "#e69f00", "#56b4e9", "#000000"]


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


def error_bars(rows: pd.DataFrame, value: str, low: str, high: str) -> np.ndarray:
    return np.array([rows[value] - rows[low], rows[high] - rows[value]], dtype=float).clip(0)


def shared_legend(figure: Figure, axes: Sequence[Any]) -> None:
    legend = {label: handle for axis in axes for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)}
    figure.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=min(4, len(legend)))


def label_points(axis: Any, points: Sequence[tuple[float, float, str, str]]) -> None:
    """Write each (x, y, text, colour) at the nearest place that covers no point or label. The layout must be final."""
    spots = axis.transData.transform([point[:2] for point in points]) if points else []
    taken = [Bbox.from_bounds(x - 5, y - 5, 10, 10) for x, y in spots]
    crowding = [sum(math.dist(spot, other) < 45 for other in spots) for spot in spots]
    for position in np.argsort(crowding, kind="stable")[::-1]:
        x, y, text, colour = points[position]
        label = axis.annotate(text, (x, y), (0, 0), textcoords="offset points", color=colour, size=8.5, va="center")
        label.set_in_layout(False)
        distance = _move_clear(label, taken, axis.bbox, spots, position)
        taken.append(label.get_window_extent().padded(1))
        if distance > 8:
            line = {"arrowstyle": "-", "color": colour, "linewidth": 0.6, "shrinkA": 0, "shrinkB": 3}
            axis.annotate("", (x, y), label.xyann, textcoords="offset points", arrowprops=line).set_in_layout(False)


def _move_clear(label: Any, taken: list[Bbox], frame: Bbox, spots: Any, own: int) -> int:
    """Try ever more distant places, of those that are nearer to the label's own point than to any other."""
    for distance in (7, 14, 22, 32, 44, 60):
        for angle in np.radians([0, 180, 40, -40, 140, -140, 75, -75, 105, -105]):
            label.xyann = (distance * math.cos(angle), distance * math.sin(angle))
            label.set_horizontalalignment("left" if math.cos(angle) > 0 else "right")
            box = label.get_window_extent()
            is_own = np.linalg.norm(spots - spots[own] - label.xyann, axis=1).argmin() == own
            if is_own and frame.contains(*box.p0) and frame.contains(*box.p1) and not box.count_overlaps(taken):
                return distance
    return distance


def save(figure: Figure, caption: str, path: Path) -> None:
    """Write where the figure comes from underneath it, and save it."""
    lines = textwrap.fill(caption, int(16 * figure.get_figwidth()))
    figure.text(0.005, -0.015, lines, ha="left", va="top", fontsize=8, color="#555555")
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110, bbox_inches="tight", metadata={"Software": None})
