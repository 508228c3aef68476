"""Reading a video's frames in any order, with few of them decoded twice."""

import threading
from collections import OrderedDict
from collections.abc import Container, Iterable
from itertools import islice

import numpy as np

from mevis_ext.common.cancelling import check_cancelled
from mevis_ext.data.video_input.read_ahead import ReadAhead
from mevis_ext.data.video_input.spill import Spill
from mevis_ext.data.video_input.transparency import ReadFrame

# All in frames.
_RECENT = 3
_AHEAD = 4
_FIRST_BLOCK = 8
_LONGEST_STEP_BACK = 60  # A longer one is a jump, which says nothing of the next.


class FrameStore:
    """One decoder, and the frames that will be read again. Threads may share it."""

    def __init__(self, read: ReadFrame, length: int, shape: tuple[int, ...]) -> None:
        """Args: shape: Of what `read` returns."""
        self._decoder, self._length, self._spill = ReadAhead(read), length, Spill(shape)
        self._recent: OrderedDict[int, np.ndarray] = OrderedDict()
        self._retained: set[int] = set()
        self._cursor, self._previous, self._block = length, -1, _FIRST_BLOCK
        self._lock = threading.Lock()

    def retain(self, frames: Iterable[int]) -> None:
        """These frames are kept once they have been decoded."""
        frames = set(map(int, frames))
        with self._lock:
            self._retained |= frames

    def move_to(self, cursor: int) -> None:
        """Says that the frames from `cursor` on will be read in turn, and none before it.

        Those that are decoded early, for a reader that looks ahead, are kept until it passes them.
        """
        with self._lock:
            for frame in range(self._cursor, cursor):
                if frame not in self._retained:
                    self._spill.discard(frame)
            self._cursor = cursor

    def read(self, frame: int) -> np.ndarray:
        """Returns: The frame, which other callers may be given too."""
        frame = range(self._length)[frame]
        with self._lock:
            if frame not in self._recent:
                is_kept = frame in self._spill
                self._recent[frame] = self._spill.get(frame) if is_kept else self._decode(frame)
            self._recent.move_to_end(frame)
            if len(self._recent) > _RECENT:
                oldest, pixels = self._recent.popitem(last=False)
                if oldest in self._retained or oldest in self._window:
                    self._spill.put(oldest, pixels, spared=self._window)
            self._previous = frame
            return self._recent[frame]

    @property
    def _window(self) -> range:
        return range(self._cursor, min(self._cursor + self._spill.capacity - 1, self._length))

    def _decode(self, frame: int) -> np.ndarray:
        window = self._window
        if frame not in window and 0 < self._previous - frame <= _LONGEST_STEP_BACK:
            block = self._block_before(frame)
            self._keep(block, spared=set(block))
            return self._decoder(frame)
        self._block = _FIRST_BLOCK
        first = window.start if frame in window else max(window.start, self._decoder.position + 1)
        self._keep(range(first, min(frame, window.stop)), spared=window)
        pixels = self._decoder(frame)
        if frame in window or frame - 1 in self._recent:
            following = range(frame + 1, self._length)[:_AHEAD]
            self._decoder.request(each for each in following if each not in self._spill)
        return pixels

    def _block_before(self, frame: int) -> list[int]:
        """What a reader that goes backwards will want next. The further it goes, the more."""
        earlier: Iterable[int] = reversed(range(frame))
        if self._previous - frame > 1 and {frame, self._previous} <= self._retained:
            earlier = (each for each in earlier if each in self._retained)
        count = min(self._block, self._spill.capacity // 2)
        self._block = 2 * count
        return sorted(islice(earlier, count))

    def _keep(self, frames: Iterable[int], spared: Container[int]) -> None:
        for frame in frames:
            if frame not in self._spill:
                check_cancelled()
                pixels = self._recent[frame] if frame in self._recent else self._decoder(frame)
                self._spill.put(frame, pixels, spared)
