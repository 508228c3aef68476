"""Tracks and clips of objects whose places are known."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch

from mevis_ext.common.cache import digest
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.labels import COLORS

FRAMES = 19
FPS = 6


@dataclass(frozen=True)
class Thing:
    """Goes evenly through the points of `way`, which are shares of a square frame."""

    label: str
    way: tuple
    size: tuple = (0.15,)
    color: str = "grey"
    frames: range = range(FRAMES)


def tracks_of(*things, pan=0.0):
    """`pan` is how far the background moves to the right in each frame."""
    boxes, presence = torch.zeros(len(things), FRAMES, 4), torch.zeros(len(things), FRAMES)
    for row, thing in enumerate(things):
        x, y, size = (
            np.interp(np.linspace(0, 1, len(thing.frames)), np.linspace(0, 1, len(values)), values)
            for values in (*zip(*thing.way, strict=True), thing.size)
        )
        corners = np.stack([x - size / 2, y - size / 2, x + size / 2, y + size / 2], axis=1)
        boxes[row, list(thing.frames)] = torch.from_numpy(corners).float().clamp(0, 1)
        presence[row, list(thing.frames)] = 1
    camera = torch.eye(2, 3).repeat(FRAMES, 1, 1)
    camera[1:, 0, 2] = pan
    return Tracks(
        image_size=(400, 400),
        times=torch.arange(FRAMES) / FPS,
        camera=camera,
        ids=torch.arange(len(things)),
        boxes=boxes,
        presence=presence,
        embeddings=torch.zeros(len(things), FRAMES, 1),
        labels=[thing.label for thing in things],
        colors=torch.eye(len(COLORS))[[COLORS.index(thing.color) for thing in things]],
    )


def mirrored(tracks):
    boxes = tracks.boxes.clone()
    boxes[..., [0, 2]] = 1 - tracks.boxes[..., [2, 0]]
    camera = tracks.camera.clone()
    camera[:, 0, 2] *= -1
    return replace(tracks, boxes=boxes, camera=camera)


def texture(height, width):
    """A grey picture, uint8 [H, W, 3], with detail everywhere."""
    noise = np.random.default_rng(0).integers(90, 170, (height // 6, width // 6), np.uint8)
    grey = cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
    return np.repeat(grey[..., None], 3, axis=2)


def clip_from(pictures, fps=FPS):
    images = [torch.from_numpy(each.copy()).permute(2, 0, 1) for each in pictures]
    times = [index / fps for index in range(len(images))]
    return Clip(images, times, pictures[0].shape[:2], digest=lambda: digest(*pictures))
