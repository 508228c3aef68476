"""Masks from SAM 2, prompted by the boxes of the chosen tracks."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn
from torchvision.ops import box_iou

from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained
from mevis_ext.modeling.frozen import Frozen
from mevis_ext.modeling.renderers.sam2_follower import Encoding, Follower, encode
from mevis_ext.modeling.stages import RENDERER_REGISTRY, Renderer
from mevis_ext.structures import Clip, Tracks

# An object is first prompted at the best of this many frames of its track, and followed
# backwards from there for at most _LOOK_AHEAD frames. So many frames are held in memory.
_FIRST_FRAMES = 8
_LOOK_AHEAD = 16
# A mask has strayed once its box has overlapped a sure track's this little, for this long.
_STRAY_IOU = 0.4
_STRAY_SECONDS = 0.3
_SURE = 0.5


@RENDERER_REGISTRY.register()
class Sam2Renderer(Renderer):
    """Encodes each frame at most once, however many objects it draws."""

    @configurable
    def __init__(self, *, name: str, image_size: int = 512, memory_frames: int = 2) -> None:
        """The arguments are the keys of MODEL.SAM2_RENDERER."""
        from transformers import Sam2VideoConfig, Sam2VideoModel

        super().__init__()
        if image_size < 128 or image_size % 32:
            raise InputError(
                f"MODEL.SAM2_RENDERER.IMAGE_SIZE is {image_size}; it must be a multiple of 32, "
                "and at least 128."
            )
        config = load_pretrained(Sam2VideoConfig, name)
        if not 0 < memory_frames < config.num_maskmem:
            raise InputError(
                f"MODEL.SAM2_RENDERER.MEMORY_FRAMES is {memory_frames}; it must be from 1 to "
                f"{config.num_maskmem - 1}."
            )
        config.image_size = config.prompt_encoder_config.image_size = image_size
        config.memory_attention_rope_feat_sizes = [image_size // 16] * 2
        config.vision_config.backbone_feature_sizes = [[image_size // s] * 2 for s in (4, 8, 16)]
        model = load_pretrained(Sam2VideoModel, name, config=config)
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
        }

    @torch.no_grad()
    def render(self, clip: Clip, tracks: Tracks) -> Iterator[Tensor]:
        frames = _FrameWindow(self.model.module, clip.images)
        drawings = [
            _Drawing(frames, boxes, presence, clip.times)
            for boxes, presence in zip(tracks.boxes.cpu(), tracks.presence.cpu(), strict=True)
        ]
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

    def __init__(
        self, frames: _FrameWindow, boxes: Tensor, presence: Tensor, times: Sequence[float]
    ) -> None:
        self._frames, self._boxes, self._presence, self._times = frames, boxes, presence, times
        self._follower: Follower | None = None
        self._early: dict[int, Tensor] = {}
        self._start = self._best_start(0)
        self._begun_at = -1
        self._strayed_at: float | None = None

    def draw(self, frame: int) -> Tensor | None:
        """Returns: logits [h, w], or None where there is no object. Call it for each frame."""
        if self._start is not None and self._start - frame <= _LOOK_AHEAD:
            self._begin(self._start, frame)
            self._start, self._begun_at = None, self._start
        if self._follower is None or frame <= self._begun_at:
            return self._early.pop(frame, None)
        self._follower.step(self._frames.encoding(frame))
        if self._has_strayed(frame, self._follower.box):
            self._follower, self._strayed_at = self._prompt(frame), None
        if self._presence[frame] == 0 and not self._follower.is_on_course:
            # It is gone. Searching on would cost time, and find look-alikes.
            self._follower, self._start = None, self._best_start(frame + 1)
            return None
        return self._follower.logits

    def _best_start(self, earliest: int) -> int | None:
        """Of the track's next few frames, the one whose box is surest to hold the whole object."""
        present = self._presence[earliest:].nonzero()
        if len(present) == 0:
            return None
        first = earliest + int(present[0])
        boxes = self._boxes[first : first + _FIRST_FRAMES]
        is_cut_off = ((boxes < 0.01) | (boxes > 0.99)).any(1)
        areas = (boxes[:, 2:] - boxes[:, :2]).clamp(min=1e-6).prod(1)
        merit = self._presence[first : first + _FIRST_FRAMES] * areas**0.1 * (1 - 0.1 * is_cut_off)
        return first + int(merit.argmax())

    def _begin(self, start: int, earliest: int) -> None:
        """Prompts at `start`, and draws backwards to where the object came into view."""
        self._follower, self._strayed_at = self._prompt(start), None
        self._early = {start: self._follower.logits}
        backwards = self._prompt(start) if start > earliest else self._follower
        for frame in range(start - 1, earliest - 1, -1):
            backwards.step(self._frames.encoding(frame))
            if self._presence[frame] == 0 and not backwards.is_on_course:
                break
            self._early[frame] = backwards.logits

    def _prompt(self, frame: int) -> Follower:
        return Follower(self._frames.model, self._frames.encoding(frame), self._boxes[frame])

    def _has_strayed(self, frame: int, box: Tensor) -> bool:
        if self._presence[frame] < _SURE:
            return False
        if box_iou(box[None], self._boxes[frame][None]) >= _STRAY_IOU:
            self._strayed_at = None
        elif self._strayed_at is None:
            self._strayed_at = self._times[frame]
        else:
            return self._times[frame] - self._strayed_at >= _STRAY_SECONDS
        return False
