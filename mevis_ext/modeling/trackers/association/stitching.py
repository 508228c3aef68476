"""Merging the fragments of one object's track, and its duplicates, once all frames are linked."""

from mevis_ext.modeling.trackers.association.boxes import Relink, Tracklet, concurrent_pairs
from mevis_ext.structures.boxes import iou

# Tracklets that are seldom detected in the same frame, and overlap this much, are of one object.
_DUPLICATE_IOU = 0.35
_RELABELLED_DUPLICATE_IOU = 0.55
_MAX_SEEN_TOGETHER = 0.4


def stitch(tracklets: list[Tracklet], relinks: list[Relink]) -> list[Tracklet]:
    """Returns: the tracklets that remain, having taken in the others' detections."""
    owners = {tracklet: tracklet for tracklet in tracklets}

    def owner(tracklet: Tracklet) -> Tracklet:
        while owners[tracklet] is not tracklet:
            tracklet = owners[tracklet]
        return tracklet

    def join(keeper: Tracklet, other: Tracklet) -> None:
        keeper.absorb(other)
        owners[other] = keeper

    for first, second in concurrent_pairs(tracklets):
        if owners[first] is first and owners[second] is second and _are_duplicates(first, second):
            join(first, second)
    # One that ends as a similar one begins nearby is the same object, unless a frame has both.
    for relink in sorted(relinks, key=lambda each: each.cost):
        earlier, later = owner(relink.earlier), owner(relink.later)
        frames = {each.frame for each in earlier.during(*later.span)}
        if not any(each.frame in frames for each in later.during(*earlier.span)):
            join(earlier, later)
    return [tracklet for tracklet in tracklets if owners[tracklet] is tracklet]


def _are_duplicates(first: Tracklet, second: Tracklet) -> bool:
    start, end = max(first.span[0], second.span[0]), min(first.span[1], second.span[1])
    own, theirs = ({d.frame for d in each.during(start, end)} for each in (first, second))
    frames, fewest = sorted(own | theirs), min(len(first.detections), len(second.detections))
    if not frames or len(own & theirs) > _MAX_SEEN_TOGETHER * fewest:
        return False
    least = _DUPLICATE_IOU if first.label == second.label else _RELABELLED_DUPLICATE_IOU
    return bool(iou(first.boxes_at(frames), second.boxes_at(frames)).mean() >= least)
