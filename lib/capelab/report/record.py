"""A record is one study's saved tables, as the comparisons, the claims and the exhibits read them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from capelab.cape.select import Selection
from capelab.cape.sweep import Sweep
from capelab.common.errors import StudyError
from capelab.models.training.train import Training
from capelab.report.evidence.comparisons import with_bases

PARSED = ["varied", "varied_to"]  # made from `variant` as a table is read, and never saved


def parse_variants(table: pd.DataFrame) -> pd.DataFrame:
    """Add what each `variant` varies, and to what number: `draw=1` gives draw and 1, and `errors>=5` errors and 5."""
    if "variant" not in table:
        return table
    variants = pd.Series(table["variant"].unique(), dtype=str)
    parts = variants.str.extract(r"([^<>=]*)[<>=]*(.*)").set_axis(variants)
    levels = pd.to_numeric(parts[1], errors="coerce")
    return table.assign(varied=table["variant"].map(parts[0]), varied_to=table["variant"].map(levels))


@dataclass(frozen=True)
class About:
    """What a reader must be told of the study behind a record."""

    profile: str
    caveat: str
    corpus: str
    corpus_title: str
    model: str
    variants: Sequence[str]
    selection: Selection
    thresholds: Mapping[str, Sequence[float]]
    training: Training
    sweep: Sweep
    judges: Sequence[str]  # of every test summary
    human_labels: bool
    built_in: bool  # the corpus and model of a built-in profile, which alone are set beside the paper's figures
    measures: int  # their version

    @property
    def contrasts(self) -> list[str]:
        """The systems of the profile's variants."""
        return [f"cape_{variant}" for variant in self.variants]

    @property
    def headline(self) -> str:
        """The system that is followed closely, saved, judged and rated."""
        return self.contrasts[0]


@dataclass(frozen=True, eq=False)
class Record:
    """`read(name)` gives a saved table, or None. `sources()` gives the records that claims are measured on."""

    about: About
    read: Callable[[str], pd.DataFrame | None]
    sources: Callable[[], Sequence[Record]] = tuple
    _tables: dict[str, pd.DataFrame] = field(default_factory=dict, init=False, repr=False)

    def has(self, name: str) -> bool:
        if name not in self._tables and (table := self.read(name)) is not None:
            self._tables[name] = parse_variants(table)
        return name in self._tables

    def table(self, name: str) -> pd.DataFrame:
        if not self.has(name):
            raise StudyError(f"The saved results have no {name}. Run the notebook or the part that makes them.")
        return self._tables[name]

    def split(self, split: str) -> pd.DataFrame:
        """Every system's rows on one split."""
        rows = self.table("summaries")
        return rows[rows["split"] == split]

    def systems(self, split: str, names: Iterable[str], variants: Iterable[str] = ("",)) -> pd.DataFrame:
        """The rows of those of these systems that are recorded, and of their bases."""
        rows = self.split(split)
        return self.with_bases(rows[rows["system"].isin(list(names)) & rows["variant"].isin(list(variants))])

    def with_bases(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Some rows of one split with their bases; or no rows, unless there is both a system and a base to compare."""
        if rows["system"].eq("base").all():
            return rows.iloc[:0]
        rows = with_bases(rows, self.split(rows["split"].iloc[0]))
        return rows if rows["system"].eq("base").any() else rows.iloc[:0]

    def articles(self, split: str) -> str:
        """The start of a caption: the corpus and the sample size."""
        return f"{self.about.corpus_title}, {self.split(split)['id'].nunique():,} {split} articles"
