"""Masks from SAM 2 or EdgeTAM, prompted by the chosen tracks' boxes, masks or points."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable

from mevis_ext.common.cache import Cache, digest
from mevis_ext.common.errors import InputError
from mevis_ext.common.fingerprint import digest_code
from mevis_ext.common.options import check_choice
from mevis_ext.config.quality import Quality, quality_of
from mevis_ext.modeling.encoders.sam2 import Sam2
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.propagation.trail import Propagation, run_together
from mevis_ext.modeling.renderers.in_view import Drawn, InViewRenderer
from mevis_ext.modeling.renderers.sam2.keyframes import keyframes_of
from mevis_ext.modeling.renderers.sam2.masklet import Masklet, first_frame, frames_in_view
from mevis_ext.modeling.renderers.sam2.outlines import is_outlined, outlined
from mevis_ext.modeling.renderers.sam2.rivals import Rivals
from mevis_ext.modeling.stages import RENDERER_REGISTRY
from mevis_ext.structures import Clip, Tracks, rle

_PROMPTS = ("boxes", "presence", "points")
_CROWD = 8  # More objects than this in one frame share their windows.
# By each frame in which a track has a mask, its run lengths and whether SAM 2 doubts it.
_Counts = dict[int, tuple[str, bool]]


@dataclass(frozen=True)
class _Drawing:
    """A track that is being drawn, and what will be cached of it under `key`."""

    key: str
    masklet: Masklet
    patches: Propagation[None]
    counts: _Counts


@RENDERER_REGISTRY.register()
class Sam2Renderer(InViewRenderer):
    """Draws each object in a window around it, which is finer than the whole frame."""

    @configurable
    def __init__(
        self,
        *,
        name: str,
        image_size: int = 448,
        memory_frames: int = 2,
        prompt: str = "box",
        fps: float = 0.0,
        runtime: str = "pytorch",
        cache: Cache | None = None,
        int8: bool = False,
        trial_frames: int = Quality.trial_frames,
    ) -> None:
        """The arguments are the keys of MODEL.SAM2_RENDERER, MODEL.RUNTIME and `Quality`'s."""
        super().__init__()
        if not fps >= 0:
            raise InputError(f"MODEL.SAM2_RENDERER.FPS is {fps}; it must be at least 0.")
        self.prompt = check_choice("MODEL.SAM2_RENDERER.PROMPT", prompt, ("box", "mask"))
        self.fps, self.cache, self._code = fps, cache, digest_code(self)
        self.trial_frames = trial_frames
        self.model = Sam2.shared(
            name=name,
            image_size=image_size,
            memory_frames=memory_frames,
            runtime=runtime,
            cache=cache,
            int8=int8,
        )

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        options, quality = cfg.MODEL.SAM2_RENDERER, quality_of(cfg)
        return Sam2.arguments(cfg) | {
            "prompt": options.PROMPT,
            "fps": 0.0 if quality.is_exact else options.FPS,
            "trial_frames": quality.trial_frames,
        }

    @torch.no_grad()
    def draw(
        self, clip: Clip, tracks: Tracks, scene: Tracks, only: Sequence[int] = ()
    ) -> Iterator[Drawn]:
        tracks = tracks.with_fields(masks=tracks.masks if self.prompt == "mask" else None).to("cpu")
        footage, keyframes = Footage.of(self.model, clip, tracks), keyframes_of(clip, self.fps)
        optional = set(keyframes) - set(clip.keyframes(self.fps))
        video = self._video_key(clip, tracks) if self.cache else ""
        beginning: dict[int, list[int]] = {}
        in_view = np.zeros(len(clip), int)
        shapes: dict[int, list[int]] = {}  # By frame, the rows that need no SAM 2.
        for row, is_shape in enumerate(is_outlined(tracks)):
            present = frames_in_view(tracks, row, len(clip))
            if is_shape:
                for frame in present.tolist():
                    shapes.setdefault(frame, []).append(row)
            elif len(present):
                beginning.setdefault(first_frame(keyframes, clip.times, present[0]), []).append(row)
                in_view[present] += 1
        all_rivals, is_crowded = Rivals(scene.to("cpu")), in_view > _CROWD
        masklet_of = partial(Masklet, footage, keyframes, optional, self.trial_frames)
        known: dict[int, _Counts] = {}
        new: dict[int, _Drawing] = {}
        last = max(only, default=len(clip) - 1)
        for frame in range(last + 1):
            for row in beginning.pop(frame, ()):
                track, present = tracks[row], frames_in_view(tracks, row, len(clip))
                others = all_rivals.of(track, present), all_rivals.look_alikes(track, present)
                crowded = present[is_crowded[present]]
                boxes = (digest([*each], *each.values()) for each in others)
                key = digest(video, *_prompts(track, present), crowded, *boxes, *only)
                if self.cache and (stored := self.cache.get("masks", key)):
                    known[row] = dict(json.loads(stored))
                else:
                    masklet = masklet_of(track, *others, set(crowded.tolist()))
                    new[row] = _Drawing(key, masklet, masklet.patches(masklet.keyframes, only), {})
            known = {row: counts for row, counts in known.items() if counts}
            due = {row: counts.pop(frame) for row, counts in known.items() if frame in counts}
            drawn = {x: rle.decode({"size": list(clip.size), "counts": due[x][0]}) for x in due}
            unsure = {row: is_unsure for row, (_, is_unsure) in due.items()}
            rows = sorted(new)
            patches = run_together(self.model, [new[row].patches for row in rows])
            for row, patch in zip(rows, patches, strict=True):
                if patch is not None:
                    drawn[row], unsure[row] = patch.mask(clip.size), new[row].masklet.is_unsure
                    if self.cache:
                        new[row].counts[frame] = rle.encode(drawn[row])["counts"], unsure[row]
                # A caller need not ask for more after the last frame.
                if frame in (new[row].masklet.last_frame, last):
                    self._keep(new.pop(row))
            drawn |= {x: outlined(tracks, x, frame, clip.size) for x in shapes.pop(frame, ())}
            yield Drawn(drawn, filter(unsure.get, unsure))

    def _keep(self, drawing: _Drawing) -> None:
        if self.cache:
            self.cache.put("masks", drawing.key, json.dumps([*drawing.counts.items()]).encode())

    def _video_key(self, clip: Clip, tracks: Tracks) -> str:
        return digest(
            [self._code, self.model.digest, self.model.memory_frames, self.trial_frames],
            clip.keyframes(self.fps),
            clip.fingerprint(),
            tracks.camera.float().numpy(),
            [] if tracks.cuts is None else tracks.cuts.nonzero().tolist(),
        )


def _prompts(track: Tracks, frames: np.ndarray) -> list[Any]:
    """All that is read of one track, as `digest` takes it."""
    own = (track.at(name, 0, frames).float().numpy() for name in _PROMPTS if track.has(name))
    return [track.masks.digest(int(track.ids[0])) if track.masks else "", frames, *own]
