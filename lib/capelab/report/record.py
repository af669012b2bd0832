"""A record is one study's saved tables, as the comparisons, the claims and the exhibits read them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from capelab.cape.select import Selection
from capelab.cape.sweep import Sweep
from capelab.common.errors import StudyError
from capelab.report.evidence.comparisons import with_bases
from capelab.report.names import METRIC_NAMES, SYSTEM_NAMES

_JUDGE_OF = {"dae_arc": "dae", "dae_summary": "dae", "consistent": "cover"}
_JUDGE_OF |= {"bertscore_precision": "BERTScore", "bertscore_recall": "BERTScore"}
_MADE_FROM = {"passes_describing": "consistent", "passes_stating": "consistent"}


class NotRecorded(StudyError):
    """The saved results have no rows for what was asked."""


def present(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows. If there are none, the exhibit that picked them is left out."""
    if rows.empty:
        raise NotRecorded("The saved results have no rows for this.")
    return rows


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
    sweep: Sweep
    judges: Sequence[str]  # of every test summary
    human_labels: bool
    built_in: bool  # the corpus and model of a built-in profile, which alone are set beside the paper's figures
    measures: int  # their version
    versions: Mapping[str, Mapping[str, int]]  # of the judges, by table and then by column or detector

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
    """`read(name)` gives a saved table, or None."""

    about: About
    read: Callable[[str], pd.DataFrame | None]

    def table(self, name: str) -> pd.DataFrame:
        if (table := self.read(name)) is None:
            raise NotRecorded(f"The saved results have no {name}. Run the notebook or the part that makes them.")
        return table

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

    def read_by(self, judges: Sequence[str]) -> pd.DataFrame:
        """The test rows of the systems and articles that any of these judges scored."""
        rows = self.split("test")
        scored = rows[rows.filter(judges).notna().any(axis=1)]
        rows = self.with_bases(scored[["system", "alpha", "variant"]].drop_duplicates().merge(rows))
        return rows[rows["id"].isin(scored["id"])]

    def sample(self, rows: pd.DataFrame) -> str:
        """For a caption: the corpus, the model and the number of articles behind some rows of one split."""
        articles = f"{rows['id'].nunique():,} {rows['split'].iloc[0]} articles"
        return f"{self.about.corpus_title}, {articles}, {self.about.model}."

    def paired(self, rows: pd.DataFrame) -> str:
        """The same for a comparison of these rows, with the size of each system that has fewer articles."""
        sizes, articles = rows.groupby("system")["id"].nunique(), rows["id"].nunique()
        fewer = [f"{SYSTEM_NAMES[system]} has {size:,} of them." for system, size in sizes[sizes < articles].items()]
        return " ".join([self.sample(rows), *fewer, "Changes are from the base, with paired 95% intervals."])

    def versions(self, table: str, scores: Iterable[str]) -> str:
        """For a caption: the versions of the judges behind these columns or detectors of a saved table."""
        wanted = {_MADE_FROM.get(name, name) for name in scores}
        saved = list(self.about.versions.get(table, {}).items())
        if table.startswith("detector_") and (runs := self.read("detector_runs")) is not None:  # each has its own
            runs = runs[runs["variant"].eq("llm") == table.startswith("detector_llm")]
            saved = list(zip(runs["detector"], runs["version"], strict=True))
        parts = [f"{METRIC_NAMES[_JUDGE_OF.get(name, name)]} v{version}" for name, version in saved if name in wanted]
        if table == "summaries" and wanted:
            parts.append(f"entity measures v{self.about.measures}")
        return f"Versions: {', '.join(dict.fromkeys(parts))}." if parts else ""
