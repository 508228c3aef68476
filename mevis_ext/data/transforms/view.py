"""Any chain of resizes, crops and flips, as one resampling of the source frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from detectron2.data import transforms as T
from PIL import Image

from mevis_ext.structures import rle

_REDUCTIONS = (8, 4, 2, 1)
# A reduced JPEG may be enlarged by this much. It was averaged from sharper pixels, so it holds
# about the detail that an anti-aliased resize leaves.
_MAX_ENLARGEMENT = 1.21
# Bilinear sampling aliases when its samples lie further apart than this, in pixels.
_MAX_STEP = 1.6


@dataclass(frozen=True)
class Axis:
    """Output pixel i covers the source from `start + i * step` on. A flip makes `step` negative.

    Attributes:
        coarsest: The longest step on the way here. No finer detail would have come through.
    """

    length: int
    start: float = 0.0
    step: float = 1.0
    coarsest: float = 1.0

    def resized(self, length: int) -> "Axis":
        step = self.step * self.length / length
        return replace(self, length=int(length), step=step, coarsest=max(self.coarsest, abs(step)))

    def cropped(self, first: int, length: int) -> "Axis":
        length = int(min(length, self.length - first))
        return replace(self, length=length, start=self.start + first * self.step)

    def flipped(self) -> "Axis":
        return replace(self, start=self.start + self.length * self.step, step=-self.step)

    def zoomed(self, share: float, place: float) -> "Axis":
        """Shows `share` of what this axis shows, at `place` between its two ends."""
        start = self.start + (1 - share) * place * self.length * self.step
        return replace(self, start=start, step=self.step * share)

    def nearest(self, source_length: int) -> np.ndarray:
        """The source pixel under each output pixel's centre."""
        centres = self.start + (np.arange(self.length) + 0.5) * self.step
        return np.minimum(centres.astype(np.int64), source_length - 1)


@dataclass(frozen=True)
class Viewport:
    """
    Attributes:
        source_size: The frame's height and width.
    """

    source_size: tuple[int, int]
    y: Axis
    x: Axis

    @classmethod
    def whole(cls, size: tuple[int, int]) -> "Viewport":
        return cls(size, Axis(size[0]), Axis(size[1]))

    @property
    def size(self) -> tuple[int, int]:
        return self.y.length, self.x.length

    @property
    def is_resized(self) -> bool:
        return (abs(self.y.step), abs(self.x.step)) != (1, 1)

    @property
    def reduction(self) -> int:
        """By how much the source may be reduced while it is decoded."""
        step = min(self.x.coarsest, self.y.coarsest) * _MAX_ENLARGEMENT
        return next(each for each in _REDUCTIONS if each <= step)

    def then(self, transform: T.Transform) -> "Viewport | None":
        """This view followed by `transform`, or None if one resampling cannot do both."""
        kind = type(transform)
        if kind is T.ResizeTransform and transform.interp == Image.Resampling.BILINEAR:
            return replace(
                self, y=self.y.resized(transform.new_h), x=self.x.resized(transform.new_w)
            )
        if kind is T.CropTransform and transform.x0 >= 0 and transform.y0 >= 0:
            y, x = (
                self.y.cropped(transform.y0, transform.h),
                self.x.cropped(transform.x0, transform.w),
            )
            return replace(self, y=y, x=x)
        if kind is T.HFlipTransform:
            return replace(self, x=self.x.flipped())
        if kind is T.VFlipTransform:
            return replace(self, y=self.y.flipped())
        return None

    def moved(self) -> "Viewport":
        """A slightly closer view, somewhere within this one: how a still becomes a clip."""
        share, (top, left) = np.random.uniform(0.85, 1), np.random.uniform(size=2)
        return replace(self, y=self.y.zoomed(share, top), x=self.x.zoomed(share, left))

    def resample(self, pixels: np.ndarray, reduction: int) -> np.ndarray:
        """Args: pixels: [h, w, C], the source reduced by `reduction`."""
        steps = np.array([self.x.step, self.y.step]) / reduction
        firsts = np.array([self.x.start, self.y.start]) / reduction + steps / 2 - 0.5
        if pixels.shape[:2] == self.size and (steps == 1).all() and not firsts.any():
            return pixels
        coarsest = np.array([self.x.coarsest, self.y.coarsest]) / reduction
        if coarsest.max() > _MAX_STEP:
            # Together with the sampling, this blur has the spread of an anti-aliased resize.
            sigmas = np.sqrt(np.maximum(coarsest**2 - 1, 0.01) / 6)
            pixels = cv2.GaussianBlur(pixels, (3, 3), sigmaX=sigmas[0], sigmaY=sigmas[1])
        return cv2.warpAffine(
            pixels,
            np.column_stack([np.diag(steps), firsts]),
            self.size[::-1],
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def paint(self, mask: rle.Rle, out: np.ndarray) -> None:
        """Draws a mask of the source's size into `out`, bool of this view's size."""
        rle.paint(mask, *self._nearest, out)

    @cached_property
    def _nearest(self) -> tuple[np.ndarray, np.ndarray]:
        return self.y.nearest(self.source_size[0]), self.x.nearest(self.source_size[1])
