"""SIGTERM, which a cluster sends before it takes a job away."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from detectron2.utils import comm

EXIT_CODE = 128 + signal.SIGTERM
_requested = threading.Event()


class Stopped(Exception):
    """All processes agreed to stop here."""


@contextmanager
def listening() -> Iterator[None]:
    """Within this, SIGTERM only asks, and the work stops where it safely can."""
    previous_handler = signal.signal(signal.SIGTERM, lambda *_: _requested.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
        _requested.clear()


def is_requested() -> bool:
    return _requested.is_set()


def stop_if_requested() -> None:
    """All processes must call this together. They all stop if any was asked to."""
    if any(comm.all_gather(is_requested())):
        raise Stopped
