"""In which frames a track's crop shows its object best, and little else."""

import numpy as np

from mevis_ext.modeling.selectors.ranking.classes import Classes
from mevis_ext.modeling.selectors.ranking.geometry import Geometry
from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import iou, sizes

_VIEWS = 2  # In so many frames a track is looked at.


def best_views(tracks: Tracks, geometry: Geometry, classes: Classes, row: int) -> list[int]:
    """One frame from each part of a track: where it is sure, fairly large, and apart from its like.

    Its largest box would not do, as that is often around two objects, or around another one.

    Args:
        tracks: Those of the geometry's rows.
    """
    own, others = geometry.trajectories[row], np.flatnonzero(classes.alike(row))
    overlaps, scale = np.zeros(len(own.frames)), np.log(sizes(own.boxes))
    for each in (geometry.trajectories[x] for x in geometry.spans.meeting(row, others) if x != row):
        at, there = own.shared_frames(each)
        shared = iou(own.boxes[at], each.boxes[there]) * each.presence[there]
        overlaps[at] = np.maximum(overlaps[at], shared)
    large = np.median(scale[scale >= np.median(scale)])
    clarity = own.presence * (1 - overlaps) * np.exp(-np.abs(scale - large))
    if tracks.has("observed"):  # Between those, a box is only interpolated.
        clarity *= 1 + tracks.at("observed", row, own.frames).numpy()
    parts = filter(len, np.array_split(np.arange(len(clarity)), _VIEWS))
    return [int(own.frames[part[clarity[part].argmax()]]) for part in parts]
