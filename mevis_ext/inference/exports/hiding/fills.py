"""What takes an object's place. Each is given the frame, and the blur's deviation in pixels."""

import cv2
import numpy as np

_CELLS_PER_SIGMA = 6  # With fewer, fine patterns beat against the cells, and flicker through.


def blurred(pixels: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.resize(_smoothed(pixels, sigma), pixels.shape[1::-1])


def pixelated(pixels: np.ndarray, sigma: float) -> np.ndarray:
    """Blocks of the blur. Plain means would give away an object that moves beneath them."""
    blocks = cv2.resize(_smoothed(pixels, sigma), _cells(pixels, sigma), None, 0, 0, cv2.INTER_AREA)
    return cv2.resize(blocks, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST)


def black(pixels: np.ndarray, sigma: float) -> np.ndarray:
    return np.zeros_like(pixels)


def _smoothed(pixels: np.ndarray, sigma: float) -> np.ndarray:
    """A small 8-bit picture, so that no sharpening brings the detail back."""
    cells = _cells(pixels, sigma / _CELLS_PER_SIGMA)
    coarse = cv2.resize(pixels, cells, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(coarse, (0, 0), _CELLS_PER_SIGMA, borderType=cv2.BORDER_REFLECT)


def _cells(pixels: np.ndarray, side: float) -> list[int]:
    return np.ceil(np.array(pixels.shape[1::-1]) / side - 1e-9).astype(int).tolist()
