"""From points and boxes in one frame to a mask that agrees with them."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch

from mevis_ext.modeling.encoders.sam2 import Frame
from mevis_ext.structures.picks import Box, Mark, Point

# One click means the whole object, so the largest mask wins among those that are about as good.
_AS_GOOD = 0.15
_WHOLE_FRAME = 0.7
_SEAM = 0.008  # Of the frame's longer side: how far two masks of one edge may lie apart.


def marked_mask(frame: Frame, marks: Sequence[Mark], mask: np.ndarray) -> np.ndarray:
    """Args: mask: bool [H, W], the object so far. Empty if there is none."""
    boxes = [each for each in marks if isinstance(each, Box)]
    points = [each for each in marks if isinstance(each, Point)]
    on, off = ([p for p in points if p.is_positive == wanted] for wanted in (True, False))
    if boxes or (on and not mask.any()):
        mask = _whole(frame, [*boxes[-1:], *on], off, mask.shape)
    seam = np.ones((2 * max(1, round(_SEAM * max(mask.shape))) + 1,) * 2, np.uint8)
    for point in on:
        if not _holds(mask, point):
            piece = _whole(frame, [point], off, mask.shape)
            # Next to the mask it is a part that was missed. Away from it, the mask had strayed.
            belongs = (_grown(piece, seam) & mask).any() or any(_holds(mask, p) for p in on)
            mask = piece | (mask & belongs)
    for point in off:
        if _holds(mask, point):
            rest = mask & ~_piece(frame, point, on, mask.shape)
            solid = cv2.morphologyEx(rest.view(np.uint8), cv2.MORPH_OPEN, seam) > 0
            mask = rest & _grown(solid, seam)  # Without the rim of what was taken away.
    return mask


def _whole(
    frame: Frame, marks: Sequence[Mark], off: Sequence[Point], size: tuple[int, ...]
) -> np.ndarray:
    options = _masks(frame, marks, size)
    options = [x for x in options if not any(_holds(x[0], p) for p in off)] or options
    options = [x for x in options if x[0].mean() < _WHOLE_FRAME] or options
    best = max(quality for _, quality in options)
    return max((mask for mask, quality in options if quality >= best - _AS_GOOD), key=np.sum)


def _piece(frame: Frame, point: Point, on: Sequence[Point], size: tuple[int, ...]) -> np.ndarray:
    """What a negative point lies on."""
    options = [x for x in _masks(frame, [point], size) if not any(_holds(x[0], p) for p in on)]
    options = [x for x in options if _holds(x[0], point)]
    if options:
        return max(options, key=lambda each: each[1])[0]
    # SAM 2 sees no edge between the points, so each pixel goes to the nearest.
    rows, columns = np.ogrid[: size[0], : size[1]]
    own, *others = (np.hypot(columns - p.x, rows - p.y) for p in (point, *on))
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
    return list(zip(masks, qualities[0].tolist(), strict=True))


def _holds(mask: np.ndarray, point: Point) -> bool:
    return bool(mask[int(point.y), int(point.x)])


def _grown(mask: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), kernel) > 0
