"""One track's masks. SAM 2 propagates them, and is prompted again where it drifts off the track."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence

import numpy as np
import torch

from mevis_ext.modeling.encoders.sam2 import Prompt
from mevis_ext.modeling.propagation.competition import SAME_IOU, without_rivals
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.propagation.trail import Propagation, Trail, WindowOf, advance, look_for
from mevis_ext.modeling.renderers.sam2.keyframes import KeyframedMasks
from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import hull, iou, is_cut_off
from mevis_ext.structures.patch import Patch

_LEAD_SECONDS = 3.5  # An object may come into view so long before its track does.
_PATIENCE_SECONDS = 0.7  # For so long it is looked for, where its track does not have it either.
# A mask whose box overlaps a sure track's less than this may have drifted. The track then
# prompts afresh, at most once in so many seconds, and a clearly better mask takes over.
_SURE = 0.5
_STRAY_IOU = 0.7
_RETRY_SECONDS = 0.15
_CLEARLY_BETTER = 0.15


def frames_in_view(tracks: Tracks, row: int, length: int) -> np.ndarray:
    """Those of a clip's frames in which a track is present, or has a point."""
    frames = np.union1d(tracks.frames_of(row).numpy(), list(_points(tracks, row))).astype(int)
    return frames[frames < length]


def first_frame(keyframes: Sequence[int], times: Sequence[float], present: int) -> int:
    """The keyframe with which the masklet of a track begins, if that is first `present` there."""
    earliest = bisect_left(keyframes, times[present] - _LEAD_SECONDS, key=times.__getitem__)
    return keyframes[max(earliest - 1, 0)]


class Masklet(KeyframedMasks):
    """
    Attributes:
        keyframes: The clip's from `first_frame` on, and a few of its own. Positions count these.
        last_frame: Once it is known, the frame after which it has no more masks.
    """

    def __init__(
        self,
        footage: Footage,
        keyframes: list[int],
        optional: Container[int],
        trials: int,
        track: Tracks,
        rivals: Mapping[int, np.ndarray],
        look_alikes: Mapping[int, np.ndarray],
        crowded: Container[int],
    ) -> None:
        """
        Args:
            optional: The keyframes that an object can do without while it keeps its shape.
            trials: It is tried on so many keyframes, and followed both ways from the clearest.
            track: One, which is in view at some time.
            rivals, look_alikes: As `Rivals` gives them.
            crowded: The frames in which objects share their windows.
        """
        super().__init__(footage)
        self._track, self._points, self._optional = track, _points(track, 0), optional
        self._rivals, self._look_alikes, self._crowded = rivals, look_alikes, crowded
        self._trials = trials
        self._masked = set(track.masks.frames(int(track.ids[0])) if track.masks else ())
        self._present = present = frames_in_view(track, 0, len(self._times))
        presence = track.at("presence", 0, present).float()
        self._boxes = track.at("boxes", 0, present).double().numpy()
        self._presence = defaultdict(float, zip(present.tolist(), presence.tolist(), strict=True))
        self._presence.update(dict.fromkeys(self._points, 1.0))
        runs = np.split(present, np.flatnonzero(np.diff(present) > 1) + 1)
        brief = (
            x for x in runs if bisect_left(keyframes, x[0]) == bisect_left(keyframes, x[-1] + 1)
        )
        first = first_frame(keyframes, self._times, present[0])
        self.keyframes = keyframes[bisect_left(keyframes, first) :]
        for frame in {*(int(run[len(run) // 2]) for run in brief), *self._points}:
            position = bisect_left(self.keyframes, frame)
            if self.keyframes[position : position + 1] != [frame]:
                self.keyframes.insert(position, frame)
        self._trail: Trail | None = None
        self._early: dict[int, Trail] = {}
        self._due = self._next_presence(0)
        self._start = -1
        self._retried_at = -math.inf
        self.last_frame: int | None = None

    def _at(self, position: int, frame: int) -> Propagation[Trail | None]:
        if self._trail and position > self._start and self._is_cut(position - 1, position):
            self._trail, self._due = None, self._next_presence(position)
        if self._due is not None and self._apart(self.keyframes[self._due], frame) <= _LEAD_SECONDS:
            yield from self._begin(self._due, position)
        if self._trail is None and self._due is None:
            self.last_frame = frame
        if self._trail is None or position <= self._start:
            return self._early.pop(position, None)
        self._trail = yield from self._corrected_step(self._trail, frame)
        if self._is_gone(frame, self._trail):
            # Searching on would cost time, and find look-alikes.
            self._trail, self._due = None, self._next_presence(position + 1)
        return self._trail

    def _can_skip(self, position: int, frame: int) -> bool:
        is_prompted = position <= self._start or frame in self._points or frame in self._masked
        return frame in self._optional and self._due is None and not is_prompted

    def _next_presence(self, earliest: int) -> int | None:
        for position in range(earliest, bisect_left(self.keyframes, self._present[-1] + 1)):
            if self._presence[self.keyframes[position]]:
                return position
        return None

    def _begin(self, first: int, earliest: int) -> Propagation[None]:
        """Prompts soon after `first`, and draws backwards to where the object came into view."""
        soon = {first: self._presence[self.keyframes[first]]}
        for position in range(first + 1, min(first + self._trials, len(self.keyframes))):
            if self._is_cut(position - 1, position) or not self._presence[self.keyframes[position]]:
                break
            soon[position] = self._presence[self.keyframes[position]]
        positions = [each for each in soon if soon[each] >= max(soon.values()) / 2]
        for known in (self._points, self._masked):
            positions = [each for each in positions if self.keyframes[each] in known][
                :1
            ] or positions
        trials = {each: self._prompt(self.keyframes[each]) for each in positions}
        self._start = max(trials, key=lambda each: self._quality(trials[each]))
        self._trail = trail = trials[self._start]
        self._early, self._due = {self._start: trail}, None
        for position in range(self._start - 1, earliest - 1, -1):
            if self._is_cut(position, position + 1):
                break
            self._early[position] = trail = yield from self._step(trail, self.keyframes[position])
            if self._is_gone(self.keyframes[position], trail):
                break

    def _step(self, trail: Trail, frame: int) -> Propagation[Trail]:
        box = self._box(frame) if self._presence[frame] >= _SURE else None
        around = trail.reach(self._footage, frame)
        if box is not None:
            agrees = self._presence[trail.frame] and self._agreement(trail) >= SAME_IOU
            around = box if agrees and not trail.is_lost else hull(np.stack([box, around]))
        segment = yield from look_for(self._footage, trail, frame, around, self._window_of(frame))
        if any(
            iou(segment.patch.box, each) >= SAME_IOU for each in self._look_alikes.get(frame, ())
        ):
            return trail.lost()
        segment = without_rivals(segment, self._rivals.get(frame, ()))
        return advance(self._footage, trail, frame, segment, box)

    def _corrected_step(self, trail: Trail, frame: int) -> Propagation[Trail]:
        if frame in self._points or frame in self._masked:
            return self._prompt(frame)
        trail = yield from self._step(trail, frame)
        if self._presence[frame] < _SURE or self._times[frame] - self._retried_at < _RETRY_SECONDS:
            return trail
        if not trail.is_lost and self._agreement(trail) >= _STRAY_IOU:
            return trail
        self._retried_at, fresh = self._times[frame], self._prompt(frame)
        return fresh if self._quality(fresh) - self._quality(trail) > _CLEARLY_BETTER else trail

    def _prompt(self, frame: int) -> Trail:
        sam, track, box = self._footage.sam, self._track, self._box(frame)
        if frame in self._points:
            return Trail.start(
                sam.prompt(self._footage.view(frame), Prompt(self._points[frame])), frame
            )
        draft = None
        if track.masks and frame in self._masked:
            draft = Patch(track.masks.get(frame, track.ids.tolist())[0].numpy())
            draft, box = (draft, draft.box) if draft.area else (None, box)
        view = self._footage.view(frame, self._window_of(frame)(box))
        segment = sam.prompt(view, Prompt.of_box(box, draft))
        if draft and segment.patch.iou(draft) < SAME_IOU:  # It is no finer, but another mask.
            segment = sam.prompt(view, Prompt(mask=draft))
        segment = without_rivals(segment.without_specks(), self._rivals.get(frame, ()))
        return Trail.start(segment, frame)

    def _window_of(self, frame: int) -> WindowOf:
        return self._footage.tile if frame in self._crowded else self._footage.window

    def _box(self, frame: int) -> np.ndarray:
        """Args: frame: one in which it is present."""
        return self._boxes[self._present.searchsorted(frame)]

    def _agreement(self, trail: Trail) -> float:
        return float(iou(trail.patch.box, self._box(trail.frame)))

    def _quality(self, trail: Trail) -> float:
        """How surely a mask holds the whole object and nothing else."""
        if trail.is_lost:
            return 0.0
        wholeness = 0.9 if is_cut_off(self._box(trail.frame)) else 1.0
        fit = self._agreement(trail) ** 0.5
        return self._presence[trail.frame] * trail.patch.stability * fit * wholeness

    def _is_gone(self, frame: int, trail: Trail) -> bool:
        is_overdue = trail.is_lost and self._apart(frame, trail.frame) >= _PATIENCE_SECONDS
        return self._presence[frame] == 0 and is_overdue

    def _apart(self, frame: int, other: int) -> float:
        return abs(self._times[frame] - self._times[other])

    def _is_cut(self, position: int, other: int) -> bool:
        return self._footage.is_surely_cut(self.keyframes[position], self.keyframes[other])


def _points(tracks: Tracks, row: int) -> dict[int, torch.Tensor]:
    """By frame, [K, 3] as a `Prompt` takes them."""
    found = {}
    for frame in tracks.frames_of(row, "points").tolist() if tracks.has("points") else ():
        points = tracks.at("points", row, frame).float()
        if (given := points[:, 2] != 0).any():
            found[frame] = torch.cat([points[given, :2], points[given, 2:] > 0], dim=1)
    return found
