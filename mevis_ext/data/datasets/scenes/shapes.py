"""The generated scenes' shapes: how they look, how they move, and how they are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

SIDE = 96
FRAMES = 10
COLORS = {
    "red": (220, 45, 40),
    "green": (40, 185, 70),
    "blue": (50, 90, 230),
    "yellow": (240, 215, 50),
}
SHAPES = ("circle", "square", "triangle")
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
# Pixels from a path's start to its far end, least and most.
_DISTANCES = {"slow": (22, 30), "fast": (56, 66), "turn": (32, 44), "still": (0, 0)}
_GAIT_SHARES = (0.33, 0.33, 0.16, 0.18)
_SUPERSAMPLING = 3


@dataclass(frozen=True, eq=False)
class Shape:
    """
    Attributes:
        gait: "slow", "fast", "still", or "turn" for going out and coming back.
        direction: Where it goes first. None if it is still.
        path: [FRAMES, 2], its centre's x and y.
        angles, lights: For each frame, how far it is turned, and how bright from 0 to 1.
    """

    color: str
    shape: str
    radius: float
    gait: str
    direction: str | None
    path: np.ndarray
    angles: Sequence[float] = (0,) * FRAMES
    lights: Sequence[float] = (1,) * FRAMES

    def outline(self, frame: int) -> np.ndarray:
        """Returns: [corners, 2]. The three shapes have about the same area."""
        corners, start, reach = {
            "circle": (32, 0, 1.0),
            "square": (4, np.pi / 4, 1.25),
            "triangle": (3, -np.pi / 2, 1.4),
        }[self.shape]
        angles = start + self.angles[frame] + np.arange(corners) * 2 * np.pi / corners
        return self.path[frame] + self.radius * reach * np.stack(
            [np.cos(angles), np.sin(angles)], 1
        )


def draw_shapes(rng: np.random.Generator) -> list[Shape]:
    """Three or four shapes, back to front. Some look alike but move differently, and some cross."""
    looks = [(color, shape) for color in COLORS for shape in SHAPES]
    twin, *others = (looks[i] for i in rng.choice(len(looks), 3, replace=False))
    fourth: list[list[tuple[str, str]]] = [[], [others[1]], [twin]]
    cast: list[tuple[str, str]] = [
        twin,
        twin,
        others[0],
        *fourth[rng.choice(3, p=(0.4, 0.45, 0.15))],
    ]
    radii = {look: rng.uniform(10, 12.5) for look in cast}
    while True:
        motions = [_draw_motion(rng) for _ in cast]
        if len(set(zip(cast, motions, strict=True))) < len(cast):
            continue
        for _ in range(50):
            shapes = [
                Shape(*look, radii[look], gait, way, _draw_path(rng, radii[look], gait, way))
                for look, (gait, way) in zip(cast, motions, strict=True)
            ]
            if _cross_briefly(shapes):
                return [shapes[i] for i in rng.permutation(len(shapes))]


def _draw_motion(rng: np.random.Generator) -> tuple[str, str | None]:
    gait = str(rng.choice(list(_DISTANCES), p=_GAIT_SHARES))
    return gait, None if gait == "still" else str(rng.choice(list(DIRECTIONS)))


def _draw_path(
    rng: np.random.Generator, radius: float, gait: str, direction: str | None
) -> np.ndarray:
    progress = np.linspace(0, 1, FRAMES)
    if gait == "turn":
        progress = 1 - np.abs(2 * progress - 1)
    heading = np.array(DIRECTIONS[direction] if direction else (0, 0))
    heading = heading + rng.uniform(-0.15, 0.15) * heading[::-1]
    offsets = progress[:, None] * heading * rng.uniform(*_DISTANCES[gait])
    return offsets + rng.uniform(radius - offsets.min(0), SIDE - radius - offsets.max(0))


def _cross_briefly(shapes: list[Shape]) -> bool:
    """Whether some shape hides part of another, and none does so for long."""
    overlapping = [
        int((np.linalg.norm(a.path - b.path, axis=1) < 0.75 * (a.radius + b.radius)).sum())
        for a, b in combinations(shapes, 2)
    ]
    return 1 <= max(overlapping) <= 3


def render(shapes: list[Shape], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Returns: the frames, uint8 RGB [T, H, W, 3], and the visible masks, bool [N, T, H, W]."""
    ground = rng.uniform(85, 140) + rng.normal(0, 6, 3) + np.zeros((SIDE, SIDE, 3))
    for cells, strength in ((6, 14), (24, 9), (48, 6)):
        noise = rng.normal(0, strength, (cells, cells))
        ground += cv2.resize(noise, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)[..., None]
    fine = SIDE * _SUPERSAMPLING
    ground = cv2.resize(ground.clip(0, 255).astype(np.uint8), (fine, fine))
    tints = {color: np.clip(rgb + rng.normal(0, 10, 3), 0, 255) for color, rgb in COLORS.items()}
    frames, owners = [], []
    for frame in range(FRAMES):
        picture, owner = ground.copy(), np.zeros((fine, fine), np.uint8)
        for number, shape in enumerate(shapes, 1):
            outline = [np.round(shape.outline(frame) * _SUPERSAMPLING).astype(np.int32)]
            tint = tints[shape.color] * shape.lights[frame]
            cv2.fillPoly(picture, outline, tint.tolist())
            # A dark rim keeps look-alikes apart where they overlap.
            cv2.polylines(picture, outline, True, (tint * 0.4).tolist(), 2)
            cv2.fillPoly(owner, outline, number)
            cv2.polylines(owner, outline, True, number, 2)
        frames.append(cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
        owners.append(
            owner[_SUPERSAMPLING // 2 :: _SUPERSAMPLING, _SUPERSAMPLING // 2 :: _SUPERSAMPLING]
        )
    return np.stack(frames), np.stack(owners) == np.arange(1, len(shapes) + 1)[:, None, None, None]
