"""Decoding the next few frames while the caller works on this one."""

import threading
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

import numpy as np

from mevis_ext.data.video_input.transparency import ReadFrame


class ReadAhead:
    """A reader whose thread lives only while it has frames to read, so nothing need close it.

    Attributes:
        position: The frame that was last read, or is the last to be.
    """

    def __init__(self, read: ReadFrame) -> None:
        self._read, self._reading = read, threading.Lock()
        self._pending: dict[int, Future[np.ndarray]] = {}
        self.position = -1

    def __call__(self, frame: int) -> np.ndarray:
        ready = self._pending.get(frame)
        if ready is None or ready.exception():  # A fault is met again here, or not at all.
            wait(self._pending.values())
            self._pending, self.position = {}, frame
            return self._after(None, frame)
        self._pending = {later: each for later, each in self._pending.items() if later > frame}
        return ready.result()

    def request(self, frames: Iterable[int]) -> None:
        """Starts on those of the rising `frames` that lie ahead, unless it is still at work."""
        if not all(each.done() and not each.exception() for each in self._pending.values()):
            return
        thread, before = ThreadPoolExecutor(1, "read-ahead"), None
        with suppress(RuntimeError):  # No thread starts once Python is exiting.
            for frame in (each for each in frames if each > self.position):
                before = self._pending[frame] = thread.submit(self._after, before, frame)
                self.position = frame
        thread.shutdown(wait=False)

    def _after(self, before: Future[np.ndarray] | None, frame: int) -> np.ndarray:
        if before:
            before.result()  # It stops at a fault.
        with self._reading:  # Ctrl-C may have left a task that is not among the pending.
            return self._read(frame)
