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
        frames = {row: scene.frames_of(row) for row in np.flatnonzero(known).tolist()}
        spans = [(row, *each[[0, -1]].tolist()) for row, each in frames.items() if len(each)]
        self._scene, self._ids = scene, scene.ids.numpy()
        self._rows, self._starts, self._ends = np.array(spans, int).reshape(-1, 3).T

    def of(self, track: Tracks, frames: np.ndarray) -> dict[int, np.ndarray]:
        """Returns: for those of its rising `frames` that have some, their boxes [K, 4]."""
        is_near = (self._starts <= frames[-1]) & (self._ends >= frames[0])
        own, found = track.at("boxes", 0, frames).numpy(), defaultdict(list)
        for row in self._rows[is_near & (self._ids[self._rows] != int(track.ids[0]))].tolist():
            boxes, presence = (
                self._scene.at(x, row, frames).numpy() for x in ("boxes", "presence")
            )
            inside, size = share_inside(boxes, own), sizes(boxes) / sizes(own)
            meets = (presence >= _SURE) & meet(boxes, own)
            if meets.any() and np.median(inside[meets]) < STICKS_OUT:
                for at in np.flatnonzero(meets):
                    found[int(frames[at])].append((-inside[at] * size[at] ** 2, *boxes[at]))
        return {frame: np.array(sorted(each))[:_MOST, 1:] for frame, each in found.items()}
