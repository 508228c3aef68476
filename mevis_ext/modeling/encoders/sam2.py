"""SAM 2 or EdgeTAM: encoding a frame, prompting it, and carrying objects to another frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from torch import Tensor
from torch.nn import functional as F

from mevis_ext.common.cache import Cache, digest, result_cache
from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained
from mevis_ext.modeling.encoders import sam2_graphs as graphs
from mevis_ext.modeling.encoders.runtime import PublicModel
from mevis_ext.structures.boxes import box_of

_ABSENT = -1024.0  # SAM 2's logit everywhere, for an object that is not in view.
_NO_POINT = torch.tensor([[[0.0, 0.0, -1.0]]])
_MAX_GROWTH = 3.0
_MAX_BATCH = 8
_BATCH = (0,)


@dataclass(frozen=True, eq=False)
class Encoding:
    """A frame's features [1, C, h, w] at strides 4, 8 and 16. They serve every object."""

    fine: Tensor
    middle: Tensor
    coarse: Tensor


@dataclass(frozen=True, eq=False)
class Frame:
    """A frame, uint8 RGB [3, H, W], that is encoded when it is first needed."""

    model: "Sam2"
    image: Tensor

    @cached_property
    def key(self) -> str:
        return digest(self.model.digest, self.image.numpy()) if self.model.cache else ""

    @cached_property
    def encoding(self) -> Encoding:
        return self.model.encode(self)


@dataclass(frozen=True, eq=False)
class Prompt:
    """What starts an object: `points` [K, 3] as x, y and SAM 2's label, or a `mask` bool [h, w]."""

    points: Tensor = _NO_POINT[0]
    mask: Tensor | None = None

    @classmethod
    def of_box(cls, box: np.ndarray) -> "Prompt":
        return cls(torch.tensor([[*box[:2], 2], [*box[2:], 3]], dtype=torch.float32))


@dataclass(eq=False)
class Segment:
    """One object in one frame.

    Attributes:
        logits: [h, w], its mask at a quarter of the model's size.
        quality: The IoU that SAM 2 expects of it.
        pointer: [C], its summary.
        key: Names all that it was made from.
        frame: Kept until `memory` has been made from it.
    """

    logits: np.ndarray
    quality: float
    pointer: Tensor
    is_prompted: bool
    key: str
    frame: Frame | None
    memory: Tensor | None = field(default=None, init=False)

    @cached_property
    def box(self) -> np.ndarray:
        """Zeros if the mask is empty."""
        return box_of(self.logits > 0)

    @property
    def stability(self) -> float:
        """From 0 to 1, how little of the mask is in doubt. Low for a box around two objects."""
        return int((self.logits > 1).sum()) / max(int((self.logits > -1).sum()), 1)


@dataclass(frozen=True)
class History:
    """What SAM 2 remembers of an object. It counts steps, so frames may come in any order."""

    prompted: Segment
    recent: tuple[Segment, ...] = ()  # The latest first.
    steps: int = 0

    @property
    def latest(self) -> Segment:
        return self.recent[0] if self.recent else self.prompted

    @property
    def is_continuous(self) -> bool:
        """Whether the mask carries on from the last, rather than vanish or leap to a look-alike."""
        boxes = np.stack([each.box for each in (*self.recent, self.prompted)[:2]])
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
        gaps = boxes[:, :2].max(0) - boxes[:, 2:].min(0)
        return bool(0 < areas[0] < _MAX_GROWTH * areas[-1] and (gaps < 0).all())

    def then(self, segment: Segment) -> "History":
        return History(self.prompted, (segment, *self.recent[:14]), self.steps + 1)


class Sam2(PublicModel):
    def __init__(
        self,
        name: str,
        image_size: int = 512,
        memory_frames: int = 2,
        runtime: str = "pytorch",
        cache: Cache | None = None,
    ) -> None:
        """The arguments are the keys of MODEL.SAM2_RENDERER."""
        if image_size < 128 or image_size % 32:
            raise InputError(
                f"MODEL.SAM2_RENDERER.IMAGE_SIZE is {image_size}; it must be a multiple of 32, "
                "and at least 128."
            )
        super().__init__(name, partial(_load, name, image_size), runtime, image_size)
        if self.config.get("model_type") not in ("sam2_video", "edgetam_video"):
            raise InputError(f"{name!r} is not a SAM 2 or EdgeTAM video model.")
        if not 0 < memory_frames < self.config["num_maskmem"]:
            raise InputError(
                f"MODEL.SAM2_RENDERER.MEMORY_FRAMES is {memory_frames}; it must be from 1 to "
                f"{self.config['num_maskmem'] - 1}."
            )
        self.image_size, self.memory_frames, self._cache = image_size, memory_frames, cache
        self._positions = torch.empty(0)

    @staticmethod
    def arguments(cfg: CfgNode) -> dict[str, Any]:
        options, device = cfg.MODEL.SAM2_RENDERER, cfg.MODEL.DEVICE
        on_cpu = device == "cpu" or (device == "auto" and not torch.cuda.is_available())
        return {
            "name": options.MODEL,
            "image_size": options.IMAGE_SIZE or (512 if on_cpu else 1024),
            "memory_frames": options.MEMORY_FRAMES or (2 if on_cpu else 6),
            "runtime": cfg.MODEL.RUNTIME,
            "cache": result_cache(cfg),
        }

    @property
    def cache(self) -> Cache | None:
        """For each frame's features and each step. A GPU makes them as fast as a disk reads."""
        return self._cache if self.is_converted else None

    def encode(self, frame: Frame) -> Encoding:
        maps = self._recall("features", frame.key)
        if maps is None:
            size, pixels = (self.image_size, self.image_size), frame.image.to(self.device)[None]
            pixels = F.interpolate(pixels.float(), size, mode="bilinear", antialias=True)
            encoding = Encoding(*self.run(graphs.encode, pixels))
            if not self.is_converted:
                return encoding
            maps = {name: each.half() for name, each in vars(encoding).items()}
            self._keep("features", frame.key, maps)
        return Encoding(**{name: each.float() for name, each in maps.items()})

    def prompt(self, frame: Frame, prompt: Prompt) -> Segment:
        key = digest(frame.key, *(None if x is None else x.numpy() for x in vars(prompt).values()))
        if (found := self._recall("masks", key)) is None:
            mask = prompt.mask
            if mask is not None:
                mask = F.interpolate(mask[None, None].float(), self.image_size, mode="bilinear")
            hard = None if mask is None else (mask > 0.5).float()
            (found,) = _best(self.decode(frame.encoding, prompt.points[None], mask=hard))
            if mask is not None:
                found["logits"] = F.avg_pool2d(mask, 4)[0, 0] * 20 - 10
            self._keep("masks", key, found)
        return _segment(found, True, key, frame)

    def propagate(self, frame: Frame, histories: Sequence[History]) -> list[Segment]:
        """Finds each object in another frame. No object's mask depends on the others."""
        keys = [digest(frame.key, each.latest.key, self.memory_frames) for each in histories]
        found = [self._recall("masks", key) for key in keys]
        missing = [row for row, each in enumerate(found) if each is None]
        for first in range(0, len(missing), _MAX_BATCH):
            rows = missing[first : first + _MAX_BATCH]
            results = self._step(frame.encoding, [histories[row] for row in rows])
            for row, result in zip(rows, results, strict=True):
                found[row] = result
                self._keep("masks", keys[row], result)
        return [_segment(each, False, key, frame) for each, key in zip(found, keys, strict=True)]

    def decode(
        self,
        encoding: Encoding,
        points: Tensor,
        conditioned: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> list[Tensor]:
        """As `graphs.decode`. One point is ambiguous, so it gives three masks."""
        coarse = encoding.coarse if conditioned is None else conditioned
        return self.run(
            graphs.decode,
            points,
            coarse.expand(len(points), -1, -1, -1),
            encoding.fine,
            encoding.middle,
            *([] if mask is None else [mask]),
            free=[(0, 1), _BATCH],
            exact=True,
            has_memory=conditioned is not None,
            multimask=points.shape[1] == 1,
        )

    def _step(self, encoding: Encoding, histories: Sequence[History]) -> list[dict[str, Tensor]]:
        self._memorize([each for history in histories for each in self._remembered(history)])
        (conditioned,) = self.run(
            graphs.attend,
            *(torch.stack(part) for part in zip(*map(self._inputs, histories), strict=True)),
            self._positions,
            encoding.coarse,
            free=[_BATCH] * 3,
            slots=self.memory_frames + 1,
        )
        return _best(self.decode(encoding, _NO_POINT.expand(len(histories), -1, -1), conditioned))

    def _recall(self, kind: str, key: str) -> dict[str, Tensor] | None:
        return self.cache.get_tensors(kind, key) if self.cache else None

    def _keep(self, kind: str, key: str, tensors: dict[str, Tensor]) -> None:
        if self.cache:
            self.cache.put_tensors(kind, key, tensors)

    def _remembered(self, history: History) -> list[Segment]:
        return [history.prompted, *history.recent[: self.memory_frames]]

    def _memorize(self, segments: Sequence[Segment]) -> None:
        """Only when a memory is needed, as most prompts are trials that lead nowhere."""
        waiting = [each for each in dict.fromkeys(segments) if each.memory is None]
        # EdgeTAM's resampler fails on a batch.
        size = 1 if self.config["model_type"] == "edgetam_video" else _MAX_BATCH
        for new in (waiting[first : first + size] for first in range(0, len(waiting), size)):
            logits = torch.from_numpy(np.stack([each.logits for each in new]))[:, None]
            flags = [[each.is_prompted, each.logits[0, 0] == _ABSENT] for each in new]
            memories, positions = self.run(
                graphs.memorize,
                logits,
                *torch.tensor(flags).float().T[..., None, None, None],
                torch.cat([each.frame.encoding.coarse for each in new if each.frame]),
                free=[_BATCH] * 4,
            )
            self._positions = positions[0]
            for segment, memory in zip(new, memories, strict=True):
                segment.memory, segment.frame = memory, None

    def _inputs(self, history: History) -> tuple[Tensor, Tensor, Tensor]:
        """One object's part of `graphs.attend`'s inputs, padded to the size of every other's."""
        count = self.config["max_object_pointers_in_encoder"]
        known = [history.prompted, *history.recent][:count]
        padding = [history.prompted] * count
        remembered = [*self._remembered(history), *padding][: self.memory_frames + 1]
        ages = [history.steps + 1, *range(1, len(known)), *[0] * count][:count]
        return (
            torch.stack([each.memory for each in remembered if each.memory is not None]),
            torch.stack([each.pointer for each in [*known, *padding][:count]]),
            torch.tensor(ages, dtype=torch.float32),
        )


def _best(outputs: list[Tensor]) -> list[dict[str, Tensor]]:
    """Of each object's masks, the one that SAM 2 expects most of."""
    return [
        {
            "logits": logits[best].masked_fill(score <= 0, _ABSENT),
            "quality": ious[best],
            "pointer": pointers[best],
        }
        for logits, ious, pointers, score in zip(*outputs, strict=True)
        for best in [int(ious.argmax())]
    ]


def _segment(found: Any, is_prompted: bool, key: str, frame: Frame) -> Segment:
    logits, quality = found["logits"].cpu().numpy(), float(found["quality"])
    return Segment(logits, quality, found["pointer"], is_prompted, key, frame)


def _load(name: str, image_size: int) -> Any:
    import transformers

    config = load_pretrained(transformers.AutoConfig, name)
    config.image_size = config.prompt_encoder_config.image_size = image_size
    config.memory_attention_rope_feat_sizes = [image_size // 16] * 2
    config.vision_config.backbone_feature_sizes = [[image_size // s] * 2 for s in (4, 8, 16)]
    return load_pretrained(transformers.AutoModel, name, config=config)
