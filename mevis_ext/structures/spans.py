"""Which tracks are there at the same time, so that no others need be compared."""

from collections.abc import Sequence

import numpy as np


class Spans:
    """Attributes: firsts, lasts: [N], the first and the last frame of each track."""

    def __init__(self, frames: Sequence[Sequence[int] | np.ndarray]) -> None:
        """Args: frames: for each track, those in which it is present."""
        self.firsts = np.array([each[0] if len(each) else np.inf for each in frames])
        self.lasts = np.array([each[-1] if len(each) else -np.inf for each in frames])

    def at(self, frame: int) -> list[int]:
        """The rows whose span holds that frame."""
        return self.during(frame, frame)

    def during(self, first: int, last: int) -> list[int]:
        """The rows whose span holds either frame, or one between them."""
        return np.flatnonzero((self.firsts <= last) & (first <= self.lasts)).tolist()

    def meeting(self, row: int, among: Sequence[int] | np.ndarray) -> list[int]:
        """Those of some rows, in their order, whose span overlaps this one's."""
        rows = np.asarray(among, int)
        overlap = (self.firsts[rows] <= self.lasts[row]) & (self.firsts[row] <= self.lasts[rows])
        return rows[overlap].tolist()
