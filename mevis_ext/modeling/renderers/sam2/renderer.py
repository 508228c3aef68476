"""Masks from SAM 2 or EdgeTAM, prompted by the chosen tracks' boxes, masks or points."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor

from mevis_ext.common.cache import Cache, digest
from mevis_ext.common.errors import InputError
from mevis_ext.common.options import check_choice
from mevis_ext.modeling.encoders.sam2 import Sam2
from mevis_ext.modeling.renderers.sam2.masklet import Masklet
from mevis_ext.modeling.renderers.sam2.propagation import FrameWindow, next_patches
from mevis_ext.modeling.stages import RENDERER_REGISTRY, Renderer
from mevis_ext.structures import Clip, Tracks, rle

# Raise it when the same tracks come to give other masks, so that cached ones are not used.
_REVISION = 2
_PROMPTS = ("boxes", "presence", "points")


@RENDERER_REGISTRY.register()
class Sam2Renderer(Renderer):
    """Encodes each frame at most once, however many objects it draws."""

    @configurable
    def __init__(
        self,
        *,
        name: str,
        image_size: int = 512,
        memory_frames: int = 2,
        prompt: str = "box",
        fps: float = 0.0,
        runtime: str = "pytorch",
        cache: Cache | None = None,
    ) -> None:
        """The arguments are the keys of MODEL.SAM2_RENDERER, and MODEL.RUNTIME."""
        super().__init__()
        if not fps >= 0:
            raise InputError(f"MODEL.SAM2_RENDERER.FPS is {fps}; it must be at least 0.")
        self.prompt = check_choice("MODEL.SAM2_RENDERER.PROMPT", prompt, ("box", "mask"))
        self.fps, self.cache = fps, cache
        self.model = Sam2.shared(
            name=name,
            image_size=image_size,
            memory_frames=memory_frames,
            runtime=runtime,
            cache=cache,
        )

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        options = cfg.MODEL.SAM2_RENDERER
        return Sam2.arguments(cfg) | {"prompt": options.PROMPT, "fps": options.FPS}

    @torch.no_grad()
    def render(self, clip: Clip, tracks: Tracks) -> Iterator[Tensor]:
        tracks = replace(tracks, masks=tracks.masks if self.prompt == "mask" else None).to("cpu")
        keys = self._keys(clip, tracks) if self.cache else []
        stored = [self.cache.get("masks", key) for key in keys] if self.cache else []
        known = {row: json.loads(each) for row, each in enumerate(stored) if each is not None}
        new: dict[int, list[str]] = {row: [] for row in range(len(tracks)) if row not in known}
        window = FrameWindow(self.model, clip, self.fps)
        masklets = [Masklet(window, tracks[row]).patches() for row in new]
        for frame in range(len(clip)):
            masks = np.zeros((len(tracks), *clip.size), bool)
            for row, counts in known.items():
                masks[row] = rle.decode({"size": list(clip.size), "counts": counts[frame]})
            window.move_to(frame)
            for row, patch in zip(new, next_patches(window, masklets), strict=True):
                if patch is not None:
                    patch.paint(masks[row])
                if self.cache:
                    new[row].append(rle.encode(masks[row])["counts"])
                    if frame == len(clip) - 1:  # A caller need not ask for more after the last.
                        self.cache.put("masks", keys[row], json.dumps(new[row]).encode())
            yield torch.from_numpy(masks)

    def _keys(self, clip: Clip, tracks: Tracks) -> list[str]:
        shared = digest(
            [_REVISION, self.model.digest, self.model.memory_frames, clip.keyframes(self.fps)],
            [clip.digest(), list(clip.times), clip.size, clip.images[0].shape],
            [] if tracks.cuts is None else tracks.cuts.nonzero().tolist(),
        )
        keys = []
        for row, track_id in enumerate(tracks.ids.tolist()):
            own = (getattr(tracks, name) for name in _PROMPTS if tracks.has(name))
            masks = tracks.masks.digest(track_id) if tracks.masks else ""
            keys.append(digest(shared, masks, *(each[row].float().numpy() for each in own)))
        return keys
