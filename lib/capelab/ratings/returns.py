"""Reading a folder of returned sheets, and unblinding their answers with the packet's key."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from capelab.common.errors import StudyError
from capelab.ratings.sheet import SUFFIXES, Sheet, read_sheet

if TYPE_CHECKING:
    import pandas as pd

    from capelab.ratings.packet import Packet


def read_ratings(folder: Path | str, packet: Packet) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read the files directly inside `folder`, and return the ratings and the notes.

    Ratings have the columns id, rater and value: 1 where CaPE's summary was preferred, -1 the base's, 0 for a tie.
    Notes (file, note) name each file that was left out or that repeats a rater. A damaged sheet is an error.
    """
    import pandas as pd

    folder = Path(folder)
    if folder.is_file():
        raise StudyError(f"{folder} is a file. Give the folder that holds the returned sheets.")
    shown = packet.articles[~packet.articles["identical"]]
    key = {row["item"]: row for row in shown.to_dict("records")}
    by_rater, notes = _collect(folder, packet.fingerprint, set(key))
    rows = []
    for rater, sheets in sorted(by_rater.items()):
        answers, remarks = _reconcile(rater, sheets)
        notes += remarks
        for item, answer in sorted(answers.items()):
            value = 0 if answer == "tie" else 1 if answer == key[item]["cape_side"] else -1
            rows.append((key[item]["id"], rater, value))
    ratings = pd.DataFrame(rows, columns=["id", "rater", "value"]).astype({"value": int})
    return ratings, pd.DataFrame(sorted(notes), columns=["file", "note"])


def _collect(
    folder: Path, fingerprint: str, items: set[str]
) -> tuple[dict[str, dict[str, Sheet]], list[tuple[str, str]]]:
    """This packet's answered sheets, by rater and file name, and a note for every other file."""
    by_rater: dict[str, dict[str, Sheet]] = defaultdict(dict)
    notes = []
    for path in sorted(folder.glob("*")):
        if path.is_dir() or path.name.startswith((".", "~$")) or path.name == "README.md":  # ~$: Excel's lock file
            continue
        if path.suffix.lower() not in SUFFIXES:
            notes.append((path.name, 'Left out: not CSV or .xlsx. If it is a sheet, save it as "CSV UTF-8".'))
            continue
        sheet = read_sheet(path)
        if sheet.packet != fingerprint:
            notes.append((path.name, f"Left out: it is from packet {sheet.packet}, not {fingerprint}."))
            continue
        for question in sheet.questions:
            if question.answer and question.item not in items:
                raise StudyError(
                    f"{path.name}, row {question.row}: packet {fingerprint} has no item {question.item[:40]!r}. "
                    "Copy the item from the sheet as handed out."
                )
        if sheet.answers:
            by_rater[sheet.rater][path.name] = sheet
        else:
            notes.append((path.name, "Left out: its answer column is empty."))
    return by_rater, notes


def _reconcile(rater: str, sheets: dict[str, Sheet]) -> tuple[dict[str, str], list[tuple[str, str]]]:
    """One rater's answers. Several files are merged unless they contradict each other, and are always named."""
    answers: dict[str, str] = {}
    disputed = set()
    for sheet in sheets.values():
        disputed |= {item for item, answer in sheet.answers.items() if answers.setdefault(item, answer) != answer}
    if len(sheets) == 1:
        return answers, []
    note = f"Duplicate rater: {rater} is in {' and '.join(sheets)}. "
    if disputed:
        answers = {}
        note += (
            f"Left out, as they differ on {', '.join(sorted(disputed))}. "
            "Remove the older file or, if two people rated, give one another name in the rater column."
        )
    else:
        note += "They agree, and each answer counts once."
    return answers, [(name, note) for name in sheets]
