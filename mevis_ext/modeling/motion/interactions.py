"""How one object moves beside another, and across the frame's edges.

Each function returns [S], from 0 to 1, how plainly that is under way at each of its steps.
"""

import numpy as np

from mevis_ext.language.actions import Action
from mevis_ext.modeling.motion.events import Steps, ramp, run_totals, smooth
from mevis_ext.modeling.motion.trajectory import SIZE_LIMITS
from mevis_ext.structures.boxes import EDGE, centres

_UNDER_WAY = 0.2  # Sizes a second.


def interaction(action: Action, own: Steps, other: Steps) -> np.ndarray:
    shared = np.flatnonzero((own.times >= other.times[0]) & (own.times <= other.times[-1]))
    found = np.zeros(len(own.times))
    if len(shared) < 3:
        return found
    theirs = np.abs(own.times[shared, None] - other.times).argmin(1)
    unit = np.clip((own.trajectory.size + other.trajectory.size) / 2, *SIZE_LIMITS)
    towards = centres(other.boxes[theirs]) - centres(own.boxes[shared])
    towards = smooth(towards * [own.trajectory.aspect, 1] / unit, 1)
    velocities = _velocity(own)[shared], _velocity(other)[theirs]
    if action in (Action.LEADS, Action.OVERTAKEN):
        towards, velocities = -towards, velocities[::-1]
    found[shared] = _measure(action, towards, *velocities, own.seconds)
    return found


def _measure(
    action: Action, towards: np.ndarray, own: np.ndarray, theirs: np.ndarray, seconds: float
) -> np.ndarray:
    """Args: towards: [S, 2], from the one that acts to the other. own, theirs: velocities."""
    (distance, bearing), (speed, heading), (their_speed, their_heading) = map(
        _polar, (towards, own, theirs)
    )
    if action in (Action.APPROACHES, Action.RETREATS):
        sign = 1 if action is Action.APPROACHES else -1
        closing = np.minimum(-sign * np.gradient(distance), sign * _dot(own, bearing) * seconds)
        is_aimed = (closing > 0) & (sign * _dot(heading, bearing) > 0.6)
        # Whatever crosses the picture draws nearer to much that it is not making for.
        is_near = ramp(-distance[is_aimed].min(initial=np.inf), -5, -2)
        return ramp(run_totals(is_aimed, closing), 0.1, 0.8) * (0.1 + 0.9 * is_near)
    both_move, agreement = np.minimum(speed, their_speed) > _UNDER_WAY, _dot(heading, their_heading)
    if action in (Action.ACCOMPANIES, Action.OPPOSES):
        holds = both_move & (agreement * (1 if action is Action.ACCOMPANIES else -1) > 0.5)
        return holds * ramp(holds.mean(), 0.1, 0.5)
    goes_along = both_move & (agreement > 0)
    if action in (Action.FOLLOWS, Action.LEADS):
        is_behind = np.minimum(_dot(heading, bearing), _dot(their_heading, bearing)) > 0.5
        pursuit = run_totals(goes_along & is_behind, speed * seconds)
        share = pursuit / (np.sum(speed * seconds) + 1e-6)
        return ramp(pursuit, 0.1, 0.6) * ramp(share, 0.15, 0.7)
    ahead = _dot(towards, heading) * (speed > _UNDER_WAY)
    draws_level = run_totals(
        goes_along if action is not Action.PASSES else speed > _UNDER_WAY, np.ones(len(speed))
    )
    was_behind, gets_ahead = np.maximum.accumulate(ahead), np.maximum.accumulate(-ahead[::-1])[::-1]
    is_level = np.abs(ahead) <= max(0.5, np.abs(ahead[draws_level > 0]).min(initial=np.inf))
    change = ramp(np.minimum(was_behind, gets_ahead), 0, 0.4)
    return change * is_level * (draws_level > 2) * ramp(-distance, -5, -2.5)


def crossing(
    own: Steps, duration: tuple[float, float], enters: bool, side: int | None
) -> np.ndarray:
    """Entering or leaving the picture.

    Args:
        duration: The times of the video's first and last frames.
        side: The index in a box of the edge that is crossed. None for any.
    """
    trajectory, found = own.trajectory, np.zeros(len(own.times))
    pieces = np.flatnonzero(np.diff(trajectory.frames) > 1) + 1
    for piece in np.split(np.arange(len(trajectory.frames)), pieces):
        piece = piece if enters else piece[::-1]
        boxes, time = trajectory.boxes[piece], trajectory.times[piece[0]]
        margins = np.abs(boxes - [0, 0, 1, 1])
        sides = np.tile(np.median(boxes[:, 2:] - boxes[:, :2], axis=0), 2) + 1e-6
        # Where an edge cuts the box off, the opposite one shows how far it comes in.
        inner = np.roll(np.abs(boxes - [1, 1, 0, 0]), 2, axis=1)
        comes_in = ramp((inner.max(0) - inner[0]) / sides, 0.1, 0.6)
        if abs(time - duration[not enters]) > 1e-3:  # It is unseen before.
            near = ramp(-margins[0] / sides, -1.2, -0.4) * (0.3 + 0.7 * comes_in)
            by_side, anywhere = near, max(near.max(), 0.4)
        else:
            by_side = (
                (margins[0] < 2 * EDGE) * comes_in * (1 - 0.7 * ramp(inner[0] / sides, 0.6, 1))
            )
            anywhere = by_side.max()
        at = np.abs(own.times - time).argmin()
        found[at] = max(found[at], anywhere if side is None else by_side[side])
    return found


def _velocity(steps: Steps) -> np.ndarray:
    width = np.clip(0.2 / steps.seconds, 1, 4)
    return np.gradient(smooth(steps.path, width), axis=0) / steps.seconds


def _polar(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.linalg.norm(vectors, axis=1)
    return lengths, vectors / (lengths[:, None] + 1e-9)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(1)
