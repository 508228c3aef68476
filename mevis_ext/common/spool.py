"""Many small arrays that are seldom read, kept out of memory."""

import tempfile
import zlib
from typing import TypeAlias

import numpy as np

Place: TypeAlias = tuple[int, int]  # Where an array's bytes start, and how many they are.

_MEMORY_BYTES = 16 << 20


class Spool:
    """Compressed arrays end to end, which move to a temporary file once they are many."""

    def __init__(self) -> None:
        self.file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115

    def __del__(self) -> None:
        self.file.close()

    def put(self, array: np.ndarray) -> Place:
        return self.file.seek(0, 2), self.file.write(zlib.compress(array.tobytes(), 1))

    def get(self, place: Place, dtype: type) -> np.ndarray:
        """Returns: the array, flat and read-only."""
        return np.frombuffer(zlib.decompress(self.compressed(place)), dtype)

    def compressed(self, place: Place) -> bytes:
        self.file.seek(place[0])
        return self.file.read(place[1])
