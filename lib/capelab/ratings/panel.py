"""The rating panel for JupyterLab. Its only memory is the rater's file, so a reload or a crash loses nothing."""

from __future__ import annotations

import base64
import html
import math
import re
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from capelab.common.errors import StudyError
from capelab.ratings.sheet import QUESTION, Sheet, read_sheet, write_sheet

if TYPE_CHECKING:
    import ipywidgets

_BUTTONS = {"A": "A is more faithful", "tie": "Tie", "B": "B is more faithful"}
_DOUBLE_CLICK_SECONDS = 0.6
# The article is low enough for the buttons to fit on a laptop's screen. A kernel that has gone cannot say so itself,
# so the warning follows JupyterLab's own signs of it.
_STYLE = """<style>
.rating .passage {white-space: pre-wrap; overflow-wrap: anywhere; line-height: 1.45; padding: .6em;
  border: 1px solid #8888; min-height: 4.5em}
.rating .article {height: min(20em, 32vh); overflow-y: auto}
.rating .stalled {visibility: hidden; position: absolute; inset: 0; margin: 0;
  background: var(--jp-layout-color1, white)}
.jp-NotebookPanel:has([data-status=unknown], [data-status=connecting], [data-status=disconnected]) .rating .stalled,
.rating.jupyter-widgets-disconnected .stalled {visibility: visible; transition: visibility 0s 3s}
</style>"""
_ALERT = '<b style="color:#d55e00">{}</b>'
_STALLED = "Nothing is being saved. To go on, choose Run > Restart Kernel and Run All Cells."


def rating_panel(sheets: Path | str, folder: Path | str) -> ipywidgets.VBox:
    """A panel for one handed-out sheet, or for a folder of them, from which the rater then picks theirs.

    Every answer is saved at once to `folder/<rater>.<packet>.csv`, and nothing is written before the first.
    Given several sheets, the panel holds no article text until one is picked.
    """
    source = Path(sheets).expanduser()
    if not source.exists():
        raise StudyError(f"{source} does not exist. Give a handed-out sheet, or the folder of them.")
    return _Panel(_sheets_in(source) if source.is_dir() else [source], Path(folder).expanduser()).box


def rating_page(sheet: Path | str | None = None) -> ipywidgets.VBox:
    """The panel for the sheet in the current folder, or for the one that is named. It saves in the current folder."""
    return rating_panel(sheet or Path.cwd(), Path.cwd())


def _sheets_in(folder: Path) -> list[Path]:
    """A file for each sheet. The file of saved answers is the same sheet, and stands in only if it is alone."""
    found: dict[tuple[str, str], Path] = {}
    problems = []
    for path in sorted(folder.glob("[!.~]*")):
        try:
            sheet = read_sheet(path)
        except StudyError as error:
            problems += [str(error)] if path.is_file() and path.suffix != ".ipynb" else []
            continue
        if (sheet.packet, sheet.rater) not in found or path.name != _answers_name(sheet):
            found[sheet.packet, sheet.rater] = path
    if not found:
        advice = f"There is no sheet in {folder}. Put the file that you were sent there, and run this cell again."
        raise StudyError(" ".join([advice, *problems[:3]]))
    return list(found.values())


def _answers_name(sheet: Sheet) -> str:
    rater, packet = (re.sub(r"[^\w-]", "_", name) for name in (sheet.rater, sheet.packet))
    return f"{rater}.{packet}.csv"


class _Panel:
    def __init__(self, paths: list[Path], folder: Path) -> None:
        import ipywidgets as widgets

        self.folder = folder
        self.sheet = Sheet("", "", ())
        self.position = 0  # one past the last question is the closing page
        self.answered_at = -math.inf

        self.picker = widgets.Dropdown(options=[(p.stem, p) for p in paths], value=None, description="Your sheet")
        self.progress = widgets.IntProgress()
        self.count = widgets.Label(tabbable=True)
        self.page = widgets.HTML("Pick your sheet to begin.")
        self.message = widgets.HTML()
        self.answers = {answer: widgets.Button(description=label) for answer, label in _BUTTONS.items()}
        self.back = widgets.Button(description="Back")
        self.forward = widgets.Button(description="Next")
        buttons = [*self.answers.values(), self.back, self.forward]
        for button in buttons:
            button.disabled = True
        self.back.layout.margin = "2px 2px 2px auto"
        top = widgets.HBox([self.picker, self.progress, self.count])
        stalled = widgets.HTML(_STYLE + _ALERT.format(_STALLED)).add_class("stalled")
        rows = [top, self.page, widgets.HBox([*buttons, stalled]), self.message]
        self.box = widgets.VBox(rows, layout={"max_width": "70em"}).add_class("rating")

        self.picker.observe(partial(self._handle, self._open), "value")
        self.back.on_click(partial(self._handle, partial(self._move, -1)))
        self.forward.on_click(partial(self._handle, partial(self._move, 1)))
        for answer, button in self.answers.items():
            button.on_click(partial(self._handle, partial(self._answer, answer)))
        if len(paths) == 1:
            self.picker.value = paths[0]

    def _handle(self, action: Callable[[], None], _event: object) -> None:
        """Show a failure in the panel: JupyterLab would hide it in its log, and the rater would carry on."""
        self.message.value = ""
        try:
            action()
        except (StudyError, OSError) as error:
            self.message.value = _ALERT.format(f"Nothing was saved. {html.escape(str(error))}")
        self._draw()
        self.count.focus()  # this scrolls to the top; and on a button, Space would answer the next article too

    def _open(self) -> None:
        self.sheet, self.position = Sheet("", "", ()), 0
        self.sheet = self._with_saved_answers(read_sheet(self.picker.value))
        self.position = self._first_unanswered()

    def _move(self, step: int) -> None:
        self.position = min(max(self.position + step, 0), len(self.sheet.questions))

    def _answer(self, answer: str) -> None:
        # The second half of a double click would answer an article that the rater has not seen.
        if self.position == len(self.sheet.questions) or time.monotonic() - self.answered_at < _DOUBLE_CLICK_SECONDS:
            return
        sheet = self._with_saved_answers(self.sheet)  # the same rater may have a second tab open
        questions = list(sheet.questions)
        questions[self.position] = replace(questions[self.position], answer=answer)
        sheet = replace(sheet, questions=tuple(questions))
        write_sheet(sheet, self._file(sheet))
        self.sheet = sheet
        self.answered_at = time.monotonic()
        self.position = self.position + 1 if self.position + 1 < len(questions) else self._first_unanswered()

    def _file(self, sheet: Sheet) -> Path:
        return self.folder / _answers_name(sheet)

    def _with_saved_answers(self, sheet: Sheet) -> Sheet:
        path = self._file(sheet)
        if not path.exists():
            return sheet
        saved = read_sheet(path)
        answers = saved.answers
        if (saved.packet, saved.rater) != (sheet.packet, sheet.rater) or answers.keys() - {
            question.item for question in sheet.questions
        }:
            raise StudyError(f"{path.name} holds the answers to another sheet. Rename that file.")
        return replace(
            sheet, questions=tuple(replace(q, answer=answers.get(q.item, q.answer)) for q in sheet.questions)
        )

    def _first_unanswered(self) -> int:
        questions = self.sheet.questions
        return next((at for at, question in enumerate(questions) if not question.answer), len(questions))

    def _draw(self) -> None:
        total, done = len(self.sheet.questions), len(self.sheet.answers)
        question = self.sheet.questions[self.position] if self.position < total else None
        self.progress.max, self.progress.value = max(total, 1), done
        self.count.value = f"{done} of {total} rated"
        for answer, button in self.answers.items():
            button.disabled = question is None
            button.button_style = "info" if question and question.answer == answer else ""
        self.back.disabled = self.position == 0
        self.forward.disabled = question is None or not question.answer
        if question:
            self.page.value = (
                _passage(f"Article {self.position + 1} of {total}", question.article, "article")
                + '<div style="display:grid;grid-template-columns:1fr 1fr;gap:1em">'
                + _passage("Summary A", question.summary_a)
                + _passage("Summary B", question.summary_b)
                + f"</div>{QUESTION}"
            )
        elif total:
            self.page.value = _closing(self._file(self.sheet) if self._file(self.sheet).exists() else self.picker.value)
        else:
            self.page.value = ""


def _passage(title: str, text: str, kind: str = "") -> str:
    """The outer classes stop Jupyter from typesetting whatever stands between two dollar signs."""
    box = f'<div class="passage {kind}">{html.escape(text)}</div>'
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{title}</b>{box}</div>'


def _closing(path: Path) -> str:
    """The link holds the file itself, so it works wherever the server runs."""
    address = f"data:application/octet-stream;base64,{base64.b64encode(path.read_bytes()).decode()}"
    link = f'<a download="{html.escape(path.name)}" href="{address}"><u>Download it</u></a>'
    return f"All done, thank you. Hand in this file:<br><code>{html.escape(str(path.absolute()))}</code><br>{link}"
