"""Showing a drawn exhibit in a notebook."""

from pathlib import Path

import pandas as pd

from capelab.common import places
from capelab.report.course import EXHIBITS, NOTEBOOKS, READINGS, Notebook
from capelab.report.display.highlight import say
from capelab.report.evidence.draws import first_draw
from capelab.report.names import METRIC_NAMES, in_any_version, system_label

RECORDED = "xsum-cpu"  # the committed study that the notebooks show beside their own
RECORDED_CHAT = "chat-cpu"  # the same, for notebook 09
RECORDED_START = "xsum-bart"  # the same, for the exhibits that need a start which has never seen XSum
RECORDED_LARGER = "xsum-scale"  # the same, for the best result and the example summaries


def _notebook(name: str) -> Notebook:
    return next(notebook for notebook in NOTEBOOKS if EXHIBITS[name] in notebook.exhibits)


def recorded_folder(name: str) -> Path:
    if name in ("cape_table_9", "cape_table_10", "cape_table_11", "best_result"):
        return places.FIGURES / RECORDED_LARGER
    if name in ("cape_table_1", "cape_figure_3"):
        return places.FIGURES / RECORDED_START
    return places.FIGURES / (RECORDED_CHAT if _notebook(name).reference_free else RECORDED)


def in_words(table: pd.DataFrame, metrics: list[str]) -> str:
    """A list that says, for each metric, which systems clearly change it. Of a sweep it takes the largest alpha."""
    rows = (first_draw(table) if "variant" in table else table.assign(variant="")).dropna(subset="change")
    rows = rows[rows["alpha"].isna() | (rows["alpha"] == rows.groupby(["system", "variant"])["alpha"].transform("max"))]
    lines = []
    for metric in in_any_version(metrics, set(rows["metric"])):
        groups: dict[str, list[str]] = {"Clearly up": [], "Clearly down": [], "No clear change": []}
        for row in rows[rows["metric"] == metric].to_dict("records"):
            way = "Clearly up" if row["change_low"] > 0 else "Clearly down" if row["change_high"] < 0 else None
            against = f", against {row['against']}" if "against" in row else ""
            label = system_label(row["system"], row["alpha"], row["variant"]) + against
            groups[way or "No clear change"].append(f"{label} ({row['change']:+z.1f})")
        sentences = [f"*{way}:* {'; '.join(systems)}." for way, systems in groups.items() if systems]
        lines.append(f"- **{METRIC_NAMES[metric]}.** {' '.join(sentences)}")
    return "\n".join(lines)


def show(name: str, folder: Path) -> None:
    from IPython.display import Image, display

    if title := EXHIBITS[name].title:
        say(f"**{title}**")
    if view := EXHIBITS[name].view:
        display(view(EXHIBITS[name].read(folder).drop(columns="profile")))
    if (picture := folder / f"{name}.png").is_file():
        display(Image(picture.read_bytes(), alt=f"The figure {name.replace('_', ' ')}."))
    if name in READINGS and (reading := in_words(EXHIBITS[name].read(folder), READINGS[name])):
        say(f"**What it shows.**\n\n{reading}")


def show_recorded(*names: str) -> None:
    """Show exhibits of a committed study on XSum, each under a line that labels it."""
    for name in names:
        folder = recorded_folder(name)
        command = f"`./run_all.sh --profile {folder.name} --data DIR --only {_notebook(name).number}`"
        if files := EXHIBITS[name].files(folder):
            say(f"**Recorded**, not computed here: `figures/{folder.name}/{files[0].name}`. {command} regenerates it.")
            show(name, folder)
        else:
            say(f"**Not recorded.** Neither this study nor `{folder.name}` has results for `{name}`.")
