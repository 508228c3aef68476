"""What tracks look like: SigLIP's embeddings of their cut-outs, made when they are asked for."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np
import torch
from torch import Tensor

from mevis_ext.common.progress import StageProgress, begin_stage
from mevis_ext.modeling.encoders.crops import close_up, crop_window, cut_out
from mevis_ext.modeling.encoders.image_text import ImageText
from mevis_ext.modeling.encoders.sam2 import Frame, Prompt, Sam2
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.boxes import box_of, iou, is_cut_off, sizes

_VIEW_FPS = 2.5  # The renderer encodes these frames anyway.
_MIN_FIT = 0.3
_LARGE = 0.4
_SURROUNDINGS = 0.15


class Appearance:
    def __init__(
        self,
        sam: Sam2,
        image_text: ImageText,
        views: int,
        clip: Clip,
        tracks: Tracks,
        progress: StageProgress,
    ) -> None:
        self._sam, self._image_text, self._views = sam, image_text, views
        self._clip, self._tracks, self._progress = clip, tracks, progress
        self._known: dict[int, list[Tensor]] = {}

    def of(self, rows: Sequence[int]) -> list[Tensor]:
        """Returns: for each row [V, D], from V pictures."""
        new = {row: self._frames(row) for row in rows if row not in self._known}
        self._known |= {row: [] for row in new}
        if count := sum(map(len, new.values())):
            advance = begin_stage(self._progress, count, "Looking")
            pictures: list[tuple[int, np.ndarray]] = []
            for index in sorted({index for frames in new.values() for index in frames}):
                frame, pixels = (
                    Frame.of(self._sam, self._clip.original(index)),
                    self._clip.pixels(index),
                )
                for row in (row for row, frames in new.items() if index in frames):
                    mask = mask_of(self._tracks, row, index, frame, pixels.shape[:2])
                    pictures.append((row, cut_out(pixels, mask)))
                    # A part or a speck may be anything on its own. Its surroundings tell.
                    if self._is_found(row) and sizes(box := box_of(mask)) < _LARGE:
                        pictures.append((row, close_up(pixels, box, _SURROUNDINGS)))
                    advance(1)
            embeddings = self._image_text.embed_images([each for _, each in pictures])
            for (row, _), embedding in zip(pictures, embeddings, strict=True):
                self._known[row].append(embedding)
        return [torch.stack(self._known[row]) for row in rows]

    def _is_found(self, row: int) -> bool:
        return self._tracks.has("class_scores") and not self._tracks.class_scores[row].any()

    def _frames(self, row: int) -> list[int]:
        """From each part of the track, the frame in which it is largest, surest and whole."""
        tracks = self._tracks
        frames = tracks.frames_of(row).numpy()
        observed = tracks.frames_of(row, "observed").numpy() if tracks.has("observed") else frames
        for better in (observed, self._keyframes):
            if len(both := np.intersect1d(frames, better)):
                frames = both
        boxes, presence = (tracks.at(name, row, frames).numpy() for name in ("boxes", "presence"))
        clarity = presence * sizes(boxes) * np.where(is_cut_off(boxes), 0.7, 1)
        parts = np.array_split(np.arange(len(frames)), max(self._views - self._is_found(row), 1))
        return [int(frames[part[clarity[part].argmax()]]) for part in parts if len(part)]

    @cached_property
    def _keyframes(self) -> np.ndarray:
        return np.array(self._clip.keyframes(_VIEW_FPS))


def mask_of(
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
