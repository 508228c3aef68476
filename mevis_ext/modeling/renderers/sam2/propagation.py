"""Propagating one object with SAM 2, a frame at a time and in bounded memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mevis_ext.structures.boxes import box_of

_MEAN = (0.485, 0.456, 0.406)
_STD = (0.229, 0.224, 0.225)
_MAX_GROWTH = 3.0


@dataclass(frozen=True)
class Encoding:
    """What SAM 2's image encoder makes of a frame. Every object's propagator can use it."""

    features: list[Tensor]
    positions: list[Tensor]


def encode(model: Any, image: Tensor) -> Encoding:
    """Args: image: uint8 RGB [3, H, W]."""
    size = (model.image_size, model.image_size)
    pixels = image.to(model.device)[None].float() / 255
    pixels = nn.functional.interpolate(pixels, size, mode="bilinear", antialias=True)
    mean, std = (pixels.new_tensor(values)[:, None, None] for values in (_MEAN, _STD))
    outputs = model.get_image_features((pixels - mean) / std, return_dict=True)
    # Only the coarsest level's positions are ever read.
    return Encoding(list(outputs.fpn_hidden_states), list(outputs.fpn_position_encoding[-1:]))


@dataclass(frozen=True)
class Prompt:
    """What starts an object: `points` [K, 3] as x, y and SAM 2's label, or a `mask` bool [h, w]."""

    points: Tensor | None = None
    mask: Tensor | None = None

    @classmethod
    def of_box(cls, box: Tensor) -> "Prompt":
        return cls(torch.cat([box.reshape(2, 2), torch.tensor([[2], [3]])], dim=1))


class Propagator:
    """Starts from a prompt. It keeps its own time, so frames may be fed to it backwards too.

    Attributes:
        logits: [h, w], the object's mask in the latest frame, at a low resolution.
        box: [4], that mask's box. Zeros if the mask is empty.
    """

    def __init__(self, model: Any, encoding: Encoding, prompt: Prompt) -> None:
        self._model = model
        self._steps = 0
        self.box = self._previous_box = np.zeros(4)
        self._session = transformers_class(model.config, "InferenceSession")(
            inference_device=model.device, inference_state_device=model.device, dtype=model.dtype
        )
        index, side = self._session.obj_id_to_idx(0), model.image_size
        if prompt.points is not None:
            points = prompt.points[None, None]
            inputs = {"point_coords": points[..., :2] * side, "point_labels": points[..., 2].int()}
            self._session.add_point_inputs(index, 0, inputs)
        elif prompt.mask is not None:
            mask = nn.functional.interpolate(prompt.mask[None, None].float(), side, mode="bilinear")
            self._session.add_mask_inputs(index, 0, mask > 0.5)
        self._session.obj_with_new_inputs = [0]
        self.step(encoding)

    @property
    def is_continuous(self) -> bool:
        """Whether the mask carries on from the last, rather than vanish or leap to a look-alike."""
        boxes = np.stack([self._previous_box, self.box])
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
        gaps = boxes[:, :2].max(0) - boxes[:, 2:].min(0)
        return bool(0 < areas[1] < _MAX_GROWTH * areas[0] and (gaps < 0).all())

    @property
    def stability(self) -> float:
        """From 0 to 1, how little of the mask is in doubt. Low for a box around two objects."""
        return float((self.logits > 1).sum() / (self.logits > -1).sum().clamp(min=1))

    def step(self, encoding: Encoding) -> None:
        session, step = self._session, self._steps
        cached = {"vision_feats": encoding.features, "vision_pos_embeds": encoding.positions}
        session.cache.cache_vision_features(step, cached)
        # A frame must be given to stream, but with its encoding at hand it is never read.
        outputs = self._model(session, frame_idx=step, frame=torch.empty(0))
        self.logits: Tensor = outputs.pred_masks[0, 0].float()
        self._previous_box, self.box = self.box, box_of((self.logits > 0).cpu().numpy())
        self._steps += 1
        self._forget(step)

    def _forget(self, step: int) -> None:
        """Drops all that the next step will not read. The session would keep it for ever."""
        session = self._session
        session.cache.clear_all()
        session.processed_frames.clear()
        session.frames_tracked_per_obj[0].clear()
        recent = session.output_dict_per_obj[0]["non_cond_frame_outputs"]
        recent.pop(step - self._model.config.max_object_pointers_in_encoder, None)
        if (old := step - self._model.num_maskmem + 1) in recent:
            recent[old] = {"object_pointer": recent[old]["object_pointer"]}


def transformers_class(config: Any, suffix: str) -> Any:
    """SAM 2's and EdgeTAM's classes differ only in how their names begin."""
    import transformers

    return getattr(transformers, type(config).__name__.removesuffix("Config") + suffix)
