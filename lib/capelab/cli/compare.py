"""`capelab compare`: two systems' summaries of the same documents, in notebook 03's paired table."""

import argparse
import math
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from capelab.cli.judging import CHUNK, FLAGS, Request, as_file, check_out, working_folder, write_output
from capelab.common.errors import StudyError
from capelab.common.progress import bar
from capelab.common.tables import USUAL_NAMES, Table
from capelab.common.text import canonical
from capelab.detectors.base import Detector
from capelab.detectors.judgement import CONSISTENT, INCONSISTENT, UNKNOWN
from capelab.metrics.measures import Measures
from capelab.report.evidence.advice import FEWEST_ARTICLES
from capelab.report.evidence.comparisons import compare, named
from capelab.report.views import side_by_side

_VERDICTS = [CONSISTENT, INCONSISTENT, UNKNOWN]
_FAILED = "failed_claims"  # only a detector that judges single sentences has it
_ALWAYS = [*_VERDICTS, _FAILED, "entity_precision", "no_entity", "bigrams_copied", "length"]
_BY_REFERENCE = ["entity_recall", "rouge1", "rouge2", "rougeL"]
_SYSTEMS = {"base": "first system", "own": "second system"}  # a comparison's names for them, and their columns' roles
_SAVED = ["system", "metric", "n", "mean", "low", "high", "paired_n", "change", "change_low", "change_high", "p"]


def main(options: argparse.Namespace) -> None:
    columns = [name.strip() for name in options.columns.split(",")]
    if len(columns) != 2 or not all(columns):
        raise StudyError("--columns takes the names of two columns, such as --columns old,new.")
    request = Request(options.detector, options.option, threshold=options.threshold, strict=True)
    with as_file(options.file) as path:
        table = _open(path, columns, options.document_column, options.reference_column)
        check_out(options.out, path, table.length)
        with working_folder(options.out) as folder:
            rows = pd.concat(_measured(table, request.build(folder), request.threshold), ignore_index=True)
            metrics = _ALWAYS + _BY_REFERENCE if "reference" in table.roles else _ALWAYS
            result = compare(rows, [name for name in metrics if name != _FAILED or rows[name].notna().any()])
            if options.out:
                _save(result.replace({"system": dict(zip(_SYSTEMS, columns, strict=True))}), options.out, folder)

    print(f"{table.length:,} documents. The verdicts are model-judged, by {request.detector}.\n")
    print(side_by_side(result).set_axis(columns, axis=1).to_string())
    print("\nMeans are in percent, except for length. A change is the second column's, paired by document.")
    print("A star marks p < 0.05. A change that rests on only some of the documents says on how many.")
    if table.length < FEWEST_ARTICLES:
        print(f"With fewer than {FEWEST_ARTICLES} documents the intervals are too narrow. Go by the stars.")


def _open(path: Path, columns: list[str], document: str | None, reference: str | None) -> Table:
    roles = {"document": document, **dict(zip(_SYSTEMS.values(), columns, strict=True))}
    table = Table(path, roles, FLAGS)
    others = [name.strip().casefold() for name in table.columns if name not in table.roles.values()]
    if reference or set(others) & set(USUAL_NAMES["reference"]):
        table = Table(path, roles | {"reference": reference}, FLAGS)
    if not table.length:
        raise StudyError(f"{path.name} has no rows to compare.")
    print(" ".join(f"The {role} is {name!r}." for role, name in table.roles.items()), file=sys.stderr)
    return table


def _measured(table: Table, detector: Detector, threshold: float | None) -> Iterator[pd.DataFrame]:
    """Both systems' rows of metrics, a chunk of documents at a time."""
    numbered = table.numbered()
    with bar("comparing", table.length, "rows") as progress:
        while chunk := dict(islice(numbered, CHUNK)):
            texts = {role: [canonical(row[name]) for row in chunk.values()] for role, name in table.roles.items()}
            references = texts.get("reference", [""] * len(chunk))
            systems = {}
            for system, role in _SYSTEMS.items():
                rows = Measures().of(texts[role], texts["document"], references)
                judgements = detector.judge(zip(texts["document"], texts[role], strict=True), threshold)
                for verdict in _VERDICTS:
                    rows[verdict] = [float(judgement.verdict == verdict) for judgement in judgements]
                rows[_FAILED] = [judgement.failed_share for judgement in judgements]
                systems[system] = rows.assign(id=list(chunk), alpha=math.nan)
            yield named(systems)
            progress.update(len(chunk))


def _save(result: pd.DataFrame, out: Path, folder: Path) -> None:
    cells = result[_SAVED].round(4).astype(object)
    write_output(_SAVED, cells.where(cells.notna(), None).to_numpy().tolist(), out, folder)
