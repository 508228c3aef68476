"""Measures a config on real clips: its score, its time, and where it loses points.

A run that was stopped goes on from its last whole video when it is started again.

The candidates are chosen without the truth: first those that a sentence chose, then those that some
sentence ranks highest. Each figure is defined for true masks, and in brackets for true points.

best candidates  The score of each target's best candidate.
                 (Some choice of candidates is right in every marked frame.)
not proposed     No candidate has an IoU of 0.5 with the target in any frame.
                 (In no marked frame do the candidates reach all its points.)
wrongly chosen   The best candidates' score, less the answer's.
                 (Some choice is right, but not this one.)
lost or swapped  What the best candidate loses in frames where its IoU is under 0.1.
                 (A choice is right in some marked frame, but none in all.)
badly outlined   What it loses in the other frames.
                 (The points are reached only by masks that cover an `off` point too.)
doubled          A candidate has an IoU of 0.5 with a longer one in half of its frames.
"""

import argparse
import math
import signal
from collections.abc import Sequence
from pathlib import Path

from benchmarks.accuracy.report import RELEASED, SetFigures, describe
from benchmarks.accuracy.running import CHECKOUT, OUTPUT, Run
from benchmarks.accuracy.sets import QUICK, SETS
from benchmarks.figures import Skipped, real_data
from mevis_ext.common.errors import InputError, exit_on_user_error


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.accuracy",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sets", nargs="*", metavar="SET", help=f"{', '.join(SETS)}; by default all")
    part = parser.add_mutually_exclusive_group().add_argument
    part("--quick", action="store_true", help="a few short clips, for daily work")
    part("--videos", nargs="+", default=(), metavar="NAME", help="only these, of one set")
    add("--config-file", default="zero_shot", metavar="CONFIG")
    add("--opts", nargs="+", default=(), metavar="KEY VALUE")
    add("--plugin", action="append", default=[], metavar="MODULE_OR_FILE")
    add("--checkout", type=_path, default=CHECKOUT, help="the code to measure; by default this")
    add("--output", type=_path, default=OUTPUT, help="for each set's figures, and the masks")
    add("--against", type=_path, help="another run's output; by default the release's figures")
    add("--score-only", action="store_true", help="quicker: draw only what the sentences chose")
    add("--minutes", type=float, default=math.inf, help="start no video later; 0 only reports")
    args = parser.parse_args(arguments)
    known = QUICK if args.quick else SETS
    if unknown := [name for name in args.sets if name not in known]:
        parser.error(f"{unknown[0]!r} is not among the sets: {', '.join(known)}")
    if args.videos and len(args.sets) != 1:
        parser.error("--videos needs one set")
    if args.against and not args.against.is_dir():
        parser.error(f"there is no folder {args.against}")
    sets = {SETS[name]: QUICK[name] if args.quick else args.videos for name in args.sets or known}
    # Read first, as this run may write to the same folder.
    others = {each.name: SetFigures.load(args.against or RELEASED, each.name) for each in sets}
    try:
        data = real_data()
    except Skipped as reason:
        raise InputError(f"{reason}.") from None
    options = args.config_file, args.opts, args.plugin
    run = Run(data, args.output, args.checkout, *options, draws_candidates=not args.score_only)
    for figures in run.measure(sets, args.minutes):
        print(*describe(figures, others[figures.name]), sep="\n", flush=True)


def _path(text: str) -> Path:
    return Path(text).expanduser()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the child is stopped too.
    with exit_on_user_error():
        main()
