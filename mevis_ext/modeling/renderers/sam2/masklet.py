"""One track's masks. SAM 2 leads, and the track's boxes bring it back when it strays."""

import math
from bisect import bisect_left
from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch

from mevis_ext.modeling.encoders.sam2 import Frame, History, Prompt, Sam2, Segment
from mevis_ext.modeling.renderers.sam2.flow import Anchor, Patch, carry
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.boxes import iou, is_cut_off

# An object is tried on this many keyframes from its track's first, and followed both ways from
# the clearest. It may come into view up to _LEAD keyframes before its track does.
_TRIAL_FRAMES = 8
_LEAD = 8
# A mask whose box overlaps a sure track's less than this may have strayed. The track then
# prompts afresh, at most once in so many seconds, and a clearly better mask takes over.
_SURE = 0.5
_STRAY_IOU = 0.7
_RETRY_SECONDS = 0.15
_CLEARLY_BETTER = 0.15
# Where the masks that flow carries from two keyframes differ by more than this share, SAM 2 looks
# halfway. Over a short time it takes more, as much of the difference is then SAM 2's own flicker.
_DOUBT = 0.2
_SHORT_SECONDS = 0.13
_DOUBT_IF_SHORT = 0.45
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


class Masklet:
    """Positions count its keyframes: those of the clip, and a few of its own."""

    def __init__(self, window: FrameWindow, track: Tracks) -> None:
        self._window, self._track, self._times = window, track, window.clip.times
        self._boxes = track.boxes[0].float().numpy()
        self._presence = track.presence[0].float().numpy().copy()
        self._cuts = torch.zeros(0) if track.cuts is None else track.cuts
        self._points: dict[int, torch.Tensor] = {}
        for frame, points in enumerate(track.points[0].float() if track.has("points") else ()):
            if (given := points[:, 2] != 0).any():
                self._points[frame] = torch.cat([points[given, :2], points[given, 2:] > 0], dim=1)
                self._presence[frame] = 1
        shared = set(window.keyframes)
        present = np.flatnonzero(self._presence[: len(self._times)])
        runs = np.split(present, np.flatnonzero(np.diff(present) > 1) + 1)
        brief = {int(run[len(run) // 2]) for run in runs if len(run) and shared.isdisjoint(run)}
        self._keyframes = sorted(shared | brief | self._points.keys())
        self._history: History | None = None
        self._early: dict[int, History] = {}
        self._due = self._next_presence(0)
        self._start = -1
        self._retried_at = -math.inf

    def patches(self) -> Steps[None]:
        """Each frame's mask in turn, or None where there is no object."""
        before = _Keyframe(-1)
        for position, frame in enumerate(self._keyframes):
            after = self._keyframe(frame, (yield from self._follow(position)))
            yield from self._fill(before, after)
            yield after.patch
            before = after

    def _follow(self, position: int) -> Steps[History | None]:
        frame = self._keyframes[position]
        since = self._keyframes[position - 1] + 1
        if self._history and position > self._start and self._cuts[since : frame + 1].any():
            self._history, self._due = None, self._next_presence(position)
        if self._due is not None and self._due - position <= _LEAD:
            yield from self._begin(self._due, position)
        if self._history is None or position <= self._start:
            return self._early.pop(position, None)
        if frame in self._points:
            self._history = self._prompt(frame)
            return self._history
        self._history = self._corrected(frame, (yield from _step(frame, self._history)))
        if self._is_gone(frame, self._history):
            # Searching on would cost time, and find look-alikes.
            self._history, self._due = None, self._next_presence(position + 1)
        return self._history

    def _fill(self, before: _Keyframe, after: _Keyframe) -> Steps[None]:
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
            if doubt < (_DOUBT_IF_SHORT if is_short else _DOUBT):
                for frame in frames:
                    image, time = self._window[frame].image, self._times[frame]
                    yield patch if frame == middle else carry(*ends, image, time)[0]
                return
        history = yield from _step(middle, source)
        is_there = (before.anchor and after.anchor) or history.is_continuous
        between = self._keyframe(middle, history if is_there else None)
        yield from self._fill(before, between)
        yield between.patch
        yield from self._fill(between, after)

    def _keyframe(self, frame: int, history: History | None) -> _Keyframe:
        if history is None or not history.latest.box.any():
            return _Keyframe(frame)
        image, segment = self._window[frame].image, history.latest
        anchor = Anchor(image, self._times[frame], segment.logits, segment.box)
        return _Keyframe(frame, history, anchor)

    def _next_presence(self, earliest: int) -> int | None:
        present = np.flatnonzero(self._presence[self._keyframes[earliest:]])
        return earliest + int(present[0]) if len(present) else None

    def _begin(self, first: int, earliest: int) -> Steps[None]:
        """Prompts soon after `first`, and draws backwards to where the object came into view."""
        soon = np.array(self._keyframes[first : first + _TRIAL_FRAMES])
        frames = soon[self._presence[soon] >= self._presence[soon].max() / 2].tolist()
        frames = [frame for frame in frames if frame in self._points][:1] or frames
        trials = ((frame, self._prompt(frame)) for frame in frames)
        frame, history = max(trials, key=lambda trial: self._quality(*trial))
        self._start, self._history, self._due = self._keyframes.index(frame), history, None
        self._early = {self._start: history}
        for position in range(self._start - 1, earliest - 1, -1):
            history = yield from _step(self._keyframes[position], history)
            if self._is_gone(self._keyframes[position], history):
                break
            self._early[position] = history

    def _prompt(self, frame: int) -> History:
        prompt, track = Prompt.of_box(self._boxes[frame]), self._track
        if frame in self._points:
            prompt = Prompt(self._points[frame])
        elif track.masks and (mask := track.masks.get(frame, track.ids.tolist())[0] > 0).any():
            prompt = Prompt(mask=mask)
        return History(self._window.model.prompt(self._window[frame], prompt))

    def _agreement(self, frame: int, history: History) -> float:
        return float(iou(history.latest.box, self._boxes[frame]))

    def _quality(self, frame: int, history: History) -> float:
        """How surely a mask holds the whole object and nothing else."""
        wholeness = 0.9 if is_cut_off(self._boxes[frame]) else 1.0
        fit = self._agreement(frame, history) ** 0.5
        return float(self._presence[frame]) * history.latest.stability * fit * wholeness

    def _is_gone(self, frame: int, history: History) -> bool:
        return bool(self._presence[frame] == 0) and not history.is_continuous

    def _corrected(self, frame: int, history: History) -> History:
        is_astray = self._presence[frame] >= _SURE and self._agreement(frame, history) < _STRAY_IOU
        if not is_astray or self._times[frame] - self._retried_at < _RETRY_SECONDS:
            return history
        self._retried_at, fresh = self._times[frame], self._prompt(frame)
        gain = self._quality(frame, fresh) - self._quality(frame, history)
        return fresh if gain > _CLEARLY_BETTER else history


def _step(frame: int, history: History) -> Steps[History]:
    return history.then((yield Step(frame, history)))
