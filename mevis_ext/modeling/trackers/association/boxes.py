"""Linking detections that lie some frames apart into the tracklets of objects.

Trackers built for full frame rate link boxes that overlap. At a few frames a second a ball or a
cyclist often clears its own box, so distance, class and colour decide here instead.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from mevis_ext.modeling.trackers.association.matching import Motion, assign
from mevis_ext.structures.boxes import EDGE, centres, iou, is_cut_off, sizes
from mevis_ext.structures.limits import check_tracks
from mevis_ext.structures.patch import Patch

# Costs are in units of the most that a link may cost.
_CLASS_COST = 0.8
_COLOR_COST = 2.0
_COST_PER_UNSEEN_SECOND = 0.2
# How far a box may be from where it was expected, in its own sizes: at once, and per second.
_REACH = 0.5
_REACH_PER_SECOND = 2.0
_REACH_PER_SECOND_AT_FIRST = 6.0  # Until a second detection gives a velocity.
_MAX_REACH = 2.0
_MAX_GROWTH = 3.0  # The ratio of two sizes.
# The most that a `Relink` may cost, and the most if no other object of its class is in view.
_RELINK_COST = 1.8
_LONE_RELINK_COST = 4.0
_LONE_SECONDS = 0.6
_RELABELLED_IOU = 0.5


@dataclass(frozen=True, slots=True)
class Detection:
    """
    Attributes:
        box: [4], as in `Tracks`.
        presence: The detector's score, scaled so that 0.5 may start a tracklet.
        colors: Shares that add up to 1.
        layout: Reads back what `color_layout` gave, which is too large to keep in memory.
        mask: Reads back its mask, if SAM 2 has made one.
    """

    frame: int
    time: float
    box: np.ndarray
    presence: float
    colors: np.ndarray
    embedding: np.ndarray
    layout: Callable[[], np.ndarray]
    mask: Callable[[], Patch] | None = None


@dataclass(eq=False)
class Tracklet:
    """One object's detections.

    Attributes:
        votes: [C], for each class name.
    """

    detections: list[Detection]
    votes: np.ndarray
    motion: Motion
    colors: np.ndarray

    @property
    def label(self) -> int:
        return int(self.votes.argmax())

    @property
    def classes(self) -> np.ndarray:
        """[C], the votes as shares. Zeros for a thing that the detector has not found."""
        return self.votes / max(self.votes.sum(), 1e-9)

    @property
    def prominence(self) -> float:
        return prominence(self.detections)

    @property
    def span(self) -> tuple[int, int]:
        """Its first and last frame."""
        return self.detections[0].frame, self.detections[-1].frame

    def extend(self, detection: Detection, classes: np.ndarray) -> None:
        self.motion.update(detection.box, max(detection.time - self.detections[-1].time, 1e-3))
        self.detections.append(detection)
        self.votes = self.votes + classes * detection.presence
        self.colors = 0.7 * self.colors + 0.3 * detection.colors

    def within(self, first: int, last: int) -> slice:
        """Which of its detections lie in those frames or between them."""
        found, key = self.detections, attrgetter("frame")
        return slice(bisect_left(found, first, key=key), bisect_right(found, last, key=key))

    def during(self, first: int, last: int) -> list[Detection]:
        return self.detections[self.within(first, last)]

    def absorb(self, other: "Tracklet") -> None:
        """Of two detections in one frame, the surer stays."""
        part, new = self.within(*other.span), other.detections
        if own := self.detections[part]:
            surest = {each.frame: each for each in sorted(own + new, key=attrgetter("presence"))}
            new = [surest[frame] for frame in sorted(surest)]
        self.detections[part] = new
        self.votes = self.votes + other.votes

    def boxes_at(self, frames: Sequence[int] | np.ndarray) -> np.ndarray:
        """From rising frames to [len(frames), 4]."""
        part = self.within(frames[0], frames[-1])
        near = self.detections[max(part.start - 1, 0) : part.stop + 1]
        seen, edges = [each.frame for each in near], np.stack([each.box for each in near]).T
        return np.stack([np.interp(frames, seen, edge) for edge in edges], axis=1)

    def expected(self, time: float) -> np.ndarray:
        return self.motion.predict(time - self.detections[-1].time)

    def has_left(self, time: float) -> bool:
        """Whether it was last seen at the frame's edge, and should be well past it by now."""
        box, expected = self.detections[-1].box, self.expected(time)
        went_before = (box[:2] < EDGE) & (expected[2:] < 0)
        went_past = (box[2:] > 1 - EDGE) & (expected[:2] > 1)
        return bool(went_before.any() or went_past.any())


def prominence(detections: Sequence[Detection]) -> float:
    return sum(each.presence * float(sizes(each.box)) for each in detections)


def concurrent_pairs(
    tracklets: Sequence[Tracklet], slack: float = 0.0
) -> Iterator[tuple[Tracklet, Tracklet]]:
    """As `combinations`, but only pairs that are at most `slack` seconds apart when yielded.

    The caller may change the detections of the pair that it is given, or take them all away.
    """

    def period(tracklet: Tracklet) -> tuple[float, float]:
        found = tracklet.detections
        return (found[0].time, found[-1].time + slack) if found else (np.inf, -np.inf)

    starts, ends = np.array(list(map(period, tracklets))).reshape(-1, 2).T.copy()

    def near(row: int, since: int) -> list[int]:
        is_near = (starts[since:] <= ends[row]) & (starts[row] <= ends[since:])
        return (since + np.flatnonzero(is_near))[::-1].tolist()

    for row, first in enumerate(tracklets):
        waiting = near(row, row + 1)
        while waiting:
            column = waiting.pop()
            yield first, tracklets[column]
            starts[column], ends[column] = period(tracklets[column])
            if (starts[row], ends[row]) != period(first):
                starts[row], ends[row] = period(first)
                waiting = near(row, column + 1)


@dataclass(frozen=True)
class Relink:
    """A tracklet began while another was missing, and was too unlike it to link then."""

    earlier: Tracklet
    later: Tracklet
    cost: float


class BoxLinker:
    """Feed it every frame's camera motion, and the detections of the frames that have some."""

    def __init__(self, max_gap: float, aspect: float) -> None:
        """Args: max_gap: in seconds. aspect: the frame's width over its height."""
        self.tracklets: list[Tracklet] = []
        self.relinks: list[Relink] = []
        self._open: list[Tracklet] = []
        self._max_gap = max_gap
        self._scale = np.array([aspect, 1, aspect, 1])
        self._last_keyframe = -np.inf

    def move_camera(self, motion: np.ndarray) -> None:
        """Args: motion: [2, 3], a row of `Tracks.camera`."""
        for tracklet in self._open:
            tracklet.motion.move_camera(motion)

    def cut(self) -> None:
        """Ends all open tracklets, as positions do not carry over to another shot."""
        self._open = []

    def link(self, time: float, detections: list[Detection], classes: np.ndarray) -> None:
        """Args: classes: [len(detections), C], as in `Detections`."""
        self._open = [tracklet for tracklet in self._open if self._may_return(tracklet, time)]
        waiting, known = list(self._open), len(self._open)
        # Confident detections are matched first, so that a weak duplicate cannot take a tracklet.
        for are_sure in (True, False):
            rows = [i for i, each in enumerate(detections) if (each.presence >= 0.5) == are_sure]
            matches = self._match(waiting, [detections[row] for row in rows], classes[rows])
            for column, row in enumerate(rows):
                detection = detections[row]
                if column in matches:
                    matches[column].extend(detection, classes[row])
                    waiting.remove(matches[column])
                elif are_sure:
                    votes = classes[row] * detection.presence
                    self._open.append(
                        Tracklet([detection], votes, Motion(detection.box), detection.colors)
                    )
                    self.tracklets.append(self._open[-1])
        check_tracks(len(self.tracklets), time)
        for tracklet in self._open[known:]:
            self._note_relinks(tracklet, waiting)
        self._last_keyframe = time

    def _note_relinks(self, new: Tracklet, missing: list[Tracklet]) -> None:
        first, classes = new.detections[0], new.classes
        is_lone = sum(tracklet.label == new.label for tracklet in self._open) == 2
        for tracklet in missing:
            last = tracklet.detections[-1]
            if last.time == self._last_keyframe and iou(last.box, first.box) >= _RELABELLED_IOU:
                # The same box, to which the detector now gives another class.
                self.relinks.append(Relink(tracklet, new, 1.0))
            # At the frame's edge, one object often leaves as another enters.
            if tracklet.label != new.label or (is_cut_off(last.box) and is_cut_off(first.box)):
                continue
            cost = self._costs(
                tracklet, first.time, first.box[None], first.colors[None], classes[None]
            )
            is_soon = first.time - last.time <= _LONE_SECONDS
            if cost[0] < (_LONE_RELINK_COST if is_lone and is_soon else _RELINK_COST):
                self.relinks.append(Relink(tracklet, new, cost[0]))

    def _may_return(self, tracklet: Tracklet, time: float) -> bool:
        seen = tracklet.detections[-1].time
        if seen == self._last_keyframe:
            return True
        return time - seen <= self._max_gap and not tracklet.has_left(time)

    def _match(
        self, tracklets: list[Tracklet], detections: list[Detection], classes: np.ndarray
    ) -> dict[int, Tracklet]:
        if not tracklets or not detections:
            return {}
        boxes = np.stack([each.box for each in detections])
        colors = np.stack([each.colors for each in detections])
        costs = np.stack(
            [
                self._costs(tracklet, detections[0].time, boxes, colors, classes)
                for tracklet in tracklets
            ]
        )
        return {column: tracklets[row] for column, row in assign(1 - costs).items()}

    def _costs(
        self,
        tracklet: Tracklet,
        time: float,
        boxes: np.ndarray,
        colors: np.ndarray,
        classes: np.ndarray,
    ) -> np.ndarray:
        last = tracklet.detections[-1]
        # It went on as before, or stopped, or the camera follows it.
        guesses = (
            np.stack([tracklet.expected(time), tracklet.motion.box, last.box])[:, None]
            * self._scale
        )
        boxes = boxes * self._scale
        scales = (sizes(guesses) + sizes(boxes)) / 2
        offsets = np.linalg.norm(centres(guesses) - centres(boxes), axis=-1) / scales
        rate = _REACH_PER_SECOND if len(tracklet.detections) > 1 else _REACH_PER_SECOND_AT_FIRST
        reach = min(_REACH + rate * (time - last.time), _MAX_REACH)
        distances = (offsets / reach + np.array([[0], [0.1], [0.1]])).min(0)
        # Only the frame's edge can make an object's box so much smaller at once.
        growth = np.log(sizes(boxes) / sizes(guesses[2]))
        is_cut = np.where(growth < 0, is_cut_off(boxes / self._scale), is_cut_off(last.box))
        is_another = (np.abs(growth) > np.log(_MAX_GROWTH)) & ~is_cut
        return (
            np.where(is_another, _LONE_RELINK_COST, distances)
            + 0.6 * np.abs(growth)
            + _CLASS_COST * (1 - np.sqrt(classes) @ np.sqrt(tracklet.classes))
            + _COLOR_COST * (1 - np.sqrt(colors) @ np.sqrt(tracklet.colors))
            + _COST_PER_UNSEEN_SECOND * (self._last_keyframe - last.time)
        )
