"""One object's masks: by SAM 2 on keyframes, and by optical flow between them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mevis_ext.modeling.propagation.footage import SPARSE_SECONDS, Footage
from mevis_ext.modeling.propagation.trail import Propagation, Trail, follow
from mevis_ext.modeling.renderers.sam2.flow import Anchor, carry
from mevis_ext.structures import Clip
from mevis_ext.structures.boxes import centres
from mevis_ext.structures.patch import Patch

# Where the masks that flow carries from two keyframes differ by more than this share, SAM 2 draws
# halfway. Over a short time it takes more, as much of the difference is then SAM 2's own flicker.
_MAX_ERROR = 0.2
_SHORT_SECONDS = 0.13
_MAX_ERROR_IF_SHORT = 0.45
_MAX_ERROR_ELSEWHERE = 0.55
# Between sparse frames, flow is trusted only with an object that keeps its shape.
_MAX_ERROR_IF_SPARSE = 0.04
_SAME_SHAPE_IOU = 0.88
_WIDENING = 0.6  # In logits. SAM 2's outlines run just inside those that people draw.
_SURE_IOU = 0.8  # Where SAM 2 expects less of its own mask, that is more often wrong than right.


def keyframes_of(clip: Clip, fps: float) -> list[int]:
    sparse = 1 + np.flatnonzero(np.diff(clip.times) > SPARSE_SECONDS)
    return sorted({*clip.keyframes(fps), *sparse.tolist()})


@dataclass(frozen=True)
class _KeyframeMask:
    """Attributes: trail, anchor: None where the object is not in view."""

    frame: int
    trail: Trail | None = None
    anchor: Anchor | None = None

    @property
    def patch(self) -> Patch | None:
        return self.anchor.patch if self.anchor else None


class KeyframedMasks:
    """A subclass says where the object is at each keyframe.

    Attributes:
        is_unsure: Whether SAM 2 doubts the mask of the latest keyframe that was given.
    """

    def __init__(self, footage: Footage) -> None:
        self._footage, self._times = footage, footage.clip.times
        self.is_unsure = False

    def patches(self, keyframes: Iterable[int], only: Sequence[int] = ()) -> Propagation[None]:
        """Each frame's mask or None, from the first keyframe to the last, in either direction.

        Args:
            only: If any, a gap between keyframes that holds none of these frames is left empty.
                No other mask depends on what is drawn in a gap.
        """
        before, is_rigid = None, False
        for position, frame in enumerate(keyframes):
            if is_rigid and self._can_skip(position, frame):
                continue
            after = self._keyframe(frame, (yield from self._at(position, frame)))
            if before:
                yield from self._fill(before, after, only)
            yield self._given(after)
            before, is_rigid = after, before is not None and _keeps_shape(before, after)

    def _at(self, position: int, frame: int) -> Propagation[Trail | None]:
        raise NotImplementedError

    def _can_skip(self, position: int, frame: int) -> bool:
        """Whether flow may stand in for a keyframe."""
        return False

    def _step(self, trail: Trail, frame: int) -> Propagation[Trail]:
        return follow(self._footage, trail, frame, self._footage.window)

    def _fill(
        self,
        before: _KeyframeMask,
        after: _KeyframeMask,
        only: Sequence[int],
        is_erratic: bool = False,
    ) -> Propagation[None]:
        """The frames between, by flow. Where its error is high, a keyframe is added halfway."""
        way = 1 if after.frame > before.frame else -1
        frames, pixels = range(before.frame + way, after.frame, way), self._footage.pixels
        is_read = any(each in frames for each in only) if only else bool(frames)
        if not is_read or not (before.trail or after.trail):
            yield from (None for _ in frames)
            return
        middle = frames[len(frames) // 2]
        if before.anchor and after.anchor and not self._footage.is_cut(before.frame, after.frame):
            ends = before.anchor, after.anchor
            patch, error = carry(*ends, pixels(middle), self._times[middle])
            is_short = abs(ends[1].time - ends[0].time) < _SHORT_SECONDS
            is_sparse = abs(ends[1].time - ends[0].time) > SPARSE_SECONDS * (len(frames) + 1)
            limit = _MAX_ERROR_IF_SHORT if is_short and not is_erratic else _MAX_ERROR
            if error < (_MAX_ERROR_IF_SPARSE if is_sparse else limit):
                rest = {x: carry(*ends, pixels(x), self._times[x]) for x in frames if x != middle}
                # An object that moves erratically may be where it is expected only halfway.
                if all(error < _MAX_ERROR_ELSEWHERE for _, error in rest.values()):
                    yield from (rest[x][0] if x in rest else patch for x in frames)
                    return
                is_erratic = True
        # From a keyframe of its own shot. In another, a look-alike may stand in its place.
        sources = [
            each.trail
            for each in (before, after)
            if each.trail and not self._footage.is_cut(each.frame, middle)
        ]
        between = _KeyframeMask(middle)
        for each in sources:
            if (between := self._keyframe(middle, (yield from self._step(each, middle)))).trail:
                break
        yield from self._fill(before, between, only, is_erratic)
        yield self._given(between)
        yield from self._fill(between, after, only, is_erratic)

    def _given(self, keyframe: _KeyframeMask) -> Patch | None:
        self.is_unsure = not keyframe.trail or keyframe.trail.history.latest.quality < _SURE_IOU
        return keyframe.patch

    def _keyframe(self, frame: int, trail: Trail | None) -> _KeyframeMask:
        if trail is None or trail.is_lost:
            return _KeyframeMask(frame)
        patch = Patch(trail.patch.logits + _WIDENING, trail.patch.window).without_specks()
        anchor = Anchor(self._footage.pixels(frame), self._times[frame], patch)
        return _KeyframeMask(frame, trail, anchor)


def _keeps_shape(before: _KeyframeMask, after: _KeyframeMask) -> bool:
    if not (before.patch and after.patch):
        return False
    shift = np.tile(centres(after.patch.box - before.patch.box), 2)
    return (
        after.patch.iou(Patch(before.patch.logits, before.patch.window + shift)) > _SAME_SHAPE_IOU
    )
