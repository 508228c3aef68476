"""The detections of tracklets in doubt, and what their boxes say of each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from mevis_ext.modeling.trackers.association.boxes import Detection, Tracklet
from mevis_ext.modeling.trackers.association.doubts import overlap, touch
from mevis_ext.structures.boxes import is_cut_off, sizes

SURE = 0.5
_STEADY = 0.25  # The log of the ratio of two sizes.


@dataclass(eq=False)
class Sighting:
    """
    Attributes:
        clarity: From 0 to 1, how surely it shows one whole object.
        links: By direction, 1 or -1: the same object in the next keyframe, where that is certain.
        is_taken: A mask explains it.
        is_tried: It cannot start an object.
    """

    detection: Detection
    tracklet: Tracklet
    clarity: float = 0.0
    is_alone: bool = False
    links: dict[int, "Sighting"] = field(default_factory=dict)
    is_taken: bool = False
    is_tried: bool = False

    @property
    def is_open(self) -> bool:
        return not (self.is_taken or self.is_tried) and self.detection.presence >= SURE


def sightings_of(group: Sequence[Tracklet], keyframes: list[int]) -> dict[int, list[Sighting]]:
    """By frame."""
    rows = [[Sighting(found, each) for found in each.detections] for each in group]
    usual = {each: np.median([sizes(found.box) for found in each.detections]) for each in group}
    by_frame = defaultdict(list)
    for each in (each for row in rows for each in row):
        by_frame[each.detection.frame].append(each)
    for together in by_frame.values():
        for each in together:
            found = each.detection
            others = np.array([x.detection.box for x in together if x is not each]).reshape(-1, 4)
            # A box that is larger than usual may hold two objects, and a smaller one a part.
            size_error = abs(np.log(sizes(found.box) / usual[each.tracklet]))
            wholeness = np.exp(-size_error) * (0.5 if is_cut_off(found.box) else 1)
            isolation = 1 - 0.7 * overlap(found.box, others).max(initial=0)
            each.clarity = found.presence * isolation * wholeness
            each.is_alone = found.presence >= SURE and not touch(found.box, others).any()
    following = dict(pairwise(keyframes))
    for before, after in (pair for row in rows for pair in pairwise(row)):
        first, second = before.detection, after.detection
        is_steady = abs(np.log(sizes(first.box) / sizes(second.box))) < _STEADY
        is_next = following[first.frame] == second.frame
        if is_next and is_steady and before.is_alone and after.is_alone:
            before.links[1], after.links[-1] = after, before
    return by_frame
