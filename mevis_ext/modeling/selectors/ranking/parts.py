"""A subject that names a part: its owners are chosen first, and then what was found on them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mevis_ext.language.parts import HEAD, PLATE, Part, owner_named, part_named
from mevis_ext.language.query import Condition, Kind, Subject, Trait
from mevis_ext.modeling.part_ids import NOBODY, PartId
from mevis_ext.modeling.selectors.ranking.choice import Choice
from mevis_ext.modeling.selectors.ranking.features import Features
from mevis_ext.modeling.selectors.ranking.reasons import (
    close_rivals,
    count_parts,
    explain,
    lacking,
    passed_over,
)
from mevis_ext.modeling.stages import Wanted
from mevis_ext.structures import Tracks
from mevis_ext.structures.results import ReviewItem

_ANYBODY = ("person", "persons", "people", "everyone", "everybody", "anyone", "anybody")


# Ranks the allowed ones, bool [N], of some features' tracks. With True, the best always fit.
RankFunction = Callable[[Features, Subject, np.ndarray, bool], Choice]


@dataclass
class PartChoice:
    """
    Attributes:
        scores: By row of the tracks, for those that are meant.
        passed_over: The ids of the owners or parts that only the sentence's number leaves out.
    """

    scores: dict[int, float] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)
    unused_words: list[str] = field(default_factory=list)
    wanted: list[Wanted] = field(default_factory=list)
    review: list[ReviewItem] = field(default_factory=list)
    passed_over: list[int] = field(default_factory=list)


class PartChooser:
    def __init__(
        self,
        tracks: Tracks,
        wholes: Features,
        everything: Callable[[], Features],
        rank: RankFunction,
    ) -> None:
        """Args: wholes, everything: the features of the tracks without the parts, and with them."""
        self._tracks, self._wholes, self._everything, self._rank = tracks, wholes, everything, rank
        self._ids = wholes.tracks.ids.numpy()
        ids = enumerate(map(PartId.parse, tracks.ids.tolist()))
        self._found = {row: each for row, each in ids if each}

    def part_for(self, subject: Subject) -> Part | None:
        """None for what is ranked as a whole thing, as a hat is where nobody is in view."""
        part = part_named(subject)
        if part is None or self._wholes.classes.has(subject):
            return None
        if owner_named(subject, part):
            return part
        if self._has_other_owner(subject, part):
            return None
        if part is HEAD or (part is PLATE and subject.noun != "plate"):
            return part
        return part if self._candidates(part.owner).any() and not part.is_shared else None

    def choose(self, subject: Subject, part: Part, excluded: Sequence[Subject]) -> PartChoice:
        answer, named = PartChoice(), owner_named(subject, part)
        own = self._own_words(subject, part, named, answer)
        owner = _head_owner(own, named) if part is HEAD else named or _everyone(part.owner)
        everyone = self._ids[self._candidates(owner.kind)].tolist()
        takes_all = (owner.count is None and _is_anybody(owner)) or not (named or everyone)
        asked = {*everyone, NOBODY} if takes_all else self._owners(owner, answer)
        if not asked:
            return answer
        answer.wanted.append(Wanted(own.noun, own.phrase, own.count == 1, part, (*sorted(asked),)))
        owners, left_out = asked - {NOBODY}, []
        for each in excluded:
            whose = each if each.kind.moves else owner_named(each, part)
            if whose or part is HEAD:
                owners -= self._owners(whose or _head_owner(each, None), answer, "Left out: ")
            else:
                left_out.append(replace(each, noun=own.noun, kind=own.kind))
        rows, owned = [], defaultdict(list)
        for row, found in self._found.items():
            is_stray = found.owner == NOBODY or (part is HEAD and found.slot > 0)
            if found.part is part and (takes_all if is_stray else found.owner in owners):
                rows.append(row)
                owned[NOBODY if is_stray else found.owner].append(row)
        answer.reasons.append(count_parts(len(owners), owner.kind, len(rows), subject))
        if part is HEAD or own.count is None or not rows:
            parts = {each: owned[each] for each in owners}
            answer.review += lacking(self._tracks, parts, own.noun, bool(part.outline))
        if part is not HEAD or not everyone:
            rows = self._among(rows, own, left_out, answer)
        answer.scores = {row: self._confidence(row) for row in rows}
        if answer.passed_over:
            answer.review.append(passed_over(self._tracks, answer.passed_over, own.noun))
        return answer

    def _has_other_owner(self, subject: Subject, part: Part) -> bool:
        """Whether it names an unusual owner, as in "the face of the clock" or "the cow face"."""
        classes = self._wholes.classes
        if any(x.other and _says_whose(x) and classes.knows(x.other) for x in subject.conditions):
            return True
        modifier = Subject(subject.noun.rpartition(" ")[0], Kind.THING)
        return bool(
            modifier.noun and (classes.of_class(modifier) & ~self._candidates(part.owner)).any()
        )

    def _own_words(
        self, subject: Subject, part: Part, owner: Subject | None, answer: PartChoice
    ) -> Subject:
        """The subject without what names the part or its owner."""
        count, conditions = None if owner and owner.count is None else subject.count, []
        for each in subject.conditions:
            is_name = f"{each.words} {subject.noun}" in (*part.captions, *part.synonyms)
            if is_name or (owner and each.other is owner):
                continue
            # A guess at "all visible faces in the video" would leave some out.
            if part.outline and count is None and self._is_vague(each):
                answer.unused_words += each.words.split()
            else:
                conditions.append(each)
        return replace(subject, count=count, conditions=tuple(conditions))

    def _is_vague(self, condition: Condition) -> bool:
        if other := condition.other:
            return other.kind is not Kind.PART and not self._wholes.classes.candidates(other).any()
        return condition.trait is Trait.LOOKS

    def _candidates(self, kind: Kind) -> np.ndarray:
        return self._wholes.classes.candidates(_everyone(kind))

    def _owners(self, owner: Subject, answer: PartChoice, prefix: str = "") -> set[int]:
        if not (is_candidate := self._candidates(owner.kind)).any():
            answer.reasons.append(f"{prefix}No {owner.kind.family.name.lower()} was found.")
            return set()
        owner = replace(owner, is_all=owner.count is None)
        choice = self._rank(self._wholes, owner, is_candidate, _is_anybody(owner))
        answer.reasons += [prefix + each for each in explain(choice, owner, self._wholes)]
        if owner.count and not prefix:
            rivals = close_rivals(choice, is_candidate, _is_anybody(owner))
            answer.passed_over += self._ids[rivals].tolist()
        return set(self._ids[choice.rows].tolist())

    def _among(
        self, rows: list[int], subject: Subject, excluded: Sequence[Subject], answer: PartChoice
    ) -> list[int]:
        """Those of the parts that fit what is said of them, as "the red helmet" does."""
        if not (rows and (subject.count or subject.conditions or excluded)):
            return rows
        features = self._everything()
        is_allowed = np.isin(features.rows, rows)
        for each in excluded:
            if is_allowed.any():
                is_allowed[self._rank(features, each, is_allowed, False).rows] = False
        if not (is_allowed.any() and (subject.count or subject.conditions)):
            return features.rows[is_allowed].tolist()
        # The detector has said that they are such parts, so only a colour can rule all out.
        is_sure = bool(subject.count) and not any(x.color for x in subject.conditions)
        choice = self._rank(features, subject, is_allowed, is_sure)
        answer.reasons += explain(choice, subject, features)
        if subject.count:
            rivals = close_rivals(choice, is_allowed, not subject.conditions)
            answer.passed_over += features.tracks.ids[rivals].tolist()
        return features.rows[choice.rows].tolist()

    def _confidence(self, row: int) -> float:
        return float(self._tracks.at("presence", row, self._tracks.frames_of(row)).max())


def _everyone(kind: Kind) -> Subject:
    noun = kind.family.name.lower()
    return Subject(noun, kind.family, text=f"the {noun}", count=None, is_all=True)


def _is_anybody(owner: Subject) -> bool:
    return not owner.conditions and owner.word in ("", *_ANYBODY)


def _head_owner(head: Subject, named: Subject | None) -> Subject:
    """A person has one head, so "the two faces on the left" asks for two people on the left."""
    text = head.text.replace(head.word, "person") if head.word else head.text
    owner = named or replace(_everyone(Kind.PERSON), text=text)
    count = head.count and max(head.count, owner.count or 1)
    return replace(owner, count=count, conditions=(*owner.conditions, *head.conditions))


def _says_whose(condition: Condition) -> bool:
    return condition.words.startswith("of ") or condition.words.endswith("'s")
