"""The pipeline that needs no training: its symmetry."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torchvision.ops import box_iou

from benchmarks.figures import Figure, real_data
from mevis_ext import Predictor
from mevis_ext.data.video_input import open_video
from mevis_ext.language.mirror import mirror_sentence
from mevis_ext.modeling import ReferringSegmenter
from mevis_ext.structures import Clip

_OVERRIDES = ["MODEL.TRACKER.CACHE", False, "MODEL.DEVICE", "cpu"]
# Short clips in which something travels sideways, with sentences about it.
_MIRRORED = {
    "train/JPEGImages/rollerblade": ["the woman jumping from left to right"],
    "valid_u/JPEGImages/car-shadow": ["the car driving to the left", "a silver car"],
    "valid_u/JPEGImages/horsejump-high": ["the horse jumping to the right", "the rider"],
}


def measure() -> Iterator[Figure]:
    data = real_data()
    model = Predictor(overrides=_OVERRIDES).model
    same, changed = [], []
    for folder, sentences in _MIRRORED.items():
        clip = open_video(data / "mevis" / folder).clip(480, 1333)
        mirror = replace(clip, images=[image.flip(-1) for image in clip.images])
        opposites = [str(mirror_sentence(sentence)) for sentence in sentences]
        *plain, plain_left = _chosen_boxes(model, clip, [*sentences, "moving left"])
        *seen, seen_left = (
            torch.stack([1 - each[:, 2], each[:, 1], 1 - each[:, 0], each[:, 3]], dim=1)
            for each in _chosen_boxes(model, mirror, [*opposites, "moving left"])
        )
        same += [len(a) > 0 and _agree(a, b) for a, b in zip(plain, seen, strict=True)]
        changed.append(not _agree(plain_left, seen_left))
    yield _share("mirrored clip and sentence choose the same", same)
    yield _share('mirrored clip changes "moving left"', changed)


def _chosen_boxes(
    model: ReferringSegmenter, clip: Clip, sentences: list[str]
) -> list[torch.Tensor]:
    """Returns: for each sentence [N, 4], its objects in the middle frame."""
    prediction = model.segment(clip, sentences)
    boxes = prediction.tracks.boxes[:, len(clip) // 2]
    return [boxes[list(selection.chosen)] for selection in prediction.selections]


def _agree(boxes: torch.Tensor, others: torch.Tensor) -> bool:
    return len(boxes) == len(others) and bool((box_iou(boxes, others) > 0.5).any(1).all())


def _share(name: str, outcomes: list[bool]) -> Figure:
    detail = f"{sum(outcomes)} of {len(outcomes)}"
    return Figure(name, 100 * sum(outcomes) / len(outcomes), 100, unit="%", detail=detail)
