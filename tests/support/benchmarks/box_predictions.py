"""A model's answers, made from the small benchmark trees' own objects."""

import numpy as np
import torch

from mevis_ext.evaluation import ReferringEvaluator
from mevis_ext.modeling import Renderer, Selection, VideoPrediction
from mevis_ext.structures import Clip, MaskStore, Tracks, rle
from tests.support.benchmarks.trees import FRAMES, SIZE, labels

RIGHT = [(0,), (1,), (0, 1), ()]  # The tracks that the MeViS tree's sentences mean.


class _GivenMasks(Renderer):
    def __init__(self, masks):
        super().__init__()
        self.masks = masks

    def render(self, clip, tracks):
        yield from self.masks[tracks.ids].unbind(1)


def true_tracks(video):
    """Returns: bool [2, T, H, W]."""
    return np.array([[labels(video.name, t) == i for t in range(len(FRAMES))] for i in (1, 2)])


def prediction(video, chosen=RIGHT, masks=None, store_masks=True, score=1.0):
    masks = torch.from_numpy(true_tracks(video) if masks is None else masks)
    count, length = masks.shape[:2]
    store = MaskStore(SIZE)
    for frame in range(length):
        store.put(frame, range(count), masks[:, frame] * 20.0 - 10)
    boxes = [[rle.bounding_box(rle.encode(mask.numpy())) for mask in track] for track in masks]
    tracks = Tracks(
        image_size=SIZE,
        times=torch.arange(length),
        camera=torch.eye(2, 3).repeat(length, 1, 1),
        ids=torch.arange(count),
        boxes=torch.tensor(boxes).reshape(count, length, 4) / torch.tensor(SIZE[::-1] * 2),
        presence=masks.flatten(2).any(2).float(),
        embeddings=torch.zeros(count, length, 1),
        masks=store if store_masks else None,
    )
    clip = Clip([None] * length, range(length), SIZE, str)
    selections = [
        Selection(torch.full((count,), score), rows) for rows in chosen[: len(video.sentences)]
    ]
    return VideoPrediction(clip, tracks, selections, _GivenMasks(masks))


def started(dataset, folder, fingerprint=""):
    evaluator = ReferringEvaluator(dataset, folder, fingerprint=fingerprint)
    evaluator.reset()
    return evaluator


def process(evaluator, video, **options):
    evaluator.process([{"video": video}], [prediction(video, **options)])
