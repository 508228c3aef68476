"""The colours of objects, from their boxes alone: by name, and finely enough to re-identify one."""

import cv2
import numpy as np
from torch import Tensor

from mevis_ext.modeling.encoders.crops import crop_window
from mevis_ext.structures.labels import COLORS

_LONG_SIDE = 400
_PATCH = 24
# Each name's hues end at this angle, in degrees.
_HUES = {"red": 14, "orange": 42, "yellow": 68, "green": 170, "blue": 258, "purple": 310}
_PINK_ENDS = 340


def color_shares(image: Tensor, boxes: np.ndarray) -> np.ndarray:
    """
    Args:
        image: uint8 RGB [3, H, W].
        boxes: [K, 4], as in `Tracks`.

    Returns:
        [K, len(COLORS)], the share of each colour in each object. A row adds up to 1.
    """
    names = _name_pixels(image)
    # Each patch spans its box and a margin, which shows what the background looks like.
    ticks = (np.arange(-_PATCH // 4, _PATCH + _PATCH // 4) + 0.5) / _PATCH
    within = (ticks > 0) & (ticks < 1)
    inside = within[:, None] & within
    bell = np.exp(-(((ticks - 0.5) / 0.4) ** 2))
    central = bell[:, None] * bell * inside
    shares = np.zeros((len(boxes), len(COLORS)), np.float32)
    for share, (x0, y0, x1, y1) in zip(shares, boxes, strict=True):
        rows = _pixels(y0 + ticks * (y1 - y0), names.shape[0])
        patch = names[rows][:, _pixels(x0 + ticks * (x1 - x0), names.shape[1])]
        own, around = _histogram(patch, central), _histogram(patch, ~inside)
        share[:] = own * own / (own + around + 1e-6)
        share /= share.sum()
    return shares


def color_layout(pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Soft Lab histograms of a box's upper and lower half, as a unit vector.

    Args:
        pixels: uint8 RGB [H, W, 3].
    """
    patch = cv2.resize(pixels[crop_window(box, pixels.shape, 0)], (_PATCH, _PATCH))
    lab = cv2.cvtColor(patch, cv2.COLOR_RGB2Lab) - np.array([0, 98, 98])
    places = (lab / [42.5, 10, 10]).clip(0, 6)
    bins = (1 - np.abs(places[..., None] - np.arange(7))).clip(min=0)
    bell = np.exp(-((np.linspace(-1, 1, _PATCH) / [[0.9], [0.55]]) ** 2))
    rows = np.einsum("y,x,yxl,yxa,yxb->ylab", *bell, *bins.transpose(2, 0, 1, 3), optimize=True)
    halves = rows.reshape(2, _PATCH // 2, -1).sum(1).ravel()
    return np.sqrt(halves / halves.sum()).astype(np.float32)


def _pixels(positions: np.ndarray, length: int) -> np.ndarray:
    return (positions * length).astype(int).clip(0, length - 1)


def _histogram(names: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.bincount(names.ravel(), weights.ravel(), len(COLORS)) / weights.sum()


def _name_pixels(image: Tensor) -> np.ndarray:
    """Returns: [h, w], indices into COLORS, at a small size."""
    pixels = np.ascontiguousarray(image.permute(1, 2, 0).numpy())
    scale = min(1, _LONG_SIDE / max(pixels.shape[:2]))
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    hue, saturation, value = cv2.split(cv2.cvtColor(small, cv2.COLOR_RGB2HSV))
    # In a dim picture, white is whatever is brightest.
    lightness = value / max(float(np.quantile(value[::4, ::4], 0.98)), 0.75)
    # Shade is lit by the sky, so a faint blue is most often grey or white.
    is_bluish = (hue > _HUES["green"]) & (hue < _HUES["blue"])
    is_dull = saturation < np.where(is_bluish, 0.3, 0.2)
    is_dull |= saturation * value < np.where(is_bluish, 0.14, 0.09)
    is_reddish = (hue < _HUES["red"]) | (hue >= _PINK_ENDS)
    is_earthy = (hue >= _HUES["red"]) & (hue < 55)
    rules = [  # The first that holds names the pixel.
        ("black", (value < 0.14) | (is_dull & (lightness < 0.32))),
        ("white", is_dull & (lightness > 0.68)),
        ("grey", is_dull),
        ("brown", is_earthy & ((value < 0.62) | (saturation < 0.45))),
        ("brown", is_reddish & (value < 0.55) & (saturation < 0.45)),
        ("pink", is_reddish & (saturation < 0.45)),
        *((name, hue < end) for name, end in _HUES.items()),
        ("pink", hue < _PINK_ENDS),
    ]
    indices = [COLORS.index(name) for name, _ in rules]
    return np.select([holds for _, holds in rules], indices, COLORS.index("red"))
