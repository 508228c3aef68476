"""The tracklets whose identities boxes cannot decide, as objects of one class touch there."""

from collections.abc import Container, Sequence

import numpy as np

from mevis_ext.modeling.trackers.association.boxes import Tracklet, concurrent_pairs, prominence
from mevis_ext.structures.boxes import centres, grown, iou, share_inside, sizes
from mevis_ext.structures.spans import Spans

_SAME_KIND = 0.35  # The Bhattacharyya coefficient of two tracklets' classes.
_SAME_SIZE = 3.0  # The greatest ratio of two sizes.
_TOUCHING = 0.15  # Of the smaller box.
_DUPLICATE_IOU = 0.5
_STILL = 0.15  # How far two things may shift against each other, in the smaller one's sizes.
_BEYOND = 2  # Detections.
_SMALLEST = 0.05  # Of the frame's size. SAM 2 hardly sees a smaller thing in a whole frame.
_KNOWN = 0.5  # The share of its leading class.
_MOVING_SHARE = 0.25  # Of a group. One that moves less is taken for background.
_MINOR = 0.15  # Of the prominence of the leading thing at the time.
_BACKGROUND = 0.35  # Of the size of the largest of its kind at the time.


def are_of_one_kind(first: Tracklet, second: Tracklet) -> bool:
    return bool(np.sqrt(first.classes) @ np.sqrt(second.classes) >= _SAME_KIND)


def is_unknown(tracklet: Tracklet) -> bool:
    """Whether no class has most of its votes. The detector often misses such an object."""
    return bool(tracklet.classes.max() < _KNOWN)


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of the smaller box that lies in the other, with broadcasting."""
    return np.maximum(share_inside(first, second), share_inside(second, first))


def touch(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return overlap(first, second) > _TOUCHING


def groups_in_doubt(
    tracklets: Sequence[Tracklet], moving: Container[Tracklet], max_gap: float
) -> list[list[Tracklet]]:
    """Each holds tracklets that may have swapped, shared or duplicated their objects. The most
    prominent comes first.
    """
    size = {x: float(np.median(sizes(np.stack([d.box for d in x.detections])))) for x in tracklets}
    large = [each for each in tracklets if size[each] >= _SMALLEST]
    pairs, background = [], set()
    for first, second in concurrent_pairs(large, max_gap):
        small, big = sorted((first, second), key=size.__getitem__)
        if not (are_of_one_kind(first, second) and (first in moving or second in moving)):
            continue
        if size[small] < _BACKGROUND * size[big] and len(big.during(*small.span)) > 2:
            background.add(small)
        elif size[big] < _SAME_SIZE * size[small] and _are_in_doubt(first, second):
            pairs.append((first, second))
    groups = {each: [each] for each in large}
    for first, second in pairs:
        if groups[first] is not groups[second] and not {first, second} & background:
            groups[first] += groups[second]
            groups |= dict.fromkeys(groups[second], groups[first])
    several = (x for each, x in groups.items() if each is x[0] and len(x) > 1)
    spans = Spans([each.span for each in large])

    def moves_enough(group: list[Tracklet]) -> bool:
        """Whether enough of it moves to be worth SAM 2's time."""
        first, last = min(each.span[0] for each in group), max(each.span[1] for each in group)
        most = max(prominence(large[row].during(first, last)) for row in spans.during(first, last))
        moving_weight = _weight([each for each in group if each in moving])
        return moving_weight > max(_MOVING_SHARE * _weight(group), _MINOR * most)

    return sorted(filter(moves_enough, several), key=_weight, reverse=True)


def _weight(tracklets: Sequence[Tracklet]) -> float:
    return sum(each.prominence for each in tracklets)


def _are_in_doubt(first: Tracklet, second: Tracklet) -> bool:
    earlier, later = sorted((first, second), key=lambda each: each.span)
    start, end = later.span[0], min(earlier.span[1], later.span[1])
    if start > end:  # One may go on where the other ends.
        ends = earlier.detections[-1].box, later.detections[0].box
        return bool(touch(*(grown(each, 0.25) for each in ends)))
    # A little beyond, as one's box may take in the other, which then goes undetected.
    parts = [(each.detections, each.within(start, end)) for each in (first, second)]
    near = (found[max(part.start - _BEYOND, 0) : part.stop + _BEYOND] for found, part in parts)
    frames = np.unique([each.frame for found in near for each in found])
    own, theirs = first.boxes_at(frames), second.boxes_at(frames)
    if not (touching := touch(own, theirs)).any():
        return False
    if np.median(iou(own, theirs)) > _DUPLICATE_IOU or np.median(overlap(own, theirs)) > 0.9:
        return True
    # Things that stand side by side, such as parked cars, keep their boxes.
    offsets = (centres(own) - centres(theirs)) / np.minimum(sizes(own), sizes(theirs))[:, None]
    begins_or_ends = (touching[0] and later.span[0] > earlier.span[0]) or (
        touching[-1] and later.span[1] != earlier.span[1]
    )
    return bool(begins_or_ends or offsets.std(0).max() > _STILL)
