"""Resizing, dilating and measuring arrays [H, W, ...]."""

from collections.abc import Sequence

import cv2
import numpy as np

_FAR_WEIGHT = 0.4  # Of samples twice as far away.


def resized(plane: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """To the height and width that `shape` starts with. A bool plane comes back as float32."""
    plane = plane.astype(np.float32) if plane.dtype == bool else plane
    shrinks = shape[0] < plane.shape[0] or shape[1] < plane.shape[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(plane, (shape[1], shape[0]), interpolation=method)


def scaled(shape: Sequence[int], scale: float) -> tuple[int, int]:
    return max(round(shape[0] * scale), 2), max(round(shape[1] * scale), 2)


def dilated(plane: np.ndarray, radius: float = 1) -> np.ndarray:
    """The largest value in a square around each pixel."""
    return _morphed(plane, cv2.MORPH_DILATE, radius)


def opened(plane: np.ndarray, radius: float) -> np.ndarray:
    """Without the peaks and ridges that such a square does not fit in."""
    return _morphed(plane, cv2.MORPH_OPEN, radius)


def depth(mask: np.ndarray) -> np.ndarray:
    """About how many pixels each lies inside the outline: negative outside it, always finite."""
    inside, outside = (
        cv2.distanceTransform(each.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        for each in (mask, ~mask)
    )
    limit = sum(mask.shape)
    return (inside - outside + np.float32(0.5) - mask).clip(-limit, limit)


def spread(sums: np.ndarray) -> np.ndarray:
    """Blurs weighted sums [H, W, C] at every scale, to fill places that have no samples."""
    if max(sums.shape[:2]) <= 2:
        return sums + sums.mean((0, 1))
    far = resized(spread(cv2.pyrDown(sums)), sums.shape)
    return cv2.GaussianBlur(sums, (3, 3), 0) + _FAR_WEIGHT * far


def _morphed(plane: np.ndarray, operation: int, radius: float) -> np.ndarray:
    square = np.ones((2 * round(radius) + 1,) * 2, np.uint8)
    values = plane.view(np.uint8) if plane.dtype == bool else plane
    return cv2.morphologyEx(values, operation, square).view(plane.dtype)
