"""Association by masks, for tracklets whose boxes are ambiguous.

The objects are started in the frame where most of them stand apart, and SAM 2 propagates them both
ways. Each pixel goes to one of them, and detections are matched to their masks. Detections that no
mask matches start further objects.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from mevis_ext.common.progress import Progress, no_progress
from mevis_ext.common.spool import Spool
from mevis_ext.modeling.encoders.sam2 import Prompt, Segment
from mevis_ext.modeling.propagation.competition import (
    STICKS_OUT,
    meet,
    without_overlap,
    without_rivals,
)
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.propagation.trail import Trail, follow_together
from mevis_ext.modeling.trackers.association.boxes import Detection, Tracklet
from mevis_ext.modeling.trackers.association.doubts import are_of_one_kind, is_unknown, touch
from mevis_ext.modeling.trackers.association.matching import assign
from mevis_ext.modeling.trackers.association.seeds import Seed, seeds_in
from mevis_ext.modeling.trackers.association.sightings import SURE, Sighting, sightings_of
from mevis_ext.structures.boxes import hull, iou, share_inside, sizes
from mevis_ext.structures.patch import Patch

_CARRIED = 0.45  # The presence of an object that only SAM 2 has seen. A renderer may differ.
_CLAIM_IOU = 0.4
_STRAY_IOU = 0.65  # Below it, a lone detection corrects the mask.
_COVERED = 0.6
_LEAST_SIGHTINGS = 3  # Fewer unexplained detections of a tracklet start nothing.
_TRIALS = 3
_STILL_WEIGHT = 0.1  # Of an object whose box does not move, beside one whose whole box does.


@dataclass(eq=False)
class _Object:
    """Attributes: same_as: An earlier object whose masks it has run into."""

    seed: Seed
    seen: dict[int, Detection] = field(default_factory=dict)
    masks: dict[int, Callable[[], Patch]] = field(default_factory=dict)
    votes: np.ndarray | float = 0.0
    same_as: "_Object | None" = None


class MaskLinker:
    def __init__(
        self,
        footage: Footage,
        keyframes: list[int],
        max_gap: float,
        group: Sequence[Tracklet],
        others: Sequence[Tracklet],
    ) -> None:
        """
        Args:
            max_gap: In seconds.
            group: As `groups_in_doubt` gives one.
            others: All the clip's tracklets.
        """
        self._footage, self._keyframes, self._max_gap = footage, keyframes, max_gap
        self._sightings = sightings_of(group, keyframes)
        self._spool, self._allowance = Spool(), Counter[int]()
        self._progress: Progress = no_progress
        self._unclaimed = sum(len(each.detections) for each in group)
        self._objects: list[_Object] = []
        self._present: dict[int, list[_Object]] = defaultdict(list)
        self._other_classes = defaultdict(list)
        for each in others:
            found = each.during(min(self._sightings), max(self._sightings))
            if found and each not in group and not any(are_of_one_kind(each, x) for x in group):
                for own in (own for own in found if own.presence >= SURE):
                    self._other_classes[own.frame].append(own.box)

    def link(
        self, allowance: Counter[int], moves: Mapping[Tracklet, float], progress: Progress
    ) -> list[Tracklet]:
        """
        Args:
            allowance: By keyframe, how many more objects SAM 2 may carry. It is used up.
            moves: As `Movers.shares`.
            progress: Counts the group's detections.
        """
        self._allowance, self._progress = allowance, progress
        for frame, together in self._sightings.items():
            # Where not all can be carried, what moves comes first: boxes serve for the rest.
            for sighting in together if len(together) > allowance[frame] else ():
                sighting.clarity *= _STILL_WEIGHT + moves.get(sighting.tracklet, 0)
        while trials := self._best_frames():
            options = {frame: self._seeds(frame) for frame in trials}
            frame = max(options, key=lambda each: sum(seed.priority for seed in options[each]))
            for sighting in self._sightings[frame]:
                sighting.is_tried = True
            started = [_Object(seed) for seed in options[frame]]
            for each in started:
                self._record(each, frame, each.seed.segment.patch, each.seed.sighting)
            self._objects += started
            trails = {each: Trail.start(each.seed.segment, frame) for each in started}
            for way in (1, -1) if started else ():
                self._carry(dict(trails), frame, way)
        progress(self._unclaimed)
        return [*self._tracklets(), *self._leftovers()]

    def _best_frames(self) -> list[int]:
        waiting = [each for own in self._sightings.values() for each in own if each.is_open]
        waiting = [each for each in waiting if self._allowance[each.detection.frame] > 0]
        counts = Counter(each.tracklet for each in waiting)
        least = min(_LEAST_SIGHTINGS, len(self._keyframes))
        priority: dict[int, float] = defaultdict(float)
        for each in (each for each in waiting if counts[each.tracklet] >= least):
            priority[each.detection.frame] += each.clarity * float(sizes(each.detection.box)) ** 0.5
        return sorted(priority, key=lambda frame: -priority[frame])[:_TRIALS]

    def _seeds(self, frame: int) -> list[Seed]:
        sightings = [each for each in self._sightings[frame] if each.is_open]
        for each in sightings:
            each.is_taken = self._is_explained(each.detection)
        room = self._allowance[frame]
        if not (sightings := [each for each in sightings if each.is_open]):
            return []
        window = self._footage.window(hull(np.stack([each.detection.box for each in sightings])))
        view, known = self._footage.view(frame, window), list(self._masks(frame).values())
        return seeds_in(view, sightings, known, partial(self._cleaned, frame))[:room]

    def _carry(self, trails: dict[_Object, Trail], start: int, way: int) -> None:
        footage, times = self._footage, self._footage.clip.times
        # While an object stands alone, its boxes are enough.
        latest = {x: x.seed.sighting for x in trails if not is_unknown(x.seed.sighting.tracklet)}
        confirmed = dict.fromkeys(trails, times[start])
        end = len(self._keyframes) if way > 0 else -1
        for position in range(self._keyframes.index(start) + way, end, way):
            frame, before = self._keyframes[position], self._keyframes[position - way]
            if footage.is_surely_cut(before, frame):
                return
            linked = {x: y.links[way] for x, y in latest.items() if way in y.links}
            linked = {x: y for x, y in linked.items() if not y.is_taken}
            for each, sighting in linked.items():
                self._record(each, frame, None, sighting)
            carried = {x: y for x, y in trails.items() if x not in linked}
            for each in (x for x in carried if x in latest and carried[x].frame != before):
                carried[each] = self._corrected(carried[each], latest[each].detection)
            trails |= self._step(carried, frame)
            self._allowance[frame] -= len(carried)
            seen = {each: trails[each] for each in carried if not trails[each].is_lost}
            claimed = self._claim(seen, frame)
            for each, trail in seen.items():
                own = claimed.get(each)
                if own and own.is_alone and iou(own.detection.box, trail.patch.box) < _STRAY_IOU:
                    is_reliable = not is_unknown(own.tracklet)
                    trails[each] = self._corrected(trail, own.detection) if is_reliable else trail
                self._record(each, frame, trails[each].patch, own)
            latest = {x: y for x, y in (linked | claimed).items() if not is_unknown(y.tracklet)}
            confirmed |= dict.fromkeys([*linked, *claimed], times[frame])
            for each in carried:
                # An object of a known class must be detected again, or it is given up.
                last = (
                    times[trails[each].frame] if is_unknown(each.seed.sighting.tracklet) else None
                )
                waited = abs(times[frame] - (confirmed[each] if last is None else last))
                if waited > self._max_gap:
                    del trails[each]
                    latest.pop(each, None)
            if not trails:
                return

    def _corrected(self, trail: Trail, detection: Detection) -> Trail:
        view = self._footage.view(detection.frame, self._footage.window(detection.box))
        segment = view.model.prompt(view, Prompt.of_box(detection.box))
        segment = self._cleaned(detection.frame, segment.without_specks())
        if iou(segment.patch.box, detection.box) < _CLAIM_IOU:
            return trail
        return replace(trail.then(self._footage, segment, detection.frame), velocity=trail.velocity)

    def _step(self, trails: dict[_Object, Trail], frame: int) -> dict[_Object, Trail]:
        known = {x: y for x, y in self._masks(frame).items() if x not in trails}

        def own_part(each: _Object, segment: Segment) -> Segment | None:
            if other := self._occupant(segment.patch, frame, known):
                each.same_as = each.same_as or other
                return None
            segment = self._cleaned(frame, segment)
            return segment.with_patch(without_overlap(segment.patch, known.values(), by_size=False))

        return follow_together(self._footage, trails, frame, own_part)

    def _cleaned(self, frame: int, segment: Segment) -> Segment:
        boxes, own = np.array(self._other_classes[frame]).reshape(-1, 4), segment.patch.box
        is_rival = meet(boxes, own) & (share_inside(boxes, own) < STICKS_OUT)
        return without_rivals(segment, boxes[is_rival][:2])

    def _occupant(self, patch: Patch, frame: int, known: dict[_Object, Patch]) -> _Object | None:
        for other in self._present[frame]:
            if other in known and patch.shared_area(known[other]) > _COVERED * patch.area:
                return other
            if other not in known and share_inside(patch.box, other.seen[frame].box) > _COVERED:
                return other
        return None

    def _claim(self, trails: dict[_Object, Trail], frame: int) -> dict[_Object, Sighting]:
        free, objects = [each for each in self._sightings[frame] if not each.is_taken], list(trails)
        own = np.array([each.patch.box for each in trails.values()]).reshape(-1, 1, 4)
        boxes = np.array([each.detection.box for each in free]).reshape(-1, 4)
        fits = iou(own, boxes)
        for column, inside in enumerate((share_inside(own, boxes) > _COVERED).T):
            # One box around several objects, unless it is a larger object's in front of them.
            least = fits[:, column].max(initial=_STRAY_IOU)
            if inside.sum() > 1 and iou(hull(own[inside, 0]), boxes[column]) > least:
                fits[:, column], free[column].is_taken = 0, True
        return {objects[row]: free[at] for at, row in assign(fits - _CLAIM_IOU).items()}

    def _record(self, own: _Object, frame: int, patch: Patch | None, seen: Sighting | None) -> None:
        time = self._footage.clip.times[frame]
        found = replace(own.seed.sighting.detection, frame=frame, time=time, presence=_CARRIED)
        if seen:
            found, seen.is_taken = seen.detection, True
            own.votes = own.votes + seen.tracklet.classes * found.presence
        if patch:
            own.masks[frame] = patch.spooled(self._spool)
            found = found if seen else replace(found, box=patch.box)
        own.seen[frame] = found
        self._present[frame].append(own)
        self._unclaimed -= seen is not None
        self._progress(int(seen is not None))

    def _masks(self, frame: int) -> dict[_Object, Patch]:
        return {each: each.masks[frame]() for each in self._present[frame] if frame in each.masks}

    def _is_explained(self, detection: Detection) -> bool:
        """Whether its box is nearly that of an object."""
        boxes = (each.seen[detection.frame].box for each in self._present[detection.frame])
        return any(iou(detection.box, box) > _STRAY_IOU for box in boxes)

    def _tracklets(self) -> list[Tracklet]:
        """One that ran into another, and was hardly seen beside it, is a fragment of that."""
        made: dict[_Object, Tracklet] = {}
        for each in self._objects:
            detections = [self._final(each, frame) for frame in sorted(each.seen)]
            votes = np.array(each.votes)
            made[each] = replace(each.seed.sighting.tracklet, detections=detections, votes=votes)
            if each.same_as in made:
                whole = made[each.same_as]
                together = sum(found.frame in each.seen for found in whole.detections)
                if together <= len(detections) / 5:
                    whole.absorb(made[each])
                    made[each] = whole
        return [each for each in dict.fromkeys(made.values()) if len(each.detections) > 1]

    def _final(self, own: _Object, frame: int) -> Detection:
        """Its mask is handed on only where it touches another. Elsewhere a box prompts as well."""
        found = own.seen[frame]
        others = (each.seen[frame].box for each in self._present[frame] if each is not own)
        if frame not in own.masks or not any(touch(found.box, box) for box in others):
            return found
        mask = own.masks[frame]
        return replace(found, box=mask().box, presence=max(found.presence, SURE), mask=mask)

    def _leftovers(self) -> list[Tracklet]:
        """What SAM 2 could not outline, or was too much at once, keeps its boxes.

        So does what lies in a larger object for most of that one's time, as a wagon in a train.
        """
        free = defaultdict(list)
        for frame in sorted(self._sightings):
            for each in (each for each in self._sightings[frame] if not each.is_taken):
                box, count = each.detection.box, len(each.tracklet.detections)
                if all(
                    share_inside(box, other.seen[frame].box) < _COVERED
                    or (
                        iou(box, other.seen[frame].box) < _CLAIM_IOU and count > len(other.seen) / 2
                    )
                    for other in self._present[frame]
                ):
                    free[each.tracklet].append(each.detection)
        return [
            replace(tracklet, detections=found)
            for tracklet, found in free.items()
            if sum(each.presence >= SURE for each in found) > max(1, len(tracklet.detections) / 4)
        ]
