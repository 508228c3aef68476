"""Mending trails with hindsight: joining the pieces of one object, and merging its doubles."""

from itertools import combinations

import numpy as np

from mevis_ext.modeling.trackers.box_linking import Handover, Trail, overlap

# Trails that are mostly seen in turns, and overlap this much, are boxes of the same object.
_DOUBLE_IOU = 0.35
_RENAMED_DOUBLE_IOU = 0.55
_MAX_SEEN_TOGETHER = 0.4


def stitch(trails: list[Trail], handovers: list[Handover]) -> list[Trail]:
    """Returns: the trails that remain, having taken in the others' sightings."""
    owners = {trail: trail for trail in trails}

    def owner(trail: Trail) -> Trail:
        while owners[trail] is not trail:
            trail = owners[trail]
        return trail

    def join(keeper: Trail, other: Trail) -> None:
        by_presence = sorted(keeper.sightings + other.sightings, key=lambda each: each.presence)
        surest = {each.frame: each for each in by_presence}
        keeper.sightings = [surest[frame] for frame in sorted(surest)]
        keeper.votes = keeper.votes + other.votes
        owners[other] = keeper

    for first, second in combinations(trails, 2):
        if owners[first] is first and owners[second] is second and _are_doubles(first, second):
            join(first, second)
    # A thing that vanishes for good just as its like appears nearby has only moved.
    for handover in sorted(handovers, key=lambda each: each.cost):
        earlier, later = owner(handover.earlier), owner(handover.later)
        if earlier.sightings[-1].frame < later.sightings[0].frame:
            join(earlier, later)
    return [trail for trail in trails if owners[trail] is trail]


def _are_doubles(first: Trail, second: Trail) -> bool:
    start = max(trail.sightings[0].frame for trail in (first, second))
    end = min(trail.sightings[-1].frame for trail in (first, second))
    if start > end:
        return False
    own, theirs = ({each.frame for each in trail.sightings} for trail in (first, second))
    frames = [frame for frame in own | theirs if start <= frame <= end]
    if len(own & theirs) > _MAX_SEEN_TOGETHER * min(len(own), len(theirs)):
        return False
    least = _DOUBLE_IOU if first.label == second.label else _RENAMED_DOUBLE_IOU
    return bool(overlap(_boxes_at(first, frames), _boxes_at(second, frames)).mean() >= least)


def _boxes_at(trail: Trail, frames: list[int]) -> np.ndarray:
    """Returns: [len(frames), 4]."""
    seen = [each.frame for each in trail.sightings]
    edges = np.stack([each.box for each in trail.sightings]).T
    return np.stack([np.interp(frames, seen, edge) for edge in edges], axis=1)
