"""Reading a folder of returned sheets, and unblinding their answers with the packet's key."""

import re
from collections import Counter, defaultdict
from itertools import chain, product
from pathlib import Path

import pandas as pd

from capelab.common.errors import StudyError
from capelab.ratings.packet import Packet, key_path, open_packet
from capelab.ratings.sheet import NotASheet, Sheet, read_sheet

# Hidden files, Excel's lock files, and what the folder itself comes with.
_PASSED_OVER = re.compile(r"(?:^|/)(?:\.|~\$)|^README\.md|^keys/.*\.json$")


def returned_packet(folder: Path | str, latest: Packet) -> Packet:
    """The packet that the answered sheets in `folder` belong to: `latest`, unless only others have any."""
    folder = Path(folder).expanduser()
    sheets, _ = _returned(folder)
    keys = {key.stem for key in (folder / "keys").glob("*.json")}
    named = Counter(sheet.packet for sheet in sheets.values() if sheet.packet in keys)
    if not named or latest.fingerprint in named:
        return latest
    return open_packet(key_path(folder, named.most_common(1)[0][0]))


def read_ratings(folder: Path | str, packet: Packet) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read the files directly inside `folder`, and return the ratings and the notes.

    Ratings have the columns id, rater and value: 1 where CaPE's summary was preferred, -1 the base's, 0 for a tie.
    Notes (file, note) name the files and the answers that are missing or left out. A damaged sheet is an error.
    """
    folder = Path(folder).expanduser()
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
        answers, remarks = _reconcile(rater, sheets, {item for item in key if rater in key[item]["raters"]})
        notes += product(sheets, [" ".join(remarks)] if remarks else [])
        for item, answer in sorted(answers.items()):
            value = 0 if answer == "tie" else 1 if answer == key[item]["cape_side"] else -1
            rows.append((key[item]["id"], rater, value))
    ratings = pd.DataFrame(rows, columns=["id", "rater", "value"]).astype({"value": int})
    return ratings, pd.DataFrame(sorted(notes), columns=["file", "note"])


def _returned(folder: Path) -> tuple[dict[str, Sheet], list[tuple[str, str]]]:
    """The answered sheets, by file name, and a note for every other file."""
    if not folder.is_dir():
        raise StudyError(f"There is no folder {folder}. Give the one that holds the returned sheets.")
    sheets, notes = {}, []
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if not path.is_file() or _PASSED_OVER.search(name):
            continue
        if path.parent != folder:
            if not (name.startswith("handouts/") and _is_as_handed_out(path)):
                notes.append((name, "Left out: it is in a subfolder. To count it, move it up to the ratings folder."))
            continue
        try:
            if (sheet := read_sheet(path)).answers:
                sheets[name] = sheet
            else:
                notes.append((name, f"Left out: its answer column is empty. {sheet.unread}".strip()))
        except NotASheet as error:
            notes.append((name, f"Left out: {str(error).removeprefix(f'{name}: ')}"))
    return sheets, notes


def _is_as_handed_out(path: Path) -> bool:
    try:
        return not read_sheet(path).answers
    except StudyError:
        return False


def _reconcile(rater: str, sheets: dict[str, Sheet], assigned: set[str]) -> tuple[dict[str, str], list[str]]:
    """The answers on which one rater's files agree, and sentences on whatever is repeated, disputed or missing."""
    given: dict[str, set[str]] = {item: set() for item in assigned}
    for question in chain.from_iterable(sheet.questions for sheet in sheets.values()):
        given.setdefault(question.item, set()).update({question.answer} - {""})
    disputed = ", ".join(item for item in sorted(given) if len(given[item]) > 1)
    missing = ", ".join(item for item in sorted(given) if not given[item])
    remarks = [f"Duplicate rater: {rater} is in {' and '.join(sheets)}."] if len(sheets) > 1 else []
    if disputed:
        remarks.append(
            f"They differ on {disputed}, so those answers do not count. If one file corrects the other, remove the "
            "wrong answers. If two people rated, give one another name in the rater column."
        )
    elif remarks:
        remarks.append("They agree, and each answer counts once.")
    if missing:
        remarks.append(f"The answer column has nothing for {missing}. Look whether the answers stand elsewhere.")
    remarks += [sheet.unread for sheet in sheets.values() if sheet.unread]
    return {item: answers.pop() for item, answers in given.items() if len(answers) == 1}, remarks
