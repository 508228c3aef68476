"""A mask that is stored only in a window around its object."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from mevis_ext.common.spool import Spool
from mevis_ext.structures.boxes import WHOLE, box_of, from_window, to_window

OUTSIDE = -16.0  # The logit of what lies outside the window.
_SPECK = 0.02  # Of the largest piece's area.
_SPECK_DISTANCE = 0.05  # Of the window's side. A nearer piece may be a hand or a foot.


@dataclass(frozen=True, eq=False)
class Patch:
    """
    Attributes:
        logits: float32 [h, w].
        window: The box that they cover, as in `Tracks`.
    """

    logits: np.ndarray
    window: np.ndarray = field(default_factory=lambda: WHOLE)

    @classmethod
    def of_mask(cls, mask: np.ndarray) -> "Patch":
        """Args: mask: bool [H, W], of the whole frame."""
        return cls(np.where(mask, np.float32(10), np.float32(-10)))

    @cached_property
    def box(self) -> np.ndarray:
        """In the frame. Zeros if the mask is empty."""
        own = box_of(self.logits > 0)
        return from_window(own, self.window) if own.any() else own

    @cached_property
    def area(self) -> float:
        """As a share of the frame's."""
        return float((self.logits > 0).mean() * (self.window[2:] - self.window[:2]).prod())

    @property
    def stability(self) -> float:
        """From 0 to 1, how little of the mask is in doubt. Low for a box around two objects."""
        return int((self.logits > 1).sum()) / max(int((self.logits > -1).sum()), 1)

    def within(self, window: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
        """The logits in another window, at a width and height."""
        if np.array_equal(window, self.window) and tuple(size) == self.logits.shape[::-1]:
            return self.logits
        # At the frame's edge the mask goes on, and elsewhere it ends with its window.
        padded = np.pad(self.logits, 1, constant_values=OUTSIDE)
        for side, (to, source) in enumerate(_EDGES):
            if abs(self.window[side] - WHOLE[side]) < 1e-6:
                padded[to] = padded[source]
        cell = np.tile((self.window[2:] - self.window[:2]) / self.logits.shape[::-1], 2)
        return crop(padded, to_window(window, self.window + cell * [-1, -1, 1, 1]), size)

    def shared_area(self, other: "Patch") -> float:
        """As a share of the frame's."""
        if (np.maximum(self.box, other.box)[:2] >= np.minimum(self.box, other.box)[2:]).any():
            return 0.0
        theirs = other.within(self.window, self.logits.shape[::-1])
        return Patch(np.minimum(self.logits, theirs), self.window).area

    def iou(self, other: "Patch") -> float:
        shared = self.shared_area(other)
        return shared / max(self.area + other.area - shared, 1e-9)

    def without_specks(self) -> "Patch":
        """Without the small pieces that lie far from all large ones."""
        count, pieces, stats, _ = cv2.connectedComponentsWithStats((self.logits > 0).view(np.uint8))
        areas = np.r_[0, stats[1:, cv2.CC_STAT_AREA]]
        is_kept = areas >= _SPECK * areas.max()
        if count <= 2 or is_kept[1:].all():
            return self
        distances = cv2.distanceTransform((~is_kept[pieces]).view(np.uint8), cv2.DIST_L2, 3)
        is_kept[pieces[distances < _SPECK_DISTANCE * max(pieces.shape)]] = is_kept[0] = True
        return Patch(np.where(is_kept[pieces], self.logits, -self.logits), self.window)

    def spooled(self, spool: Spool) -> Callable[[], "Patch"]:
        """Puts it out of memory, and gives what reads it back."""
        levels = (4 * self.logits.clip(OUTSIDE, -OUTSIDE)).round().astype(np.int8)
        place, shape, window = spool.put(levels), levels.shape, self.window
        return lambda: Patch(spool.get(place, np.int8).reshape(shape) / np.float32(4), window)

    def mask(self, size: tuple[int, ...]) -> np.ndarray:
        """Returns: bool [H, W], for a frame of that height and width."""
        mask, sides = np.zeros(size, bool), np.array(size[::-1])
        corners = self.window.reshape(2, 2) * sides
        (x0, y0), (x1, y1) = pixels = np.clip(corners.round(), 0, sides).astype(int)
        if x1 > x0 and y1 > y0:
            part = to_window((pixels / sides).ravel(), self.window)
            mask[y0:y1, x0:x1] = crop(self.logits, part, (x1 - x0, y1 - y0)) > 0
        return mask


_EDGES: list[tuple[Any, Any]] = [
    (np.s_[:, 0], np.s_[:, 1]),
    (np.s_[0], np.s_[1]),
    (np.s_[:, -1], np.s_[:, -2]),
    (np.s_[-1], np.s_[-2]),
]


def crop(plane: np.ndarray, window: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """The part of [h, w, ...] in a box, which may reach outside it, at a width and height."""
    low, high = window.reshape(2, 2) * plane.shape[1::-1]
    step = (high - low) / size
    to_plane = np.column_stack([np.diag(step), low + step / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, to_plane, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
