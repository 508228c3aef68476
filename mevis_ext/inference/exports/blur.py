"""A blur that is strong enough for each object's size."""

import math
from collections import defaultdict

import cv2
import numpy as np

from mevis_ext.inference.exports.matte import Matte
from mevis_ext.inference.exports.saved import SavedResult
from mevis_ext.structures import rle

# The Gaussian's deviation is at least this share of an object's longer side. That leaves about a
# twentieth of the contrast of three stripes across it, and nothing of finer patterns.
_SIGMA_SHARE = 1 / 4
# Objects are blurred as if the frame's longer side were theirs, or a half, or a quarter of it. So a
# crowd costs three blurs at most, and a mask around part of a thing still hides that part.
_MAX_HALVINGS = 2
_CELLS_PER_SIGMA = 6  # With fewer, fine patterns beat against the cells, and flicker through.


class Blur:
    """An object keeps one strength, that for its largest view.

    So the blur neither pulses, nor weakens while a close-up is partly hidden or out of the frame.
    """

    def __init__(self, saved: SavedResult, matte: Matte) -> None:
        self._saved, self._side = saved, max(saved.masks.size)
        self._reach = Matte(grow=max(matte.grow, 0) + matte.feather)
        self._halvings: dict[int, int] = {}  # By the instance's number.
        # What lies around the objects has no known size, so it gets the strongest blur.
        for instance in () if matte.invert else saved.instances:
            boxes = (rle.bounding_box(mask) for _, mask in instance.masks.seen())
            side = max(max(x1 - x0, y1 - y0) for x0, y0, x1, y1 in boxes) + 2 * max(matte.grow, 0)
            halvings = math.floor(math.log2(self._side / side))
            self._halvings[instance.number] = min(max(halvings, 0), _MAX_HALVINGS)

    def __call__(self, frame: int, pixels: np.ndarray) -> np.ndarray:
        """The whole frame, uint8 RGB [H, W, 3], blurred at each object as much as that needs."""
        masks: dict[int, list[rle.Rle]] = defaultdict(list)
        for instance, mask in self._saved.seen_in(frame) if self._halvings else ():
            masks[self._halvings[instance.number]].append(mask)
        weakest, *stronger = sorted(masks, reverse=True) or [0]
        blurred = self._blurred(pixels, weakest)
        for halvings in stronger:
            union = np.zeros(pixels.shape[:2], bool)
            rows, columns = map(np.arange, union.shape)
            for mask in masks[halvings]:
                rle.paint(mask, rows, columns, union)
            cover = self._reach.alpha(union).astype(np.uint8)
            cv2.copyTo(self._blurred(pixels, halvings), cover, blurred)
        return blurred

    def _blurred(self, pixels: np.ndarray, halvings: int) -> np.ndarray:
        """By way of a small 8-bit picture, so that no sharpening brings the detail back."""
        sigma, size = _SIGMA_SHARE * self._side / 2**halvings, np.array(pixels.shape[1::-1])
        cells = np.ceil(size * _CELLS_PER_SIGMA / sigma).astype(int)
        coarse = cv2.resize(pixels, cells.tolist(), interpolation=cv2.INTER_AREA)
        smooth = cv2.GaussianBlur(coarse, (0, 0), _CELLS_PER_SIGMA, borderType=cv2.BORDER_REFLECT)
        return cv2.resize(smooth, size.tolist())
