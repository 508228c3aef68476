"""Traits that only mean something among several tracks: the left one, the bigger, the first."""

from collections.abc import Sequence

import numpy as np

from mevis_ext.language.parsing.query import Trait
from mevis_ext.modeling.motion.trajectory import Trajectory
from mevis_ext.modeling.selectors.rules.traits import moves
from mevis_ext.structures.spans import Spans

_OPPOSITES = {
    Trait.LEFT: Trait.RIGHT,
    Trait.TOP: Trait.BOTTOM,
    Trait.FAR: Trait.NEAR,
    Trait.SMALL: Trait.BIG,
    Trait.SLOW: Trait.FAST,
    Trait.LAST: Trait.FIRST,
    Trait.BACK: Trait.FRONT,
}
# The differences that anyone would notice.
_PLACE_STEP = 0.06  # A share of the frame.
_SIZE_STEP = 0.15  # The log of a ratio, as is the next.
_SPEED_STEP = 0.25
_ORDER_STEP = 0.25  # Sizes, or seconds.
_CLEAR_LEAD = 4.0  # In those steps.


def standing(trait: Trait, trajectories: Sequence[Trajectory], weights: np.ndarray) -> np.ndarray:
    """
    Args:
        weights: [N], adding up to 1: how much each track counts as one of those compared.

    Returns:
        [N], how far each has the trait, in noticeable differences. Only differences matter.
    """
    if trait in _OPPOSITES:
        return -standing(_OPPOSITES[trait], trajectories, weights)
    places = np.array([trajectory.centres.mean(0) for trajectory in trajectories])
    sizes = np.log([trajectory.size for trajectory in trajectories]) / _SIZE_STEP
    if trait in (Trait.RIGHT, Trait.BOTTOM):
        return places[:, int(trait is Trait.BOTTOM)] / _PLACE_STEP
    if trait is Trait.MIDDLE:
        # Among three or more it is the middle of the row, else of the picture.
        middle = places[:, 0] @ weights if (weights > 0.15).sum() >= 3 else 0.5
        return -np.abs(places[:, 0] - middle) / _PLACE_STEP
    if trait is Trait.BIG:
        return sizes
    if trait is Trait.FAST:
        return np.log([trajectory.speed() + 0.1 for trajectory in trajectories]) / _SPEED_STEP
    heading = _common_heading(trajectories, weights)
    if trait is Trait.FIRST:
        return (
            _earliness(trajectories) if heading is None else _lead(trajectories, heading, weights)
        )
    # What is near looks big, and stands low in the picture.
    nearness = (sizes + np.array([c.boxes[:, 3].mean() for c in trajectories]) / _PLACE_STEP) / 2
    if trait is Trait.FRONT and heading is not None:
        return nearness + np.tanh(_centred(_lead(trajectories, heading, weights), weights) / 3) * 3
    return nearness


def preference(standings: np.ndarray, peers: np.ndarray) -> np.ndarray:
    """Returns: [N], from 0 to 1, and 1 for the best of the peers (bool [N]).

    None scores higher, so that a speck at the picture's edge does not beat a figure on that side.
    """
    scale = max(1, np.ptp(standings[peers]) / 2.5)
    return np.exp(((standings - standings[peers].max()) / scale).clip(-4, 0))


def _centred(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return values - values @ weights


def _common_heading(trajectories: Sequence[Trajectory], weights: np.ndarray) -> np.ndarray | None:
    """Returns: [3], to the right, down and closer, if most of them go one way."""
    ways = np.array([[*trajectory.shift, 2 * trajectory.zoom] for trajectory in trajectories])
    ways /= np.linalg.norm(ways, axis=1, keepdims=True) + 1e-6
    mean = (weights * [moves(trajectory) for trajectory in trajectories]) @ ways
    length = np.linalg.norm(mean)
    return mean / length if length > 0.5 else None


def _lead(
    trajectories: Sequence[Trajectory], heading: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """How far each is ahead of the others. Of two that are never seen together, the earlier is."""
    size = np.array([trajectory.size for trajectory in trajectories]) @ weights
    advances = [
        (trajectory.centres * [trajectory.aspect, 1]) @ heading[:2] / size
        + np.log(trajectory.size) * heading[2]
        for trajectory in trajectories
    ]
    spans, rows = Spans([each.frames for each in trajectories]), np.arange(len(trajectories))
    found = np.zeros(len(rows))
    for row, trajectory in enumerate(trajectories):
        leads = _CLEAR_LEAD * np.sign(spans.firsts - spans.firsts[row])
        for column in spans.meeting(row, rows):
            other = trajectories[column]
            _, own, theirs = np.intersect1d(trajectory.frames, other.frames, return_indices=True)
            if len(own):
                leads[column] = np.mean(advances[row][own] - advances[column][theirs]) / _ORDER_STEP
        found[row] = leads.clip(-_CLEAR_LEAD, _CLEAR_LEAD) @ weights
    return found


def _earliness(trajectories: Sequence[Trajectory]) -> np.ndarray:
    """By when each sets off, or else appears."""
    onsets = []
    for trajectory in trajectories:
        is_under_way = np.linalg.norm(trajectory.path, axis=1) > 0.3
        onsets.append(trajectory.times[is_under_way.argmax() if moves(trajectory) >= 0.5 else 0])
    return -np.array(onsets) / _ORDER_STEP
