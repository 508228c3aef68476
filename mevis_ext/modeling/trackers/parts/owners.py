"""Where to look for an owner's parts, and whose each one is where owners overlap."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from mevis_ext.modeling.part_ids import NOBODY
from mevis_ext.modeling.proposals.parts import FAINT, PartDetection
from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import WHOLE, centres, grown, iou, share_inside, to_window
from mevis_ext.structures.spans import Spans

_KEPT_FRAMES = 32
_MARGIN = 0.1  # Around a close-up, as a share of the owner's longer side.
_SLACK = 0.08  # A part may lie so far outside its owner's box, as a share of that.
_INSIDE = 0.5  # So much of it must lie within.
# What a head loses of its claim, for each of the owner's heights and widths that it lies from the
# middle of the box's top. It keeps some anywhere, as its owner may lie or hang.
_FROM_TOP = 4.0
_FROM_MIDDLE = 1.5
_EXPECTED = 0.3  # Of that claim, times the owner's presence.


class Owners:
    def __init__(self, tracks: Tracks) -> None:
        """Args: tracks: all that may have the part, whether or not they are asked about."""
        self._tracks, self._size = tracks, np.array(tracks.image_size[::-1])
        self._rows = {each: row for row, each in enumerate(tracks.ids.tolist())}
        self._spans = Spans([tracks.frames_of(row).numpy() for row in range(len(tracks))])
        self._boxes_in = lru_cache(_KEPT_FRAMES)(self._read_boxes)

    def in_view(self, frame: int) -> list[int]:
        """Their ids, and NOBODY."""
        return [*self._boxes_in(frame), NOBODY]

    def box(self, owner: int, frame: int) -> np.ndarray:
        """Outside its track, where it was first or last seen."""
        if owner == NOBODY:
            return WHOLE
        if (box := self._boxes_in(frame).get(owner)) is not None:
            return box
        return self._tracks.at("boxes", self._rows[owner], frame).double().numpy()

    def window(self, owner: int, frame: int) -> np.ndarray:
        """Its close-up: a square, as far as the frame allows. That of NOBODY is the whole frame."""
        box = self.box(owner, frame)
        side = ((box[2:] - box[:2]) * self._size).max() * (1 + 2 * _MARGIN)
        sides = (side / self._size).clip(max=1)
        corner = np.clip(centres(box) - sides / 2, 0, 1 - sides)
        return np.r_[corner, corner + sides]

    def heads(
        self, owner: int, frame: int, seen: Sequence[PartDetection]
    ) -> dict[int, PartDetection]:
        """Of the heads in an owner's close-up, by id: at most one for it and for each neighbour."""
        ids = self._around(owner, frame)
        if not (ids and seen):
            return {}
        boxes = np.stack([each.box for each in seen])
        strength = np.sqrt([each.evidence - FAINT + 1 for each in seen])
        claims = np.stack([strength * _head_prior(boxes, self.box(x, frame)) for x in ids])
        pairs = zip(*linear_sum_assignment(claims, maximize=True), strict=True)
        return {ids[row]: seen[column] for row, column in pairs if claims[row, column] > 0}

    def expects_head(self, owner: int, frame: int, box: np.ndarray) -> bool:
        """Whether the owner is so surely there, and a box so placed, that it should be its head."""
        presence = float(self._tracks.at("presence", self._rows[owner], frame))
        return bool(presence * _head_prior(box, self.box(owner, frame)) >= _EXPECTED)

    def nearest(self, owner: int, frame: int, seen: Sequence[PartDetection]) -> list[PartDetection]:
        """Those in an owner's close-up that are nearer to it than to any other."""
        ids = self._around(owner, frame)
        if not (ids and seen):
            return list(seen)
        boxes = np.stack([each.box for each in seen])
        distances = []
        for each in ids:
            whole, is_shown = self.box(each, frame), share_inside(boxes, self.window(each, frame))
            offset = np.abs(centres(to_window(boxes, whole)) - 1 / 2).max(1)
            distances.append(np.where(is_shown >= _INSIDE, offset, np.inf))
        is_near = np.isfinite(np.min(distances, 0))
        keepers = np.where(is_near, np.take(ids, np.argmin(distances, 0)), NOBODY)
        return [each for each, keeper in zip(seen, keepers, strict=True) if keeper == owner]

    def _around(self, owner: int, frame: int) -> list[int]:
        """It, and those in view whose close-ups meet its own."""
        window, ids = self.window(owner, frame), sorted({*self.in_view(frame), owner} - {NOBODY})
        return [each for each in ids if iou(window, self.window(each, frame)) > 0]

    def _read_boxes(self, frame: int) -> dict[int, np.ndarray]:
        rows = np.array(self._spans.at(frame), int)
        rows = rows[self._tracks.at("presence", rows, frame).numpy() > 0]
        boxes = self._tracks.at("boxes", rows, frame).double().numpy()
        return dict(zip(self._tracks.ids[rows].tolist(), boxes, strict=True))


def _head_prior(boxes: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """From 0 to 1, how well each of [..., 4] is placed to be the head of the one in a box."""
    inside, places = share_inside(boxes, grown(owner, _SLACK)), to_window(boxes, owner)
    sideways = np.abs(centres(places)[..., 0] - 1 / 2)
    distance = _FROM_TOP * np.abs(places[..., 1]) + _FROM_MIDDLE * sideways
    return inside * (inside >= _INSIDE) * np.exp(-distance)
