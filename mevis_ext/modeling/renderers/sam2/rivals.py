"""The other tracks that touch a track, and whose pixels are therefore not its own."""

from collections import defaultdict

import numpy as np

from mevis_ext.modeling.propagation.competition import STICKS_OUT, meet
from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import share_inside, sizes

_SURE = 0.5
_MOST = 2


class Rivals:
    def __init__(self, scene: Tracks) -> None:
        """Args: scene: all the video's tracks. Those of a search are none of another sentence's."""
        known = scene.class_scores.any(1).tolist() if scene.has("class_scores") else ()
        own = [(row, scene.frames_of(row).numpy()) for row in np.flatnonzero(known).tolist()]
        rows, frames = np.hstack([np.zeros((2, 0), int), *([0 * x + row, x] for row, x in own)])
        # Each sure box, in the order of the frames.
        order = np.argsort(frames, kind="stable")
        order = order[scene.at("presence", rows, frames).numpy()[order] >= _SURE]
        self._frames, self._ids = frames[order], scene.ids.numpy()[rows[order]]
        self._boxes = scene.at("boxes", rows[order], self._frames).numpy()

    def of(self, track: Tracks, frames: np.ndarray) -> dict[int, np.ndarray]:
        """Returns: for those of its rising `frames` that have some, their boxes [K, 4]."""
        near = np.arange(*self._frames.searchsorted([frames[0], frames[-1] + 1]))
        near = near[np.isin(self._frames[near], frames) & (self._ids[near] != int(track.ids[0]))]
        boxes, own = self._boxes[near], track.at("boxes", 0, self._frames[near]).numpy()
        inside, size = share_inside(boxes, own), sizes(boxes) / sizes(own)
        meets, ids, found = meet(boxes, own), self._ids[near], defaultdict(list)
        for other in np.unique(ids[meets]):
            places = np.flatnonzero(meets & (ids == other))
            for at in places if np.median(inside[places]) < STICKS_OUT else ():
                found[int(self._frames[near[at]])].append((-inside[at] * size[at] ** 2, *boxes[at]))
        return {frame: np.array(sorted(each))[:_MOST, 1:] for frame, each in found.items()}
