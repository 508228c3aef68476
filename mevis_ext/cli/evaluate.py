"""Score any model's saved predictions, or pack them for a benchmark's server.

Predictions are a folder or a zip of <video>/<sentence id>/<frame>.png, or the run-length JSON
that `mevis segment` writes. For a data set whose masks are not public, they are checked and
written as the zip that its server expects.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mevis_ext.cli.terminal import say
from mevis_ext.common.errors import InputError
from mevis_ext.common.files import write_json

if TYPE_CHECKING:
    from mevis_ext.data.datasets.video import Video
    from mevis_ext.evaluation.protocols.scoring import SentenceScore


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("predictions", metavar="PREDICTIONS", help="a folder, a zip or a .json")
    parser.add_argument(
        "baseline", metavar="BASELINE", nargs="?", help="other predictions, to compare with"
    )
    add_dataset_arguments(parser)
    parser.add_argument(
        "--protocol",
        help="not the set's default one: 'merged' for Ref-DAVIS17, 'sentences' for MeViS v2",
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


def add_dataset_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dataset",
        required=True,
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


def print_table(rows: Sequence[Sequence[str]], headings: Sequence[str] = ()) -> None:
    from tabulate import tabulate

    columns = ["left"] + ["right"] * (len(rows[0]) - 1)
    say(tabulate(rows, headings, colalign=columns, disable_numparse=True))


def run(args: argparse.Namespace) -> None:
    from mevis_ext.config import load_config
    from mevis_ext.data.datasets import catalog
    from mevis_ext.evaluation.io.saved import write_submission
    from mevis_ext.evaluation.protocols.truth import has_truth

    inputs = list(filter(None, (args.predictions, args.baseline)))
    for output in filter(None, (args.json, args.report, args.submission)):
        if Path(output).is_dir():
            raise InputError(f"{output} is a folder. Name the file to write.")
        if Path(output).resolve() in {Path(each).resolve() for each in inputs}:
            raise InputError(f"{output} holds the predictions. Name another file to write.")
    # Else `--report BASELINE` would overwrite the baseline.
    if args.report and Path(args.report).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report takes an .html file, not {args.report}.")
    catalog.register_config_datasets(load_config(args.config_file))
    videos = catalog.load_videos(catalog.name_or_folder(args.dataset))
    videos.sort(key=lambda video: video.name)
    default = Path("output", "evaluate", Path(args.dataset).resolve().name, "results.json")
    json_file = args.json or default
    can_score = all(map(has_truth, videos))
    if can_score:
        _score(args, videos, json_file)
    elif args.baseline or args.report is not None:
        raise InputError(
            f"{args.dataset} has no public masks, so there can be no report or comparison."
        )
    else:
        say(f"{args.dataset} has no public masks. Packing the predictions for its server.")
    if args.submission or not can_score:
        file = args.submission or json_file.with_name("submission.zip")
        write_submission(args.predictions, args.dataset, videos, file, args.workers)
        masks = sum(len(video.sentences) * len(video.frame_names) for video in videos)
        say(f"Submission, with all {masks:,} masks of {len(videos):,} videos checked: {file}")


def _score(args: argparse.Namespace, videos: list["Video"], json_file: Path) -> None:
    from mevis_ext.evaluation.io.saved import score_predictions
    from mevis_ext.evaluation.results import Results, protocol_of, results_file
    from mevis_ext.visualization.report import write_report

    protocol = protocol_of(args.dataset, args.protocol)
    options: dict[str, Any] = {"missing_as_zero": args.missing_as_zero, "workers": args.workers}
    wants_report = args.report is not None
    scored = score_predictions(
        args.predictions, videos, protocol, with_review=wants_report, **options
    )
    scores = [score for video in scored for score in video.scores]
    results = Results.of(scores, protocol)
    content = results_file(args.dataset, protocol, results, scores)
    tables = [(_title(args.predictions, scores), results.table())]
    if args.baseline:
        baseline = score_predictions(args.baseline, videos, protocol, **options)
        others = [score for video in baseline for score in video.scores]
        theirs, difference = Results.of(others, protocol), Results.of(scores, protocol, others)
        content |= {"baseline": theirs.to_json(), "difference": difference.to_json()}
        tables.append((_title(args.baseline, others), theirs.table()))
        tables.append((f"{args.predictions} minus {args.baseline}", difference.table(signed=True)))

    write_json(json_file, content, indent=1)
    say(f"{args.dataset}, {len(videos):,} videos. {protocol.note}")
    for title, (headings, *rows) in tables:
        say(f"\n{title}")
        print_table(rows, headings)
    say(f"\nScores: {json_file}")
    if wants_report:
        file = Path(args.report) if args.report else json_file.with_name("report.html")
        reviews = [video.review for video in scored if video.review]
        write_report(file, args.dataset, protocol.note, results.table(), reviews)
        say(f"Report: {file}")


def _title(path: str, scores: Sequence["SentenceScore"]) -> str:
    missing = sum(score.missing for score in scores)
    return f"{path} ({missing:,} missing or wrongly sized masks count as 0)" if missing else path
