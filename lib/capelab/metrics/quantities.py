"""Numbers, amounts, times and the names of days and months, read by their value."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_UNITS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_TEENS = ["ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_ORDINALS += ["eleventh", "twelfth", *(f"{word}th" for word in _TEENS[3:])]
_FRACTIONS = {"a half": 1 / 2, "a third": 1 / 3, "a quarter": 1 / 4, "two thirds": 2 / 3, "three quarters": 3 / 4}
_MONTHS = [
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
]  # fmt: skip
_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
CALENDAR = ("year", "month", "day", "weekday", "time")  # units

_WORDS = {word: value for value, word in enumerate(["zero", *_UNITS, *_TEENS])}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS, 2)}
_WORDS |= {word: value for value, word in enumerate(_ORDINALS, 1)} | {"a": 1}
_WORDS |= {f"{word[:-1]}ieth": _WORDS[word] for word in _TENS}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_SHORT_SCALES = {"k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9, "tn": 1e12}
_UNIT_OF = {"dollar": "$", "usd": "$", "pound": "£", "gbp": "£", "euro": "€", "eur": "€", "yen": "¥", "percent": "%"}

_SCALE = "|".join(_SCALES)
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_UNITS + _ORDINALS[:9])}))?|{'|'.join(_TEENS + _UNITS)})\b"
_SPELLED = rf"(?:{_BELOW_100}|(?:half )?a(?= (?:{_SCALE})\b))(?: (?:{_SCALE})\b(?:(?: and)? {_BELOW_100})?){{0,6}}"
_FRACTION = "|".join(_FRACTIONS).replace(" ", r"[-\s]")
_NUMBER = re.compile(
    rf"""(?=[-−$£€¥\d]|\b[a-z])  # only for speed: no number starts anywhere else
    (?P<minus>(?<![^\s(])(?<!\d\s)[-−]|\b(?:minus|negative)\s)?
    (?:(?P<currency>[$£€¥])\s?)?
    (?P<number>
        (?<![\d.,:])(?P<hour>[012]?\d)(?::(?P<minute>[0-5]\d)|(?:\.(?P<dotted>[0-5]\d))?(?=\s?[ap]\.?m\b))
        (?:\s?(?P<half>[ap])(?:\.m\.?|m)(?!\w)|\b)
      | (?<!\d)(?P<digits>\d{{1,3}}(?:,\d{{3}}){{1,6}}(?!\d)(?:\.\d{{1,9}})?|\d{{1,20}}(?:\.\d{{1,9}})?)
        (?:st\b|nd\b|rd\b|th\b|[\s-]?(?P<scale>{_SCALE})\b|(?P<short>{"|".join(_SHORT_SCALES)})\b)?
      | \b(?P<spelled>(?-x:{_SPELLED})|(?!a\b)(?:{"|".join(_WORDS)})\b)
    )
    (?:[-\s]and[-\s](?P<fraction>{_FRACTION})\b(?!\sof\b)(?:\s(?P<whole>{_SCALE})\b)?)?
    (?=[\s-]?(?P<next>%|per\s?cent|°|[^\W\d_]*))""",
    re.IGNORECASE | re.VERBOSE,
)
_NAME = re.compile(rf"\b(?:(?P<month>{'|'.join(_MONTHS)})|(?P<weekday>{'|'.join(_WEEKDAYS)})s?)\b")
_SHORT_NAME = re.compile(rf"\b({'|'.join(name[:3] for name in _MONTHS if name != 'May')}|Sept)\b\.?(?= \d)")
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])\b")
_AMOUNT = re.compile(
    rf"""([$£€¥])(\d[\d,]{{0,20}}(?:\.\d{{1,9}})?)(?:\ ?[-–]\ ?\1?(\d[\d,]{{0,20}}(?:\.\d{{1,9}})?))?
    \ ?({_SCALE}|{"|".join(_SHORT_SCALES)})\b""",
    re.IGNORECASE | re.VERBOSE,
)
_HEDGES = {  # the lowest and the highest true value that each allows, as a multiple of the stated one
    re.compile(r"\b(?:over|more than|at least|above|exceed\w*|upwards of) \W?$", re.I): (1.0, math.inf),
    re.compile(r"\b(?:under|less than|fewer than|at most|below|up to|within) \W?$", re.I): (0.0, 1.0),
    re.compile(r"(?:\b(?:about|around|roughly|approximately|some|nearly|almost|close to) |~)\W?$", re.I): (0.8, 1.25),
}
_NO_THINGS = frozenset(["and", "the", "for", "from", "with", "that", "per", "were", "are", "have", "had", "who", "but"])
_MEASURES = frozenset(["mg", "kg", "ml", "mm", "cm", "km", "kb", "mb", "gb"])
_DOWNWARD = re.compile(r"\b(?:below|down|f[ae]ll|drop|declin|decreas|los[ste]|lower|shr[aiu]nk|deficit)", re.I)


class Quantity(NamedTuple):
    """It stands at [start, end), and any true value from `low` to `high` bears it out."""

    start: int
    end: int
    value: float
    low: float
    high: float
    unit: str  # a currency's sign, "%", "year", "month", "day", "weekday", "time", or nothing
    counts: str  # the word after it; for a time, its half of the day if that is known
    last_place: float = 0  # the value of its last written digit


def spelled_out(text: str) -> str:
    """`2021-03-03` becomes `3 March 2021`, `Mar. 3` `March 3`, and `$7–8M` `$7 million to $8 million`."""
    text = _AMOUNT.sub(_amount_in_full, text)
    text = _ISO_DATE.sub(lambda date: f"{int(date[3])} {_MONTHS[int(date[2]) - 1]} {date[1]}", text)
    return _SHORT_NAME.sub(lambda short: next(name for name in _MONTHS if name.startswith(short[1])), text)


def _amount_in_full(amount: re.Match[str]) -> str:
    sign, low, high, scale = amount.groups()
    size = (_SCALES | _SHORT_SCALES)[scale.lower()]
    name = next(name for name, value in _SCALES.items() if value == size)
    return " to ".join(f"{sign}{digits} {name}" for digits in (low, high) if digits)


def quantities(text: str) -> list[Quantity]:
    found = list(find_numbers(text))
    for name in _NAME.finditer(text):
        unit = "month" if name["month"] else "weekday"
        value = (_MONTHS + _WEEKDAYS).index(name[unit])
        found.append(Quantity(*name.span(), value, value, value, unit, ""))
    return sorted(found)


def find_numbers(text: str) -> Iterator[Quantity]:
    for match in _NUMBER.finditer(text):
        value, last_place = _value(match)
        if match["fraction"]:  # `two and a half million`, or `a million and a half`
            share = _FRACTIONS[" ".join(re.findall(r"\w+", match["fraction"].lower()))]
            scale = _SCALES.get((match["whole"] or "").lower(), 1)
            part = _SCALES.get(match["number"].lower().split()[-1], 1)
            value, last_place = (value + share * part) * scale, part * scale / 10
        after = match["next"].lower().replace(" ", "").replace("°", "degree").removesuffix("s")
        unit = match["currency"] or _UNIT_OF.get(after, "%" if after == "%" else "")
        if match["hour"] or after in ("am", "pm"):
            unit, after = "time", _half_of_day(match)
            value = round(value % 12 + (12 if after == "pm" else 0), 2)
        elif not unit and re.fullmatch(r"(?:1[89]|20)\d\d", match["number"]):
            unit = "year"
        elif not unit and value <= 31 and _is_beside_a_month(match):
            unit = "day"
        low, high = value - last_place / 2, value + last_place / 2
        before = text[max(0, match.start() - 20) : match.start()]
        for hedge, (lowest, highest) in _HEDGES.items():
            if value and unit not in ("year", "day") and hedge.search(before):
                low, high = min(low, lowest * value), max(high, highest * value)
        if match["minus"]:
            value, low, high = -value, -high, -low
        start = match.start() if match["minus"] else match.start("number")
        yield Quantity(start, match.end(), value, low, high, unit, after, last_place)


def _half_of_day(time: re.Match[str]) -> str:
    """`am` or `pm`, or nothing for a time such as `4:30`, which may be either."""
    hour = time["hour"]
    if time["half"] or not hour:
        return f"{(time['half'] or time['next'])[0].lower()}m"
    return "pm" if int(hour) > 12 else "am" if hour.startswith("0") else ""


def _is_beside_a_month(number: re.Match[str]) -> bool:
    before = number.string[max(0, number.start() - 10) : number.start()]
    after = number.string[number.end() : number.end() + 13].removeprefix(" of")
    return any(before.endswith(f"{month} ") or after.startswith(f" {month}") for month in _MONTHS)


def _value(match: re.Match[str]) -> tuple[float, float]:
    """The number without its sign, and the value of its last written place. 16:30 is 16.3."""
    if match["hour"]:
        return int(match["hour"]) + int(match["minute"] or match["dotted"] or 0) / 100, 0.001
    if match["digits"]:
        scale = _SCALES.get((match["scale"] or "").lower(), 1.0)
        short = (match["short"] or "").lower()
        if short != "m" or match["currency"] or match["next"].lower() in ("people", "pounds", "euros", "dollars"):
            scale *= _SHORT_SCALES.get(short, 1.0)  # a bare `5m` is more often metres
        decimals = len(match["digits"].partition(".")[2])
        return round(float(match["digits"].replace(",", "")) * scale, 9), scale / 10**decimals
    total, group, last_place = 0.0, 0.0, 1.0
    spelled = re.findall(r"[a-z]+", match["spelled"].lower())
    for word in spelled:
        last_place = _SCALES.get(word, 1.0)
        group = (group or 1) * last_place if word in _SCALES else group + _WORDS.get(word, 0)
        if last_place >= 1000:
            total, group = total + group, 0.0
    share = 0.5 if spelled[:1] == ["half"] else 1.0
    return share * (total + group), share * last_place / 10


def bears_out(source: Quantity, stated: Quantity, claim: str) -> bool:
    """Whether a quantity of the source makes one that is stated in `claim` right. `fell by 8%` also states -8%."""
    if source.unit != stated.unit:
        is_a_name = bool({source.unit, stated.unit} & {"month", "weekday"})
        if is_a_name or (stated.unit and (source.unit or _counts_things(source))):
            return False
    values = [source.value, -source.value] if source.value < 0 and _DOWNWARD.search(claim) else [source.value]
    if stated.unit == "time" and not (stated.counts and source.unit == "time" and source.counts):
        values = [source.value % 12, source.value % 12 + 12]
    return any(stated.low <= value <= stated.high for value in values)


def is_respelling(source: Quantity, stated: Quantity) -> bool:
    """Whether `stated` is the source's quantity, at most rounded. A bound, such as `over 5`, is not."""
    if stated.unit in CALENDAR:  # a date is never rounded, and a time must say its half of the day
        is_clear = source.unit == stated.unit == "time" and bool(stated.counts and source.counts)
        return is_clear and source.value == stated.value
    counts_another = _counts_things(source) and _counts_things(stated) and source.counts[:3] != stated.counts[:3]
    is_bound = not stated.low * stated.high or math.isinf(stated.high - stated.low)
    gap = round((source.value - stated.value) / stated.last_place, 6)
    is_near = -0.5 <= gap < 0.5 and source.last_place <= stated.last_place
    return is_near and source.unit in ("", stated.unit) and not counts_another and not is_bound


def unmatched(claim: str, source: Sequence[Quantity]) -> list[Quantity]:
    """The claim's quantities that none of the source's bears out."""
    return [stated for stated in quantities(claim) if not any(bears_out(each, stated, claim) for each in source)]


def is_rival(source: Quantity, stated: Quantity) -> bool:
    """Whether two quantities measure the same kind of thing, so that one could stand in the other's place."""
    if source.unit and stated.unit:
        return source.unit == stated.unit or {source.unit, stated.unit} <= set("$£€¥")
    return _counts_things(stated) and source.counts == stated.counts


def _counts_things(quantity: Quantity) -> bool:
    return (len(quantity.counts) > 2 or quantity.counts in _MEASURES) and quantity.counts not in _NO_THINGS
