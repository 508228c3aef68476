"""Signals during a step that must not be left half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C, SIGTERM and a closed terminal take effect when the block ends."""
    received: list[int] = []
    try:
        with ExitStack() as handlers:
            if threading.current_thread() is threading.main_thread():  # No other may handle them.
                for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                    earlier = signal.signal(each, lambda number, _: received.append(number))
                    handlers.callback(signal.signal, each, earlier or signal.SIG_DFL)
            yield
    finally:
        for number in received:
            signal.raise_signal(number)


@contextmanager
def unwinding() -> Iterator[None]:
    """SIGTERM and a closed terminal run the block's clean-up, as Ctrl-C does, and then kill."""
    received: list[int] = []

    def leave(number: int, _: object) -> None:
        received.append(number)
        raise SystemExit(128 + number)

    try:
        with ExitStack() as handlers:
            if threading.current_thread() is threading.main_thread():
                for each in (signal.SIGTERM, signal.SIGHUP):
                    if signal.getsignal(each) == signal.SIG_DFL:  # Nobody handles or ignores it.
                        handlers.callback(signal.signal, each, signal.signal(each, leave))
            yield
    finally:
        for number in received:
            signal.raise_signal(number)
