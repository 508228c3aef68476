"""Propagating one object in either direction, without letting its mask jump to another object."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, TypeVar

import cv2
import numpy as np

from mevis_ext.modeling.encoders.sam2 import Frame, History, Sam2, Segment
from mevis_ext.modeling.propagation.competition import SAME_IOU, without_overlap
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.structures.boxes import WHOLE, centres, grown, hull, iou, share_inside, to_window
from mevis_ext.structures.patch import Patch

_MAX_GROWTH = 4.0  # Of a mask's area, in one step.
_REACH_PER_SECOND = 1.0  # How far a hidden object may stray, in its own sizes.
_NEAR = 0.5  # Of the box in which it was expected.
# The logit of presence that SAM 2 must give an object whose colours have all changed, if it is to
# count as the same. Less change needs less, by the Bhattacharyya coefficient of two histograms.
_PRESENCE_IF_UNLIKE = 15.0
_SAME_BOX_IOU = 0.5


@dataclass(frozen=True)
class Step:
    """Asks for an object's segment in a frame."""

    frame: Frame
    history: History


WindowOf = Callable[[np.ndarray], np.ndarray]  # `Footage.window` or `Footage.tile`.
Key = TypeVar("Key")
Result = TypeVar("Result")
# Yields steps, and is sent their segments. Anything else that it yields is a frame's mask.
Propagation = Generator[Step | Patch | None, Segment, Result]


@dataclass(frozen=True, eq=False)
class Trail:
    """
    Attributes:
        history: Of the frames in which it was seen.
        frame: The latest of those.
        colors: Of its first mask, and of its latest.
        velocity: [2], against the background, in shares of the frame a second.
        is_lost: It was not seen at the last step.
    """

    history: History
    frame: int
    colors: tuple[np.ndarray, np.ndarray]
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    is_lost: bool = False

    @classmethod
    def start(cls, segment: Segment, frame: int) -> "Trail":
        colors = colors_of(segment)
        return cls(History(segment), frame, (colors, colors), is_lost=not segment.patch.area)

    @property
    def patch(self) -> Patch:
        """Where it was last seen."""
        return self.history.latest.patch

    def lost(self) -> "Trail":
        return replace(self, is_lost=True)

    def then(self, footage: Footage, segment: Segment, frame: int) -> "Trail":
        """It is seen again."""
        still = footage.moved(self.patch.box, self.frame, frame)
        elapsed = footage.clip.times[frame] - footage.clip.times[self.frame]
        is_known = still is not None and elapsed and not self.is_lost
        velocity = centres(segment.patch.box - still) / elapsed if is_known else np.zeros(2)
        return Trail(
            self.history.then(segment), frame, (self.colors[0], colors_of(segment)), velocity
        )

    def reach(self, footage: Footage, frame: int) -> np.ndarray:
        """The box in which it may be in that frame."""
        box = self.patch.box
        if not box.any() or (still := footage.moved(box, self.frame, frame)) is None:
            return WHOLE
        elapsed = footage.clip.times[frame] - footage.clip.times[self.frame]
        # It went on as before, or the camera follows it.
        around = hull(np.stack([box, still + np.tile(self.velocity, 2) * elapsed]))
        return grown(around, _REACH_PER_SECOND * abs(elapsed) * self.is_lost).clip(0, 1)

    def is_continued_by(self, footage: Footage, segment: Segment, frame: int) -> bool:
        patch, reach = segment.patch, self.reach(footage, frame)
        if not patch.area or share_inside(patch.box, footage.window(reach)) < 0.5:
            return False
        is_near = reach is not WHOLE and share_inside(patch.box, grown(reach, _NEAR)) >= 0.5
        is_steady = 1 / _MAX_GROWTH < patch.area / max(self.patch.area, 1e-9) < _MAX_GROWTH
        if is_near and is_steady and not self.is_lost:
            return True
        change = 1 - (np.stack(self.colors) @ colors_of(segment)).max()
        is_alike = segment.presence >= _PRESENCE_IF_UNLIKE * change
        return bool(is_alike and (is_near or is_steady or reach is WHOLE))


def look_for(
    footage: Footage,
    trail: Trail,
    frame: int,
    box: np.ndarray,
    window_of: WindowOf,
) -> Propagation[Segment]:
    """Looks around a box, and further if the object runs out of the window there."""
    window = window_of(box)
    segment = yield Step(footage.view(frame, window), trail.history)
    inner = to_window(segment.patch.box, segment.patch.window)
    runs_out = (np.abs(inner - WHOLE) < 1e-3) & (np.abs(window - WHOLE) > 1e-3)
    if segment.patch.area and runs_out.any():
        wider = window_of(hull(np.stack([box, grown(segment.patch.box, 0.15)])).clip(0, 1))
        segment = yield Step(footage.view(frame, wider), trail.history)
    return segment.without_specks()


def advance(
    footage: Footage, trail: Trail, frame: int, segment: Segment, box: np.ndarray | None = None
) -> Trail:
    """Args: segment: what SAM 2 found. box: where a detector is sure that the object is."""
    fits_detection = box is not None and iou(segment.patch.box, box) >= _SAME_BOX_IOU
    if fits_detection or trail.is_continued_by(footage, segment, frame):
        return trail.then(footage, segment, frame)
    return trail.lost()


def follow(footage: Footage, trail: Trail, frame: int, window_of: WindowOf) -> Propagation[Trail]:
    """One step, with nothing but SAM 2 to go by."""
    segment = yield from look_for(footage, trail, frame, trail.reach(footage, frame), window_of)
    return advance(footage, trail, frame, segment)


def follow_together(
    footage: Footage,
    trails: Mapping[Key, Trail],
    frame: int,
    own_part: Callable[[Key, Segment], Segment | None],
) -> dict[Key, Trail]:
    """One step for objects of one kind, in one window. They compete for its pixels.

    Args:
        own_part: Leaves what is the object's of a segment, if anything is.
    """
    reaches = {key: trail.reach(footage, frame) for key, trail in trails.items()}
    keys = list(reaches)
    found: dict[Key, Segment] = {}
    if keys:
        view = footage.view(frame, footage.window(hull(np.stack([reaches[key] for key in keys]))))
        segments = footage.sam.propagate([view] * len(keys), [trails[key].history for key in keys])
        for key, segment in zip(keys, map(Segment.without_specks, segments), strict=True):
            is_continued = trails[key].is_continued_by(footage, segment, frame)
            if is_continued and (own := own_part(key, segment)):
                found[key] = own

    def steadiness(key: Key) -> float:
        overlap = float(iou(trails[key].patch.box, found[key].patch.box))
        return found[key].quality * (0.1 + overlap) - trails[key].is_lost

    # Where two masks land on one object, the steadier one keeps it.
    for pair in list(combinations(found, 2)):
        if (
            all(x in found for x in pair)
            and found[pair[0]].patch.iou(found[pair[1]].patch) > SAME_IOU
        ):
            del found[min(pair, key=steadiness)]
    result = {key: trail.lost() for key, trail in trails.items()}
    for key, segment in found.items():
        rivals = [each.patch for each in found.values() if each is not segment]
        patch = without_overlap(segment.patch, rivals, by_size=False)
        if patch.area > segment.patch.area / 3:
            result[key] = trails[key].then(footage, segment.with_patch(patch), frame)
    return result


def run_together(sam: Sam2, runs: Sequence[Propagation[Any]]) -> list[Any]:
    """Runs each up to its next mask, or to its result. Their steps go in batches."""
    asked = [_resume(each, None) for each in runs]
    while steps := {row: each for row, each in enumerate(asked) if isinstance(each, Step)}:
        found = sam.propagate(
            [x.frame for x in steps.values()], [x.history for x in steps.values()]
        )
        for row, segment in zip(steps, found, strict=True):
            asked[row] = _resume(runs[row], segment)
    return asked


def _resume(run: Propagation[Any], sent: Any) -> Any:
    try:
        return run.send(sent)
    except StopIteration as end:
        return end.value


def colors_of(segment: Segment) -> np.ndarray:
    """The roots of the shares in a Lab histogram of what lies under the mask."""
    assert segment.frame
    mask = (segment.patch.logits > 0).view(np.uint8)
    pixels = cv2.resize(segment.frame.image.permute(1, 2, 0).numpy(), mask.shape[::-1])
    lab = (
        cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab).clip((0, 80, 80), (255, 175, 175)).astype(np.uint8)
    )
    counts = cv2.calcHist([lab], [0, 1, 2], mask, [5, 7, 7], [0, 256, 80, 176, 80, 176]).ravel()
    return np.sqrt(counts / max(counts.sum(), 1))
