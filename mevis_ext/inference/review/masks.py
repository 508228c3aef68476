"""Where one object's masks are likely to be wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mevis_ext.structures import Tracks, rle
from mevis_ext.structures.boxes import iou, is_cut_off
from mevis_ext.structures.object_masks import ObjectMasks
from mevis_ext.structures.results import ReviewItem

_SIZE_RATIO = 2.0  # Of its areas in two frames in a row.
_TRACK_IOU = 0.5  # Of the mask's box with the track's.
_DETECTED = 0.5  # The presence from which a track's box is more than a guess.
_BRIEF_SECONDS = 2.0  # An absence as short as this is a gap, even if it began at the frame's edge.

_GAP = "has a gap in its masks"
_SIZE = "changes size suddenly"
_LEAP = "leaps to another place"
_OFF_TRACK = "has a mask that does not fit its detected box"


@dataclass(frozen=True)
class _Shape:
    """Attributes: area: In pixels. box: [4], in shares of the frame."""

    frame: int
    area: int
    box: np.ndarray


def review_masks(
    id: int, masks: Sequence[rle.Rle | None], times: Sequence[float], track: Tracks | None = None
) -> list[ReviewItem]:
    """The places to check in one object's masks, in order. The arguments are `MaskChecker`'s."""
    checker, masks = MaskChecker(id, times, track), ObjectMasks.of(masks)
    for frame in range(len(times)):
        checker.check(frame, masks[frame])
    return checker.items


class MaskChecker:
    """Judges each mask as it is drawn, so that the overlay can be marked in the same pass."""

    def __init__(self, id: int, times: Sequence[float], track: Tracks | None = None) -> None:
        """
        Args:
            times: Of each frame, in seconds of the whole video.
            track: The object's own, if a tracker followed it.
        """
        self._id, self._times = id, times
        self._track = track.to("cpu") if track else None
        self._latest: _Shape | None = None
        self._spans: dict[str, list[list[int]]] = {}

    @property
    def items(self) -> list[ReviewItem]:
        spans = sorted((a, b, why) for why, own in self._spans.items() for a, b in own)
        return [ReviewItem(self._times[a], self._times[b], why, self._id) for a, b, why in spans]

    def check(self, frame: int, mask: rle.Rle | None) -> list[str]:
        """Takes the frames in order. Returns: what is doubtful in this one."""
        shape = None
        if mask is not None and (area := rle.area(mask)):
            shape = _Shape(frame, area, np.divide(rle.bounding_box(mask), mask["size"][::-1] * 2))
        doubts = list(self._doubts(shape) if shape else self._absence(frame))
        for why, first in doubts:
            spans = self._spans.setdefault(why, [])
            if spans and first <= spans[-1][1] + 1:
                spans[-1][1] = frame
            else:
                spans.append([first, frame])
        self._latest = shape or self._latest
        return [why for why, _ in doubts]

    def _absence(self, frame: int) -> Iterator[tuple[str, int]]:
        if self._presence(frame) >= _DETECTED:
            yield _GAP, frame

    def _doubts(self, shape: _Shape) -> Iterator[tuple[str, int]]:
        """Each with the frame from which it holds."""
        frame, latest = shape.frame, self._latest
        if latest and not self._is_cut(latest.frame, frame):
            is_at_edge = is_cut_off(latest.box)
            if frame > latest.frame + 1:
                is_brief = self._times[frame] - self._times[latest.frame] <= _BRIEF_SECONDS
                if is_brief or not is_at_edge:
                    yield _GAP, latest.frame + 1
            elif max(shape.area, latest.area) > _SIZE_RATIO * min(shape.area, latest.area):
                yield _SIZE, frame
            elif not iou(shape.box, latest.box):
                yield _LEAP, frame
        if self._track and self._presence(frame) >= _DETECTED:
            detected = self._track.at("boxes", 0, frame).numpy()
            if iou(shape.box, detected) < _TRACK_IOU:
                yield _OFF_TRACK, frame

    def _presence(self, frame: int) -> float:
        return float(self._track.at("presence", 0, frame)) if self._track else 0.0

    def _is_cut(self, before: int, after: int) -> bool:
        cuts = self._track.cuts if self._track else None
        return cuts is not None and bool(cuts[before + 1 : after + 1].any())
