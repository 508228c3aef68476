"""Pictures of many tracks, from one forward pass over their video."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.boxes import sizes
from mevis_ext.structures.timeline import Index


@dataclass(frozen=True, eq=False)
class Crop:
    """The track in row `row`, as uint8 RGB [h, w, 3]."""

    row: int
    frame: int
    pixels: np.ndarray


def clearest_frames(tracks: Tracks, count: int) -> dict[int, list[int]]:
    """By row: from each of `count` parts of the track, the frame where it is large and sure."""
    clearest = {}
    for row in range(len(tracks)):
        frames = tracks.frames_of(row).cpu().numpy()
        boxes, presence = (_at(tracks, name, row, frames) for name in ("boxes", "presence"))
        if tracks.has("observed"):  # Between those, a box is only interpolated.
            presence = presence * (1 + _at(tracks, "observed", row, frames))
        clarity, parts = presence * sizes(boxes), np.array_split(np.arange(len(frames)), count)
        clearest[row] = [int(frames[part[clarity[part].argmax()]]) for part in parts if len(part)]
    return clearest


def crops(
    clip: Clip, tracks: Tracks, frames: int | Mapping[int, Sequence[int]] = 3, margin: float = 0.1
) -> Iterator[Crop]:
    """Yields crops in the order of their frames, each of which is decoded once.

    Args:
        frames: By row, the frames to crop. A number takes that many of each track's clearest.
        margin: Added on each side, as a share of the box's size.
    """
    wanted = clearest_frames(tracks, frames) if isinstance(frames, int) else frames
    rows: dict[int, list[int]] = {}
    for row, each in wanted.items():
        for frame in set(each):
            rows.setdefault(frame, []).append(row)
    for frame in sorted(rows):
        pixels, boxes = clip.pixels(frame), _at(tracks, "boxes", rows[frame], frame)
        for row, box in zip(rows[frame], boxes, strict=True):
            yield Crop(row, frame, pixels[crop_window(box, pixels.shape, margin)].copy())


def crop_window(box: np.ndarray, shape: Sequence[int], margin: float) -> tuple[slice, slice]:
    """The rows and columns of a box and its margin in a picture: one pixel at least."""
    size, extra = np.array(shape[1::-1]), margin * (box[2:] - box[:2])
    x0, y0 = start = np.clip(np.floor((box[:2] - extra) * size), 0, size - 1).astype(int)
    x1, y1 = np.clip(np.ceil((box[2:] + extra) * size), start + 1, size).astype(int)
    return slice(y0, y1), slice(x0, x1)


def cut_out(pixels: np.ndarray, mask: np.ndarray, grey: int = 128) -> np.ndarray:
    """The pixels [h, w, 3] in a mask [h, w], in the middle of a grey square."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    side = round(1.1 * max(width, height, 1))
    square = np.full((side, side, 3), grey, np.uint8)
    top, left, box = (side - height) // 2, (side - width) // 2, np.s_[y : y + height, x : x + width]
    inside, own = mask[box], square[top : top + height, left : left + width]
    if inside.any():
        # Holes in a large mask are filled, or SigLIP would recognise the objects by their shapes.
        outlines = cv2.findContours(
            inside.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )[0]
        if width * height > mask.size / 4:
            own[cv2.fillPoly(np.zeros_like(inside, np.uint8), outlines, 1) > 0] = pixels[box][
                inside
            ].mean(0)
        own[inside] = pixels[box][inside]
    return square


def marked_frames(clip: Clip, tracks: Tracks, frames: Sequence[int]) -> Iterator[np.ndarray]:
    """Yields those frames in rising order, as uint8 RGB [h, w, 3], with each track's box and id."""
    for frame in sorted(frames):
        pixels = clip.pixels(frame).copy()
        rows = np.flatnonzero(_at(tracks, "presence", np.arange(len(tracks)), frame) > 0)
        corners = _at(tracks, "boxes", rows, frame) * (pixels.shape[1::-1] * 2)
        for track_id, (x0, y0, x1, y1) in zip(
            tracks.ids[rows].tolist(), corners.astype(int).tolist(), strict=True
        ):
            for color, width in (((0, 0, 0), 4), ((255, 255, 0), 2)):  # Seen on any background.
                cv2.rectangle(pixels, (x0, y0), (x1, y1), color, width)
                cv2.putText(pixels, str(track_id), (x0 + 4, y0 + 22), 0, 0.7, color, width)
        yield pixels


def _at(tracks: Tracks, name: str, rows: Index, frames: Index) -> np.ndarray:
    return tracks.at(name, rows, frames).float().cpu().numpy()
