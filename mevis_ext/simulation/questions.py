"""Sentences about a simulated video, each with the tracks that it means."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from mevis_ext.language.query import ACTIONS, EVENTS, INTERACTIONS, Condition, Subject, Trait
from mevis_ext.modeling.selectors.ranking.actions import ANY_OF, CROSSINGS, NONE_OF, in_order
from mevis_ext.modeling.selectors.ranking.geometry import Geometry
from mevis_ext.modeling.selectors.ranking.relations import relation
from mevis_ext.simulation.videos import SimulatedVideo
from mevis_ext.simulation.wording import Speaker
from mevis_ext.structures.boxes import WHOLE

_UNMATCHED = 0.1  # So often a sentence is said although no track does what it says.
_PLAINEST = 1.3  # Of several that do a thing, one is meant if it does so much more of it.
_TURN = 30  # Degrees. A turn is said of a way that ends so far round, and "straight" of none.
_ADJECTIVES = {
    Trait.LEFTMOST: "leftmost", Trait.RIGHTMOST: "rightmost", Trait.TOP: "highest",
    Trait.MIDDLE: "middle", Trait.BIG: "largest", Trait.SMALL: "smallest", Trait.NEAR: "nearest",
    Trait.FAR: "farthest", Trait.FRONT: "front", Trait.BACK: "rear", Trait.FIRST: "",
    Trait.LAST: "last", Trait.FASTER: "fastest", Trait.SLOWER: "slowest",
}  # fmt: skip
_PREPOSITIONS = {
    Trait.WITH: "with", Trait.ON: "riding", Trait.UNDER: "under", Trait.BESIDE: "next to",
    Trait.LEFT_OF: "to the left of", Trait.BEHIND: "behind", Trait.AHEAD_OF: "in front of",
}  # fmt: skip
# From these values on, the measures of a relation say that it holds.
_HOLDS = {"contact": 0.2, "nearness": -0.7, "side": 0.25, "pursuit": 0.12, "flow": 0.15}
_HOLDS |= {"approach": 0.3, "overtaking": 0.15}
_ACTIONS = (
    *ACTIONS,
    *[Trait.MOVES, Trait.STILL, Trait.LEFT, Trait.RIGHT, Trait.RESTS] * 3,
    *[Trait.TURNS_LEFT, Trait.TURNS_RIGHT, Trait.STRAIGHT] * 2,
)


class Questioner:
    """
    Attributes:
        unreliable: The share of sentences whose words are not what the boxes show, as when an
            animal "turns left" on the spot. They teach that words are evidence, and no vetoes.
    """

    def __init__(self, video: SimulatedVideo, random: Generator, unreliable: float) -> None:
        self._video, self._random, self.unreliable = video, random, unreliable
        self._geometry, self._labels = Geometry(video.exact), np.array(video.exact.labels)
        self._is_candidate = (self._labels == self._labels[0]) & ~video.is_false
        self._speaker = Speaker(int(random.integers(2**31)))
        self._is_meant = self._is_candidate & video.is_main

    def __iter__(self) -> Iterator[tuple[str, np.ndarray]]:
        """Endless. Each sentence comes with bool [N]."""
        random, kinds = self._random, (self._plain, self._action, self._relation, self._comparison)
        while True:
            kind = random.choice(len(kinds), p=[0.05, 0.55, 0.28, 0.12])
            before, after, degrees = kinds[kind]()
            is_plural = kind < 3 and random.random() < 0.25
            is_all = is_plural and random.random() < 0.35
            degrees = degrees * (self._is_candidate if is_all else self._is_meant)
            meant = degrees > (0 if is_plural else degrees.max() / _PLAINEST)
            # Boxes show less of how two things stand to each other than of how one moves.
            unreliable = self.unreliable ** (1 / 2 if kind == 2 else 1)
            if not meant.any():
                if random.random() > _UNMATCHED:
                    continue
                if random.random() < 2 * unreliable * (not is_plural):
                    meant = self._someone(says_motion=True)
            elif not is_plural and meant.sum() > 1 and kind:
                continue
            elif not is_plural and (not kind or random.random() < unreliable):
                meant = self._someone(says_motion=kind > 0)
            elif kind and is_plural:
                meant ^= self._is_meant & (random.random(len(meant)) < unreliable / 2)
            if kind == 1 and meant.sum() == 1 and not before and random.random() < 0.15:
                # Beside an action, a size often only describes.
                sizes = self._geometry.each(lambda x: x.size)
                is_big = sizes[meant][0] > sizes[self._is_meant].mean()
                before = "big" if is_big == (random.random() < 0.7) else "small"
            number = "all" if is_all else "many" if is_plural else 1
            if number == "many" and meant.sum() in (2, 3) and random.random() < 0.4:
                number = int(meant.sum())
            noun = (
                self._labels[0] if random.random() < 0.9 or not self._is_candidate.all() else "one"
            )
            opening = "the" if number == 1 else "$determiner"
            yield self._speaker.text(f"@{number} {opening} {before} {noun}*n {after}"), meant

    def _someone(self, says_motion: bool) -> np.ndarray:
        speeds = np.exp(self._geometry.speeds)
        odds = self._is_meant * (
            speeds if says_motion else speeds ** (1 / 3) * self._geometry.prominence**2
        )
        return np.arange(len(odds)) == self._random.choice(len(odds), p=odds / odds.sum())

    def _plain(self) -> tuple[str, str, np.ndarray]:
        return "", "", self._is_candidate

    def _action(self) -> tuple[str, str, np.ndarray]:
        first, second = (_ACTIONS[each] for each in self._random.integers(len(_ACTIONS), size=2))
        holds, form = self._does(first), self._random.random()
        if form < 0.08 and first is not Trait.RESTS:
            return "", f"not ${first.name}", ~holds
        if form < 0.3 and first is not second and {first, second} <= ANY_OF.keys():
            orders = [
                in_order([self._steps(x, first), self._steps(x, second)])
                for x in self._video.events
            ]
            holds = holds & self._does(second) & (np.array(orders) > 0.5)
            return "", f"${first.name} and then ${second.name}", holds
        if form < 0.4 and first in ANY_OF and (holds & self._is_meant).sum() > 1:
            pairs = zip(self._geometry.steps, self._video.events, strict=True)
            onsets = np.array(
                [x.times[(self._steps(each, first) > 0.5).argmax()] for x, each in pairs]
            )
            word, sign = [("first", -1), ("last", 1)][self._random.integers(2)]
            return (
                word,
                f"to @plain ${first.name}",
                self._nth(sign * onsets, holds & self._is_meant, 0),
            )
        if form < 0.55 and first is not second:
            return "", f"${first.name} and ${second.name}", holds & self._does(second)
        bends = np.array([each.bend for each in self._geometry.steps])
        turns = {Trait.TURNS_LEFT: bends, Trait.TURNS_RIGHT: -bends}
        if first in turns or first is Trait.STRAIGHT:
            degrees = turns.get(first, 2 * _TURN - np.abs(bends))
            holds = holds * degrees * (degrees > _TURN)
        elif first in ANY_OF:
            holds = holds * [self._steps(each, first).mean() for each in self._video.events]
        return "", f"${first.name}", holds

    def _relation(self) -> tuple[str, str, np.ndarray]:
        traits = (*INTERACTIONS, *_PREPOSITIONS)
        trait, label = traits[self._random.integers(len(traits))], self._random.choice(self._labels)
        self._speaker.lists["object"] = [
            f"{'another' if label == self._labels[0] else 'a'} {label}"
        ]
        others = np.flatnonzero((self._labels == label) & self._video.is_main)
        columns = relation(self._geometry, Condition(trait, "", other=Subject()), others)
        holds = {each.feature: each.values > _HOLDS[each.feature] for each in columns}
        pursues = holds.pop("pursuit", False) & holds.get("nearness", True)
        words = f"{_PREPOSITIONS[trait]} $object" if trait in _PREPOSITIONS else f"${trait.name}"
        return (
            "",
            words,
            self._is_candidate & (pursues | (bool(holds) & np.all([*holds.values()], 0))),
        )

    def _comparison(self) -> tuple[str, str, np.ndarray]:
        trait = list(_ADJECTIVES)[self._random.integers(len(_ADJECTIVES))]
        columns = {
            x.feature: x.values
            for x in self._geometry.comparison(Condition(trait, ""), self._is_candidate)
        }
        values = sum(columns.values()) if "rank.depth" in columns else next(iter(columns.values()))
        among, travels = self._is_meant, self._does(Trait.MOVES)[self._is_meant].all()
        if "rank.front" in columns and travels:
            values = columns["rank.front"]
        elif "rank.lead" in columns and not (
            travels and np.ptp(columns["rank.arrival"][among]) < 1
        ):
            values = columns["rank.arrival"]
        skip = int(self._random.choice(3, p=[0.7, 0.22, 0.08]))
        if trait is Trait.MIDDLE:
            holds = self._nth(np.array(values), among, among.sum() // 2) & (among.sum() in (3, 5))
            return "middle", "", holds if holds.any() else self._is_candidate
        if trait in (Trait.FRONT, Trait.BACK):
            skip = 0
        ordinal = f"{{@skip{skip} $nth}}" if skip or trait is Trait.FIRST else ""
        return f"{ordinal} {_ADJECTIVES[trait]}", "", self._nth(np.array(values), among, skip)

    def _nth(self, values: np.ndarray, among: np.ndarray, skip: int) -> np.ndarray:
        """All that are about as far on as the one in that place."""
        ranked = np.sort(values[among])[::-1]
        return among & (np.abs(values - ranked[skip : skip + 1, None]) <= 0.05).any(0)

    def _does(self, trait: Trait) -> np.ndarray:
        if trait in CROSSINGS:
            end, edges = CROSSINGS[trait]
            margins = [
                np.abs(x.boxes - WHOLE)[:, edges].min(1) for x in self._geometry.trajectories
            ]
            return np.array([each[end] < 0.01 and each.max() > 0.08 for each in margins])
        if trait in NONE_OF:
            others = np.any([self._does(each) for each in NONE_OF[trait]], axis=0)
            return ~others & (self._does(Trait.MOVES) if trait is Trait.STRAIGHT else True)
        # A way is said of one that keeps to it for a while.
        least = (
            0.25 if trait in (Trait.MOVES, *EVENTS[4:10], Trait.SIDEWAYS, Trait.VERTICALLY) else 0
        )
        return np.array(
            [(self._steps(each, trait) > 0.5).mean() > least for each in self._video.events]
        )

    def _steps(self, events: np.ndarray, trait: Trait) -> np.ndarray:
        return events[:, [EVENTS.index(each) for each in ANY_OF[trait]]].max(1)
