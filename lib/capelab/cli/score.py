"""`capelab score`: rows with a document and a summary in; the other columns, a score and a verdict out."""

import argparse
import math
import sys

from capelab.checking.judging import Request, as_file
from capelab.checking.scoring import score_file, score_pair
from capelab.common.errors import StudyError
from capelab.detectors.judgement import CONSISTENT, count_verdicts

GATE_FAILED = 3  # the exit status of --strict and --max-failed


def main(options: argparse.Namespace) -> int:
    allowed = 0 if options.strict else options.max_failed
    request = Request(options.detector, options.option, options.evidence, options.threshold, allowed is not None)
    pair = (options.document, options.summary)
    if options.file and pair == (None, None):
        with as_file(options.file) as path:
            verdicts = score_file(path, options.document_column, options.summary_column, request, options.out)
    elif not options.file and None not in pair:
        verdicts = score_pair(pair, request, options.out)
    else:
        raise StudyError("Give either a FILE, or both --document and --summary.")
    print(count_verdicts(verdicts), file=sys.stderr)
    total, failed = verdicts.total(), verdicts.total() - verdicts[CONSISTENT]
    if allowed is None or (total and failed <= allowed * total):  # a gate that is given no row must not open
        return 0
    cause = f"{failed:,} of {total:,} rows are not consistent, and the limit is {math.floor(allowed * total):,}"
    print(f"The check failed: {cause if total else 'there are no rows'}.", file=sys.stderr)
    return GATE_FAILED
