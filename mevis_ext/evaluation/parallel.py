"""Spreading work over the cores, with only a few results in memory at a time."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import contextmanager
from typing import Any, TypeVar

import cv2

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# In a forked worker: does the job for the item at an index.
_job: Callable[[int], Any]


def core_count() -> int:
    """The cores that this process may use, which on a cluster are not all of the machine's."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def map_on_threads(
    work: Callable[[_Item], _Result], items: Iterable[_Item], workers: int
) -> Iterator[_Result]:
    """Like `map`. The calling thread makes the next items while the others work."""
    return _map_in_order(ThreadPoolExecutor(workers), work, items, workers + 1)


def map_on_processes(
    work: Callable[[_Item], _Result], items: Sequence[_Item], workers: int | None = None
) -> Iterator[_Result]:
    """Like `map`. Workers are forked, so they share the annotations and start at once."""
    workers = min(workers or core_count(), len(items))
    if workers <= 1:
        yield from map(work, items)
    elif sys.platform != "linux":  # Elsewhere forking is missing or unsafe.
        yield from map_on_threads(work, items, workers)
    else:
        pool = ProcessPoolExecutor(
            workers,
            multiprocessing.get_context("fork"),
            initializer=_start_worker,
            initargs=(lambda index: work(items[index]),),
        )
        with _forking():
            yield from _map_in_order(pool, _run_job, range(len(items)), 4 * workers)


def _map_in_order(
    pool: Executor, work: Callable[[_Item], _Result], items: Iterable[_Item], window: int
) -> Iterator[_Result]:
    pending: deque[Future[_Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= window:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _forking() -> Iterator[None]:
    """OpenCV's threads do not survive a fork, and the workers use no other library's."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(0)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
            yield
    except BrokenExecutor:
        raise ChildProcessError(
            "a worker process was killed, perhaps for lack of memory."
        ) from None
    finally:
        cv2.setNumThreads(threads)


def _start_worker(job: Callable[[int], Any]) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """Otherwise a killed parent leaves its workers waiting for ever."""
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _run_job(index: int) -> Any:
    return _job(index)
