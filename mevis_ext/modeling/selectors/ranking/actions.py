"""The features of how a track moves by itself."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy.special import logit

from mevis_ext.language.query import ACTIONS, EVENTS, Condition, Phase, Trait
from mevis_ext.modeling.motion.network import MotionModel
from mevis_ext.modeling.motion.steps import Steps
from mevis_ext.modeling.selectors.ranking.geometry import Geometry, weights
from mevis_ext.modeling.selectors.ranking.table import Column
from mevis_ext.structures.boxes import WHOLE

_TURNS = (Trait.TURNS_LEFT, Trait.TURNS_RIGHT, Trait.TURNS_BACK)
# Traits that hold if any of some events does, and those that hold if none does.
ANY_OF = {each: (each,) for each in EVENTS} | {
    Trait.TURNS: _TURNS,
    Trait.SIDEWAYS: (Trait.LEFT, Trait.RIGHT),
    Trait.VERTICALLY: (Trait.UP, Trait.DOWN),
    Trait.ARRIVES: (Trait.STOPS,),
}
NONE_OF = {Trait.STILL: (Trait.MOVES,), Trait.RESTS: (Trait.MOVES,), Trait.STRAIGHT: _TURNS}
# The axis of each way, of right, down and nearer, and its sign.
_WAYS = {Trait.LEFT: (0, -1), Trait.RIGHT: (0, 1), Trait.UP: (1, -1), Trait.DOWN: (1, 1)}
_WAYS |= {Trait.AWAY: (2, -1), Trait.NEARER: (2, 1)}
# Which end of a track crosses which of the frame's edges.
CROSSINGS = {
    Trait.ENTERS: (0, slice(None)),
    Trait.ENTERS_LEFT: (0, slice(0, 1)),
    Trait.ENTERS_RIGHT: (0, slice(2, -1)),
    Trait.LEAVES: (-1, slice(None)),
    Trait.LEAVES_LEFT: (-1, slice(0, 1)),
    Trait.LEAVES_RIGHT: (-1, slice(2, -1)),
}


class Actions:
    def __init__(self, geometry: Geometry, model: MotionModel) -> None:
        self._geometry, self._model = geometry, model

    @cached_property
    def _events(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return list(map(self._model.events, self._geometry.steps))

    def columns(self, conditions: Sequence[Condition]) -> Iterator[Column]:
        said = [each for each in conditions if each.trait in ACTIONS]
        done = [each for each in said if not each.is_negated and each.trait is not Trait.RESTS]
        for each in said:
            # Beside other actions, "still" and "straight" speak of a part of the track.
            is_partial = any(x.trait not in (*NONE_OF, Trait.MOVES) for x in done) or each.step > 0
            for name, values in self._measures(each, is_partial):
                yield Column(name, each.words, values, each.is_negated)
        if len(ordered := sorted((x for x in done if x.step), key=lambda x: x.step)) > 1:
            tracks = zip(*(self._under_way(each.trait) for each in ordered), strict=True)
            words = " and then ".join(each.words for each in ordered)
            yield Column("order", words, np.array(list(map(in_order, tracks))))
        for each in (x for x in conditions if x.trait in (Trait.EARLIER, Trait.LATER)):
            under_way = self._under_way(done[0].trait if done else Trait.ENTERS)
            pairs = zip(self._geometry.steps, under_way, strict=True)
            onsets = np.array([x.times[(now >= now.max() / 2).argmax()] for x, now in pairs])
            values = onsets if each.trait is Trait.LATER else -onsets
            yield Column("rank.onset", each.words, values, each.is_negated, each.skip)

    def _measures(self, condition: Condition, is_partial: bool) -> Iterator[tuple[str, np.ndarray]]:
        trait, phase, geometry = condition.trait, condition.phase, self._geometry
        if trait in CROSSINGS:
            end, edges = CROSSINGS[trait]
            yield "absence", geometry.each(lambda x: abs(x.times[end] - geometry.times[end]))
            yield "edge", geometry.each(lambda x: -np.abs(x.boxes[end] - WHOLE)[edges].min())
            if edges.start is not None:
                way = Trait.RIGHT if bool(edges.start) == bool(end) else Trait.LEFT
                yield "travel", np.array([_travel(each, way) for each in geometry.steps])
            return
        if trait is Trait.RESTS:
            yield from () if is_partial else [("rest", -geometry.usual_speeds)]
            return
        is_whole = phase is Phase.THROUGHOUT
        if is_partial or not is_whole:
            trait = {Trait.STILL: Trait.WAITS, Trait.STRAIGHT: Trait.MOVES}.get(trait, trait)
        events = [EVENTS.index(each) for each in (ANY_OF | NONE_OF)[trait]]
        under_way = self._under_way(trait)
        ever = np.array([each[events].max() for _, each in self._events])
        if not is_whole:
            ever = np.array([np.average(x, weights=weights(len(x), phase)) for x in under_way])
        first = EVENTS[events[0]]
        group = "way" if first in _WAYS else "pace" if first.value < Trait.LEFT.value else "turn"
        yield f"event.{group}", logit(ever.clip(1e-6, 1 - 1e-6)) * (-1 if trait in NONE_OF else 1)
        if not is_whole:
            return
        if first in _WAYS:
            travel = [max(_travel(x, EVENTS[each]) for each in events) for x in geometry.steps]
            yield "travel", np.array(travel)
            if not condition.step:
                yield "duration", np.array([each.mean() for each in under_way])
        elif first in _TURNS:
            bends = np.array([each.bend for each in geometry.steps])
            sides = {Trait.TURNS_LEFT: bends, Trait.TURNS_RIGHT: -bends}
            if trait is Trait.STRAIGHT:
                yield "straightness", -np.abs(bends)
            else:
                yield "bend", sides.get(trait, np.abs(bends))
        elif trait is Trait.MOVES:
            yield from (("speed", geometry.speeds), ("speed.usual", geometry.usual_speeds))
        elif first is Trait.MOVES:
            yield "stillness", -geometry.speeds
            yield "stillness.usual", -geometry.usual_speeds

    def _under_way(self, trait: Trait) -> list[np.ndarray]:
        """For each track [S], that it holds at each step."""
        if trait in CROSSINGS:
            return [np.eye(1, len(x), CROSSINGS[trait][0] % len(x))[0] for x, _ in self._events]
        events = [EVENTS.index(each) for each in (ANY_OF | NONE_OF)[trait]]
        return [np.abs((trait in NONE_OF) - now[:, events].max(1)) for now, _ in self._events]


def _travel(steps: Steps, way: Trait) -> float:
    """The furthest that it goes that way in one stretch, in its own sizes."""
    axis, sign = _WAYS[way]
    path = sign * np.c_[steps.path, steps.growth.sum(1)][:, axis]
    return float((path - np.minimum.accumulate(path)).max())


def in_order(events: Sequence[np.ndarray]) -> float:
    """How much of each event's best moment [S] is left, if each must come after the one before."""
    best, *later = (steps / (steps.max() + 1e-9) for steps in events)
    for steps in later:
        best = np.concatenate([[0], np.maximum.accumulate(best)[:-1]]) * steps
    return float(best.max())
