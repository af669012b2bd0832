"""Synthetic errors in summaries of chats: the wrong person did it, or a relation or a reason that nobody stated."""

import random
import re
from collections.abc import Iterator

import pandas as pd

from capelab.common.text import sentences

_SPEAKER = re.compile(r"^([A-Z][a-z]+):", re.MULTILINE)
_REASON = re.compile(r" because (?:he|she|they|it|of) [a-z' ]{8,50}(?=\.)")
_RELATIONS = ("friend", "colleague", "sister", "brother", "boss", "neighbour", "partner", "roommate", "teacher")

Edit = tuple[int, int, str]  # the characters [start, end) of a sentence, and what takes their place


def dialogue_claims(chats: pd.DataFrame, seed: int) -> pd.DataFrame:
    """For each chat, a sentence of its summary and that sentence with one error, laid out as `synthetic_claims` are."""
    reasons = sorted({reason for summary in chats["summary"] for reason in _REASON.findall(summary)})
    rows = []
    for id_, chat, summary in zip(chats["id"], chats["document"], chats["summary"], strict=True):
        chance = random.Random(f"{seed}:{id_}")
        sentence = chance.choice(sentences(summary) or [""])
        if edits := list(_edits(sentence, chat, reasons, chance)):
            start, end, words = chance.choice(edits)
            shared = {"dataset": "dialogue", "doc_id": id_, "document": chat}
            rows.append(shared | {"id": f"{id_}-supported", "summary": sentence, "label": 1, "span": None})
            wrong = {"summary": sentence[:start] + words + sentence[end:], "span": (start, start + len(words))}
            rows.append(shared | {"id": f"{id_}-wrong", "label": 0} | wrong)
    return pd.DataFrame(rows)


def _edits(sentence: str, chat: str, reasons: list[str], chance: random.Random) -> Iterator[Edit]:
    speakers = sorted(set(_SPEAKER.findall(chat)))
    subject = sentence.partition(" ")[0]
    others = [name for name in speakers if name != subject]
    if subject not in speakers or not others or sentence.startswith(f"{subject} and "):
        return
    if absent := [name for name in others if name not in sentence]:
        yield from [(0, len(subject), chance.choice(absent))] * 3  # the commonest error, so it is drawn most often
    if (relation := chance.choice(_RELATIONS)) not in chat.lower():
        yield 0, 0, f"{chance.choice(others)}'s {relation} "
    if reasons and sentence.endswith(".") and "because" not in sentence:
        yield len(sentence) - 1, len(sentence) - 1, chance.choice(reasons)
