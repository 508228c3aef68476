"""What the model is shown: frames, with or without numbered outlines, and close-ups of tracks."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import simplejpeg

from mevis_ext.modeling.encoders.crops import clearest_frames, crop_window
from mevis_ext.modeling.encoders.sam2 import Frame, Prompt, Sam2
from mevis_ext.modeling.selectors.vlm.soundness import in_view
from mevis_ext.structures import Clip, Tracks, rle
from mevis_ext.structures.boxes import WHOLE, box_of, iou

_FRAME_SIDE, _ENLARGED_SIDE = 784, 560
# Qwen2.5-VL counts the pixels of a picture that it has resized to multiples of this.
_PATCH = 28
_MAX_ZOOM = 2  # In a small video's own pixels, outlines and numbers would hide the objects.
_MIN_FIT = 0.3  # The IoU that a mask's box must have with its track's.
_TINT = 0.35


@dataclass(frozen=True, eq=False)
class Picture:
    """
    Attributes:
        size: Its width and height.
        frame, window: What it shows. The frame is None for a sheet, in which nothing can be marked.
    """

    jpeg: bytes
    size: tuple[int, int]
    caption: str
    frame: int | None
    window: np.ndarray

    @classmethod
    def of(
        cls, pixels: np.ndarray, caption: str, frame: int | None = None, window: np.ndarray = WHOLE
    ) -> "Picture":
        jpeg = simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality=88)
        return cls(jpeg, (pixels.shape[1], pixels.shape[0]), caption, frame, window)


def blank_frame() -> bytes:
    """Of the size at which a wide video's frames are shown."""
    return Picture.of(np.full((_FRAME_SIDE * 4 // 7, _FRAME_SIDE, 3), 128, np.uint8), "").jpeg


@dataclass(frozen=True)
class Sheet:
    """Close-ups of one track in a grid, with tiles of `side` pixels."""

    rows: int
    columns: int
    side: int
    margin: float


GLANCE, STRIP, CLOSER = Sheet(1, 1, 512, 0.15), Sheet(1, 3, 224, 0.35), Sheet(3, 4, 288, 0.2)


class Pictures:
    """Of one video."""

    def __init__(self, sam: Sam2, clip: Clip) -> None:
        self._sam, self._clip = sam, clip
        self._masks: dict[tuple[int, int], rle.Rle] = {}

    def plain(self, index: int, window: np.ndarray = WHOLE) -> Picture:
        pixels, caption = self._clip.original(index), f"at {self._clip.times[index]:.1f} s"
        if window is WHOLE:
            return Picture.of(_scaled(pixels), caption, index)
        rows, columns = part = crop_window(window, pixels.shape, 0.1)
        edges = np.array([columns.start, rows.start, columns.stop, rows.stop])
        enlarged, window = _scaled(pixels[part], _ENLARGED_SIDE), edges / (pixels.shape[1::-1] * 2)
        return Picture.of(enlarged, f"a part enlarged, {caption}", index, window)

    def outlined(self, tracks: Tracks, index: int) -> Picture:
        rows = np.flatnonzero(in_view(tracks)[:, index]).tolist()
        masks = {int(tracks.ids[row]): self._mask(tracks, row, index) for row in rows}
        return self.tinted(index, masks, masks, 0)

    def tinted(
        self,
        index: int,
        masks: dict[int, np.ndarray],
        numbered: Container[int],
        tint: float = _TINT,
    ) -> Picture:
        """Args: masks: by id. Those that are not `numbered` go by their order."""
        pixels = _scaled(self._clip.original(index))
        masks = {i: _resized(mask, pixels.shape[1::-1]) for i, mask in masks.items()}
        for place, (track_id, mask) in enumerate(masks.items()):
            color = _color(track_id if track_id in numbered else place + 2)
            pixels[mask] = (1 - tint) * pixels[mask] + tint * np.array(color)
            _outline(pixels, mask, color)
        taken = np.zeros(pixels.shape[:2], bool)
        for track_id, mask in sorted(masks.items(), key=lambda each: each[1].sum()):
            if track_id in numbered and mask.any():
                _number(pixels, mask, track_id, taken)
        return Picture.of(pixels, f"at {self._clip.times[index]:.1f} s", index)

    def sheet(
        self, tracks: Tracks, row: int, layout: Sheet, preferred: Sequence[int] = ()
    ) -> Picture:
        """Args: preferred: frames to take where others would serve as well."""
        count, side = layout.rows * layout.columns, layout.side
        seen = np.flatnonzero(in_view(tracks[row]))
        if tracks.has("observed") and len(observed := tracks.frames_of(row, "observed")):
            seen = observed.numpy()  # A guessed box may hold nothing.
        frames = (
            clearest_frames(tracks[row], 1)[0] if count == 1 else spread(seen, count, preferred)
        )
        columns = min(layout.columns, len(frames))
        sheet = np.zeros((-(-len(frames) // columns) * side, columns * side, 3), np.uint8)
        for place, index in enumerate(frames):
            pixels, mask = self._clip.original(index), self._mask(tracks, row, index)
            tile, mask = _close_up(pixels, mask, side, layout.margin)
            _outline(tile, mask, (255, 0, 0) if count == 1 else _color(int(tracks.ids[row])))
            if count > 1:
                _write(tile, f"{self._clip.times[index]:.1f} s", (2, 2), (0, 0, 0), 0.5)
                tile[-2:] = tile[:, -2:] = 255
            top, left = place // columns * side, place % columns * side
            sheet[top : top + side, left : left + side] = tile
        return Picture.of(sheet, f"close-ups of number {int(tracks.ids[row])}")

    def _mask(self, tracks: Tracks, row: int, index: int) -> np.ndarray:
        key = int(tracks.ids[row]), index
        if key not in self._masks:
            pixels = self._clip.original(index)
            frame, size = Frame.of(self._sam, pixels), pixels.shape[:2]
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


def covering_frames(seen: np.ndarray, count: int, preferred: Sequence[int] = ()) -> list[int]:
    """`count` frames spread evenly, and as few more as it takes to show each row of bool [N, T]."""
    frames = spread(np.arange(seen.shape[1]), count, preferred)
    while (unseen := seen[~seen[:, frames].any(1)]).any():
        best = np.flatnonzero(unseen.sum(0) == unseen.sum(0).max())
        frames.append(int(best[len(best) // 2]))
    return sorted(frames)


def spread(frames: np.ndarray, count: int, preferred: Sequence[int] = ()) -> list[int]:
    if len(some := np.intersect1d(frames, preferred).astype(int)) >= count:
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


def _scaled(pixels: np.ndarray, side: int = 0) -> np.ndarray:
    """A copy whose longer side is about `side`. By default that at which frames are shown."""
    size = np.array(pixels.shape[1::-1])
    scale = (side or min(_MAX_ZOOM * size.max(), _FRAME_SIDE)) / size.max()
    size = _PATCH * (size * scale / _PATCH).round().clip(min=2).astype(int)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(pixels, size.tolist(), interpolation=method)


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
