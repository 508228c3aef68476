"""The tracker's own masks, at the video's size."""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
from detectron2.config import CfgNode, configurable

from mevis_ext.modeling.renderers.in_view import Drawn, InViewRenderer
from mevis_ext.modeling.stages import RENDERER_REGISTRY
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.spans import Spans


@RENDERER_REGISTRY.register()
class UpsampleRenderer(InViewRenderer):
    needs = frozenset({"masks"})

    @configurable
    def __init__(self) -> None:
        super().__init__()

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        return {}

    def draw(
        self, clip: Clip, tracks: Tracks, scene: Tracks, only: Sequence[int] = ()
    ) -> Iterator[Drawn]:
        assert tracks.masks is not None
        ids = tracks.ids.tolist()
        spans = Spans(list(map(tracks.masks.frames, ids)))
        for frame in range(len(clip)):
            drawn = Drawn({})
            # One at a time: in floats, all of a 4K frame's masks would fill much memory.
            for row in spans.at(frame) if not only or frame in only else ():
                logits = tracks.masks.get(frame, [ids[row]])[0].numpy()
                if logits.max() > 0:
                    drawn[row] = cv2.resize(logits, clip.size[::-1]) > 0
            yield drawn
