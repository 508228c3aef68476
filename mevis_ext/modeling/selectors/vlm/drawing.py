"""From what the model chose to masks: the renderer draws numbers, and SAM 2 follows marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np
import torch

from mevis_ext.common.progress import StageProgress, begin_stage
from mevis_ext.modeling.encoders.sam2 import Prompt
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.renderers.in_view import draw
from mevis_ext.modeling.renderers.sam2.guided import marked_mask, propagated
from mevis_ext.modeling.selectors.vlm.verdict import FrameMark, Target
from mevis_ext.modeling.stages import Renderer
from mevis_ext.structures import Tracks, rle
from mevis_ext.structures.boxes import WHOLE, grown, hull, to_window
from mevis_ext.structures.mask_ops import mask_iou
from mevis_ext.structures.object_masks import ObjectMasks
from mevis_ext.structures.patch import Patch
from mevis_ext.structures.picks import Point

_SAME_IOU = 0.8
_BOX_ERROR = 0.15  # Of its sides: so far a mask may reach out of a model's box.
_Masks = dict[int, rle.Rle]  # By frame, where the object is in view.


@dataclass(frozen=True, eq=False)
class _Keyframe:
    """Attributes: mask: bool [H, W], which is empty where the object is said to be absent."""

    mark: FrameMark
    mask: np.ndarray

    def agrees_with(self, masks: ObjectMasks) -> bool:
        if (stored := masks[self.mark.frame]) is None:
            return not self.mask.any()
        other = rle.decode(stored)
        size = np.array(other.shape[::-1])
        x, y = (np.vstack([self.mark.on, self.mark.off]) * (size - 1)).astype(int).T
        return mask_iou(other, self.mask) >= _SAME_IOU and (other[y, x] == self.mask[y, x]).all()


class Drawer:
    """Draws the objects of one video, each once however many sentences mean it.

    Attributes:
        masks: By id, all that has been drawn.
    """

    def __init__(
        self,
        footage: Footage,
        fps: float,
        renderer: Renderer,
        first_id: int,
        progress: StageProgress,
    ) -> None:
        """Args: fps: of SAM 2's keyframes. first_id: for the first object that no track has."""
        self._footage, self._fps, self._renderer, self._progress = footage, fps, renderer, progress
        self._clip, self._new_ids = footage.clip, count(first_id)
        self.masks: dict[int, ObjectMasks] = {}
        self._followed: dict[int, range] = {}  # By id, the frames through which it was.
        self._excerpts: dict[Target, int] = {}

    def draw(self, tracks: Tracks, targets: Sequence[Target]) -> dict[int, Target]:
        """Returns: the targets by the ids of their masks."""
        numbers = {each.number for each in targets} - self.masks.keys()
        self._render(tracks[[each in numbers for each in tracks.ids.tolist()]], tracks)
        return {(self._follow(x) if x.marks else self._excerpt(x)): x for x in targets}

    def _render(self, tracks: Tracks, scene: Tracks) -> None:
        if not (ids := tracks.ids.tolist()):
            return
        self.masks |= {each: ObjectMasks(len(self._clip)) for each in ids}
        advance = begin_stage(self._progress, len(self._clip), "Drawing")
        for frame, drawn in enumerate(draw(self._renderer, self._clip, tracks, scene)):
            for row, mask in drawn.items():
                if mask.any():
                    self.masks[ids[row]].add(frame, rle.encode(mask))
            advance(1)

    def _excerpt(self, target: Target) -> int:
        assert target.number is not None
        whole = self.masks[target.number]
        if all(frame in target.span for frame in whole.frames):
            return target.number
        if target not in self._excerpts:
            self._excerpts[target] = self._add({t: x for t, x in whole.seen() if t in target.span})
        return self._excerpts[target]

    def _follow(self, target: Target) -> int:
        span, found = target.span, (_Keyframe(x, self._mask_of(x)) for x in target.marks)
        keyframes = [each for each in found if each.mark.is_absent or each.mask.any()]
        known = self._known(span, keyframes) if keyframes else None
        if known is not None and self._followed[known] == span:
            return known
        masks: _Masks = {x.mark.frame: rle.encode(x.mask) for x in keyframes if x.mask.any()}
        advance = begin_stage(self._progress, len(span) - len(keyframes), "Following")
        for before, after in pairwise([None, *keyframes, None] if keyframes else ()):
            start = before.mark.frame + 1 if before else span.start
            frames = range(start, after.mark.frame if after else span.stop)
            ends = [each for each in (before, after) if each]
            if (known := self._known(frames, ends)) is not None:
                masks |= {t: x for t, x in self.masks[known].seen() if t in frames}
            elif frames:
                masks |= self._between(frames, ends)
            advance(len(frames))
        self._followed[new := self._add(masks)] = span
        return new

    def _known(self, frames: range, keyframes: Sequence[_Keyframe]) -> int | None:
        """The latest object that was followed through those frames, and has those masks."""
        for known, span in reversed(self._followed.items()):
            is_covered = span.start <= frames.start and frames.stop <= span.stop
            is_seen = any(each.mask.any() for each in keyframes)  # Else any absent one agrees.
            if is_covered and is_seen and all(x.agrees_with(self.masks[known]) for x in keyframes):
                return known
        return None

    def _between(self, frames: range, ends: Sequence[_Keyframe]) -> _Masks:
        """Each end draws the frames nearest to it, and goes on where the other has lost sight."""
        masks: _Masks = {}
        runs = []
        for end in (each for each in ends if each.mask.any()):
            way = 1 if end.mark.frame < frames.start else -1
            run = propagated(self._footage, self._fps, end.mark.frame, end.mask, way)
            next(run)
            order, half = frames[::way], (len(frames) + (way < 0)) // 2
            own = order[:half] if len(ends) > 1 else order
            masks |= {t: rle.encode(mask) for t, mask in zip(own, run, strict=False) if mask.any()}
            runs.append((order[len(own) :], run))
        for rest, run in runs:
            further = {}
            for frame in rest:
                if frame in masks or not (mask := next(run)).any():
                    break
                further[frame] = rle.encode(mask)
            # Still in view where it is said to be absent, it has strayed to something else.
            if not (len(runs) < len(ends) and len(further) == len(rest) and next(run).any()):
                masks |= further
        return masks

    def _mask_of(self, mark: FrameMark) -> np.ndarray:
        """As a user's clicks, but in a window around a box, where a small object is finer."""
        if mark.is_absent:
            return np.zeros(self._clip.size, bool)
        footage, reach = self._footage, WHOLE
        if mark.box is not None:
            reach = hull(np.vstack([mark.box, np.tile(mark.on, 2)]))
        view = footage.view(mark.frame, footage.window(reach))
        sides = ((view.window[2:] - view.window[:2]) * self._clip.size[::-1]).round().clip(min=1)
        size = int(sides[1]), int(sides[0])
        clicks, rows = [], []
        for is_on, points in ((True, mark.on), (False, mark.off)):
            for point, inner in zip(
                points, to_window(np.tile(points, 2), view.window), strict=True
            ):
                if ((inner >= 0) & (inner <= 1)).all():
                    x, y = inner[:2] * (sides - 1)
                    clicks.append(Point(x, y, is_positive=is_on))
                    rows.append([*point, is_on])
        mask = np.zeros(size, bool)
        if mark.box is not None:
            given = [Prompt.of_box(mark.box).points, torch.tensor(rows).float().reshape(-1, 3)]
            segment = footage.sam.prompt(view, Prompt(torch.cat(given))).without_specks()
            mask = Patch(segment.patch.logits).mask(size)
        mask = marked_mask(view, clicks, mask)
        allowed = Patch(np.ones((1, 1), np.float32), grown(reach, _BOX_ERROR))
        whole = Patch(Patch.of_mask(mask).logits, view.window).mask(self._clip.size)
        return whole & allowed.mask(self._clip.size)

    def _add(self, masks: _Masks) -> int:
        new = next(self._new_ids)
        self.masks[new] = ObjectMasks(len(self._clip), ((t, masks[t]) for t in sorted(masks)))
        return new
