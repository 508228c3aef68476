"""A video's objects, their picks and their history."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input import VideoSource
from mevis_ext.inference.editing.history import UndoHistory
from mevis_ext.inference.editing.layers import PRESENT, Effect, Layer, LayeredMasks
from mevis_ext.inference.editing.marker import Marker, Turn, Window
from mevis_ext.inference.editing.runs import MaskRun
from mevis_ext.inference.editing.work import EditedObject, Work, identity_of
from mevis_ext.inference.results import Segmentation, renumbered
from mevis_ext.inference.review import MaskChecker, merged
from mevis_ext.language.parts import Part
from mevis_ext.modeling.renderers.in_view import draw
from mevis_ext.modeling.renderers.sam2.marks import Decode
from mevis_ext.structures import Tracks, rle
from mevis_ext.structures.object_masks import ObjectMasks
from mevis_ext.structures.picks import Mark, Point
from mevis_ext.structures.results import Answer, ChosenObject, ReviewItem

if TYPE_CHECKING:
    from mevis_ext.inference.predictor import Predictor

_UNDO_STEPS = 1000
_EMPTY = "has no mask in any frame"


class Editor:
    """Each change is one step of `history`, and draws at most the frame that it was made in.

    The other frames are drawn as they are read, or by `follow`, which another thread may call.
    A `window` is the part of the frame that the person sees, in which marks are then finer.
    """

    def __init__(
        self,
        predictor: "Predictor",
        source: VideoSource,
        decode: Decode | None = None,
        turn: Turn = nullcontext,
    ) -> None:
        """
        Args:
            decode: In place of the predictor's own SAM 2 decoder, for marks.
            turn: Is entered while a mark needs the predictor's models.
        """
        self.source, self.history = source, UndoHistory(Work(), _UNDO_STEPS)
        self.marker = Marker(predictor, source, decode, turn)
        self._renderer = predictor.model.renderer
        self._reviews: WeakKeyDictionary[LayeredMasks, list[ReviewItem]] = WeakKeyDictionary()

    @property
    def work(self) -> Work:
        return self.history.present

    def add_answers(self, found: Segmentation, selects: bool = True) -> None:
        """Adds the objects that a model chose. Its other tracks can then be given to `choose`."""
        self.marker.scene, work = found.candidates, self.work
        run = MaskRun(range(len(self.source)), lambda: (each.in_view for each in found.frames()))
        rows = {id: row for row, id in enumerate(found.candidates.ids.tolist())}
        ids: dict[int, int] = {}
        for id in dict.fromkeys(each.id for answer in found.answers for each in answer.objects):
            new = self._of_track(found.candidates[rows[id]], run, id)
            work, ids[id] = work.with_new(new)
        for answer in found.answers:
            work = work.with_answer(renumbered(answer, ids))
        selected = next(iter(ids.values())) if ids and selects else work.selected
        self.history.push(replace(work, selected=selected))

    def add_stored(self, answers: Sequence[Answer]) -> None:
        """Adds the objects of a result of the same frames, with their masks as they are."""
        work = self.work
        known: dict[tuple[int, bool], int] = {}
        for answer in answers:
            chosen = []
            for each in (*answer.objects, *answer.hidden):
                key = each.id, any(each is x for x in answer.hidden)
                if key not in known:
                    is_marked = each.picks and answer.text == str(each.picks[0])
                    frame = self.marker.frame_of(each.picks[0]) if is_marked else -1
                    masks = self._based_on(MaskRun.of_stored(ObjectMasks.of(each.masks)), 0, frame)
                    new = EditedObject(each.id, masks, None, "", (*each.picks,), each.name, key[1])
                    work, known[key] = work.with_new(new)
                chosen.append(ChosenObject(known[key], each.score, each.label))
            ids = {each.id: known[each.id, False] for each in answer.objects}
            work = work.with_answer(replace(renumbered(answer, ids), objects=chosen, hidden=()))
        self.history.push(replace(work, selected=next(iter(known.values()), work.selected)))

    def choose(self, track: Tracks) -> None:
        """Adds a candidate. Args: track: one row."""
        clip, scene = self.marker.clip, self.marker.scene or track
        run = MaskRun(range(len(self.source)), partial(draw, self._renderer, clip, track, scene))
        label = track.labels[0] if track.labels else None
        self._add(self._of_track(track, run, 0), f"object {int(track.ids[0])}", label, None)

    def create(
        self,
        mark: Mark,
        window: Window | None = None,
        answer: int | None = None,
        part: Part | None = None,
    ) -> None:
        """Adds the whole object at a mark, as its own answer or to the one with that index.

        Args:
            part: It is no whole object, but such a face or plate.
        """
        masks = self.marker.new(mark, window, part.outline if part else 0.0)
        new = EditedObject(self.work.free_id(part), masks, picks=(mark,))
        self._add(new, str(mark), part.name if part else None, answer)

    def pick(self, mark: Mark, window: Window | None = None, like: int | None = None) -> None:
        """Selects the smallest object that is shown at a point, or else creates one.

        Args:
            like: If the object with this id is a face or a plate, so is a new one, in its answer.
        """
        frame, shown = self.marker.frame_of(mark), self.work.objects.values()
        masks = {x.id: mask for x in shown if not x.is_hidden and (mask := x.masks.so_far(frame))}
        if isinstance(mark, Point) and (under := [x for x in masks if _holds(masks[x], mark)]):
            self.select(min(under, key=lambda id: rle.area(masks[id])))
        elif like is not None and (part := self._object(like).part):
            answers = [[x.id for x in each.objects] for each in self.work.answers]
            self.create(mark, window, next(i for i, x in enumerate(answers) if like in x), part)
        else:
            self.create(mark, window)

    def include(self, mark: Mark, window: Window | None = None) -> bool:
        """As `correct`, but a point on another object than the selected one picks that."""
        own = None if self.work.selected is None else self._object(self.work.selected)
        if not own or own.is_hidden or self.marker.is_on_another(own, mark):
            self.pick(mark, window, self.work.selected)
            return True
        return self.correct(mark, window)

    def correct(self, mark: Mark, window: Window | None = None, may_move: bool = False) -> bool:
        """Adds a part to the selected object, or removes one, from the mark's frame on.

        Args:
            may_move: A box, or a point away from the mask, says where the object is instead.

        Returns:
            Whether the mask did not agree with the mark. Only then is there a change.
        """
        if (own := self._object(self.work.selected)).is_hidden:
            raise InputError("the selected object is hidden. Show it first.")
        if masks := self.marker.corrected(own, mark, window, may_move):
            self._change(replace(own, masks=masks, picks=(*own.picks, mark)))
        return masks is not None

    def select(self, id: int | None) -> None:
        """It is no step of the history."""
        selected = None if id is None else self._object(id).id
        self.history.present = replace(self.work, selected=selected)

    def rename(self, id: int, name: str) -> None:
        """An empty name gives it back the one that it had at first."""
        name = " ".join("".join(x for x in name if x.isprintable() or x.isspace()).split())
        own = self._object(id)
        if name not in (own.name or "", self.work.names()[id]):
            self._change(replace(own, name=name or None))

    def hide(self, id: int, is_hidden: bool) -> None:
        self._change(replace(self._object(id), is_hidden=is_hidden))

    def delete(self, id: int | None) -> None:
        self.history.push(self.work.without(self._object(id).id))

    def unfinished(self) -> list[EditedObject]:
        """The objects that `follow` has work on, the most urgent first."""
        work = self.work
        waiting = (each for each in work.objects.values() if each.masks not in self._reviews)
        return sorted(waiting, key=lambda each: (each.is_hidden, each.id != work.selected))

    def follow(self) -> None:
        """Draws one more frame."""
        runs, times = [], self.source.times
        for each in self.unfinished():
            if run := each.masks.settle():
                runs.append(run)
            elif each.masks.spans(PRESENT):
                checker = self.checker(each)
                self._reviews[each.masks] = checker.check_all(each.masks, each.masks.unsure)
            else:
                self._reviews[each.masks] = [ReviewItem(times[0], times[-1], _EMPTY, each.id)]
        if runs:
            runs[0].advance()

    def review(self) -> list[ReviewItem]:
        """What to check in the objects that are shown, in the order of time."""
        work = self.work
        items = [
            x for each in work.answers for x in each.review if work.is_unchecked(x, self.source)
        ]
        for each in work.objects.values():
            items += [] if each.is_hidden else self._reviews.get(each.masks, [])
        return merged(items)  # A result that was opened holds some of the same.

    def checker(self, own: EditedObject) -> MaskChecker:
        scene = self.marker.scene
        track = own.track or (None if scene is None else scene[:0])
        return MaskChecker(own.id, self.source.times, track, own.marked_frames(self.source))

    def _object(self, id: int | None) -> EditedObject:
        if id is None or id not in self.work.objects:
            raise InputError("select an object first." if id is None else "that object is gone.")
        return self.work.objects[id]

    def _change(self, changed: EditedObject) -> None:
        self.history.push(self.work.with_object(changed))

    def _add(self, new: EditedObject, text: str, label: str | None, index: int | None) -> None:
        work, id = self.work.with_new(new)
        answer = Answer(text, ()) if index is None else work.answers[index]
        answer = replace(answer, objects=(*answer.objects, ChosenObject(id, 1.0, label)))
        self.history.push(replace(work.with_answer(answer, index), selected=id))

    def _of_track(self, track: Tracks, run: MaskRun, key: int) -> EditedObject:
        masks = self._based_on(run, key)
        return EditedObject(int(track.ids[0]), masks, track, identity_of(track))

    def _based_on(self, run: MaskRun, key: int, frame: int = -1) -> LayeredMasks:
        return LayeredMasks(len(self.source), Layer(Effect.REPLACE, (run,), key, frame))


def _holds(mask: rle.Rle, point: Point) -> bool:
    pixel = np.zeros((1, 1), bool)
    rle.paint(mask, np.array([int(point.y)]), np.array([int(point.x)]), pixel)
    return bool(pixel[0, 0])
