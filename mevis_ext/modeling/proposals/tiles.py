"""Detecting again on enlarged tiles, where a frame has more small things than a detector finds."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor
from torchvision.ops import nms

from mevis_ext.modeling.proposals.detectors import Detections
from mevis_ext.structures.boxes import EDGE, WHOLE, centres, from_window, iou, share_inside, sizes

# Four tiles that overlap by a fifth, in shares of what they divide.
_TILES = np.array([[x, y, x + 0.6, y + 0.6] for y in (0, 0.4) for x in (0, 0.4)])
_SMALL = 0.13  # Of the size of what the detector was shown.
_CROWD = 14  # In a tile. A DETR seldom gives many more of one class.
_MAX_DEPTH = 2
_LEAST_PIXELS = 200  # Of a tile's shorter side. Enlarging a smaller one shows nothing new.
_SAME_IOU = 0.5


def with_tiles(
    found: Detections,
    detect: Callable[[Sequence[Tensor]], list[Detections]],
    pixels: Callable[[], np.ndarray],
    shape: Sequence[int],
    least: int,
) -> Detections:
    """
    Args:
        found: In the whole frame.
        pixels: Gives the frame at its full size, as uint8 RGB [H, W, 3].
        shape: The height and width at which the detector is shown a picture.
        least: How many small things make tiles worth their cost.
    """

    def divided(found: Detections, view: np.ndarray, least: int, depth: int) -> Detections:
        """Boxes are in shares of `view`."""
        boxes = found.boxes.numpy()
        is_small = sizes(boxes) < _SMALL
        if is_small.sum() < least or depth == _MAX_DEPTH:
            return found
        if (from_window(_TILES[0], view)[2:] - view[:2]).min() * min(
            pixels().shape[:2]
        ) < _LEAST_PIXELS:
            return found
        nearest = (centres(boxes[is_small]) > 0.5) @ [1, 2]
        # Of a crowd, those that were missed may be anywhere.
        is_wanted = (np.bincount(nearest, minlength=4) >= least / 4) | (len(nearest) >= _CROWD)
        tiles = _TILES[is_wanted]
        views = from_window(tiles, view)
        closer = detect([_picture(pixels(), each, shape) for each in views])
        parts = [
            _in_parent(divided(own, place, _CROWD, depth + 1), tile)
            for own, place, tile in zip(closer, views, tiles, strict=True)
        ]
        uncut, pieces = map(Detections.cat, zip(*parts, strict=True))
        return _with_pieces(_merged(found, uncut, tiles), pieces)

    return divided(found, WHOLE, least, 0)


def _picture(pixels: np.ndarray, view: np.ndarray, shape: Sequence[int]) -> Tensor:
    x0, y0, x1, y1 = (view * (pixels.shape[1::-1] * 2)).round().astype(int)
    part = pixels[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]
    method = cv2.INTER_AREA if len(part) > shape[0] else cv2.INTER_CUBIC
    scaled = cv2.resize(part, tuple(shape[::-1]), interpolation=method)
    return torch.from_numpy(scaled).permute(2, 0, 1).contiguous()


def _in_parent(found: Detections, tile: np.ndarray) -> tuple[Detections, Detections]:
    """What the tile shows whole, and what it cuts off but may show as well as any other tile."""
    boxes = found.boxes.numpy()
    is_cut = (np.abs(boxes - WHOLE) < EDGE) & (tile != WHOLE)
    boxes = from_window(boxes, tile)
    is_across = np.tile((boxes[:, :2] < 0.5) & (boxes[:, 2:] > 0.5), 2)
    # A tile sees large things out of context.
    is_kept = (is_across | ~is_cut).all(1) & (sizes(boxes) < 1.5 * _SMALL)
    found = replace(found, boxes=torch.from_numpy(boxes).float())
    return found[is_kept & ~is_cut.any(1)], found[is_kept & is_cut.any(1)]


def _merged(whole: Detections, closer: Detections, tiles: np.ndarray) -> Detections:
    """The tiles' small things replace the whole view's. Its large ones stand."""
    boxes = whole.boxes.numpy()
    is_seen_closer = (share_inside(boxes[:, None], tiles) > 0.99).any(1) & (sizes(boxes) < _SMALL)
    whole = whole[~is_seen_closer]
    closer = closer[nms(closer.boxes, closer.scores, _SAME_IOU).numpy()]
    is_known = (iou(closer.boxes.numpy()[:, None], whole.boxes.numpy()) > _SAME_IOU).any(1)
    return Detections.cat([whole, closer[~is_known]])


def _with_pieces(found: Detections, pieces: Detections) -> Detections:
    """A thing across the tiles' overlap is whole in none. Its largest piece stands for it."""
    pieces = pieces[nms(pieces.boxes, pieces.scores, _SAME_IOU).numpy()]
    pieces = pieces[np.argsort(-sizes(pieces.boxes.numpy()))]
    both = Detections.cat([found, pieces])
    is_inside = share_inside(pieces.boxes.numpy()[:, None], both.boxes.numpy()) > _SAME_IOU
    return Detections.cat([found, pieces[~np.tril(is_inside, len(found.boxes) - 1).any(1)]])
