"""What goes into SAM 2 and what comes out: frames, prompts, segments and their history."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np
import torch
from torch import Tensor

from mevis_ext.common.cache import digest
from mevis_ext.structures.boxes import WHOLE
from mevis_ext.structures.patch import Patch

if TYPE_CHECKING:
    from mevis_ext.modeling.encoders.sam2.model import Sam2

NO_POINT = torch.tensor([[[0.0, 0.0, -1.0]]])


@dataclass(frozen=True, eq=False)
class Encoding:
    """A frame's features [1, C, h, w] at strides 4, 8 and 16. They serve every object."""

    fine: Tensor
    middle: Tensor
    coarse: Tensor


@dataclass(frozen=True, eq=False)
class Frame:
    """What a frame shows in the box `window`, as uint8 RGB [3, H, W]. It is encoded when needed."""

    model: "Sam2"
    image: Tensor
    window: np.ndarray = field(default_factory=lambda: WHOLE)

    @classmethod
    def of(cls, model: "Sam2", pixels: np.ndarray, window: np.ndarray = WHOLE) -> "Frame":
        """Args: pixels: uint8 RGB [H, W, 3], the whole frame."""
        size, side = np.array(pixels.shape[1::-1]), model.image_size
        x0, y0 = low = np.clip((window[:2] * size).round(), 0, size - 1).astype(int)
        x1, y1 = high = np.clip((window[2:] * size).round(), low + 1, size).astype(int)
        method = cv2.INTER_AREA if (high - low).min() > side else cv2.INTER_LINEAR
        scaled = cv2.resize(pixels[y0:y1, x0:x1], (side, side), interpolation=method)
        return cls(model, torch.from_numpy(scaled).permute(2, 0, 1), np.r_[low / size, high / size])

    @cached_property
    def key(self) -> str:
        return digest(self.model.digest, self.image.numpy())

    @property
    def encoding(self) -> Encoding:
        return self.model.encode([self])[0]


@dataclass(frozen=True, eq=False)
class Prompt:
    """What says where an object is, in shares of the whole frame.

    Attributes:
        points: [K, 3], as x, y and SAM 2's label.
        mask: Alone, it is the object's mask. With points, it is a draft to refine.
    """

    points: Tensor = NO_POINT[0]
    mask: Patch | None = None

    @classmethod
    def of_box(cls, box: np.ndarray, mask: Patch | None = None) -> "Prompt":
        return cls(torch.tensor([[*box[:2], 2], [*box[2:], 3]], dtype=torch.float32), mask)


@dataclass(eq=False)
class Segment:
    """One object in one frame.

    Attributes:
        patch: Its mask in the frame's window, at a quarter of the model's size.
        quality: The IoU that SAM 2 expects of it.
        presence: SAM 2's logit that the object is in view.
        pointer: [C], its summary.
        key: Names all that it was made from.
        frame: Kept until `memory` has been made from it.
    """

    patch: Patch
    quality: float
    presence: float
    pointer: Tensor
    is_prompted: bool
    key: str
    frame: Frame | None
    memory: Tensor | None = field(default=None, init=False)

    def with_patch(self, patch: Patch) -> "Segment":
        """What SAM 2 is to remember in its place."""
        if patch is self.patch:
            return self
        return replace(self, patch=patch, key=digest(self.key, patch.logits))

    def without_specks(self) -> "Segment":
        return self.with_patch(self.patch.without_specks())


@dataclass(frozen=True)
class History:
    """What SAM 2 remembers of an object. It counts steps, so frames may come in any order."""

    prompted: Segment
    recent: tuple[Segment, ...] = ()  # The latest first.
    steps: int = 0

    @property
    def latest(self) -> Segment:
        return self.recent[0] if self.recent else self.prompted

    def then(self, segment: Segment) -> "History":
        return History(self.prompted, (segment, *self.recent[:14]), self.steps + 1)
