"""A clip's masks as Detectron2's `Instances`."""

import cv2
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


def frame_instances(
    masks: np.ndarray, ids: list[int], classes: list[int]
) -> tuple[Instances, Tensor]:
    """
    Args:
        masks: bool [N, H, W].

    Returns:
        One row for each mask, and the masks' union as int64 [1, H, W].
    """
    union = np.zeros((1, *masks.shape[1:]), np.int64)
    boxes = []
    for mask in masks:
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        boxes.append((x, y, x + width, y + height))
        # The union is eight times the size of a mask, so only the box is touched.
        inside = np.s_[y : y + height, x : x + width]
        np.copyto(union[0][inside], 1, where=mask[inside])
    instances = Instances(
        masks.shape[1:],
        gt_masks=BitMasks(torch.from_numpy(masks)),
        gt_boxes=Boxes(torch.tensor(boxes, dtype=torch.float32).reshape(-1, 4)),
        gt_classes=torch.tensor(classes, dtype=torch.int64),
        gt_ids=torch.tensor(ids, dtype=torch.int64),
    )
    # The boxes are tight, so they are empty exactly where the masks are.
    return filter_empty_instances(instances, by_mask=False), torch.from_numpy(union)
