"""Scenes whose look-alikes stay in place, and differ only in what they do there."""

from collections.abc import Sequence

import numpy as np

from mevis_ext.data.datasets.scenes.sentences import Statement
from mevis_ext.data.datasets.scenes.shapes import COLORS, FRAMES, SIDE, Shape

_PHRASES = {
    "spin": ("spinning", "that rotates", "turning on the spot"),
    "blink": ("blinking", "that flashes", "flickering"),
    "rest": ("doing nothing", "that stays as it is", "at rest"),
}
_LIGHTS = (1.0, 0.55)


def draw_actors(rng: np.random.Generator) -> list[Shape]:
    """Each one's `gait` is its action. No single frame tells them apart."""
    looks = [(color, form) for color in COLORS for form in ("square", "triangle")]
    twin, other = (looks[each] for each in rng.choice(len(looks), 2, replace=False))
    twins = [(twin, str(each)) for each in rng.permutation(list(_PHRASES))[: rng.integers(2, 4)]]
    cast = [*twins, (other, str(rng.choice(list(_PHRASES))))]
    radius, frames, shapes = rng.uniform(11, 13), np.arange(FRAMES), []
    for ((color, form), action), corner in zip(cast, rng.permutation(4), strict=False):
        place = (np.array(divmod(corner, 2)) + 0.5) * SIDE / 2 + rng.uniform(-5, 5, 2)
        speed = (action == "spin") * rng.choice([-1, 1]) * rng.uniform(0.25, 0.5)
        angles = rng.uniform(0, 2 * np.pi) + speed * frames
        phases = (rng.integers(4) + (action == "blink") * frames) // 2 % 2
        path, lights = np.tile(place, (FRAMES, 1)), np.take(_LIGHTS, phases)
        shapes.append(
            Shape(color, form, radius, action, None, path, angles.tolist(), lights.tolist())
        )
    return shapes


def tell_actions(shapes: Sequence[Shape], rng: np.random.Generator) -> list[Statement]:
    """For each action, a sentence about the look-alikes. It names none if none does that."""
    twin, statements = shapes[0], []
    for action, phrases in _PHRASES.items():
        noun = f"{twin.color} {twin.shape}"
        targets = tuple(
            place
            for place, each in enumerate(shapes)
            if (f"{each.color} {each.shape}", each.gait) == (noun, action)
        )
        text = f"the {noun} {rng.choice(phrases)}"
        statements.append(Statement(text, targets, action if targets else "none"))
    return statements
