"""From a mask to an alpha channel."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mevis_ext.common.errors import InputError
from mevis_ext.common.options import check_choice
from mevis_ext.inference.export_choices import FILLS, HOLD_SECONDS

_GROWTH_STEP = 8  # In pixels. A dilation's cost goes with its radius squared.


@dataclass(frozen=True)
class Matte:
    """
    Attributes:
        feather: The width of a soft edge, in pixels.
        grow: Pixels to add around the objects. Below 0, to take off them.
        invert: Take all but the objects, once they have grown.
        hard: Give a cut-out the masks' own edges, in place of real alpha. A blur always has them.
        fill: What a blur puts in an object's place: "blur", "pixelate" or "solid".
        hold: The seconds that a blur covers before and after a track. Gaps of up to four times
            that are covered whole.
    """

    feather: float = 0.0
    grow: float = 0.0
    invert: bool = False
    hard: bool = False
    fill: str = "blur"
    hold: float = HOLD_SECONDS

    def __post_init__(self) -> None:
        if not 0 <= self.feather < math.inf:
            raise InputError(f"feather must be 0 pixels or more, but is {self.feather:g}.")
        if not math.isfinite(self.grow):
            raise InputError(f"grow must be a number of pixels, but is {self.grow:g}.")
        check_choice("the fill", self.fill, FILLS)
        if not 0 <= self.hold < math.inf:
            raise InputError(f"hold must be 0 seconds or more, but is {self.hold:g}.")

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

    def adjusted(self, alpha: np.ndarray) -> np.ndarray:
        """As `alpha`, from a float32 [H, W] that is soft already, and stays so."""
        longest = sum(alpha.shape)
        morph = cv2.dilate if self.grow > 0 else cv2.erode
        for left in range(min(round(abs(self.grow)), longest), 0, -_GROWTH_STEP):
            radius = min(left, _GROWTH_STEP)
            disc = np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) < radius + 0.25
            alpha = morph(alpha, disc.view(np.uint8))
        if self.feather:
            width = min(self.feather, longest)
            alpha = cv2.GaussianBlur(alpha, (2 * math.ceil(width / 2) + 1,) * 2, width / 4)
        return 1 - alpha if self.invert else alpha


def _depth(mask: np.ndarray) -> np.ndarray:
    """How far each pixel's centre lies inside the outline. Negative outside it."""
    if mask.all() or not mask.any():
        return np.where(mask, np.inf, -np.inf).astype(np.float32)
    inside, outside = (
        cv2.distanceTransform(each.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        for each in (mask, ~mask)
    )
    return np.where(mask, inside - 0.5, 0.5 - outside)
