"""The features of where tracks are, how prominent they are, and how they compare in that."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from mevis_ext.language.query import COMPARISONS, MOTIONS, Condition, Phase, Subject, Trait
from mevis_ext.modeling.motion.steps import Steps
from mevis_ext.modeling.motion.trajectory import Trajectory, trajectories_of
from mevis_ext.modeling.selectors.ranking.table import MIDDLE, Column
from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import centres, share_inside, sizes
from mevis_ext.structures.spans import Spans

_PHASE_POWER = 4  # How sharply "at first" and "at the end" weigh the ends of a track.
_SLOWEST = 0.05  # Sizes a second. A box jitters so much.
_NOTICED = -1.0  # The log of a share of the largest rival's prominence.
_CALM = (Trait.STILL, Trait.RESTS, Trait.WAITS, Trait.STOPS, Trait.SLOWER, Trait.LEAST)
_OF_MOTION = (*MOTIONS, Trait.FIRST, Trait.LAST)
_PAIRS = {
    Trait.LEFTMOST: Trait.RIGHTMOST,
    Trait.TOP: Trait.BOTTOM,
    Trait.SMALL: Trait.BIG,
    Trait.FAR: Trait.NEAR,
    Trait.BACK: Trait.FRONT,
    Trait.LAST: Trait.FIRST,
    Trait.SLOWER: Trait.FASTER,
    Trait.LEAST: Trait.MOST,
}


class Geometry:
    """Attributes: rows: those of the N tracks that are ever present, which all arrays follow."""

    def __init__(self, tracks: Tracks) -> None:
        found = trajectories_of(tracks)
        self.rows = [row for row, each in enumerate(found) if each is not None]
        self.trajectories = [each for each in found if each is not None]
        self.spans = Spans([each.frames for each in self.trajectories])
        self.times = tracks.times.double().numpy()
        self.is_video = len(self.times) > 1
        # The root of the share of all the video's pixels that its boxes cover.
        areas = self.each(lambda x: x.presence @ sizes(x.boxes) ** 2)
        self.prominence = np.sqrt(areas / len(self.times))

    def each(self, measure: Callable[[Trajectory], float]) -> np.ndarray:
        return np.array(list(map(measure, self.trajectories)), float)

    @cached_property
    def steps(self) -> list[Steps]:
        return list(map(Steps, self.trajectories))

    @cached_property
    def _step_speeds(self) -> list[np.ndarray]:
        return list(map(Trajectory.speeds, self.trajectories))

    @cached_property
    def speeds(self) -> np.ndarray:
        """[N], the logs of the means."""
        return np.log(np.array(list(map(np.mean, self._step_speeds))) + _SLOWEST)

    @cached_property
    def usual_speeds(self) -> np.ndarray:
        """[N], the logs of the medians, which a track's brief leap to another object leaves."""
        return np.log(np.array(list(map(np.median, self._step_speeds))) + _SLOWEST)

    def says_motion(self, subject: Subject) -> bool:
        """Whether the words say how it moves. Its size then matters less."""
        return self.is_video and any(each.trait in _OF_MOTION for each in subject.conditions)

    def inside(self, row: int, other: int) -> float:
        """How much of one's box lies in another's, over the first one's time."""
        own, theirs = self.trajectories[row], self.trajectories[other]
        at, there = own.shared_frames(theirs)
        return float(share_inside(own.boxes[at], theirs.boxes[there]).sum() / len(own.frames))

    def priors(
        self, subject: Subject, is_candidate: np.ndarray, is_named: np.ndarray
    ) -> Iterator[Column]:
        """What makes a track likely to be spoken of, whatever is said."""
        says_motion = self.says_motion(subject)
        relative_size = np.log(self.prominence / self.prominence[is_candidate].max())
        named, unnamed = (np.where(x, 0, np.nan) for x in (is_named, ~is_named))
        if subject.is_all:
            yield Column("size.all", "its size", relative_size + named)
        elif says_motion:  # Any that is easily seen may be meant.
            yield Column("size.motion", "its size", relative_size.clip(max=_NOTICED) + named)
        else:
            yield Column("size", "its size", relative_size + named)
            yield Column("centre", "its place", -np.abs(self._mean_boxes()[0][:, 0] - 1 / 2))
            if not self.is_video:  # A photograph is composed around its subject.
                yield Column("area", "its size", np.log(self.prominence) + named)
                margins = self.each(lambda x: min(x.boxes[0, 0], 1 - x.boxes[0, 2]))
                yield Column("uncut", "its place", margins + named)
        # For "all", one that is often missed still counts, so its sure frames weigh more.
        scores = self.each(lambda x: np.average(x.presence, weights=x.presence**subject.is_all))
        scores += named
        yield Column("presence", "the detector", scores)
        if not self.is_video:  # In a video, a faint thing proves true by lasting.
            yield Column("confidence", "the detector", scores)
        if not is_named.all():
            if subject.kind.moves:  # Other things that a search is for are mostly small.
                yield Column("size.unnamed", "its size", np.log(self.prominence) + unnamed)
            pieces = np.full(len(self.rows), np.nan)
            for row in np.flatnonzero(~is_named).tolist():
                wholes = self.spans.meeting(row, np.flatnonzero(is_candidate | ~is_named))
                pieces[row] = max((self.inside(row, x) for x in wholes if x != row), default=0)
            yield Column("whole" if subject.kind.moves else "piece", "being whole", -pieces)
        if self.is_video and not subject.is_all:
            frames = self.each(lambda x: len(x.frames))
            yield Column("time", "its time in view", np.log(frames / frames[is_candidate].max()))
            is_calm = any(
                x.trait in _CALM or (x.trait in MOTIONS and x.is_negated)
                for x in subject.conditions
            )
            is_placed = not says_motion and any(x.trait in COMPARISONS for x in subject.conditions)
            if not (is_calm or is_placed):
                yield Column("activity" + ".motion" * says_motion, "its motion", self.speeds)

    def comparison(
        self, condition: Condition, is_candidate: np.ndarray, says_motion: bool = False
    ) -> Iterator[Column]:
        trait, sign = (
            _PAIRS.get(condition.trait, condition.trait),
            1 - 2 * (condition.trait in _PAIRS),
        )
        places, bottoms, scales = self._mean_boxes(condition.phase)
        found: dict[str, np.ndarray] = {}
        if trait is Trait.MIDDLE:
            found = {"rank.middle": places[:, 0], "middle": -np.abs(places - 1 / 2).max(1)}
        elif trait in (Trait.RIGHTMOST, Trait.BOTTOM):
            name, values = (
                ("across", places[:, 0]) if trait is Trait.RIGHTMOST else ("height", places[:, 1])
            )
            found = {f"rank.{name}": values} | ({} if condition.skip else {name: values - 1 / 2})
        elif trait is Trait.BIG:
            found = {"rank.size.motion" if says_motion else "rank.size": scales}
        elif trait in (Trait.NEAR, Trait.FRONT) or (trait is Trait.FIRST and not self.is_video):
            found = {"rank.depth": bottoms, "rank.scale": scales}
        if self.is_video and trait is Trait.FRONT:
            found["rank.front"] = self._lead(is_candidate, condition.phase)
        elif self.is_video and trait is Trait.FIRST:
            arrivals = self.each(lambda x: x.times[0])
            found = {
                "rank.lead": self._lead(is_candidate, condition.phase),
                "rank.arrival": -arrivals,
            }
        elif self.is_video and trait in (Trait.FASTER, Trait.MOST):
            seconds = self.each(lambda x: x.duration or 1) ** (trait is Trait.MOST)
            found = {"rank.pace": self.speeds + np.log(seconds)}
        skip = MIDDLE if trait is Trait.MIDDLE else condition.skip
        for name, values in found.items():
            yield Column(name, condition.words, sign * values, condition.is_negated, skip)

    def _mean_boxes(self, phase: Phase = Phase.THROUGHOUT) -> tuple[np.ndarray, ...]:
        """Returns: the centres [N, 2], the lower edges [N], and the logs of the sizes [N]."""
        means = (np.average(x.boxes, 0, weights(len(x.boxes), phase)) for x in self.trajectories)
        boxes = np.array(list(means))
        return centres(boxes), boxes[:, -1], np.log(sizes(boxes))

    def _lead(self, is_candidate: np.ndarray, phase: Phase) -> np.ndarray:
        """[N], how far each is ahead of the candidates, along the way that they go together."""
        shares = self.prominence**2 * is_candidate
        shares /= shares.sum()
        ways = np.array([[*x.path[-1], x.growth[-1].mean()] for x in self.trajectories])
        heading = shares @ (ways / (np.linalg.norm(ways, axis=1, keepdims=True) + 1))
        unit = shares @ self.each(lambda x: x.size)
        advances = [
            np.c_[x.centres * [x.aspect, 1] / unit, np.log(sizes(x.boxes))] @ heading
            for x in self.trajectories
        ]
        sums, totals = np.zeros((2, len(self.times))) + 1e-9
        for trajectory, advance, share in zip(self.trajectories, advances, shares, strict=True):
            sums[trajectory.frames] += share * advance
            totals[trajectory.frames] += share
        leads = (
            own - (sums / totals)[x.frames]
            for x, own in zip(self.trajectories, advances, strict=True)
        )
        return np.array([np.average(each, weights=weights(len(each), phase)) for each in leads])


def weights(count: int, phase: Phase) -> np.ndarray:
    """Of a track's frames. People say where a thing is by where they first saw it, too."""
    late = np.arange(1, count + 1) / count
    power = 1 if phase is Phase.THROUGHOUT else _PHASE_POWER
    return (late if phase is Phase.LATE else late[::-1]) ** power
