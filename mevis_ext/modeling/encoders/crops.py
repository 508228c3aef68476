"""Pictures of many tracks, from one forward pass over their video."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.boxes import sizes


@dataclass(frozen=True, eq=False)
class Crop:
    """The track in row `row`, as uint8 RGB [h, w, 3]."""

    row: int
    frame: int
    pixels: np.ndarray


def clearest_frames(tracks: Tracks, count: int) -> dict[int, list[int]]:
    """By row: from each of `count` parts of the track, the frame where it is large and sure."""
    presence = tracks.presence.float().cpu().numpy()
    clarity = presence * sizes(tracks.boxes.float().cpu().numpy())
    return {
        row: [int(part[clarity[row, part].argmax()]) for part in parts if len(part)]
        for row, parts in enumerate(np.array_split(each.nonzero()[0], count) for each in presence)
    }


def crops(
    clip: Clip, tracks: Tracks, frames: int | Mapping[int, Sequence[int]] = 3, margin: float = 0.1
) -> Iterator[Crop]:
    """Yields crops in the order of their frames, each of which is decoded once.

    Args:
        frames: By row, the frames to crop. A number takes that many of each track's clearest.
        margin: Added on each side, as a share of the box's size.
    """
    wanted = clearest_frames(tracks, frames) if isinstance(frames, int) else frames
    for frame in sorted({frame for each in wanted.values() for frame in each}):
        pixels, boxes = clip.pixels(frame), tracks.boxes[:, frame].float().cpu().numpy()
        for row in (row for row, each in wanted.items() if frame in each):
            yield Crop(row, frame, pixels[crop_window(boxes[row], pixels.shape, margin)].copy())


def crop_window(box: np.ndarray, shape: Sequence[int], margin: float) -> tuple[slice, slice]:
    """The rows and columns of a box and its margin in a picture: one pixel at least."""
    size, extra = np.array(shape[1::-1]), margin * (box[2:] - box[:2])
    x0, y0 = start = np.clip(np.floor((box[:2] - extra) * size), 0, size - 1).astype(int)
    x1, y1 = np.clip(np.ceil((box[2:] + extra) * size), start + 1, size).astype(int)
    return slice(y0, y1), slice(x0, x1)


def marked_frames(clip: Clip, tracks: Tracks, frames: Sequence[int]) -> Iterator[np.ndarray]:
    """Yields those frames in rising order, as uint8 RGB [h, w, 3], with each track's box and id."""
    for frame in sorted(frames):
        pixels = clip.pixels(frame).copy()
        present = tracks[tracks.presence[:, frame] > 0]
        corners = present.boxes[:, frame].float().cpu().numpy() * (pixels.shape[1::-1] * 2)
        for track_id, (x0, y0, x1, y1) in zip(
            present.ids.tolist(), corners.astype(int).tolist(), strict=True
        ):
            for color, width in (((0, 0, 0), 4), ((255, 255, 0), 2)):  # Seen on any background.
                cv2.rectangle(pixels, (x0, y0), (x1, y1), color, width)
                cv2.putText(pixels, str(track_id), (x0 + 4, y0 + 22), 0, 0.7, color, width)
        yield pixels
