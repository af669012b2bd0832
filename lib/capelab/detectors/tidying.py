r"""Making tokenised or lower-cased text look like the prose that models were trained on.

Many summarizers write `the ` ` aldwen '' bridge -lrb- built 1897 -rrb- is n't safe .` Ordinary text passes unchanged.
"""

import re
from collections import Counter

_BRACKETS = {"lrb": "(", "rrb": ")", "lsb": "[", "rsb": "]", "lcb": "{", "rcb": "}"}
_REPAIRS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\\'", "'"),
        ("Â£", "£"),
        (r"(?<!\S)# (?=\d)", "£"),  # the Penn Treebank's pound sign
        (r"` ?` ?", '"'),
        (r" ?''", '"'),
        (r"` (?=\w)", "'"),
        (r" (?=(?:n't|'s|'re|'ve|'ll|'d|'m)\b)", ""),
        (r"(?<! ) +(?=[,.;:!?%)\]](?:[\s\"',.]|$))", ""),
        (r"(?<=[(\[]) +|(?<=[$£€]) (?=\d)", ""),
        (r"(?<=\w) - (year|month|week|day) - (?=old\b)", r"-\1-"),
        (r"(?<=\w)\.\.(?!\.)", "."),
    ]
]
_LETTERS = re.compile(r"[^\W\d_]+")
_SENTENCE_START = re.compile(r"(?:^|[.!?][\"'”’]?\s|\n)[\s\"'“‘(]*")


def tidy(text: str) -> str:
    """Undo tokenisation: spaces before punctuation, split clitics, and the names of brackets."""
    text = re.sub(r"-([lr][rsc]b)-", lambda match: _BRACKETS[match[1].lower()], text, flags=re.IGNORECASE)
    for pattern, replacement in _REPAIRS:
        text = pattern.sub(replacement, text)
    return text


def usual_spellings(document: str) -> dict[str, str]:
    """Each word's commonest spelling. A sentence's first word has a capital anyway, so it counts for little."""
    starts = {match.end() for match in _SENTENCE_START.finditer(document)}
    votes: Counter[str] = Counter()
    for word in _LETTERS.finditer(document):
        votes[word[0]] += 1 if word.start() in starts else 1000
    return {spelling.lower(): spelling for spelling, _ in reversed(votes.most_common())}


def recase(summary: str, spellings: dict[str, str]) -> str:
    """Give a summary that is all in lower case the document's capitals. Every character keeps its position."""
    if not re.sub(r"\bUNK\b", "", summary).islower():
        return summary

    def respell(word: re.Match[str]) -> str:
        usual = spellings.get(word[0], word[0])
        after_apostrophe = len(word[0]) <= 2 and summary[word.start() - 1 : word.start()] in ("'", "’")
        return usual if len(usual) == len(word[0]) and not after_apostrophe else word[0]

    letters = list(_LETTERS.sub(respell, summary))
    for start in (match.end() for match in _SENTENCE_START.finditer(summary)):
        if start < len(letters):
            letters[start] = letters[start].upper()[0]
    return "".join(letters)
