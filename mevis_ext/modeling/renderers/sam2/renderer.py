"""Masks from SAM 2 or EdgeTAM, prompted by the chosen tracks' boxes, masks or points."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable

from mevis_ext.common.cache import Cache, digest
from mevis_ext.common.errors import InputError
from mevis_ext.common.fingerprint import digest_code
from mevis_ext.common.options import check_choice
from mevis_ext.modeling.encoders.sam2 import Sam2
from mevis_ext.modeling.renderers.in_view import Drawn, InViewRenderer
from mevis_ext.modeling.renderers.sam2.masklet import Masklet, first_frame, frames_in_view
from mevis_ext.modeling.renderers.sam2.propagation import FrameWindow, Steps, next_patches
from mevis_ext.modeling.stages import RENDERER_REGISTRY
from mevis_ext.structures import Clip, Tracks, rle

_PROMPTS = ("boxes", "presence", "points")
_Counts = dict[int, str]  # By frame, the run lengths of a track's mask where it has one.


@dataclass(frozen=True)
class _Drawing:
    """A track that is being drawn, and what will be cached of it under `key`."""

    key: str
    masklet: Masklet
    patches: Steps[None]
    counts: _Counts


@RENDERER_REGISTRY.register()
class Sam2Renderer(InViewRenderer):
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
        self.fps, self.cache, self._code = fps, cache, digest_code(self)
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
    def draw(self, clip: Clip, tracks: Tracks) -> Iterator[Drawn]:
        tracks = tracks.with_fields(masks=tracks.masks if self.prompt == "mask" else None).to("cpu")
        window = FrameWindow(self.model, clip, self.fps)
        video = self._video_key(clip, tracks) if self.cache else ""
        beginning: dict[int, list[int]] = {}
        for row in range(len(tracks)):
            if len(present := frames_in_view(tracks, row, len(clip))):
                beginning.setdefault(first_frame(window, present[0]), []).append(row)
        known: dict[int, _Counts] = {}
        new: dict[int, _Drawing] = {}
        for frame in range(len(clip)):
            for row in beginning.pop(frame, ()):
                key = _track_key(video, tracks, row, len(clip)) if self.cache else ""
                if self.cache and (stored := self.cache.get("masks", key)):
                    known[row] = dict(json.loads(stored))
                else:
                    masklet = Masklet(window, tracks[row])
                    new[row] = _Drawing(key, masklet, masklet.patches(), {})
            known = {row: counts for row, counts in known.items() if counts}
            drawn = {
                row: rle.decode({"size": list(clip.size), "counts": counts.pop(frame)})
                for row, counts in known.items()
                if frame in counts
            }
            window.move_to(frame)
            rows = sorted(new)
            patches = next_patches(window, [new[row].patches for row in rows])
            for row, patch in zip(rows, patches, strict=True):
                if patch is not None:
                    drawn[row] = np.zeros(clip.size, bool)
                    patch.paint(drawn[row])
                    if self.cache:
                        new[row].counts[frame] = rle.encode(drawn[row])["counts"]
                # A caller need not ask for more after the last frame.
                if frame in (new[row].masklet.last_frame, len(clip) - 1):
                    self._keep(new.pop(row))
            yield drawn

    def _keep(self, drawing: _Drawing) -> None:
        if self.cache:
            self.cache.put("masks", drawing.key, json.dumps([*drawing.counts.items()]).encode())

    def _video_key(self, clip: Clip, tracks: Tracks) -> str:
        return digest(
            [self._code, self.model.digest, self.model.memory_frames, clip.keyframes(self.fps)],
            clip.fingerprint(),
            [] if tracks.cuts is None else tracks.cuts.nonzero().tolist(),
        )


def _track_key(video: str, tracks: Tracks, row: int, length: int) -> str:
    frames = frames_in_view(tracks, row, length)
    own = (tracks.at(name, row, frames).float().numpy() for name in _PROMPTS if tracks.has(name))
    masks = tracks.masks.digest(int(tracks.ids[row])) if tracks.masks else ""
    return digest(video, masks, frames, *own)
