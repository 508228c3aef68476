"""Reporting how far each stage of the work has come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mevis_ext.common.cache import lookups

# Told the stage's name, such as "Tracking", how many steps it has done, and how many there are.
StageProgress = Callable[[str, int, int], object]
# Told how many more steps of one stage are done.
Progress = Callable[[int], object]


def no_progress(*_: object) -> None:
    pass


@dataclass
class _Stage:
    report: StageProgress
    name: str
    total: int
    done: int = 0

    def __call__(self, steps: int) -> None:
        self.done += steps
        self.report(self.name, self.done, self.total)


def begin_stage(progress: StageProgress, total: int, stage: str = "Tracking") -> Progress:
    """Announces a stage, and returns what its steps are reported to."""
    advance = _Stage(progress, stage, total)
    advance(0)
    return advance


def later_stages(progress: Progress) -> StageProgress:
    """Where to announce the stages that follow this one."""
    return progress.report if isinstance(progress, _Stage) else no_progress


class Pace:
    """How fast one stage does new work. Steps that the cache answers say nothing of that.

    Attributes:
        is_cached: Whether the latest step was one of those.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.is_cached, self._clock, self._lookups = False, clock, lookups.copy()
        self._steps, self._seconds, self._time, self._has_begun = 0, 0.0, clock(), False

    @property
    def rate(self) -> float | None:
        """In steps a second, once it is known."""
        return self._steps / self._seconds if self._steps and self._seconds else None

    def note(self, steps: int) -> None:
        # A step that looks nothing up, as between two keyframes, is of the kind before it.
        if new := lookups - self._lookups:
            self.is_cached, self._lookups = not new["misses"], lookups.copy()
        before, self._time = self._time, self._clock()
        if self.is_cached:
            return
        if self._has_begun:  # The first new step may have loaded a model.
            self._steps, self._seconds = self._steps + steps, self._seconds + self._time - before
        self._has_begun |= steps > 0


@contextmanager
def progress_bar(unit: str = "frame", **options: Any) -> Iterator[StageProgress]:
    """Shows each stage as a bar of its own, with the time left. `options` are tqdm's."""
    from tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, **arguments: Any) -> None:
            self.pace = Pace()
            super().__init__(**arguments)

        @property
        def format_dict(self) -> dict[str, Any]:
            # Without a rate, tqdm takes that of all steps so far, which the note then explains.
            note = "from the cache" if self.pace.is_cached else None
            return {**super().format_dict, "rate": self.pace.rate, "postfix": note}

    bars: list[Bar] = []
    pause = 0.1 if sys.stderr.isatty() else 30  # A log file keeps every update.

    def show(stage: str, done: int, total: int) -> None:
        if bars and (getattr(bars[0], "desc", stage) != stage or done < bars[0].n):
            bars.pop().close()
        if not bars:
            # By default, quick steps would teach tqdm to wait for as many slow ones.
            timing = {"mininterval": pause, "miniters": 0}
            bars.append(Bar(desc=stage, total=total, unit=unit, **timing, **options))
        bars[0].pace.note(done - bars[0].n)
        bars[0].update(done - bars[0].n)

    try:
        yield show
    finally:
        for bar in bars:
            bar.close()


def with_progress_bar(items: Any, stage: str, unit: str) -> Iterator[Any]:
    """Yields the items. Of several processes, the main one shows the bar."""
    from detectron2.utils import comm

    delay = 0 if sys.stderr.isatty() else 60
    with progress_bar(unit, leave=False, delay=delay, disable=not comm.is_main_process()) as show:
        advance = begin_stage(show, len(items), stage)
        for item in items:
            yield item
            advance(1)
