"""One video's saved answers, and the figures that each sentence gets from them."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pycocotools import mask as coco_mask

from mevis_ext.structures import rle

LOSSES = ("not proposed", "wrongly chosen", "lost or swapped", "badly outlined")
NOT_PROPOSED, WRONGLY_CHOSEN, LOST, BADLY_OUTLINED = LOSSES
SAME_OBJECT_IOU = 0.5

# From 0 to 1: "score"; "never", the score under KEEP_BEST never; "centre" and "nothing", the scores
# of two constant answers; and where the candidates were drawn, "best" and the `LOSSES`, which add
# up to 1 less the score.
SentenceFigures = dict[str, float]
Masklet = list[str]  # A run-length string for each frame.


@dataclass(frozen=True)
class Answers:
    """What `answering.py` saves.

    Attributes:
        cpu, clock: The seconds that answering took.
        refused: For each sentence, whether its answer is empty under KEEP_BEST never.
        candidates: None if they were not drawn.
    """

    size: tuple[int, int]
    frame_names: list[str]
    cpu: float
    clock: float
    sentences: list[Masklet]
    refused: list[bool]
    candidates: list[Masklet] | None

    @classmethod
    def load(cls, path: Path) -> "Answers":
        return cls(**json.loads(path.read_bytes()))

    def decode(self, counts: str) -> np.ndarray:
        return rle.decode({"size": self.size, "counts": counts})

    def is_drawn(self, masklet: Masklet) -> np.ndarray:
        """Returns: bool [T]."""
        return np.array([rle.area({"size": self.size, "counts": each}) > 0 for each in masklet])

    def constant(self, with_centre: bool) -> Masklet:
        """Nothing, or in every frame the middle half of its width and height."""
        mask, (height, width) = np.zeros(self.size, bool), self.size
        mask[height // 4 : 3 * height // 4, width // 4 : 3 * width // 4] = with_centre
        return [rle.encode(mask)["counts"]] * len(self.frame_names)

    def checksums(self) -> list[int]:
        """Of each sentence's masks."""
        return [zlib.crc32(" ".join(each).encode()) for each in self.sentences]

    def doubled(self) -> int:
        """How many candidates have a longer one's mask in at least half of their own frames."""
        if not self.candidates:
            return 0
        lengths = np.array([self.is_drawn(each).sum() for each in self.candidates])
        order = np.argsort(-lengths, kind="stable")
        together = np.zeros((len(order), len(order)))
        for frame in zip(*(self.candidates[row] for row in order), strict=True):
            masks = [{"size": list(self.size), "counts": each} for each in frame]
            together += coco_mask.iou(masks, masks, [False] * len(masks)) >= SAME_OBJECT_IOU
        longest = np.tril(together, -1).max(1)
        return int(((longest > 0) & (2 * longest >= lengths[order])).sum())
