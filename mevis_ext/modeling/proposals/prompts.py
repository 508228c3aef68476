"""Where to ask SAM 2 for an object, when nothing says what it looks like."""

import cv2
import numpy as np

_SPOT_SIDE = 640
_SPOT_SCALES = (2.5, 5.0, 10.0)  # In pixels of that size.
_MIN_CONTRAST = 4.0  # In Lab.
_FLOW_SIDE = 400
_MIN_FLOW = 1.0
_MIN_MOVER = 12  # Pixels.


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


def movers(pixels: np.ndarray, neighbour: np.ndarray, count: int) -> np.ndarray:
    """Boxes [K, 4] around what moves against the background, the largest first."""
    own, other = (
        cv2.cvtColor(_shrunk(x, _FLOW_SIDE), cv2.COLOR_RGB2GRAY) for x in (pixels, neighbour)
    )
    if min(own.shape) < 32:  # Too small for the flow's patches.
        return np.zeros((0, 4))
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(own, other, None)
    places = np.dstack(np.meshgrid(*(np.arange(n, dtype=np.float32) for n in own.shape[::-1])))
    sample = [each[::8, ::8].reshape(-1, 2) for each in (places, places + flow)]
    camera, _ = cv2.findHomography(*sample, cv2.RANSAC, 1.0)
    if camera is None:
        return np.zeros((0, 4))
    speed = np.linalg.norm(places + flow - cv2.perspectiveTransform(places, camera), axis=2)
    moves = (speed > max(_MIN_FLOW, 4 * np.median(speed))).astype(np.uint8)
    stats = cv2.connectedComponentsWithStats(moves)[2][1:]
    stats = stats[np.argsort(-stats[:, 4])[:count]]
    corners = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
    return corners[stats[:, 4] >= _MIN_MOVER] / (own.shape[::-1] * 2)


def _shrunk(pixels: np.ndarray, side: int) -> np.ndarray:
    scale = min(1, side / max(pixels.shape[:2]))
    size = [max(1, round(each * scale)) for each in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
