"""J and F of one frame, equal to the official scripts' values.

Those dilate two whole-frame boundaries with a disk. Here each mask is cropped to its box, and
only the boundary's own pixels ask whether the other boundary is near.
"""

import math
from functools import cache, cached_property

import cv2
import numpy as np

from mevis_ext.common.errors import InputError

_TOLERANCE = 0.008  # Of the frame's diagonal.


def region_similarity(prediction: np.ndarray, truth: np.ndarray) -> float:
    """J, the intersection over union of two boolean [H, W] masks. 1 if both are empty."""
    predicted, true = _regions(prediction, truth)
    return predicted.similarity(true)


def contour_accuracy(prediction: np.ndarray, truth: np.ndarray) -> float:
    """F, how well the boundaries of two boolean [H, W] masks agree. 1 if neither has one."""
    predicted, true = _regions(prediction, truth)
    return predicted.contour_accuracy(true)


def _regions(*masks: np.ndarray) -> list["Region"]:
    # pycocotools stores masks by column. Transposing both changes neither J nor F.
    by_column = all(np.isfortran(np.asarray(mask)) for mask in masks)
    return [Region(np.transpose(mask) if by_column else mask) for mask in masks]


class Region:
    """A mask cropped to its box. What is worked out for one comparison serves the next."""

    def __init__(self, mask: np.ndarray) -> None:
        mask = np.asarray(mask, bool)
        if mask.ndim != 2:
            raise InputError(f"a mask must be [H, W], but its shape is {mask.shape}.")
        self.size = mask.shape
        rows = _span(mask.any(axis=1))
        columns = _span(mask[rows].any(axis=0))
        self._top, self._left = rows.start, columns.start
        # Comparing the bytes also mends booleans that hold 255, as PIL's do.
        self._pixels = np.ascontiguousarray(mask[rows, columns].view(np.uint8) != 0)
        self.area = int(np.count_nonzero(self._pixels))

    def intersection(self, other: "Region") -> int:
        self._check_size(other)
        top, left = max(self._top, other._top), max(self._left, other._left)
        ours, theirs = (r._pixels[top - r._top :, left - r._left :] for r in (self, other))
        height, width = map(min, ours.shape, theirs.shape)
        return int(np.count_nonzero(ours[:height, :width] & theirs[:height, :width]))

    def similarity(self, other: "Region") -> float:
        shared = self.intersection(other)
        union = self.area + other.area - shared
        return shared / union if union else 1.0

    def contour_accuracy(self, other: "Region") -> float:
        self._check_size(other)
        ours, theirs = len(self._points[0]), len(other._points[0])
        if not (ours and theirs):
            return float(ours == theirs)
        precision = other._count_near(*self._points) / ours
        recall = self._count_near(*other._points) / theirs
        return 2 * precision * recall / (precision + recall) if precision + recall else 0.0

    def _check_size(self, other: "Region") -> None:
        if self.size != other.size:
            raise InputError(f"masks of shapes {self.size} and {other.size} cannot be compared.")

    @cached_property
    def _boundary(self) -> np.ndarray:
        """The pixels that differ from their east, south or south-east neighbour."""
        pixels = self._pixels
        boundary = np.zeros_like(pixels)
        np.not_equal(pixels[:, :-1], pixels[:, 1:], out=boundary[:, :-1])
        boundary[:-1] |= pixels[:-1] != pixels[1:]
        boundary[:-1, :-1] |= pixels[:-1, :-1] != pixels[1:, 1:]
        return boundary

    @cached_property
    def _points(self) -> tuple[np.ndarray, np.ndarray]:
        """The boundary's rows and columns in the frame, each [P]."""
        places, width = np.flatnonzero(self._boundary), self._pixels.shape[1] or 1
        rows = places // width
        return rows + self._top, places - rows * width + self._left

    @cached_property
    def _radius(self) -> int:
        return math.ceil(_TOLERANCE * math.sqrt(self.size[0] ** 2 + self.size[1] ** 2))

    @cached_property
    def _sums(self) -> np.ndarray:
        """The boundary's summed-area table, with a margin so that no look-up needs clipping."""
        margins = [2 * self._radius + 1] * 4
        padded = cv2.copyMakeBorder(self._boundary.view(np.uint8), *margins, cv2.BORDER_CONSTANT)
        return cv2.integral(padded)

    def _count_near(self, rows: np.ndarray, columns: np.ndarray) -> int:
        """How many of these pixels of the frame lie within the tolerance of the boundary."""
        radius, (height, width) = self._radius, self._sums.shape
        # A pixel far from the box is moved in, to just out of reach.
        rows = _clip(rows + (2 * radius + 1 - self._top), radius, height - radius - 2)
        columns = _clip(columns + (2 * radius + 1 - self._left), radius, width - radius - 2)
        places = rows * width + columns
        # The squares inside and around the disk settle most pixels.
        inner = math.isqrt(radius**2 // 2)
        beyond = places[~self._any_within(places, inner, inner)]
        unsure = beyond[self._any_within(beyond, radius, radius)]
        near = self._any_within(unsure, *_disk_as_rectangles(radius)).any(axis=0)
        return len(places) - len(beyond) + int(np.count_nonzero(near))

    def _any_within(
        self, places: np.ndarray, up: int | np.ndarray, out: int | np.ndarray
    ) -> np.ndarray:
        """Whether the boundary enters the rectangle that reaches so far from each place."""
        width, at = self._sums.shape[1], self._sums.take
        top, bottom, left, right = -up * width, (up + 1) * width, -out, out + 1
        down_to_bottom = at(places + (bottom + right)) - at(places + (bottom + left))
        return down_to_bottom > at(places + (top + right)) - at(places + (top + left))


def _span(filled: np.ndarray) -> slice:
    """From the first to the last that is filled, with one more on each side for the boundary."""
    found = filled.nonzero()[0]
    return slice(max(int(found[0]) - 1, 0), int(found[-1]) + 2) if len(found) else slice(0, 0)


def _clip(values: np.ndarray, low: int, high: int) -> np.ndarray:
    return np.minimum(np.maximum(values, low), high)  # `np.clip` is slow to call.


@cache
def _disk_as_rectangles(radius: int) -> tuple[np.ndarray, np.ndarray]:
    """The half heights and half widths, each [K, 1], of centred rectangles that make a disk."""
    tallest = {math.isqrt(radius**2 - up**2): up for up in range(radius + 1)}
    return np.array(list(tallest.values()))[:, None], np.array(list(tallest))[:, None]
