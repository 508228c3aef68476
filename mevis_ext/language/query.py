"""What a sentence asks for, in terms that tracks can be measured by."""

from dataclasses import dataclass
from enum import Enum


class Trait(Enum):
    """What can be said of an object. The shipped weights follow this order.

    Left, right, up and down are the viewer's, and a turn is to the mover's own side.
    """

    # The motion model finds these.
    MOVES, WAITS, STOPS, STARTS, LEFT, RIGHT, UP, DOWN, NEARER, AWAY = range(10)
    TURNS_LEFT, TURNS_RIGHT, TURNS_BACK, CIRCLES, JUMPS, SPEEDS_UP, SLOWS_DOWN = range(10, 17)
    # These follow from those, and from the frame's edges. One that RESTS sits, lies or stands.
    STILL, RESTS, STRAIGHT, TURNS, SIDEWAYS, VERTICALLY, ARRIVES = range(17, 24)
    ENTERS, ENTERS_LEFT, ENTERS_RIGHT, LEAVES, LEAVES_LEFT, LEAVES_RIGHT = range(24, 30)
    # How it moves beside another object. One that ACCOMPANIES it goes the same way.
    FOLLOWS, LEADS, OVERTAKES, OVERTAKEN, PASSES = range(30, 35)
    ACCOMPANIES, OPPOSES, APPROACHES, RETREATS = range(35, 39)
    # Where it is beside another. WITH is any touch: holding, wearing, belonging.
    WITH, ON, UNDER, BESIDE, LEFT_OF, RIGHT_OF, AHEAD_OF, BEHIND = range(39, 47)
    # These compare it with its rivals. FRONT is FIRST if they travel, and else NEAR.
    LEFTMOST, RIGHTMOST, TOP, BOTTOM, MIDDLE, BIG, SMALL, NEAR, FAR = range(47, 56)
    FRONT, BACK, FIRST, LAST = range(56, 60)
    # By speed, by distance, and by when it does something.
    FASTER, SLOWER, MOST, LEAST, EARLIER, LATER = range(60, 66)
    # LOOKS is all else, which only a picture can show.
    COLOR, LOOKS = range(66, 68)


def _between(first: Trait, last: Trait) -> tuple[Trait, ...]:
    return tuple(each for each in Trait if first.value <= each.value <= last.value)


EVENTS = _between(Trait.MOVES, Trait.SLOWS_DOWN)
ACTIONS = _between(Trait.MOVES, Trait.LEAVES_RIGHT)
INTERACTIONS = _between(Trait.FOLLOWS, Trait.RETREATS)
RELATIONS = _between(Trait.FOLLOWS, Trait.BEHIND)
COMPARISONS = _between(Trait.LEFTMOST, Trait.LATER)
MOTIONS = (*ACTIONS, *INTERACTIONS, *_between(Trait.FASTER, Trait.LATER))


class Phase(Enum):
    """When in an object's track something holds."""

    THROUGHOUT, EARLY, LATE = range(3)


class Kind(Enum):
    """What a noun names. ANY is "the one" or "the object". A PART is of a body, or is worn."""

    PERSON, MAN, WOMAN, BOY, GIRL, CHILD, ANIMAL, VEHICLE, THING, PART, SCENERY, ANY = range(12)

    @property
    def family(self) -> "Kind":
        return Kind.PERSON if self.value <= Kind.CHILD.value else self

    @property
    def moves(self) -> bool:
        """Whether it is a whole thing that moves by itself."""
        return self.family in (Kind.PERSON, Kind.ANIMAL, Kind.VEHICLE)


@dataclass(frozen=True)
class Condition:
    """One thing that is said of a subject.

    Attributes:
        words: The words that said so.
        step: From 1, its place in an order of time. 0 if the sentence gives none.
        skip: How many rivals come before it in a comparison: 1 for "the second largest".
        color: One of COLORS, for `Trait.COLOR`.
        other: The other object of a relation.
    """

    trait: Trait
    words: str
    is_negated: bool = False
    step: int = 0
    phase: Phase = Phase.THROUGHOUT
    skip: int = 0
    color: str = ""
    other: "Subject | None" = None


@dataclass(frozen=True)
class Subject:
    """
    Attributes:
        noun: In the singular, perhaps a compound. Empty for anything, as in "the one in front".
        word: The noun as it was typed.
        phrase: That word with the words before it that say how it looks.
        text: All that is said of it.
        count: How many are meant. None for all that fit.
        is_all: Every one is asked for, however small.
    """

    noun: str = ""
    kind: Kind = Kind.ANY
    word: str = ""
    phrase: str = ""
    text: str = ""
    count: int | None = 1
    is_all: bool = False
    conditions: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class Query:
    """
    Attributes:
        subjects: At least one. "The rider and the bike" has two.
        excluded: What "except" takes out of them.
        is_english: If not, its one subject has only a `text`.
    """

    subjects: tuple[Subject, ...]
    excluded: tuple[Subject, ...] = ()
    is_english: bool = True

    @property
    def nouns(self) -> set[str]:
        """What a detector should look for: the subjects, and the objects that they relate to."""
        subjects = (*self.subjects, *self.excluded)
        others = (x.other for each in subjects for x in each.conditions if x.other)
        things = (*subjects, *(each for each in others if each.kind is not Kind.SCENERY))
        return {each.noun for each in things if each.noun}
