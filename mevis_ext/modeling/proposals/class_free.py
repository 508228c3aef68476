"""The masks of whatever a frame shows: things, and the parts of known objects."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from mevis_ext.modeling.encoders.crops import crop_window
from mevis_ext.modeling.encoders.sam2 import Frame, Prompt, Sam2
from mevis_ext.modeling.proposals import prompts
from mevis_ext.structures import Clip
from mevis_ext.structures.boxes import box_of, iou

_GRID_POINTS = 48
_SPOTS = 24
# A known object is enlarged, so that its parts and what it holds are more than a few cells.
_CLOSE_UP_MARGIN = 0.25
_POINTS_ON = 24
_POINTS_AROUND = 9
_CLOSE_UP_SPOTS = 14
_POINTS_PER_BATCH = 8
_MIN_QUALITY = 0.6
_MIN_STABILITY = 0.7
_MIN_PIXELS = 60
_SAME_IOU = 0.7
_MAX_PROPOSALS = 45


@dataclass(frozen=True, eq=False)
class Proposal:
    """
    Attributes:
        mask: bool [h, w], over the whole frame.
        quality: From 0 to 1, how surely it is one whole thing.
        is_scenery: Only the grid over the frame found it, and not a close-up.
    """

    mask: np.ndarray
    box: np.ndarray
    quality: float
    is_scenery: bool


def propose(sam: Sam2, clip: Clip, frame: int, known: np.ndarray) -> list[Proposal]:
    """Args: known: [K, 4], the boxes of the objects whose parts are wanted."""
    pixels, whole = clip.pixels(frame), Frame.of(sam, clip.original(frame))
    height, width = size = pixels.shape[:2]
    found = []
    for box in known:
        rows, columns = crop_window(box, size, _CLOSE_UP_MARGIN)
        close_up = Frame(sam, clip.images[frame][:, rows, columns].contiguous())
        inner = (box * ([width, height] * 2) - [columns.start, rows.start] * 2) / (
            [columns.stop - columns.start, rows.stop - rows.start] * 2
        )
        shape = pixels[rows, columns].shape[:2]
        around = _points(pixels[rows, columns], _POINTS_AROUND, _CLOSE_UP_SPOTS)
        # SAM 2 is less sure of where a garment ends than of where a thing does.
        on_it = _masks(
            close_up, _points_on(close_up, inner), shape, 0.7 * _MIN_QUALITY, 0.7 * _MIN_STABILITY
        )
        for part, quality in (*on_it, *_masks(close_up, around, shape)):
            mask = np.zeros(size, bool)
            mask[rows, columns] = part
            if not _is_cut(mask, rows, columns):
                found.append(Proposal(mask, box_of(mask), quality, False))
    scenery = _masks(whole, _points(pixels, _GRID_POINTS, _SPOTS), size)
    found += [Proposal(mask, box_of(mask), quality, True) for mask, quality in scenery]
    return _distinct(found)


def mask_iou(first: np.ndarray, second: np.ndarray) -> float:
    return int(np.count_nonzero(first & second)) / max(int(np.count_nonzero(first | second)), 1)


def _points(pixels: np.ndarray, count: int, spots: int) -> np.ndarray:
    aspect = pixels.shape[1] / pixels.shape[0]
    return np.vstack([prompts.grid(count, aspect), prompts.spots(pixels, spots)])


def _points_on(frame: Frame, box: np.ndarray) -> np.ndarray:
    """Points spread over the object in a box."""
    is_on = frame.model.prompt(frame, Prompt.of_box(box)).patch.logits > 0
    return prompts.points_on(is_on, _POINTS_ON)


def _masks(
    frame: Frame,
    places: np.ndarray,
    size: tuple[int, ...],
    min_quality: float = _MIN_QUALITY,
    min_stability: float = _MIN_STABILITY,
) -> Iterator[tuple[np.ndarray, float]]:
    """Each point gives three masks: a part of a part, a part, and a whole."""
    encoding = frame.encoding
    clicks = torch.from_numpy(np.c_[places, np.ones(len(places))]).float()[:, None]
    candidates: list[tuple[float, np.ndarray]] = []
    for batch in clicks.split(_POINTS_PER_BATCH) if len(clicks) else ():
        logits, ious, *_ = (x.flatten(0, 1) for x in frame.model.decode(encoding, batch))
        sure, drawn, possible = ((logits > x).sum((1, 2)).clamp(min=1) for x in (1, 0, -1))
        # A small mask is mostly edge, which says nothing against it.
        stability = (sure / possible + drawn**-0.5).clamp(max=1)
        is_good = (ious >= min_quality) & (stability >= min_stability)
        # Only these leave the device.
        qualities = (ious * stability)[is_good].tolist()
        candidates += zip(qualities, logits[is_good].cpu().numpy(), strict=True)
    kept: list[np.ndarray] = []
    for quality, each in sorted(candidates, key=lambda each: -each[0]):
        if all(mask_iou(each > 0, other) < _SAME_IOU for other in kept):
            kept.append(each > 0)
            yield _without_specks(cv2.resize(each, size[::-1]) > 0), quality


def _without_specks(mask: np.ndarray) -> np.ndarray:
    """A speck far away would shrink the object in its cut-out."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = np.r_[0, stats[1:, cv2.CC_STAT_AREA]]
    return mask if count <= 2 else (areas >= 0.08 * areas.max())[labels]


def _is_cut(mask: np.ndarray, rows: slice, columns: slice) -> bool:
    """Whether it runs out of a close-up, into the rest of the frame."""
    box = box_of(mask).reshape(2, 2) * mask.shape[::-1]
    low, high = np.array([columns.start, rows.start]), np.array([columns.stop, rows.stop])
    is_cut = ((box[0] <= low + 1) & (low > 0)) | ((box[1] >= high - 1) & (high < mask.shape[::-1]))
    return bool(is_cut.any())


def _distinct(found: list[Proposal]) -> list[Proposal]:
    kept: list[Proposal] = []
    for each in sorted(found, key=lambda each: 0.3 * each.is_scenery - each.quality):
        alike = (other for other in kept if iou(each.box, other.box) > 0.4)
        if np.count_nonzero(each.mask) >= _MIN_PIXELS and all(
            mask_iou(each.mask, other.mask) < _SAME_IOU for other in alike
        ):
            kept.append(each)
    return kept[:_MAX_PROPOSALS]
