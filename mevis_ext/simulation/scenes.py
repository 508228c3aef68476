"""One object's manoeuvres on a plane, and the boxes that a camera and a detector make of them."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.random import Generator

from mevis_ext.modeling.motion.events import STEPS, Kinematics, smooth
from mevis_ext.modeling.motion.trajectory import SIZE_LIMITS, Trajectory, View

_FINE = 2 * STEPS
_MANOEUVRES = {
    "go": 0.32, "wait": 0.22, "turn": 0.23, "curve": 0.07, "u-turn": 0.04, "reverse": 0.05,
    "circle": 0.02, "jump": 0.05,
}  # fmt: skip
_DEGREES = {"turn": (50, 115), "curve": (5, 25), "u-turn": (155, 200), "circle": (300, 450)}
_CORNERS = np.array(list(product((-0.5, 0.5), (-0.5, 0.5), (0, 1))))


@dataclass(frozen=True)
class _Body:
    """Attributes: sides: length, width and height. deformation: of its box, in its size."""

    sides: tuple[float, float, float]
    deformation: float
    is_on_ground: bool = True


_VEHICLE = _Body((1.8, 0.75, 0.65), 0.015)
_ANIMAL, _PERSON = _Body((1.3, 0.45, 0.8), 0.08), _Body((0.4, 0.5, 1.7), 0.06)
_BALL, _FLYER = _Body((0.8, 0.8, 0.8), 0.02), _Body((1.2, 0.8, 0.01), 0.05, is_on_ground=False)
_BODIES = (_VEHICLE, _VEHICLE, _VEHICLE, _ANIMAL, _ANIMAL, _PERSON, _BALL, _FLYER, _FLYER)


def simulate(random: Generator) -> tuple[Trajectory, Kinematics]:
    """Returns: what a tracker reports, and the truth."""
    while True:
        body = _BODIES[random.integers(len(_BODIES))]
        aspect = float(random.choice([16 / 9, 4 / 3, 0.6]))
        seconds = _log_uniform(random, 3 if body is _VEHICLE else 0.7, 13)
        size = _log_uniform(random, 0.04, 0.3 if body is _VEHICLE else 0.55)
        ground, headings, lift = _manoeuvre(random, seconds)
        reach = min(random.uniform(0.03, 1.8) / size, seconds * _log_uniform(random, 0.3, 6))
        ground = (ground - ground.mean(0)) * reach / max(np.ptp(ground, axis=0).max(), 1e-3)
        boxes, nearness = _project(random, body, ground, headings, size)
        lift = lift * (body is not _VEHICLE)
        zoom, pan = _camera(random, boxes)
        raised = boxes - (lift * size * np.exp(nearness))[:, None] * [0, 1, 0, 1]
        shown = (raised - np.tile(pan, 2)) * zoom[:, None] / [aspect, 1, aspect, 1] + 0.5
        frames = _longest_run(_share_in_view(shown) > 0.2)
        if len(frames) >= STEPS:
            break
    frames = frames[np.linspace(0, len(frames) - 1, STEPS).round().astype(int)]
    times = frames * seconds / _FINE
    seen = _detected(random, shown[frames], times, body)
    trajectory = _view(random, times, zoom[frames], pan[frames], aspect).trajectory(
        np.arange(STEPS), seen, np.ones(STEPS)
    )
    unit = np.clip(trajectory.size, *SIZE_LIMITS)
    even = np.linspace(frames[0], frames[-1], STEPS)

    def at(values: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(even, np.arange(_FINE), each) for each in values.T], axis=1)

    image = at(boxes[:, :2] + boxes[:, 2:]) / 2 / unit
    step = (times[-1] - times[0]) / (STEPS - 1)
    truth = at(ground) * trajectory.size / unit, *at(np.stack([nearness, lift], axis=1)).T
    return trajectory, Kinematics(step, image, *truth)


def _manoeuvre(random: Generator, seconds: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns: the path [T, 2] at any scale, the headings [T], and the height of jumps [T]."""
    count = random.integers(1, int(np.clip(seconds / 1.2, 2, 5)) + 1)
    ends = (random.dirichlet(np.full(count, 2.5)).cumsum() * _FINE).round().astype(int)
    speeds, turning, lift = np.ones(_FINE), np.zeros(_FINE), np.zeros(_FINE)
    for part in filter(len, np.split(np.arange(_FINE), ends[:-1])):
        kind = str(random.choice(list(_MANOEUVRES), p=list(_MANOEUVRES.values())))
        speeds[part] = _log_uniform(random, *((0.75, 1.3) if random.random() < 0.7 else (0.3, 2.5)))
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
    headings = start + turning.cumsum() + _wander(random, _FINE, 10) * random.uniform(0, 0.08)
    moves = smooth(speeds, random.uniform(0.5, 4))[:, None] * _direction(headings)
    return moves.cumsum(0), headings, lift


def _project(
    random: Generator, body: _Body, ground: np.ndarray, headings: np.ndarray, size: float
) -> tuple[np.ndarray, np.ndarray]:
    """Returns: boxes [T, 4] in frame heights from the middle, and the log of nearness [T]."""
    focal = random.uniform(0.8, 2.5)
    distance, pitch = focal / size, np.pi / 2
    if body.is_on_ground and random.random() < 0.87:
        pitch = np.radians(_log_uniform(random, 6, 55))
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


def _camera(random: Generator, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns: the zoom [T], and where the camera points [T, 2]."""
    if random.random() < 0.55:
        return np.ones(_FINE), np.zeros((_FINE, 2))
    follows = random.uniform(0.4, 1) * (random.random() < 0.5)
    pan = follows * smooth((boxes[:, :2] + boxes[:, 2:]) / 2, 6)
    for width, most in ((25, 0.25), (2, 0.008)):
        sway = np.stack([_wander(random, _FINE, width) for _ in "xy"], axis=1)
        pan = pan + sway * [1, 0.5] * most * random.random() ** 2
    return np.exp(_wander(random, _FINE, 25) * 0.2 * (random.random() < 0.25)), pan


def _view(
    random: Generator, times: np.ndarray, zoom: np.ndarray, pan: np.ndarray, aspect: float
) -> View:
    """The camera's motion as an estimator reports it: with errors and gaps, or not at all."""
    camera = np.tile(np.eye(2, 3), (STEPS, 1, 1))
    scales = zoom[1:] / zoom[:-1]
    # Parallax makes it too large or too small.
    shifts = -np.diff(pan, axis=0) * zoom[1:, None] / [aspect, 1] * random.normal(1, 0.06)
    camera[1:, :, :2] *= scales[:, None, None]
    camera[1:, :, 2] = shifts + (1 - scales[:, None]) / 2 + random.normal(0, 2e-4, shifts.shape)
    unknown = random.choice([0, 0.3, 1], p=[0.62, 0.08, 0.3] if pan.any() else [0.45, 0.05, 0.5])
    is_sound = random.random(STEPS) >= unknown
    camera[~is_sound] = np.eye(2, 3)
    return View(times, camera, is_sound, np.zeros(STEPS, bool), aspect)


def _detected(random: Generator, boxes: np.ndarray, times: np.ndarray, body: _Body) -> np.ndarray:
    sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    slowness = np.clip(0.5 * STEPS / (times[-1] - times[0]), 1, 12)
    noise = np.stack([_wander(random, STEPS, slowness) for _ in range(4)], axis=1)
    noise *= body.deformation * random.uniform(0, 1.3)
    noise += random.normal(0, _log_uniform(random, 0.002, 0.04), noise.shape)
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


def _share_in_view(boxes: np.ndarray) -> np.ndarray:
    whole, seen = ((x[:, 2:] - x[:, :2]).prod(1) for x in (boxes, boxes.clip(0, 1)))
    return seen / whole


def _longest_run(holds: np.ndarray) -> np.ndarray:
    steps = np.flatnonzero(holds)
    return max(np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1), key=len)


def _direction(headings: np.ndarray) -> np.ndarray:
    return np.stack([np.cos(headings), -np.sin(headings)], axis=1)


def _wander(random: Generator, count: int, width: float) -> np.ndarray:
    """Noise of about unit spread, which changes over `width` steps."""
    margin = int(2 * width)
    noise = smooth(random.normal(size=count + 2 * margin), width)
    return noise[margin : margin + count] * np.sqrt(3.5 * width)


def _log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))
