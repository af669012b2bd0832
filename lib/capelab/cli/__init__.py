"""The `capelab` command. Each subcommand is a module, imported only when it runs, so `--help` answers at once."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from capelab.common.errors import StudyError

_FILE = "CSV, TSV, xlsx, JSON or Parquet; - for standard input"
_FORMATS = ("png", "pdf", "svg", "csv", "tex", "md")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def _share(text: str) -> Fraction:
    """Exactly as written, so that 29 rows of 100 are not more than 0.29."""
    with suppress(ValueError, ZeroDivisionError):
        if 0 <= (share := Fraction(text)) <= 1:
            return share
    raise argparse.ArgumentTypeError(f"give a share from 0 to 1, such as 0.3, and not {text!r}")


def _names(text: str) -> list[str]:
    return [name.strip().lower() for name in text.split(",")]


def _formats(text: str) -> list[str]:
    if not set(names := _names(text)) <= set(_FORMATS):
        raise argparse.ArgumentTypeError(f"give some of {','.join(_FORMATS)}, and not {text!r}")
    return names


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="capelab", description="A reproducible study of CaPE and SummaC.")
    parser.add_argument("--version", action="version", version=f"capelab {version('capelab')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="execute the notebooks, and write their figures, tables and results")
    _add_profile_options(run, "quick")
    run.add_argument("--out", type=Path, metavar="DIR", help="write notebooks, figures and results here")
    run.add_argument("--only", action="append", default=[], metavar="NN", help="run these notebooks: 03, or 01,02")
    run.add_argument(
        "--parts", metavar="A,B", help="with --only 06, 07 or 09: compute these parts, and keep the others"
    )
    run.add_argument("--record", action="store_true", help="also save the executed notebooks in notebooks/")

    redraw = commands.add_parser("redraw", help="draw every figure and table again from saved results")
    redraw.add_argument(
        "--profile", help="a recorded profile, or a run's --out folder (default: all that are recorded)"
    )
    redraw.add_argument("--data", type=Path, metavar="DIR", help="a data folder, to start from the human labels")
    redraw.add_argument("--out", type=Path, metavar="DIR", help="write to DIR/<profile>/, and not to figures/")
    redraw.add_argument(
        "--format",
        type=_formats,
        metavar="A,B",
        help="also write these formats: vector figures, and the tables as the notebooks show them",
    )

    lab = commands.add_parser("lab", help="open the notebooks in JupyterLab; other options go to Jupyter")
    lab.add_argument("--copy", action="store_true", help="only copy the notebooks, the docs and the adapter here")

    book = commands.add_parser("book", help="build a static site from the saved notebooks and the docs")
    book.add_argument("--out", type=Path, required=True, metavar="DIR", help="the site's folder; your files in it stay")

    fetch = commands.add_parser("fetch", help="build a data folder: corpus samples and human-labelled sets")
    fetch.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder to build")
    fetch.add_argument("--only", type=_names, default=[], metavar="A,B", help="only these data sets, such as xsum")

    merge = commands.add_parser("merge", help="write base + alpha x (expert - anti-expert) as a checkpoint or adapter")
    for name in ("base", "expert", "anti"):
        merge.add_argument(name, metavar=name.upper(), help="a model or a LoRA adapter: a folder, or a name on the Hub")
    merge.add_argument("--alpha", type=float, required=True, help="the weight of the contrast; the paper uses 0.2 to 1")
    merge.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    merge.add_argument("--full", action="store_true", help="write a whole checkpoint, even from adapters")
    merge.add_argument("--keep-dtype", action="store_true", help="write a whole checkpoint in the base's dtype")

    score = commands.add_parser("score", help="say whether each summary is consistent with its document, and why not")
    score.add_argument("file", type=Path, nargs="?", metavar="FILE", help=_FILE)
    score.add_argument("--document", metavar="TEXT", help="with --summary: one pair, in place of a file")
    score.add_argument("--summary", metavar="TEXT")
    _add_detector_options(score)
    score.add_argument("--threshold", type=float, metavar="T", help="a score above it passes (cover's own is 0.5)")
    score.add_argument("--strict", action="store_true", help="exit with status 3 unless every row is consistent")
    score.add_argument("--max-failed", type=_share, metavar="SHARE", help="likewise, but allow this share to fail: 0.3")
    score.add_argument("--evidence", action="store_true", help="add each sentence's score and evidence, as JSON")
    score.add_argument("--out", type=Path, metavar="FILE", help="write here, in the name's format; .html is a report")

    compare = commands.add_parser("compare", help="compare two systems' summaries of the same documents")
    compare.add_argument("file", type=Path, metavar="FILE", help=_FILE)
    compare.add_argument("--columns", required=True, metavar="OLD,NEW", help="the two columns of summaries")
    _add_detector_options(compare, "reference")
    compare.add_argument("--threshold", type=float, metavar="T", help="a score above it passes (cover's own is 0.5)")
    compare.add_argument("--out", type=Path, metavar="FILE", help="also write the table here, in the name's format")

    calibrate = commands.add_parser("calibrate", help="fit a threshold to your own labelled rows, and test it")
    calibrate.add_argument("file", type=Path, metavar="FILE", help=_FILE)
    _add_detector_options(calibrate)
    calibrate.add_argument("--label-column", metavar="NAME", help="likewise; 1 or yes in it means consistent")

    fit = commands.add_parser("fit", help="train a detector's weights, for `score --option weights=PATH`")
    fit.add_argument("detector", choices=["cover", "cover-fast", "summac-conv", "dae", "factcc-style"])
    _add_profile_options(fit, "xsum-cpu")
    fit.add_argument("--out", type=Path, required=True, metavar="PATH", help="a new file, or folder for a whole model")
    return parser


def _add_profile_options(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--profile", default=default, help="a built-in profile or a YAML file (default: %(default)s)")
    parser.add_argument("--data", type=Path, metavar="DIR", help="a data folder, as `capelab fetch` builds it")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="the cache folder (default: data/runs/cache)")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a profile setting")


def _add_detector_options(parser: argparse.ArgumentParser, other_column: str = "summary") -> None:
    parser.add_argument("--detector", default="cover", metavar="NAME", help="cover (default), cover-fast, dae, ...")
    parser.add_argument("--option", action="append", default=[], metavar="KEY=VALUE", help="an option of the detector")
    parser.add_argument("--document-column", metavar="NAME", help="if it has none of the usual names, or several")
    parser.add_argument(f"--{other_column}-column", metavar="NAME", help="likewise")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options, rest = parser.parse_known_args(arguments)
    if rest and options.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    options.rest = rest
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="replace")  # Windows redirects output in an encoding that has no α
    try:
        return import_module(f"capelab.cli.{options.command}").main(options) or 0
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (StudyError, OSError) as error:
        print("capelab:", re.sub(r"^\[Errno \d+\] ", "", str(error)), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\ncapelab: stopped.", file=sys.stderr)
        return 130
