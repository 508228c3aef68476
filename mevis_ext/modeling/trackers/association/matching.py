"""What the two linkers share: a tracklet's motion, and the assignment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # It loads `optimize`, which is slow, when that is first used.

from mevis_ext.modeling.motion.compensation import warp
from mevis_ext.structures.boxes import centres


@dataclass
class Motion:
    """A constant velocity against the background.

    Attributes:
        box: [4], the last one, moved with the background since.
        velocity: [2], of its centre, once it has been observed twice.
    """

    box: np.ndarray
    velocity: np.ndarray | None = None

    def move_camera(self, camera: np.ndarray) -> None:
        self.box = warp(camera, self.box.reshape(2, 2)).ravel()

    def predict(self, elapsed: float) -> np.ndarray:
        return self.box if self.velocity is None else self.box + np.tile(self.velocity, 2) * elapsed

    def update(self, box: np.ndarray, elapsed: float) -> None:
        velocity = (centres(box) - centres(self.box)) / elapsed
        self.velocity = velocity if self.velocity is None else (self.velocity + velocity) / 2
        self.box = box


def assign(gains: np.ndarray) -> dict[int, int]:
    """From columns to rows: the pairs with the greatest sum of gains, none of them 0 or less."""
    best = scipy.optimize.linear_sum_assignment(gains.clip(min=0), maximize=True)
    pairs = zip(*best, strict=True)
    return {column: row for row, column in pairs if gains[row, column] > 0}


def assign_sparse(
    rows: Sequence[int], columns: Sequence[int], gains: Sequence[float], count: int
) -> dict[int, int]:
    """As `assign` for [count, count], given only the gains above 0, each at its row and column."""
    # Every row must be matched, so each has a spare column. A weight of 0 would be no edge.
    own = np.arange(count)
    places = np.r_[rows, own].astype(np.int32), np.r_[columns, count + own].astype(np.int32)
    weights = scipy.sparse.csr_matrix((1 + np.r_[gains, 0 * own], places), (count, 2 * count))
    best = scipy.sparse.csgraph.min_weight_full_bipartite_matching(weights, maximize=True)
    return {column: row for row, column in zip(*best, strict=True) if column < count}
