"""Tables in plain text, read as statements that keep each cell's row, column and unit."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import zip_longest

_RULE = re.compile(r"[-=:|+\s]*$")
_GAP = re.compile(r"\t| {2,}")
_FIGURE = re.compile(r"(?P<minus>[-−(])?(?P<sign>[$£€¥])?(?P<digits>\d[\d,.]*)\)?(?P<percent>%)?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_PERIOD = re.compile(r"(?<!\d)(?:19|20)\d\d\b|(?:(?<=[HQ]\d )|(?<=FY))\d\d\b")
_SCALES = {"m": "million", "mn": "million", "bn": "billion", "k": "thousand", "000": "thousand", "000s": "thousand"}
_CODES = {"usd": "$", "gbp": "£", "eur": "€"}
_CURRENCY = re.compile(r"[$£€¥]|\b(?:dollar|pound|euro|usd|gbp|eur)(?=s?\b)", re.IGNORECASE)
_SCALE = re.compile(
    rf"(?<![\d.] )\b(thousand|million|billion)s?\b|(?:[$£€¥]|\b(?:usd|gbp|eur)) ?['’]?({'|'.join(_SCALES)})\b",
    re.IGNORECASE,
)
_OWN_UNIT = re.compile(r"\bper\b|\bEPS\b|%|\bnumber of\b|\b(?:employees|headcount|staff|ratio)\b", re.IGNORECASE)


def cells(line: str) -> list[str]:
    """Between bars, tabs or runs of spaces. A line of prose has none, even with two spaces after each sentence."""
    if "|" in line:
        return [cell.strip() for cell in line.strip().removeprefix("|").removesuffix("|").split("|")]
    parts = [part.strip() for part in _GAP.split(line.strip())]
    is_prose = any(len(part.split()) > 8 for part in parts) or any(part.endswith((".", ":")) for part in parts[:-1])
    return parts if len(parts) > 1 and len(parts[0]) > 1 and not is_prose else []


def is_rule(line: str) -> bool:
    return bool(line.strip() and _RULE.match(line))


def is_header(row: list[str]) -> bool:
    """Markdown makes a header of any first row, though one with a figure for a column's name holds data."""
    return not any((figure := _FIGURE.match(cell)) and not _YEAR.match(figure[0]) for cell in row[1:])


def row_statements(row: list[str], header: list[str], caption: str) -> Iterator[str]:
    """`Company Norvik: Profit is $15 million.` for each cell. `caption` is the line above, which may give the unit."""
    corner, *columns = ([""] if len(header) == len(row) - 1 else []) + header or [""]
    name, *values = row
    subject = name if _SCALE.search(corner) and corner.startswith("(") else f"{corner} {name}".strip()
    if not values:
        yield subject
    for column, value in zip_longest(columns, values, fillvalue=""):
        own = f"{name} {column}"
        written = _with_unit(value, own if _OWN_UNIT.search(own) else f"{own} {corner} {_unit_of(caption)}")
        if name.endswith("(loss)"):  # as in `Net income (loss)`, where only a figure in brackets is one
            subject, written = subject.removesuffix(" (loss)"), re.sub("^-(?=.*[^%]$)", "a loss of ", written)
        verb = "was" if column in _earlier_columns(tuple(columns)) else "is"
        yield f"{subject}{': ' if column else ''}{column} {verb} {written or 'blank'}."


def earlier_period(statement: str) -> str:
    """If a cell is from the column of an earlier year than another, that year's last two digits."""
    found = re.search(r"(\d\d)\D* was ", statement)
    return found[1] if found else ""


@lru_cache(maxsize=16)
def _earlier_columns(columns: tuple[str, ...]) -> set[str]:
    """Those that differ from another only in their earlier year, as `H1 24` does from `H1 25`."""
    latest = {_PERIOD.sub("", column): column for column in sorted(columns, key=_PERIOD.findall)}
    return set(columns) - set(latest.values())


def _unit_of(caption: str) -> str:
    """A caption gives a unit as `in millions of euros` or `(£m)`. An amount in it, such as `$5 million`, gives none."""
    return " ".join(re.findall(r"\([^()\d]{1,60}\)|\bin [^\d.;]{1,40}", caption, re.IGNORECASE))


def _with_unit(value: str, labels: str) -> str:
    """Under `($ millions)`, `9.8` is `$9.8 million`, and an accountant's `(4.1)` is `-$4.1 million`."""
    figure = _FIGURE.fullmatch(value)
    if not figure or _YEAR.fullmatch(value):
        return value
    minus = "-" if figure["minus"] else ""
    if figure["percent"] or "%" in labels:
        return f"{minus}{figure['digits']}%"
    currency, scale = _CURRENCY.search(labels), _SCALE.search(labels)
    size = (scale[1] or _SCALES[scale[2].lower()]).lower() if scale else ""
    name = currency[0] if currency and not figure["sign"] else ""
    if name.lower() in ("dollar", "pound", "euro"):
        return " ".join(f"{minus}{figure['digits']} {size} {name.lower()}s".split())
    return f"{minus}{figure['sign'] or _CODES.get(name.lower(), name)}{figure['digits']} {size}".strip()
