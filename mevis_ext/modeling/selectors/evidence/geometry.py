"""What boxes show: motion, place, relations and prominence. Truths run from 0 to 1."""

from collections.abc import Sequence

import numpy as np

from mevis_ext.language.actions import CROSSINGS, RANKINGS, Action
from mevis_ext.language.parsing.query import COMPARISONS, Condition, Phase, Subject, Trait
from mevis_ext.modeling.motion.trajectory import Trajectory, trajectories_of
from mevis_ext.modeling.selectors.rules.comparisons import preference, standing
from mevis_ext.modeling.selectors.rules.judge import salience
from mevis_ext.modeling.selectors.rules.relations import relation, relations
from mevis_ext.modeling.selectors.rules.traits import MOTIONS
from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import is_cut_off
from mevis_ext.structures.spans import Spans

BACKGROUND = 0.15  # Beside the most prominent that fits, one with less than this share.
INSIDE = 0.7  # With this share of its box in another's, a track is a piece of that.
PEER = 0.48  # One with this share of the greatest prominence.
_GUESSED = 0.15  # A box with less presence only bridges a gap.
_HUMBLE = (Trait.SMALL, Trait.FAR, Trait.BACK)  # These ask for what is not prominent.
_PLACES = (Trait.LEFT, Trait.RIGHT, Trait.TOP, Trait.BOTTOM, Trait.MIDDLE)
_SIZES = (Trait.BIG, Trait.SMALL)
_CALM = (Action.STILL, Action.WAITS, Action.STOPS, Action.STARTS, *RANKINGS)
_ORDERS = (Trait.FIRST, Trait.LAST)


class Geometry:
    """Attributes: rows: those of the N tracks that are ever present, which all arrays follow."""

    def __init__(self, tracks: Tracks) -> None:
        found = trajectories_of(tracks)
        self.rows = [row for row, each in enumerate(found) if each is not None]
        self.trajectories = [each for each in found if each is not None]
        self._spans = Spans([each.frames for each in self.trajectories])
        # Of each track's first and last frame, [N, 2].
        shots = np.zeros(len(tracks.times)) if tracks.cuts is None else tracks.cuts.numpy().cumsum()
        self._shots = np.array([shots[each.frames[[0, -1]]] for each in self.trajectories])
        self._is_at_edge = np.array([is_cut_off(each.boxes[[0, -1]]) for each in self.trajectories])
        self.is_photograph = len(tracks.times) == 1
        step = float(tracks.times[-1] - tracks.times[0]) / len(tracks.times) or 1.0
        self._salience = np.array([salience(each, step) for each in self.trajectories])
        centrality = [1 - np.abs(each.centres[:, 0] - 0.5).mean() for each in self.trajectories]
        self.prominence = self._salience * centrality
        edges = [(np.abs(each.boxes - 0.5) > 0.48).sum(1).mean() for each in self.trajectories]
        self.is_backdrop = np.array(edges) > 1.5
        # What a search found along the frame's edges is large, and draws no eye.
        if tracks.has("class_scores"):
            is_found = ~tracks.class_scores[self.rows].any(1).numpy()
            self.prominence *= np.where(is_found & self.is_backdrop, 0.4, 1)
        self.sizes = np.array([each.size for each in self.trajectories])

    def motion(self, condition: Condition) -> np.ndarray | None:
        if self.is_photograph:
            return None
        measure = MOTIONS[condition.trait]
        truth = np.array([max(map(measure, t.parts(condition.phase))) for t in self.trajectories])
        return 1 - truth if condition.is_negated else truth

    def relation(self, condition: Condition, others: Sequence[int]) -> np.ndarray | None:
        if self.is_photograph and condition.trait in (Trait.GOES_TO, Trait.GOES_FROM):
            return None
        truth = relations(condition.trait, condition.phase, self.trajectories, others)
        return 1 - truth if condition.is_negated else truth

    def belonging(self, owners: Sequence[int]) -> np.ndarray:
        """Whether each lies on or at one of the owners."""
        rows, (beside, inside) = np.array(owners), np.zeros((2, len(self.rows)))
        for row, trajectory in enumerate(self.trajectories):
            near = self._spans.meeting(row, rows)
            beside[row] = relation(Trait.BESIDE, trajectory, [self.trajectories[x] for x in near])
            inside[row] = max((self.inside(row, owner) for owner in near), default=0)
        is_owner = np.isin(range(len(self.rows)), owners)
        return (0.5 * beside**4 + 0.5 * inside) * np.where(is_owner, 0.3, 1)

    def surrounds(self, is_thing: np.ndarray) -> np.ndarray:
        """bool [N], whether each is a backdrop around the most prominent of some things."""
        main = int((self.prominence * is_thing).argmax())
        backdrops = enumerate(self.is_backdrop & is_thing.any())
        return np.array([each and self.inside(main, row) > INSIDE for row, each in backdrops])

    def continuations(self, row: int) -> np.ndarray:
        """bool [N], which may be the same object as this one.

        They are never seen together, nor part at a cut or the frame's edge.
        """
        spans, shots, is_at_edge = self._spans, self._shots, self._is_at_edge
        leads_to = ~(is_at_edge[row, 1] | is_at_edge[:, 0]) & (shots[row, 1] == shots[:, 0])
        follows = ~(is_at_edge[:, 1] | is_at_edge[row, 0]) & (shots[:, 1] == shots[row, 0])
        found = np.where(spans.lasts[row] < spans.firsts, leads_to, follows)
        for other in spans.meeting(row, np.arange(len(found))):
            pair = self.trajectories[row], self.trajectories[other]
            mine, theirs = (each.frames[each.presence > _GUESSED] for each in pair)
            found[other] = other == row or not np.isin(mine, theirs).any()
        return found

    def overlap(self, first: int, second: int) -> float:
        """How much of the smaller lies in the other."""
        return max(self.inside(first, second), self.inside(second, first))

    def comparisons(self, subject: Subject, rivals: np.ndarray) -> dict[str, np.ndarray]:
        """By their words, how well each track suits them beside its rivals, bool [N]."""
        peers = rivals & (self._salience >= PEER * self._salience[rivals].max())
        suits = {}
        for each in self._comparisons(subject):
            among = rivals if each.trait in _HUMBLE or peers.sum() < 2 else peers
            found = preference(self._standings(each, rivals), among)
            # In "a big van turning left", size only describes, and distance hides it.
            describes = subject.claims and each.trait in _SIZES and not each.is_extreme
            least = 0.7 if describes else 0.5 * each.is_hint
            suits[each.words] = least + (1 - least) * found
        return suits

    def weight_of_prominence(self, subject: Subject) -> float:
        if any(each.trait in _HUMBLE for each in subject.conditions):
            return 0.2
        # One who says just how a thing moves is not relying on its catching the eye.
        return 0.1 if _is_told(subject) else 1.0

    def liveliness(self, subject: Subject) -> np.ndarray:
        """[N], logs. What boxes cannot show is likely said of one that stirs, and is whole."""
        actions = {each.action for each in subject.claims}
        found = np.zeros(len(self.rows))
        if not subject.acts or _is_told(subject) or self.is_photograph:
            return found
        is_calm = any(c.is_negated or c.action in _CALM for c in subject.claims) or any(
            c.is_negated or c.trait in (Trait.STILL, Trait.SLOW) for c in subject.conditions
        )
        if not is_calm:
            found += np.log([min(each.speed(0.5), 1) + 0.05 for each in self.trajectories])
        if actions.isdisjoint(CROSSINGS):
            found -= [is_cut_off(each.boxes).mean() for each in self.trajectories]
        return found - found.max()

    def order(self, subject: Subject, ranked: list[int]) -> list[int]:
        """As "leftmost" or "second" put them. As they are, if the words give no strict order."""
        strict = [
            each
            for each in self._comparisons(subject)
            if each.is_extreme or (each.trait in _ORDERS and not each.is_hint)
        ]
        if not (strict or subject.skip):
            return ranked
        condition = strict[-1] if strict else Condition(Trait.FIRST, "")
        standings = self._standings(condition, np.isin(range(len(self.rows)), ranked))
        return sorted(ranked, key=lambda each: -standings[each])

    def _comparisons(self, subject: Subject) -> list[Condition]:
        unseen = (Trait.FAST, Trait.SLOW) if self.is_photograph else ()
        return [c for c in subject.conditions if c.trait in COMPARISONS and c.trait not in unseen]

    def _standings(self, condition: Condition, rivals: np.ndarray) -> np.ndarray:
        weights = rivals * self.prominence / (rivals * self.prominence).sum()
        parts = [_stretch(each, condition.phase) for each in self.trajectories]
        found = standing(condition.trait, parts, weights)
        if condition.phase is Phase.THROUGHOUT and condition.trait in _PLACES:
            # People say where a thing is by where they first saw it, too.
            early = [_stretch(each, Phase.EARLY) for each in self.trajectories]
            found = (found + standing(condition.trait, early, weights)) / 2
        return -found if condition.is_negated else found

    def inside(self, first: int, second: int) -> float:
        own, theirs = self.trajectories[first], self.trajectories[second]
        _, at, there = np.intersect1d(own.frames, theirs.frames, return_indices=True)
        if len(at) == 0:
            return 0.0
        a, b = own.boxes[at], theirs.boxes[there]
        shared = (np.minimum(a, b)[:, 2:] - np.maximum(a, b)[:, :2]).clip(min=0).prod(1)
        return float(np.mean(shared / (a[:, 2:] - a[:, :2]).prod(1).clip(min=1e-9)))


def _is_told(subject: Subject) -> bool:
    """Whether the words say just how it moves."""
    return any(c.action is not Action.MOVES and not c.is_hint for c in subject.claims)


def _stretch(trajectory: Trajectory, phase: Phase) -> Trajectory:
    return list(trajectory.parts(phase))[-1 if phase is Phase.LATE else 0]
