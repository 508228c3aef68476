"""Score any model's saved predictions, or pack them for a benchmark's server.

Predictions are a folder or a zip of <video>/<sentence id>/<frame>.png, or the run-length JSON
that `mevis segment` writes. For a data set whose masks are not public, they are checked and
written as the zip that its server expects.

With --table, --row or more than two runs, it prints a table of them. A run may then also be a
results.json, its folder, or the OUTPUT_DIR of a training.
"""

import argparse
import sys
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mevis_ext.cli.terminal import say
from mevis_ext.common.checks import repeated
from mevis_ext.common.errors import InputError
from mevis_ext.common.files import write_json

if TYPE_CHECKING:
    from mevis_ext.data.datasets.video import Video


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


def print_table(rows: Sequence[Sequence[str]], headings: Sequence[str] = ()) -> None:
    from tabulate import tabulate

    columns = ["left"] + ["right"] * (len(rows[0]) - 1)
    say(tabulate(rows, headings, colalign=columns, disable_numparse=True))


def run(args: argparse.Namespace) -> None:
    if not (args.predictions or args.row):
        raise InputError("name the predictions to score, or the runs for a table.")
    if args.table or args.row or args.more or not args.dataset or _names_scores(args):
        _tabulate(args)
    else:
        _score_or_pack(args)


def _names_scores(args: argparse.Namespace) -> bool:
    return any(Path(x).name == "results.json" for x in (args.predictions, args.baseline) if x)


def _load_videos(args: argparse.Namespace) -> list["Video"]:
    from mevis_ext.config import load_config
    from mevis_ext.data.datasets import catalog

    catalog.register_config_datasets(load_config(args.config_file))
    return sorted(catalog.load_videos(catalog.name_or_folder(args.dataset)), key=lambda x: x.name)


def _tabulate(args: argparse.Namespace) -> None:
    from mevis_ext.evaluation.comparison import ScoredRun, check_comparable, format_table, saved_run
    from mevis_ext.evaluation.io.saved import score_predictions
    from mevis_ext.evaluation.protocols.truth import has_truth
    from mevis_ext.evaluation.results import Results, protocol_of, results_file

    videos = cache(partial(_load_videos, args))

    def scored(path: str) -> ScoredRun:
        if not Path(path).expanduser().exists():
            raise InputError(f"{path} does not exist.")
        if not args.dataset:
            raise InputError(f"{path} holds no scores. To score predictions, add --dataset NAME.")
        if not all(map(has_truth, videos())):
            raise InputError(f"{args.dataset} has no public masks, so there can be no table.")
        protocol = protocol_of(args.dataset, args.protocol)
        results = score_predictions(
            path, videos(), protocol, missing_as_zero=args.missing_as_zero, workers=args.workers
        )
        scores = [score for video in results for score in video.scores]
        content = results_file(args.dataset, protocol, Results.of(scores, protocol), scores)
        return ScoredRun.of(content, path, Path(path))

    if args.json or args.submission or args.report is not None:
        raise InputError(
            "--json, --report and --submission need --dataset, and do not go with a table."
        )
    rows = {
        name: [saved_run(path, args.dataset) or scored(path) for path in paths]
        for name, paths in _rows(args).items()
    }
    for name, seeds in rows.items():
        if twice := repeated([run.file for run in seeds]):
            raise InputError(f"the row {name!r} has {twice} twice, which would shrink its spread.")
    runs = [run for seeds in rows.values() for run in seeds]
    check_comparable(runs, args.dataset, args.protocol)
    say(format_table(rows, args.table or "markdown"))
    notes = [f"{runs[0].dataset}, by the protocol {runs[0].protocol!r}."]
    notes += [_title(run.source, run.missing) for run in runs if run.missing]
    print(*notes, sep="\n", file=sys.stderr)


def _rows(args: argparse.Namespace) -> dict[str, list[str]]:
    """By the name of each row of the table, its runs."""
    rows = {path: [path] for path in filter(None, (args.predictions, args.baseline, *args.more))}
    for name, *paths in args.row:
        if not paths:
            raise InputError(f"--row takes a name and then its runs, but has only {name!r}.")
        rows.setdefault(name, []).extend(paths)
    return rows


def _score_or_pack(args: argparse.Namespace) -> None:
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
    videos = _load_videos(args)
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
    from mevis_ext.evaluation.io.predictions import CONFIDENCES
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
    tables = [(_title(args.predictions, sum(x.missing for x in scores)), results.table())]
    if args.baseline:
        baseline = score_predictions(args.baseline, videos, protocol, **options)
        others = [score for video in baseline for score in video.scores]
        theirs, difference = Results.of(others, protocol), Results.of(scores, protocol, others)
        content |= {"baseline": theirs.to_json(), "difference": difference.to_json()}
        tables.append((_title(args.baseline, sum(x.missing for x in others)), theirs.table()))
        tables.append((f"{args.predictions} minus {args.baseline}", difference.table(signed=True)))

    write_json(json_file, content, indent=1)
    say(f"{args.dataset}, {len(videos):,} videos. {protocol.note}")
    for title, (headings, *rows) in tables:
        say(f"\n{title}")
        print_table(rows, headings)
    if protocol.by_frame and content.get("difference", content)["mAP"] is None:
        say(
            "\nmAP is left out where a mask has no confidence. PNGs hold none: give them in "
            f"<video>/{CONFIDENCES}."
        )
    say(f"\nScores: {json_file}")
    if wants_report:
        file = Path(args.report) if args.report else json_file.with_name("report.html")
        reviews = [video.review for video in scored if video.review]
        write_report(file, args.dataset, protocol.note, results.table(), reviews)
        say(f"Report: {file}")


def _title(path: str, missing: int) -> str:
    return f"{path} ({missing:,} missing or wrongly sized masks count as 0)" if missing else path
