"""Masks from SAM 2 or EdgeTAM, prompted by the chosen tracks' boxes, masks or points."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn

from mevis_ext.common.errors import InputError
from mevis_ext.common.options import check_choice
from mevis_ext.common.pretrained import load_pretrained
from mevis_ext.modeling.encoders.frozen import Frozen
from mevis_ext.modeling.renderers.sam2.propagation import (
    Encoding,
    Prompt,
    Propagator,
    encode,
    transformers_class,
)
from mevis_ext.modeling.stages import RENDERER_REGISTRY, Renderer
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.boxes import iou, is_cut_off

# An object is tried on this many frames from its track's first, and followed both ways from the
# clearest. It may come into view up to _LEAD frames before its track does.
_TRIAL_FRAMES = 8
_LEAD = 8
# A mask whose box overlaps a sure track's less than this may have strayed. The track then
# prompts afresh, at most once in so many seconds, and a clearly better mask takes over.
_SURE = 0.5
_STRAY_IOU = 0.7
_RETRY_SECONDS = 0.15
_CLEARLY_BETTER = 0.15


@RENDERER_REGISTRY.register()
class Sam2Renderer(Renderer):
    """Encodes each frame at most once, however many objects it draws."""

    @configurable
    def __init__(
        self, *, name: str, image_size: int = 512, memory_frames: int = 2, prompt: str = "box"
    ) -> None:
        """The arguments are the keys of MODEL.SAM2_RENDERER."""
        from transformers import AutoConfig

        super().__init__()
        if image_size < 128 or image_size % 32:
            raise InputError(
                f"MODEL.SAM2_RENDERER.IMAGE_SIZE is {image_size}; it must be a multiple of 32, "
                "and at least 128."
            )
        self.prompt = check_choice("MODEL.SAM2_RENDERER.PROMPT", prompt, ("box", "mask"))
        config = load_pretrained(AutoConfig, name)
        if config.model_type not in ("sam2_video", "edgetam_video"):
            raise InputError(f"{name!r} is not a SAM 2 or EdgeTAM video model.")
        if not 0 < memory_frames < config.num_maskmem:
            raise InputError(
                f"MODEL.SAM2_RENDERER.MEMORY_FRAMES is {memory_frames}; it must be from 1 to "
                f"{config.num_maskmem - 1}."
            )
        config.image_size = config.prompt_encoder_config.image_size = image_size
        config.memory_attention_rope_feat_sizes = [image_size // 16] * 2
        config.vision_config.backbone_feature_sizes = [[image_size // s] * 2 for s in (4, 8, 16)]
        model = load_pretrained(transformers_class(config, "Model"), name, config=config)
        model.num_maskmem = memory_frames + 1  # The prompted frame is always remembered.
        self.model = Frozen(model)

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        options, device = cfg.MODEL.SAM2_RENDERER, cfg.MODEL.DEVICE
        on_cpu = device == "cpu" or (device == "auto" and not torch.cuda.is_available())
        return {
            "name": options.MODEL,
            "image_size": options.IMAGE_SIZE or (512 if on_cpu else 1024),
            "memory_frames": options.MEMORY_FRAMES or (2 if on_cpu else 6),
            "prompt": options.PROMPT,
        }

    @torch.no_grad()
    def render(self, clip: Clip, tracks: Tracks) -> Iterator[Tensor]:
        frames = _FrameWindow(self.model.module, clip.images)
        tracks = replace(tracks, masks=tracks.masks if self.prompt == "mask" else None).to("cpu")
        drawings = [_Drawing(frames, tracks[row], clip.times) for row in range(len(tracks))]
        for frame in range(len(clip)):
            masks = torch.zeros(len(drawings), *clip.size, dtype=torch.bool)
            for mask, drawing in zip(masks, drawings, strict=True):
                if (logits := drawing.draw(frame)) is not None:
                    large = nn.functional.interpolate(
                        logits[None, None], clip.size, mode="bilinear"
                    )
                    mask.copy_(large[0, 0] > 0)
            frames.release(frame)
            yield masks


class _FrameWindow:
    """The frames from the one being drawn onwards: read in order, and encoded when needed."""

    def __init__(self, model: Any, images: Sequence[Tensor]) -> None:
        self.model = model
        self._images = images
        self._unread = 0
        self._held: dict[int, Tensor | Encoding] = {}

    def encoding(self, frame: int) -> Encoding:
        for ahead in range(self._unread, frame + 1):
            self._held[ahead] = self._images[ahead]
        self._unread = max(self._unread, frame + 1)
        held = self._held[frame]
        if isinstance(held, Tensor):
            held = self._held[frame] = encode(self.model, held)
        return held

    def release(self, frame: int) -> None:
        self._held.pop(frame, None)
        self._unread = max(self._unread, frame + 1)


class _Drawing:
    """One track's masks. SAM 2 leads, and the track's boxes bring it back when it strays."""

    def __init__(self, frames: _FrameWindow, track: Tracks, times: Sequence[float]) -> None:
        self._frames, self._track, self._times = frames, track, times
        self._boxes, self._presence = track.boxes[0].float().numpy(), track.presence[0].clone()
        self._points: dict[int, Tensor] = {}
        for frame, points in enumerate(track.points[0].float() if track.has("points") else ()):
            if (given := points[:, 2] != 0).any():
                self._points[frame] = torch.cat([points[given, :2], points[given, 2:] > 0], dim=1)
                self._presence[frame] = 1
        self._propagator: Propagator | None = None
        self._early: dict[int, Tensor] = {}
        self._due = self._next_presence(0)
        self._start = -1
        self._retried_at = -math.inf

    def draw(self, frame: int) -> Tensor | None:
        """Returns: logits [h, w], or None where there is no object. Call it for each frame."""
        if self._due is not None and self._due - frame <= _LEAD:
            self._begin(self._due, frame)
        if self._propagator is None or frame <= self._start:
            return self._early.pop(frame, None)
        if frame in self._points:
            self._propagator = self._prompt(frame)
            return self._propagator.logits
        self._propagator.step(self._frames.encoding(frame))
        self._propagator = self._corrected(frame, self._propagator)
        if self._is_gone(frame, self._propagator):
            # Searching on would cost time, and find look-alikes.
            self._propagator, self._due = None, self._next_presence(frame + 1)
            return None
        return self._propagator.logits

    def _next_presence(self, earliest: int) -> int | None:
        present = self._presence[earliest:].nonzero()
        return earliest + int(present[0]) if len(present) else None

    def _begin(self, first: int, earliest: int) -> None:
        """Prompts soon after `first`, and draws backwards to where the object came into view."""
        presence = self._presence[first : first + _TRIAL_FRAMES]
        frames = (first + (presence >= presence.max() / 2).nonzero()[:, 0]).tolist()
        frames = [frame for frame in frames if frame in self._points][:1] or frames
        trials = ((frame, self._prompt(frame)) for frame in frames)
        start, propagator = max(trials, key=lambda trial: self._quality(*trial))
        self._start, self._propagator, self._due = start, propagator, None
        self._early = {start: propagator.logits}
        backwards = self._prompt(start)
        for frame in range(start - 1, earliest - 1, -1):
            backwards.step(self._frames.encoding(frame))
            if self._is_gone(frame, backwards):
                break
            self._early[frame] = backwards.logits

    def _prompt(self, frame: int) -> Propagator:
        prompt, track = Prompt.of_box(torch.from_numpy(self._boxes[frame])), self._track
        if frame in self._points:
            prompt = Prompt(self._points[frame])
        elif track.masks and (mask := track.masks.get(frame, track.ids.tolist())[0] > 0).any():
            prompt = Prompt(mask=mask)
        return Propagator(self._frames.model, self._frames.encoding(frame), prompt)

    def _agreement(self, frame: int, propagator: Propagator) -> float:
        return float(iou(propagator.box, self._boxes[frame]))

    def _quality(self, frame: int, propagator: Propagator) -> float:
        """How surely a mask holds the whole object and nothing else."""
        wholeness = 0.9 if is_cut_off(self._boxes[frame]) else 1.0
        fit = self._agreement(frame, propagator) ** 0.5
        return float(self._presence[frame]) * propagator.stability * fit * wholeness

    def _is_gone(self, frame: int, propagator: Propagator) -> bool:
        return bool(self._presence[frame] == 0) and not propagator.is_continuous

    def _corrected(self, frame: int, propagator: Propagator) -> Propagator:
        is_astray = (
            self._presence[frame] >= _SURE and self._agreement(frame, propagator) < _STRAY_IOU
        )
        if not is_astray or self._times[frame] - self._retried_at < _RETRY_SECONDS:
            return propagator
        self._retried_at, fresh = self._times[frame], self._prompt(frame)
        gain = self._quality(frame, fresh) - self._quality(frame, propagator)
        return fresh if gain > _CLEARLY_BETTER else propagator
