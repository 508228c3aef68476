"""Weighing every track against one subject of a query."""

from dataclasses import dataclass, field

import numpy as np

from mevis_ext.language.parsing.kinds import LABEL_SEPARATOR, Kinds
from mevis_ext.language.parsing.query import COMPARISONS, Condition, Phase, Subject, Trait
from mevis_ext.modeling.motion.trajectory import Trajectory, trajectories_of
from mevis_ext.modeling.selectors.rules.comparisons import preference, standing
from mevis_ext.modeling.selectors.rules.relations import relations
from mevis_ext.modeling.selectors.rules.traits import MOTIONS, color_share, has_color, moves, ramp
from mevis_ext.structures import Tracks

# Beside the most prominent track that fits, one with less than this share is background.
_BACKGROUND = 0.15
# One with at least this share of the greatest salience is its peer.
_PEER = 0.48
# Of "the cars on the left", each must suit those words at least this well beside the best.
_ALSO_SUITS = 0.55
# A class with this share of the leading one's score may be meant too.
_RUNNER_UP = 0.25
_ROUGHLY_NAMED = 0.33
_LARGE = 0.5  # In frame heights.
_LONG_SECONDS = 4.0
# These ask for what is not prominent.
_HUMBLE = (Trait.SMALL, Trait.FAR, Trait.BACK)
_ORDERS = (Trait.FIRST, Trait.LAST)
_NEED_TIME = (*MOTIONS, Trait.FAST, Trait.SLOW, Trait.GOES_TO, Trait.GOES_FROM)


@dataclass
class Verdict:
    """How the N tracks that are ever present fare.

    Attributes:
        naming: [N], how well each label fits the noun.
        truths: [N] for each condition that can rule a track out.
        suits: [N], how well each suits the words that only rank.
        merit: [N], all of these and prominence together.
        unmeasured: The conditions that these tracks cannot show.
    """

    naming: np.ndarray
    suits: np.ndarray
    truths: dict[Condition, np.ndarray] = field(default_factory=dict)
    merit: np.ndarray = field(default_factory=lambda: np.zeros(0))
    chosen: list[int] = field(default_factory=list)
    unmeasured: list[Condition] = field(default_factory=list)

    @property
    def fit(self) -> np.ndarray:
        """[N]. A track fits as well as it meets its weakest demand."""
        return np.min([self.naming, *self.truths.values()], axis=0)


class Judge:
    """Attributes: rows: the row in the tracks of each of a verdict's entries."""

    def __init__(self, tracks: Tracks, kinds: Kinds, threshold: float) -> None:
        trajectories = trajectories_of(tracks)
        self.rows = [row for row, trajectory in enumerate(trajectories) if trajectory is not None]
        self.trajectories = [trajectory for trajectory in trajectories if trajectory is not None]
        self.labels = [_classes(tracks, row) for row in self.rows]
        self.threshold = threshold
        self._kinds = kinds
        self._is_photograph = len(tracks.times) == 1
        self._colors = None if tracks.colors is None else tracks.colors.cpu().numpy()[self.rows]
        frame_seconds = float(tracks.times[-1] - tracks.times[0]) / len(tracks.times) or 1.0
        self._salience = np.array([salience(each, frame_seconds) for each in self.trajectories])
        # How much each draws the eye, which a speaker takes for granted and leaves unsaid.
        centrality = [1 - np.abs(each.centres[:, 0] - 0.5).mean() for each in self.trajectories]
        self._prominence = self._salience * centrality

    def judge(self, subject: Subject) -> Verdict:
        naming = np.array(self._kinds.fit(subject.noun, self.labels))
        verdict = Verdict(naming, suits=np.ones(len(naming)))
        if self._is_photograph:
            verdict.unmeasured = [each for each in subject.conditions if each.trait in _NEED_TIME]
        conditions = [each for each in subject.conditions if each not in verdict.unmeasured]
        for condition in conditions:
            if condition.trait not in COMPARISONS:
                self._weigh(condition, verdict)
        comparisons = [each for each in conditions if each.trait in COMPARISONS]
        if subject.skip and not any(
            each.is_extreme or each.trait in _ORDERS for each in comparisons
        ):
            comparisons.append(Condition(Trait.FIRST, ""))
        support = naming**2 * np.prod([0.02 + truth for truth in verdict.truths.values()], axis=0)
        fits = verdict.fit >= self.threshold
        pool = fits if fits.any() else support >= support.max() / 2
        prominence = self._prominence / self._prominence[pool].max()
        rivals = pool & (prominence >= _BACKGROUND)
        if max(subject.count or 0, subject.skip + 1) > rivals.sum():
            rivals = pool
        order = self._compare(comparisons, rivals, prominence, verdict)
        is_humble = any(each.trait in _HUMBLE for each in comparisons)
        verdict.merit = support * verdict.suits * prominence ** (0.15 if is_humble else 0.6)
        verdict.chosen = self._choose(subject, verdict, rivals, order)
        return verdict

    def _weigh(self, condition: Condition, verdict: Verdict) -> None:
        truth = self._truth(condition, verdict)
        if truth is None:
            verdict.unmeasured.append(condition)
            return
        truth = 1 - truth if condition.is_negated else truth
        if condition.is_hint:
            verdict.suits *= 0.5 + 0.5 * truth
        else:
            verdict.truths[condition] = truth

    def _truth(self, condition: Condition, verdict: Verdict) -> np.ndarray | None:
        if condition.other is not None:
            return self._relate(condition, condition.other)
        if condition.trait is not Trait.COLORED:
            measure = MOTIONS[condition.trait]
            return np.array(
                [max(map(measure, c.parts(condition.phase))) for c in self.trajectories]
            )
        if self._colors is None:
            return None
        shares = np.array([color_share(row, condition.color) for row in self._colors])
        truth = np.array([has_color(s, condition.color, condition.is_partial) for s in shares])
        # Most things have a little of most colours, so the one with most of it is meant.
        most = shares[verdict.naming >= min(self.threshold, verdict.naming.max())].max()
        plenty = 0.3 if condition.is_partial else 0.6
        relative = (shares / np.clip(most, 1e-6, plenty)).clip(max=1)
        if condition.is_negated:
            return np.minimum(truth, relative)
        if not condition.is_hint:
            # Skin, hair and background blur the colour of a part.
            verdict.suits *= 0.1 + 0.9 * relative ** (0.75 if condition.is_partial else 1.5)
        return truth

    def _relate(self, condition: Condition, other: Subject) -> np.ndarray | None:
        verdict = self.judge(other)
        found = np.flatnonzero(verdict.fit >= self.threshold)
        if other.skip or any(each.trait in COMPARISONS for each in other.conditions):
            found = np.array(verdict.chosen, int)
        if len(found) == 0:  # It only helps to point, so a rough likeness will do.
            found = np.flatnonzero(verdict.naming >= _ROUGHLY_NAMED)
        if len(found) == 0 and not self._kinds.is_common(other.noun):
            return None
        return relations(condition.trait, condition.phase, self.trajectories, found)

    def _compare(
        self,
        comparisons: list[Condition],
        rivals: np.ndarray,
        prominence: np.ndarray,
        verdict: Verdict,
    ) -> np.ndarray | None:
        """Returns: [N], the standings that put the rivals in a strict order, if any do."""
        weights = rivals * prominence / (rivals * prominence).sum()
        peers = rivals & (self._salience >= _PEER * self._salience[rivals].max())
        peers = peers if peers.sum() > 1 else rivals
        order = None
        for condition in comparisons:
            trajectories = [
                _stretch(trajectory, condition.phase) for trajectory in self.trajectories
            ]
            standings = standing(condition.trait, trajectories, weights)
            standings = -standings if condition.is_negated else standings
            suits = preference(standings, rivals if condition.trait in _HUMBLE else peers)
            verdict.suits *= 0.5 + 0.5 * suits if condition.is_hint else suits
            if condition.is_extreme or (condition.trait in _ORDERS and not condition.is_hint):
                order = standings
            if rivals.sum() == 1 and not (condition.is_hint or condition.is_negated):
                verdict.truths[condition] = np.array(
                    [_alone(condition.trait, c) for c in trajectories]
                )
        return order

    def _choose(
        self, subject: Subject, verdict: Verdict, rivals: np.ndarray, order: np.ndarray | None
    ) -> list[int]:
        fits = verdict.fit >= self.threshold
        if order is None and subject.count is not None:
            return _ranked(verdict.merit, fits)[: subject.count]
        pool = fits & rivals
        # Where all are counted, a label that fits well shuts out one that merely might.
        named = pool & (verdict.naming >= 0.7 * verdict.naming[pool].max(initial=0))
        if named.sum() >= subject.skip + (subject.count or 1):
            pool = named
        if order is not None and subject.count is not None:
            return _ranked(order, pool)[subject.skip : subject.skip + subject.count]
        best = verdict.suits[pool].max(initial=0)
        return _ranked(verdict.merit, pool & (verdict.suits >= _ALSO_SUITS * best))


def _classes(tracks: Tracks, row: int) -> str:
    """A car seen from above may be a "bus or car": where the detector wavers, the noun decides."""
    if not (tracks.has("class_scores") and tracks.class_scores[row].any()):
        return (tracks.labels or [])[row]
    scores = tracks.class_scores[row].cpu().numpy()
    leading = [
        each for each in np.argsort(-scores)[:3] if scores[each] >= _RUNNER_UP * scores.max()
    ]
    return LABEL_SEPARATOR.join(tracks.class_names[each] for each in leading)


def _ranked(values: np.ndarray, pool: np.ndarray) -> list[int]:
    return [int(index) for index in np.argsort(-values, kind="stable") if pool[index]]


def salience(trajectory: Trajectory, frame_seconds: float) -> float:
    """How large, long in view, surely seen and lively it is."""
    # Past a point, more size or time adds nothing: it may be a passer-by's back, or parked.
    size = min(trajectory.size, _LARGE)
    seconds = min(trajectory.presence.sum() * frame_seconds, _LONG_SECONDS)
    liveliness = 0.75 + 0.25 * moves(trajectory)
    return float(size * np.sqrt(seconds) * trajectory.presence.mean() * liveliness)


def _stretch(trajectory: Trajectory, phase: Phase) -> Trajectory:
    return (
        next(trajectory.parts(phase))
        if phase is not Phase.LATE
        else list(trajectory.parts(phase))[-1]
    )


def _alone(trait: Trait, trajectory: Trajectory) -> float:
    """With nothing to compare it with, only a plain contradiction rules a track out."""
    across = trajectory.centres[:, 0]
    if trait in (Trait.LEFT, Trait.RIGHT):
        return ramp(1 - across.min() if trait is Trait.LEFT else across.max(), 0.3, 0.5)
    return moves(trajectory) if trait is Trait.FAST else 1.0
