"""Runs the benchmarks, or those named, and prints each figure beside its target."""

import argparse
import sys
from importlib import import_module

from benchmarks.figures import Skipped
from mevis_ext.common.errors import exit_on_user_error

SPEED = ("mapper", "scoring", "sentences", "annotations", "long_video", "exports", "constants")
# These train or run large models, for minutes each.
SLOW = (
    "accuracy", "actions", "camera", "clicks", "describer", "editing", "faces", "frozen_tracks",
    "identities", "jhmdb", "learning_curve", "look_alikes", "matting", "pedestrians", "pointing",
    "quickstart", "reading", "refusals", "review", "street", "subjects", "trajectories",
)  # fmt: skip


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"by default {', '.join(SPEED)}; also {', '.join(SLOW)}",
    )
    names = parser.parse_args().names or SPEED
    if unknown := set(names) - {*SPEED, *SLOW}:
        parser.error(f"there is no benchmark called {unknown.pop()!r}")
    missed = False
    for name in names:
        try:
            for figure in import_module(f"benchmarks.{name}").measure():
                missed |= not figure.is_met
                print(figure, flush=True)
        except Skipped as reason:
            print(f"skip  {name}: {reason}")
    return int(missed)


if __name__ == "__main__":
    with exit_on_user_error():
        sys.exit(main())
