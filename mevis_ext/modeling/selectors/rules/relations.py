"""How true it is that one track stands to others as a sentence says. Truths run from 0 to 1."""

from collections.abc import Sequence

import numpy as np

from mevis_ext.language.parsing.query import Phase, Trait
from mevis_ext.modeling.motion.trajectory import Trajectory
from mevis_ext.modeling.selectors.rules.traits import moves, ramp
from mevis_ext.structures.spans import Spans

_SIDES = {
    Trait.LEFT_OF: (0, -1),
    Trait.RIGHT_OF: (0, 1),
    Trait.ABOVE: (1, -1),
    Trait.BELOW: (1, 1),
}


def relations(
    trait: Trait,
    phase: Phase,
    trajectories: Sequence[Trajectory],
    others: Sequence[int] | np.ndarray,
) -> np.ndarray:
    """[N], of each track towards those in the rows `others`, itself aside."""
    spans, rows = Spans([each.frames for each in trajectories]), np.array(others, int)
    truths = np.zeros(len(trajectories))
    for row, trajectory in enumerate(trajectories):
        theirs = [trajectories[each] for each in spans.meeting(row, rows) if each != row]
        truths[row] = max(relation(trait, part, theirs) for part in trajectory.parts(phase))
    return truths


def relation(trait: Trait, trajectory: Trajectory, others: Sequence[Trajectory]) -> float:
    """It must hold of one of the others, or for `Trait.BETWEEN` of two."""
    if trait is Trait.BETWEEN:
        return min(relation(side, trajectory, others) for side in (Trait.LEFT_OF, Trait.RIGHT_OF))
    return max((_relation(trait, trajectory, other) for other in others), default=0.0)


def _relation(trait: Trait, trajectory: Trajectory, other: Trajectory) -> float:
    _, own_frames, their_frames = np.intersect1d(
        trajectory.frames, other.frames, return_indices=True
    )
    if len(own_frames) == 0:
        return 0.0
    scale = np.array([trajectory.aspect, 1] * 2) / ((trajectory.size + other.size) / 2)
    own, theirs = trajectory.boxes[own_frames] * scale, other.boxes[their_frames] * scale
    offsets = (own[:, :2] + own[:, 2:] - theirs[:, :2] - theirs[:, 2:]) / 2
    overlaps = np.minimum(own[:, 2:], theirs[:, 2:]) - np.maximum(own[:, :2], theirs[:, :2])
    gaps = np.linalg.norm(overlaps.clip(max=0), axis=1)
    distances = np.linalg.norm(offsets, axis=1)
    # Among several of which it holds, it holds best of the nearest and the longest together.
    ties = 0.6 + 0.2 / (1 + distances.mean()) + 0.2 * len(own_frames) / len(trajectory.frames)
    if trait in _SIDES:
        axis, sign = _SIDES[trait]
        return ramp(sign * offsets[:, axis].mean(), 0, 0.3) * ties
    if trait is Trait.BESIDE:
        return ramp(-np.quantile(gaps, 0.25), -3, 0) * ties
    if trait is Trait.ON:
        narrower = np.minimum(own[:, 2] - own[:, 0], theirs[:, 2] - theirs[:, 0]).clip(min=1e-6)
        rests = (overlaps[:, 0] > 0.4 * narrower) & (overlaps[:, 1] > -0.25) & (offsets[:, 1] < 0.1)
        return ramp(rests.mean(), 0, 0.7) * ties
    if trait in (Trait.GOES_TO, Trait.GOES_FROM):
        closing = (distances[0] - distances[-1]) * (1 if trait is Trait.GOES_TO else -1)
        return ramp(closing, 0, 0.5) * moves(trajectory) * ties
    sign = 1 if trait is Trait.AHEAD_OF else -1
    return (
        ramp(sign * _ahead(trajectory, other, offsets, own[:, 3] - theirs[:, 3]), -0.05, 0.1) * ties
    )


def _ahead(
    trajectory: Trajectory, other: Trajectory, offsets: np.ndarray, lower_by: np.ndarray
) -> float:
    """In sizes: along their way if they travel together, else towards the camera."""
    if min(moves(trajectory), moves(other)) >= 0.5 and trajectory.shift @ other.shift > 0:
        heading = trajectory.shift + other.shift
        return float(offsets.mean(0) @ heading / np.linalg.norm(heading))
    return float(lower_by.mean())
