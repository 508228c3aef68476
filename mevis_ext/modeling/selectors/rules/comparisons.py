"""Traits that only mean something among several tracks: the left one, the bigger, the first."""

from collections.abc import Sequence

import numpy as np

from mevis_ext.language.query import Trait
from mevis_ext.modeling.selectors.rules.course import Course
from mevis_ext.modeling.selectors.rules.traits import moves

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


def standing(trait: Trait, courses: Sequence[Course], weights: np.ndarray) -> np.ndarray:
    """
    Args:
        weights: [N], adding up to 1: how much each track counts as one of those compared.

    Returns:
        [N], how far each has the trait, in noticeable differences. Only differences matter.
    """
    if trait in _OPPOSITES:
        return -standing(_OPPOSITES[trait], courses, weights)
    places = np.array([course.centres.mean(0) for course in courses])
    sizes = np.log([course.size for course in courses]) / _SIZE_STEP
    if trait in (Trait.RIGHT, Trait.BOTTOM):
        return places[:, int(trait is Trait.BOTTOM)] / _PLACE_STEP
    if trait is Trait.MIDDLE:
        # Among three or more it is the middle of the row, else of the picture.
        middle = places[:, 0] @ weights if (weights > 0.15).sum() >= 3 else 0.5
        return -np.abs(places[:, 0] - middle) / _PLACE_STEP
    if trait is Trait.BIG:
        return sizes
    if trait is Trait.FAST:
        return np.log([course.speed() + 0.1 for course in courses]) / _SPEED_STEP
    heading = _common_heading(courses, weights)
    if trait is Trait.FIRST:
        return _earliness(courses) if heading is None else _lead(courses, heading, weights)
    # What is near looks big, and stands low in the picture.
    nearness = (sizes + np.array([c.boxes[:, 3].mean() for c in courses]) / _PLACE_STEP) / 2
    if trait is Trait.FRONT and heading is not None:
        return nearness + np.tanh(_centred(_lead(courses, heading, weights), weights) / 3) * 3
    return nearness


def preference(standings: np.ndarray, peers: np.ndarray) -> np.ndarray:
    """Returns: [N], from 0 to 1, and 1 for the best of the peers (bool [N]).

    None scores higher, so that a speck at the picture's edge does not beat a figure on that side.
    """
    scale = max(1, np.ptp(standings[peers]) / 2.5)
    return np.exp(((standings - standings[peers].max()) / scale).clip(-4, 0))


def _centred(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return values - values @ weights


def _common_heading(courses: Sequence[Course], weights: np.ndarray) -> np.ndarray | None:
    """Returns: [3], to the right, down and closer, if most of them go one way."""
    ways = np.array([[*course.shift, 2 * course.zoom] for course in courses])
    ways /= np.linalg.norm(ways, axis=1, keepdims=True) + 1e-6
    mean = (weights * [moves(course) for course in courses]) @ ways
    length = np.linalg.norm(mean)
    return mean / length if length > 0.5 else None


def _lead(courses: Sequence[Course], heading: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far each is ahead of the others. Of two that are never seen together, the earlier is."""
    size = np.array([course.size for course in courses]) @ weights
    advances = [
        (course.centres * [course.aspect, 1]) @ heading[:2] / size
        + np.log(course.size) * heading[2]
        for course in courses
    ]
    leads = np.zeros((len(courses), len(courses)))
    for row, course in enumerate(courses):
        for column, other in enumerate(courses[:row]):
            _, own, theirs = np.intersect1d(course.frames, other.frames, return_indices=True)
            if len(own):
                lead = np.mean(advances[row][own] - advances[column][theirs]) / _ORDER_STEP
            else:
                lead = np.sign(other.times[0] - course.times[0]) * np.inf
            leads[row, column] = np.clip(lead, -4, 4)
    return (leads - leads.T) @ weights


def _earliness(courses: Sequence[Course]) -> np.ndarray:
    """By when each sets off, or else appears."""
    onsets = []
    for course in courses:
        is_under_way = np.linalg.norm(course.path, axis=1) > 0.3
        onsets.append(course.times[is_under_way.argmax() if moves(course) >= 0.5 else 0])
    return -np.array(onsets) / _ORDER_STEP
