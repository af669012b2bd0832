"""`capelab compare`: two systems' summaries of the same documents, in notebook 03's paired table."""

import math
from argparse import Namespace
from collections.abc import Iterator

import pandas as pd

from capelab.checking.exports import check_out, export_rows, is_page
from capelab.checking.judging import in_chunks, open_detector, open_table, working_folder
from capelab.common.errors import StudyError
from capelab.common.tables import Table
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


def main(options: Namespace) -> None:
    columns, out = [name.strip() for name in options.columns.split(",")], options.out
    if len(columns) != 2 or not all(columns):
        raise StudyError("--columns takes the names of two columns, such as --columns old,new.")
    if is_page(out):
        raise StudyError("This command writes a table, and no page. End the name in .csv, .xlsx, .json or .parquet.")
    roles = {"document": options.document_column, **dict(zip(_SYSTEMS.values(), columns, strict=True))}
    with open_table(options.file, roles | {"reference": options.reference_column}) as table:
        if not table.length:
            raise StudyError(f"{table.path.name} has no rows to compare.")
        check_out(out, table)
        with working_folder(out) as folder:
            detector = open_detector(options, folder, needs_threshold=True)
            rows = pd.concat(_measured(table, detector, options.threshold), ignore_index=True)
            metrics = _ALWAYS + _BY_REFERENCE if "reference" in table.roles else _ALWAYS
            result = compare(rows, [name for name in metrics if name != _FAILED or rows[name].notna().any()])
            if out:
                saved = result.replace({"system": dict(zip(_SYSTEMS, columns, strict=True))})[_SAVED].round(4)
                export_rows(out, _SAVED, saved.astype(object).where(saved.notna(), None).to_numpy().tolist(), folder)

    print(f"{table.length:,} documents. The verdicts are model-judged, by {options.detector}.\n")
    print(side_by_side(result).set_axis(columns, axis=1).to_string())
    print("\nMeans are in percent, except for length. A change is the second column's, paired by document.")
    print("A star marks p < 0.05. A change that rests on only some of the documents says on how many.")
    if table.length < FEWEST_ARTICLES:
        print(f"With fewer than {FEWEST_ARTICLES} documents the intervals are too narrow. Go by the stars.")


def _measured(table: Table, detector: Detector, threshold: float | None) -> Iterator[pd.DataFrame]:
    """Both systems' rows of metrics, a chunk of documents at a time."""
    for chunk, given in in_chunks(table):
        texts = {role: list(map(canonical, column)) for role, column in given.items()}
        references = texts.get("reference", [""] * len(chunk))
        for system, role in _SYSTEMS.items():
            rows = Measures().of(texts[role], texts["document"], references)
            judgements = detector.judge(zip(texts["document"], texts[role], strict=True), threshold)
            for verdict in _VERDICTS:
                rows[verdict] = [float(judgement.verdict == verdict) for judgement in judgements]
            rows[_FAILED] = [judgement.failed_share for judgement in judgements]
            yield named({system: rows.assign(id=list(chunk), alpha=math.nan)})
