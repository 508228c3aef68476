"""Asking about an object: crops along its track, and its trajectory as text."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from PIL import Image, ImageOps
from torch import Tensor

from mevis_ext.common.errors import InputError
from mevis_ext.data.frames import to_tensor
from mevis_ext.data.multimodal import IGNORE_INDEX
from mevis_ext.data.multimodal.chat_tokenizer import (
    IMAGE,
    MISTRAL_ASSISTANT,
    MISTRAL_USER,
    build_mllm_tokenizer,
)
from mevis_ext.describer.data.batch import Sample, SampleShape

_CROP_MARGIN = 0.1  # Of the box's size, on each side.

# From a frame's number to uint8 RGB [H, W, 3].
FrameReader: TypeAlias = Callable[[int], np.ndarray]


@dataclass(frozen=True, eq=False)
class TrackExcerpt:
    """The K frames in which an object is seen, in order. K is at least 1.

    Attributes:
        frames: int [K].
        times: [K], in seconds.
        boxes: [K, 4], as x0, y0, x1, y1 in shares of the frame's width and height.
    """

    frames: np.ndarray
    times: np.ndarray
    boxes: np.ndarray

    @property
    def areas(self) -> np.ndarray:
        return (self.boxes[:, 2:] - self.boxes[:, :2]).clip(min=0).prod(1)

    def cut_outs(self, read: FrameReader, count: int) -> list[Image.Image]:
        """The object in each of `count` parts of its track, where its box has the middle size.

        A smaller box is likely half hidden, and a larger one may have taken in a neighbour.
        """
        areas = self.areas
        places = np.arange(max(len(areas), count)).clip(max=len(areas) - 1)
        parts = np.array_split(places, count)
        chosen = [part[areas[part].argsort(kind="stable")[len(part) // 2]] for part in parts]
        return [_cut_out(read(int(self.frames[i])), self.boxes[i]) for i in chosen]

    def as_text(self, points: int) -> str:
        """Such as "1.5s at 20 55 size 24 moves +15 -01 +31 -02", in hundredths of the frame.

        That is how long it is seen, its first place, its usual size, and how far it is from that
        first place at `points - 1` evenly spaced times.
        """
        times = np.linspace(self.times[0], self.times[-1], points)
        centres = 50 * (self.boxes[:, :2] + self.boxes[:, 2:])
        path = np.stack([np.interp(times, self.times, axis) for axis in centres.T], axis=1)
        size = 100 * np.median(np.sqrt(self.areas))
        moves = " ".join(f"{round(offset):+03d}" for offset in (path[1:] - path[0]).ravel())
        start = f"at {path[0, 0]:02.0f} {path[0, 1]:02.0f} size {size:02.0f}"
        return f"{times[-1] - times[0]:.1f}s {start} moves {moves}"


class TrackPrompter:
    """Makes samples through the chat tokenizer, alike for true tracks and for a tracker's."""

    @configurable
    def __init__(self, *, tokenizer: Any, shape: SampleShape, crops: int, points: int) -> None:
        self.tokenizer = build_mllm_tokenizer(tokenizer, shape.tokens_per_crop)
        self.shape, self.crops, self.points = shape, crops, points

    @classmethod
    def from_config(cls, cfg: CfgNode, tokenizer: Any) -> dict[str, Any]:
        return {
            "tokenizer": tokenizer,
            "shape": SampleShape.from_config(cfg),
            "crops": cfg.INPUT.TRACK_CROPS,
            "points": cfg.INPUT.TRACK_POINTS,
        }

    def sample(
        self,
        name: str,
        tracklet: TrackExcerpt,
        read: FrameReader,
        sentence: str | None = None,
    ) -> Sample:
        """Args: sentence: The answer. None leaves the prompt open."""
        messages = [{"role": "user", "content": tracklet.as_text(self.points) + IMAGE * self.crops}]
        if sentence is not None:
            check_answer(name, sentence)
            messages.append({"role": "assistant", "content": sentence})
        prompt = self.tokenizer.apply_chat_template(messages, tokenize=False)
        encoded = self.tokenizer.encode_prompt(prompt, None)
        input_ids, labels, limit = encoded["input_ids"], encoded["labels"], self.shape.max_length
        if int((labels == IGNORE_INDEX).sum()) >= limit:
            raise self.shape.too_long(name)
        crops = [
            _on_black_square(image, self.shape.crop_size)
            for image in tracklet.cut_outs(read, self.crops)
        ]
        positions = (input_ids == self.tokenizer.media_tokens[IMAGE]).nonzero().view(self.crops, -1)
        return Sample(name, input_ids[:limit], labels[:limit], torch.stack(crops), positions)


def check_answer(name: str, sentence: str) -> None:
    for marker in (IMAGE, MISTRAL_USER, MISTRAL_ASSISTANT):
        if marker in sentence:
            raise InputError(f"{name} holds {marker}, which the chat format keeps for itself.")


def _cut_out(frame: np.ndarray, box: np.ndarray) -> Image.Image:
    """The box and a little around it: one pixel at least."""
    size = np.array(frame.shape[1::-1])
    margin = _CROP_MARGIN * (box[2:] - box[:2])
    x0, y0 = start = np.clip(np.floor((box[:2] - margin) * size), 0, size - 1).astype(int)
    x1, y1 = np.clip(np.ceil((box[2:] + margin) * size), start + 1, size).astype(int)
    return Image.fromarray(frame[y0:y1, x0:x1])


def _on_black_square(image: Image.Image, side: int) -> Tensor:
    """Returns: uint8 [3, side, side]."""
    # `ImageOps.pad` would round a thin picture down to nothing.
    fitted = [max(1, round(length * side / max(image.size))) for length in image.size]
    return to_tensor(np.asarray(ImageOps.pad(image.resize(fitted), (side, side))))
