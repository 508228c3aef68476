"""The mapper's baseline and oracle: Detectron2's own functions, frame by frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from detectron2.data import detection_utils as utils
from detectron2.data import transforms as T

from mevis_ext.language.tokens import token_batch


def plain_clip(
    record: dict[str, Any], frames: Sequence[int], augmentations: Sequence[Any]
) -> dict[str, Any]:
    """The geometry is drawn on the first frame, and applied to the others."""
    images, instances, unions = [], [], []
    transforms = None
    for frame in frames:
        image = utils.read_image(record["file_names"][frame], format="RGB")
        if transforms is None:
            drawn_on = T.AugInput(image)
            transforms = T.AugmentationList(augmentations)(drawn_on)
            image = drawn_on.image
        else:
            image = transforms.apply_image(image)
        annotations = [
            utils.transform_instance_annotations(dict(annotation), transforms, image.shape[:2])
            for annotation in record["annotations"][frame]
        ]
        objects = utils.annotations_to_instances(annotations, image.shape[:2], "bitmask")
        objects.gt_boxes = objects.gt_masks.get_bounding_boxes()
        images.append(torch.from_numpy(np.ascontiguousarray(image.transpose(2, 0, 1))))
        instances.append(objects)
        unions.append(objects.gt_masks.tensor.any(0, keepdim=True).long())
    tokens, _ = token_batch([record["sentence"]])
    return {
        "image": images,
        "instances": instances,
        "gt_masks_merge": unions,
        "lang_tokens": tokens,
    }


def psnr(image: torch.Tensor, reference: torch.Tensor) -> float:
    error = float(((image.float() - reference.float()) ** 2).mean())
    return float(10 * np.log10(255**2 / max(error, 1e-9)))
