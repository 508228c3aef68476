"""A trajectory at even steps of time, as the motion model reads it."""

from functools import cached_property

import cv2
import numpy as np

from mevis_ext.modeling.motion.trajectory import SIZE_LIMITS, Trajectory

STEPS = 40  # A track has at least so many.
_LONGEST_STEP = 0.33  # Seconds.
_MAX_STEPS = 2000
_END = 0.25  # Of a way. Its headings there are compared.
_FORESHORTENING = 1.8  # Of the ground, as a camera on a pole or in a hand sees it.


class Steps:
    """A trajectory at S even steps of the time for which it is in view."""

    def __init__(self, trajectory: Trajectory) -> None:
        self.trajectory = trajectory
        elapsed = np.diff(trajectory.times) / np.diff(trajectory.frames)
        self._clock = np.concatenate([[0], elapsed.cumsum()])
        count = int(np.clip(self._clock[-1] / _LONGEST_STEP, STEPS, _MAX_STEPS))
        self._at = np.linspace(0, self._clock[-1], count)
        self.seconds = max(float(self._at[1]), 1e-3)
        self.times, self.boxes, self.path, self.growth = map(
            self._resample,
            (trajectory.times, trajectory.boxes, trajectory.path, trajectory.growth),
        )

    @cached_property
    def foot(self) -> np.ndarray:
        """[S, 2], the path of the box's lower edge, in the size that it has at each step."""
        sides = (self.boxes[:, 2:] - self.boxes[:, :2]).clip(min=1e-3)
        moves = np.gradient(self.path, axis=0)
        unit = np.clip(self.trajectory.size, *SIZE_LIMITS)
        moves[:, 1] += np.gradient(self.growth[:, 1]) * sides[:, 1] / unit / 2
        scale = self.growth.mean(1)
        return (moves * np.exp(np.median(scale) - scale).clip(0.2, 5)[:, None]).cumsum(0)

    @cached_property
    def bend(self) -> float:
        """The degrees to its own left between the two ends of its way."""
        boxes = smooth(self.boxes, 1)
        sizes = np.sqrt((boxes[:, 2:] - boxes[:, :2]).clip(min=1e-3).prod(1))
        moves = np.gradient(smooth(self.foot, 1), axis=0) * sizes[:, None] * [1, _FORESHORTENING]
        way = np.linalg.norm(moves, axis=1).cumsum()
        marks = [
            np.interp(way[-1] * np.array([0, _END, 1 - _END, 1]), way, x) for x in moves.cumsum(0).T
        ]
        (x0, _, x1), (y0, _, y1) = np.diff(marks)
        # A heading means little until it has gone about its own size.
        reach = min(np.ptp(self.path, axis=0).max(), 1)
        return float(np.degrees(np.arctan2(y0 * x1 - x0 * y1, x0 * x1 + y0 * y1)) * reach)

    def _resample(self, values: np.ndarray) -> np.ndarray:
        if values.ndim == 1:
            return np.interp(self._at, self._clock, values)
        return np.stack([self._resample(column) for column in values.T], axis=1)


def smooth(values: np.ndarray, width: float) -> np.ndarray:
    """Along the first axis, by a Gaussian of `width` steps."""
    columns = np.ascontiguousarray(values, np.float64).reshape(len(values), -1)
    blurred = cv2.GaussianBlur(columns, (1, 0), 0, sigmaY=width, borderType=cv2.BORDER_REPLICATE)
    return blurred.reshape(values.shape)
