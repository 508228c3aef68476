"""From a point or a box in one frame to the object or the part that it means."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import cv2
import numpy as np
import torch
from torch import Tensor

from mevis_ext.modeling.encoders.sam2.segments import Frame
from mevis_ext.structures.boxes import WHOLE, to_window
from mevis_ext.structures.mask_ops import area_of, dilated, filled, holds, touches
from mevis_ext.structures.patch import Patch, crop
from mevis_ext.structures.picks import Box, Mark, Point

Detect = Callable[[], Tensor]  # Gives the boxes [N, 4] of the frame's objects, as in `Tracks`.
Decode = Callable[..., list[Tensor]]  # As `Sam2.decode`.

_SAME_IOU = 0.6
_HOLDS_PIECE = 0.7
_LARGEST_PART = 0.6  # Of its object's area.
_GAP = 0.03  # Of the view's side: half of what may hide the middle of an object.
_PINHOLE = 0.01  # Of the view's side.
# The radius of what a point adds or removes where SAM 2 sees no part.
_BRUSH = 0.2  # Of the root of the object's area.
_BRUSH_ALONE = 0.01  # Of the frame's longer side, where there is no object yet.


class Prompter:
    """Asks SAM 2 about one view of a frame. Masks are bool [H, W], of the whole frame."""

    def __init__(
        self, view: Frame, size: tuple[int, ...], detect: Detect, decode: Decode | None = None
    ) -> None:
        self.encoding, self._window, self._size = view.encoding, view.window, size
        self._detect, self._decode = detect, decode or view.model.decode
        self._side = view.model.image_size
        self._answers: dict[tuple[Mark, ...], list[Patch]] = {}

    @cached_property
    def boxes(self) -> np.ndarray:
        """[N, 4] in pixels, the smallest first."""
        boxes = self._detect().cpu().numpy() * (self._size[::-1] * 2)
        return boxes[np.argsort((boxes[:, 2:] - boxes[:, :2]).prod(1), kind="stable")]

    def whole(self, mark: Mark, rivals: Sequence[Point] = ()) -> np.ndarray:
        """One click means a whole object, though SAM 2 is surest of its parts. Never empty.

        Args:
            rivals: Here and below, points that it must not hold.
        """
        if isinstance(mark, Box):
            mask = self._mask_of(self._options(mark)[0])
            return mask if mask.any() else filled(mark, self._size)
        found = self._detected(mark, rivals)
        found = self._refined(found, mark, rivals) if found else self._undetected(mark, rivals)
        return self._holding(found or self._options(mark)[0], mark, 0, rivals)

    def under(self, points: Sequence[Point]) -> np.ndarray:
        """What all these points lie on."""
        return self._options(*points)[0].mask(self._size)

    def part(self, point: Point) -> np.ndarray:
        """The part at a point, where there is no mask yet. Never empty."""
        return self._holding(next(self._parts(point, ()), None), point, 0, ())

    def missed_part(self, point: Point, mask: np.ndarray, rivals: Sequence[Point]) -> np.ndarray:
        """The part at a point outside a mask."""
        return self._holding(next(self._parts(point, rivals), None), point, area_of(mask), rivals)

    def own_part(self, point: Point, mask: np.ndarray, rivals: Sequence[Point]) -> np.ndarray:
        """The part at a point inside a mask. It is never most of that mask."""
        own = self._patch_of(mask)
        most = _LARGEST_PART * own.area
        small = (each for each in self._parts(point, rivals) if each.shared_area(own) < most)
        return self._holding(next(small, None), point, area_of(mask), rivals)

    def is_other_object(self, point: Point, mask: np.ndarray) -> bool:
        """Whether a point is on another object than the mask's."""
        own, detected = self._patch_of(mask), self._detected(point, ())
        if detected and detected.shared_area(own) >= min(detected.area, own.area) / 2:
            return False
        # Something small that touches it may be worn or held.
        is_large = detected is not None and detected.area > own.area / 2
        return is_large or not touches(self.missed_part(point, mask, ()), mask)

    def is_same_part(self, point: Point, other: Point) -> bool:
        part = self._options(point)[0]
        return self._holds(part, other) and part.iou(self._options(other)[0]) >= _SAME_IOU

    def cuts_off(self, mask: np.ndarray) -> bool:
        """Whether a mask reaches an edge of the view beyond which the frame goes on."""
        is_at_edge = np.abs(to_window(self._patch_of(mask).box, self._window) - WHOLE) < 0.01
        return bool((is_at_edge & (np.abs(self._window - WHOLE) > 1e-3)).any())

    def _detected(self, point: Point, rivals: Sequence[Point]) -> Patch | None:
        around = (x for x in self.boxes if x[0] <= point.x <= x[2] and x[1] <= point.y <= x[3])
        masks = (self._options(Box(*box.tolist()))[0] for box in around)
        return next((each for each in masks if self._is_whole(each, point, rivals)), None)

    def _refined(self, patch: Patch, point: Point, rivals: Sequence[Point]) -> Patch:
        """A box alone often leaves holes in a mask. With that as a draft, the point fills them."""
        draft = torch.from_numpy(patch.within(self._window, (self._side // 4,) * 2))[None, None]
        again = self._decoded((self._box_of(patch), point), draft)[0]
        return again if self._agrees(again, point, rivals) else patch

    def _undetected(self, point: Point, rivals: Sequence[Point]) -> Patch | None:
        for patch in sorted(self._options(point), key=lambda each: -each.area):
            edges = (*patch.logits[[0, -1]], *patch.logits.T[[0, -1]])
            is_background = sum(each.max() > 0 for each in edges) >= 2
            if self._is_whole(patch, point, rivals) and not is_background:
                # What comes back from its own box is an object, and has a cleaner outline then.
                again = self._options(self._box_of(patch), point)[0]
                if again.iou(patch) >= _SAME_IOU and self._is_whole(again, point, rivals):
                    return again
        return None

    def _is_whole(self, patch: Patch, point: Point, rivals: Sequence[Point]) -> bool:
        piece = self._options(point)[0]
        holds_piece = patch.shared_area(piece) >= _HOLDS_PIECE * piece.area
        return holds_piece and self._agrees(patch, point, rivals)

    def _parts(self, point: Point, rivals: Sequence[Point]) -> Iterator[Patch]:
        return (each for each in self._options(point) if self._agrees(each, point, rivals))

    def _agrees(self, patch: Patch, point: Point, rivals: Sequence[Point]) -> bool:
        return self._holds(patch, point) and not any(self._holds(patch, x) for x in rivals)

    def _holding(
        self, patch: Patch | None, point: Point, area: int, rivals: Sequence[Point]
    ) -> np.ndarray:
        """Its mask, or else a disc that suits an object of that area."""
        if patch and holds(mask := self._mask_of(patch), point):
            return mask
        brush = _BRUSH * area**0.5 if area else _BRUSH_ALONE * max(self._size)
        radius = min([brush, *(np.hypot(x.x - point.x, x.y - point.y) / 2 for x in rivals)])
        disc = np.zeros(self._size, np.uint8)
        return cv2.circle(disc, (int(point.x), int(point.y)), round(radius), 1, -1).view(bool)

    def _options(self, *marks: Mark) -> list[Patch]:
        """SAM 2's masks of what the marks lie on, the one that it expects most of first."""
        if marks in self._answers:
            return self._answers[marks]
        found = self._decoded(marks)
        if len(marks) == 1 and isinstance(point := marks[0], Point):
            found = [self._around(point, each) for each in found]
        self._answers = dict([*self._answers.items(), (marks, found)][-8:])
        return found

    def _decoded(self, marks: Sequence[Mark], draft: Tensor | None = None) -> list[Patch]:
        rows = [row for each in marks for row in _labelled(each)]
        points = torch.tensor([[*self._place(x, y).clip(0, 1), label] for x, y, label in rows])
        logits, qualities, *_ = self._decode(self.encoding, points.float()[None], mask=draft)
        planes = logits[0, qualities[0].argsort(descending=True)].cpu().numpy()
        return [Patch(cv2.resize(each, (self._side,) * 2), self._window) for each in planes]

    def _around(self, point: Point, patch: Patch) -> Patch:
        """Without the pieces that are far from the clicked one: SAM 2 adds its look-alikes."""
        if not self._holds(patch, point):
            return patch
        reach = dilated(patch.logits > 0, round(_GAP * self._side))
        pieces = cv2.connectedComponents(reach.view(np.uint8))[1]
        is_near = pieces == pieces[self._cell(point)]
        return Patch(np.where(is_near, patch.logits, -np.abs(patch.logits)), patch.window)

    def _mask_of(self, patch: Patch) -> np.ndarray:
        """Without pinholes."""
        _, pieces, stats, _ = cv2.connectedComponentsWithStats((patch.logits <= 0).view(np.uint8))
        is_hole = (stats[:, cv2.CC_STAT_AREA] < (_PINHOLE * self._side) ** 2)[pieces]
        logits = np.where(is_hole, np.abs(patch.logits), patch.logits)
        return Patch(logits, patch.window).mask(self._size)

    def _box_of(self, patch: Patch) -> Box:
        return Box(*(patch.box * (self._size[::-1] * 2)).tolist())

    def _patch_of(self, mask: np.ndarray) -> Patch:
        part = crop(mask.view(np.uint8), self._window, (self._side,) * 2)
        return Patch(Patch.of_mask(part).logits, self._window)

    def _holds(self, patch: Patch, point: Point) -> bool:
        is_in_view = np.abs(self._place(point.x, point.y) - 0.5).max() <= 0.5
        return bool(is_in_view and patch.logits[self._cell(point)] > 0)

    def _cell(self, point: Point) -> tuple[int, int]:
        x, y = (self._place(int(point.x) + 0.5, int(point.y) + 0.5) * self._side).astype(int)
        return min(max(y, 0), self._side - 1), min(max(x, 0), self._side - 1)

    def _place(self, x: float, y: float) -> np.ndarray:
        """From pixels of the frame to shares of the view."""
        return to_window(np.tile([x / self._size[1], y / self._size[0]], 2), self._window)[:2]


def _labelled(mark: Mark) -> list[tuple[float, float, int]]:
    """As points with SAM 2's labels. Even a negative point asks what it lies on."""
    if isinstance(mark, Point):
        return [(mark.x, mark.y, 1)]
    return [(mark.x0, mark.y0, 2), (mark.x1, mark.y1, 3)]
