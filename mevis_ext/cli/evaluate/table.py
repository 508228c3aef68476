"""A table of several runs."""

import argparse
import sys
from functools import cache, partial
from pathlib import Path

from mevis_ext.cli.evaluate.scores import dataset_videos, run_title
from mevis_ext.cli.terminal import say
from mevis_ext.common.checks import repeated
from mevis_ext.common.errors import InputError
from mevis_ext.evaluation.comparison import ScoredRun, check_comparable, format_table, saved_run
from mevis_ext.evaluation.io.saved import score_predictions
from mevis_ext.evaluation.protocols.truth import has_truth
from mevis_ext.evaluation.results import Results, protocol_of, results_file


def print_runs(args: argparse.Namespace) -> None:
    videos = cache(partial(dataset_videos, args))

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
    notes += [run_title(run.source, run.missing) for run in runs if run.missing]
    print(*notes, sep="\n", file=sys.stderr)


def _rows(args: argparse.Namespace) -> dict[str, list[str]]:
    """By the name of each row of the table, its runs."""
    rows = {path: [path] for path in filter(None, (args.predictions, args.baseline, *args.more))}
    for name, *paths in args.row:
        if not paths:
            raise InputError(f"--row takes a name and then its runs, but has only {name!r}.")
        rows.setdefault(name, []).extend(paths)
    return rows
