"""List everything wrong with a data set, and print its counts.

Every frame and every mask is read. The exit status is 1 if anything is wrong.
"""

import argparse
from pathlib import Path

from mevis_ext.cli.evaluate import add_dataset_arguments, count
from mevis_ext.cli.terminal import print_table, say
from mevis_ext.common.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_arguments(parser)
    parser.add_argument(
        "--preview",
        type=count,
        metavar="N",
        help="also draw N training clips as the config augments them, with masks and sentences",
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("output", "preview"),
        metavar="DIR",
        help="the folder for those pictures (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    from mevis_ext.config import load_config
    from mevis_ext.data.datasets import catalog
    from mevis_ext.evaluation.diagnosis.dataset_check import check_dataset

    cfg = load_config(args.config_file)
    catalog.register_config_datasets(cfg)
    findings = check_dataset(catalog.name_or_folder(args.dataset), args.workers)
    if findings.counts:
        counts = [[name, f"{number:,}"] for name, number in findings.counts.items()]
        print_table(counts, [args.dataset, "count"])
    for note in findings.notes:
        say(f"note: {note}")
    for problem in findings.problems:
        say(f"problem: {problem}")
    if number := len(findings.problems):
        raise InputError(
            f"{args.dataset} has {number:,} problem{'s' * (number > 1)}, listed above."
        )
    say("No problems found.")
    if args.preview:
        from mevis_ext.visualization.preview import save_previews

        for path in save_previews(cfg, args.dataset, args.preview, args.output):
            say(f"Preview: {path}")
