"""Linking each frame's queries into tracks, by appearance and by expected place."""

from dataclasses import dataclass, field

import numpy as np

from mevis_ext.modeling.trackers.association.matching import Motion, assign
from mevis_ext.structures.boxes import centres, sizes

# Appearance and place each cost 0 to 2. So a perfect match in one links whatever the other says,
# and an object is found again after it was hidden.
_MAX_COST = 2.0
_KEY_MEMORY = 0.7
# A hidden object is expected to keep going for this many frames.
_MAX_COASTING = 5


@dataclass
class QueryTracklet:
    """One object so far. Its size is in pixels, and `unseen` in frames."""

    key: np.ndarray
    motion: Motion
    size: float
    unseen: int = 0

    def extend(self, key: np.ndarray, box: np.ndarray, size: float) -> None:
        key = _KEY_MEMORY * self.key + (1 - _KEY_MEMORY) * key
        self.motion.update(box, self.unseen)
        self.key, self.size, self.unseen = key / max(float(np.linalg.norm(key)), 1e-6), size, 0


@dataclass
class QueryLinker:
    """Works frame by frame, so identities hold across windows. A track's id indexes `tracklets`.

    Attributes:
        frame_size: The height and width.
        start_threshold: The objectness that a query needs to start a track.
    """

    frame_size: tuple[int, int]
    start_threshold: float
    tracklets: list[QueryTracklet] = field(default_factory=list)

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
        extents = sizes(boxes * np.tile(scale, 2)).clip(min=1)
        costs = np.zeros((len(self.tracklets), len(boxes)))
        for cost, tracklet in zip(costs, self.tracklets, strict=True):
            tracklet.motion.move_camera(camera)
            tracklet.unseen += 1
            expected = tracklet.motion.predict(min(tracklet.unseen, _MAX_COASTING))
            distance = np.linalg.norm((centres(boxes) - centres(expected)) * scale, axis=1)
            distance /= np.maximum(extents, tracklet.size)
            cost += 2 * (1 - keys @ tracklet.key).clip(max=1) + 2 * distance / (1 + distance)
            cost += 0.1 * (1 - 1 / tracklet.unseen)  # Else a lost track could take a live object.

        ids = np.full(len(boxes), -1)
        # Between a sure query and a doubtful one, the track goes to the sure one.
        for query, track in assign((_MAX_COST - costs) * np.sqrt(scores)).items():
            ids[query] = track
            self.tracklets[track].extend(keys[query], boxes[query], extents[query])
        for query in np.flatnonzero((ids < 0) & (scores >= self.start_threshold)).tolist():
            ids[query] = len(self.tracklets)
            self.tracklets.append(QueryTracklet(keys[query], Motion(boxes[query]), extents[query]))
        return ids
