"""Searching a few frames for what a phrase names, and following the best boxes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torchvision.ops import nms

from mevis_ext.common.progress import StageProgress, begin_stage
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.proposals.phrases import PhraseDetector
from mevis_ext.modeling.stages import Wanted
from mevis_ext.modeling.trackers.following import Followed, follow
from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import iou

_IDS_PER_FRAME = 1000
_FOLLOW_FPS = 2.5
_MIN_GAP = 1.5  # Seconds between searched frames.
_FOLLOWED_FOR_ONE = 3
_KNOWN_IOU = 0.8  # From which a box is a known track's,
_SAME_IOU = 0.5  # and from which two that were found are one.
# Logits: one that ends the search, one not worth following, and how far behind the best one may be.
_SURE = -1.0
_MIN_LOGIT = -5.0
_BEHIND = 2.0


@dataclass(frozen=True, eq=False)
class _Find:
    id: int
    frame: int
    box: np.ndarray
    logit: float


class Search:
    """A find's id tells its frame and its box there, so it is the same for every phrase."""

    def __init__(
        self,
        detector: PhraseDetector,
        footage: Footage,
        tracks: Tracks,
        frames: int,
        max_gap: float,
        progress: StageProgress,
    ) -> None:
        """Args: tracks: The known ones. frames: The most that are searched."""
        self._detector, self._footage, self._tracks = detector, footage, tracks
        self._max_gap, self._progress = max_gap, progress
        self._keyframes = footage.clip.keyframes(_FOLLOW_FPS)
        self._frames = _spread(self._keyframes, footage.clip.times, frames)
        highest = max(tracks.ids.tolist(), default=0)
        self._first_id = (highest // _IDS_PER_FRAME + 1) * _IDS_PER_FRAME

    def find(self, wanted: Wanted, most: int) -> Tracks | None:
        """Their field `limit` says if more were left out."""
        advance = begin_stage(self._progress, len(self._frames), f"Searching for '{wanted.phrase}'")
        finds: list[_Find] = []
        for order in range(len(self._frames)):
            finds += self._finds(order, (wanted.noun, wanted.phrase))
            advance(1)
            if wanted.is_one and any(each.logit >= _SURE for each in finds):
                break
        # A known track that fits best leaves little that is worth following.
        finds.sort(key=lambda each: -each.logit)
        waiting = [x for x in finds if x.logit >= finds[0].logit - _BEHIND and not self._knows(x)]
        limit = min(_FOLLOWED_FOR_ONE, most) if wanted.is_one else most
        found: dict[_Find, Followed] = {}
        while waiting and len(found) < limit:
            batch = [x for x in waiting[: limit - len(found)] if x.frame == waiting[0].frame]
            found.update(zip(batch, self._follow(batch), strict=True))
            waiting = [x for x in waiting if x not in found and not _is_among(x, found.values())]
        stopped = (
            f"the search for '{wanted.phrase}' stopped at {limit} objects, and there may be more: "
            "raise MODEL.OPEN_WORLD_TRACKER.FOLLOWED"
        )
        if not found:
            return None
        tracks = Tracks.cat([x.to_track(self._tracks, self._keyframes) for x in found.values()])
        return tracks.with_fields(
            labels=[wanted.noun] * len(found),
            limit=[stopped if waiting and not wanted.is_one else None] * len(found),
        )

    def recall(self, id: int) -> Tracks | None:
        order, number = divmod(id - self._first_id, _IDS_PER_FRAME)
        if not 0 <= order < len(self._frames):
            return None
        boxes, _ = self._detector.detect(self._footage.pixels(self._frames[order]), ["thing"])
        if number >= len(boxes) or not (boxes[number, 2:] > boxes[number, :2]).all():
            return None
        (found,) = self._follow([_Find(id, self._frames[order], boxes[number].numpy(), 0)])
        return found.to_track(self._tracks, self._keyframes)

    def _finds(self, order: int, phrases: Sequence[str]) -> Iterator[_Find]:
        frame = self._frames[order]
        boxes, logits = self._detector.detect(self._footage.pixels(frame), phrases)
        for number in nms(boxes, logits, _SAME_IOU).tolist():
            if logits[number] >= _MIN_LOGIT and (boxes[number, 2:] > boxes[number, :2]).all():
                own = self._first_id + order * _IDS_PER_FRAME + number
                yield _Find(own, frame, boxes[number].numpy(), float(logits[number]))

    def _knows(self, find: _Find) -> bool:
        rows = torch.arange(len(self._tracks))
        rows = rows[self._tracks.at("presence", rows, find.frame) > 0]
        boxes = self._tracks.at("boxes", rows, find.frame).numpy()
        return bool((iou(find.box, boxes) >= _KNOWN_IOU).any())

    def _follow(self, finds: Sequence[_Find]) -> list[Followed]:
        """Args: finds: of one frame."""
        advance = begin_stage(self._progress, len(self._keyframes) - 1, "Following")
        boxes = {each.id: each.box.astype(float) for each in finds}
        return follow(self._footage, self._keyframes, finds[0].frame, boxes, self._max_gap, advance)


def _spread(keyframes: Sequence[int], times: Sequence[float], count: int) -> list[int]:
    """The middle one first, and then always the furthest in time from those so far."""
    at = np.array(times)[keyframes]
    chosen = [len(at) // 2]
    while len(chosen) < count:
        gaps = np.abs(at[:, None] - at[chosen]).min(1)
        if gaps.max() < _MIN_GAP:
            break
        chosen.append(int(gaps.argmax()))
    return [keyframes[each] for each in chosen]


def _is_among(find: _Find, followed: Iterable[Followed]) -> bool:
    boxes = (each.boxes[find.frame] for each in followed if find.frame in each.boxes)
    return any(iou(find.box, each) > _SAME_IOU for each in boxes)
