"""Two systems' summaries of the same documents, measured and paired by document."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from capelab.checking.exports import check_out, export_rows, is_page
from capelab.checking.judging import FLAGS, Request, in_chunks, working_folder
from capelab.common.errors import StudyError
from capelab.common.tables import USUAL_NAMES, Table
from capelab.common.text import canonical
from capelab.detectors.base import Detector
from capelab.detectors.judgement import CONSISTENT, INCONSISTENT, UNKNOWN
from capelab.metrics.measures import Measures
from capelab.report.evidence.comparisons import compare, named

_VERDICTS = [CONSISTENT, INCONSISTENT, UNKNOWN]
_FAILED = "failed_claims"  # only a detector that judges single sentences has it
_ALWAYS = [*_VERDICTS, _FAILED, "entity_precision", "no_entity", "bigrams_copied", "length"]
_BY_REFERENCE = ["entity_recall", "rouge1", "rouge2", "rougeL"]
_SYSTEMS = {"base": "first system", "own": "second system"}  # a comparison's names for them, and their columns' roles
_SAVED = ["system", "metric", "n", "mean", "low", "high", "paired_n", "change", "change_low", "change_high", "p"]


def compare_file(
    path: Path, columns: list[str], document: str | None, reference: str | None, request: Request, out: Path | None
) -> tuple[pd.DataFrame, int]:
    """The paired table of the two columns of summaries, which is also written to `out`, and the number of documents."""
    table = _open(path, columns, document, reference)
    if out and is_page(out):
        raise StudyError("This command writes a table, and no page. End the name in .csv, .xlsx, .json or .parquet.")
    if out:
        check_out(out, table)
    with working_folder(out) as folder:
        rows = pd.concat(_measured(table, request.build(folder), request.threshold), ignore_index=True)
        metrics = _ALWAYS + _BY_REFERENCE if "reference" in table.roles else _ALWAYS
        result = compare(rows, [name for name in metrics if name != _FAILED or rows[name].notna().any()])
        if out:
            saved = result.replace({"system": dict(zip(_SYSTEMS, columns, strict=True))})[_SAVED].round(4)
            export_rows(out, _SAVED, saved.astype(object).where(saved.notna(), None).to_numpy().tolist(), folder)
    return result, table.length


def _open(path: Path, columns: list[str], document: str | None, reference: str | None) -> Table:
    roles = {"document": document, **dict(zip(_SYSTEMS.values(), columns, strict=True))}
    table = Table(path, roles, FLAGS)
    others = [name.strip().casefold() for name in table.columns if name not in table.roles.values()]
    if reference or set(others) & set(USUAL_NAMES["reference"]):
        table.choose(roles | {"reference": reference})
    if not table.length:
        raise StudyError(f"{path.name} has no rows to compare.")
    print(" ".join(f"The {role} is {name!r}." for role, name in table.roles.items()), file=sys.stderr)
    return table


def _measured(table: Table, detector: Detector, threshold: float | None) -> Iterator[pd.DataFrame]:
    """Both systems' rows of metrics, a chunk of documents at a time."""
    for chunk in map(dict, in_chunks(table.numbered(), table.length)):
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
