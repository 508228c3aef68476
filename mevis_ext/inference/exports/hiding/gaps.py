"""Where an object may be while it has no mask: in a short gap, and just outside its track."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mevis_ext.inference.exports.outlines import convex_hull
from mevis_ext.structures import rle
from mevis_ext.structures.object_masks import ObjectMasks

_GAP_IN_HOLDS = 4  # The longest gap that is bridged.
_WHOLE = 0.75  # A mask with less than this share of its neighbours' area shows part of the object.
_MARGIN = 0.1  # Around a guess, as a share of the object's size.
_DRIFT = 0.5  # More margin for each second from the nearest mask, since paths bend.
_SLACK = 1e-3  # In seconds, for times that were rounded.


@dataclass(frozen=True)
class _GapEdge:
    """An object where its masks begin or stop.

    Attributes:
        time: Of the nearest mask that shows all of it.
        centre: [2], at that time.
        outline: [n, 2], around the centre.
        velocity: [2], in pixels a second.
    """

    time: float
    centre: np.ndarray
    outline: np.ndarray
    velocity: np.ndarray


def guesses(
    masks: ObjectMasks, times: Sequence[float], hold: float
) -> Iterator[tuple[int, np.ndarray]]:
    """Frames without a mask, each with points [n, 2] whose convex hull should hold the object.

    Args:
        hold: The seconds to cover before and after each run of masks. One frame at least is.
    """
    frames = masks.frames
    for place in range(len(frames) + 1):
        earlier = frames[place - 1] if place else -1
        later = frames[place] if place < len(frames) else len(times)
        if not (gap := range(earlier + 1, later)):
            continue
        ends = []
        for inwards, outwards in (
            (range(place - 1, -1, -1), gap),
            (range(place, len(frames)), gap[::-1]),
        ):
            if inwards:
                ends.append(end := _end(masks, inwards, times, hold))
                edge = times[frames[inwards[0]]]
                for frame in outwards:
                    if frame != outwards[0] and abs(times[frame] - edge) > hold + _SLACK:
                        break
                    yield frame, _extrapolated(end, times[frame])
        if len(ends) == 2 and times[gap[-1]] - times[earlier] <= _GAP_IN_HOLDS * hold + _SLACK:
            yield from ((frame, _interpolated(ends[0], ends[1], times[frame])) for frame in gap)


def _end(masks: ObjectMasks, inwards: range, times: Sequence[float], hold: float) -> _GapEdge:
    """Args: inwards: Indices into `masks.frames`, from the end on."""

    def near(places: range) -> list[tuple[float, rle.Rle]]:
        """The first two masks, and any others within `hold`, but none beyond a long gap."""
        first, found = masks.frames[places[0]], list[tuple[float, rle.Rle]]()
        for frame in (masks.frames[place] for place in places):
            reach = hold * (_GAP_IN_HOLDS if len(found) < 2 else 1) + _SLACK
            if abs(times[frame] - times[first]) > reach and abs(frame - first) > 1:
                break
            found.append((times[frame], masks[frame]))
        return found

    # A mask often shrinks before it is lost, and then has neither the object's size nor its place.
    areas = np.array([rle.area(mask) for _, mask in near(inwards)])
    whole = near(inwards[int(np.argmax(areas >= _WHOLE * areas.max())) :])
    (time, mask), (other_time, other) = whole[0], whole[-1]
    centre = _centre(mask)
    velocity = (centre - _centre(other)) / ((time - other_time) or np.inf)
    return _GapEdge(time, centre, convex_hull(mask) - centre, velocity)


def _extrapolated(end: _GapEdge, time: float) -> np.ndarray:
    """It may have gone on, or have stopped."""
    outline = end.centre + _widened(end.outline, abs(time - end.time))
    return np.concatenate([outline, outline + end.velocity * (time - end.time)])


def _interpolated(one: _GapEdge, other: _GapEdge, time: float) -> np.ndarray:
    share = (time - one.time) / ((other.time - one.time) or np.inf)
    outlines = np.concatenate([one.outline, other.outline])
    widened = _widened(outlines, min(time - one.time, other.time - time))
    return one.centre + share * (other.centre - one.centre) + widened


def _widened(outline: np.ndarray, seconds: float) -> np.ndarray:
    """The margin stops growing at a second, or in a time-lapse it would cover the frame."""
    return outline * (1 + 2 * (_MARGIN + _DRIFT * min(seconds, 1)))


def _centre(mask: rle.Rle) -> np.ndarray:
    return np.reshape(rle.bounding_box(mask), (2, 2)).mean(0)
