"""Varying a video's cached tracks, as a mapper varies its frames."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from mevis_ext.data.frames import LazyFrames
from mevis_ext.structures import Clip, Tracks

_LEAST_KEPT = 0.75  # Of the frames. A sentence speaks of the whole video.
_JITTER = 0.02  # Of a box's sides.
_DROPPED = 0.1


def mirrored(tracks: Tracks, clip: Clip) -> tuple[Tracks, Clip]:
    """The embeddings stay, so a selector learns to take left and right from the boxes alone."""
    boxes = tracks.boxes.clone()
    boxes[..., [0, 2]] = 1 - tracks.boxes[..., [2, 0]]
    flip = torch.tensor([[-1.0, 0, 1], [0, 1, 0], [0, 0, 1]])
    camera = flip[:2, :2] @ tracks.camera @ flip
    camera[:, 0, 2] += 1
    images = LazyFrames(partial(_flipped, clip), len(clip))
    return replace(tracks, boxes=boxes, camera=camera, masks=None), _with(clip, images, "mirrored")


def cropped(tracks: Tracks, clip: Clip) -> tuple[Tracks, Clip]:
    count = len(clip)
    length = np.random.randint(int(np.ceil(_LEAST_KEPT * count)), count + 1)
    first = np.random.randint(count - length + 1)
    part = slice(first, first + length)
    by_frame = ("boxes", "presence", "embeddings", "observed")
    values = {name: getattr(tracks, name)[:, part] for name in by_frame if tracks.has(name)}
    by_video = ("times", "camera", "camera_is_sound", "cuts")
    values |= {name: getattr(tracks, name)[part] for name in by_video if tracks.has(name)}
    values["camera"] = torch.cat([torch.eye(2, 3)[None], values["camera"][1:]])
    images = LazyFrames(partial(_later, clip, first), length)
    own = replace(_with(clip, images, str(part)), times=clip.times[part], earlier_times=())
    return tracks.with_fields(**values, masks=None), own


def jittered(tracks: Tracks) -> Tracks:
    """With noise on the boxes, and some boxes dropped. No track loses its most confident one."""
    sides = (tracks.boxes[..., 2:] - tracks.boxes[..., :2]).repeat(1, 1, 2)
    boxes = (tracks.boxes + _JITTER * sides * torch.randn_like(sides)).clamp(0, 1)
    is_kept = torch.rand_like(tracks.presence) > _DROPPED
    is_kept[torch.arange(len(tracks)), tracks.presence.argmax(1)] = True
    return replace(tracks, boxes=boxes, presence=tracks.presence * is_kept)


def _with(clip: Clip, images: LazyFrames, change: str) -> Clip:
    # No lambdas: a clip is pickled on its way from a loader's worker.
    return replace(clip, images=images, digest=partial(_digest, clip, change))


def _flipped(clip: Clip, frame: int) -> torch.Tensor:
    return clip.images[frame].flip(-1)


def _later(clip: Clip, first: int, frame: int) -> torch.Tensor:
    return clip.images[first + frame]


def _digest(clip: Clip, change: str) -> str:
    return clip.digest() + change
