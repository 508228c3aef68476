"""The features of where a track is, and how it moves, beside another."""

from collections.abc import Iterator

import numpy as np

from mevis_ext.language.query import INTERACTIONS, Condition, Trait
from mevis_ext.modeling.motion.steps import Steps, smooth
from mevis_ext.modeling.motion.trajectory import Trajectory
from mevis_ext.modeling.selectors.ranking.geometry import Geometry
from mevis_ext.modeling.selectors.ranking.table import Column
from mevis_ext.structures.boxes import centres, share_inside, sizes

# Where the other lies: along the axes right, down and nearer.
_SIDES = {Trait.LEFT_OF: (1, 0, 0), Trait.ON: (0, 1, 0), Trait.BEHIND: (0, 0, 1)}
_SIDES |= {Trait.RIGHT_OF: (-1, 0, 0), Trait.UNDER: (0, -1, 0), Trait.AHEAD_OF: (0, 0, -1)}
_TOUCHING = (Trait.WITH, Trait.ON, Trait.UNDER)
_MEASURES = dict.fromkeys((Trait.FOLLOWS, Trait.LEADS, Trait.BEHIND, Trait.AHEAD_OF), "pursuit")
_MEASURES |= dict.fromkeys((Trait.OVERTAKES, Trait.OVERTAKEN, Trait.PASSES), "overtaking")
_MEASURES |= dict.fromkeys((Trait.APPROACHES, Trait.RETREATS), "approach")
_MEASURES |= dict.fromkeys((Trait.ACCOMPANIES, Trait.OPPOSES), "flow")
_SWAPPED = (Trait.LEADS, Trait.AHEAD_OF, Trait.OVERTAKEN)


def relation(geometry: Geometry, condition: Condition, others: np.ndarray) -> Iterator[Column]:
    """Each track is measured against that one of the rows `others` which suits it best.

    One that meets none of them gets the worst values.
    """
    trait, columns = condition.trait, dict[str, np.ndarray]()
    for row, own in enumerate(geometry.trajectories):
        pairs = []
        for other in (each for each in geometry.spans.meeting(row, others) if each != row):
            found = (
                {} if trait in INTERACTIONS else _placed(trait, own, geometry.trajectories[other])
            )
            if geometry.is_video and trait in _MEASURES:
                found[_MEASURES[trait]] = interaction(
                    trait, *(geometry.steps[x] for x in (row, other))
                )
            pairs.append(found)
        for name, best in max(pairs, key=lambda each: sum(each.values()), default={}).items():
            values = columns.setdefault(name, np.full(len(geometry.rows), -np.inf))
            # Two that go together both oppose a third, so one must oppose the others on average.
            values[row] = np.mean([x[name] for x in pairs]) if trait is Trait.OPPOSES else best
    for name, values in columns.items():
        yield Column(name, condition.words, values, condition.is_negated)


def _placed(trait: Trait, own: Trajectory, other: Trajectory) -> dict[str, float]:
    at, there = own.shared_frames(other)
    if len(at) == 0:
        return {}
    a, b = own.boxes[at], other.boxes[there]
    unit = np.maximum(sizes(a), sizes(b))
    gaps = (np.maximum(a, b)[:, :2] - np.minimum(a, b)[:, 2:]).clip(min=0)
    overlap = np.maximum(share_inside(a, b), share_inside(b, a))
    closeness = float(np.mean(overlap - np.linalg.norm(gaps, axis=1) / unit))
    found = {"contact" if trait in _TOUCHING else "nearness": closeness}
    if trait in (Trait.LEFT_OF, Trait.RIGHT_OF):  # However far.
        found = {}
    if trait in _SIDES:
        # What is nearer stands lower in the picture.
        offsets = np.c_[centres(b) - centres(a), b[:, -1] - a[:, -1]] / unit[:, None]
        found["side"] = float(np.tanh(offsets @ _SIDES[trait]).mean())
    return found


def interaction(trait: Trait, own: Steps, other: Steps) -> float:
    """In sizes, or in sizes a second."""
    shared = np.flatnonzero((own.times >= other.times[0]) & (own.times <= other.times[-1]))
    if len(shared) < 2:
        return 0.0
    theirs = other.times.searchsorted(own.times[shared]).clip(max=len(other.times) - 1)
    unit = (own.trajectory.size + other.trajectory.size) / 2
    towards = centres(other.boxes[theirs]) - centres(own.boxes[shared])
    towards *= [own.trajectory.aspect / unit, 1 / unit]
    first, second = _velocity(own)[shared], _velocity(other)[theirs]
    if trait in _SWAPPED:
        towards, first, second = -towards, second, first
    bearing, measure = _unit(towards), _MEASURES[trait]
    sign = -1 if trait in (Trait.RETREATS, Trait.OPPOSES) else 1
    if measure == "pursuit":
        return float(np.minimum(_dot(first, bearing), _dot(second, bearing)).mean())
    if measure == "flow":
        along = _dot(first, _unit(second)), _dot(second, _unit(first))
        return float(sign * np.where(np.abs(along[0]) < np.abs(along[1]), *along).mean())
    distance = np.linalg.norm(towards, axis=1)
    if measure == "approach":
        # Its own part in closing the gap, which counts for less if that stays wide.
        closing = np.minimum(
            -sign * np.gradient(distance), sign * _dot(first, bearing) * own.seconds
        )
        return float(closing.clip(min=0).sum() / (1 + distance.min()))
    ahead = _dot(towards, _unit(first.mean(0, keepdims=True)))
    was_behind, gets_ahead = np.maximum.accumulate(ahead), np.maximum.accumulate(-ahead[::-1])[::-1]
    change = np.minimum(was_behind, gets_ahead).max() / (1 + distance.min())
    gone = first.sum(0) * own.seconds, second.sum(0) * own.seconds
    # To overtake, it must go further, and the same way.
    limits = [np.linalg.norm(gone[0]), *([] if trait is Trait.PASSES else [gone[0] @ gone[1]])]
    return float(min(change, *limits))


def _velocity(steps: Steps) -> np.ndarray:
    return np.gradient(smooth(steps.path, 2), axis=0) / steps.seconds


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(1)
