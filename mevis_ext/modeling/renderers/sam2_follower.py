"""Following one object with SAM 2, a frame at a time and in bounded memory."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

_MEAN = (0.485, 0.456, 0.406)
_STD = (0.229, 0.224, 0.225)
_MAX_GROWTH = 3.0
_BOX_CORNERS = (2, 3)  # The labels by which SAM 2 knows two points for a box.


@dataclass(frozen=True)
class Encoding:
    """What SAM 2's image encoder makes of a frame. Every object's follower can use it."""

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


class Follower:
    """Starts from a box. It keeps its own time, so frames may be fed to it backwards too.

    Attributes:
        logits: [h, w], the object's mask in the latest frame, at a low resolution.
        box: [4], that mask's box, on the CPU. Zeros if the mask is empty.
    """

    def __init__(self, model: Any, encoding: Encoding, box: Tensor) -> None:
        """Args: box: [4], as in `Tracks`."""
        from transformers import Sam2VideoInferenceSession

        self._model = model
        self._steps = 0
        self.box = self._previous_box = box
        self._session = Sam2VideoInferenceSession(
            inference_device=model.device, inference_state_device=model.device, dtype=model.dtype
        )
        prompt = {
            "point_coords": box.float().reshape(1, 1, 2, 2) * model.image_size,
            "point_labels": torch.tensor([[_BOX_CORNERS]], dtype=torch.int32),
        }
        self._session.add_point_inputs(self._session.obj_id_to_idx(0), 0, prompt)
        self._session.obj_with_new_inputs = [0]
        self.step(encoding)

    @property
    def is_on_course(self) -> bool:
        """Whether the mask carries on from the last, rather than vanish or leap to a look-alike."""
        boxes = torch.stack([self._previous_box, self.box])
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
        gaps = boxes[:, :2].amax(0) - boxes[:, 2:].amin(0)
        return bool(0 < areas[1] < _MAX_GROWTH * areas[0] and (gaps < 0).all())

    @property
    def clarity(self) -> float:
        """From 0 to 1, how little of the mask is in doubt. Low for a box around two objects."""
        return float((self.logits > 1).sum() / (self.logits > -1).sum().clamp(min=1))

    def step(self, encoding: Encoding) -> None:
        session, step = self._session, self._steps
        cached = {"vision_feats": encoding.features, "vision_pos_embeds": encoding.positions}
        session.cache.cache_vision_features(step, cached)
        # A frame must be given to stream, but with its encoding at hand it is never read.
        outputs = self._model(session, frame_idx=step, frame=torch.empty(0))
        self.logits: Tensor = outputs.pred_masks[0, 0].float()
        self._previous_box, self.box = self.box, _box_of(self.logits > 0)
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


def _box_of(mask: Tensor) -> Tensor:
    """Returns: [4], as in `Tracks`. Zeros for an empty mask."""
    rows, columns = mask.any(1).nonzero(), mask.any(0).nonzero()
    if len(rows) == 0:
        return torch.zeros(4)
    corners = torch.cat([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1]).cpu()
    return corners / torch.tensor(mask.shape[::-1] * 2)
