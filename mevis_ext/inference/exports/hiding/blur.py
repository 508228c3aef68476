"""A frame with its objects hidden, each as thoroughly as its size needs."""

import math

import cv2
import numpy as np

from mevis_ext.data.video_input.transparency import visible_part
from mevis_ext.inference.exports.hiding import fills
from mevis_ext.inference.exports.hiding.cover import Cover
from mevis_ext.inference.exports.matte import Matte
from mevis_ext.inference.exports.saved import SavedResult
from mevis_ext.structures import rle

# The Gaussian's deviation is at least this share of an object's longer side. That leaves about a
# twentieth of the contrast of three stripes across it, and nothing of finer patterns.
_SIGMA_SHARE = 1 / 4
# Objects are blurred as if the frame's longer side were theirs, halved up to so many times. So a
# crowd costs three blurs at most, and a mask around part of a thing still hides that part. Blocks
# must be smaller than the object to be seen as blocks.
_FILLS = {"blur": (fills.blurred, 2), "pixelate": (fills.pixelated, 5), "solid": (fills.black, 0)}


class Blur:
    """An object keeps one strength, that for its largest view.

    So the blur neither pulses, nor weakens while a close-up is partly hidden or out of the frame.
    """

    def __init__(self, saved: SavedResult, matte: Matte, shape: str) -> None:
        self._matte, self._side = matte, max(saved.masks.size)
        self._fill, most = _FILLS[matte.fill]
        # Where the objects are what stays sharp, a guess would reveal more.
        self._cover = Cover(saved, shape, 0 if matte.invert else matte.hold)
        self._reach = Matte(grow=max(matte.grow, 0) + matte.feather)
        self._halvings: dict[int, int] = {}  # By the instance's number.
        for instance in saved.instances:
            boxes = (rle.bounding_box(mask) for _, mask in instance.masks.seen())
            side = max(max(x1 - x0, y1 - y0) for x0, y0, x1, y1 in boxes) + 2 * max(matte.grow, 0)
            # What lies around the objects has no known size, so it gets the strongest blur.
            halvings = 0 if matte.invert else math.floor(math.log2(self._side / side))
            self._halvings[instance.number] = min(max(halvings, 0), most)

    def __call__(self, frame: int, pixels: np.ndarray, rgba: np.ndarray | None) -> np.ndarray:
        """From uint8 RGB [H, W, 3] to the same."""
        layers = self._cover.layers(frame, self._halvings)
        weakest, *stronger = sorted(layers, reverse=True) or [0]
        filled, union = self._filled(pixels, weakest), layers[weakest]
        for halvings in stronger:
            reach = self._reach.alpha(layers[halvings]).astype(np.uint8)
            cv2.copyTo(self._filled(pixels, halvings), reach, filled)
            union |= layers[halvings]
        alpha = self._matte.alpha(visible_part(union, rgba), covers=True)
        return cv2.blendLinear(filled, pixels, alpha, 1 - alpha)

    def _filled(self, pixels: np.ndarray, halvings: int) -> np.ndarray:
        return self._fill(pixels, _SIGMA_SHARE * self._side / 2**halvings)
