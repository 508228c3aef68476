"""Joining, trimming and comparing masks, each bool [H, W]."""

import cv2
import numpy as np

from mevis_ext.structures.picks import Box, Point

_SEAM = 0.04  # Of the root of an object's area: how far two masks of one edge may lie apart.


def with_part(mask: np.ndarray, part: np.ndarray, seam: int) -> np.ndarray:
    """Their union, without a gap of up to `seam` pixels between them."""
    union, near = mask | part, _near(part, 2 * seam)
    between = dilated(mask[near], seam) & dilated(part[near], seam)
    union[near] |= between & ~dilated(~dilated(union[near], seam // 2), seam // 2)
    return union


def without_part(mask: np.ndarray, part: np.ndarray, seam: int) -> np.ndarray:
    """The rest, without the rim of up to `seam` pixels that a part's smaller outline leaves."""
    rest, near = mask & ~part, _near(part, 4 * seam)
    solid = dilated(~dilated(~rest[near], seam // 2), seam // 2 + 1)
    rest[near] &= solid | ~dilated(part[near], seam)
    return rest


def touches(part: np.ndarray, mask: np.ndarray) -> bool:
    near = _near(part, seam := seam_of(mask))
    return bool((dilated(part[near], seam) & mask[near]).any())


def seam_of(mask: np.ndarray) -> int:
    """In pixels."""
    return max(1, round(_SEAM * area_of(mask) ** 0.5))


def area_of(mask: np.ndarray) -> int:
    return int(np.count_nonzero(mask))


def mask_iou(first: np.ndarray, second: np.ndarray) -> float:
    return area_of(first & second) / max(area_of(first | second), 1)


def holds(mask: np.ndarray, point: Point) -> bool:
    return bool(mask[int(point.y), int(point.x)])


def filled(box: Box, size: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(size, bool)
    x0, y0, x1, y1 = np.clip([box.x0, box.y0, box.x1, box.y1], 0, max(size))
    mask[int(y0) : int(np.ceil(y1)), int(x0) : int(np.ceil(x1))] = True
    return mask


def _near(mask: np.ndarray, margin: int) -> tuple[slice, slice]:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]


def dilated(mask: np.ndarray, radius: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * radius + 1,) * 2, np.uint8)) > 0
