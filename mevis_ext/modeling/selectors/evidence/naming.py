"""Evidence for the words that name and describe a track: its class, and its looks."""

from functools import partial

import numpy as np
from scipy.special import expit, log_expit

from mevis_ext.language.parsing.kinds import Family
from mevis_ext.language.parsing.nouns import Nouns
from mevis_ext.language.parsing.query import Condition
from mevis_ext.language.vocabulary import GROUPS, scenery
from mevis_ext.modeling.selectors.evidence.geometry import INSIDE, Geometry
from mevis_ext.modeling.selectors.evidence.looks import Looks
from mevis_ext.modeling.selectors.evidence.verdict import Verdict, Weights, log_truth
from mevis_ext.structures import Tracks

# In SigLIP's logits: where a noun, or a colour beside the best other, is as likely true as not.
_EVEN_MARGIN = 1.2
_EVEN_COLOR = -2.4
_KIN = 1.5  # The most log-odds that one track's looks lend to another of its class.
_FAR_BEHIND = -5.5  # Another word for a thing, or for its family, stays nearer its best name.


class Classes:
    """What the detector took N tracks for.

    Attributes:
        shares: [N, C] of `names`. A track that only a search found has no share in any.
    """

    def __init__(self, tracks: Tracks) -> None:
        if tracks.has("class_scores"):
            self.names, self.shares = list(tracks.class_names), tracks.class_scores.double().numpy()
        else:
            labels = [each.lower() for each in tracks.labels or ["object"] * len(tracks)]
            self.names = sorted({"object", *labels})
            self.shares = np.eye(len(self.names))[[self.names.index(each) for each in labels]]
        self.is_detected = self.shares.any(1)

    def label(self, row: int) -> str:
        return self.names[self.shares[row].argmax()] if self.is_detected[row] else ""


class Naming:
    """Serves one noun.

    Attributes:
        affinity: [N], from 0 to 1, how far each track's class is that noun.
    """

    def __init__(
        self, noun: str, nouns: Nouns, classes: Classes, geometry: Geometry, weights: Weights
    ) -> None:
        self._noun, self._classes, self._geometry, self._weights = noun, classes, geometry, weights
        self._by_name = nouns.affinity(noun, classes.names)
        self._personhood, self.person_word = nouns.personhood(noun), nouns.person_word(noun)
        self._is_class = self._by_name.max() > 0.9 and self._personhood < 0.5
        people = ["person", noun if self._personhood >= 0.5 else "person"]
        self._is_person = (classes.shares @ np.isin(classes.names, people)).clip(max=1)
        self._family = nouns.family(noun) if noun else Family.THING
        self.affinity = (classes.shares @ self._by_name).clip(max=1)
        self._kinship = classes.shares @ nouns.kinship(noun or "object", classes.names)

    def kind(self, verdict: Verdict, will_look: bool, is_lenient: bool) -> np.ndarray:
        """Args: is_lenient: unseen, a class that is akin will do, as "car" for a van."""
        if self._by_name.min() == 1:  # "The thing", or "the one".
            return np.zeros(len(self.affinity))
        is_detected, by_looks = self._classes.is_detected, self._by_looks(verdict)
        # Few tracks are what their class does not say. What a search found is worth a look.
        unseen = np.where(is_detected, -2.5 * (1 - self.affinity), 2)
        if (is_seen := is_detected & ~np.isnan(by_looks)).any():
            # A detector that calls one camel a sheep calls the next one so too.
            classes = self._classes.shares.argmax(1)
            is_kin = is_detected[:, None] & (classes[:, None] == classes[is_seen])
            hope = np.where(is_kin, by_looks[is_seen].clip(max=_KIN), -np.inf).max(1)
            unseen = np.maximum(unseen, hope)
        if not will_look:
            unseen = -1.5 + 3 * is_lenient * self._kinship * (self._is_person < 0.5)
        return log_expit(self._by_class() + np.where(np.isnan(by_looks), unseen, by_looks))

    def describe(self, verdict: Verdict) -> None:
        """Adds what the looks say of the other words."""
        if self.person_word:
            verdict.demand(self._noun, _contrast(verdict.seen(lambda x: x.sex), -0.2, 1.5, 4))
            limit = 1 if self.person_word in ("boy", "girl") else 3  # Adults are called so too.
            verdict.demand(self._noun, _contrast(verdict.seen(lambda x: x.age), -1.5, 1.3, limit))
        for each in verdict.subject.conditions:
            contrast = verdict.seen(partial(_contrast_of, each))
            if each.color and each.is_negated:
                verdict.demand(each.words, _contrast(-contrast, 0, 1.5, 4))
            elif each.color:
                verdict.demand(each.words, _contrast(contrast, _EVEN_COLOR, 1.4, 4))
                verdict.preferences[each.words] = _contrast(contrast, 0, 1, 2)
            elif each.is_negated and each.words in verdict.unchecked:
                verdict.preferences[each.words] = _contrast(-contrast, 0, 1, 3)
        if rows := list(verdict.looks):
            # Among those that fit, the better likeness. A track that is unseen may be as good.
            likeness = verdict.seen(lambda x: x.gain + 0.8 * min(x.margin, 5))
            best = likeness[rows][verdict.fit[rows] >= verdict.fit[rows].max() - 1].max()
            behind = np.nan_to_num(likeness - best).clip(-8, 0)
            verdict.preferences["its looks"] = self._weights.description * behind

    def _by_class(self) -> np.ndarray:
        is_detected = self._classes.is_detected
        # Detectors misname things, but seldom take a person for a thing, or a thing for a person.
        against = 0.9 * np.abs(self._is_person - self._personhood) * is_detected
        if self._is_class:
            against += 0.25 * (1 - self.affinity)  # It knows the noun, and did not say it.
        # A piece of one animal is not another animal, nor a piece of a car a bus.
        group = GROUPS.get(self._family.name.lower(), ())
        wholes = np.flatnonzero(self._classes.shares @ np.isin(self._classes.names, group) > 0.5)
        for row in np.flatnonzero(~is_detected).tolist():
            against[row] += any(
                self._geometry.inside(row, each) > INSIDE for each in wholes.tolist()
            )
        # A search takes the best of very many masks, and a small one may look like anything.
        luck = ~is_detected * np.interp(self._geometry.sizes, [0.03, 0.12], [0.8, 0.4])
        return self._weights.detector * (self.affinity - against) - luck

    def _by_looks(self, verdict: Verdict) -> np.ndarray:
        margin = verdict.seen(lambda x: x.margin).clip(-7, 6)
        # A dog on a leash is more dog than leash.
        # Where the detector knows the noun too, the two of them need only agree.
        slack, slope = (0, 0.6) if self._is_class else (1.5, 0.4)
        over_class = np.nan_to_num(verdict.seen(lambda x: x.over_class) + slack)
        margin += slope * (1 - self.affinity) * over_class.clip(-5, 0)
        if self._noun not in GROUPS:
            margin += 0.6 * (verdict.seen(lambda x: x.over_best) - _FAR_BEHIND).clip(-4, 0)
        if self._family is not Family.SETTING:  # A pond is a little like all that swims in one.
            is_scenery = verdict.seen(lambda x: x.name in scenery())
            # And the hole that a thing leaves in its background has that thing's shape.
            is_ground = np.maximum(is_scenery, self._geometry.surrounds(self._classes.is_detected))
            margin -= 4 * (~self._classes.is_detected & self._geometry.is_backdrop) * is_ground
        evidence = self._weights.appearance * (margin - _EVEN_MARGIN)
        # The detector's word stands, unless the cut-out clearly shows something else.
        is_unclear = np.interp(verdict.seen(lambda x: x.clarity), [-6, -3], [1, 0])
        evidence = np.where(evidence < 0, evidence * (1 - self.affinity * is_unclear), evidence)
        # A person's cut-out is often named for what they wear or do.
        return np.where(self.affinity * self._is_person > 0.5, evidence.clip(min=-1), evidence)


def _contrast_of(condition: Condition, looks: Looks) -> float | None:
    return looks.contrasts.get(condition)


def _contrast(values: np.ndarray, even: float, slope: float, limit: float) -> np.ndarray:
    """From SigLIP's differences, which are NaN where nothing was seen, to log-probabilities."""
    return np.nan_to_num(log_truth(expit(slope * (values - even)), limit))
