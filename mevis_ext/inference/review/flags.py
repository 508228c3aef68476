"""What the overlay marks in each frame."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from mevis_ext.inference.review.summary import ROUNDING
from mevis_ext.structures import rle
from mevis_ext.structures.boxes import box_of
from mevis_ext.structures.results import Answer, ChosenObject, ReviewItem
from mevis_ext.structures.spans import Spans
from mevis_ext.visualization.overlay import Flag

_Objects = dict[int | None, ChosenObject]


class Flags:
    def __init__(
        self, kept: Sequence[Answer], new: Sequence[Answer], times: Sequence[float]
    ) -> None:
        """Args: kept: Answers that have their masks. new: Those that are being drawn."""
        self._new: _Objects = {each.id: each for answer in new for each in answer.objects}
        self._boxes: dict[int, np.ndarray] = {}  # Where each of those was last drawn.
        self._known: list[tuple[ReviewItem, ChosenObject | None, bool]] = []
        for number, answer in enumerate((*kept, *new)):
            own: _Objects = {each.id: each for each in answer.objects}
            self._known += [(x, own.get(x.object), number < len(kept)) for x in answer.review]
        firsts = (bisect_left(times, x.start - ROUNDING) for x, *_ in self._known)
        ends = (bisect_right(times, x.end + ROUNDING) for x, *_ in self._known)
        self._spans = Spans(list(map(range, firsts, ends)))

    def at(
        self, frame: int, in_view: Mapping[int, np.ndarray], doubts: Iterable[ReviewItem]
    ) -> list[Flag]:
        """Takes the frames in order, each with the new objects' masks and the doubts about them."""
        self._boxes |= {id: box_of(mask) for id, mask in in_view.items()}
        due = [(each, self._new.get(each.object), False) for each in doubts]
        flags = []
        for item, about, is_kept in (*due, *(self._known[row] for row in self._spans.at(frame))):
            if about is None:
                flags.append(Flag(item.why))
                continue
            box = self._boxes.get(about.id)
            if is_kept:
                box = None if (mask := about.masks[frame]) is None else box_of(rle.decode(mask))
            # Without its id, which `--append` may yet change.
            flags.append(Flag(f"{about.label or 'object'} {item.why}", box))
        return flags
