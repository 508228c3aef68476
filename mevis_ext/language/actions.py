"""What a sentence can say about how an object moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol


class Action(Enum):
    """The motion model's outputs follow this order, so a change means training it again."""

    # Left, right, up and down are the viewer's, and a turn is to the mover's own side.
    MOVES = auto()
    WAITS = auto()
    STOPS = auto()
    STARTS = auto()
    LEFT = auto()
    RIGHT = auto()
    UP = auto()
    DOWN = auto()
    NEARER = auto()
    AWAY = auto()
    TURNS_LEFT = auto()
    TURNS_RIGHT = auto()
    TURNS_BACK = auto()
    CIRCLES = auto()
    JUMPS = auto()
    SPEEDS_UP = auto()
    SLOWS_DOWN = auto()

    # These follow from those above, and from the frame's edges.
    STILL = auto()
    STRAIGHT = auto()
    TURNS = auto()
    SIDEWAYS = auto()
    VERTICALLY = auto()
    ENTERS = auto()
    ENTERS_LEFT = auto()
    ENTERS_RIGHT = auto()
    LEAVES = auto()
    LEAVES_LEFT = auto()
    LEAVES_RIGHT = auto()
    ARRIVES = auto()

    # These have another object.
    FOLLOWS = auto()
    LEADS = auto()
    OVERTAKES = auto()
    OVERTAKEN = auto()
    PASSES = auto()
    ACCOMPANIES = auto()  # It goes the same way.
    OPPOSES = auto()
    APPROACHES = auto()
    RETREATS = auto()

    # These compare it with others of its kind. The last two, by when it does something.
    FASTER = auto()
    SLOWER = auto()
    MOST = auto()
    LEAST = auto()
    EARLIER = auto()
    LATER = auto()


def _between(first: Action, last: Action) -> tuple[Action, ...]:
    return tuple(each for each in Action if first.value <= each.value <= last.value)


EVENTS = _between(Action.MOVES, Action.SLOWS_DOWN)
TURNINGS = (*_between(Action.TURNS_LEFT, Action.CIRCLES), Action.TURNS)
CROSSINGS = _between(Action.ENTERS, Action.LEAVES_RIGHT)
INTERACTIONS = _between(Action.FOLLOWS, Action.RETREATS)
RANKINGS = _between(Action.FASTER, Action.LATER)
OTHER = "other"  # The role of the words that name an interaction's other object.
ROLES = (None, OTHER, *Action)
MAX_STEPS = 3


class Phase(Enum):
    """When in an object's track something holds."""

    THROUGHOUT = auto()
    EARLY = auto()
    LATE = auto()
    SOMETIME = auto()


PHASES = (Phase.THROUGHOUT, Phase.EARLY, Phase.LATE)  # Those that a word is tagged with.


@dataclass(frozen=True)
class Tag:
    """What one word says of motion.

    Attributes:
        role: One of ROLES.
        step: From 1, its place in an order of time. 0 if the sentence gives none.
        is_of_another: It tells what some other object does.
    """

    role: Action | str | None = None
    is_negated: bool = False
    step: int = 0
    is_of_another: bool = False
    probability: float = 1.0
    phase: Phase = Phase.THROUGHOUT


class Tagger(Protocol):
    def tag(self, words: Sequence[str]) -> list[Tag]: ...
