"""Try it in the browser, on this machine, at an address that holds a secret token."""

import argparse
import signal
import threading
from contextlib import suppress
from importlib.util import find_spec

from mevis_ext.cli.predictor_options import add_predictor_options, build_predictor
from mevis_ext.common.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=7860, help="default: %(default)s; 0 takes any free one"
    )
    parser.add_argument(
        "--max-upload",
        type=int,
        default=200,
        metavar="MB",
        help="the largest video that is accepted (default: %(default)s)",
    )
    add_predictor_options(parser)


def run(args: argparse.Namespace) -> None:
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise InputError("the demo needs its extra. Install that: pip install fastapi uvicorn")
    if args.max_upload < 1:
        raise InputError(f"--max-upload must be 1 MB or more, but is {args.max_upload}.")
    from mevis_ext.cli.demo.server import listen, serving

    with (
        listen(args.port) as listener,
        serving(build_predictor(args), listener, args.max_upload) as url,
        suppress(KeyboardInterrupt),
    ):
        # Being told to end removes the uploads too.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        print(f"Open {url} in a browser. Ctrl+C stops the demo.", flush=True)
        threading.Event().wait()
