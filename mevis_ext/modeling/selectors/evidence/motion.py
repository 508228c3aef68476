"""How true a sentence's claims are of each track's motion. Truths run from 0 to 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from mevis_ext.language.actions import EVENTS, RANKINGS, TURNINGS, Action, Phase
from mevis_ext.language.parsing.query import Claim
from mevis_ext.modeling.motion.events import Steps, ramp, smooth
from mevis_ext.modeling.motion.interactions import crossing, interaction
from mevis_ext.modeling.motion.trajectory import Trajectory
from mevis_ext.structures.boxes import is_cut_off
from mevis_ext.structures.spans import Spans

# That each of EVENTS is under way at each step [S, E], and that it ever happens [E].
EventReader = Callable[[Steps], tuple[np.ndarray, np.ndarray]]

_CROSSINGS = {
    Action.ENTERS: (True, None),
    Action.ENTERS_LEFT: (True, 0),
    Action.ENTERS_RIGHT: (True, 2),
    Action.LEAVES: (False, None),
    Action.LEAVES_LEFT: (False, 0),
    Action.LEAVES_RIGHT: (False, 2),
}
_AXES = {Action.SIDEWAYS: (Action.LEFT, Action.RIGHT), Action.VERTICALLY: (Action.UP, Action.DOWN)}
_FLOWS = (Action.ACCOMPANIES, Action.OPPOSES)
# Said alone, these suit best the one that does them all the time.
_LASTING = (Action.MOVES, Action.STRAIGHT, *EVENTS[4:10], *_AXES)
# The differences that anyone would notice: the log of a ratio, and seconds.
_PACE_STEP = 0.15
_TIME_STEP = 0.25
_VIEWERS_SIDE = 0.3
_PHASE_FADES = (0.3, 0.55)  # Between these shares of a track, it ceases to be early.


@dataclass(frozen=True, eq=False)
class Occurrence:
    """Attributes: steps: [S], that it is under way. ever: that it happens at all."""

    steps: np.ndarray
    ever: float

    def __or__(self, other: "Occurrence") -> "Occurrence":
        return Occurrence(np.maximum(self.steps, other.steps), max(self.ever, other.ever))

    def __mul__(self, share: float) -> "Occurrence":
        return Occurrence(self.steps * share, self.ever * share)


class Mover:
    """What one track does."""

    def __init__(
        self, trajectory: Trajectory, duration: tuple[float, float], reader: EventReader
    ) -> None:
        self.steps, self._duration = Steps(trajectory), duration
        now, ever = reader(self.steps)
        self._events = dict(zip(EVENTS, map(Occurrence, now.T, ever), strict=True))

    def does(self, action: Action, is_alone: bool) -> Occurrence:
        """Args: is_alone: nothing else is said to happen, so this speaks of the whole track."""
        events, moves = self._events, self._events[Action.MOVES]
        if action in _CROSSINGS:
            return _occurrence(crossing(self.steps, self._duration, *_CROSSINGS[action]))
        if action in _AXES:
            one, other = _AXES[action]
            return events[one] | events[other]
        if action is Action.ARRIVES:
            stops = events[Action.STOPS]
            return stops if stops.ever > 0.5 else stops | self.does(Action.ENTERS, is_alone)
        if action is Action.STILL:
            waits = events[Action.WAITS]
            return Occurrence(waits.steps, 1 - moves.ever) if is_alone else waits
        if action is Action.STRAIGHT:
            turns = self._turns
            ever = moves.ever * (1 - turns.ever * is_alone)
            return Occurrence(moves.steps * (1 - turns.steps), ever)
        found = self._turns if action is Action.TURNS else events[action]
        # What people also mean by the words.
        if action is Action.STOPS:
            return found | events[Action.WAITS] * 0.4 | events[Action.SLOWS_DOWN] * 0.2
        if action is Action.STARTS:
            return found | events[Action.SPEEDS_UP] * 0.3
        if action is Action.AWAY:  # It makes off in any direction but ours.
            return found | moves * (0.25 * (1 - events[Action.NEARER].ever))
        if action in (Action.TURNS_LEFT, Action.TURNS_RIGHT):
            # Some name the side of the picture that it turns towards.
            heads = events[Action.LEFT if action is Action.TURNS_LEFT else Action.RIGHT].steps
            late = np.ones(len(heads)).cumsum() ** 2 * moves.steps + 1e-6
            swings = 0.1 + 0.9 * self._reshaping.max()  # They speak of how its body swings round.
            return found | self._turns * (_VIEWERS_SIDE * swings * np.average(heads, weights=late))
        if action in (Action.JUMPS, *TURNINGS):
            # Of a turn or a leap on the spot, a box shows only that its shape changes.
            return found | _occurrence(0.3 * self._reshaping)
        return found

    def truth(self, action: Action, found: Occurrence, is_alone: bool) -> float:
        if not (is_alone and action in _LASTING):
            return found.ever
        share = found.steps.mean() / (found.steps.max() + 1e-6)
        return found.ever * (1 - (0.25 if action is Action.STRAIGHT else 0.7) * (1 - share))

    def during(self, found: Occurrence, phase: Phase) -> Occurrence:
        """What is left of it towards one end of the track."""
        if phase is Phase.THROUGHOUT:
            return found
        from_there = np.linspace(0, 1, len(found.steps))[:: 1 if phase is Phase.EARLY else -1]
        steps = found.steps * (1 - ramp(from_there, *_PHASE_FADES))
        return Occurrence(steps, found.ever * steps.max() / (found.steps.max() + 1e-9))

    def onset(self, found: Occurrence) -> float:
        return float(self.steps.times[(found.steps >= 0.6 * found.steps.max()).argmax()])

    @cached_property
    def speeds(self) -> np.ndarray:
        """[S], in sizes a second."""
        own = np.column_stack([self.steps.path, self.steps.growth.mean(1)])
        width = np.clip(0.25 / self.steps.seconds, 1, 4)
        return np.linalg.norm(np.gradient(smooth(own, width), axis=0), axis=1) / self.steps.seconds

    @cached_property
    def _turns(self) -> Occurrence:
        events = self._events
        return events[Action.TURNS_LEFT] | events[Action.TURNS_RIGHT] | events[Action.TURNS_BACK]

    @cached_property
    def _reshaping(self) -> np.ndarray:
        shape = smooth(self.steps.growth @ [1, -1], 1.5)
        return ramp(np.abs(shape - shape[0]), 0.15, 0.6)


class Motion:
    """Serves the N tracks that are ever present."""

    def __init__(
        self, trajectories: Sequence[Trajectory], duration: tuple[float, float], reader: EventReader
    ) -> None:
        self._trajectories, self._duration, self._reader = trajectories, duration, reader
        self._spans = Spans([each.frames for each in trajectories])
        self.soundness = np.array([each.soundness for each in trajectories])
        # A box shows little of a body that the frame cuts off, or that is only glimpsed.
        whole = [(~is_cut_off(each.boxes)).mean() for each in trajectories]
        self.clarity = ramp(np.array([len(each.frames) for each in trajectories]), 1, 6) * whole

    @cached_property
    def _movers(self) -> list[Mover]:
        return [Mover(each, self._duration, self._reader) for each in self._trajectories]

    @cached_property
    def _flow_weights(self) -> np.ndarray:
        return np.array([each.does(Action.MOVES, True).ever ** 2 + 1e-6 for each in self._movers])

    def truths(self, claims: dict[Claim, Sequence[int]]) -> dict[Claim, np.ndarray]:
        """Args: claims: each with the rows of its other object, if it has one."""
        is_alone = sum(not (each.is_negated or each.other) for each in claims) < 2
        is_whole = {c: is_alone and not c.step and c.phase is Phase.THROUGHOUT for c in claims}
        ordered = sorted((c for c in claims if c.step and not c.is_negated), key=lambda c: c.step)
        # Every turn begins and ends with going straight.
        turnless = (each for each in ordered if each.action is not Action.STRAIGHT)
        ordered = [next(same) for _, same in groupby(turnless, lambda each: each.action)]
        truths = {claim: np.zeros(len(self._movers)) for claim in claims}
        others = {claim: np.array(rows, int) for claim, rows in claims.items()}
        for row, mover in enumerate(self._movers):
            found = {
                c: mover.during(self._does(row, c, others[c], is_whole[c]), c.phase) for c in claims
            }
            for claim, each in found.items():
                if claim.is_negated:
                    truths[claim][row] = 1 - each.ever
                else:
                    truths[claim][row] = mover.truth(claim.action, each, is_whole[claim])
            if len(ordered) > 1:
                truths[ordered[-1]][row] *= _in_order([found[each].steps for each in ordered])
        return truths

    def standings(self, ranking: Action, claims: Sequence[Claim]) -> np.ndarray | None:
        """[N], in noticeable differences. None if nothing is said that it could be first to do."""
        sign = -1 if ranking in (Action.SLOWER, Action.LEAST, Action.EARLIER) else 1
        if ranking in (Action.FASTER, Action.SLOWER):
            values = [np.quantile(each.speeds, 0.75) + 0.1 for each in self._movers]
        elif ranking in (Action.MOST, Action.LEAST):
            values = [each.speeds.sum() * each.steps.seconds + 0.3 for each in self._movers]
        else:
            actions = [each.action for each in claims if not each.other]
            action = next((each for each in actions if each not in RANKINGS), None)
            if action is None:
                return None
            onsets = [each.onset(each.does(action, False)) for each in self._movers]
            return sign * np.array(onsets) / _TIME_STEP
        return sign * np.log(values) / _PACE_STEP

    def _does(self, row: int, claim: Claim, others: np.ndarray, is_alone: bool) -> Occurrence:
        mover = self._movers[row]
        if claim.other is None:
            return mover.does(claim.action, is_alone)
        others = others[others != row]
        near = self._spans.meeting(row, others)
        found = [interaction(claim.action, mover.steps, self._movers[each].steps) for each in near]
        if claim.action in _FLOWS and near:  # Two that go together both oppose a third.
            weights = self._flow_weights
            return _occurrence(weights[near] @ np.array(found) / weights[others].sum())
        return _occurrence(np.max([0 * mover.steps.times, *found], axis=0))


def _occurrence(steps: np.ndarray) -> Occurrence:
    return Occurrence(steps, float(steps.max()))


def _in_order(events: Sequence[np.ndarray]) -> float:
    """How much of each event's best moment [S] is left, if each must come after the one before."""
    best, *later = (steps / (steps.max() + 1e-9) for steps in events)
    for steps in later:
        best = np.concatenate([[0], np.maximum.accumulate(best)[:-1]]) * steps
    return float(best.max())
