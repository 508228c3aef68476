"""How true a trait is of one track, whatever the others do. Truths run from 0 to 1."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mevis_ext.language.parsing.query import Phase, Trait
from mevis_ext.modeling.motion.trajectory import Trajectory
from mevis_ext.structures.labels import COLORS

# Light and shade blur these names, so each also counts for a share of the others.
_NEIGHBOURS = {
    "black": {"grey": 0.25, "brown": 0.2},
    "grey": {"white": 0.5, "black": 0.25},
    "white": {"grey": 0.3},
    "brown": {"orange": 0.6, "red": 0.3, "black": 0.15},
    "red": {"pink": 0.4, "orange": 0.3, "brown": 0.1},
    "orange": {"brown": 0.3, "red": 0.3, "yellow": 0.3},
    "yellow": {"orange": 0.4},
    "green": {"yellow": 0.2},
    "blue": {"purple": 0.3},
    "purple": {"pink": 0.4, "blue": 0.1},
    "pink": {"red": 0.4, "purple": 0.4},
}
_NEUTRAL = ("black", "grey", "white")


def ramp(value: float, low: float, high: float) -> float:
    """0 up to `low`, 1 from `high` on, and a half between them."""
    return float(np.clip((value - low) / (high - low), 0, 1))


def color_share(shares: np.ndarray, color: str) -> float:
    """Args: shares: a row of `Tracks.colors`."""
    weights = {color: 1.0} | _NEIGHBOURS[color]
    return float(sum(shares[COLORS.index(name)] * weight for name, weight in weights.items()))


def has_color(share: float, color: str, is_partial: bool) -> float:
    # Windows, wheels and shadows put much grey and black on everything.
    enough = (0.2 if color in _NEUTRAL else 0.08) * (0.4 if is_partial else 1)
    return ramp(share, 0, 2 * enough)


def moves(trajectory: Trajectory) -> float:
    """Travelling shows over a second; hopping on the spot only over less."""
    return max(ramp(trajectory.speed(), 0.05, 0.25), ramp(trajectory.speed(0.3), 0.25, 0.65))


def _is_still(trajectory: Trajectory) -> float:
    return 1 - moves(trajectory)


def _heads(trajectory: Trajectory, axis: int, sign: int) -> float:
    along = sign * trajectory.shift[axis]
    # A short clip gives it little time to get anywhere.
    far_enough = 0.25 * np.clip(trajectory.duration / 1.5, 0.4, 1)
    share = along / (np.linalg.norm(trajectory.shift) + 1e-6)
    return min(ramp(along, 0, 2 * far_enough), ramp(share, 0.15, 0.65))


def _approaches(trajectory: Trajectory) -> float:
    return ramp(trajectory.zoom, 0, 0.3)


def _goes_away(trajectory: Trajectory) -> float:
    """It shrinks, or else it makes off across the picture without coming closer."""
    makes_off = (
        0.6
        * ramp(float(np.linalg.norm(trajectory.shift)), 1, 3)
        * ramp(-trajectory.zoom, -0.2, -0.1)
    )
    return max(ramp(-trajectory.zoom, 0, 0.3), makes_off)


def _turns(trajectory: Trajectory) -> float:
    """Boxes show a turn poorly, so moving is enough, and a bend or change of shape is better."""
    reshaping = np.ptp(trajectory.growth[:, 0] - trajectory.growth[:, 1])
    return moves(trajectory) * (
        0.55 + 0.45 * max(ramp(abs(trajectory.bend), 0, 0.8), ramp(reshaping, 0.2, 1))
    )


def _turns_to(trajectory: Trajectory, sign: int) -> float:
    """It ends up heading to that side of the picture, or else it bends to its own such side."""
    late = list(trajectory.parts(Phase.LATE))[1]
    heads = _heads(late, 0, sign)
    bends = ramp(-sign * trajectory.bend, 0.2, 0.9) * (1 - 0.6 * _heads(late, 0, -sign))
    return max(heads * _turns(trajectory), bends)


def _jumps(trajectory: Trajectory) -> float:
    return moves(trajectory) * (0.55 + 0.45 * ramp(trajectory.bounce, 0.1, 0.6))


MOTIONS: dict[Trait, Callable[[Trajectory], float]] = {
    Trait.STILL: _is_still,
    Trait.MOVING: moves,
    Trait.GOES_LEFT: partial(_heads, axis=0, sign=-1),
    Trait.GOES_RIGHT: partial(_heads, axis=0, sign=1),
    Trait.GOES_UP: partial(_heads, axis=1, sign=-1),
    Trait.GOES_DOWN: partial(_heads, axis=1, sign=1),
    Trait.APPROACHES: _approaches,
    Trait.GOES_AWAY: _goes_away,
    Trait.TURNS: _turns,
    Trait.TURNS_LEFT: partial(_turns_to, sign=-1),
    Trait.TURNS_RIGHT: partial(_turns_to, sign=1),
    Trait.JUMPS: _jumps,
}
