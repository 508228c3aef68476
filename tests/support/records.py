"""Small hand-made videos for the mapper."""

import cv2
import numpy as np
from detectron2.structures import BoxMode

from mevis_ext.data import MeViSDatasetMapper
from mevis_ext.structures import rle


def box_mask(size, box):
    mask = np.zeros(size, bool)
    x0, y0, x1, y1 = box
    mask[y0:y1, x0:x1] = True
    return mask


def make_record(folder, boxes, size=(60, 80), sentence="the box", extension="png"):
    """A plain record. `boxes` gives, for each frame, each visible object's box by its id.

    Objects are pure red on a green and blue texture, so a picture shows where its masks belong.
    """
    texture = cv2.resize(np.random.default_rng(0).uniform(30, 220, (9, 12, 3)), size[::-1])
    texture[..., 0] = 0
    file_names, annotations = [], []
    for frame, visible in enumerate(boxes):
        pixels = texture.astype(np.uint8)
        annotations.append([])
        for object_id, box in visible.items():
            pixels[box_mask(size, box)] = (255, 0, 0)
            annotations[-1].append(
                {
                    "id": object_id,
                    "segmentation": rle.encode(box_mask(size, box)),
                    "category_id": 0,
                    "bbox": [0, 0, 0, 0],
                    "bbox_mode": BoxMode.XYXY_ABS,
                }
            )
        file_names.append(str(folder / f"{frame:05d}.{extension}"))
        cv2.imwrite(file_names[-1], pixels[..., ::-1])
    return {
        "file_names": file_names,
        "length": len(file_names),
        "annotations": annotations,
        "sentence": sentence,
        "exp_id": "3",
        "video_name": "clip",
    }


def make_mapper(augmentations=(), is_train=True, is_tgt=True, **options):
    options = {"image_format": "RGB", **options}
    return MeViSDatasetMapper(is_train, is_tgt, augmentations=list(augmentations), **options)
