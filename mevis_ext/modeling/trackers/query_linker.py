"""Linking each frame's queries into tracks, by look and by expected place."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

# Look and place each cost 0 to 2. So a perfect match in one links whatever the other says, and
# an object is found again after it was hidden.
_MAX_COST = 2.0
_KEY_MEMORY = 0.7
_VELOCITY_MEMORY = 0.5
# A hidden object is expected to keep going for this many frames.
_MAX_COASTING = 5


@dataclass
class Trail:
    """One object so far. Places and sizes are in pixels of the latest frame."""

    key: np.ndarray
    place: np.ndarray
    size: float
    velocity: np.ndarray | None = None
    unseen: int = 0


@dataclass
class QueryLinker:
    """Works frame by frame, so identities hold across windows. A track's id indexes `trails`.

    Attributes:
        frame_size: The height and width.
        start_threshold: The objectness that a query needs to start a track.
    """

    frame_size: tuple[int, int]
    start_threshold: float
    trails: list[Trail] = field(default_factory=list)

    def step(
        self, camera: np.ndarray, boxes: np.ndarray, keys: np.ndarray, scores: np.ndarray
    ) -> np.ndarray:
        """
        Args:
            camera: [2, 3], and boxes: [M, 4], as in `Tracks`.
            keys: [M, K] of unit length. scores: [M].

        Returns:
            [M], each query's track id, or -1.
        """
        scale = np.array(self.frame_size[::-1])
        places = (boxes[:, :2] + boxes[:, 2:]) / 2 * scale
        sizes = np.sqrt(((boxes[:, 2:] - boxes[:, :2]) * scale).prod(1)).clip(min=1)
        for trail in self.trails:
            trail.place = (camera[:, :2] @ (trail.place / scale) + camera[:, 2]) * scale
            trail.unseen += 1

        ids = np.full(len(boxes), -1)
        if self.trails and len(boxes):
            costs = np.stack([_cost(trail, places, sizes, keys) for trail in self.trails])
            # Between a sure query and a doubtful one, the track goes to the sure one.
            gains = np.maximum(_MAX_COST - costs, 0) * np.sqrt(scores)
            for track, query in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
                if gains[track, query] > 0:
                    ids[query] = track
                    _update(self.trails[track], places[query], sizes[query], keys[query])
        for query in np.flatnonzero((ids < 0) & (scores >= self.start_threshold)):
            ids[query] = len(self.trails)
            self.trails.append(Trail(keys[query], places[query], sizes[query]))
        return ids


def _cost(trail: Trail, places: np.ndarray, sizes: np.ndarray, keys: np.ndarray) -> np.ndarray:
    expected = trail.place
    if trail.velocity is not None:
        expected = expected + trail.velocity * min(trail.unseen, _MAX_COASTING)
    distance = np.linalg.norm(places - expected, axis=1) / np.maximum(sizes, trail.size)
    staleness = 0.1 * (1 - 1 / trail.unseen)  # Else a lost track could take a live one's object.
    return 2 * (1 - keys @ trail.key).clip(max=1) + 2 * distance / (1 + distance) + staleness


def _update(trail: Trail, place: np.ndarray, size: float, key: np.ndarray) -> None:
    velocity = (place - trail.place) / trail.unseen
    if trail.velocity is not None:
        velocity = _VELOCITY_MEMORY * trail.velocity + (1 - _VELOCITY_MEMORY) * velocity
    key = _KEY_MEMORY * trail.key + (1 - _KEY_MEMORY) * key
    trail.key = key / max(float(np.linalg.norm(key)), 1e-6)
    trail.place, trail.size, trail.velocity = place, size, velocity
    trail.unseen = 0
