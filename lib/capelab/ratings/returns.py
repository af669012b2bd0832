"""Reading a folder of returned sheets, and unblinding their answers with the packet's key."""

from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import pandas as pd

from capelab.common.errors import StudyError
from capelab.ratings.packet import Packet, key_path, open_packet
from capelab.ratings.sheet import NotASheet, Sheet, read_sheet

_SAME_TIME = 2.0  # seconds; files that were copied or unpacked together say nothing about which is the later


def returned_packet(folder: Path | str, latest: Packet) -> Packet:
    """The packet that the answered sheets in `folder` belong to: `latest`, unless only others have any."""
    folder = Path(folder)
    sheets, _ = _returned(folder)
    keys = {key.stem for key in (folder / "keys").glob("*.json")}
    named = Counter(sheet.packet for sheet in sheets.values() if sheet.packet in keys)
    if not named or latest.fingerprint in named:
        return latest
    return open_packet(key_path(folder, named.most_common(1)[0][0]))


def read_ratings(folder: Path | str, packet: Packet) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read the files directly inside `folder`, and return the ratings and the notes.

    Ratings have the columns id, rater and value: 1 where CaPE's summary was preferred, -1 the base's, 0 for a tie.
    Notes (file, note) name each file that was left out or that repeats a rater. A damaged sheet is an error.
    """
    folder = Path(folder)
    if folder.is_file():
        raise StudyError(f"{folder} is a file. Give the folder that holds the returned sheets.")
    shown = packet.articles[~packet.articles["identical"]]
    key = {row["item"]: row for row in shown.to_dict("records")}
    returned, notes = _returned(folder)
    by_rater: dict[str, dict[str, Sheet]] = defaultdict(dict)
    for name, sheet in returned.items():
        if sheet.packet != packet.fingerprint:
            notes.append((name, f"Left out: it is from packet {sheet.packet}, not {packet.fingerprint}."))
        elif strange := [question for question in sheet.questions if question.answer and question.item not in key]:
            raise StudyError(
                f"{name}, row {strange[0].row}: packet {sheet.packet} has no item {strange[0].item[:40]!r}. "
                "Copy the item from the sheet as handed out."
            )
        else:
            by_rater[sheet.rater][name] = sheet
    rows = []
    for rater, sheets in sorted(by_rater.items()):
        answers, remarks = _reconcile(rater, sheets, folder)
        notes += remarks
        for item, answer in sorted(answers.items()):
            value = 0 if answer == "tie" else 1 if answer == key[item]["cape_side"] else -1
            rows.append((key[item]["id"], rater, value))
    ratings = pd.DataFrame(rows, columns=["id", "rater", "value"]).astype({"value": int})
    return ratings, pd.DataFrame(sorted(notes), columns=["file", "note"])


def _returned(folder: Path) -> tuple[dict[str, Sheet], list[tuple[str, str]]]:
    """The answered sheets, by file name, and a note for every other file."""
    sheets, notes = {}, []
    for path in sorted(folder.glob("[!.]*")):
        if not path.is_file() or path.name.startswith(("~$", "README.md")):  # ~$ starts Excel's lock file
            continue
        try:
            if (sheet := read_sheet(path)).answers:
                sheets[path.name] = sheet
            else:
                notes.append((path.name, "Left out: its answer column is empty."))
        except NotASheet as error:
            notes.append((path.name, f"Left out: {str(error).removeprefix(f'{path.name}: ')}"))
    return sheets, notes


def _reconcile(rater: str, sheets: dict[str, Sheet], folder: Path) -> tuple[dict[str, str], list[tuple[str, str]]]:
    """One rater's answers. Several files are merged, and always named. Where they differ, the later one counts."""
    saved = {name: (folder / name).stat().st_mtime for name in sheets}
    given: dict[str, list[tuple[str, str]]] = defaultdict(list)  # by item: each file and its answer, in order of time
    for name in sorted(sheets, key=saved.__getitem__):
        for item, answer in sheets[name].answers.items():
            given[item].append((name, answer))
    answers = {item: votes[-1][1] for item, votes in given.items()}
    if len(sheets) == 1:
        return answers, []

    changes = [
        (item, old[0], new[0]) for item in sorted(given) for old, new in pairwise(given[item]) if old[1] != new[1]
    ]
    disputed = ", ".join(dict.fromkeys(item for item, _, _ in changes))
    note = f"Duplicate rater: {rater} is in {' and '.join(sheets)}. "
    two_people = "if two people rated, give one another name in the rater column."
    if not changes:
        note += "They agree, and each answer counts once."
    elif all(saved[new] - saved[old] > _SAME_TIME for _, old, new in changes):
        later = " and ".join(dict.fromkeys(given[item][-1][0] for item, _, _ in changes))
        note += f"They differ on {disputed}. The later file, {later}, counts as a correction, by its date here. "
        note += f"If that is wrong, remove it; {two_people}"
    else:
        answers = {}
        note += (
            f"Left out, as they differ on {disputed}. Neither is clearly later. Remove the older file or, {two_people}"
        )
    return answers, [(name, note) for name in sheets]
