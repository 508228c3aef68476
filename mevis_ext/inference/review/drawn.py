"""The chosen objects' masks as they are drawn, and the answers that they complete."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mevis_ext.inference.review.masks import MaskChecker
from mevis_ext.inference.review.summary import merged
from mevis_ext.modeling.renderers.in_view import Drawn
from mevis_ext.structures import rle
from mevis_ext.structures.object_masks import ObjectMasks
from mevis_ext.structures.results import Answer, ReviewItem
from mevis_ext.structures.spans import Spans


class DrawnObjects:
    """Attributes: masks: By id, those so far."""

    def __init__(self, checkers: Mapping[int, MaskChecker], times: Sequence[float]) -> None:
        """Args: checkers: By each chosen object's id. times: In seconds of the whole video."""
        self._checkers, self._ids, self._times = checkers, list(checkers), times
        self._spans = Spans([each.tracked for each in checkers.values()])
        self._watched: set[int] = set()
        self.masks = {each: ObjectMasks(len(times)) for each in self._ids}

    def add(self, frame: int, in_view: Drawn) -> list[ReviewItem]:
        """Takes each frame's masks by id. Returns: what is doubtful in this one."""
        expected = (self._ids[row] for row in self._spans.at(frame))
        items, time = [], self._times[frame]
        for id in sorted({*in_view, *expected, *self._watched}):
            if mask := rle.encode(in_view[id]) if id in in_view else None:
                self.masks[id].add(frame, mask)
            doubts = self._checkers[id].check(frame, mask, id in in_view.unsure)
            items += [ReviewItem(time, time, why, id) for why in doubts]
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
        # An answer that was opened again has some of them already.
        return replace(answer, objects=tuple(objects), review=tuple(merged(items)))

    def _period(self, id: int) -> tuple[float, float]:
        """That of its track, or else the whole video."""
        frames = self._checkers[id].tracked.tolist() or [0, -1]
        return self._times[frames[0]], self._times[frames[-1]]
