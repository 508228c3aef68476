"""Drawing an object that has been pointed at: in that frame, and in the others."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from mevis_ext.modeling.encoders.sam2 import Frame, Prompt
from mevis_ext.modeling.propagation.footage import SPARSE_SECONDS, Footage
from mevis_ext.modeling.propagation.trail import Propagation, Trail, advance, look_for, run_together
from mevis_ext.modeling.renderers.sam2.keyframes import KeyframedMasks, keyframes_of
from mevis_ext.modeling.renderers.sam2.marks import Prompter
from mevis_ext.structures.mask_ops import holds, seam_of, touches, without_part
from mevis_ext.structures.patch import Patch
from mevis_ext.structures.picks import Point

_RECENT_SECONDS = 0.7  # After a longer absence, what SAM 2 finds may well be a look-alike.


def marked_mask(view: Frame, points: Sequence[Point], mask: np.ndarray) -> np.ndarray:
    """A mask that agrees with points that were all given at once.

    Args:
        points: In pixels of `mask`.
        mask: bool [h, w], what the view holds of the object so far. Empty if there is none.
    """
    prompter = Prompter(Frame(view.model, view.image), mask.shape, lambda: torch.zeros(0, 4))
    on, off = ([x for x in points if x.is_positive == wanted] for wanted in (True, False))
    if on and not mask.any():
        mask = prompter.under(on) if len(on) > 1 else prompter.whole(on[0], off)
    for point in on:
        if not holds(mask, point):
            part = prompter.missed_part(point, mask, off)
            has_strayed = not any(holds(mask, x) for x in on) and not touches(part, mask)
            mask = prompter.whole(point, off) if has_strayed else mask | part
    for point in off:
        if holds(mask, point):
            mask = without_part(mask, prompter.own_part(point, mask, on), seam_of(mask))
    return mask


def propagated(
    footage: Footage, fps: float, frame: int, mask: np.ndarray, way: int
) -> Iterator[np.ndarray]:
    """A frame's mask, and what becomes of it in those after it, or with `way` -1 before it."""
    yield mask
    clip = footage.clip
    others = [each for each in keyframes_of(clip, fps) if (each - frame) * way > 0][::way]
    patches = _FromMask(footage, mask).patches([frame, *others])
    for position in range(abs(others[-1] - frame) + 1 if others else 0):
        patch = run_together(footage.sam, [patches])[0] if mask.any() else None
        if position:
            yield patch.mask(clip.size) if patch else np.zeros(clip.size, bool)


class _FromMask(KeyframedMasks):
    def __init__(self, footage: Footage, mask: np.ndarray) -> None:
        super().__init__(footage)
        self._patch = Patch.of_mask(mask)

    def _at(self, position: int, frame: int) -> Propagation[Trail | None]:
        self._trail: Trail
        if position:
            self._trail = yield from self._step(self._trail, frame)
        else:
            view = self._footage.view(frame, self._footage.window(self._patch.box))
            self._trail = Trail.start(view.model.prompt(view, Prompt(mask=self._patch)), frame)
        return self._trail

    def _step(self, trail: Trail, frame: int) -> Propagation[Trail]:
        """Between sparse frames, takes SAM 2's mask without the checks of `advance`.

        A small thing may move and change enough there to fail them, and has no track to recover by.
        """
        footage, way = self._footage, 1 if frame > trail.frame else -1
        reach = trail.reach(footage, frame)
        segment = yield from look_for(footage, trail, frame, reach, footage.window)
        step, absence = (
            abs(self._times[frame] - self._times[x]) for x in (frame - way, trail.frame)
        )
        is_believed = SPARSE_SECONDS < step <= absence <= _RECENT_SECONDS
        if is_believed and segment.patch.area and not footage.is_cut(trail.frame, frame):
            return trail.then(footage, segment, frame)
        return advance(footage, trail, frame, segment)
