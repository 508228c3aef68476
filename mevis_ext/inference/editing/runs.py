"""Masks that are drawn only as far as they are needed, and never twice."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

import numpy as np
import torch

from mevis_ext.structures import rle
from mevis_ext.structures.object_masks import ObjectMasks

Draw = Callable[[], Iterator[Mapping[int, np.ndarray]]]


class MaskRun:
    """One pass over some frames, for one object or several. It can pause after any frame."""

    def __init__(self, frames: range, draw: Draw) -> None:
        """
        Args:
            frames: In the order in which they are drawn.
            draw: Yields for each of them the masks, bool [H, W], under keys of its choice.
        """
        self.frames, self._draw, self._done = frames, draw, 0
        self._masks: dict[int, ObjectMasks] = defaultdict(lambda: ObjectMasks(len(frames)))
        self._drawing: Iterator[Mapping[int, np.ndarray]] | None = None

    @classmethod
    def of_stored(cls, masks: ObjectMasks) -> "MaskRun":
        """Under the key 0."""
        run = cls(range(len(masks)), lambda: iter(()))
        run._masks[0], run._done = masks, len(masks)
        return run

    def is_drawn(self, frame: int) -> bool:
        return self.frames.index(frame) < self._done

    def mask(self, key: int, frame: int) -> rle.Rle | None:
        """None where the object is absent, or not yet drawn."""
        return self._masks[key][self.frames.index(frame)] if key in self._masks else None

    @torch.no_grad()
    def advance(self) -> None:
        """Draws the next frame. After an error it can be called again."""
        drawing, self._drawing = self._drawing or islice(self._draw(), self._done, None), None
        for key, mask in next(drawing).items():
            if mask.any():
                self._masks[key].add(self._done, rle.encode(mask))
        self._done += 1
        self._drawing = drawing if self._done < len(self.frames) else None
