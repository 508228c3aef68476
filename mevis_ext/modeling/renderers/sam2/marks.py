"""From points and boxes in one frame to a mask that agrees with them."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch

from mevis_ext.modeling.encoders.sam2 import Frame
from mevis_ext.structures.picks import Box, Mark, Point

# Gives the boxes [N, 4] of the objects in the frame, as in `Tracks`.
Detect = Callable[[], torch.Tensor]

_SAME_IOU = 0.6
_HOLDS_PIECE = 0.7
_GAP = 0.03  # Of the frame's longer side: half of what may hide the middle of an object.
_SEAM = 0.008  # Of the frame's longer side: how far two masks of one edge may lie apart.


def marked_mask(
    frame: Frame, marks: Sequence[Mark], mask: np.ndarray, detect: Detect
) -> np.ndarray:
    """Args: mask: bool [H, W], the object so far. Empty if there is none."""
    boxes = [each for each in marks if isinstance(each, Box)]
    points = [each for each in marks if isinstance(each, Point)]
    on, off = ([p for p in points if p.is_positive == wanted] for wanted in (True, False))
    if boxes or (on and not mask.any()):
        mask = _whole(frame, [*boxes[-1:], *on], off, mask.shape, detect)
    seam = np.ones((2 * max(1, round(_SEAM * max(mask.shape))) + 1,) * 2, np.uint8)
    for point in on:
        if not _holds(mask, point):
            piece = _piece(frame, point, off, mask.shape)
            # Next to the mask it is a part that was missed. Away from it, the mask had strayed.
            if (_grown(piece, seam) & mask).any() or any(_holds(mask, p) for p in on):
                mask = mask | piece
            else:
                mask = _whole(frame, [point], off, mask.shape, detect)
    for point in off:
        if _holds(mask, point):
            rest = mask & ~(piece := _piece(frame, point, on, mask.shape))
            solid = cv2.morphologyEx(rest.view(np.uint8), cv2.MORPH_OPEN, seam) > 0
            is_rim = _grown(piece, seam) & ~_grown(solid, seam)
            mask = rest & ~is_rim
    return mask


def _whole(
    frame: Frame, marks: Sequence[Mark], off: Sequence[Point], size: tuple[int, ...], detect: Detect
) -> np.ndarray:
    """One click means a whole object, though SAM 2 is surest of its parts."""
    options = _masks(frame, marks, size)
    piece = max(options, key=lambda each: each[1])[0]
    if len(marks) > 1 or not isinstance(point := marks[0], Point):
        return piece

    def is_whole(mask: np.ndarray) -> bool:
        holds_piece = (mask & piece).sum() >= _HOLDS_PIECE * piece.sum()
        return holds_piece and _holds(mask, point) and not any(_holds(mask, p) for p in off)

    boxes = detect().cpu().numpy() * (size[::-1] * 2)
    around = [x for x in boxes if x[0] <= point.x <= x[2] and x[1] <= point.y <= x[3]]
    for box in sorted(around, key=lambda each: (each[2:] - each[:2]).prod()):
        if is_whole(mask := _masks(frame, [Box(*box.tolist())], size)[0][0]):
            return mask
    for mask in sorted((each for each, _ in options), key=np.sum, reverse=True):
        sides = (mask[0], mask[-1], mask[:, 0], mask[:, -1])
        if is_whole(mask) and sum(map(np.any, sides)) < 2:  # Else it is the background.
            # What comes back from its own box is an object, and has a cleaner outline then.
            x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
            again = _masks(frame, [Box(x, y, x + width, y + height), point], size)[0][0]
            if (again & mask).sum() >= _SAME_IOU * (again | mask).sum() and is_whole(again):
                return again
    return piece


def _piece(
    frame: Frame, point: Point, rivals: Sequence[Point], size: tuple[int, ...]
) -> np.ndarray:
    """The part that a point lies on. It holds none of the `rivals`, of the other sign."""
    options = [x for x in _masks(frame, [point], size) if not any(_holds(x[0], p) for p in rivals)]
    options = [x for x in options if _holds(x[0], point)]
    if options:
        return max(options, key=lambda each: each[1])[0]
    # SAM 2 sees no edge between the points, so each pixel goes to the nearest.
    rows, columns = np.ogrid[: size[0], : size[1]]
    own, *others = (np.hypot(columns - p.x, rows - p.y) for p in (point, *rivals))
    return own < np.min(others, axis=0) if others else own < 4 * _SEAM * max(size)


def _masks(
    frame: Frame, marks: Sequence[Mark], size: tuple[int, ...]
) -> list[tuple[np.ndarray, float]]:
    """SAM 2's masks of what the marks lie on, each with the IoU that it expects."""
    rows = [
        row
        for x in marks
        for row in ([[x.x0, x.y0, 2], [x.x1, x.y1, 3]] if isinstance(x, Box) else [[x.x, x.y, 1]])
    ]
    points = torch.tensor(rows) / torch.tensor([size[1], size[0], 1.0])
    logits, qualities, *_ = frame.model.decode(frame.encoding, points[None])
    masks = (cv2.resize(each, size[::-1]) > 0 for each in logits[0].cpu().numpy())
    if len(marks) == 1 and isinstance(point := marks[0], Point):
        masks = (_around(point, each) for each in masks)
    return list(zip(masks, qualities[0].tolist(), strict=True))


def _around(point: Point, mask: np.ndarray) -> np.ndarray:
    """Without the pieces that are far from the clicked one: SAM 2 adds its look-alikes."""
    reach = np.ones((2 * round(_GAP * max(mask.shape)) + 1,) * 2, np.uint8)
    pieces = cv2.connectedComponents(_grown(mask, reach).view(np.uint8))[1]
    return mask & (pieces == pieces[int(point.y), int(point.x)]) if _holds(mask, point) else mask


def _holds(mask: np.ndarray, point: Point) -> bool:
    return bool(mask[int(point.y), int(point.x)])


def _grown(mask: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), kernel) > 0
