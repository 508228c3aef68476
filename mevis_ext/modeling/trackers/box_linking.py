"""Linking detections that lie some frames apart into the trails of objects.

Trackers built for full frame rate link boxes that overlap. At a few frames a second a ball or a
cyclist often clears its own box, so distance, class and colour decide here instead.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

# Costs are in units of the most that a link may cost.
_CLASS_COST = 0.8
_COLOR_COST = 2.0
_COST_PER_UNSEEN_SECOND = 0.2
# How far a box may be from where it was expected, in its own sizes: at once, and per second.
_REACH = 0.5
_REACH_PER_SECOND = 2.0
_REACH_PER_SECOND_AT_FIRST = 6.0  # Until a second sighting gives a velocity.
_MAX_REACH = 2.0
# What a link may cost in hindsight, and what if nothing else of its class is around.
_HANDOVER_COST = 1.8
_LONE_HANDOVER_COST = 4.0
_LONE_SECONDS = 0.6
_RENAMED_IOU = 0.5
_EDGE = 0.01


@dataclass(frozen=True)
class Sighting:
    """
    Attributes:
        box: [4], as in `Tracks`.
        presence: The detector's score, scaled so that 0.5 may start a trail.
        colors: Shares that add up to 1.
    """

    frame: int
    time: float
    box: np.ndarray
    presence: float
    colors: np.ndarray
    embedding: np.ndarray


@dataclass(eq=False)
class Trail:
    """One object's sightings.

    Attributes:
        votes: [C], for each class name.
        carried: [4], the last box, moved with the background since.
        velocity: [2], of its centre against the background, per second.
    """

    sightings: list[Sighting]
    votes: np.ndarray
    carried: np.ndarray
    colors: np.ndarray
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))

    @property
    def label(self) -> int:
        return int(self.votes.argmax())

    def extend(self, sighting: Sighting, classes: np.ndarray) -> None:
        elapsed = max(sighting.time - self.sightings[-1].time, 1e-3)
        velocity = (_centre(sighting.box) - _centre(self.carried)) / elapsed
        self.velocity = velocity if len(self.sightings) == 1 else (self.velocity + velocity) / 2
        self.sightings.append(sighting)
        self.votes = self.votes + classes * sighting.presence
        self.carried = sighting.box
        self.colors = 0.7 * self.colors + 0.3 * sighting.colors

    def expected(self, time: float) -> np.ndarray:
        return self.carried + np.tile(self.velocity, 2) * (time - self.sightings[-1].time)

    def has_left(self, time: float) -> bool:
        """Whether it was last seen at the frame's edge, and should be well past it by now."""
        box, expected = self.sightings[-1].box, self.expected(time)
        went_before = (box[:2] < _EDGE) & (expected[2:] < 0)
        went_past = (box[2:] > 1 - _EDGE) & (expected[:2] > 1)
        return bool(went_before.any() or went_past.any())


@dataclass(frozen=True)
class Handover:
    """A trail began while another was missing, too unlike it to be linked at the time."""

    earlier: Trail
    later: Trail
    cost: float


class BoxLinker:
    """Feed it every frame's camera motion, and the sightings of the frames that have some."""

    def __init__(self, max_gap: float, aspect: float) -> None:
        """Args: max_gap: in seconds. aspect: the frame's width over its height."""
        self.trails: list[Trail] = []
        self.handovers: list[Handover] = []
        self._open: list[Trail] = []
        self._max_gap = max_gap
        self._scale = np.array([aspect, 1, aspect, 1])
        self._last_look = -np.inf

    def move_camera(self, motion: np.ndarray) -> None:
        """Args: motion: [2, 3], a row of `Tracks.camera`."""
        for trail in self._open:
            trail.carried = (trail.carried.reshape(2, 2) @ motion[:, :2].T + motion[:, 2]).ravel()

    def link(self, time: float, sightings: list[Sighting], classes: np.ndarray) -> None:
        """Args: classes: [len(sightings), C], as in `Detections`."""
        self._open = [trail for trail in self._open if self._may_return(trail, time)]
        waiting, known = list(self._open), len(self._open)
        # Sure sightings choose first, so that a doubtful double cannot take over a trail.
        for are_sure in (True, False):
            rows = [i for i, each in enumerate(sightings) if (each.presence >= 0.5) == are_sure]
            matches = self._match(waiting, [sightings[row] for row in rows], classes[rows])
            for column, row in enumerate(rows):
                sighting = sightings[row]
                if column in matches:
                    matches[column].extend(sighting, classes[row])
                    waiting.remove(matches[column])
                elif are_sure:
                    votes = classes[row] * sighting.presence
                    self._open.append(Trail([sighting], votes, sighting.box, sighting.colors))
                    self.trails.append(self._open[-1])
        for trail in self._open[known:]:
            self._note_handovers(trail, waiting)
        self._last_look = time

    def _note_handovers(self, new: Trail, missing: list[Trail]) -> None:
        first, classes = new.sightings[0], new.votes / new.votes.sum()
        is_lone = sum(trail.label == new.label for trail in self._open) == 2
        for trail in missing:
            last = trail.sightings[-1]
            if last.time == self._last_look and overlap(last.box, first.box) >= _RENAMED_IOU:
                # It is still in its place, and the detector has changed its mind about it.
                self.handovers.append(Handover(trail, new, 1.0))
            # One goes out and another comes in all the time, as on a road.
            if trail.label != new.label or (_is_at_edge(last.box) and _is_at_edge(first.box)):
                continue
            cost = self._costs(
                trail, first.time, first.box[None], first.colors[None], classes[None]
            )
            is_soon = first.time - last.time <= _LONE_SECONDS
            if cost[0] < (_LONE_HANDOVER_COST if is_lone and is_soon else _HANDOVER_COST):
                self.handovers.append(Handover(trail, new, cost[0]))

    def _may_return(self, trail: Trail, time: float) -> bool:
        seen = trail.sightings[-1].time
        if seen == self._last_look:
            return True
        return time - seen <= self._max_gap and not trail.has_left(time)

    def _match(
        self, trails: list[Trail], sightings: list[Sighting], classes: np.ndarray
    ) -> dict[int, Trail]:
        if not trails or not sightings:
            return {}
        boxes = np.stack([each.box for each in sightings])
        colors = np.stack([each.colors for each in sightings])
        costs = np.stack(
            [self._costs(trail, sightings[0].time, boxes, colors, classes) for trail in trails]
        )
        pairs = zip(*linear_sum_assignment(costs.clip(max=1)), strict=True)
        return {column: trails[row] for row, column in pairs if costs[row, column] < 1}

    def _costs(
        self, trail: Trail, time: float, boxes: np.ndarray, colors: np.ndarray, classes: np.ndarray
    ) -> np.ndarray:
        last = trail.sightings[-1]
        # It went on as before, or stopped, or the camera follows it.
        guesses = np.stack([trail.expected(time), trail.carried, last.box])[:, None] * self._scale
        boxes = boxes * self._scale
        sizes = (_size(guesses) + _size(boxes)) / 2
        offsets = np.linalg.norm(_centre(guesses) - _centre(boxes), axis=-1) / sizes
        rate = _REACH_PER_SECOND if len(trail.sightings) > 1 else _REACH_PER_SECOND_AT_FIRST
        reach = min(_REACH + rate * (time - last.time), _MAX_REACH)
        distances = (offsets / reach + np.array([[0], [0.1], [0.1]])).min(0)
        return (
            distances
            + 0.6 * np.abs(np.log(_size(boxes) / _size(guesses[2])))
            + _CLASS_COST * (1 - np.sqrt(classes) @ np.sqrt(trail.votes / trail.votes.sum()))
            + _COLOR_COST * (1 - np.sqrt(colors) @ np.sqrt(trail.colors))
            + _COST_PER_UNSEEN_SECOND * (self._last_look - last.time)
        )


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The intersection over union of boxes [..., 4], pair by pair."""
    low, high = np.maximum(first, second)[..., :2], np.minimum(first, second)[..., 2:]
    shared = (high - low).clip(min=0).prod(-1)
    return shared / (_size(first) ** 2 + _size(second) ** 2 - shared)


def _is_at_edge(box: np.ndarray) -> bool:
    return bool(((box < _EDGE) | (box > 1 - _EDGE)).any())


def _centre(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def _size(boxes: np.ndarray) -> np.ndarray:
    return np.sqrt(np.abs(boxes[..., 2:] - boxes[..., :2]).prod(-1)) + 1e-6
