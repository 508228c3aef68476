"""Scoring predictions, perhaps against a baseline, or packing them for a server."""

import argparse
from pathlib import Path
from typing import Any

from mevis_ext.cli.terminal import print_table, say
from mevis_ext.common.errors import InputError
from mevis_ext.common.files import write_json
from mevis_ext.config import load_config
from mevis_ext.data.datasets import catalog
from mevis_ext.data.datasets.video import Video
from mevis_ext.evaluation.io.saved import score_predictions, write_submission
from mevis_ext.evaluation.io.video_predictions import CONFIDENCES
from mevis_ext.evaluation.protocols.truth import has_truth
from mevis_ext.evaluation.results import Results, protocol_of, results_file
from mevis_ext.visualization.report import write_report


def score_or_pack(args: argparse.Namespace) -> None:
    inputs = list(filter(None, (args.predictions, args.baseline)))
    for output in filter(None, (args.json, args.report, args.submission)):
        if Path(output).is_dir():
            raise InputError(f"{output} is a folder. Name the file to write.")
        if Path(output).resolve() in {Path(each).resolve() for each in inputs}:
            raise InputError(f"{output} holds the predictions. Name another file to write.")
    # Else `--report BASELINE` would overwrite the baseline.
    if args.report and Path(args.report).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report takes an .html file, not {args.report}.")
    videos = dataset_videos(args)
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


def _score(args: argparse.Namespace, videos: list[Video], json_file: Path) -> None:
    protocol = protocol_of(args.dataset, args.protocol)
    options: dict[str, Any] = {"missing_as_zero": args.missing_as_zero, "workers": args.workers}
    wants_report = args.report is not None
    scored = score_predictions(
        args.predictions, videos, protocol, with_review=wants_report, **options
    )
    scores = [score for video in scored for score in video.scores]
    results = Results.of(scores, protocol)
    content = results_file(args.dataset, protocol, results, scores)
    tables = [(run_title(args.predictions, sum(x.missing for x in scores)), results.table())]
    if args.baseline:
        baseline = score_predictions(args.baseline, videos, protocol, **options)
        others = [score for video in baseline for score in video.scores]
        theirs, difference = Results.of(others, protocol), Results.of(scores, protocol, others)
        content |= {"baseline": theirs.to_json(), "difference": difference.to_json()}
        tables.append((run_title(args.baseline, sum(x.missing for x in others)), theirs.table()))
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


def dataset_videos(args: argparse.Namespace) -> list[Video]:
    catalog.register_config_datasets(load_config(args.config_file))
    return sorted(catalog.load_videos(catalog.name_or_folder(args.dataset)), key=lambda x: x.name)


def run_title(path: str, missing: int) -> str:
    return f"{path} ({missing:,} missing or wrongly sized masks count as 0)" if missing else path
