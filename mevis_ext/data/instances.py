"""A clip's masks as Detectron2's `Instances`."""

from collections.abc import Sequence

import numpy as np
import torch
from detectron2.structures import BitMasks, Boxes, Instances
from torch import Tensor


def filter_empty_instances(
    instances: Instances, by_box: bool = True, by_mask: bool = True, box_threshold: float = 1e-5
) -> Instances:
    """Sets `gt_ids` to -1 where the box or mask is empty or the class is -1. Removes no row."""
    if not (by_box or by_mask):
        raise ValueError("filter_empty_instances needs by_box or by_mask")
    keep = torch.ones(len(instances), dtype=torch.bool)
    if by_box:
        keep &= instances.gt_boxes.nonempty(threshold=box_threshold).cpu()
    if by_mask and instances.has("gt_masks"):
        keep &= instances.gt_masks.nonempty().cpu()
    if instances.has("gt_classes"):
        keep &= instances.gt_classes.cpu() != -1
    instances.gt_ids[~keep] = -1
    return instances


def clip_instances(
    masks: np.ndarray, ids: Sequence[int], classes: np.ndarray
) -> tuple[list[Instances], list[Tensor]]:
    """
    Args:
        masks: bool [T, N, H, W]. classes: int64 [T, N].

    Returns:
        For each frame, its N rows, filtered; and its masks' union, int64 [1, H, W].
    """
    frames, _, height, width = masks.shape
    boxes = _tight_boxes(masks)
    unions = np.zeros((frames, 1, height, width), np.int64)
    for frame, row in zip(*np.nonzero(boxes[..., 2]), strict=True):
        # A union is eight times the size of a mask, so only the boxes are written, and none read.
        x0, y0, x1, y1 = boxes[frame, row].astype(int)
        unions[frame, 0, y0:y1, x0:x1] = masks[frame, :, y0:y1, x0:x1].view(np.uint8).max(0)
    # As `filter_empty_instances` would, for the whole clip at once: the boxes are tight.
    kept_ids = np.where((boxes[..., 2] > 0) & (classes != -1), np.array(ids, np.int64), -1)
    # Views of whole-clip tensors: from a loader's worker, each storage costs a file descriptor.
    fields = zip(*map(torch.from_numpy, (masks, boxes, classes, kept_ids)), strict=True)
    instances = [
        Instances(
            (height, width),
            gt_masks=BitMasks(frame_masks),
            gt_boxes=Boxes(frame_boxes),
            gt_classes=frame_classes,
            gt_ids=frame_ids,
        )
        for frame_masks, frame_boxes, frame_classes, frame_ids in fields
    ]
    return instances, list(torch.from_numpy(unions))


def _tight_boxes(masks: np.ndarray) -> np.ndarray:
    """bool [..., H, W] to float32 [..., 4]. Zeros for an empty mask."""
    boxes = np.zeros((*masks.shape[:-2], 4), np.float32)
    for index in np.ndindex(masks.shape[:-2]):
        rows = masks[index].any(1).nonzero()[0]
        if len(rows):
            columns = masks[index][rows[0] : rows[-1] + 1].any(0).nonzero()[0]
            boxes[index] = columns[0], rows[0], columns[-1] + 1, rows[-1] + 1
    return boxes
