"""What a sentence asks for, in terms that tracks can be measured by."""

from dataclasses import dataclass
from enum import Enum, auto

from mevis_ext.language.actions import Action
from mevis_ext.language.actions import Phase as Phase
from mevis_ext.structures.labels import COLORS as COLORS


class Trait(Enum):
    """What can be said of an object. Left and right are always the viewer's."""

    COLORED = auto()

    STILL = auto()
    MOVING = auto()
    GOES_LEFT = auto()
    GOES_RIGHT = auto()
    GOES_UP = auto()
    GOES_DOWN = auto()
    APPROACHES = auto()
    GOES_AWAY = auto()
    TURNS = auto()
    TURNS_LEFT = auto()
    TURNS_RIGHT = auto()
    JUMPS = auto()

    # These compare it with others of its kind.
    LEFT = auto()
    RIGHT = auto()
    TOP = auto()
    BOTTOM = auto()
    MIDDLE = auto()
    FRONT = auto()  # First if they travel together, else near.
    BACK = auto()
    NEAR = auto()
    FAR = auto()
    BIG = auto()
    SMALL = auto()
    FAST = auto()
    SLOW = auto()
    FIRST = auto()
    LAST = auto()

    # These relate it to another object.
    BESIDE = auto()
    ON = auto()
    ABOVE = auto()
    BELOW = auto()
    LEFT_OF = auto()
    RIGHT_OF = auto()
    AHEAD_OF = auto()
    BEHIND = auto()
    BETWEEN = auto()
    GOES_TO = auto()
    GOES_FROM = auto()


COMPARISONS = frozenset(t for t in Trait if Trait.LEFT.value <= t.value <= Trait.LAST.value)


@dataclass(frozen=True)
class Condition:
    """
    Attributes:
        words: The words that said so.
        is_hint: It only ranks objects, and rules none out, as "sitting" hints at being still.
        is_extreme: It asks for the one that is most so, as "leftmost" does.
        color: One of COLORS, for `Trait.COLORED`.
        is_partial: The colour is that of a part, such as a shirt.
        other: The other object of a relation.
    """

    trait: Trait
    words: str
    is_negated: bool = False
    is_hint: bool = False
    is_extreme: bool = False
    phase: Phase = Phase.THROUGHOUT
    color: str = ""
    is_partial: bool = False
    other: "Subject | None" = None


@dataclass(frozen=True)
class Claim:
    """What the motion model read. `step` is as in `Tag`, and the rest as in `Condition`.

    Attributes:
        only_ranks: It tells look-alikes apart, but cannot make the answer empty.
    """

    action: Action
    words: str
    is_negated: bool = False
    is_hint: bool = False
    step: int = 0
    other: "Subject | None" = None
    only_ranks: bool = False
    phase: Phase = Phase.THROUGHOUT


@dataclass(frozen=True)
class Subject:
    """
    Attributes:
        noun: In the singular, perhaps a compound. Empty for anything, as in "the one in front".
        count: How many are meant. None for all that fit.
        skip: How many come before it in the order that its conditions give: 1 for "second".
        word: The noun as it was typed.
        phrase: That word with the words before it that say how it looks.
        text: All that is said of it.
        unread: The words of that from which no condition was read.
        is_all: Every one is asked for, however small.
        owner: Whose part or belonging it is.
        claims: About its motion. They take the place of the conditions that their words gave.
        acts: It is said to do something, whether or not that was understood.
    """

    noun: str
    count: int | None = 1
    conditions: tuple[Condition, ...] = ()
    skip: int = 0
    word: str = ""
    phrase: str = ""
    text: str = ""
    unread: tuple[str, ...] = ()
    is_all: bool = False
    owner: "Subject | None" = None
    claims: tuple[Claim, ...] = ()
    acts: bool = False

    @property
    def is_one(self) -> bool:
        """Whether any one that looks right will do."""
        compares = any(each.trait in COMPARISONS for each in self.conditions)
        return self.count == 1 and not (self.owner or self.skip or self.claims or compares)


@dataclass(frozen=True)
class Query:
    """
    Attributes:
        subjects: At least one. "The rider and the bike" has two.
        excluded: What "except" takes out of them.
        is_parsed: False for another language than English.
    """

    subjects: tuple[Subject, ...]
    unused_words: tuple[str, ...] = ()
    excluded: tuple[Subject, ...] = ()
    is_parsed: bool = True
