"""A result's frames with real alpha, worked out in a window around each object."""

import math
from functools import lru_cache

import numpy as np

from mevis_ext.inference.exports.matte import Matte
from mevis_ext.inference.exports.matting import edges, motion
from mevis_ext.inference.exports.matting.colors import unmixed
from mevis_ext.inference.exports.matting.planes import depth, dilated, resized, scaled
from mevis_ext.inference.exports.saved import SavedResult
from mevis_ext.structures import rle

_Slices = tuple[slice, slice]

# SAM 2's logits have about this many cells across an object, or across the frame.
_OBJECT_CELLS, _FRAME_CELLS = 64, 128
_LEAST_CELL, _LARGEST_CELL = 1.5, 20.0  # In pixels. A larger object is matted at a reduced size.
_LONGEST_SIDE = 4  # In roots of the mask's area, so that a far speck does not count as size.
_JITTER = 0.5  # In cells. An outline that moves less is taken to be still.
_BLUR_SHARE = 0.4  # How far blur may reach to each side, as a share of the step between frames.
_LONGEST_STEP = 0.05  # In seconds. Frames further apart were sampled, not exposed for longer.
_MAX_BLUR = 4.0  # In cells.
_STEADY_CELLS = 3.0  # The previous frame counts up to this far from the outline, and from its own.
_COLOR_CELL = 4.0  # A cell's pixels where colours are estimated.


class SoftCutout:
    """To be called for each frame in turn. It keeps the previous one, and no other."""

    def __init__(self, saved: SavedResult, matte: Matte) -> None:
        self._saved, self._matte = saved, matte
        self._union = lru_cache(3)(saved.union)  # Of the frames before and after.
        self._previous: tuple[np.ndarray, np.ndarray] | None = None

    def __call__(
        self, frame: int, pixels: np.ndarray, union: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """
        Args:
            pixels: uint8 RGB [H, W, 3].
            union: bool [H, W], all the objects.

        Returns:
            The objects' alpha, float32 [H, W], and the colours of the side that the matte keeps.
        """
        alpha, colors, matte = union.astype(np.float32), pixels.copy(), self._matte
        # An edge that grows into the other side is meant to show that side as it is.
        shows_both = matte.grow < 0 if matte.invert else matte.grow > 0
        for _, mask in self._saved.seen_in(frame):
            window, cell = _window(mask, matte.feather)
            if union[window].all() or not union[window].any():
                continue
            own = _nearest(mask, window, union[window])
            found = self._alpha(frame, window, cell, pixels[window], union[window], own)
            np.copyto(alpha[window], found, where=own)
            if not shows_both:
                kept = 1 - found if matte.invert else found
                clean = unmixed(pixels[window], kept, min(_COLOR_CELL / cell, 1))
                np.copyto(colors[window], clean, where=own[..., None])
        self._previous = alpha, pixels
        return alpha, colors

    def _alpha(
        self,
        frame: int,
        window: _Slices,
        cell: float,
        pixels: np.ndarray,
        mask: np.ndarray,
        own: np.ndarray,
    ) -> np.ndarray:
        times, coarse = self._saved.masks.times, edges.coarse_shape(mask.shape, cell)
        inside = depth(resized(mask, coarse) > 0.5)
        coarse_cell, shifts, blurs = cell * max(coarse) / max(mask.shape), {}, []
        for other in (each for each in (frame - 1, frame + 1) if 0 <= each < len(times)):
            shifts[other] = motion.outline_shift(inside, self._union(other)[window], coarse_cell)
            exposed = _LONGEST_STEP / max(abs(times[other] - times[frame]), _LONGEST_STEP)
            blurs.append((shifts[other] - _JITTER) * _BLUR_SHARE * exposed)
        # The lesser of the two, as a cut or a faulty mask moves the outline on one side only.
        blur = np.min(blurs, 0).clip(0, _MAX_BLUR) if blurs else np.zeros(coarse, np.float32)

        scale = min(_LARGEST_CELL / cell, 1)
        fine = scaled(mask.shape, scale)
        small, wanted = resized(pixels, fine), dilated(resized(own, fine) > 0, 4)
        alpha = edges.estimate_alpha(small, resized(mask, fine) >= 0.5, wanted, cell * scale, blur)
        if self._previous:
            apart = np.maximum(shifts[frame - 1], np.abs(inside) / np.float32(coarse_cell))
            trust = resized((_STEADY_CELLS - apart).clip(0, 1), fine)
            old_alpha, old_pixels = (resized(each[window], fine) for each in self._previous)
            alpha = motion.steadied(alpha, small, old_alpha, old_pixels, trust)
        return resized(alpha, mask.shape)


def _window(mask: rle.Rle, feather: float) -> tuple[_Slices, float]:
    """Returns: the rows and columns to work in, and the mask's coarseness in pixels."""
    (x0, y0, x1, y1), (height, width) = rle.bounding_box(mask), rle.mask_size(mask)
    side = min(max(x1 - x0, y1 - y0), _LONGEST_SIDE * math.sqrt(rle.area(mask)))
    # A result does not say whether a mask was drawn in a window or in the whole frame.
    cells = side / _OBJECT_CELLS, max(height, width) / _FRAME_CELLS
    cell = max(math.sqrt(cells[0] * max(cells)), _LEAST_CELL)
    margin = math.ceil((edges.REACH + 1) * cell + feather / 2)
    rows = slice(max(y0 - margin, 0), min(y1 + margin, height))
    return (rows, slice(max(x0 - margin, 0), min(x1 + margin, width))), cell


def _nearest(mask: rle.Rle, window: _Slices, union: np.ndarray) -> np.ndarray:
    """The window's pixels that lie no nearer to another object than to this one."""
    rows, columns = (np.arange(each.start, each.stop) for each in window)
    own = np.zeros(union.shape, bool)
    rle.paint(mask, rows, columns, own)
    others = union & ~own
    return depth(own) >= depth(others) if others.any() else np.ones_like(own)
