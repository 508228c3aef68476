"""The features of what the detector took a track for, and of the colours in its box."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from mevis_ext.language.query import Condition, Kind, Subject
from mevis_ext.modeling.encoders.meaning import Meanings
from mevis_ext.modeling.reader import Reader
from mevis_ext.modeling.selectors.ranking.table import Column
from mevis_ext.structures import Tracks
from mevis_ext.structures.labels import COLORS, COMMON_CLASSES

_KNOWN = 0.75  # A noun that is so like a class's name in meaning is that class.
_STRAY = 0.01  # So much of a track's votes for its class may be lost to blur alone.


class Classes:
    """Attributes: is_named: bool [N]. False for what only a search or its motion found."""

    def __init__(self, tracks: Tracks, reader: Reader, meanings: Meanings) -> None:
        if tracks.has("class_scores"):
            self._names, shares = list(tracks.class_names), tracks.class_scores.double().numpy()
        else:
            # Tracks of format 1 may be labelled "bus or car".
            labels = [x.lower().split(" or ") for x in tracks.labels or ["object"] * len(tracks)]
            self._names = sorted({*COMMON_CLASSES, *chain(*labels)} - {"object"})
            shares = np.array([np.isin(self._names, x) for x in labels]).reshape(
                -1, len(self._names)
            )
        self.is_named = shares.any(1)
        self._shares = shares / np.maximum(shares.sum(1, keepdims=True), 1)
        self._colors, self._reader, self._meanings = tracks.colors, reader, meanings

    def columns(self, subject: Subject, is_seen: np.ndarray) -> Iterator[Column]:
        """A class counts for more in a track whose crops were not seen."""
        if not self.is_named.all():
            yield Column("unnamed", "the detector", np.where(self.is_named, np.nan, 0))
        if subject.kind is Kind.ANY:
            return
        likeness = self._likeness(subject)
        if subject.kind in (Kind.PART, Kind.THING):  # Its owner's crop shows it too.
            owners = self._shares @ [each.moves for each in self._families]
            name = "part" if subject.kind is Kind.PART else "held"
            yield Column(name, subject.word, np.where(self.is_named, -owners, np.nan))
        found = {"kind": self._families == subject.kind.family}
        if self.knows(subject):
            found |= {"class": likeness == likeness.max(), "class.like": likeness - likeness.max()}
        else:
            found["class.unknown"] = likeness - likeness.max()
            if subject.count != 1:  # Of such things a detector may find one, but seldom all.
                yield Column("class.unknown.plural", subject.word, np.zeros(len(is_seen)))
        for name, by_class in found.items():
            shares = (self._shares @ by_class).clip(max=by_class.max() - _STRAY)
            for suffix, rows in (("", ~is_seen), (".seen", is_seen)):
                if (rows := rows & self.is_named).any():
                    values = np.where(rows, shares, np.nan)
                    yield Column(name + suffix, subject.word or subject.noun, values)

    def color(self, condition: Condition, is_worn: bool, is_seen: np.ndarray) -> Iterator[Column]:
        if self._colors is not None:
            values = self._colors[:, COLORS.index(condition.color)].double().numpy()
            names = {"pixels": ~is_seen, "pixels.seen": is_seen}
            for name, rows in ({"pixels.worn": np.True_} if is_worn else names).items():
                if (rows := rows & self._colors.any(1).numpy()).any():
                    own = np.where(rows, values, np.nan)
                    yield Column(name, condition.words, own, condition.is_negated)

    def candidates(self, subject: Subject) -> np.ndarray:
        """bool [N], those of its class; or if there is none, of its kind; or else none."""
        if subject.kind is Kind.ANY:
            return np.ones(len(self.is_named), bool)
        if self.has(subject) or not subject.kind.moves:
            return self.of_class(subject)
        return self._of_family(subject.kind.family)

    def alike(self, row: int) -> np.ndarray:
        """bool [N], the detector's tracks of that one's kind."""
        return self._of_family(self._families[self._shares[row].argmax()])

    def knows(self, subject: Subject) -> bool:
        """Whether the detector has a class for it."""
        return bool(subject.noun and self._likeness(subject).max() >= _KNOWN)

    def has(self, subject: Subject) -> bool:
        return bool(self.of_class(subject).any())

    def absent_like(self, subject: Subject) -> list[str]:
        """The classes that no track is likely to have, the most like the noun first."""
        order, is_present = np.argsort(-self._likeness(subject)), self._shares.round().any(0)
        return [
            self._names[x] for x in order if not is_present[x] and self._names[x] in COMMON_CLASSES
        ]

    def of_class(self, subject: Subject) -> np.ndarray:
        """bool [N], those that the detector has named so."""
        likeness = self._likeness(subject)
        return (likeness[self._shares.argmax(1)] >= max(likeness.max(), _KNOWN)) & self.is_named

    def _of_family(self, family: Kind) -> np.ndarray:
        return (self._families[self._shares.argmax(1)] == family) & self.is_named

    def _likeness(self, subject: Subject) -> np.ndarray:
        """[C], of each class's name to the noun, up to 1."""
        family = subject.kind.family
        if family is Kind.PERSON or subject.noun == family.name.lower():
            return 1.0 * (self._families == family)
        # A "wine bottle" is a bottle, but a "hot dog" is no dog, and a "car door" no car.
        before, _, head = subject.noun.rpartition(" ")
        nouns = self._meanings.embed([subject.noun, before or head, head])
        whole, first, last = (nouns @ self._meanings.embed(self._names).T).numpy()
        whole = np.where(first > whole, (whole + last) / 2, whole)
        return last if last.max() > whole.max() + 1e-3 else whole

    @cached_property
    def _families(self) -> np.ndarray:
        queries = (self._reader.read(f"the {name}") for name in self._names)
        return np.array([each.subjects[0].kind.family for each in queries])
