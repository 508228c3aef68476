"""Where to ask SAM 2 for an object, when nothing says what it looks like."""

import cv2
import numpy as np

_SPOT_SIDE = 640
_SPOT_SCALES = (2.5, 5.0, 10.0)  # In pixels of that size.
_MIN_CONTRAST = 4.0  # In Lab.


def grid(count: int, aspect: float) -> np.ndarray:
    """About `count` points [K, 2], evenly over a picture that is `aspect` times wider than high."""
    rows = max(1, round((count / aspect) ** 0.5))
    ticks = ((np.arange(n) + 0.5) / n for n in (max(1, round(count / rows)), rows))
    return np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, 2)


def spots(pixels: np.ndarray, count: int) -> np.ndarray:
    """Points [K, 2] on the small things that stand out most, which a grid would miss."""
    lab = cv2.cvtColor(_shrunk(pixels, _SPOT_SIDE).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    lab[..., 0] /= 2  # Light and shade make many spots that are no objects.
    contrasts = [
        np.linalg.norm(
            np.subtract(*(cv2.GaussianBlur(lab, (0, 0), s * x) for x in (1, 2.5))), axis=2
        )
        for s in _SPOT_SCALES
    ]
    contrast = np.max(contrasts, axis=0)
    is_peak = (contrast == cv2.dilate(contrast, np.ones((15, 15)))) & (contrast > _MIN_CONTRAST)
    peaks = np.argwhere(is_peak)[np.argsort(-contrast[is_peak])[:count]]
    return ((peaks + 0.5) / contrast.shape)[:, ::-1]


def points_on(mask: np.ndarray, count: int) -> np.ndarray:
    """About `count` points [K, 2], evenly over what bool [h, w] covers."""
    points = grid(min(round(count / max(mask.mean(), 1e-3)), mask.size), 1)
    columns, rows = (points * mask.shape[::-1]).astype(int).T
    return points[mask[rows, columns]]


def _shrunk(pixels: np.ndarray, side: int) -> np.ndarray:
    scale = min(1, side / max(pixels.shape[:2]))
    size = [max(1, round(each * scale)) for each in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
