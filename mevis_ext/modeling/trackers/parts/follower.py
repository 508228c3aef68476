"""One owner's parts through time: detected on keyframes, and matched by their pixels between."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from mevis_ext.language.parts import HEAD, Part
from mevis_ext.modeling.part_ids import SLOTS
from mevis_ext.modeling.proposals.parts import CLEAR, PartDetection, PartDetector
from mevis_ext.modeling.trackers.parts.matching import match, template
from mevis_ext.modeling.trackers.parts.owners import Owners
from mevis_ext.structures.boxes import centres, from_window, iou, sizes, to_window

_NEAR = 1.5  # Between detections, a part moves at most so many of its sizes on its owner.
_IDLE_SECONDS = 0.5  # After so long unseen, a slot may go to another part.
_SHORTEST_SECONDS = 0.07  # The detector is not run between frames that are so close.

Frames = Mapping[int, np.ndarray]  # By number, uint8 RGB [H, W, 3].


class Follower:
    """
    Attributes:
        is_full: Some part found no free slot.
    """

    def __init__(
        self, detector: PartDetector, part: Part, owners: Owners, owner: int, times: Sequence[float]
    ) -> None:
        self._detector, self._part, self._owners = detector, part, owners
        self._owner, self._times, self.is_full = owner, times, False
        self._seen: dict[int, dict[int, PartDetection]] = defaultdict(dict)  # By frame and slot.
        self._boxes: dict[int, dict[int, np.ndarray]] = defaultdict(dict)  # By slot and frame.
        self._latest: dict[int, int] = {}  # By slot, the frame of its latest detection.

    def detect(self, frames: Frames, frame: int) -> None:
        owners, owner, part = self._owners, self._owner, self._part
        found = self._detector.detect(frames[frame], owners.window(owner, frame), part)
        heads = owners.heads(owner, frame, found) if part is HEAD else {}
        # The head of a person whom the detector missed falls to the nearest owner.
        others = owners.nearest(owner, frame, [x for x in found if x not in heads.values()])
        own = heads.get(owner)
        if own and not self._is_credible(own, frame):
            own = None
        if part.is_single and part is not HEAD and others:
            own = self._single(others, frame)
            others = [each for each in others if each is not own and each.evidence >= CLEAR]
        first = int(part.is_single)
        self._seen[frame] = ({0: own} if own else {}) | self._slotted(others, frame, first)
        for slot, each in self._seen[frame].items():
            self._boxes[slot][frame], self._latest[slot] = each.box, frame

    def fill(self, frames: Frames, start: int, end: int) -> None:
        """The frames between two that it detected in. Where a part is lost, it detects halfway."""
        between = range(start + 1, end)
        slots = self._seen[start].keys() | self._seen[end].keys()
        paths = {slot: self._path(frames, slot, start, end) for slot in slots}
        is_lost = any(
            not is_matched and self._is_wanted(slot, start, end)
            for slot, (_, is_matched) in paths.items()
        )
        if is_lost and self._times[end] - self._times[start] > _SHORTEST_SECONDS:
            self.detect(frames, middle := between[len(between) // 2])
            self.fill(frames, start, middle)
            self.fill(frames, middle, end)
            return
        for slot, (path, _) in paths.items():
            self._boxes[slot] |= path

    def parts(self) -> dict[int, dict[int, PartDetection]]:
        """By slot and frame. Each box has the best evidence of the run of frames that it is in."""
        found: dict[int, dict[int, PartDetection]] = defaultdict(dict)
        for slot, boxes in sorted(self._boxes.items()):
            frames = np.array(sorted(boxes))
            # Matching has filled both sides of a keyframe in which the detector missed the part.
            for run in np.split(frames, np.flatnonzero(np.diff(frames) > 2) + 1):
                seen = (self._seen.get(frame, {}).get(slot) for frame in run.tolist())
                evidence = max(each.evidence for each in seen if each)
                if evidence >= CLEAR or self._is_own(slot):
                    whole = np.arange(run[0], run[-1] + 1)
                    edges = np.stack([boxes[frame] for frame in run.tolist()]).T
                    filled = np.stack([np.interp(whole, run, edge) for edge in edges], 1).clip(0, 1)
                    for frame, box in zip(whole.tolist(), filled, strict=True):
                        found[slot][frame] = PartDetection(box, evidence)
        return found

    def _is_credible(self, head: PartDetection, frame: int) -> bool:
        """A faint head may be a hand or a foot, unless it is where the owner's should be."""
        if head.evidence >= CLEAR or self._owners.expects_head(self._owner, frame, head.box):
            return True
        return self._continues(head, frame)

    def _single(self, found: list[PartDetection], frame: int) -> PartDetection | None:
        """The clearest. While it is followed, it does not leap to a faint one elsewhere."""
        sound = (x for x in found if x.evidence >= CLEAR or self._continues(x, frame))
        # For a part that identifies someone, a false detection costs less than a miss.
        may_leap = self._part.outline or self._is_idle(0, frame)
        return next(sound, found[0] if may_leap else None)

    def _continues(self, seen: PartDetection, frame: int) -> bool:
        return not self._is_idle(0, frame) and bool(iou(seen.box, self._expected(0, frame)) > 0)

    def _is_idle(self, slot: int, frame: int) -> bool:
        latest = self._latest.get(slot)
        return latest is None or abs(self._times[frame] - self._times[latest]) > _IDLE_SECONDS

    def _is_own(self, slot: int) -> bool:
        return self._part is HEAD and slot == 0

    def _is_wanted(self, slot: int, *frames: int) -> bool:
        """Whether to detect it again. SAM 2 follows a part that is drawn by its own edges."""
        seen = (self._seen[frame].get(slot) for frame in frames)
        is_clear = any(each and each.evidence >= CLEAR for each in seen)
        return bool(self._part.outline) and (is_clear or self._is_own(slot))

    def _path(
        self, frames: Frames, slot: int, start: int, end: int
    ) -> tuple[dict[int, np.ndarray], bool]:
        """Returns: a slot's boxes between two detections, and whether it was matched in all."""
        ends = {x: self._seen[x][slot].box for x in (start, end) if slot in self._seen[x]}
        templates = [template(frames[frame], box) for frame, box in ends.items()]
        path, is_matched, box = {}, True, next(iter(ends.values()))
        for frame in range(start + 1, end)[:: 1 if start in ends else -1]:
            if len(ends) == 2:
                share = np.interp(self._times[frame], [self._times[x] for x in ends], [0, 1])
                box = (1 - share) * ends[start] + share * ends[end]
            found = match(templates, frames[frame], box)
            is_matched &= found is not None
            path[frame] = box = box if found is None else found
        return path, is_matched

    def _slotted(
        self, found: list[PartDetection], frame: int, first: int
    ) -> dict[int, PartDetection]:
        """Each goes on in the slot that was nearest on the owner, or else takes an idle one."""
        known, slots = [slot for slot in self._latest if slot >= first], {}
        if known and found:
            boxes = np.stack([each.box for each in found])
            expected = np.stack([self._expected(slot, frame) for slot in known])[:, None]
            gaps = np.linalg.norm(centres(boxes - expected), axis=2) / sizes(expected)
            pairs = zip(*linear_sum_assignment(gaps.clip(max=_NEAR)), strict=True)
            slots = {
                known[row]: found[column] for row, column in pairs if gaps[row, column] < _NEAR
            }
        idle = (x for x in range(first, SLOTS) if x not in slots and self._is_idle(x, frame))
        for each in [each for each in found if each not in slots.values()]:
            if each.evidence < CLEAR and len(slots) >= SLOTS // 2:
                break  # Faint ones, which come last, leave room for the clear.
            if (slot := next(idle, None)) is None:
                self.is_full |= each.evidence >= CLEAR
            else:
                slots[slot] = each
        return slots

    def _expected(self, slot: int, frame: int) -> np.ndarray:
        then, now = (self._owners.box(self._owner, x) for x in (self._latest[slot], frame))
        return from_window(to_window(self._boxes[slot][self._latest[slot]], then), now)
