"""Reporting how far each stage of the work has come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# Told the stage's name, such as "Tracking", how many steps it has done, and how many there are.
StageProgress = Callable[[str, int, int], object]
# Told how many more steps of one stage are done.
Progress = Callable[[int], object]


def no_progress(*_: object) -> None:
    pass


def begin_stage(progress: StageProgress, total: int, stage: str = "Tracking") -> Progress:
    """Announces a stage, and returns what its steps are reported to."""
    done = 0

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        progress(stage, done, total)

    advance(0)
    return advance


@contextmanager
def progress_bar(unit: str = "frame", **options: Any) -> Iterator[StageProgress]:
    """Shows each stage as a bar of its own, with the time left. `options` are tqdm's."""
    from tqdm import tqdm

    bars: list[tqdm] = []
    pause = 0.1 if sys.stderr.isatty() else 30  # A log file keeps every update.

    def show(stage: str, done: int, total: int) -> None:
        if bars and (getattr(bars[0], "desc", stage) != stage or done < bars[0].n):
            bars.pop().close()
        if not bars:
            bars.append(tqdm(desc=stage, total=total, unit=unit, mininterval=pause, **options))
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
