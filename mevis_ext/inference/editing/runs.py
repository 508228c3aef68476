"""Masks that are drawn only as far as they are needed, and never twice."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

import torch

from mevis_ext.modeling.renderers.in_view import Drawn
from mevis_ext.structures import rle
from mevis_ext.structures.object_masks import ObjectMasks

Draw = Callable[[], Iterator[Drawn]]


class MaskRun:
    """One pass over some frames, for one object or several. It can pause after any frame.

    Attributes:
        unsure: By key, the frames so far whose masks the renderer doubts.
    """

    def __init__(self, frames: range, draw: Draw) -> None:
        """
        Args:
            frames: In the order in which they are drawn.
            draw: Yields for each of them the masks, under keys of its choice.
        """
        self.frames, self._draw, self._done = frames, draw, 0
        self._masks: dict[int, ObjectMasks] = defaultdict(lambda: ObjectMasks(len(frames)))
        self.unsure: dict[int, set[int]] = defaultdict(set)
        self._drawing: Iterator[Drawn] | None = None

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
        drawn = next(drawing)
        for key in drawn.unsure:
            self.unsure[key].add(self.frames[self._done])
        for key, mask in drawn.items():
            if mask.any():
                self._masks[key].add(self._done, rle.encode(mask))
        self._done += 1
        self._drawing = drawing if self._done < len(self.frames) else None
