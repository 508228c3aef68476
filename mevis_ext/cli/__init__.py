"""The `mevis` command.

Each subcommand is a module with `add_arguments(parser)` and `run(args)`. It imports torch and
Detectron2 inside `run`, so that help is instant and works without them.
"""

import argparse
import gc
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

from mevis_ext.common.errors import InputError, exit_on_user_error
from mevis_ext.common.plugins import load_plugins

COMMANDS = ("train", "segment", "export", "evaluate", "check", "describe", "demo", "fetch", "cache")
_NO_DETECTRON2 = (
    "Detectron2 is not installed, and is not on PyPI. Get it with "
    "`conda install -c conda-forge detectron2`, or use ./run in a checkout of this project, "
    "which sets everything up."
)


def command_line(arguments: Sequence[str] | None = None) -> int:
    """`main`, in a process of its own."""
    # Imports make a million objects, which the collector would go through again and again, and
    # once more at the end. That takes seconds.
    gc.set_threshold(200_000)
    status = main(arguments)
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="mevis", description="Referring video segmentation: a video and a sentence to masks."
    )
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        command = import_module(f"{__name__}.{name}")
        summary = (command.__doc__ or "").splitlines()[0]
        subparser = subparsers.add_parser(name, help=summary, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.add_argument(
            "--plugin",
            action="append",
            default=[],
            metavar="MODULE_OR_FILE",
            help="your own stages, data sets and config keys; may be repeated",
        )
        subparser.set_defaults(run=command.run)
    args, rest = parser.parse_known_args(arguments)
    # argparse takes no sentences after an option once it has found none before it.
    if hasattr(args, "sentences") and not any(each.startswith("-") for each in rest):
        args.sentences += rest
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    with exit_on_user_error():
        if find_spec("detectron2") is None:
            raise InputError(_NO_DETECTRON2)
        load_plugins(args.plugin)
        return args.run(args) or 0
