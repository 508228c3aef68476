"""Boxes [..., 4], as x0, y0, x1, y1 in shares of the frame's width and height."""

import numpy as np

EDGE = 0.01  # A box that ends this near the frame's edge is taken to be cut off by it.
WHOLE = np.array([0.0, 0.0, 1.0, 1.0])


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sizes(boxes: np.ndarray) -> np.ndarray:
    """The roots of their areas, never quite zero."""
    return np.sqrt(np.abs(boxes[..., 2:] - boxes[..., :2]).prod(-1)) + 1e-6


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pair by pair, with broadcasting."""
    shared = _shared_area(first, second)
    return shared / (sizes(first) ** 2 + sizes(second) ** 2 - shared)


def share_inside(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How much of the first lies in the second. Pair by pair, with broadcasting."""
    return _shared_area(first, second) / sizes(first) ** 2


def hull(boxes: np.ndarray) -> np.ndarray:
    """The box around [K, 4]."""
    return np.r_[boxes[:, :2].min(0), boxes[:, 2:].max(0)]


def grown(boxes: np.ndarray, share: float) -> np.ndarray:
    """With that share of their own width and height added all round."""
    return boxes + share * np.tile(boxes[..., 2:] - boxes[..., :2], 2) * [-1, -1, 1, 1]


def to_window(boxes: np.ndarray, window: np.ndarray) -> np.ndarray:
    """From shares of the frame to shares of the box `window`."""
    return (boxes - np.tile(window[:2], 2)) / np.tile(window[2:] - window[:2], 2)


def from_window(boxes: np.ndarray, window: np.ndarray) -> np.ndarray:
    return boxes * np.tile(window[2:] - window[:2], 2) + np.tile(window[:2], 2)


def is_cut_off(boxes: np.ndarray) -> np.ndarray:
    return ((boxes < EDGE) | (boxes > 1 - EDGE)).any(-1)


def box_of(mask: np.ndarray) -> np.ndarray:
    """The tight box around bool [h, w]. Zeros for an empty mask."""
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    if len(rows) == 0:
        return np.zeros(4)
    return np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1]) / (mask.shape[::-1] * 2)


def _shared_area(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    low, high = np.maximum(first, second)[..., :2], np.minimum(first, second)[..., 2:]
    return (high - low).clip(min=0).prod(-1)
