"""A packet: a blinded sample of summary pairs, shared out among raters, and the key that unblinds it."""

import hashlib
import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.common.errors import StudyError
from capelab.common.files import replacing
from capelab.ratings.sheet import Question, Sheet, write_sheet

KEY_FORMAT = 1
_COLUMNS = ["id", "document", "base", "cape"]
_ENTRY = ["id", "item", "cape_side", "raters"]
_PRIVATE = 2**52  # a random seed is at least this, and nobody types one so large

Entry = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Packet:
    """An exported packet.

    `handout` is the folder for the raters, and `key` the file that they must not see. `articles` has a row for each
    sampled article: id, identical, item, cape_side ("A" or "B") and raters. The last three are empty where the two
    summaries are identical.
    """

    fingerprint: str
    handout: Path
    key: Path
    articles: pd.DataFrame = field(repr=False)

    def is_made_from(self, pairs: pd.DataFrame) -> bool:
        """Whether its raters saw these very texts."""
        texts, entries = _texts(pairs), _read_key(self.key)["articles"]
        return all(str(entry["id"]) in texts for entry in entries) and _fingerprint(entries, texts) == self.fingerprint


def export_packet(
    pairs: pd.DataFrame,
    folder: Path | str,
    *,
    articles: int = 100,
    raters: int = 10,
    overlap: int = 2,
    seed: int | None = None,
) -> Packet:
    """Sample up to `articles` rows of `pairs` (id, document, base, cape), and give each to `overlap` of the raters.

    Writes `folder/handouts/<fingerprint>/rater-01.csv` and so on, and `folder/keys/<fingerprint>.json`. The
    fingerprint covers the texts and the design, and no existing file is replaced, so exporting again is harmless.
    Whoever knows the `seed` can work out the sides. Without one it is drawn at random, and kept in the key.
    """
    if articles < 1 or not 1 <= overlap <= raters:
        raise StudyError(
            "A packet needs at least one article, and an overlap from 1 to the number of raters; "
            f"got articles={articles}, raters={raters}, overlap={overlap}."
        )
    texts = _texts(pairs)
    folder = Path(folder).expanduser()
    sample = {name: texts[name] for name in _shuffled(texts, seed or 0, "sample")[:articles]}
    for tried in _private_seeds(folder) if seed is None else [seed]:
        entries, work = _share_out(sample, raters, overlap, tried)
        key = key_path(folder, _fingerprint(entries, texts))
        if key.exists():
            break
    else:
        content = {"format": KEY_FORMAT, "packet": key.stem, "seed": tried, "articles": entries}
        with replacing(key) as scratch:
            scratch.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
    packet = open_packet(key)
    packet.handout.mkdir(parents=True, exist_ok=True)
    for rater, questions in work.items():
        path = packet.handout / f"{rater}.csv"
        if questions and not path.exists():
            by_item = {question.item: question for question in questions}
            ordered = tuple(by_item[item] for item in _shuffled(by_item, tried, rater))
            write_sheet(Sheet(packet.fingerprint, rater, ordered), path)
    return packet


def key_path(folder: Path, fingerprint: str) -> Path:
    return folder / "keys" / f"{fingerprint}.json"


def _private_seeds(folder: Path) -> list[int]:
    """The random seeds of the packets that are already in the folder, and then a new one."""
    seeds = [_read_key(key)["seed"] for key in sorted((folder / "keys").glob("p*.json"))]
    return [*(seed for seed in seeds if seed >= _PRIVATE), _PRIVATE + secrets.randbelow(_PRIVATE)]


def _share_out(
    sample: dict[str, Entry], raters: int, overlap: int, seed: int
) -> tuple[list[Entry], dict[str, list[Question]]]:
    """The key's entry for each article, and each rater's questions."""
    shown = [name for name, text in sample.items() if text["base"].split() != text["cape"].split()]
    cape_first = set(_shuffled(shown, seed, "side")[seed % 2 :: 2])  # half each, so a taste for "A" favours nobody
    work: dict[str, list[Question]] = {f"rater-{number:02}": [] for number in range(1, raters + 1)}
    entries = {name: {"id": text["id"], "item": None, "cape_side": None, "raters": []} for name, text in sample.items()}
    for number, name in enumerate(shown, 1):
        item, text = f"item-{number:03}", sample[name]
        sides = (text["cape"], text["base"]) if name in cape_first else (text["base"], text["cape"])
        # The least busy raters, with ties broken afresh, so that a rater is compared with several others.
        chosen = sorted(_shuffled(work, seed, item), key=lambda rater: len(work[rater]))[:overlap]
        for rater in chosen:
            work[rater].append(Question(item, text["document"], *sides))
        entries[name] |= {"item": item, "cape_side": "A" if name in cape_first else "B", "raters": sorted(chosen)}
    return list(entries.values()), work


def _fingerprint(entries: list[Entry], texts: dict[str, Entry]) -> str:
    """The leading letter stops a spreadsheet from reading one such as 1234e56789 as a number."""
    return "p" + _digest([[entry, texts[str(entry["id"])]] for entry in entries])[:10]


def open_packet(key: Path | str) -> Packet:
    """Open an earlier packet by its key file, without the summaries that it was made from."""
    key = Path(key).expanduser()
    content = _read_key(key)
    table = pd.DataFrame(content["articles"])[_ENTRY]
    table.insert(1, "identical", table["item"].isna())
    return Packet(content["packet"], key.parent.parent / "handouts" / content["packet"], key, table)


def _read_key(key: Path) -> dict[str, Any]:
    try:
        content = json.loads(key.read_text(encoding="utf-8-sig"))
        version = content["format"]
        if version == KEY_FORMAT:
            entries = [{field: entry[field] for field in _ENTRY} for entry in content["articles"]]
            return {"packet": content["packet"], "seed": int(content["seed"]), "articles": entries}
    except OSError as error:
        raise StudyError(f"{key}: the key cannot be read ({error.strerror}).") from None
    except (ValueError, KeyError, TypeError):
        raise StudyError(f"{key}: this is not a packet's key, or it is damaged. Restore it from a copy.") from None
    raise StudyError(f"{key}: the key has format {version}, and this capelab reads {KEY_FORMAT}. Update capelab.")


def _texts(pairs: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """The checked rows of `pairs`, by their id as text."""
    missing = [column for column in _COLUMNS if column not in pairs]
    if missing:
        raise StudyError(
            f"The summaries to rate need the columns {', '.join(_COLUMNS)}; missing: {', '.join(missing)}."
        )
    if pairs.empty:
        raise StudyError("There are no summaries to rate.")
    texts: dict[str, dict[str, Any]] = {}
    for row in pairs[_COLUMNS].to_dict("records"):
        name = str(row["id"])
        if not isinstance(row["id"], str | int):
            raise StudyError(f"An article's id must be text or a whole number; got {name}.")
        if name in texts:
            raise StudyError(f"Article {name} appears twice among the summaries to rate.")
        for column in _COLUMNS[1:]:
            if not isinstance(row[column], str):
                raise StudyError(f"Article {name} has no text in the column {column}.")
        texts[name] = row
    return texts


def _shuffled(names: Iterable[str], seed: int, purpose: str) -> list[str]:
    """Order by hash: unlike a random generator's, the order depends on no library's version and no input order."""
    return sorted(names, key=lambda name: _digest([seed, purpose, name]))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
