"""The objects and the answers that hold them, at one step of the history."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from mevis_ext.common.cache import digest
from mevis_ext.data.video_input import VideoSource
from mevis_ext.inference.editing.layers import LayeredMasks
from mevis_ext.inference.review.masks import OF_MASKS_ALONE
from mevis_ext.language.parts import Part
from mevis_ext.modeling.part_ids import PartId
from mevis_ext.structures import Tracks, rle
from mevis_ext.structures.boxes import iou
from mevis_ext.structures.object_masks import ObjectMasks
from mevis_ext.structures.picks import FIRST_MARKED_ID, Mark
from mevis_ext.structures.results import Answer, ChosenObject, ReviewItem

_FRAMES_COMPARED = 5
_SAME_IOU = 0.5  # Of a mask's box with its track's.


@dataclass(frozen=True, eq=False)
class EditedObject:
    """
    Attributes:
        track: The one row that it was drawn from, if a model chose it.
        identity: A digest of that. Ids do not tell, as two sentences may give one to two objects.
        color: Its place in the palette.
    """

    id: int
    masks: LayeredMasks
    track: Tracks | None = None
    identity: str = ""
    picks: tuple[Mark, ...] = ()
    name: str | None = None
    is_hidden: bool = False
    color: int = 0

    @property
    def part(self) -> Part | None:
        """If it is one that is drawn as a filled shape. Its id tells, in a stored result too."""
        found = PartId.parse(self.id)
        return found.part if found and found.part.outline else None

    @property
    def outline(self) -> float:
        """As in `Tracks`."""
        return self.part.outline if self.part else 0.0

    def marked_frames(self, source: VideoSource) -> set[int]:
        return {source.index_at(each.time or 0) for each in self.picks}

    def is_settled(self, item: ReviewItem, source: VideoSource) -> bool:
        """Whether a person has marked it there, or has changed the masks that were in doubt."""
        first, last = source.index_at(item.start), source.index_at(item.end)
        is_changed = any(x.covers(first) or x.covers(last) for x in self.masks.layers[1:])
        is_marked = any(first <= each <= last for each in self.marked_frames(source))
        return is_marked or (is_changed and item.why in OF_MASKS_ALONE)

    def is_drawn_from(self, track: Tracks, identity: str) -> bool:
        """A stored object has no identity. It is told by its id, and by where its masks lie."""
        if self.identity or self.id != int(track.ids[0]):
            return self.identity == identity
        frames = track.frames_of(0).tolist()
        for frame in frames[:: len(frames) // _FRAMES_COMPARED + 1]:
            if mask := self.masks.so_far(frame):
                box = np.divide(rle.bounding_box(mask), mask["size"][::-1] * 2)
                if iou(box, track.at("boxes", 0, frame).cpu().numpy()) >= _SAME_IOU:
                    return True
        return False


@dataclass(frozen=True)
class Work:
    """
    Attributes:
        answers: Their objects have only an id, a score and a label. Several may hold one object.
        objects: By id, in the order in which they were added.
        selected: The id of the one that corrections go to.
    """

    answers: tuple[Answer, ...] = ()
    objects: Mapping[int, EditedObject] = field(default_factory=dict)
    selected: int | None = None

    def free_id(self, part: Part | None = None) -> int:
        ids = (int(PartId(part, x, 0)) if part else x for x in count(FIRST_MARKED_ID))
        return next(each for each in ids if each not in self.objects)

    def with_new(self, new: EditedObject) -> tuple["Work", int]:
        """Returns: also its id, which is another if its own is taken, or if it is here already."""
        for each in self.objects.values():
            if new.track and new.identity and each.is_drawn_from(new.track, new.identity):
                return self.with_object(replace(each, is_hidden=False)), each.id
        taken = {each.color for each in self.objects.values()}
        color = next(each for each in count() if each not in taken)
        id = self.free_id(new.part) if new.id in self.objects else new.id
        return self.with_object(replace(new, id=id, color=color)), id

    def with_object(self, changed: EditedObject) -> "Work":
        return replace(self, objects={**self.objects, changed.id: changed})

    def with_answer(self, answer: Answer, index: int | None = None) -> "Work":
        """In place of the answer at `index`, or else after the others."""
        index = len(self.answers) if index is None else index
        return replace(self, answers=(*self.answers[:index], answer, *self.answers[index + 1 :]))

    def without(self, id: int) -> "Work":
        """An answer goes with its last object."""
        answers = []
        for each in self.answers:
            if len(rest := [x for x in each.objects if x.id != id]) == len(each.objects):
                answers.append(each)
            elif rest:
                answers.append(replace(each, objects=rest, deleted=(*each.deleted, id)))
        return replace(self, answers=tuple(answers)).pruned()

    def pruned(self) -> "Work":
        """Without the objects that no answer holds."""
        held = {each.id for answer in self.answers for each in answer.objects}
        objects = {id: each for id, each in self.objects.items() if id in held}
        return Work(self.answers, objects, self.selected if self.selected in held else None)

    def names(self) -> dict[int, str]:
        """By id, each object's class in exported labels."""
        nouns: dict[int, str] = {}
        labels: dict[int, str] = {}
        for answer in self.answers:
            for each in answer.objects:
                label = labels.setdefault(each.id, each.label or "object")
                nouns[each.id] = nouns.get(each.id) or answer.noun_for(label)
        return {id: each.name or nouns[id] or labels[id] for id, each in self.objects.items()}

    def finished_answers(self, source: VideoSource, with_masks: bool) -> list[Answer]:
        """As a result holds them. Hidden objects always have their masks."""

        def finished(chosen: ChosenObject) -> ChosenObject:
            own = self.objects[chosen.id]
            masks = ObjectMasks.of(own.masks) if with_masks or own.is_hidden else ()
            score = 1.0 if own.picks else chosen.score
            return replace(chosen, score=score, masks=masks, picks=own.picks, name=own.name)

        return [
            replace(
                each,
                id=str(index),
                objects=tuple(finished(x) for x in each.objects if not self._is_hidden(x)),
                hidden=tuple(finished(x) for x in each.objects if self._is_hidden(x)),
                review=tuple(x for x in each.review if self.is_unchecked(x, source)),
            )
            for index, each in enumerate(self.answers)
        ]

    def is_unchecked(self, item: ReviewItem, source: VideoSource) -> bool:
        """Whether a doubt that came with an answer still stands."""
        if item.object is None:
            return True
        own = self.objects.get(item.object)
        return own is not None and not (own.is_hidden or own.is_settled(item, source))

    def _is_hidden(self, chosen: ChosenObject) -> bool:
        return self.objects[chosen.id].is_hidden


def identity_of(track: Tracks) -> str:
    frames = track.frames_of(0)
    boxes = track.at("boxes", 0, frames).float().cpu().numpy()
    return digest(int(track.ids[0]), frames.cpu().numpy(), boxes)
