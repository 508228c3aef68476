"""From HDR to what an ordinary screen shows, by ITU-R BT.2100 and BT.2408.

FFmpeg's own mappings either clip all highlights, or turn paper white into mid grey.
"""

from functools import cache

import cv2
import numpy as np

PQ, HLG = 16, 18  # The code points of the two transfer functions.
_WHITE_NITS = 203
_KNEE = 0.6  # Light up to this share of white is kept. All above it is squeezed into the rest.
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


def tone_mapped(signal: np.ndarray, transfer: int) -> np.ndarray:
    """From uint16 RGB [H, W, 3] in BT.2020 to uint8 in BT.709."""
    light = cv2.transform(_light(transfer)[signal], _BT2020_TO_BT709).clip(min=0)
    excess = (light - _KNEE).clip(min=0)
    light -= excess * excess / (excess + 1 - _KNEE)
    return cv2.convertScaleAbs(cv2.pow(light, 1 / 2.4), alpha=255)


@cache
def _light(transfer: int) -> np.ndarray:
    """For each 16-bit level, as a multiple of white."""
    signal = np.linspace(0, 1, 1 << 16)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        nits = 1e4 * ((root - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * root)) ** 6.2773946
    else:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1e3 * np.where(signal <= 0.5, signal**2 / 3, upper) ** 1.2
    return (nits / _WHITE_NITS).astype(np.float32)
