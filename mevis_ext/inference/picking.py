"""Answers that a person gives by pointing, by an object's number or by correcting a sentence."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch

from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input import VideoSource
from mevis_ext.modeling import Selection
from mevis_ext.modeling.renderers.sam2.guided import Guide
from mevis_ext.structures import Clip, Timeline, Tracks
from mevis_ext.structures.picks import Box, Mark, Pick, Point

MARKED = "Marked: "  # Begins the reason that lists a pick's marks.
FIRST_MARKED_ID = 100_001  # Beyond any that a tracker gives.


def checked_picks(picks: Sequence[Pick | Mark], source: VideoSource) -> list[Pick]:
    checked = [each if isinstance(each, Pick) else Pick((each,)) for each in picks]
    height, width = source.size
    for pick in checked:
        if pick.of is None and not (pick.marks and getattr(pick.marks[0], "is_positive", True)):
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


def no_tracks(clip: Clip) -> Tracks:
    return Tracks(
        image_size=clip.size,
        times=torch.tensor(clip.times),
        camera=torch.eye(2, 3).repeat(len(clip), 1, 1),
        ids=torch.arange(0),
        boxes=torch.zeros(0, len(clip), 4),
        presence=torch.zeros(0, len(clip)),
        embeddings=torch.zeros(0, len(clip), 0),
    )


class Picker:
    """Adds a row to `tracks` for each object that is marked, and keeps its guide."""

    def __init__(
        self, source: VideoSource, tracks: Tracks, recall: Callable[[int], Tracks | None]
    ) -> None:
        """Args: recall: Finds a track that only a search gives."""
        self.tracks, self._source, self._recall = tracks, source, recall
        self.guides: dict[int, Guide] = {}

    def select(self, pick: Pick, answer: Selection | None) -> Selection:
        """Args: answer: To the pick's sentence, if it has one."""
        if answer is None:
            answer = Selection(
                torch.zeros(0), () if pick.of is None else (self._row(int(pick.of)),)
            )
        scores = {
            row: float(answer.scores[row]) if len(answer.scores) else 1 for row in answer.chosen
        }
        marks: dict[int | None, dict[int, list[Mark]]] = {}
        for mark in pick.marks:
            frame = 0 if mark.time is None else self._source.index_at(mark.time)
            row = min(answer.chosen, key=lambda row: self._gap(row, frame, mark), default=None)
            marks.setdefault(row, {}).setdefault(frame, []).append(self._inside(mark))
        for row, own in marks.items():
            scores = {other: score for other, score in scores.items() if other != row}
            scores[self._add(Guide(own, None if row is None else self.tracks[row]))] = 1
        reasons = (f"{MARKED}{', '.join(map(str, pick.marks))}.",) if pick.marks else ()
        return replace(
            answer,
            scores=torch.tensor([float(scores.get(row, 0)) for row in range(len(self.tracks))]),
            chosen=tuple(scores),
            reasons=(*answer.reasons, *reasons),
            log_odds=None,
        )

    def _row(self, track_id: int) -> int:
        ids = self.tracks.ids.tolist()
        if track_id in ids:
            return ids.index(track_id)
        if (found := self._recall(track_id)) is None:
            raise InputError(
                f"there is no object {track_id}. --preview shows the numbers, which hold for the "
                "same frames and model."
            )
        return self._join(found)

    def _add(self, guide: Guide) -> int:
        tracks, track_id = self.tracks, FIRST_MARKED_ID + len(self.guides)
        self.guides[track_id] = guide
        ids, none = tracks.ids.new_tensor([track_id]), tracks[:0]
        if guide.track:
            return self._join(guide.track.with_fields(ids=ids, masks=None))
        boxes, presence, embeddings = (
            Timeline.of(none.times, each).zeros(1)
            for each in (none.boxes, none.presence, none.embeddings)
        )
        absent = Tracks(none.image_size, none.times, none.camera, ids, boxes, presence, embeddings)
        return self._join(absent)

    def _join(self, track: Tracks) -> int:
        self.tracks = Tracks.cat([self.tracks, track.to(self.tracks.ids.device)])
        return len(self.tracks) - 1

    def _inside(self, mark: Mark) -> Mark:
        if isinstance(mark, Point):
            return mark
        height, width = self._source.size
        return Box(max(mark.x0, 0), max(mark.y0, 0), min(mark.x1, width), min(mark.y1, height))

    def _gap(self, row: int, frame: int, mark: Mark) -> tuple[bool, float, float]:
        """Orders a sentence's objects by how likely a mark is to be about each."""
        x, y = (
            (mark.x, mark.y)
            if isinstance(mark, Point)
            else ((mark.x0 + mark.x1) / 2, (mark.y0 + mark.y1) / 2)
        )
        place = torch.tensor([x / self._source.size[1], y / self._source.size[0]])
        low, high = self.tracks.at("boxes", row, frame).cpu().reshape(2, 2)
        outside, off_centre = place - place.clamp(low, high), place - (low + high) / 2
        is_absent = not self.tracks.at("presence", row, frame)
        return is_absent, float(outside.norm()), float(off_centre.norm())
