"""One object's manoeuvres on a plane, and the boxes that a camera and a detector make of them."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.random import Generator

from mevis_ext.modeling.motion.steps import STEPS, smooth
from mevis_ext.modeling.motion.trajectory import SIZE_LIMITS, Trajectory, View
from mevis_ext.simulation.events import Kinematics
from mevis_ext.structures.boxes import WHOLE, centres, share_inside, sizes

FINE = 2 * STEPS
_MANOEUVRES = {
    "go": 0.32, "wait": 0.22, "turn": 0.23, "curve": 0.07, "u-turn": 0.04, "reverse": 0.05,
    "circle": 0.02, "jump": 0.05,
}  # fmt: skip
_DEGREES = {"turn": (50, 115), "curve": (5, 25), "u-turn": (155, 200), "circle": (300, 450)}
_CORNERS = np.array(list(product((-0.5, 0.5), (-0.5, 0.5), (0, 1))))


@dataclass(frozen=True)
class Body:
    """Attributes: sides: length, width and height. deformation: of its box, in its size."""

    sides: tuple[float, float, float]
    deformation: float
    is_on_ground: bool = True


VEHICLE = Body((1.8, 0.75, 0.65), 0.015)
ANIMAL, PERSON = Body((1.3, 0.45, 0.8), 0.08), Body((0.4, 0.5, 1.7), 0.06)
BALL, FLYER = Body((0.8, 0.8, 0.8), 0.02), Body((1.2, 0.8, 0.01), 0.05, is_on_ground=False)
_BODIES = (VEHICLE, VEHICLE, VEHICLE, ANIMAL, ANIMAL, PERSON, BALL, FLYER, FLYER)


@dataclass(frozen=True, eq=False)
class Course:
    """One object's true motion at FINE even steps, as a still camera would see it.

    Attributes:
        boxes: [FINE, 4], in frame heights from the frame's middle, without the jumps.
        ground, nearness, lift: As in `Kinematics`.
    """

    body: Body
    boxes: np.ndarray
    ground: np.ndarray
    nearness: np.ndarray
    lift: np.ndarray

    @classmethod
    def at_random(
        cls, random: Generator, body: Body, size: float, seconds: float, moves: bool = True
    ) -> "Course":
        ground, headings, lift = _manoeuvre(random, seconds)
        reach = min(random.uniform(0.03, 1.8) / size, seconds * log_uniform(random, 0.3, 6)) * moves
        ground = (ground - ground.mean(0)) * reach / max(np.ptp(ground, axis=0).max(), 1e-3)
        boxes, nearness = _project(random, body, ground, headings[np.arange(FINE) * moves], size)
        return cls(body, boxes, ground, nearness, lift * (moves and body is not VEHICLE))

    def shown(self, zoom: np.ndarray, pan: np.ndarray, aspect: float) -> np.ndarray:
        """[FINE, 4], as in `Tracks`, but not cut off at the frame's edges."""
        heights = self.lift * sizes(self.boxes)
        raised = self.boxes - heights[:, None] * [0, 1, 0, 1]
        return (raised - np.tile(pan, 2)) * zoom[:, None] / [aspect, 1, aspect, 1] + 0.5

    def truth(self, frames: np.ndarray, seconds: float, size: float) -> Kinematics:
        """Between the first and the last of some fine steps. `size` is a trajectory's."""
        even, unit = np.linspace(frames[0], frames[-1], STEPS), np.clip(size, *SIZE_LIMITS)

        def at(values: np.ndarray) -> np.ndarray:
            return np.stack([np.interp(even, np.arange(FINE), each) for each in values.T], axis=1)

        step, rest = (even[1] - even[0]) * seconds / FINE, np.c_[self.nearness, self.lift]
        return Kinematics(
            step, at(centres(self.boxes)) / unit, at(self.ground) * size / unit, *at(rest).T
        )


def simulate(random: Generator) -> tuple[Trajectory, Kinematics]:
    """Returns: what a tracker reports, and the truth."""
    while True:
        body = _BODIES[random.integers(len(_BODIES))]
        aspect = float(random.choice([16 / 9, 4 / 3, 0.6]))
        seconds = log_uniform(random, 3 if body is VEHICLE else 0.7, 13)
        size = log_uniform(random, 0.04, 0.3 if body is VEHICLE else 0.55)
        course = Course.at_random(random, body, size, seconds)
        zoom, pan = camera_path(random, course.boxes)
        shown = course.shown(zoom, pan, aspect)
        if len(frames := longest_stay(shown)) >= STEPS:
            break
    frames = frames[np.linspace(0, len(frames) - 1, STEPS).round().astype(int)]
    times = frames * seconds / FINE
    view = estimated(random, exact_view(times, zoom[frames], pan[frames], aspect))
    seen = detected(random, shown[frames], times, body)
    trajectory = view.trajectory(np.arange(STEPS), seen, np.ones(STEPS))
    return trajectory, course.truth(frames, seconds, trajectory.size)


def _manoeuvre(random: Generator, seconds: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns: the path [T, 2] at any scale, the headings [T], and the height of jumps [T]."""
    count = random.integers(1, int(np.clip(seconds / 1.2, 2, 5)) + 1)
    ends = (random.dirichlet(np.full(count, 2.5)).cumsum() * FINE).round().astype(int)
    speeds, turning, lift = np.ones(FINE), np.zeros(FINE), np.zeros(FINE)
    for part in filter(len, np.split(np.arange(FINE), ends[:-1])):
        kind = str(random.choice(list(_MANOEUVRES), p=list(_MANOEUVRES.values())))
        speeds[part] = log_uniform(random, *((0.75, 1.3) if random.random() < 0.7 else (0.3, 2.5)))
        if kind == "wait":
            speeds[part] = 0
        elif kind == "reverse":
            turning[part[0]] = np.pi
        elif kind == "jump":
            hops = np.linspace(0, np.pi * random.integers(1, 2 + len(part) // 16), len(part))
            lift[part] = np.abs(np.sin(hops)) * random.uniform(0.2, 1)
            speeds[part] *= random.random() < 0.7
        elif kind in _DEGREES:
            bend = part[:2] if kind == "turn" and random.random() < 0.2 else part
            angle = np.radians(random.uniform(*_DEGREES[kind]) * random.choice([-1, 1]))
            turning[bend] = angle / len(bend)
    # Roads and rooms are often filmed along or across.
    start = random.uniform(0, 2 * np.pi)
    if random.random() < 0.4:
        start = random.integers(4) * np.pi / 2 + random.normal(0, 0.15)
    headings = start + turning.cumsum() + _wander(random, FINE, 10) * random.uniform(0, 0.08)
    moves = smooth(speeds, random.uniform(0.5, 4))[:, None] * _direction(headings)
    return moves.cumsum(0), headings, lift


def _project(
    random: Generator, body: Body, ground: np.ndarray, headings: np.ndarray, size: float
) -> tuple[np.ndarray, np.ndarray]:
    """Returns: boxes [T, 4] in frame heights from the middle, and the log of nearness [T]."""
    focal = random.uniform(0.8, 2.5)
    distance, pitch = focal / size, np.pi / 2
    if body.is_on_ground and random.random() < 0.87:
        pitch = np.radians(log_uniform(random, 6, 55))
    if not body.is_on_ground and random.random() < 0.5:  # It keeps its pose, whichever way it goes.
        headings = np.zeros_like(headings)
    corners = _CORNERS * body.sides * np.exp(random.normal(0, 0.2, 3))
    forward, sideways = _direction(headings)[:, None], _direction(headings + np.pi / 2)[:, None]
    x, y = (ground[:, None] + forward * corners[:, :1] + sideways * corners[:, 1:2]).T
    height = corners[:, 2:] - body.sides[2] / 2
    if not body.is_on_ground and random.random() < 0.4:  # It also comes nearer, or recedes.
        travelled = np.linalg.norm(np.gradient(ground, axis=0), axis=1).cumsum()
        height = height + (travelled / max(travelled[-1], 1) - 0.5) * distance * random.normal(
            0, 0.4
        )
    depth = (distance - y * np.cos(pitch) - height * np.sin(pitch)).clip(min=0.05 * distance)
    points = focal * np.stack([x, y * np.sin(pitch) - height * np.cos(pitch)]) / depth
    points += random.uniform(-1, 1, (2, 1, 1)) * [[[0.45]], [[0.3]]]
    return np.concatenate([points.min(1), points.max(1)]).T, np.log(distance / depth.mean(0))


def camera_path(random: Generator, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns: the zoom [T], and where the camera points [T, 2]."""
    if random.random() < 0.55:
        return np.ones(FINE), np.zeros((FINE, 2))
    follows = random.uniform(0.4, 1) * (random.random() < 0.5)
    pan = follows * smooth((boxes[:, :2] + boxes[:, 2:]) / 2, 6)
    for width, most in ((25, 0.25), (2, 0.008)):
        sway = np.stack([_wander(random, FINE, width) for _ in "xy"], axis=1)
        pan = pan + sway * [1, 0.5] * most * random.random() ** 2
    return np.exp(_wander(random, FINE, 25) * 0.2 * (random.random() < 0.25)), pan


def exact_view(times: np.ndarray, zoom: np.ndarray, pan: np.ndarray, aspect: float) -> View:
    camera, scales = np.tile(np.eye(2, 3), (STEPS, 1, 1)), zoom[1:] / zoom[:-1]
    camera[1:, :, :2] *= scales[:, None, None]
    camera[1:, :, 2] = (1 - scales[:, None]) / 2 - np.diff(pan, axis=0) * zoom[1:, None] / [
        aspect,
        1,
    ]
    return View(times, camera, np.ones(STEPS, bool), np.zeros(STEPS, bool), aspect)


def estimated(random: Generator, view: View) -> View:
    """The camera's motion as an estimator reports it: with errors and gaps, or not at all."""
    camera, still = view.camera.copy(), np.eye(2, 3)
    shares = [0.45, 0.05, 0.5] if (camera == still).all() else [0.62, 0.08, 0.3]
    # Parallax makes it too large or too small.
    camera[1:] += (camera[1:] - still) * random.normal(0, 0.06)
    camera[1:, :, 2] += random.normal(0, 2e-4, (STEPS - 1, 2))
    is_sound = random.random(STEPS) >= random.choice([0, 0.3, 1], p=shares)
    camera[~is_sound] = still
    return replace(view, camera=camera, is_sound=is_sound)


def detected(random: Generator, boxes: np.ndarray, times: np.ndarray, body: Body) -> np.ndarray:
    sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    slowness = np.clip(0.5 * STEPS / (times[-1] - times[0]), 1, 12)
    noise = np.stack([_wander(random, STEPS, slowness) for _ in range(4)], axis=1)
    noise *= body.deformation * random.uniform(0, 1.3)
    noise += random.normal(0, log_uniform(random, 0.002, 0.04), noise.shape)
    if random.random() < 0.25:  # Something hides a part of it for a while.
        edge, middle, width = random.integers(4), random.uniform(0, STEPS), random.uniform(1, 5)
        bell = np.exp(-(((np.arange(STEPS) - middle) / width) ** 2))
        noise[:, edge] += bell * random.uniform(0.1, 0.5) * (1 if edge < 2 else -1)
    count = np.clip((times[-1] - times[0]) * random.choice([3, 5, 6, 12, 25]), 4, STEPS)
    is_seen = np.isin(np.arange(STEPS), np.linspace(0, STEPS - 1, int(count)).round())
    if random.random() < 0.25:
        is_seen[random.integers(1, STEPS) :][: random.integers(2, 8)] = False
    is_seen[-1] = True
    found = (boxes + noise * sides).clip(0, 1)[is_seen]
    return np.stack([np.interp(times, times[is_seen], edge) for edge in found.T], axis=1)


def longest_stay(boxes: np.ndarray) -> np.ndarray:
    """The longest run of steps in which some of the box is in view."""
    steps = np.flatnonzero(share_inside(boxes, WHOLE) > 0.2)
    return max(np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1), key=len)


def _direction(headings: np.ndarray) -> np.ndarray:
    return np.stack([np.cos(headings), -np.sin(headings)], axis=1)


def _wander(random: Generator, count: int, width: float) -> np.ndarray:
    """Noise of about unit spread, which changes over `width` steps."""
    margin = int(2 * width)
    noise = smooth(random.normal(size=count + 2 * margin), width)
    return noise[margin : margin + count] * np.sqrt(3.5 * width)


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))
