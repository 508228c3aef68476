"""Merging the duplicate tracklets of one object, such as a person and their upper half."""

from collections.abc import Sequence

import numpy as np

from mevis_ext.common.progress import StageProgress
from mevis_ext.modeling.encoders.sam2 import Prompt
from mevis_ext.modeling.propagation.competition import SAME_IOU, STICKS_OUT
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.trackers.association.boxes import Tracklet, concurrent_pairs
from mevis_ext.modeling.trackers.association.doubts import are_of_one_kind
from mevis_ext.structures.boxes import hull, iou

_SUSPECT_IOU = 0.4
_STAGE = "Merging duplicates"


def without_doubles(
    footage: Footage, tracklets: Sequence[Tracklet], progress: StageProgress
) -> list[Tracklet]:
    """Merges those whose boxes mostly overlap, if SAM 2 finds the same thing in both."""
    turns = {x: turn for turn, x in enumerate(sorted(tracklets, key=lambda x: -x.prominence))}
    for pair in concurrent_pairs(list(turns)):
        progress(_STAGE, turns[pair[0]], len(turns))
        if all(each.detections for each in pair) and (whole := _whole_of(footage, *pair)):
            (part,) = (each for each in pair if each is not whole)
            seen = {each.frame for each in whole.during(*part.span)}
            part.detections = [each for each in part.detections if each.frame not in seen]
            if part.detections:
                whole.absorb(part)
            part.detections = []
    progress(_STAGE, len(turns), len(turns))
    return [each for each in tracklets if each.detections]


def _whole_of(footage: Footage, first: Tracklet, second: Tracklet) -> Tracklet | None:
    """If both are on one object, the one whose boxes hold it better."""
    shorter, longer = sorted((first, second), key=lambda each: len(each.detections))
    found = shorter.during(*longer.span)
    if len(found) <= len(shorter.detections) / 2 or not are_of_one_kind(first, second):
        return None
    boxes = longer.boxes_at([each.frame for each in found])
    fits = iou(np.stack([each.box for each in found]), boxes)
    # A frame with a lower IoU than usual is the likeliest to show two objects.
    at = np.argsort(fits)[len(fits) // 4]
    if fits[at] < _SUSPECT_IOU:
        return None
    pair = {shorter: found[at].box, longer: boxes[at]}
    view = footage.view(found[at].frame, footage.window(hull(np.stack([*pair.values()]))))
    masks = {x: view.model.prompt(view, Prompt.of_box(box)).patch for x, box in pair.items()}
    part, whole = sorted(masks, key=lambda each: masks[each].area)
    small, large = masks[part], masks[whole]
    if small.iou(large) >= SAME_IOU:
        return first
    is_inside = small.shared_area(large) > STICKS_OUT * small.area
    return whole if is_inside and small.stability < large.stability else None
