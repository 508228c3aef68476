"""What a run shows: progress and results on the console, and everything in its log file."""

import logging
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from detectron2.utils import comm
from detectron2.utils.events import EventWriter, get_event_storage
from tabulate import tabulate

from mevis_ext.config.defaults import silence_iopath

logger = logging.getLogger(__name__)

_LOGGERS = ("mevis_ext", "detectron2", "fvcore", "py.warnings")
_SECONDS_BETWEEN_LINES = 10


@contextmanager
def logging_to(folder: Path) -> Iterator[None]:
    """Only this project's own messages reach the console, and of other processes only warnings."""
    silence_iopath()
    rank = comm.get_rank()
    folder.mkdir(parents=True, exist_ok=True)
    file = logging.FileHandler(
        folder / f"log.txt{f'.rank{rank}' if rank else ''}", encoding="utf-8"
    )
    file.setFormatter(logging.Formatter("[%(asctime)s %(name)s] %(levelname)s: %(message)s"))
    console = logging.StreamHandler(sys.stdout)
    console.setLevel(logging.WARNING if rank else logging.INFO)
    console.addFilter(logging.Filter("mevis_ext"))
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # A full disk is reported once, not for every line.
    loggers = [logging.getLogger(name) for name in _LOGGERS]
    for each in loggers:
        each.setLevel(logging.DEBUG)
        each.propagate = False
        each.handlers += [file, console]
    try:
        yield
    finally:
        logging.captureWarnings(False)
        for each in loggers:
            each.setLevel(logging.NOTSET)
            each.propagate = True
            each.handlers = [handler for handler in each.handlers if handler not in (file, console)]
        with suppress(OSError):
            file.close()


def results_table(results: Mapping[str, Mapping[str, Mapping[str, float]]]) -> str:
    """Args: results: by data set, then task, then metric."""
    rows = [
        {"data set": name, **scores} for name, tasks in results.items() for scores in tasks.values()
    ]
    return tabulate(rows, headers="keys", floatfmt=".2f", missingval="-")


class ProgressPrinter(EventWriter):
    """A line now and then: the step, the loss, the IoU, the speed and the time left."""

    def __init__(self, start_iter: int, max_iter: int) -> None:
        self._start_iter, self._max_iter = start_iter, max_iter
        self._started = time.monotonic()
        self._printed_at, self._printed_step = -float("inf"), start_iter

    def write(self) -> None:
        storage, now = get_event_storage(), time.monotonic()
        step = min(storage.iter + 1, self._max_iter)
        is_due = now - self._printed_at >= _SECONDS_BETWEEN_LINES or step == self._max_iter
        if not is_due or step <= self._printed_step or "total_loss" not in storage.histories():
            return
        self._printed_at, self._printed_step = now, step
        pace = (now - self._started) / (step - self._start_iter)
        histories = storage.histories()
        iou = f"  IoU {histories['train_iou'].median(20):.2f}" if "train_iou" in histories else ""
        logger.info(
            "step %d/%d  loss %.3f%s  %.2f s/step  %.1f%% waiting for data  %s left",
            step,
            self._max_iter,
            histories["total_loss"].median(20),
            iou,
            pace,
            100 * histories["data_share"].latest(),
            timedelta(seconds=round(pace * (self._max_iter - step))),
        )
