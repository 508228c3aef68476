"""The tracker's own masks, at the video's size."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor

from mevis_ext.modeling.stages import RENDERER_REGISTRY, Renderer
from mevis_ext.structures import Clip, Tracks


@RENDERER_REGISTRY.register()
class UpsampleRenderer(Renderer):
    needs = frozenset({"masks"})

    @configurable
    def __init__(self) -> None:
        super().__init__()

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        return {}

    def render(self, clip: Clip, tracks: Tracks) -> Iterator[Tensor]:
        assert tracks.masks is not None
        ids = tracks.ids.tolist()
        for frame in range(len(clip)):
            masks = np.zeros((len(ids), *clip.size), bool)
            # One at a time: in floats, all of a 4K frame's masks would fill much memory.
            for logits, mask in zip(tracks.masks.get(frame, ids).numpy(), masks, strict=True):
                if logits.max() > 0:
                    np.greater(cv2.resize(logits, clip.size[::-1]), 0, out=mask)
            yield torch.from_numpy(masks)
