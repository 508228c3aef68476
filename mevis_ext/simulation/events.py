"""When an exact path moves, stops and turns: the truth that the motion model learns."""

from dataclasses import dataclass

import numpy as np

from mevis_ext.language.query import EVENTS, Trait
from mevis_ext.modeling.motion.steps import smooth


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


def events_of(motion: Kinematics) -> np.ndarray:
    """Returns: [S, len(EVENTS)], from 0 to 1, how plainly each event is under way at each step."""
    moves, seen = np.gradient(motion.ground, axis=0), np.gradient(motion.image, axis=0)
    growth = np.gradient(motion.nearness)
    travel = np.linalg.norm(moves, axis=1)
    distance = travel + np.abs(np.gradient(motion.lift)) + np.abs(growth)
    top = np.quantile(distance, 0.9)
    is_moving = distance > max(0.06 * motion.seconds, 0.12 * top)
    moving = _ramp(_run_totals(is_moving, distance), 0.1, 0.35)
    pause = np.clip(0.1 * motion.seconds * len(moving), 0.25, 1)
    waiting = _ramp(_run_totals(moving < 0.5, motion.seconds), 0.5 * pause, pause)
    found = {
        Trait.MOVES: moving,
        Trait.WAITS: waiting,
        Trait.STOPS: waiting * _shortly_before(moving),
        Trait.STARTS: moving * _shortly_before(waiting),
        Trait.JUMPS: _ramp(smooth(motion.lift, 1), 0.08, 0.2),
    }
    for sign, (across, along, depth, pace) in (
        (1, (Trait.RIGHT, Trait.DOWN, Trait.NEARER, Trait.SPEEDS_UP)),
        (-1, (Trait.LEFT, Trait.UP, Trait.AWAY, Trait.SLOWS_DOWN)),
    ):
        for action, step in zip((across, along), sign * seen.T, strict=True):
            goes = is_moving & (step > 0.45 * np.linalg.norm(seen, axis=1))
            found[action] = _ramp(_run_totals(goes, step), 0.1, 0.4)
        found[depth] = _ramp(_run_totals(is_moving & (sign * growth > 0), sign * growth), 0.05, 0.2)
        gain = sign * np.gradient(np.log(smooth(travel, 1) + 0.3 * top + 1e-6))
        found[pace] = _ramp(_run_totals(gain > 0.02, gain), 0.3, 0.6) * moving.max()
    found |= _turns(moves, (moving > 0.5) & (travel > 0.12 * top))
    return np.stack([found[each] for each in EVENTS], axis=1)


def _turns(moves: np.ndarray, has_heading: np.ndarray) -> dict[Trait, np.ndarray]:
    degrees = np.zeros(len(moves))  # To its own left.
    steps = np.flatnonzero(has_heading)
    headings = np.unwrap(np.arctan2(-moves[steps, 1], moves[steps, 0]))
    degrees[steps[1:]] = np.degrees(np.diff(headings))
    reverses = np.abs(degrees) > 140  # On the spot, to neither side.
    degrees[reverses] = 0
    left, right = (
        _run_totals(each > -0.5, each) * (smooth(each, 1) > 1) for each in (degrees, -degrees)
    )
    either = np.maximum(left, right)
    return {
        Trait.TURNS_LEFT: _ramp(left, 25, 50),
        Trait.TURNS_RIGHT: _ramp(right, 25, 50),
        Trait.TURNS_BACK: np.maximum(_ramp(either, 120, 155), smooth(1.0 * reverses, 1) > 0.1),
        Trait.CIRCLES: _ramp(either, 220, 300),
    }


def _run_totals(holds: np.ndarray, amounts: np.ndarray | float) -> np.ndarray:
    """At each step where something holds, the sum of the amounts over its unbroken run."""
    runs = (~holds).cumsum()
    return np.bincount(runs, amounts * holds)[runs] * holds


def _ramp(values: np.ndarray | float, low: float, high: float) -> np.ndarray:
    """0 up to `low`, and 1 from `high` on."""
    return np.clip((values - low) / (high - low), 0.0, 1.0)


def _shortly_before(values: np.ndarray, steps: int = 4) -> np.ndarray:
    padded = np.concatenate([np.zeros(steps), values[:-1]])
    return np.lib.stride_tricks.sliding_window_view(padded, steps).max(1)
