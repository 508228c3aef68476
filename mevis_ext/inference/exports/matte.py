"""From a mask to an alpha channel."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mevis_ext.common.errors import InputError


@dataclass(frozen=True)
class Matte:
    """
    Attributes:
        feather: The width of a soft edge, in pixels.
        grow: Pixels to add around the objects. Below 0, to take off them.
        invert: Take all but the objects, once they have grown.
    """

    feather: float = 0.0
    grow: float = 0.0
    invert: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.feather < math.inf:
            raise InputError(f"feather must be 0 pixels or more, but is {self.feather:g}.")
        if not math.isfinite(self.grow):
            raise InputError(f"grow must be a number of pixels, but is {self.grow:g}.")

    def alpha(self, mask: np.ndarray, covers: bool = False) -> np.ndarray:
        """
        Args:
            covers: Put the soft edge outside, in place of half on each side.

        Returns:
            float32 [H, W], from 0 to 1.
        """
        if self.grow:
            mask = _depth(mask) > -self.grow
        mask = mask != self.invert
        if not self.feather:
            return mask.astype(np.float32)
        share = (_depth(mask) / self.feather + (1 if covers else 0.5)).clip(0, 1)
        return share * share * (3 - 2 * share)


def _depth(mask: np.ndarray) -> np.ndarray:
    """How far each pixel's centre lies inside the outline. Negative outside it."""
    if mask.all() or not mask.any():
        return np.where(mask, np.inf, -np.inf).astype(np.float32)
    inside, outside = (
        cv2.distanceTransform(each.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        for each in (mask, ~mask)
    )
    return np.where(mask, inside - 0.5, 0.5 - outside)
