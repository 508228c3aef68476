"""Frames with an alpha channel. Many still store colours under it, which must not be shown."""

from collections.abc import Callable

import cv2
import numpy as np

ReadFrame = Callable[[int], np.ndarray]


def on_white(read: ReadFrame) -> ReadFrame:
    """From uint8 RGBA [H, W, 4] to the RGB that a viewer shows."""

    def read_flat(index: int) -> np.ndarray:
        pixels = read(index)
        colors, alpha = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), pixels[..., 3] / np.float32(255)
        return cv2.blendLinear(colors, np.full_like(colors, 255), alpha, 1 - alpha)

    return read_flat


def visible_part(mask: np.ndarray, rgba: np.ndarray | None) -> np.ndarray:
    """A mask may reach under the transparency, and in an old result outline what that hides."""
    return mask if rgba is None else mask & (rgba[..., 3] > 0)
