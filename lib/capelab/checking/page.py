"""Many judgements together: as a list, as a table, or as a page of HTML with the worst first."""

import html
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from capelab.common.files import replacing
from capelab.detectors.judgement import COLUMNS, CONSISTENT, INCONSISTENT, UNKNOWN, Judgement, count_verdicts
from capelab.report.display.verdicts import badge, explained, scale, without_math

_ORDER = {INCONSISTENT: 0, UNKNOWN: 1, CONSISTENT: 2}
_NAMING = [  # the headings by which a row is known, the best first
    re.compile(r"(?:^|[\W_])(?i:(?:uu|gu|u)?id|identifier)(?:$|[\W_])|[a-z]I[Dd]$"),
    re.compile(r"(?:^|[\W_])(?:key|number|no\.?|#)$", re.IGNORECASE),
    re.compile(r"(?:name|title)$", re.IGNORECASE),
]
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{font: 16px/1.45 system-ui, sans-serif; color: #111; background: #fff}}
body {{max-width: 72em; margin: 2em auto; padding: 0 1em}}
h1 {{font-size: 1.5em}} summary {{cursor: pointer; padding: .4em 0}} details {{margin: .4em 0}}
</style>
<h1>{title}</h1>
{body}
</html>
"""


@dataclass(frozen=True)
class Report(Sequence[Judgement]):
    """The judgements of some pairs, in the pairs' order. `names` has what a page calls each of them."""

    judgements: Sequence[Judgement]
    detector: str
    threshold: float | None
    names: Sequence[str] = ()

    def __getitem__(self, position: Any) -> Any:
        return self.judgements[position]

    def __len__(self) -> int:
        return len(self.judgements)

    def __repr__(self) -> str:
        return count_verdicts(Counter(judgement.verdict for judgement in self))

    def table(self) -> pd.DataFrame:
        """The columns that `capelab score` adds."""
        return pd.DataFrame([judgement.row() for judgement in self], columns=COLUMNS)

    def save_html(self, path: str | Path) -> None:
        """Write one page that needs no other file."""
        page = _PAGE.format(title="Do the summaries follow from their documents?", body=self._repr_html_())
        with replacing(Path(path)) as scratch:
            scratch.write_text(page, encoding="utf-8", errors="replace")

    def _repr_html_(self) -> str:
        names = self.names or [f"Row {number}" for number in range(1, len(self) + 1)]
        named = sorted(zip(self, names, strict=True), key=lambda each: _worst_first(each[0]))
        parts = [
            f"<p><b>{self!r}</b> The worst come first. They are model-judged, by {html.escape(self.detector)}.</p>"
        ]
        parts.append(scale(self.threshold))
        for judgement, name in named:
            heading = f"<summary>{badge(judgement)} &ensp; {html.escape(name)}</summary>"
            state = "" if judgement.verdict == CONSISTENT else " open"
            parts.append(f"<details{state}>{heading}{explained(judgement)}</details>")
        return without_math("\n".join(parts))


def name_of(number: int, cells: Mapping[str, Any], columns: Sequence[str]) -> str:
    """A row's number, and its ids among these columns. With none, it goes by its names, or else its first cell."""
    filled = [column for column in columns if cells.get(column) not in (None, "")]
    chosen = next((found for kind in _NAMING if (found := list(filter(kind.search, filled)))), filled[:1])
    return " · ".join([f"Row {number}", *(f"{column}: {str(cells[column])[:100]}" for column in chosen)])


def _worst_first(judgement: Judgement) -> tuple[int, float]:
    return _ORDER[judgement.verdict], 0.0 if math.isnan(judgement.score) else judgement.score
