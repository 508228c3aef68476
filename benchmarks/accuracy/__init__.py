"""A config's score, time and kinds of loss on real clips. `python -m benchmarks.accuracy` has
the options; as one of the benchmarks, this measures the default on the quick subset.
"""

from collections.abc import Iterator

from benchmarks.accuracy.report import RELEASED, SetFigures, describe
from benchmarks.accuracy.running import OUTPUT, Run
from benchmarks.accuracy.sets import QUICK, SETS
from benchmarks.figures import Figure, real_data


def measure() -> Iterator[Figure]:
    sets = {SETS[name]: videos for name, videos in QUICK.items()}
    for figures in Run(real_data(), OUTPUT).measure(sets):
        _, *lines = describe(figures, SetFigures.load(RELEASED, figures.name))
        name, detail = f"{figures.name}, {figures.metric}", "\n".join(["", *lines])
        yield Figure(name, figures.mean("score"), figures.mean("centre"), "", detail=detail)
