"""Decoded frames that wait to be read again."""

import io
import math
import shutil
import tempfile
from collections import OrderedDict
from collections.abc import Container
from contextlib import suppress

import numpy as np

_DISK_BYTES = 2 << 30
_DISK_SHARE = 0.25  # Of the free space. The results need room too.
_MEMORY_BYTES = 256 << 20


class Spill:
    """uint8 frames of one shape, in a temporary file, or fewer in memory if the disk is full.

    They are not compressed, which would take longer than decoding them again.

    Attributes:
        capacity: In frames. Past it, the least recently used go.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape, self._frame_bytes = shape, math.prod(shape)
        self._start(io.BytesIO(), _MEMORY_BYTES)
        with suppress(OSError):
            free = shutil.disk_usage(tempfile.gettempdir()).free
            if (room := min(_DISK_BYTES, int(_DISK_SHARE * free))) > _MEMORY_BYTES:
                self._start(tempfile.TemporaryFile(), room)  # noqa: SIM115

    def __del__(self) -> None:
        self._file.close()

    def __contains__(self, frame: int) -> bool:
        return frame in self._places

    def get(self, frame: int) -> np.ndarray:
        self._places.move_to_end(frame)
        pixels = np.empty(self._shape, np.uint8)
        self._file.seek(self._places[frame])
        self._file.readinto(pixels.data)
        return pixels

    def put(self, frame: int, pixels: np.ndarray, spared: Container[int]) -> None:
        """Args: spared: The frames that go last."""
        if frame in self:
            return
        if not self._free and len(self._places) == self.capacity:
            others = (each for each in self._places if each not in spared)
            self.discard(next(others, next(iter(self._places))))
        place = self._free.pop() if self._free else self._file.seek(0, io.SEEK_END)
        try:
            self._file.seek(place)
            self._file.write(np.ascontiguousarray(pixels).data)
            self._file.flush()
            self._places[frame] = place
        except OSError:
            with suppress(OSError):
                self._file.close()
            self._start(io.BytesIO(), _MEMORY_BYTES)

    def discard(self, frame: int) -> None:
        if frame in self:
            self._free.append(self._places.pop(frame))

    def _start(self, file: io.BufferedIOBase, room: int) -> None:
        self._places: OrderedDict[int, int] = OrderedDict()
        self._free: list[int] = []
        self._file, self.capacity = file, max(2, room // self._frame_bytes)
