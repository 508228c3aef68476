"""A mask as polygons. They run along the pixels' edges, so that drawing them gives it back."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from mevis_ext.structures import rle


def cropped(mask: rle.Rle) -> tuple[np.ndarray, tuple[int, int]]:
    """Returns: bool [h, w], the mask within its box, and the left and top of that."""
    x0, y0, x1, y1 = rle.bounding_box(mask)
    crop = np.zeros((y1 - y0, x1 - x0), bool)
    rle.paint(mask, np.arange(y0, y1), np.arange(x0, x1), crop)
    return crop, (x0, y0)


def polygons(mask: rle.Rle) -> list[np.ndarray]:
    """Returns: for each piece of the mask, int [n, 2] as x and y, with its holes joined on."""
    crop, origin = cropped(mask)
    # OpenCV follows the pixels' centres. At twice the size, each of those is next to one corner.
    doubled = crop.view(np.uint8).repeat(2, 0).repeat(2, 1)
    contours, hierarchy = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    pieces: dict[int, list[np.ndarray]] = {}
    for index, (contour, (*_, parent)) in enumerate(zip(contours, hierarchy[0], strict=True)):
        corners = (contour[:, 0] + 1) // 2 + origin
        is_new = (corners != np.roll(corners, 1, 0)).any(1)
        pieces.setdefault(index if parent < 0 else parent, []).append(corners[is_new])
    return [single_polygon(rings) for rings in pieces.values()]


def single_polygon(rings: Sequence[np.ndarray]) -> np.ndarray:
    """One polygon of several, each [n, 2]. It goes to each of the others and back on one line."""
    main, *others = sorted(rings, key=len, reverse=True)
    if not others:
        return main
    tree, detours = KDTree(main), []
    for ring in others:
        distances, nearest = tree.query(ring)
        start = distances.argmin()
        detours.append((nearest[start], np.concatenate([ring[start:], ring[: start + 1]])))
    parts, done = [], 0
    for place, ring in sorted(detours, key=lambda each: each[0]):
        parts += [main[done : place + 1], ring]
        done = place
    return np.concatenate([*parts, main[done:]])


def convex_hull(mask: rle.Rle) -> np.ndarray:
    """Returns: float32 [n, 2], as x and y."""
    return cv2.convexHull(np.concatenate(polygons(mask)).astype(np.float32))[:, 0]
