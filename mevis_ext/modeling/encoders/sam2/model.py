"""SAM 2 or EdgeTAM: encoding a frame, prompting it, and carrying objects to another frame."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from torch import Tensor
from torch.nn import functional as F

from mevis_ext.common.cache import Cache, digest, result_cache
from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained
from mevis_ext.config.quality import quality_of
from mevis_ext.modeling.encoders.runtime import PublicModel
from mevis_ext.modeling.encoders.sam2 import graphs
from mevis_ext.modeling.encoders.sam2.hiera import is_hiera, split_projections
from mevis_ext.modeling.encoders.sam2.segments import (
    NO_POINT,
    Encoding,
    Frame,
    History,
    Prompt,
    Segment,
)
from mevis_ext.structures.boxes import to_window
from mevis_ext.structures.patch import Patch

_ABSENT = -1024.0  # SAM 2's logit everywhere, for an object that is not in view.
_MAX_BATCH = 8
_KEPT_BYTES = {"cpu": 200e6, "cuda": 1500e6}  # Of features.
_BATCH = (0,)


class Sam2(PublicModel):
    def __init__(
        self,
        name: str,
        image_size: int = 448,
        memory_frames: int = 2,
        runtime: str = "pytorch",
        cache: Cache | None = None,
        int8: bool = False,
    ) -> None:
        """The arguments are the keys of MODEL.SAM2_RENDERER."""
        if image_size < 128 or image_size % 32:
            raise InputError(
                f"MODEL.SAM2_RENDERER.IMAGE_SIZE is {image_size}; it must be a multiple of 32, "
                "and at least 128."
            )
        super().__init__(name, partial(_load, name, image_size), runtime, [image_size, int8])
        if self.config.get("model_type") not in ("sam2_video", "edgetam_video"):
            raise InputError(f"{name!r} is not a SAM 2 or EdgeTAM video model.")
        if not 0 < memory_frames < self.config["num_maskmem"]:
            raise InputError(
                f"MODEL.SAM2_RENDERER.MEMORY_FRAMES is {memory_frames}; it must be from 1 to "
                f"{self.config['num_maskmem'] - 1}."
            )
        self.image_size, self.memory_frames, self.cache = image_size, memory_frames, cache
        self._int8 = "vision_encoder.backbone" if int8 else ""
        self._positions = torch.empty(0)
        self._encodings: dict[str, Encoding] = {}  # The longest unused first.

    @staticmethod
    def arguments(cfg: CfgNode) -> dict[str, Any]:
        options, device = cfg.MODEL.SAM2_RENDERER, cfg.MODEL.DEVICE
        on_cpu = device == "cpu" or (device == "auto" and not torch.cuda.is_available())
        return {
            "name": options.MODEL,
            "image_size": options.IMAGE_SIZE or quality_of(cfg).image_sizes[not on_cpu],
            "memory_frames": options.MEMORY_FRAMES or (2 if on_cpu else 6),
            "runtime": cfg.MODEL.RUNTIME,
            "cache": result_cache(cfg),
            "int8": options.INT8 and not quality_of(cfg).is_exact,
        }

    def encode(self, frames: Sequence[Frame]) -> list[Encoding]:
        """The latest are kept, so that all stages and sentences share them.

        Only a CPU also caches them on disk. A GPU makes them as fast as that reads.
        """
        found: dict[str, Encoding] = {}
        for key in dict.fromkeys(each.key for each in frames):
            if key in self._encodings:
                found[key] = self._encodings.pop(key)
            elif self.is_converted and (maps := self._recall("features", key)):
                found[key] = Encoding(**maps)
        for batch in self._batches([*{x.key: x for x in frames if x.key not in found}.values()]):
            pixels = torch.cat([self._pixels(each) for each in batch])
            for frame, *parts in zip(
                batch, *self.run(graphs.encode, pixels, int8=self._int8), strict=True
            ):
                # Copied, or one frame's features would keep its whole batch's in memory.
                found[frame.key] = Encoding(
                    *(x[None].to(self._kept_type, copy=True) for x in parts)
                )
                if self.is_converted:
                    self._keep("features", frame.key, vars(found[frame.key]))
        self._encodings |= found
        room = _KEPT_BYTES.get(self.device.type, 0) // (8 * self.image_size**2)
        for key in list(self._encodings)[: -max(int(room), 1)]:
            del self._encodings[key]
        return [Encoding(*(x.float() for x in vars(found[each.key]).values())) for each in frames]

    def prompt(self, frame: Frame, prompt: Prompt) -> Segment:
        points, mask = prompt.points.clone(), None
        corners = points[:, :2].repeat(1, 2).numpy()
        points[:, :2] = torch.from_numpy(to_window(corners, frame.window)[:, :2]).clamp(0, 1)
        is_given = prompt.points[0, 2] < 0
        if prompt.mask:
            side = self.image_size // (1 if is_given else 4)
            mask = torch.from_numpy(prompt.mask.within(frame.window, (side, side)))[None, None]
            mask = (mask > 0).float() if is_given else mask
        key = digest(frame.key, points.numpy(), None if mask is None else mask.numpy())
        if (found := self._recall("steps", key)) is None:
            (found,) = _best(self.decode(frame.encoding, points[None], mask=mask))
            if is_given and mask is not None:
                found["logits"] = F.avg_pool2d(mask, 4)[0, 0] * 20 - 10
            self._keep("steps", key, found)
        return _segment(found, True, key, frame)

    def propagate(self, frames: Sequence[Frame], histories: Sequence[History]) -> list[Segment]:
        """Finds each object in its frame. No object's mask depends on the others."""
        keys = [
            digest(frame.key, history.latest.key, self.memory_frames)
            for frame, history in zip(frames, histories, strict=True)
        ]
        found = [self._recall("steps", key) for key in keys]
        for rows in self._batches([row for row, each in enumerate(found) if each is None]):
            parts = (vars(each).values() for each in self.encode([frames[row] for row in rows]))
            encoding = Encoding(*map(torch.cat, zip(*parts, strict=True)))
            conditioned = self._attend(encoding, [histories[row] for row in rows])
            results = _best(self.decode(encoding, NO_POINT.expand(len(rows), -1, -1), conditioned))
            for row, result in zip(rows, results, strict=True):
                found[row] = result
                self._keep("steps", keys[row], result)
        return [
            _segment(x, False, key, frame)
            for x, key, frame in zip(found, keys, frames, strict=True)
        ]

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
            is_draft=mask is not None and mask.shape[-1] < self.image_size,
        )

    @property
    def _kept_type(self) -> torch.dtype:
        return torch.float16 if self.runtime == "auto" else torch.float32

    def _batches(self, items: list[Any]) -> list[list[Any]]:
        """A CPU gains nothing by them, and EdgeTAM's resampler fails on one."""
        is_alone = self.is_converted or self.config["model_type"] == "edgetam_video"
        size = 1 if is_alone else _MAX_BATCH
        return [items[first : first + size] for first in range(0, len(items), size)]

    def _pixels(self, frame: Frame) -> Tensor:
        pixels, size = frame.image.to(self.device)[None].float(), (self.image_size,) * 2
        if pixels.shape[2:] == size:
            return pixels
        return F.interpolate(pixels, size, mode="bilinear", antialias=True)

    def _attend(self, encoding: Encoding, histories: Sequence[History]) -> Tensor:
        self._memorize([each for history in histories for each in self._remembered(history)])
        return self.run(
            graphs.attend,
            *(torch.stack(part) for part in zip(*map(self._inputs, histories), strict=True)),
            self._positions,
            encoding.coarse,
            slots=self.memory_frames + 1,
        )[0]

    def _recall(self, kind: str, key: str) -> dict[str, Tensor] | None:
        found = self.cache.get_tensors(kind, key) if self.cache else None
        return found and {name: each.to(self.device) for name, each in found.items()}

    def _keep(self, kind: str, key: str, tensors: dict[str, Tensor]) -> None:
        if self.cache:
            self.cache.put_tensors(kind, key, tensors)

    def _remembered(self, history: History) -> list[Segment]:
        return [history.prompted, *history.recent[: self.memory_frames]]

    def _memorize(self, segments: Sequence[Segment]) -> None:
        """Only when a memory is needed, as most prompts are trials that lead nowhere."""
        for new in self._batches([each for each in dict.fromkeys(segments) if each.memory is None]):
            logits = torch.from_numpy(np.stack([each.patch.logits for each in new]))[:, None]
            flags = [[each.is_prompted, each.patch.logits[0, 0] == _ABSENT] for each in new]
            memories, positions = self.run(
                graphs.memorize,
                logits,
                *torch.tensor(flags).float().T[..., None, None, None],
                torch.cat([each.coarse for each in self.encode([x.frame for x in new if x.frame])]),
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
            "presence": score[0],
            "pointer": pointers[best],
        }
        for logits, ious, pointers, score in zip(*outputs, strict=True)
        for best in [int(ious.argmax())]
    ]


def _segment(found: Any, is_prompted: bool, key: str, frame: Frame) -> Segment:
    logits, quality = found["logits"].cpu().numpy(), float(found["quality"])
    patch, presence = Patch(logits, frame.window), float(found["presence"])
    return Segment(patch, quality, presence, found["pointer"], is_prompted, key, frame)


def _load(name: str, image_size: int) -> Any:
    import transformers

    config = load_pretrained(transformers.AutoConfig, name)
    config.image_size = config.prompt_encoder_config.image_size = image_size
    config.memory_attention_rope_feat_sizes = [image_size // 16] * 2
    config.vision_config.backbone_feature_sizes = [[image_size // s] * 2 for s in (4, 8, 16)]
    model = load_pretrained(transformers.AutoModel, name, config=config)
    if is_hiera(model.vision_encoder.backbone):
        split_projections(model.vision_encoder.backbone)
    return model
