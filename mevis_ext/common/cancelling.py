"""Ending a thread's work from another thread, between two calls of a model."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_request: ContextVar[threading.Event | None] = ContextVar("request", default=None)


class Cancelled(BaseException):
    """Not an `Exception`, so that no fallback takes it for a failure."""


@contextmanager
def cancelled_by(request: threading.Event) -> Iterator[None]:
    token = _request.set(request)
    try:
        yield
    finally:
        _request.reset(token)


def check_cancelled() -> None:
    if (request := _request.get()) and request.is_set():
        raise Cancelled
