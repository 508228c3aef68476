"""What the model is shown: frames with numbered outlines, and close-ups of single tracks."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import simplejpeg

from mevis_ext.modeling.encoders.crops import clearest_frames, crop_window
from mevis_ext.modeling.encoders.sam2 import Frame, Prompt, Sam2
from mevis_ext.structures import Clip, Tracks, rle
from mevis_ext.structures.boxes import box_of, iou

_FRAME_SIDE = 768
_MIN_FIT = 0.3  # The IoU that a mask's box must have with its track's.
_SEEN = 0.3  # The presence from which a track is in view.


@dataclass(frozen=True)
class Sheet:
    """Close-ups of one track in a grid, with tiles of `side` pixels."""

    rows: int
    columns: int
    side: int
    margin: float


GLANCE, LOOK, CLOSER = Sheet(1, 1, 512, 0.15), Sheet(2, 3, 256, 0.35), Sheet(3, 4, 288, 0.2)


class Pictures:
    """Of one video, as JPEGs. Several threads may ask at once."""

    def __init__(self, sam: Sam2, clip: Clip) -> None:
        self._sam, self._clip, self._lock = sam, clip, threading.Lock()
        self._masks: dict[tuple[int, int], rle.Rle] = {}

    def frame(self, tracks: Tracks, index: int) -> bytes:
        with self._lock:
            pixels = self._clip.pixels(index)
            scale = min(1, _FRAME_SIDE / max(pixels.shape))
            pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            rows = [
                row
                for row in tracks.at("presence", range(len(tracks)), index).nonzero()[:, 0].tolist()
                if in_view(tracks[row])[0, index]
            ]
            masks = {
                int(tracks.ids[row]): _resized(self._mask(tracks, row, index), pixels.shape[1::-1])
                for row in rows
            }
        for track_id, mask in masks.items():
            _outline(pixels, mask, _color(track_id))
        taken = np.zeros(pixels.shape[:2], bool)
        for track_id, mask in sorted(masks.items(), key=lambda each: each[1].sum()):
            _number(pixels, mask, track_id, taken)
        return _jpeg(pixels)

    def sheet(self, tracks: Tracks, row: int, layout: Sheet, liked: Sequence[int] = ()) -> bytes:
        """Args: liked: frames to take where others would serve as well."""
        count, side = layout.rows * layout.columns, layout.side
        seen = np.flatnonzero(in_view(tracks[row]))
        if tracks.has("observed") and len(observed := tracks.frames_of(row, "observed")):
            seen = observed.numpy()  # A guessed box may hold nothing.
        frames = clearest_frames(tracks[row], 1)[0] if count == 1 else _spread(seen, count, liked)
        columns = min(layout.columns, len(frames))
        sheet = np.zeros((-(-len(frames) // columns) * side, columns * side, 3), np.uint8)
        for place, index in enumerate(frames):
            with self._lock:
                pixels, mask = self._clip.pixels(index), self._mask(tracks, row, index)
            tile, mask = _close_up(pixels, mask, side, layout.margin)
            _outline(tile, mask, (255, 0, 0) if count == 1 else _color(int(tracks.ids[row])))
            if count > 1:
                _write(tile, f"{self._clip.times[index]:.1f} s", (2, 2), (0, 0, 0), 0.5)
                tile[-2:] = tile[:, -2:] = 255
            top, left = place // columns * side, place % columns * side
            sheet[top : top + side, left : left + side] = tile
        return _jpeg(sheet)

    def _mask(self, tracks: Tracks, row: int, index: int) -> np.ndarray:
        key = int(tracks.ids[row]), index
        if key not in self._masks:
            frame, size = (
                Frame.of(self._sam, self._clip.original(index)),
                self._clip.images[index].shape[1:],
            )
            self._masks[key] = rle.encode(_mask_of(tracks, row, index, frame, size))
        return rle.decode(self._masks[key])


def _mask_of(
    tracks: Tracks, row: int, index: int, frame: Frame, size: tuple[int, ...]
) -> np.ndarray:
    """Returns: bool [h, w]. The track's own mask, or SAM 2's for its box, or else that box."""
    box = tracks.at("boxes", row, index).numpy()
    own = tracks.masks.get(index, [int(tracks.ids[row])])[0].numpy() if tracks.masks else None
    if own is None or own.max() <= 0:
        own = frame.model.prompt(frame, Prompt.of_box(box)).patch.logits
    inside = np.zeros(size, bool)
    inside[crop_window(box, size, 0.05)] = True
    mask = inside & (cv2.resize(own, (size[1], size[0])) > 0)
    return mask if iou(box_of(mask), box) >= _MIN_FIT else inside


def in_view(tracks: Tracks) -> np.ndarray:
    """Returns: bool [N, T]."""
    presence = tracks.presence.numpy()
    return (presence > 0) & (presence >= np.minimum(_SEEN, presence.max(1, keepdims=True)))


def covering_frames(tracks: Tracks, count: int) -> list[int]:
    """`count` frames spread evenly, and as few more as it takes to show every track."""
    seen = in_view(tracks)
    frames = _spread(np.arange(seen.shape[1]), count)
    while (unseen := seen[~seen[:, frames].any(1)]).any():
        best = np.flatnonzero(unseen.sum(0) == unseen.sum(0).max())
        frames.append(int(best[len(best) // 2]))
    return sorted(frames)


def _spread(frames: np.ndarray, count: int, liked: Sequence[int] = ()) -> list[int]:
    if len(some := np.intersect1d(frames, liked).astype(int)) >= count:
        frames = some
    return np.unique(frames[np.linspace(0, len(frames) - 1, count).round().astype(int)]).tolist()


def _close_up(
    pixels: np.ndarray, mask: np.ndarray, side: int, margin: float
) -> tuple[np.ndarray, np.ndarray]:
    size = np.array(mask.shape[::-1])
    low, high = box_of(mask).reshape(2, 2) * size
    longest = (high - low).max()
    extent = min(max((1 + 2 * margin) * longest, 48), max(size.min(), 1.05 * longest), size.max())
    # It stays inside the frame where it can.
    room = size - extent
    corner = np.clip((low + high - extent) / 2, np.minimum(0, room / 2), np.maximum(room, room / 2))
    view = np.column_stack([np.eye(2), -corner])
    tile, inside = (
        cv2.warpAffine(each, view.round(), (round(extent),) * 2)
        for each in (pixels, mask.astype(np.uint8))
    )
    method = cv2.INTER_AREA if extent > side else cv2.INTER_CUBIC
    return cv2.resize(tile, (side, side), interpolation=method), _resized(inside, (side, side))


def _resized(mask: np.ndarray, size: Sequence[int]) -> np.ndarray:
    return cv2.resize(mask.astype(np.float32), tuple(size)) > 0.4


def _outline(pixels: np.ndarray, mask: np.ndarray, color: Sequence[int], width: int = 2) -> None:
    """Just outside the mask, so that it hides nothing. A dark rim shows it on its own colour."""
    for reach, paint in (width + 1, (0, 0, 0)), (width, color):
        kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
        pixels[(cv2.dilate(mask.astype(np.uint8), kernel) > 0) & ~mask] = paint


def _number(pixels: np.ndarray, mask: np.ndarray, track_id: int, taken: np.ndarray) -> None:
    """On a large object, or above a small one, and clear of the numbers so far."""
    depth = cv2.distanceTransform(np.pad(mask & ~taken, 1).astype(np.uint8), cv2.DIST_L2, 3)
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    left, top = int(x) - 8, int(y) - 10
    if depth.max() < 22:
        left, top, width, _ = cv2.boundingRect(mask.astype(np.uint8))
        left, top = left + width // 2 - 8, top - 22
    while top > 0 and taken[top : top + 20, max(left, 0) : left + 20].any():
        top -= 4
    taken[_write(pixels, str(track_id), (left, top), _color(track_id), 0.6)] = True


def _write(
    pixels: np.ndarray, text: str, corner: tuple[int, int], ground: Sequence[int], scale: float
) -> tuple[slice, slice]:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 2)
    limits = np.array(pixels.shape[1::-1]) - [width + 6, height + 8]
    left, top = np.minimum(corner, limits).clip(min=0).tolist()
    place = np.s_[top : top + height + 8, left : left + width + 6]
    pixels[place], ink = ground, (255 * (sum(ground) == 0),) * 3
    origin = left + 3, top + height + 3
    cv2.putText(pixels, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, ink, 2, cv2.LINE_AA)
    return place


def _color(track_id: int) -> list[int]:
    """Bright, and far in hue from those of the ids next to it."""
    hue = np.array([[[track_id * 69 % 180, 200, 255]]], np.uint8)
    return cv2.cvtColor(hue, cv2.COLOR_HSV2RGB)[0, 0].tolist()


def _jpeg(pixels: np.ndarray) -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality=88)
