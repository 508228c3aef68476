"""One object's masks, as what was first drawn of it with the corrections laid over that.

SAM 2 follows a part that is added or removed by itself. So in no frame does adding take anything
away, or removing add anything, and a correction leaves the others as they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from mevis_ext.inference.editing.runs import MaskRun
from mevis_ext.structures import rle
from mevis_ext.structures.mask_ops import area_of, with_part, without_part

PENDING, ABSENT, PRESENT = -1, 0, 1
_LEAST_REST = 0.1  # Of the object. A removed part that leaves less has spread over all of it.


class Effect(IntEnum):
    """In the order in which those of one frame apply."""

    REPLACE, REMOVE, ADD = range(3)


@dataclass(frozen=True, eq=False)
class Layer:
    """
    Attributes:
        runs, key: Where its masks come from.
        frame: The one that was marked, or -1.
        seed: Its mask there, if no run holds that.
        seam: In pixels, as `with_part` takes it.
        is_small: It removed only a small part there, and so must not remove the whole elsewhere.
    """

    effect: Effect
    runs: tuple[MaskRun, ...]
    key: int = 0
    frame: int = -1
    seed: rle.Rle | None = None
    seam: int = 0
    is_small: bool = False

    def run_at(self, frame: int) -> MaskRun | None:
        return next((each for each in self.runs if frame in each.frames), None)

    def mask(self, frame: int) -> rle.Rle | None:
        run = self.run_at(frame)
        return run.mask(self.key, frame) if run else self.seed

    def covers(self, frame: int) -> bool:
        return frame == self.frame or self.run_at(frame) is not None

    def over(self, mask: np.ndarray, own: np.ndarray) -> np.ndarray:
        if self.effect is Effect.ADD:
            return with_part(mask, own, self.seam)
        rest = without_part(mask, own, self.seam)
        return mask if self.is_small and area_of(rest) < _LEAST_REST * area_of(mask) else rest


class LayeredMasks(Sequence[rle.Rle | None]):
    """Reading a frame draws what it needs. `so_far` draws nothing, and may be read by any thread.

    Attributes:
        layers: The first is the object's base, which covers every frame.
        states: int8 [T], each `PENDING`, `ABSENT` or `PRESENT`.
    """

    def __init__(self, length: int, base: Layer, corrections: Sequence[Layer] = ()) -> None:
        self.layers = (base, *sorted(corrections, key=lambda each: (each.frame, each.effect)))
        self.states = np.full(length, PENDING, np.int8)
        self._composited: dict[int, rle.Rle | None] = {}
        self._first, self._settled = max(base.frame, 0), 0

    def changed(self, corrections: Sequence[Layer], frame: int) -> "LayeredMasks":
        """With other corrections, which differ from its own only in those of one frame."""
        new = LayeredMasks(len(self), self.layers[0], corrections)
        new._first = frame
        if frame != self.layers[0].frame:  # Else they hold both ways.
            new.states[:frame] = self.states[:frame]
            new._composited = {t: mask for t, mask in self._composited.copy().items() if t < frame}
        return new

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, index: Any) -> Any:
        frame = range(len(self))[index]
        while run := self._needed(frame):
            run.advance()
        return self.so_far(frame)

    @property
    def unsure(self) -> set[int]:
        """The frames so far in which the renderer doubts the base's mask."""
        base = self.layers[0]
        return base.runs[0].unsure[base.key] if base.runs else set()

    def is_drawn(self, frame: int) -> bool:
        return self._needed(frame) is None

    def so_far(self, frame: int) -> rle.Rle | None:
        """With those layers that have reached this frame."""
        if frame in self._composited:
            return self._composited[frame]
        is_final, mask = self.is_drawn(frame), composited(self.layers, frame)
        if is_final and len(self.layers) > 1:
            self._composited[frame] = mask
        return mask

    def settle(self) -> MaskRun | None:
        """Takes in the frames that have been drawn, from the latest change on and then back.

        Returns:
            The run that must go on, or None if all frames are drawn.
        """
        while (done := self._settled) < len(self):
            frame = self._first + done if self._first + done < len(self) else len(self) - 1 - done
            if self.states[frame] == PENDING:
                if run := self._needed(frame):
                    return run
                self.states[frame] = PRESENT if self.so_far(frame) else ABSENT
            self._settled += 1
        return None

    def spans(self, state: int) -> list[list[int]]:
        """The first frame of each stretch in that state, and the frame after its last."""
        edges = np.flatnonzero(np.diff(self.states == state, prepend=False, append=False))
        return edges.reshape(-1, 2).tolist()

    def _needed(self, frame: int) -> MaskRun | None:
        runs = (each.run_at(frame) for each in _in_effect(self.layers, frame))
        return next((each for each in runs if each and not each.is_drawn(frame)), None)


def composited(layers: Sequence[Layer], frame: int) -> rle.Rle | None:
    base, *corrections = _in_effect(layers, frame)
    drawn = [(each, own) for each in corrections if (own := each.mask(frame))]
    if not drawn:
        return base.mask(frame)
    mask = decoded(base.mask(frame), rle.mask_size(drawn[0][1]))
    for layer, own in drawn:
        mask = layer.over(mask, rle.decode(own))
    return rle.encode(mask) if mask.any() else None


def decoded(mask: rle.Rle | None, size: tuple[int, int]) -> np.ndarray:
    return rle.decode(mask) if mask else np.zeros(size, bool)


def _in_effect(layers: Sequence[Layer], frame: int) -> list[Layer]:
    """Those that reach back from a later frame come first, as this frame's were laid over them."""
    base, *corrections = (each for each in layers if each.covers(frame))
    covering = [base, *sorted(corrections, key=lambda each: each.frame <= frame)]
    first = max(i for i, each in enumerate(covering) if each.effect is Effect.REPLACE)
    return covering[first:]
