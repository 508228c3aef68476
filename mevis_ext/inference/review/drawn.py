"""The chosen objects' masks as they are drawn, and the answers that they complete."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mevis_ext.inference.review.masks import MaskChecker
from mevis_ext.structures import Tracks, rle
from mevis_ext.structures.object_masks import ObjectMasks
from mevis_ext.structures.results import Answer, ReviewItem
from mevis_ext.structures.spans import Spans


class DrawnObjects:
    """Attributes: masks: By id, those so far."""

    def __init__(self, tracks: Tracks, times: Sequence[float]) -> None:
        """Args: tracks: Those that were chosen. times: In seconds of the whole video."""
        self._ids, self._times = tracks.ids.tolist(), times
        self._spans = Spans([tracks.frames_of(row).cpu().numpy() for row in range(len(tracks))])
        self._checkers = {x: MaskChecker(x, times, tracks[row]) for row, x in enumerate(self._ids)}
        self._watched: set[int] = set()
        self.masks = {each: ObjectMasks(len(times)) for each in self._ids}

    def add(self, frame: int, in_view: Mapping[int, np.ndarray]) -> list[ReviewItem]:
        """Takes each frame's masks by id. Returns: what is doubtful in this one."""
        expected = (self._ids[row] for row in self._spans.at(frame))
        items, time = [], self._times[frame]
        for id in sorted({*in_view, *expected, *self._watched}):
            if mask := rle.encode(in_view[id]) if id in in_view else None:
                self.masks[id].add(frame, mask)
            items += [ReviewItem(time, time, x, id) for x in self._checkers[id].check(frame, mask)]
        self._watched = {*in_view, *(x.object for x in items if x.object is not None)}
        return items

    def completed(self, answer: Answer) -> Answer:
        """With its masks and their places to check, and without the objects that got no mask."""
        empty = [each.id for each in answer.objects if not self.masks[each.id].frames]
        items, objects = [each for each in answer.review if each.object not in empty], []
        for each in answer.objects:
            if each.id in empty:
                why = (
                    f"{each.label or 'object'} {each.id} got no mask in any frame, and is left out"
                )
                items.append(ReviewItem(*self._period(each.id), why))
            else:
                items += self._checkers[each.id].items
                objects.append(replace(each, masks=self.masks[each.id]))
        # An answer that was opened again has some of them already, with rounded times.
        distinct = {(round(x.start, 6), round(x.end, 6), x.object, x.why): x for x in items}
        review = sorted(distinct.values(), key=lambda each: each.start)
        return replace(answer, objects=tuple(objects), review=tuple(review))

    def _period(self, id: int) -> tuple[float, float]:
        """That of its track, or else the whole video."""
        row = self._ids.index(id)
        ends = self._spans.firsts[row], self._spans.lasts[row]
        first, last = map(int, ends) if np.isfinite(ends).all() else (0, -1)
        return self._times[first], self._times[last]
