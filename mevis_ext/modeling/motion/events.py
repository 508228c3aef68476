"""When an object moves, stops and turns, by geometry.

The same definitions label simulated paths, which are exact, and read real tracks, which are not.
The motion model learns the way from the second kind to the first.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.special import expit

from mevis_ext.language.actions import EVENTS, Action
from mevis_ext.modeling.motion.trajectory import SIZE_LIMITS, Trajectory

STEPS = 40  # A track has at least so many.
_SIDES = [EVENTS.index(Action.TURNS_LEFT), EVENTS.index(Action.TURNS_RIGHT)]
_LONGEST_STEP = 0.33  # Seconds.
_MAX_STEPS = 2000
_FORESHORTENING = 1.8  # Of the ground, as a camera on a pole or in a hand sees it.


@dataclass(frozen=True, eq=False)
class Kinematics:
    """One object at S even steps of `seconds` each. Lengths are in its own size.

    Attributes:
        image: [S, 2], its path against the background, as the picture shows it.
        ground: [S, 2], its path as seen from above, with y towards the viewer.
        nearness: [S], the log of its apparent size.
        lift: [S], its height in a jump.
    """

    seconds: float
    image: np.ndarray
    ground: np.ndarray
    nearness: np.ndarray
    lift: np.ndarray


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
        """The degrees to its own left between the first and the last quarter of its way."""
        boxes = smooth(self.boxes, 1)
        sizes = np.sqrt((boxes[:, 2:] - boxes[:, :2]).clip(min=1e-3).prod(1))
        moves = np.gradient(smooth(self.foot, 1), axis=0) * sizes[:, None] * [1, _FORESHORTENING]
        way = np.linalg.norm(moves, axis=1).cumsum()
        marks = [
            np.interp(way[-1] * np.array([0, 0.25, 0.75, 1]), way, x) for x in moves.cumsum(0).T
        ]
        (x0, _, x1), (y0, _, y1) = np.diff(marks)
        # A heading means little until it has gone some way.
        reach = ramp(np.ptp(self.path, axis=0).max(), 0.2, 0.8)
        return float(np.degrees(np.arctan2(y0 * x1 - x0 * y1, x0 * x1 + y0 * y1)) * reach)

    def kinematics(self) -> Kinematics:
        """A guess, with jitter smoothed away and perspective roughly undone."""
        width = np.clip(0.25 / self.seconds, 1, 4)
        heights = smooth(self.path[:, 1], width / 3)
        return Kinematics(
            self.seconds,
            smooth(self.path, width),
            smooth(self.foot, width) * [1, _FORESHORTENING],
            smooth(self.growth.mean(1), 2 * width),
            (smooth(heights, 3 * width) - heights).clip(min=0),
        )

    def _resample(self, values: np.ndarray) -> np.ndarray:
        if values.ndim == 1:
            return np.interp(self._at, self._clock, values)
        return np.stack([self._resample(column) for column in values.T], axis=1)


def geometric_events(steps: Steps) -> tuple[np.ndarray, np.ndarray]:
    """Returns: as `MotionModel.events` does."""
    now = events_of(steps.kinematics()).clip(0.001, 0.98)
    ever = now.max(0)
    # Jitter upsets a step's heading, but not a stretch's.
    ever[_SIDES] = expit((steps.bend * np.array([1, -1]) - 35) / 15)
    return now, ever


def events_of(motion: Kinematics) -> np.ndarray:
    """Returns: [S, len(EVENTS)], from 0 to 1, how plainly each event is under way at each step."""
    moves, seen = np.gradient(motion.ground, axis=0), np.gradient(motion.image, axis=0)
    growth = np.gradient(motion.nearness)
    travel = np.linalg.norm(moves, axis=1)
    distance = travel + np.abs(np.gradient(motion.lift)) + np.abs(growth)
    top = np.quantile(distance, 0.9)
    is_moving = distance > max(0.06 * motion.seconds, 0.12 * top)
    moving = ramp(run_totals(is_moving, distance), 0.1, 0.35)
    pause = np.clip(0.1 * motion.seconds * len(moving), 0.25, 1)
    waiting = ramp(run_totals(moving < 0.5, motion.seconds), 0.5 * pause, pause)
    found = {
        Action.MOVES: moving,
        Action.WAITS: waiting,
        Action.STOPS: waiting * _shortly_before(moving),
        Action.STARTS: moving * _shortly_before(waiting),
        Action.JUMPS: ramp(smooth(motion.lift, 1), 0.08, 0.2),
    }
    for sign, (across, along, depth, pace) in (
        (1, (Action.RIGHT, Action.DOWN, Action.NEARER, Action.SPEEDS_UP)),
        (-1, (Action.LEFT, Action.UP, Action.AWAY, Action.SLOWS_DOWN)),
    ):
        for action, step in zip((across, along), sign * seen.T, strict=True):
            goes = is_moving & (step > 0.45 * np.linalg.norm(seen, axis=1))
            found[action] = ramp(run_totals(goes, step), 0.1, 0.4)
        found[depth] = ramp(run_totals(is_moving & (sign * growth > 0), sign * growth), 0.05, 0.2)
        gain = sign * np.gradient(np.log(smooth(travel, 1) + 0.3 * top + 1e-6))
        found[pace] = ramp(run_totals(gain > 0.02, gain), 0.3, 0.6) * moving.max()
    found |= _turns(moves, (moving > 0.5) & (travel > 0.12 * top))
    return np.stack([found[each] for each in EVENTS], axis=1)


def _turns(moves: np.ndarray, has_heading: np.ndarray) -> dict[Action, np.ndarray]:
    degrees = np.zeros(len(moves))  # To its own left.
    steps = np.flatnonzero(has_heading)
    headings = np.unwrap(np.arctan2(-moves[steps, 1], moves[steps, 0]))
    degrees[steps[1:]] = np.degrees(np.diff(headings))
    reverses = np.abs(degrees) > 140  # On the spot, to neither side.
    degrees[reverses] = 0
    left, right = (
        run_totals(each > -0.5, each) * (smooth(each, 1) > 1) for each in (degrees, -degrees)
    )
    either = np.maximum(left, right)
    return {
        Action.TURNS_LEFT: ramp(left, 25, 50),
        Action.TURNS_RIGHT: ramp(right, 25, 50),
        Action.TURNS_BACK: np.maximum(ramp(either, 120, 155), smooth(1.0 * reverses, 1) > 0.1),
        Action.CIRCLES: ramp(either, 220, 300),
    }


def run_totals(holds: np.ndarray, amounts: np.ndarray | float) -> np.ndarray:
    """At each step where something holds, the sum of the amounts over its unbroken run."""
    runs = (~holds).cumsum()
    return np.bincount(runs, amounts * holds)[runs] * holds


def ramp(values: np.ndarray | float, low: float, high: float) -> np.ndarray:
    """0 up to `low`, and 1 from `high` on."""
    return np.clip((values - low) / (high - low), 0.0, 1.0)


def smooth(values: np.ndarray, width: float) -> np.ndarray:
    """Along the first axis, by a Gaussian of `width` steps."""
    size = (1, 2 * int(3 * width) + 3)
    columns = np.ascontiguousarray(values, np.float64).reshape(len(values), -1)
    blurred = cv2.GaussianBlur(columns, size, 0, sigmaY=width, borderType=cv2.BORDER_REPLICATE)
    return blurred.reshape(values.shape)


def _shortly_before(values: np.ndarray, steps: int = 4) -> np.ndarray:
    padded = np.concatenate([np.zeros(steps), values[:-1]])
    return np.lib.stride_tricks.sliding_window_view(padded, steps).max(1)
