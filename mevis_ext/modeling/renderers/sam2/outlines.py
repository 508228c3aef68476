"""Parts that tell who someone is are drawn as filled shapes. SAM 2 would leave out glasses."""

import numpy as np

from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import EDGE, WHOLE, centres, grown

_MARGIN = 0.11  # Around a box, as a share of its width and height.
_MIN_MARGIN = 2  # In pixels.
_CUT_OFF = 0.3  # So much of a box's size is added beyond the frame's edge, if it ends there.


def is_outlined(tracks: Tracks) -> np.ndarray:
    """bool [N]."""
    return tracks.outline.numpy() > 0 if tracks.has("outline") else np.zeros(len(tracks), bool)


def outlined(tracks: Tracks, row: int, frame: int, size: tuple[int, int]) -> np.ndarray:
    """bool [H, W], the superellipse around a track's box."""
    box = tracks.at("boxes", row, frame).double().numpy()
    return superellipse(box, float(tracks.outline[row]), size)


def superellipse(box: np.ndarray, exponent: float, size: tuple[int, int]) -> np.ndarray:
    """bool [H, W], around a box [4] as in `Tracks`."""
    sides = np.array(size[::-1])
    # What the frame's edge cuts off goes on beyond it, so it has no rounded end there.
    is_cut = np.abs(box - WHOLE) < EDGE
    own = box + is_cut * (grown(box, _CUT_OFF) - box)
    centre, radii = centres(own) * sides, (own[2:] - own[:2]) / 2 * sides
    radii += np.maximum(2 * _MARGIN * radii, _MIN_MARGIN)
    (x0, y0), (x1, y1) = np.clip([centre - radii, centre + radii + 1], 0, sides).astype(int)
    x, y = (
        np.abs((np.arange(*span) + 0.5 - centre[axis]) / radii[axis]) ** exponent
        for axis, span in enumerate([(x0, x1), (y0, y1)])
    )
    mask = np.zeros(size, bool)
    mask[y0:y1, x0:x1] = x + y[:, None] <= 1
    return mask
