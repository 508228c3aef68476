"""The generated scenes' sentences. Each is a test on shapes, so its targets are all that pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from mevis_ext.data.datasets.scenes.shapes import DIRECTIONS, Shape

_GOING = ("moving {}", "going {}", "that slides {}")
_WAYS = {
    "left": ("left", "to the left"),
    "right": ("right", "to the right"),
    "up": ("up", "upwards"),
    "down": ("down", "downwards"),
}
_GAITS = {
    "fast": ("moving fast", "that moves quickly"),
    "slow": ("moving slowly", "that goes slowly"),
    "still": ("standing still", "that stays in place", "that does not move"),
    "turn": ("turning back", "that turns around", "that goes and comes back"),
}
_GROUPS = {"fast": "speed", "slow": "speed", "still": "still", "turn": "turning"}
_AXES = {"left": "x", "right": "x", "up": "y", "down": "y"}
_NO_TARGET_LIMIT = 0.15

_Choice = TypeVar("_Choice")


@dataclass(frozen=True)
class Statement:
    """
    Attributes:
        targets: The places, in the scene's list, of the shapes that it names.
        group: "direction", "speed", "still", "turning", "several" or "none".
    """

    text: str
    targets: tuple[int, ...]
    group: str


def draw_statements(shapes: Sequence[Shape], rng: np.random.Generator) -> list[Statement]:
    """About eight sentences that name one shape, several or none."""
    drawn = []
    for shape in shapes:
        for motion in filter(None, (shape.direction if shape.gait != "turn" else None, shape.gait)):
            drawn.append(_about(shapes, shape, motion, rng))
    drawn.append(_about_look_alikes(shapes, rng))
    found = list({each.text: each for each in drawn if each is not None}.values())
    if (len(found) + 1) * _NO_TARGET_LIMIT >= 1:
        for motion in rng.permutation([*DIRECTIONS, *_GAITS]):
            statement = _about(shapes, _pick(shapes, rng), str(motion), rng)
            if statement is not None and not statement.targets:
                return [*found, statement]
    return found


def describe_shapes(shapes: Sequence[Shape], rng: np.random.Generator) -> list[Statement]:
    """For each shape, a sentence with its colour, shape and direction."""
    statements = []
    for index, shape in enumerate(shapes):
        motion = shape.direction if shape.direction and shape.gait != "turn" else shape.gait
        text = f"the {shape.color} {shape.shape} {_phrase(motion, rng)}"
        statements.append(Statement(text, (index,), _GROUPS.get(motion, "direction")))
    return statements


def _about(
    shapes: Sequence[Shape], subject: Shape, motion: str, rng: np.random.Generator
) -> Statement | None:
    """A sentence on whatever looks like `subject` and moves so. None if it would be ambiguous."""
    color, form = _pick(
        [(subject.color, subject.shape)] * 2 + [(subject.color, None), (None, subject.shape)], rng
    )
    alike = [s for s in shapes if color in (None, s.color) and form in (None, s.shape)]
    for turner in (s for s in alike if s.gait == "turn" and s.direction):
        # It goes both ways along its axis, at a speed of its own.
        if motion in ("fast", "slow") or _AXES.get(motion) == _AXES[str(turner.direction)]:
            return None
    targets = tuple(shapes.index(s) for s in alike if motion in (s.gait, s.direction))
    noun = " ".join(filter(None, (color, form or "shape")))
    if len(targets) > 1:
        phrase = _phrase(motion, rng, plural=True)
        return Statement(f"the {noun}s {phrase}", targets, "several")
    group = _GROUPS.get(motion, "direction") if targets else "none"
    return Statement(f"the {noun} {_phrase(motion, rng)}", targets, group)


def _about_look_alikes(shapes: Sequence[Shape], rng: np.random.Generator) -> Statement:
    looks = [(shape.color, shape.shape) for shape in shapes]
    color, form = max(looks, key=looks.count)
    targets = tuple(index for index, look in enumerate(looks) if look == (color, form))
    opening = _pick(["all the", "both" if len(targets) == 2 else "the three"], rng)
    return Statement(f"{opening} {color} {form}s", targets, "several")


def _phrase(motion: str, rng: np.random.Generator, plural: bool = False) -> str:
    phrases = _GOING if motion in _WAYS else _GAITS[motion]
    phrase = _pick([each for each in phrases if not (plural and each.startswith("that"))], rng)
    return phrase.format(_pick(_WAYS[motion], rng)) if motion in _WAYS else phrase


def _pick(choices: Sequence[_Choice], rng: np.random.Generator) -> _Choice:
    return choices[int(rng.integers(len(choices)))]
