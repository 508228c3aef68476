"""COCO run-length masks. Everything is checked here before any C code sees it."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from mevis_ext.common.errors import InputError

# {"size": [height, width], "counts": a string, bytes or a list of run lengths}
Rle: TypeAlias = Mapping[str, Any]
# That, or polygons as lists of x, y, x, y, ...
Segmentation: TypeAlias = Rle | Sequence[Sequence[float]]

# The largest mask or image that is read: twice 8K video.
MAX_PIXELS = 2**26
_MAX_DIGITS = 7  # Of five bits each, in one run's length.


def mask_size(rle: Rle) -> tuple[int, int]:
    size = rle.get("size") if isinstance(rle, Mapping) else None
    if not (
        isinstance(size, list | tuple | np.ndarray)
        and len(size) == 2
        and all(isinstance(side, int | np.integer) and int(side) > 0 for side in size)
    ):
        raise InputError(f"a run-length mask needs a size [height, width], not {size!r:.60}")
    return check_size(int(size[0]), int(size[1]), "a mask")


def check_size(height: int, width: int, what: str) -> tuple[int, int]:
    if height * width > MAX_PIXELS:
        raise InputError(f"{what} is {width}x{height}, past the limit of {MAX_PIXELS:,} pixels")
    return height, width


def run_lengths(rle: Rle) -> np.ndarray:
    """The checked lengths of a mask's runs, down its columns, background first."""
    height, width = mask_size(rle)
    counts = rle.get("counts")
    if isinstance(counts, str):
        counts = counts.encode("utf-8", "replace")
    if isinstance(counts, bytes):
        runs = _parse_counts(counts)
    elif isinstance(counts, list | tuple | np.ndarray) and all(
        isinstance(run, int | np.integer) and abs(int(run)) <= MAX_PIXELS for run in counts
    ):
        runs = np.array(counts, np.int64)
    else:
        raise InputError("a run-length mask needs its counts as a string or as whole numbers")
    if len(runs) == 0 or runs.min() < 0 or runs.sum() != height * width:
        raise InputError(f"the runs of a mask do not add up to its size, {width}x{height}")
    return runs


def _parse_counts(counts: bytes) -> np.ndarray:
    # pycocotools gives no access to the runs, and trusts a damaged string.
    digits = np.frombuffer(counts, np.uint8) - np.uint8(48)
    if len(digits) == 0 or digits.max() > 63 or digits[-1] & 32:
        raise InputError("a run-length string is empty, cut off or holds a foreign character")
    ends = np.flatnonzero(digits < 32)
    widths = _gaps(-1, ends)
    longest = int(widths.max())
    if longest > _MAX_DIGITS:
        raise InputError("a run-length string holds a run that is too long")
    # The last digit of a number is its highest, and carries the sign.
    runs = (digits[ends].astype(np.int64) ^ 16) - 16
    for back in range(1, longest):
        longer = np.flatnonzero(widths > back)
        runs[longer] = runs[longer] * 32 + (digits[ends[longer] - back] & 31)
    # From the fourth on, a number is the difference from the run two before it.
    np.cumsum(runs[1::2], out=runs[1::2])
    np.cumsum(runs[2::2], out=runs[2::2])
    return runs


def to_rle(segmentation: Segmentation, size: tuple[int, int]) -> Rle:
    """Draws polygons at `size`, a height and width. A run-length mask comes back as it is."""
    if isinstance(segmentation, Mapping):
        return segmentation
    height, width = mask_size({"size": size})
    try:
        polygons = [np.asarray(polygon, np.float64).ravel() for polygon in segmentation]
    except (TypeError, ValueError, OverflowError):
        raise InputError("a mask is neither run lengths nor a list of polygons") from None
    # pycocotools allocates by a polygon's perimeter, so a far-off corner would exhaust memory.
    if any(len(p) % 2 or not (np.abs(p) <= 4 * max(size)).all() for p in polygons):
        raise InputError("a polygon has an odd number of coordinates, or lies far off the image")
    drawable = [polygon.tolist() for polygon in polygons if len(polygon) >= 6]
    if not drawable:
        return {"size": [height, width], "counts": [height * width]}
    return coco_mask.merge(coco_mask.frPyObjects(drawable, height, width))


def encode(mask: np.ndarray) -> dict[str, Any]:
    """A boolean [H, W] mask as a run-length mask that JSON can hold."""
    pixels = np.asarray(mask, bool).view(np.uint8)
    columns = pixels if pixels.flags.f_contiguous else cv2.transpose(pixels).T
    rle = coco_mask.encode(columns)
    return {"size": list(mask.shape), "counts": rle["counts"].decode()}


def decode(rle: Rle) -> np.ndarray:
    """Returns: bool [H, W]."""
    height, width = mask_size(rle)
    mask = np.zeros((height, width), bool)
    paint(rle, np.arange(height), np.arange(width), mask)
    return mask


def area(rle: Rle) -> int:
    return int(run_lengths(rle)[1::2].sum())


def bounding_box(rle: Rle) -> tuple[int, int, int, int]:
    """The tight x0, y0, x1, y1, with the far edges exclusive. Zeros for an empty mask."""
    # Checking a mask and then handing it to pycocotools takes longer than this.
    height, _ = mask_size(rle)
    starts, ends = _foreground(run_lengths(rle))
    if len(starts) == 0:
        return 0, 0, 0, 0
    (first_columns, tops), (last_columns, bottoms) = (
        divmod(starts, height),
        divmod(ends - 1, height),
    )
    wraps = (first_columns != last_columns).any()
    top, bottom = (0, height) if wraps else (int(tops.min()), int(bottoms.max()) + 1)
    return int(first_columns[0]), top, int(last_columns[-1]) + 1, bottom


def paint(rle: Rle, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Sets `out[i, j]` wherever the mask holds pixel `(rows[i], columns[j])`.

    The mask is never expanded at its own size, so the cost follows the object's size in `out`.

    Args:
        rows, columns: [h] and [w], each sorted up or down, within the mask.
        out: bool [h, w].
    """
    runs = run_lengths(rle)
    if len(runs) < 2 or out.size == 0:
        return
    if rows[0] > rows[-1]:
        rows, out = rows[::-1], out[::-1]
    height = int(rle["size"][0])
    edges = runs[: len(runs) // 2 * 2].cumsum()  # Where foreground starts and ends, in turn.
    edge_columns = edges // height
    first, last = int(edge_columns[0]), int(edge_columns[-1])
    hit = ((columns >= first) & (columns <= last)).nonzero()[0]
    if len(hit) == 0:
        return
    # Move each edge to the sampled rows, then expand only the columns that the object spans.
    sampled_above = rows.searchsorted(np.arange(height))
    edges = (edge_columns - first) * len(rows) + sampled_above[edges - edge_columns * height]
    lengths = _gaps(0, np.append(edges, (last - first + 1) * len(rows)))
    values = np.zeros(len(lengths), np.uint8)
    values[1::2] = 1
    span = values.repeat(lengths).reshape(-1, len(rows))[columns[hit] - first]
    out[:, hit[0] : hit[-1] + 1] |= cv2.transpose(span).view(bool)


def _gaps(start: int, positions: np.ndarray) -> np.ndarray:
    """As `np.diff` with `prepend`, at a fraction of its overhead."""
    gaps = positions.copy()
    gaps[1:] -= positions[:-1]
    gaps[0] -= start
    return gaps


def _foreground(runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the non-empty foreground runs start and end, counting down the columns."""
    ends, lengths = np.cumsum(runs)[1::2], runs[1::2]
    filled = lengths > 0
    return (ends - lengths)[filled], ends[filled]
