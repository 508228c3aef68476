"""One track's masks. SAM 2 leads, and the track's boxes bring it back when it strays."""

import math
from bisect import bisect_left
from collections import defaultdict

import numpy as np
import torch

from mevis_ext.modeling.encoders.sam2 import History, Prompt
from mevis_ext.modeling.renderers.sam2.propagation import FrameWindow, Propagation, Steps, step
from mevis_ext.structures import Tracks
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


def frames_in_view(tracks: Tracks, row: int, length: int) -> np.ndarray:
    """Those of a clip's frames in which a track is present, or has a point."""
    frames = np.union1d(tracks.frames_of(row).numpy(), list(_points(tracks, row))).astype(int)
    return frames[frames < length]


def first_frame(window: FrameWindow, present: int) -> int:
    """The keyframe with which the masklet of a track begins, if that is first `present` there."""
    return window.keyframes[max(bisect_left(window.keyframes, present) - _LEAD - 1, 0)]


class Masklet(Propagation):
    """Positions count its keyframes: the clip's from `first_frame` on, and a few of its own.

    Attributes:
        last_frame: Once it is known, the frame after which it has no more masks.
    """

    def __init__(self, window: FrameWindow, track: Tracks) -> None:
        """Args: track: one, which is in view at some time."""
        super().__init__(window)
        self._track, self._points = track, _points(track, 0)
        self._cuts = torch.zeros(0) if track.cuts is None else track.cuts
        self._present = present = frames_in_view(track, 0, len(self._times))
        presence = track.at("presence", 0, present).float()
        self._boxes = track.at("boxes", 0, present).float().numpy()
        self._presence = defaultdict(float, zip(present.tolist(), presence.tolist(), strict=True))
        self._presence.update(dict.fromkeys(self._points, 1.0))
        shared = window.keyframes
        runs = np.split(present, np.flatnonzero(np.diff(present) > 1) + 1)
        brief = (x for x in runs if bisect_left(shared, x[0]) == bisect_left(shared, x[-1] + 1))
        own = {*(int(run[len(run) // 2]) for run in brief), *self._points}
        self._keyframes = shared[bisect_left(shared, first_frame(window, present[0])) :]
        for frame in own:
            position = bisect_left(self._keyframes, frame)
            if self._keyframes[position : position + 1] != [frame]:
                self._keyframes.insert(position, frame)
        self._history: History | None = None
        self._early: dict[int, History] = {}
        self._due = self._next_presence(0)
        self._start = -1
        self._retried_at = -math.inf
        self.last_frame: int | None = None

    def _follow(self, position: int) -> Steps[History | None]:
        frame = self._keyframes[position]
        since = self._keyframes[position - 1] + 1
        if self._history and position > self._start and self._cuts[since : frame + 1].any():
            self._history, self._due = None, self._next_presence(position)
        if self._due is not None and self._due - position <= _LEAD:
            yield from self._begin(self._due, position)
        if self._history is None and self._due is None:
            self.last_frame = frame
        if self._history is None or position <= self._start:
            return self._early.pop(position, None)
        if frame in self._points:
            self._history = self._prompt(frame)
            return self._history
        self._history = self._corrected(frame, (yield from step(frame, self._history)))
        if self._is_gone(frame, self._history):
            # Searching on would cost time, and find look-alikes.
            self._history, self._due = None, self._next_presence(position + 1)
        return self._history

    def _next_presence(self, earliest: int) -> int | None:
        for position in range(earliest, bisect_left(self._keyframes, self._present[-1] + 1)):
            if self._presence[self._keyframes[position]]:
                return position
        return None

    def _begin(self, first: int, earliest: int) -> Steps[None]:
        """Prompts soon after `first`, and draws backwards to where the object came into view."""
        soon = {x: self._presence[x] for x in self._keyframes[first : first + _TRIAL_FRAMES]}
        frames = [frame for frame in soon if soon[frame] >= max(soon.values()) / 2]
        frames = [frame for frame in frames if frame in self._points][:1] or frames
        trials = ((frame, self._prompt(frame)) for frame in frames)
        frame, history = max(trials, key=lambda trial: self._quality(*trial))
        self._start, self._history, self._due = self._keyframes.index(frame), history, None
        self._early = {self._start: history}
        for position in range(self._start - 1, earliest - 1, -1):
            history = yield from step(self._keyframes[position], history)
            if self._is_gone(self._keyframes[position], history):
                break
            self._early[position] = history

    def _prompt(self, frame: int) -> History:
        prompt, track = Prompt.of_box(self._box(frame)), self._track
        if frame in self._points:
            prompt = Prompt(self._points[frame])
        elif track.masks and (mask := track.masks.get(frame, track.ids.tolist())[0] > 0).any():
            prompt = Prompt(mask=mask)
        return History(self._window.model.prompt(self._window[frame], prompt))

    def _box(self, frame: int) -> np.ndarray:
        """Args: frame: one in which it is present."""
        return self._boxes[self._present.searchsorted(frame)]

    def _agreement(self, frame: int, history: History) -> float:
        return float(iou(history.latest.box, self._box(frame)))

    def _quality(self, frame: int, history: History) -> float:
        """How surely a mask holds the whole object and nothing else."""
        wholeness = 0.9 if is_cut_off(self._box(frame)) else 1.0
        fit = self._agreement(frame, history) ** 0.5
        return self._presence[frame] * history.latest.stability * fit * wholeness

    def _is_gone(self, frame: int, history: History) -> bool:
        return self._presence[frame] == 0 and not history.is_continuous

    def _corrected(self, frame: int, history: History) -> History:
        is_astray = self._presence[frame] >= _SURE and self._agreement(frame, history) < _STRAY_IOU
        if not is_astray or self._times[frame] - self._retried_at < _RETRY_SECONDS:
            return history
        self._retried_at, fresh = self._times[frame], self._prompt(frame)
        gain = self._quality(frame, fresh) - self._quality(frame, history)
        return fresh if gain > _CLEARLY_BETTER else history


def _points(tracks: Tracks, row: int) -> dict[int, torch.Tensor]:
    """By frame, [K, 3] as a `Prompt` takes them."""
    found = {}
    for frame in tracks.frames_of(row, "points").tolist() if tracks.has("points") else ():
        points = tracks.at("points", row, frame).float()
        if (given := points[:, 2] != 0).any():
            found[frame] = torch.cat([points[given, :2], points[given, 2:] > 0], dim=1)
    return found
