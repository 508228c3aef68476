"""Carrying a mask from two keyframes to a frame between them, by optical flow."""

from dataclasses import dataclass

import cv2
import numpy as np

from mevis_ext.structures.boxes import centres, sizes
from mevis_ext.structures.patch import Patch, crop

# Flow is found in a window around the object. That is scaled to so many pixels a side for each of
# the mask's, and at most to about so many.
_FINER = 1.43
_SIDE = 160
_MARGIN = 0.2
_MIN_MARGIN = 0.02
_FLICKER = 0.004  # Of the frame's size.
_MAX_LOGIT = 6.0  # Or a keyframe's sure background would outvote the other's thin limb.
# Mean differences of colour, in levels from 0 to 255.
_COLOR_NOISE = 8.0
_OTHER_COLOR = 30.0


@dataclass(frozen=True, eq=False)
class Anchor:
    """A keyframe, uint8 RGB [H, W, 3], with an object's mask."""

    image: np.ndarray
    time: float
    patch: Patch


def carry(before: Anchor, after: Anchor, image: np.ndarray, time: float) -> tuple[Patch, float]:
    """Returns: the mask in `image`, and from 0 to 1 the share of it that may be wrong."""
    share = (time - before.time) / (after.time - before.time or 1e-9)
    # Windows that go with the object leave the flow little to find, however fast it is.
    boxes = before.patch.box, after.patch.box
    extent = np.maximum(*(each[2:] - each[:2] for each in boxes))
    reach = extent / 2 + np.maximum(_MARGIN * extent, _MIN_MARGIN)
    start, end = (np.tile(centres(each), 2) + np.r_[-reach, reach] for each in boxes)
    window = start + share * (end - start)
    shape = reach * image.shape[1::-1]
    side = min(_FINER * len(before.patch.logits), _SIDE)
    size = tuple(np.maximum(shape * side / np.sqrt(shape.prod()), 32).astype(int).tolist())
    target = _picture(image, window, size)
    (first, first_error), (second, second_error) = (
        _warp(anchor, own, target) for anchor, own in ((before, start), (after, end))
    )
    # Each pixel trusts the nearer keyframe, and the one that looks more like it.
    trust = (
        (1 - share) / (first_error + _COLOR_NOISE) ** 2,
        share / (second_error + _COLOR_NOISE) ** 2,
    )
    logits = (first * trust[0] + second * trust[1]) / (trust[0] + trust[1])
    # Both may agree on a place that the object has left, whose colours then match neither.
    is_unlike = (logits > 0) & (np.minimum(first_error, second_error) > _OTHER_COLOR)
    unlike = is_unlike.sum() / max((logits > 0).sum(), 1)
    error = max(_disagreement(first > 0, second > 0, window), float(unlike))
    return Patch(logits.astype(np.float32), window), error


def _warp(anchor: Anchor, window: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns: the anchor's logits at the target's pixels, and how ill their colours match."""
    size = target.shape[1::-1]
    source = _picture(anchor.image, window, size)
    finder = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    finder.setFinestScale(0)
    flow = finder.calc(*(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (target, source)), None)
    flow += np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))
    logits, colors = (
        cv2.remap(each, flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for each in (anchor.patch.within(window, size), source)
    )
    error = cv2.blur(cv2.absdiff(colors, target), (5, 5)).mean(2, dtype=np.float32)
    return logits.clip(-_MAX_LOGIT, _MAX_LOGIT), error


def _disagreement(first: np.ndarray, second: np.ndarray, window: np.ndarray) -> float:
    """The share of two masks that lies further from the other than SAM 2's outlines flicker."""
    radius = round(_FLICKER * np.sqrt(first.size) / sizes(window))
    kernel = np.ones((2 * radius + 1,) * 2, np.uint8)
    near_first, near_second = (cv2.dilate(x.view(np.uint8), kernel) > 0 for x in (first, second))
    apart = (first & ~near_second) | (second & ~near_first)
    return float(apart.sum() / area) if (area := (first | second).sum()) else 1.0


def _picture(image: np.ndarray, window: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Where it is much reduced, each pixel is the mean of four samples."""
    if (window[2] - window[0]) * image.shape[1] < 2 * size[0]:
        return crop(image, window, size)
    return cv2.resize(crop(image, window, (2 * size[0], 2 * size[1])), size)
