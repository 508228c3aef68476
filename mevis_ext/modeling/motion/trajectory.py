"""Where one track is and how it moves, in the terms that sentences use."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mevis_ext.modeling.motion.compensation import accumulate, warp, zoom
from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import EDGE, centres

# Motion is counted in the object's own size, so that near and far objects compare. The limits,
# in frame heights, keep a speck's jitter small and a close-up's steps large.
SIZE_LIMITS = (0.06, 0.35)


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A track over the F frames in which it is present.

    Attributes:
        frames, times, presence: [F].
        boxes: [F, 4], as in `Tracks`.
        aspect: The frame's width over its height.
        path: [F, 2], how far it has gone against the background, in its own sizes.
        growth: [F, 2], the log of how its width and height have grown against the background.
        soundness: The share of its steps in which the camera's motion is known.
    """

    frames: np.ndarray
    times: np.ndarray
    presence: np.ndarray
    boxes: np.ndarray
    aspect: float
    path: np.ndarray
    growth: np.ndarray
    soundness: float = 0.0

    def mirrored(self) -> "Trajectory":
        boxes = self.boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
        return replace(self, boxes=boxes, path=self.path * [-1, 1])

    def shared_frames(self, other: "Trajectory") -> tuple[np.ndarray, np.ndarray]:
        """Where the frames that both are present in stand among its own, and among the other's."""
        _, at, there = np.intersect1d(self.frames, other.frames, return_indices=True)
        return at, there

    @property
    def duration(self) -> float:
        return float(self.times[-1] - self.times[0])

    @cached_property
    def centres(self) -> np.ndarray:
        """[F, 2], as shares of the frame."""
        return centres(self.boxes)

    @cached_property
    def size(self) -> float:
        """The root of its usual area, in frame heights."""
        return float(np.median(_sizes(self.boxes, self.aspect)))

    def speeds(self) -> np.ndarray:
        """In sizes a second, over each step of a second, within which jitter does not add up.

        Occlusion moves one edge of a box, so only what opposite edges or both sides share counts.
        """
        lag = min(1, self.duration)
        if lag <= 0:
            return np.zeros(1)
        starts = self.times[self.times <= self.times[-1] - lag + 1e-6]
        steps = [
            np.interp(starts + lag, self.times, v) - np.interp(starts, self.times, v)
            for v in (*self.path.T, *self.growth.T)
        ]
        moves, growth = np.abs(np.split(np.array(steps), 2))
        sides = np.median(self.boxes[:, 2:] - self.boxes[:, :2], 0) * [self.aspect, 1]
        shifts = moves - growth * sides[:, None] / np.clip(self.size, *SIZE_LIMITS) / 2
        looming = growth.min(0) * (steps[-1] * steps[-2] > 0)
        return np.linalg.norm([*shifts.clip(min=0), looming], axis=0) / lag


def trajectories_of(tracks: Tracks) -> list[Trajectory | None]:
    """One for each track; None for a track that is never present."""
    tracks = tracks.to("cpu")
    times, camera = tracks.times.double().numpy(), tracks.camera.double().numpy()
    aspect = tracks.image_size[1] / tracks.image_size[0]
    is_sound, cuts = (
        np.zeros(len(times), bool) if each is None else each.numpy()
        for each in (tracks.camera_is_sound, tracks.cuts)
    )
    view = View(times, camera, is_sound, cuts, aspect)

    def trajectory(row: int) -> Trajectory | None:
        frames = tracks.frames_of(row).numpy()
        own = (tracks.at(name, row, frames).double().numpy() for name in ("boxes", "presence"))
        return view.trajectory(frames, *own) if len(frames) else None

    return list(map(trajectory, range(len(tracks))))


@dataclass(frozen=True, eq=False)
class View:
    """What the tracks of a video share, as in `Tracks`."""

    times: np.ndarray
    camera: np.ndarray
    is_sound: np.ndarray
    cuts: np.ndarray
    aspect: float

    def trajectory(self, frames: np.ndarray, boxes: np.ndarray, presence: np.ndarray) -> Trajectory:
        """The arguments are as in `Trajectory`."""
        in_one_shot = np.diff(self._shots[frames]) == 0
        steps = _own_steps(boxes, frames, self.camera, self.aspect)
        path, growth = (np.vstack([[0, 0], (x * in_one_shot[:, None]).cumsum(0)]) for x in steps)
        soundness = self.is_sound[frames[1:]].sum() / max(len(frames) - 1, 1)
        own = self.times[frames], presence, boxes
        return Trajectory(frames, *own, self.aspect, path, growth, float(soundness))

    @cached_property
    def _shots(self) -> np.ndarray:
        return self.cuts.cumsum()


def _own_steps(
    boxes: np.ndarray, frames: np.ndarray, camera: np.ndarray, aspect: float
) -> tuple[np.ndarray, np.ndarray]:
    """How each box differs from the last one carried by the camera, in place and in size."""
    steps = camera[frames[1:]]
    for index in np.flatnonzero(np.diff(frames) > 1):
        steps[index] = accumulate(camera[frames[index] + 1 : frames[index + 1] + 1])[-1, :2]
    before, after = boxes[:-1].reshape(-1, 2, 2), boxes[1:].reshape(-1, 2, 2)
    middle = before.mean(1, keepdims=True)
    carried = warp(steps[:, None], middle) + (before - middle) * zoom(steps)[:, None, None]
    # An edge that the frame cuts off tells nothing, unless it cuts off both.
    is_free = ((before > EDGE) & (before < 1 - EDGE)) & ((after > EDGE) & (after < 1 - EDGE))
    weights = is_free + 1e-6
    moves = ((after - carried) * weights).sum(1) / weights.sum(1) * [aspect, 1]
    moves /= np.clip(np.median(_sizes(boxes, aspect)), *SIZE_LIMITS)
    sides = [np.diff(corners, axis=1)[:, 0].clip(min=1e-4) for corners in (after, carried)]
    return moves, np.log(sides[0] / sides[1]) * is_free.all(1)


def _sizes(boxes: np.ndarray, aspect: float) -> np.ndarray:
    return np.sqrt((boxes[:, 2:] - boxes[:, :2]).clip(min=1e-4).prod(1) * aspect)
