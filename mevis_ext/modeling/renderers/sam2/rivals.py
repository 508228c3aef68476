"""The other tracks whose pixels are not a track's own: those that touch it, and look-alikes."""

from collections import defaultdict

import numpy as np

from mevis_ext.modeling.propagation.competition import SAME_IOU, STICKS_OUT, meet
from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import iou, share_inside, sizes

_SURE = 0.5
_MOST = 2
_PERSON_STICKS_OUT = 0.97  # A person is never part of an object, so a head above its box counts.


class Rivals:
    def __init__(self, scene: Tracks) -> None:
        """Args: scene: all the video's tracks. A search's vary by sentence, and are left out."""
        known = scene.class_scores.any(1).tolist() if scene.has("class_scores") else ()
        own = [(row, scene.frames_of(row).numpy()) for row in np.flatnonzero(known).tolist()]
        rows, frames = np.hstack([np.zeros((2, 0), int), *([0 * x + row, x] for row, x in own)])
        # Each sure box, in the order of the frames.
        order = np.argsort(frames, kind="stable")
        order = order[scene.at("presence", rows, frames).numpy()[order] >= _SURE]
        self._frames, self._ids = frames[order], scene.ids.numpy()[rows[order]]
        self._boxes = scene.at("boxes", rows[order], self._frames).numpy()
        self._labels = dict(zip(scene.ids.tolist(), scene.labels or (), strict=False))
        self._places = defaultdict(list)
        for place, id in enumerate(self._ids.tolist()):
            self._places[id].append(place)

    def of(self, track: Tracks, frames: np.ndarray) -> dict[int, np.ndarray]:
        """Returns: for those of its rising `frames` that have some, their boxes [K, 4]."""
        near, boxes, own = self._beside(track, frames)
        inside, size = share_inside(boxes, own), sizes(boxes) / sizes(own)
        meets, ids, found = meet(boxes, own), self._ids[near], defaultdict(list)
        is_person = self._labels.get(int(track.ids[0])) == "person"
        for other in np.unique(ids[meets]).tolist():
            places = np.flatnonzero(meets & (ids == other))
            may_ride = self._labels.get(other) == "person" and not is_person
            limit = _PERSON_STICKS_OUT if may_ride else STICKS_OUT
            for at in places if np.median(inside[places]) < limit else ():
                found[int(self._frames[near[at]])].append((-inside[at] * size[at] ** 2, *boxes[at]))
        return {frame: np.array(sorted(each))[:_MOST, 1:] for frame, each in found.items()}

    def look_alikes(self, track: Tracks, frames: np.ndarray) -> dict[int, np.ndarray]:
        """Those of its class that were detected beside it, and so are other objects.

        Returns:
            For the frames that are not among its `frames`, their boxes [K, 4].
        """
        near, boxes, own = self._beside(track, frames)
        label, found = self._labels.get(int(track.ids[0])), defaultdict(list)
        fits = iou(boxes, own)
        for other in np.unique(self._ids[near]).tolist():
            is_apart = np.median(fits[self._ids[near] == other]) < SAME_IOU / 2
            if is_apart and self._labels.get(other) == label:
                places = np.array(self._places[other])
                for at in places[~np.isin(self._frames[places], frames)]:
                    found[int(self._frames[at])].append(self._boxes[at])
        return {frame: np.array(each) for frame, each in found.items()}

    def _beside(self, track: Tracks, frames: np.ndarray) -> tuple[np.ndarray, ...]:
        """Returns: the places of the others' boxes in those frames, the boxes, and its own."""
        near = np.arange(*self._frames.searchsorted([frames[0], frames[-1] + 1]))
        near = near[np.isin(self._frames[near], frames) & (self._ids[near] != int(track.ids[0]))]
        return near, self._boxes[near], track.at("boxes", 0, self._frames[near]).numpy()
