"""`capelab compare`: two systems' summaries of the same documents, in notebook 03's paired table."""

import argparse

from capelab.checking.comparing import compare_file
from capelab.checking.judging import Request, as_file
from capelab.common.errors import StudyError
from capelab.report.evidence.advice import FEWEST_ARTICLES
from capelab.report.views import side_by_side


def main(options: argparse.Namespace) -> None:
    columns = [name.strip() for name in options.columns.split(",")]
    if len(columns) != 2 or not all(columns):
        raise StudyError("--columns takes the names of two columns, such as --columns old,new.")
    request = Request(options.detector, options.option, threshold=options.threshold, strict=True)
    with as_file(options.file) as path:
        result, documents = compare_file(
            path, columns, options.document_column, options.reference_column, request, options.out
        )

    print(f"{documents:,} documents. The verdicts are model-judged, by {request.detector}.\n")
    print(side_by_side(result).set_axis(columns, axis=1).to_string())
    print("\nMeans are in percent, except for length. A change is the second column's, paired by document.")
    print("A star marks p < 0.05. A change that rests on only some of the documents says on how many.")
    if documents < FEWEST_ARTICLES:
        print(f"With fewer than {FEWEST_ARTICLES} documents the intervals are too narrow. Go by the stars.")
