"""From boxes in one frame to tracks, by SAM 2."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from mevis_ext.common.progress import Progress
from mevis_ext.modeling.encoders.sam2 import Prompt
from mevis_ext.modeling.propagation import trail
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.trackers.detector import MASK_SIZE
from mevis_ext.structures import MaskStore, Timeline, Tracks
from mevis_ext.structures.boxes import WHOLE
from mevis_ext.structures.patch import Patch

_PRESENCE = 0.7  # Where it was followed to. It is 1 where it was found.


@dataclass(eq=False)
class Followed:
    """One object, from its frame `anchor` both ways. By keyframe, the box where it is in view."""

    id: int
    anchor: int
    boxes: dict[int, np.ndarray] = field(default_factory=dict)
    masks: MaskStore = field(default_factory=lambda: MaskStore(MASK_SIZE))

    def add(self, frame: int, patch: Patch) -> None:
        self.boxes[frame] = patch.box
        self.masks.put(frame, [self.id], torch.from_numpy(patch.within(WHOLE, MASK_SIZE))[None])

    def to_track(self, video: Tracks, keyframes: Sequence[int]) -> Tracks:
        """Args: video: any tracks of the same frames."""
        frames, seen = np.arange(len(video.times)), sorted(self.boxes)
        edges = np.stack([self.boxes[frame] for frame in seen]).T
        boxes = np.stack([np.interp(frames, seen, edge) for edge in edges], axis=1)
        is_seen = np.interp(frames, keyframes, np.isin(keyframes, seen)) >= 0.5
        presence = np.where(frames == self.anchor, 1, _PRESENCE * is_seen)
        return Tracks(
            image_size=video.image_size,
            times=video.times,
            camera=video.camera,
            ids=torch.tensor([self.id]),
            boxes=torch.from_numpy(boxes).float()[None],
            presence=torch.from_numpy(presence).float()[None],
            embeddings=Timeline.of(video.times, video[:0].embeddings).zeros(1),
            masks=self.masks,
            fields={"observed": torch.from_numpy(np.isin(frames, seen))[None]},
        )


def follow(
    footage: Footage,
    keyframes: Sequence[int],
    anchor: int,
    boxes: dict[int, np.ndarray],
    max_gap: float,
    progress: Progress,
) -> list[Followed]:
    """
    Args:
        boxes: By id, [4] in the keyframe `anchor`.
        max_gap: An object that is unseen for so many seconds is given up.
    """
    times, starts = footage.clip.times, {}
    for track_id, box in boxes.items():
        each, view = Followed(track_id, anchor), footage.view(anchor, footage.tile(box))
        segment = view.model.prompt(view, Prompt.of_box(box)).without_specks()
        each.add(anchor, segment.patch)
        each.boxes[anchor] = box  # The mask may be empty.
        starts[each] = trail.Trail.start(segment, anchor)
    position = keyframes.index(anchor)
    for way in (keyframes[position + 1 :], keyframes[:position][::-1]):
        trails = dict(starts)
        for frame in way:
            steps = [trail.follow(footage, each, frame, footage.tile) for each in trails.values()]
            for each, own in zip(list(trails), trail.run_together(footage.sam, steps), strict=True):
                trails[each] = own
                if not own.is_lost:
                    each.add(frame, own.patch)
                elif abs(times[frame] - times[own.frame]) > max_gap:
                    del trails[each]
            progress(1)
    return list(starts)
