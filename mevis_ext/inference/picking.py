"""Answering picks that are all given at once, as on the command line."""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, replace

import numpy as np

from mevis_ext.common.errors import InputError
from mevis_ext.common.progress import StageProgress
from mevis_ext.data.video_input import VideoSource
from mevis_ext.inference.editing import Editor
from mevis_ext.inference.nouns import outlined_part
from mevis_ext.inference.results import renumbered
from mevis_ext.structures import Tracks, rle
from mevis_ext.structures.picks import Mark, Pick, Point


def checked_picks(picks: Sequence[Pick | Mark], source: VideoSource) -> list[Pick]:
    checked = [each if isinstance(each, Pick) else Pick((each,)) for each in picks]
    height, width = source.size
    for pick in checked:
        if pick.of is None and not (pick.marks and pick.marks[0].is_positive):
            raise InputError(
                "a correction needs a sentence, an object, a point or a box before it."
            )
        for mark in pick.marks:
            if isinstance(mark, Point):
                fits = 0 <= mark.x < width and 0 <= mark.y < height
            else:  # It may reach past the edge.
                x0, y0, x1, y1 = corners = mark.x0, mark.y0, mark.x1, mark.y1
                if not (x0 < x1 and y0 < y1 and all(map(math.isfinite, corners))):
                    raise InputError(f"{mark} is empty. Give its left, top, right and bottom.")
                fits = x0 < width and y0 < height and min(x1, y1) > 0
            if not fits:
                raise InputError(f"{mark} lies outside the frame, which is {width}x{height}.")
            first = (source.origin and source.origin.start) or source.times[0]
            if mark.time is not None and not first - 0.05 <= mark.time <= source.end_time:
                raise InputError(
                    f"{mark} lies outside the frames worked on, which are those from "
                    f"{first:g} to {source.end_time:g} s."
                )
    return checked


def apply_picks(
    editor: Editor,
    picks: Sequence[Pick],
    track_of: Callable[[int], Tracks],
    progress: StageProgress,
) -> list[int]:
    """
    Args:
        editor: Its last answers are those to the picks' sentences.
        track_of: Gives the track with an id.

    Returns:
        For each pick, the index of its answer.
    """
    count, frame_of = len(editor.work.answers), editor.marker.frame_of
    asked = iter(range(count - sum(isinstance(each.of, str) for each in picks), count))
    indices = []
    for pick in picks:
        marks = list(pick.marks)
        indices.append(next(asked) if isinstance(pick.of, str) else len(editor.work.answers))
        if pick.of is None:
            editor.create(marks.pop(0))
        elif not isinstance(pick.of, str):
            editor.choose(track_of(int(pick.of)))
        own = frame_of(pick.marks[0]) if pick.of is None else None
        for mark in sorted(marks, key=lambda each: (frame_of(each) != own, frame_of(each))):
            _correct(editor, indices[-1], mark, progress)
    return indices


def _correct(editor: Editor, index: int, mark: Mark, progress: StageProgress) -> None:
    """The nearest object of one answer. Other answers that hold it keep it as it was."""
    work, frame = editor.work, editor.marker.frame_of(mark)
    answer = work.answers[index]
    if not (objects := [work.objects[each.id] for each in answer.objects]):
        if mark.is_positive:
            editor.create(mark, answer=index, part=outlined_part(answer.nouns))
        else:
            reasons = (*answer.reasons, f'"{mark}" had no object to correct.')
            editor.history.push(work.with_answer(replace(answer, reasons=reasons), index))
        return
    for done in range(frame + 1) if not all(x.masks.is_drawn(frame) for x in objects) else ():
        for each in objects:
            each.masks[done]
        progress("Drawing", done + 1, frame + 1)
    own = min(objects, key=lambda each: _distance(each.masks[frame], mark))
    if own.part and mark.is_positive and editor.marker.is_on_another(own, mark):
        # To move a face's mask there would leave that face sharp.
        return editor.create(mark, answer=index, part=own.part)
    if not own.picks:
        work, id = work.with_new(replace(own, id=work.free_id(own.part), identity=""))
        work, own = work.with_answer(renumbered(answer, {own.id: id}), index), work.objects[id]
    editor.history.push(replace(work, selected=own.id).pruned())
    if not editor.correct(mark, may_move=True):  # It is kept, as it was asked for.
        editor.history.push(editor.work.with_object(replace(own, picks=(*own.picks, mark))))


def _distance(mask: rle.Rle | None, mark: Mark) -> float:
    """From a mark's middle to the nearest pixel of a mask."""
    if mask is None:
        return math.inf
    x0, y0, x1, y1 = (mark.x, mark.y) * 2 if isinstance(mark, Point) else astuple(mark)[:4]
    rows, columns = np.nonzero(rle.decode(mask))
    return float(np.hypot(columns - (x0 + x1) / 2, rows - (y0 + y1) / 2).min())
