"""One track's masks. SAM 2 leads, and the track's boxes bring it back when it strays."""

import math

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


class Masklet(Propagation):
    """Positions count its keyframes: those of the clip, and a few of its own."""

    def __init__(self, window: FrameWindow, track: Tracks) -> None:
        super().__init__(window)
        self._track = track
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
        self._history = self._corrected(frame, (yield from step(frame, self._history)))
        if self._is_gone(frame, self._history):
            # Searching on would cost time, and find look-alikes.
            self._history, self._due = None, self._next_presence(position + 1)
        return self._history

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
            history = yield from step(self._keyframes[position], history)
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
