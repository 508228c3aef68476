"""The tracks of a simulated video: look-alikes, their companions, and specks in the background."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
import torch
from numpy.random import Generator

from mevis_ext.common.cache import digest
from mevis_ext.data.frames import LazyFrames
from mevis_ext.modeling.motion.steps import STEPS
from mevis_ext.modeling.motion.trajectory import View
from mevis_ext.simulation import scenes
from mevis_ext.simulation.events import events_of
from mevis_ext.simulation.scenes import FINE, Course, log_uniform
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.boxes import centres, sizes

BODIES = dict.fromkeys(("car", "truck", "bus", "boat", "motorcycle"), scenes.VEHICLE)
BODIES |= dict.fromkeys(("dog", "cat", "horse", "sheep", "cow", "elephant", "bear"), scenes.ANIMAL)
BODIES |= {"person": scenes.PERSON, "bird": scenes.FLYER, "kite": scenes.FLYER}
_HEIGHT = 360
_DISTURBANCES = 1.5  # For each track, on average.
_SWAPPED = 0.1  # The share of those in which it follows another object.
_DOUBLED = 0.35  # The share of the main objects that have a second track for a while.
_FALSE = 0.4  # The share of the background's tracks that are false, and so are faint.


@dataclass(frozen=True, eq=False)
class SimulatedVideo:
    """
    Attributes:
        tracks, exact: As a tracker reports them, and as they are. The first is the main class's.
        events: For each track [S, E], as `events_of` gives them.
        is_main: bool [N], whether it is noticed enough to be spoken of.
        is_false: bool [N], whether it follows no such thing, or one that has a better track.
    """

    tracks: Tracks
    exact: Tracks
    events: list[np.ndarray]
    is_main: np.ndarray
    is_false: np.ndarray


def simulate_video(random: Generator, names: Sequence[str] = tuple(BODIES)) -> SimulatedVideo:
    seconds, aspect = log_uniform(random, 2, 14), float(random.choice([16 / 9, 16 / 9, 0.6]))
    own, other = (str(each) for each in random.choice(names, 2))
    size, courses, labels = log_uniform(random, 0.07, 0.4), list[Course](), list[str]()
    counts = random.integers(1, 6), random.integers(3), random.integers(6) * random.integers(2)
    for group, count in enumerate(counts):
        for _ in range(count):
            labels.append(own if group == 0 or (group == 2 and random.random() < 0.6) else other)
            scale = log_uniform(random, *((0.05, 0.25) if group == 2 else (0.35, 1.6)))
            body, moves = BODIES.get(labels[-1], scenes.BALL), random.random() < 0.75 - 0.2 * group
            if courses and group < 2 and random.random() < 0.4:
                courses.append(_companion(random, courses[random.integers(len(courses))]))
            else:
                courses.append(Course.at_random(random, body, size * scale, seconds, moves))
    zoom, pan = scenes.camera_path(random, courses[0].boxes)
    at = np.arange(STEPS) * FINE // STEPS
    view = scenes.exact_view(at * seconds / FINE, zoom[at], pan[at], aspect)
    boxes = np.stack([each.shown(zoom, pan, aspect)[at] for each in courses])
    is_main, stays = (
        np.arange(len(courses)) < sum(counts[:2]),
        list(map(scenes.longest_stay, boxes)),
    )
    for row in np.flatnonzero(random.random(len(stays)) < np.where(is_main, 0.1, 0.6)):
        stays[row] = _stretch(random, stays[row])
    is_main &= np.array(list(map(len, stays))) > STEPS // 4
    if not is_main[0]:
        return simulate_video(random, names)
    doubled = np.flatnonzero(is_main & (random.random(len(stays)) < _DOUBLED)).tolist()
    spans = [*enumerate(stays), *((row, _stretch(random, stays[row])) for row in doubled)]
    is_double = np.array([at >= len(stays) for at, (_, x) in enumerate(spans) if len(x) > 2])
    rows, stays = map(list, zip(*((row, x) for row, x in spans if len(x) > 2), strict=True))
    is_main = is_main[rows] & ~is_double
    presence = np.array([np.isin(range(STEPS), each) for each in stays], float)
    seen = np.stack([scenes.detected(random, boxes[x], view.times, courses[x].body) for x in rows])
    shifts = random.normal(0, 0.2, (len(rows), 1, 4)).clip(-0.4, 0.4) * is_double[:, None, None]
    seen = _disturbed(random, seen + shifts * np.tile(seen[..., 2:] - seen[..., :2], 2))
    sureness = 1 - random.random((len(rows), 1)) ** 3 * np.where(is_main, 0.45, 0.7)[:, None]
    is_false = ~is_main & (random.random(len(rows)) < _FALSE)
    sureness[is_false] = random.uniform(0.15, 0.5, (is_false.sum(), 1))
    is_false |= is_double
    labels = [labels[row] for row in rows]
    truths = (
        courses[x].truth(at[stay], seconds, float(np.median(sizes(courses[x].boxes))))
        for x, stay in zip(rows, stays, strict=True)
    )
    return SimulatedVideo(
        _tracks(scenes.estimated(random, view), seen, presence * sureness, labels),
        _tracks(view, boxes[rows].clip(0, 1), presence, labels),
        list(map(events_of, truths)),
        is_main | ((random.random(len(rows)) < 0.08) & ~is_false),
        is_false,
    )


def pasted(video: SimulatedVideo, background: np.ndarray, cut_outs: dict[str, np.ndarray]) -> Clip:
    """Its frames, with each class's cut-out, uint8 RGBA [h, w, 4], in the boxes of that class."""
    size, tracks = video.exact.image_size, video.exact
    images = LazyFrames(
        partial(_frame, tracks, cv2.resize(background, size[::-1]), cut_outs), STEPS
    )
    return Clip(images, tracks.times.tolist(), size, partial(digest, tracks.boxes.numpy()))


def _frame(
    tracks: Tracks, background: np.ndarray, cut_outs: dict[str, np.ndarray], frame: int
) -> torch.Tensor:
    pixels, size = background.copy(), background.shape[1::-1]
    for row in tracks.presence[:, frame].nonzero()[:, 0].tolist():
        cut_out = cut_outs[(tracks.labels or [])[row]]
        low, high = tracks.boxes[row, frame].numpy().reshape(2, 2) * size
        layer = cv2.warpAffine(
            cut_out, np.c_[np.diag((high - low) / cut_out.shape[1::-1]), low], size
        )
        pixels = np.where(layer[..., 3:] > 127, layer[..., :3], pixels)
    return torch.from_numpy(pixels).permute(2, 0, 1)


def _stretch(random: Generator, steps: np.ndarray) -> np.ndarray:
    return steps[slice(*sorted(random.integers(len(steps) + 1, size=2)))]


def _disturbed(random: Generator, boxes: np.ndarray) -> np.ndarray:
    """Boxes [N, T, 4] as in a crowd: for a while one is cut short, grows, or is another's."""
    disturbed, crowding = boxes.copy(), random.exponential(_DISTURBANCES)
    for own in disturbed:
        for _ in range(random.poisson(crowding)):
            start, edge = random.integers(STEPS), random.integers(4)
            steps = slice(start, start + round(log_uniform(random, 1, STEPS / 3)))
            if random.random() < _SWAPPED:
                own[steps] = boxes[random.integers(len(boxes)), steps]
            else:
                opposite = own[steps, (edge + 2) % 4]
                own[steps, edge] += (opposite - own[steps, edge]) * random.uniform(-0.6, 0.6)
    return disturbed.clip(0, 1)


def _companion(random: Generator, of: Course) -> Course:
    """One that follows another, rides it, races it, or comes the other way."""
    way, side = np.diff(centres(of.boxes)[[0, -1]], axis=0)[0], float(sizes(of.boxes).mean())
    way, kind = way / (np.linalg.norm(way) + 1e-9), random.integers(5)
    offset = way * side * random.uniform(1, 2.5) * random.choice([-1, 1])
    if kind == 0:
        offset = np.array([random.normal(0, 0.1), -0.5]) * side
    elif kind > 2:
        offset = way[::-1] * [1, -1] * side * random.uniform(0.6, 1.5)
    pace = log_uniform(random, 0.3, 2.5) if kind == 3 else 1
    shifts = (pace - 1) * (centres(of.boxes) - centres(of.boxes).mean(0)) + offset
    own = replace(of, boxes=of.boxes + np.tile(shifts, 2), ground=of.ground * pace)
    arrays = own.boxes, own.ground, own.nearness, own.lift
    return Course(own.body, *(each[::-1] for each in arrays)) if kind == 4 else own


def _tracks(view: View, boxes: np.ndarray, presence: np.ndarray, labels: list[str]) -> Tracks:
    arrays = view.times, view.camera, boxes, presence
    times, camera, *own = (torch.tensor(each, dtype=torch.float32) for each in arrays)
    size, ids = (_HEIGHT, round(_HEIGHT * view.aspect)), torch.arange(len(labels))
    embeddings, is_sound = torch.zeros(len(labels), STEPS, 1), torch.from_numpy(view.is_sound)
    return Tracks(
        size, times, camera, ids, own[0], own[1], embeddings, labels, camera_is_sound=is_sound
    )
