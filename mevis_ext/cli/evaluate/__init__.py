"""Score any model's saved predictions, or pack them for a benchmark's server.

Predictions are a folder or a zip of <video>/<sentence id>/<frame>.png, or the run-length JSON
that `mevis segment` writes. For a data set whose masks are not public, they are checked and
written as the zip that its server expects.

With --table, --row or more than two runs, it prints a table of them. A run may then also be a
results.json, its folder, or the OUTPUT_DIR of a training.
"""

import argparse
from pathlib import Path

from mevis_ext.common.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "predictions", metavar="PREDICTIONS", nargs="?", help="a folder, a zip or a .json"
    )
    parser.add_argument(
        "baseline", metavar="BASELINE", nargs="?", help="other predictions, to compare with"
    )
    parser.add_argument("more", metavar="RUN", nargs="*", help="more runs, for a table")
    add_dataset_arguments(parser, is_required=False)
    parser.add_argument(
        "--table",
        choices=("markdown", "csv", "latex"),
        help="print the runs side by side, and nothing else",
    )
    parser.add_argument(
        "--row",
        action="append",
        nargs="+",
        default=[],
        metavar=("NAME", "RUN"),
        help="a row of the table: the mean and spread of these runs, such as one model's seeds",
    )
    parser.add_argument(
        "--protocol",
        help="not the set's default one: 'merged' for Ref-DAVIS17, 'sentences' for MeViS v2, "
        "'every_frame' for JHMDB-Sentences",
        metavar="NAME",
    )
    parser.add_argument(
        "--missing-as-zero",
        action="store_true",
        help="score a missing or wrongly sized mask as 0, instead of stopping",
    )
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="default: output/evaluate/NAME/results.json"
    )
    parser.add_argument(
        "--report",
        nargs="?",
        const="",
        metavar="FILE",
        help="also write an HTML report, by default report.html beside the JSON",
    )
    parser.add_argument(
        "--submission",
        type=Path,
        metavar="FILE",
        help="the zip for the server, by default submission.zip beside the JSON",
    )


def add_dataset_arguments(parser: argparse.ArgumentParser, is_required: bool = True) -> None:
    parser.add_argument(
        "--dataset",
        required=is_required,
        metavar="NAME",
        help="such as mevis_val, or the path of a folder in the MeViS layout",
    )
    parser.add_argument(
        "--config-file", default="base", metavar="FILE", help="a config, for its DATASETS.FOLDERS"
    )
    parser.add_argument("--workers", type=count, metavar="N", help="default: one for each core")


def count(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return number


def run(args: argparse.Namespace) -> None:
    from mevis_ext.cli.evaluate.scores import score_or_pack
    from mevis_ext.cli.evaluate.table import print_runs

    if not (args.predictions or args.row):
        raise InputError("name the predictions to score, or the runs for a table.")
    if args.table or args.row or args.more or not args.dataset or _names_scores(args):
        print_runs(args)
    else:
        score_or_pack(args)


def _names_scores(args: argparse.Namespace) -> bool:
    return any(Path(x).name == "results.json" for x in (args.predictions, args.baseline) if x)
