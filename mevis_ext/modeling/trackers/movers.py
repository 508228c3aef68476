"""Which tracklets move against the background, and what else does that has no detection."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mevis_ext.common.progress import StageProgress, begin_stage, no_progress
from mevis_ext.modeling.encoders.colors import color_shares
from mevis_ext.modeling.encoders.crops import crop_window
from mevis_ext.modeling.encoders.sam2 import Prompt
from mevis_ext.modeling.motion.foreground import moving_pixels, regions
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.proposals.detectors import FEATURE_DIM
from mevis_ext.modeling.trackers.association.boxes import BoxLinker, Detection, Tracklet
from mevis_ext.structures.boxes import iou, share_inside, sizes
from mevis_ext.structures.patch import Patch

_MOVING_PIXELS = 0.2  # Of a box.
_MOVING_FRAMES = 0.3  # Of a tracklet's. In fewer, something else may pass in front of it.
_SPILL = 0.1  # Of a box: how far flow spills over an outline.
_MOST_IN_A_FRAME = 3
_LONGEST_GAP = 0.5  # Seconds.
# An object moves in so many keyframes, or in half of all. Water and leaves move more briefly.
_LASTING = 5
_PRESENCE = 0.4  # Its boxes are rough, so the renderer may depart from them.


class Movers:
    """
    Attributes:
        shares: For each known tracklet, the mean share of its box in which it moves.
        moving: Those of them that move, or may.
    """

    def __init__(
        self,
        footage: Footage,
        keyframes: list[int],
        known: Sequence[Tracklet],
        progress: StageProgress = no_progress,
    ) -> None:
        self._footage, self._keyframes, clip = footage, keyframes, footage.clip
        self._linker = BoxLinker(_LONGEST_GAP, clip.size[1] / clip.size[0])
        boxes, shares = _by_frame(known, keyframes), defaultdict[Tracklet, list[float]](list)
        sums: dict[Tracklet, float] = defaultdict(float)  # Of `shares`, before any pixel is taken.
        advance = begin_stage(progress, len(keyframes) - 1, "Finding what moves")
        for frame, after in pairwise(keyframes):
            advance(1)
            if footage.is_cut(frame, after):
                self._linker.cut()
                continue
            moves = moving_pixels(footage.pixels(frame), footage.pixels(after))
            own = boxes.pop(frame, {})
            rest = np.zeros((1, 1), bool) if moves is None else moves
            insides = {each: rest[crop_window(box, rest.shape, 0)] for each, box in own.items()}
            for each, inside in insides.items():
                sums[each] += inside.mean()
            # The one that moves most takes its pixels first, so a still one behind it gets none.
            for each in sorted(own, key=lambda each: -sums[each] / (len(shares[each]) + 1)):
                shares[each].append(1.0 if moves is None else insides[each].mean())
                insides[each][:] = False
            # The background that a thing is about to hide has no true flow either.
            for box in (*own.values(), *boxes[after].values()):
                rest[crop_window(box, rest.shape, _SPILL)] = False
            self._link(frame, regions(rest, _MOST_IN_A_FRAME))
            for step in range(frame + 1, after + 1):
                self._linker.move_camera(footage.camera(step)[0])
        self.shares = {each: float(np.mean(own)) for each, own in shares.items()}
        self.moving = {
            each
            for each, own in shares.items()
            if np.mean(np.array(own) >= _MOVING_PIXELS) >= _MOVING_FRAMES
            or sums[each] / len(own) >= 2 * _MOVING_PIXELS  # As a rider, with a bicycle.
        }

    def others(
        self, known: Sequence[Tracklet], progress: StageProgress = no_progress
    ) -> list[Tracklet]:
        """The moving things that are none of these. Their `votes` are empty."""
        least, found = max(min(_LASTING, len(self._keyframes) // 2), 2), []
        boxes = _by_frame(known, self._keyframes)
        lasting = [each for each in self._linker.tracklets if len(each.detections) >= least]
        for done, each in enumerate(lasting, 1):
            if clearest := self._outlined(each, boxes):
                rough = [replace(x, presence=_PRESENCE) for x in each.detections]
                detections = [clearest if x.frame == clearest.frame else x for x in rough]
                found.append(replace(each, detections=detections, votes=np.zeros(0)))
            progress("Outlining what moves", done, len(lasting))
        return found

    def _link(self, frame: int, boxes: np.ndarray) -> None:
        clip = self._footage.clip
        colors = color_shares(clip.images[frame], boxes) if len(boxes) else np.zeros((0, 0))
        embeddings = np.pad(4 * np.sqrt(colors), ((0, 0), (FEATURE_DIM, 0)))
        detections = [
            Detection(frame, clip.times[frame], box, 1.0, own, embedding, own.copy)
            for box, own, embedding in zip(boxes, colors, embeddings, strict=True)
        ]
        self._linker.link(clip.times[frame], detections, np.ones((len(boxes), 1)))

    def _outlined(
        self, tracklet: Tracklet, known: dict[int, dict[Tracklet, np.ndarray]]
    ) -> Detection | None:
        """Its most typical detection with a mask, if SAM 2 finds a thing of its own there."""
        footage, found = self._footage, tracklet.detections
        typical = sorted(found, key=lambda each: sizes(each.box))[2 * len(found) // 3]
        view = footage.view(typical.frame, footage.window(typical.box))
        patch = view.model.prompt(view, Prompt.of_box(typical.box)).patch.without_specks()
        after = self._keyframes[self._keyframes.index(typical.frame) + 1]
        moves = moving_pixels(footage.pixels(typical.frame), footage.pixels(after))
        is_known = any(share_inside(patch.box, x) > 0.7 for x in known[typical.frame].values())
        if is_known or patch.stability < 0.75 or iou(patch.box, typical.box) < 0.3:
            return None
        if moves is None or patch.shared_area(Patch.of_mask(moves)) < 0.5 * patch.area:
            return None
        return replace(typical, box=patch.box, mask=lambda: patch)


def _by_frame(
    tracklets: Sequence[Tracklet], keyframes: list[int]
) -> dict[int, dict[Tracklet, np.ndarray]]:
    """The boxes in each keyframe, and in the one before and after each detection."""
    boxes: dict[int, dict[Tracklet, np.ndarray]] = defaultdict(dict)
    for each in tracklets:
        positions = np.searchsorted(keyframes, [found.frame for found in each.detections])
        near = np.unique((positions[:, None] + [-1, 0, 1]).clip(0, len(keyframes) - 1))
        frames = [keyframes[position] for position in near]
        for frame, box in zip(frames, each.boxes_at(frames), strict=True):
            boxes[frame][each] = box
    return boxes
