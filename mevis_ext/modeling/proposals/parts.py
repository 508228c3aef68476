"""The parts of one kind that a close-up shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor, nn

from mevis_ext.common.cache import Cache, digest
from mevis_ext.language.parts import FACE_CAPTIONS, HEAD, ON_HEAD, PARTS, PLATE, Part
from mevis_ext.language.query import Kind
from mevis_ext.modeling.encoders.owl import Owl
from mevis_ext.structures.boxes import from_window, grown, hull, share_inside, sizes

# Evidence is in logits: by how much a box fits the part better than the picture's median box does,
# plus by how much it fits the part better than any other name. OWL-ViT's own scores are ten times
# lower in some pictures than in others.
FAINT = 3.2  # Enough where the part is expected.
CLEAR = 5.0  # Enough by itself.
_SIDE = 320  # Pixels.
_VEHICLE_SIDE = 448  # A plate is a smaller share of its owner than a head is.
_SAME = 0.6  # So much of the smaller of two boxes lies in the other, if they show one part.
_ON_HEAD = 0.4  # So much of a face lies in its head's box,
_MAX_HEAD = 3.0  # which is at most so many times its size.
_HEAD_MARGIN = 0.2  # Around a face whose head was not found, as a share of its size.
_HAIR = ("hair",)
_WHOLES = ("person", "man", "woman", "car", "bag", "ball", "bowl", "sign", "light", "wall")
_CAPTIONS = (*(x for part in PARTS for x in part.captions), *FACE_CAPTIONS, *_WHOLES)


@dataclass(frozen=True, eq=False)
class PartDetection:
    """Attributes: box: [4], in shares of the frame."""

    box: np.ndarray
    evidence: float


class PartDetector(nn.Module):
    """One pass over a close-up serves every part of the same owners."""

    def __init__(self, owl: Owl, cache: Cache | None = None) -> None:
        super().__init__()
        self.owl, self.cache = owl, cache

    def detect(self, pixels: np.ndarray, window: np.ndarray, part: Part) -> list[PartDetection]:
        """Those in the box `window` of a frame, uint8 RGB [H, W, 3], the clearest first."""
        size = np.array(pixels.shape[1::-1])
        x0, y0 = low = np.clip((window[:2] * size).round(), 0, size - 1).astype(int)
        x1, y1 = high = np.clip((window[2:] * size).round(), low + 1, size).astype(int)
        side = _VEHICLE_SIDE if part.owner is Kind.VEHICLE else _SIDE
        boxes, logits = self._patches(np.ascontiguousarray(pixels[y0:y1, x0:x1]), side)
        boxes = from_window(boxes, np.r_[low / size, high / size])
        if part is not HEAD:
            # A plate's captions say the same, while those of a hat name different hats.
            pool: Any = np.mean if part is PLATE else np.max
            return _detections(boxes, logits, part.captions, part.captions, pool)
        alike = [*FACE_CAPTIONS, *(x for each in (HEAD, *ON_HEAD) for x in each.captions)]
        heads, faces, hair = (
            _detections(boxes, logits, each, alike)
            for each in (HEAD.captions, FACE_CAPTIONS, _HAIR)
        )
        # From behind, long hair may be all that is seen of a head. By itself it is never clear.
        return _distinct(
            [*_heads(heads, faces), *(PartDetection(each.box, FAINT) for each in hair)]
        )

    def _patches(self, picture: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
        key = digest(self.owl.digest, picture, side, _CAPTIONS)
        if not (found := self.cache and self.cache.get_tensors("detections", key)):
            boxes, logits = self.owl.detect(picture, self._texts, side)
            found = {"boxes": boxes, "logits": logits.half()}
            if self.cache:
                self.cache.put_tensors("detections", key, found)
        return found["boxes"].double().numpy(), found["logits"].float().numpy()

    @cached_property
    def _texts(self) -> Tensor:
        return self.owl.table(self.owl.embed_texts, [f"a photo of a {x}" for x in _CAPTIONS])


def _detections(
    boxes: np.ndarray,
    logits: np.ndarray,
    captions: tuple[str, ...],
    alike: Sequence[str],
    pool: Callable[..., np.ndarray] = np.mean,
) -> list[PartDetection]:
    """Args: boxes: [Q, 4]. logits: [Q, len(_CAPTIONS)]. alike: the names that are no rivals."""
    own = pool(logits[:, np.isin(_CAPTIONS, captions)], axis=1)
    evidence = own - np.median(own) + own - logits[:, ~np.isin(_CAPTIONS, alike)].max(1)
    is_likely = (evidence >= FAINT) & (boxes[:, 2:] > boxes[:, :2]).all(1)
    return _distinct(
        [PartDetection(boxes[x], float(evidence[x])) for x in np.flatnonzero(is_likely)]
    )


def _heads(heads: list[PartDetection], faces: list[PartDetection]) -> list[PartDetection]:
    """Each face is joined to the head that it lies in."""
    joined = []
    for face in faces:
        around = (
            each
            for each in heads
            if share_inside(face.box, each.box) >= _ON_HEAD
            and sizes(each.box) <= _MAX_HEAD * sizes(face.box)
        )
        if head := next(around, None):
            heads = [each for each in heads if each is not head]
            box, evidence = hull(np.stack([face.box, head.box])), max(face.evidence, head.evidence)
            joined.append(PartDetection(box, evidence))
        else:
            joined.append(PartDetection(grown(face.box, _HEAD_MARGIN).clip(0, 1), face.evidence))
    return [*joined, *heads]


def _distinct(detections: list[PartDetection]) -> list[PartDetection]:
    kept: list[PartDetection] = []
    for each in sorted(detections, key=lambda each: -each.evidence):
        pairs = ((each.box, other.box) for other in kept)
        if all(max(share_inside(a, b), share_inside(b, a)) < _SAME for a, b in pairs):
            kept.append(each)
    return kept
