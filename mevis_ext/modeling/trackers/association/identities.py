"""Re-identification: one id for one object, through crossings, occlusions, absences and cuts.

The linker sees only earlier frames. Here the motion and appearance before and after a gap decide.
"""

from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, pairwise

import numpy as np

from mevis_ext.modeling.motion.compensation import accumulate, warp
from mevis_ext.modeling.trackers.association.boxes import Detection, Tracklet, concurrent_pairs
from mevis_ext.modeling.trackers.association.matching import assign, assign_sparse
from mevis_ext.structures.boxes import centres, iou, is_cut_off, sizes

# Costs are in units of the most that a link may cost.
_APPEARANCE_COST = 2.5
_CLASS_COST = 0.8
_SIZE_COST = 0.4
_COST_PER_SECOND = 0.02
_RETURN_COST = 0.4
_CUT_COST = 0.55
_SWAP_GAIN = 0.15
_DUPLICATE_IOU = 0.65
_SHARED_IOU = 0.25  # A single box with this IoU with both objects is given to neither.
_TOUCHING_IOU = 0.03
_WHOLE = 0.9  # Of its usual size.
_NEAR_EDGE = 0.5  # Of the box's own width or height.
# In seconds.
_LONGEST_ABSENCE = 15.0
_LONGEST_CROSSING = 3.0
_VELOCITY_SPAN = 0.9
_SHORT_GAP = 0.7


@dataclass(frozen=True, eq=False)
class _Endpoint:
    """An object's state just before a gap or a crossing, or just after.

    Attributes:
        place, velocity: [2], against the background, in frame heights at the nearest detection.
        size: NaN if the frame cuts it off.
    """

    nearest: Detection
    place: np.ndarray
    velocity: np.ndarray
    size: float
    layout: np.ndarray


class Reidentifier:
    def __init__(
        self, times: np.ndarray, camera: np.ndarray, cuts: np.ndarray, aspect: float
    ) -> None:
        """The arguments are as in `Tracks`, and the frame's width over its height."""
        self._times, self._shots = times, cuts.cumsum()
        self._maps, self._scale = accumulate(camera), np.array([aspect, 1])

    def reidentify(self, tracklets: list[Tracklet]) -> list[Tracklet]:
        for first, second in concurrent_pairs(tracklets, _SHORT_GAP):
            if self._coincide(first, second) and _are_duplicates(first, second):
                first.absorb(second)
                second.detections = []
        tracklets = [each for each in tracklets if each.detections]
        for crossing in self._all_crossings(tracklets):
            self._resolve_crossing(*crossing)
        return self._rejoin([_fragments(each) for each in tracklets if each.detections])

    def rejoin(self, tracklets: list[Tracklet]) -> list[Tracklet]:
        """For tracklets that masks have linked: merges fragments, and undoes only clear swaps.

        Masks tell objects apart better than boxes do, except for look-alikes that meet head on.
        """
        for crossing in self._all_crossings(tracklets):
            heads, tails = _around(*crossing)
            if all(heads + tails):
                kept, swapped = self._costs(heads, tails), self._costs(heads, tails[::-1])
                if max(swapped) < 1 and sum(swapped) <= sum(kept) - _SWAP_GAIN:
                    self._resolve_crossing(*crossing)
        return self._rejoin([[each] for each in tracklets])

    def visits(self, tracklet: Tracklet, max_gap: float) -> list[list[Detection]]:
        """Its detections, split wherever it left the picture, and was not just missed."""
        visits = [tracklet.detections[:1]]
        for before, after in pairwise(tracklet.detections):
            gap = after.time - before.time
            went_out = gap > _SHORT_GAP and _share_an_edge(before.box, after.box)
            if went_out or gap > max_gap + _SHORT_GAP or self._is_cut(before, after):
                visits.append([])
            visits[-1].append(after)
        return visits

    def _coincide(self, first: Tracklet, second: Tracklet) -> bool:
        start = max(first.detections[0], second.detections[0], key=lambda each: each.frame)
        end = min(first.detections[-1], second.detections[-1], key=lambda each: each.frame)
        is_soon = start.time <= end.time + _SHORT_GAP and not self._is_cut(end, start)
        return start.frame <= end.frame or is_soon

    def _all_crossings(
        self, tracklets: list[Tracklet]
    ) -> Iterator[tuple[Tracklet, Tracklet, int, int]]:
        for first, second in concurrent_pairs(tracklets, _SHORT_GAP):
            if self._coincide(first, second) and first.label == second.label:
                for start, end in list(self._crossings(first, second)):
                    yield first, second, start, end

    def _crossings(self, first: Tracklet, second: Tracklet) -> Iterator[tuple[int, int]]:
        """The first and last frames of each short while in which their boxes touch."""
        start, end = max(first.span[0], second.span[0]), min(first.span[1], second.span[1])
        start = self._times.searchsorted(self._times[start] - _SHORT_GAP)
        end = self._times.searchsorted(self._times[end] + _SHORT_GAP, "right") - 1
        frames = np.unique([d.frame for each in (first, second) for d in each.during(start, end)])
        if len(frames) == 0:
            return
        times = self._times[frames]
        touch = iou(first.boxes_at(frames), second.boxes_at(frames)) > _TOUCHING_IOU
        for run in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(touch)) + 1):
            if touch[run[0]] and np.ptp(times[run]) <= _LONGEST_CROSSING:
                yield frames[run[0]], frames[run[-1]]

    def _resolve_crossing(self, first: Tracklet, second: Tracklet, start: int, end: int) -> None:
        heads, tails = _around(first, second, start, end)
        kept, swapped = (sum(self._costs(heads, way)) for way in (tails, tails[::-1]))
        pairs = list(zip(heads, tails[::-1], strict=True))
        if swapped > kept - _SWAP_GAIN or not any(head and tail for head, tail in pairs):
            pairs = list(zip(heads, tails, strict=True))
            if not all(heads + tails):
                return
        # One box may stand for both, so the detections in between are shared out anew.
        between = first.during(start, end) + second.during(start, end)
        takers = [each for each, pair in zip((first, second), pairs, strict=True) if any(pair)]
        for each, (head, tail) in zip((first, second), pairs, strict=True):
            each.detections = head + tail
        shares: dict[Tracklet, list[Detection]] = {each: [] for each in takers}
        for frame in sorted({each.frame for each in between}):
            found = [each for each in between if each.frame == frame]
            expected = np.stack([each.boxes_at([frame]) for each in takers])
            fits = 0.01 + iou(expected, np.stack([each.box for each in found]))
            if len(found) == 1 and len(takers) > 1 and fits.min() > _SHARED_IOU:
                continue
            for column, row in assign(fits).items():
                shares[takers[row]].append(found[column])
        for each, share in shares.items():
            each.detections[each.within(start, end)] = share

    def _costs(self, heads: list[list[Detection]], tails: list[list[Detection]]) -> list[float]:
        """Of continuing each head with the tail in the same place."""
        return [
            self._cost(self._end(head[::-1]), self._end(tail)) if head and tail else 1
            for head, tail in zip(heads, tails, strict=True)
        ]

    def _rejoin(self, linked: list[list[Tracklet]]) -> list[Tracklet]:
        """Args: linked: the fragments of each of the linker's tracklets."""
        tracklets = sorted(chain(*linked), key=lambda each: each.detections[0].frame)
        earlier = assign_sparse(*self._gains(tracklets, linked), len(tracklets))
        for column in sorted(earlier, reverse=True):
            tracklets[earlier[column]].absorb(tracklets[column])
        return [each for column, each in enumerate(tracklets) if column not in earlier]

    def _gains(
        self, tracklets: list[Tracklet], linked: list[list[Tracklet]]
    ) -> tuple[Sequence[int], Sequence[int], Sequence[float]]:
        """Rows, columns, and what it gains that the tracklet in the column continues the row's."""
        numbers = {each: number for number, each in enumerate(tracklets)}
        known = {numbers[one]: numbers[other] for each in linked for one, other in pairwise(each)}
        lasts, firsts = ([self._end(t.detections[::way]) for t in tracklets] for way in (-1, 1))
        starts = [each.nearest.time for each in firsts]
        votes = [np.sqrt(each.classes) for each in tracklets]
        rows, columns, values = array("i"), array("i"), array("d")
        for row, last in enumerate(lasts):
            gains: dict[int, float] = {}
            for column in range(bisect_right(starts, last.nearest.time), len(starts)):
                if starts[column] - last.nearest.time > _LONGEST_ABSENCE:
                    break
                if (similarity := votes[row] @ votes[column]) > 0.2:
                    cost = self._cost(last, firsts[column]) + _CLASS_COST * (1 - similarity)
                    # A single detection should not take the place of a longer fragment.
                    is_single_frame = (
                        min(len(tracklets[each].detections) for each in (row, column)) == 1
                    )
                    if cost < 1:
                        gains[column] = (1 - cost) * (0.3 if is_single_frame else 1)
            if row in known:  # The linker's own link is kept, unless another is better.
                gains[known[row]] = gains.get(known[row], 0) + _SWAP_GAIN
            rows.extend([row] * len(gains))
            columns.extend(gains)
            values.extend(gains.values())
        return rows, columns, values

    def _end(self, detections: Sequence[Detection]) -> _Endpoint:
        """Args: detections: from the nearest to the furthest."""
        nearest = detections[0]
        some = [each for each in detections[:12] if not self._is_cut(each, nearest)]
        seen = sizes(np.stack([each.box for each in some]) * np.tile(self._scale, 2))
        is_uncut = ~is_cut_off(np.stack([each.box for each in some]))
        # Partial occlusion shifts a box's centre, and changes its colours.
        is_whole = seen >= _WHOLE * np.quantile(seen[:8], 0.7)
        whole = list(compress(some, is_whole))
        times = np.array([each.time - nearest.time for each in whole])
        recent = max(2, (np.abs(times - times[0]) <= _VELOCITY_SPAN).sum())
        places = self._scale * np.stack(
            [self._moved(centres(each.box), each, nearest) for each in whole[:recent]]
        )
        velocity, place = 0 * places[0], places[0]
        if len(whole) > 1:
            velocity, place = np.polyfit(times[:recent], places, 1)
        size = float(np.median(seen[is_whole & is_uncut])) if any(is_whole & is_uncut) else np.nan
        layout = np.sum([each.layout() for each in whole], axis=0)
        return _Endpoint(nearest, place, velocity, size, layout / np.linalg.norm(layout))

    def _cost(self, before: _Endpoint, after: _Endpoint) -> float:
        last, first = before.nearest, after.nearest
        gap = first.time - last.time
        cost = _APPEARANCE_COST * (1 - before.layout @ after.layout) + _COST_PER_SECOND * gap
        if self._is_cut(last, first):
            return cost + _CUT_COST
        cost += _SIZE_COST * np.nan_to_num(abs(np.log(before.size / after.size)))
        seen = sizes(np.stack([last.box, first.box]) * np.tile(self._scale, 2))
        size = np.nanmax([before.size, after.size, *seen])
        shift = after.place - self._moved(before.place / self._scale, last, first) * self._scale
        velocities = np.stack([before.velocity, after.velocity])
        misses = np.linalg.norm(shift - velocities * gap, axis=1) / size
        direct, speeds = np.linalg.norm(shift) / size, np.linalg.norm(velocities, axis=1) / size
        # It went on as before, or waited out of sight on its way, or went out and came back.
        ways = [0.6 * misses.mean() / min(0.7 + gap * (0.3 + 0.3 * speeds.mean()), 3)]
        if direct < 0.5 or ((velocities @ shift >= 0).all() and direct <= gap * speeds.max()):
            across = np.abs(velocities @ [shift[1], -shift[0]]) / (speeds * size**2 + 1e-3)
            change = np.linalg.norm(velocities[0] - velocities[1]) / size / (speeds.sum() + 1)
            ways.append(0.25 + 0.08 * direct + 0.3 * across.mean() + 0.4 * change)
        if _share_an_edge(last.box, first.box):
            ways.append(_RETURN_COST + 0.08 * direct)
        return cost + min(ways)

    def _moved(self, point: np.ndarray, source: Detection, target: Detection) -> np.ndarray:
        """Where a background point of one's frame lies in the other's."""
        between = self._maps[target.frame] @ np.linalg.pinv(self._maps[source.frame])
        return warp(between[:2], point)

    def _is_cut(self, first: Detection, second: Detection) -> bool:
        return self._shots[first.frame] != self._shots[second.frame]


def _around(
    first: Tracklet, second: Tracklet, start: int, end: int
) -> tuple[list[list[Detection]], list[list[Detection]]]:
    """The detections of each before a crossing, and those after it."""
    parts = [(each.detections, each.within(start, end)) for each in (first, second)]
    heads = [found[: part.start] for found, part in parts]
    return heads, [found[part.stop :] for found, part in parts]


def _fragments(tracklet: Tracklet) -> list[Tracklet]:
    """Splits it at each long gap between detections."""
    found = tracklet.detections
    ends = [at for at in range(1, len(found)) if found[at].time - found[at - 1].time > _SHORT_GAP]
    return [
        replace(
            tracklet, detections=found[start:end], votes=tracklet.votes * (end - start) / len(found)
        )
        for start, end in pairwise([0, *ends, len(found)])
    ]


def _share_an_edge(*boxes: np.ndarray) -> bool:
    margins = [
        np.abs(each - [0, 0, 1, 1]) / np.tile(each[2:] - each[:2] + 1e-6, 2) for each in boxes
    ]
    return bool((np.max(margins, axis=0) < _NEAR_EDGE).any())


def _are_duplicates(first: Tracklet, second: Tracklet) -> bool:
    """Whether they box the same thing for most of the time of the shorter one."""
    shorter, longer = sorted((first, second), key=lambda each: len(each.detections))
    boxes = {each.frame: each.box for each in longer.during(*shorter.span)}
    fits = [iou(d.box, boxes[d.frame]) for d in shorter.during(*longer.span) if d.frame in boxes]
    least = _DUPLICATE_IOU if first.label == second.label else (1 + _DUPLICATE_IOU) / 2
    return len(fits) > len(shorter.detections) / 2 and bool(np.quantile(fits, 0.25) >= least)
