"""Which of two things that touch gets the pixels that both masks claim."""

from collections.abc import Iterable

import numpy as np

from mevis_ext.modeling.encoders.sam2 import Prompt, Segment
from mevis_ext.structures.boxes import iou, share_inside, sizes
from mevis_ext.structures.patch import Patch

_HELD = 0.5  # Of the smaller mask's area. The larger one has then taken in both objects.
_SLIGHT = 0.03  # Of a mask's area. Outlines overlap that much wherever they meet.
_SEAM = 1.0  # In logits. Without it, a rim of the other object would stay.
_TOUCHING = 0.1  # Of the other's box.
# What lies further inside a box may be a part of the thing, or worn by it: a tie, a passenger.
STICKS_OUT = 0.85
_SIZES = 0.2, 1.6  # Of the object's own. A larger thing is background to it.
_FITS_IOU = 0.7
SAME_IOU = 0.6


def meet(boxes: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Whether others' boxes touch an object's, and are of a size to compete with it."""
    size = sizes(boxes) / sizes(own)
    return (share_inside(boxes, own) > _TOUCHING) & (size > _SIZES[0]) & (size < _SIZES[1])


def without_rivals(segment: Segment, boxes: Iterable[np.ndarray]) -> Segment:
    """Takes the things in those boxes out of a mask, as a rider out of a bicycle's."""
    view, rivals = segment.frame, []
    for box in boxes if segment.patch.area else ():
        assert view
        patch = view.model.prompt(view, Prompt.of_box(box)).patch
        seen = box.reshape(2, 2).clip(view.window[:2], view.window[2:]).ravel()
        # Else SAM 2 has taken the rival's box for this object, or for something else.
        if iou(patch.box, seen) >= _FITS_IOU and patch.iou(segment.patch) < SAME_IOU:
            rivals.append(patch)
    return segment.with_patch(without_overlap(segment.patch, rivals))


def without_overlap(patch: Patch, rivals: Iterable[Patch], by_size: bool = True) -> Patch:
    """The mask without what belongs to its rivals. It is `patch` itself if nothing does.

    Args:
        by_size: A mask that lies within a larger one wins. Else the surer wins each pixel.
    """
    result = patch
    for rival in rivals:
        shared = patch.shared_area(rival)
        is_held = by_size and shared >= _HELD * min(patch.area, rival.area)
        if shared <= _SLIGHT * patch.area or (is_held and patch.area <= rival.area):
            continue
        own, theirs = result.logits, rival.within(patch.window, patch.logits.shape[::-1])
        bound = -theirs - _SEAM if is_held else own - theirs.clip(min=0)
        result = Patch(np.minimum(own, bound), patch.window)
    return patch if result is patch else result.without_specks()
