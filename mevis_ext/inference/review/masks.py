"""Where one object's masks are likely to be wrong."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mevis_ext.modeling.propagation.footage import SPARSE_SECONDS
from mevis_ext.structures import Tracks, rle
from mevis_ext.structures.boxes import centres, iou, is_cut_off, sizes
from mevis_ext.structures.results import ReviewItem

_SIZE_RATIO = 2.0  # Of its areas in two frames in a row.
_SIZE_RATIO_IF_SPARSE = 3.0
_LEAP_SIZES = 2.0  # From one frame to the next, in the object's own sizes.
_TRACK_IOU = 0.3  # Of the mask's box with the track's.
_DETECTED = 0.5  # The presence from which a track's box is more than a guess.
_BRIEF_SECONDS = 1.0  # An absence as short as this is a gap, even if it began at the frame's edge.

_GAP = "has a gap in its masks"
_VANISHES = "vanishes inside the picture"
_SIZE = "changes size suddenly"
_LEAP = "leaps to another place"
_OFF_TRACK = "has a mask that does not fit its detected box"
_UNSURE = "has a mask that SAM 2 is unsure of"
OF_MASKS_ALONE = (_GAP, _VANISHES, _SIZE, _LEAP)  # These can be found again without a track.


@dataclass(frozen=True)
class _MaskStats:
    """
    Attributes:
        area: In pixels.
        box: [4], in shares of the frame.
        step: [2], its centre's shift since the frame before.
    """

    frame: int
    area: int
    box: np.ndarray
    step: np.ndarray


def _leaps(before: _MaskStats, after: _MaskStats) -> bool:
    """Whether it is far from where it was, and from where its last step would have taken it."""
    reach = _LEAP_SIZES * max(sizes(before.box), sizes(after.box))
    return bool(np.linalg.norm([after.step, after.step - before.step], axis=1).min() > reach)


class MaskChecker:
    """Judges each mask as it is drawn, so that the overlay can be marked in the same pass.

    Attributes:
        tracked: The frames in which its track is present.
    """

    def __init__(
        self,
        id: int,
        times: Sequence[float],
        track: Tracks | None = None,
        marked: Container[int] = (),
    ) -> None:
        """
        Args:
            times: Of each frame, in seconds of the whole video.
            track: The object's own, if a tracker followed it. With no row, it tells the cuts.
            marked: The frames in which a person has corrected it.
        """
        self._id, self._times, self._track = id, times, track and track.to("cpu")
        self.tracked = track.frames_of(0).cpu().numpy() if track else np.zeros(0, int)
        self._track_end = int(self.tracked.max(initial=-1))
        # A mark overrules the track, until that agrees with the masks again.
        self._marked, self._is_overruled = marked, False
        self._latest: _MaskStats | None = None
        self._spans: dict[str, list[range]] = defaultdict(list)

    @property
    def items(self) -> list[ReviewItem]:
        spans = sorted((x[0], x[-1], why) for why, own in self._spans.items() for x in own)
        return [ReviewItem(self._times[a], self._times[b], why, self._id) for a, b, why in spans]

    def check_all(
        self, masks: Iterable[rle.Rle | None], unsure: Container[int] = ()
    ) -> list[ReviewItem]:
        """Args: unsure: The frames whose masks the renderer doubts."""
        for frame, mask in enumerate(masks):
            self.check(frame, mask, frame in unsure)
        return self.items

    def check(self, frame: int, mask: rle.Rle | None, is_unsure: bool) -> list[str]:
        """Takes the frames in order. Returns: the doubts that this one raises."""
        self._is_overruled |= frame in self._marked
        if mask is None or not (area := rle.area(mask)):
            return [x for x in self._absence(frame) if self._note(x, range(frame, frame + 1))]
        box = np.divide(rle.bounding_box(mask), mask["size"][::-1] * 2)
        before = self._latest.box if self._latest and self._latest.frame == frame - 1 else box
        stats = _MaskStats(frame, area, box, centres(box - before))
        doubts = list(self._doubts(stats, is_unsure))
        self._latest = stats
        return [why for why, frames in doubts if self._note(why, frames)]

    def _absence(self, frame: int) -> Iterator[str]:
        latest = self._latest
        if self._presence(frame) >= _DETECTED and not self._is_overruled:
            yield _GAP
        elif latest and not (is_cut_off(latest.box) or self._is_cut(latest.frame, frame)):
            if frame <= self._track_end and not self._is_overruled:
                yield _GAP
            elif frame == latest.frame + 1 or self._is_brief(latest.frame, frame):
                yield _VANISHES

    def _doubts(self, stats: _MaskStats, is_unsure: bool) -> Iterator[tuple[str, range]]:
        frame, latest, now = stats.frame, self._latest, range(stats.frame, stats.frame + 1)
        if latest and not self._is_cut(latest.frame, frame):
            is_at_edge = is_cut_off(latest.box) or is_cut_off(stats.box)
            is_sparse = self._times[frame] - self._times[latest.frame] > SPARSE_SECONDS
            ratio = _SIZE_RATIO_IF_SPARSE if is_sparse else _SIZE_RATIO
            if missing := range(latest.frame + 1, frame):
                if self._is_brief(latest.frame, frame) or not is_cut_off(latest.box):
                    self._spans[_VANISHES] = [
                        x for x in self._spans[_VANISHES] if x[0] not in missing
                    ]
                    yield _GAP, missing
            elif not is_sparse and _leaps(latest, stats):
                yield _LEAP, now
            elif not is_at_edge and not 1 / ratio <= stats.area / latest.area <= ratio:
                yield _SIZE, now
        if is_unsure and not (self._is_overruled or frame in self._marked):
            yield _UNSURE, now
        if self._track and self._presence(frame) >= _DETECTED:
            if iou(stats.box, self._track.at("boxes", 0, frame).numpy()) >= _TRACK_IOU:
                self._is_overruled = False
            elif not self._is_overruled:
                yield _OFF_TRACK, now

    def _note(self, why: str, frames: range) -> bool:
        """Returns: whether they were not all listed for that already."""
        spans, joined = self._spans[why], frames
        is_new = not (spans and frames[0] in spans[-1] and frames[-1] in spans[-1])
        while spans and spans[-1].stop >= joined.start:
            joined = range(min(spans.pop().start, joined.start), joined.stop)
        spans.append(joined)
        return is_new

    def _presence(self, frame: int) -> float:
        return float(self._track.at("presence", 0, frame)) if self._track else 0.0

    def _is_brief(self, before: int, after: int) -> bool:
        return self._times[after] - self._times[before] <= _BRIEF_SECONDS

    def _is_cut(self, before: int, after: int) -> bool:
        cuts = None if self._track is None else self._track.cuts
        return cuts is not None and bool(cuts[before + 1 : after + 1].any())
