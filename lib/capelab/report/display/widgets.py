"""Two things to play with in JupyterLab. Each has a static twin, for readers of a saved notebook."""

from textwrap import shorten
from typing import Any

import pandas as pd

from capelab.common.errors import StudyError
from capelab.detectors.base import Detector
from capelab.metrics.measures import Measures
from capelab.report.display.highlight import mark, texts
from capelab.report.display.verdicts import judgement_html
from capelab.report.evidence.comparisons import most_changed


def alpha_slider(swept: pd.DataFrame, measure: Measures) -> Any:
    """A list of the 50 articles that change most in a sweep, and a slider. `swept` has the base, and documents."""
    import ipywidgets

    articles = most_changed(swept)[:50]
    rows = swept[swept["id"].isin(articles)].fillna({"alpha": 0})
    summaries = rows.pivot(index="id", columns="alpha", values="summary")
    documents = dict(zip(rows["id"], rows["document"], strict=True))
    openings = [(f"{place}. {shorten(documents[name], 70)}", name) for place, name in enumerate(articles, 1)]
    article = ipywidgets.Dropdown(options=openings, description="Article", layout={"width": "auto"})
    alpha = ipywidgets.SelectionSlider(options=[(f"{value:g}", value) for value in summaries.columns], description="α")
    shown = ipywidgets.HTML()

    def redraw(_: Any = None) -> None:
        summary, document = summaries.at[article.value, alpha.value], documents[article.value]
        marks = [*measure.entity_support([summary], [document]), ([], [])]
        shown.value = texts({f"α = {alpha.value:g}": summary, "Article": document}, marks).data

    article.observe(redraw, "value")
    alpha.observe(redraw, "value")
    redraw()
    return ipywidgets.VBox([article, alpha, shown])


def verdict_table(detector: Detector, document: str, summary: str) -> Any:
    """The summary's verdict, and each of its sentences with its own verdict, its marked words and its evidence."""
    from IPython.display import HTML

    return HTML(judgement_html(detector.judge([(document, summary)])[0], detector.threshold))


def paste_box(detector: Detector, document: str, summary: str) -> Any:
    """Two boxes to paste into, and a button that shows `verdict_table`. An edit clears the verdict."""
    import ipywidgets

    boxes = [
        ipywidgets.Textarea(text, description=name, rows=rows, layout={"width": "98%"})
        for name, text, rows in (("Article", document, 7), ("Summary", summary, 3))
    ]
    button, shown = ipywidgets.Button(description="Judge", button_style="primary"), ipywidgets.HTML()

    def judge(_: Any) -> None:
        shown.value = "Reading…"
        try:
            shown.value = verdict_table(detector, *(box.value for box in boxes)).data
        except StudyError as error:
            shown.value = mark(str(error))

    def clear(_: Any) -> None:
        shown.value = ""

    button.on_click(judge)
    for box in boxes:
        box.observe(clear, "value")
    return ipywidgets.VBox([*boxes, button, shown])
