"""One object's masks: by SAM 2 on keyframes, and by optical flow between them."""

from bisect import bisect_left
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from mevis_ext.modeling.encoders.sam2 import Frame, History, Sam2, Segment
from mevis_ext.modeling.renderers.sam2.flow import Anchor, Patch, carry
from mevis_ext.structures import Clip

# Where the masks that flow carries from two keyframes differ by more than this share, SAM 2 looks
# halfway. Over a short time it takes more, as much of the difference is then SAM 2's own flicker.
_DOUBT = 0.2
_SHORT_SECONDS = 0.13
_DOUBT_IF_SHORT = 0.45
_DOUBT_ELSEWHERE = 0.55
_SPARSE_SECONDS = 0.12  # Frames this far apart are all keyframes.


@dataclass(frozen=True)
class Step:
    """Asks for an object's segment in a frame."""

    frame: int
    history: History


Result = TypeVar("Result")
# Yields steps, and is sent their segments. Anything else that it yields is the next frame's mask.
Steps = Generator[Step | Patch | None, Segment, Result]


class FrameWindow:
    """The frames from the one being drawn to the next keyframe, and keyframes further ahead."""

    def __init__(self, model: Sam2, clip: Clip, fps: float) -> None:
        self.model, self.clip = model, clip
        sparse = 1 + np.flatnonzero(np.diff(clip.times) > _SPARSE_SECONDS)
        self.keyframes = sorted({*clip.keyframes(fps), *sparse.tolist()})
        self._current = 0
        self._held: dict[int, Frame] = {}

    def __getitem__(self, frame: int) -> Frame:
        if frame not in self._held:
            # In order, as a step back in a video file costs a seek.
            first, last = (bisect_left(self.keyframes, each) for each in (self._current, frame))
            near = range(self._current, frame) if first == last else ()
            for each in (*near, *self.keyframes[first:last], frame):
                if each not in self._held:
                    self._held[each] = Frame(self.model, self.clip.images[each])
        return self._held[frame]

    def move_to(self, frame: int) -> None:
        self._current = frame
        self._held.pop(frame - 1, None)


@dataclass(frozen=True)
class _Keyframe:
    """Attributes: history, anchor: None where the object is not in view."""

    frame: int
    history: History | None = None
    anchor: Anchor | None = None

    @property
    def patch(self) -> Patch | None:
        return Patch(self.anchor.logits) if self.anchor else None


class Propagation:
    """A subclass says what SAM 2 knows of the object at each keyframe."""

    def __init__(self, window: FrameWindow) -> None:
        self._window, self._times, self._keyframes = window, window.clip.times, window.keyframes

    def patches(self) -> Steps[None]:
        """Each frame's mask in turn from its first keyframe on, or None where there is none."""
        before = _Keyframe(self._keyframes[0] - 1)
        for position, frame in enumerate(self._keyframes):
            after = self._keyframe(frame, (yield from self._follow(position)))
            yield from self._fill(before, after)
            yield after.patch
            before = after

    def _follow(self, position: int) -> Steps[History | None]:
        raise NotImplementedError

    def _fill(self, before: _Keyframe, after: _Keyframe, darts: bool = False) -> Steps[None]:
        """The frames between, by flow. Where that is in doubt, another keyframe halves them."""
        frames = range(before.frame + 1, after.frame)
        source = before.history or after.history
        if source is None or not frames:
            yield from (None for _ in frames)
            return
        middle = frames[len(frames) // 2]
        if before.anchor and after.anchor:
            ends = before.anchor, after.anchor
            patch, doubt = carry(*ends, self._window[middle].image, self._times[middle])
            is_short = ends[1].time - ends[0].time < _SHORT_SECONDS
            if doubt < (_DOUBT_IF_SHORT if is_short and not darts else _DOUBT):
                rest = {
                    x: carry(*ends, self._window[x].image, self._times[x])
                    for x in frames
                    if x != middle
                }
                # An object that darts about may be where it is expected only halfway.
                if all(doubt < _DOUBT_ELSEWHERE for _, doubt in rest.values()):
                    yield from (rest[x][0] if x in rest else patch for x in frames)
                    return
                darts = True
        history = yield from step(middle, source)
        is_there = (before.anchor and after.anchor) or history.is_continuous
        between = self._keyframe(middle, history if is_there else None)
        yield from self._fill(before, between, darts)
        yield between.patch
        yield from self._fill(between, after, darts)

    def _keyframe(self, frame: int, history: History | None) -> _Keyframe:
        if history is None or not history.latest.box.any():
            return _Keyframe(frame)
        image, segment = self._window[frame].image, history.latest
        anchor = Anchor(image, self._times[frame], segment.logits, segment.box)
        return _Keyframe(frame, history, anchor)


def step(frame: int, history: History) -> Steps[History]:
    return history.then((yield Step(frame, history)))


def next_patches(window: FrameWindow, masklets: Sequence[Steps[None]]) -> list[Any]:
    """Runs each masklet up to its next mask. Their steps into one frame go in one batch."""
    asked: list[Step | Patch | None] = [next(each) for each in masklets]
    while steps := {row: each for row, each in enumerate(asked) if isinstance(each, Step)}:
        # The latest first, as objects halve the time before a keyframe each in its own way.
        frame = max(each.frame for each in steps.values())
        rows = [row for row, each in steps.items() if each.frame == frame]
        found = window.model.propagate(window[frame], [steps[row].history for row in rows])
        for row, segment in zip(rows, found, strict=True):
            asked[row] = masklets[row].send(segment)
    return asked
