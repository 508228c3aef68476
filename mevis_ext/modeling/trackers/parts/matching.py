"""Finding a part again in a nearby frame by its pixels, for a hundredth of the detector's cost."""

import cv2
import numpy as np

from mevis_ext.structures.boxes import grown
from mevis_ext.structures.patch import crop

_SIDE = 24  # Pixels, of a template.
_REACH = 12  # It is looked for so many of those from where it is expected.
_SAMPLES = 3  # For each of those, along a side.
_ALIKE = 0.7  # The least correlation.


def template(pixels: np.ndarray, box: np.ndarray, side: int = _SIDE) -> np.ndarray:
    fine = crop(pixels, box, (_SAMPLES * side,) * 2)
    return cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA)


def match(
    templates: list[np.ndarray], pixels: np.ndarray, expected: np.ndarray
) -> np.ndarray | None:
    """The box near `expected` that looks most like one of them, if any does."""
    around = template(pixels, grown(expected, _REACH / _SIDE), _SIDE + 2 * _REACH)
    similarity = np.max([cv2.matchTemplate(around, x, cv2.TM_CCOEFF_NORMED) for x in templates], 0)
    _, best, _, place = cv2.minMaxLoc(similarity)
    shift = (np.array(place) - _REACH) / _SIDE * (expected[2:] - expected[:2])
    return expected + np.tile(shift, 2) if best >= _ALIKE else None
