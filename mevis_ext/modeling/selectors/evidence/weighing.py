"""Adding up the evidence, and looking at no more tracks than it takes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from mevis_ext.language.actions import RANKINGS
from mevis_ext.language.parsing.nouns import Nouns
from mevis_ext.language.parsing.query import COMPARISONS, Claim, Subject, Trait
from mevis_ext.modeling.encoders.naming import Namer
from mevis_ext.modeling.selectors.evidence.appearance import Appearance
from mevis_ext.modeling.selectors.evidence.choice import choose
from mevis_ext.modeling.selectors.evidence.geometry import BACKGROUND, INSIDE, PEER, Geometry
from mevis_ext.modeling.selectors.evidence.looks import Looks, looks_of
from mevis_ext.modeling.selectors.evidence.motion import EventReader, Motion
from mevis_ext.modeling.selectors.evidence.naming import Classes, Naming
from mevis_ext.modeling.selectors.evidence.verdict import ALIKE, Verdict, Weights, log_truth
from mevis_ext.modeling.selectors.rules.comparisons import preference
from mevis_ext.structures import Tracks

_LOOK_SLACK = 2.0  # How far behind the best a track may be, and still be worth a look.
_MAX_LOOKED = 12
_MAX_LOOKED_FOR_ALL = 40
# Log-probabilities that a noun names a track.
_SURELY = -0.3
_PROBABLY = -1.0
_HARDLY = -4.0
_APART = 0.2  # Tracks that overlap less are of two objects.
_TRUST_UNSOUND = 0.4
_UNSEEN = 0.3  # How likely words are true of what could not be seen well.


class Weigher:
    """Attributes: rows: the row in the tracks of each of a verdict's entries."""

    def __init__(
        self,
        tracks: Tracks,
        appearance: Appearance | None,
        namer: Namer,
        nouns: Nouns,
        weights: Weights,
        events: EventReader,
    ) -> None:
        self._appearance, self._namer, self._nouns = appearance, namer, nouns
        self._geometry, self._weights = Geometry(tracks), weights
        self.rows = self._geometry.rows
        self._classes = Classes(tracks[self.rows])
        duration = float(tracks.times[0]), float(tracks.times[-1])
        self._motion = Motion(self._geometry.trajectories, duration, events)

    def weigh(self, subject: Subject, excluded: Sequence[int] = (), looks: bool = True) -> Verdict:
        """Args: looks: whether it is worth looking at tracks, which takes time."""
        appearance = self._appearance if looks else None
        naming = Naming(subject.noun, self._nouns, self._classes, self._geometry, self._weights)
        blind, seen = self._from_boxes(subject, excluded), dict[int, Looks]()
        while True:
            verdict = replace(blind, demands={**blind.demands}, preferences={**blind.preferences})
            verdict.looks = seen
            verdict.kind = naming.kind(verdict, appearance is not None, is_lenient=looks)
            verdict.kind += _HARDLY * self._are_groups(verdict.kind)
            naming.describe(verdict)
            self._rank(verdict)
            if not (appearance and (rows := self._worth_a_look(verdict, naming))):
                break
            for row, views in zip(rows, appearance.of([self.rows[r] for r in rows]), strict=True):
                label = self._classes.label(row)
                seen[row] = looks_of(self._namer, views, label, subject, naming.person_word)
        verdict.chosen = choose(verdict, self._geometry, self._classes)
        # Of a kind that it does not know, a detector may find one, but seldom all.
        is_sure = (verdict.kind >= _SURELY) & (subject.is_one | (naming.affinity > 0.5))
        verdict.is_doubtful = is_sure.sum() < subject.skip + (subject.count or 1)
        return verdict

    def _from_boxes(self, subject: Subject, excluded: Sequence[int]) -> Verdict:
        rows = np.arange(len(self.rows))
        verdict = Verdict(subject, self._weights.prior, 0.0 * rows, np.isin(rows, excluded))
        for each in subject.conditions:
            if each.trait in (*COMPARISONS, Trait.COLORED):
                continue
            weight = self._weights.relation if each.other else self._weights.motion
            if each.other is None:
                truth = self._geometry.motion(each)
            else:
                others = self._others(each.other)
                truth = self._geometry.relation(each, others) if others else None
            if truth is None:
                verdict.unchecked.append(each.words)
            elif each.is_hint:
                verdict.preferences[each.words] = log_truth(truth, 0.25 * weight)
            else:
                verdict.demand(each.words, log_truth(truth, weight))
        self._weigh_claims(verdict)
        if subject.owner:
            words = f"of the {subject.owner.phrase}"
            if owners := self.weigh(subject.owner).chosen:
                evidence = log_truth(self._geometry.belonging(owners), self._weights.relation)
                verdict.demands[words] = verdict.preferences[words] = evidence
            else:
                verdict.unchecked.append(words)
        return verdict

    def _weigh_claims(self, verdict: Verdict) -> None:
        claims: dict[Claim, Sequence[int]] = {}
        for each in verdict.subject.claims:
            others = self._others(each.other, may_look=True) if each.other else []
            if self._geometry.is_photograph or (each.other and not others):
                verdict.unchecked.append(each.words)
            elif each.action in RANKINGS:
                found = self._motion.standings(each.action, verdict.subject.claims)
                standings = verdict.denied if each.is_negated else verdict.standings
                standings |= {} if found is None else {each.words: found}
            else:
                claims[each] = others
        if not claims:
            return
        # Under an unknown camera, only what is far from true rules a track out.
        trust = _TRUST_UNSOUND / len(claims)
        trust += (1 - trust) * self._motion.soundness
        for each, truth in self._motion.truths(claims).items():
            weight = self._weights.motion
            if each.is_hint:
                verdict.preferences[each.words] = log_truth(truth, weight)
                continue
            if each.other:  # The other may be one that was not found.
                truth = truth + (1 - truth) * _UNSEEN * (1 - self._motion.soundness)
            benefit = _UNSEEN * (1 - self._motion.clarity) ** 2
            demand = log_truth(np.maximum(truth**trust, benefit), weight)
            demand *= not each.only_ranks
            verdict.demand(each.words, demand)
            verdict.preferences[each.words] = log_truth(truth, 2 * weight) - demand

    def _others(self, other: Subject, may_look: bool = False) -> list[int]:
        """Args: may_look: for one that the detector has misnamed, if it names none."""
        if other.conditions:
            return self.weigh(other).chosen
        for looks in (False, True) if may_look else (False,):  # "Another car" is any that fits.
            verdict = self.weigh(other, looks=looks)
            if (fits := verdict.fit - verdict.prior > _PROBABLY).any():
                break
        return np.flatnonzero(self._once_each(fits)).tolist()

    def _rank(self, verdict: Verdict) -> None:
        geometry, subject, is_detected = self._geometry, verdict.subject, self._classes.is_detected
        # A piece of a thing looks like the thing. It is meant only if the whole does not fit.
        wholes = [r for r in verdict.looks if is_detected[r] and verdict.kind[r] > _PROBABLY]
        is_piece = [
            not detected and any(geometry.inside(row, each) > INSIDE for each in wholes)
            for row, detected in enumerate(is_detected)
        ]
        verdict.preferences["being whole"] = -ALIKE * np.array(is_piece)
        pool = verdict.deeds >= verdict.deeds.max() - ALIKE
        prominence = geometry.prominence / geometry.prominence[pool].max()
        rivals = pool & (prominence >= BACKGROUND)
        if max(subject.count or 0, subject.skip + 1) > rivals.sum():
            rivals = pool
        for words, suits in geometry.comparisons(subject, self._once_each(rivals)).items():
            verdict.preferences[words] = self._weights.place * np.log(suits)
        for words, standings in verdict.standings.items():
            verdict.preferences[words] = self._weights.place * np.log(preference(standings, rivals))
        for words, standings in verdict.denied.items():
            is_behind = 1 - preference(standings, rivals)
            verdict.preferences[words] = log_truth(is_behind, self._weights.motion)
        # What it does tells it from its peers, the more so if its box shows that.
        levelled = 1 if subject.claims else 0.3 * subject.acts
        prominence = prominence / prominence.clip(PEER, 1) ** levelled
        noticed = self._weights.prominence * np.log(prominence.clip(1e-3, 1))
        noticed += self._weights.liveliness * geometry.liveliness(subject)
        verdict.preferences["prominence"] = geometry.weight_of_prominence(subject) * noticed

    def _are_groups(self, kind: np.ndarray) -> np.ndarray:
        """bool [N]. A search may take several things of the kind for one."""
        geometry, is_detected = self._geometry, self._classes.is_detected
        members = np.flatnonzero(is_detected & (kind > _PROBABLY)).tolist()
        found = np.zeros(len(kind), bool)
        for row in np.flatnonzero(~is_detected).tolist():
            held = [each for each in members if geometry.inside(each, row) > INSIDE]
            found[row] = any(geometry.overlap(*pair) < _APART for pair in combinations(held, 2))
        return found

    def _once_each(self, rivals: np.ndarray) -> np.ndarray:
        """A search finds known things again, and doubles would shift what is in the middle."""
        kept, is_detected = rivals.copy(), self._classes.is_detected
        for row in np.flatnonzero(rivals & ~is_detected).tolist()[::-1]:
            others = (each for each in np.flatnonzero(kept).tolist() if each != row)
            kept[row] = all(self._geometry.overlap(row, each) < INSIDE for each in others)
        return kept

    def _worth_a_look(self, verdict: Verdict, naming: Naming) -> list[int]:
        geometry, subject, seen = self._geometry, verdict.subject, list(verdict.looks)
        has_color = any(each.color for each in subject.conditions)
        if (
            subject.text in ("", "person", "people")
            and not has_color
            and max(naming.affinity) > 0.5
        ):
            return []
        limit = _MAX_LOOKED if subject.count else _MAX_LOOKED_FOR_ALL
        if len(seen) >= limit + (~self._classes.is_detected).sum():
            return []
        merit = verdict.fit if subject.is_all else verdict.merit
        order = [int(each) for each in np.argsort(-merit, kind="stable") if each not in seen]
        wanted = subject.skip + (subject.count or 1)
        if len(seen) < wanted:
            return order[: wanted - len(seen)]
        best, is_detected = max(seen, key=merit.__getitem__), self._classes.is_detected
        if not is_detected[best]:
            # What a search found may be a piece of something that the detector has another name
            # for, or several such things.
            if wholes := [x for x in order if is_detected[x] and geometry.inside(best, x) > INSIDE]:
                return wholes[:1]
            detected = [each for each in (*seen, *order) if is_detected[each]]
            held = [each for each in detected if geometry.inside(each, best) > INSIDE]
            if held and held[0] not in seen:
                return held[:1]
        if verdict.kind[seen].max() < _SURELY:  # Then even a small one is better than these.
            return [each for each in order if verdict.kind[each] > _HARDLY][:2]
        bar = np.sort(merit[seen])[-wanted] - _LOOK_SLACK - (0 if subject.count else 1)
        return [each for each in order[:2] if merit[each] > bar]
