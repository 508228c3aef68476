"""From masks in one frame to tracks, by SAM 2."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
import torch

from mevis_ext.common.progress import Progress
from mevis_ext.modeling.encoders.sam2 import Frame, History, Prompt, Sam2
from mevis_ext.structures import Clip, MaskStore, Timeline, Tracks
from mevis_ext.structures.boxes import box_of

_MASK_SIZE = (256, 256)
_PRESENCE = 0.7  # Where it was followed to. It is 1 where it was found.


@dataclass(eq=False)
class Followed:
    """One object, from its frame `anchor` both ways. By keyframe, the box where it is in view."""

    id: int
    anchor: int
    boxes: dict[int, np.ndarray] = field(default_factory=dict)
    masks: MaskStore = field(default_factory=lambda: MaskStore(_MASK_SIZE))

    def add(self, frame: int, logits: np.ndarray) -> None:
        resized = cv2.resize(logits, _MASK_SIZE, interpolation=cv2.INTER_LINEAR)
        self.boxes[frame] = box_of(logits > 0)
        self.masks.put(frame, [self.id], torch.from_numpy(resized)[None])

    def mask(self, frame: int, size: Sequence[int]) -> np.ndarray:
        return cv2.resize(self.masks.get(frame, [self.id])[0].numpy(), tuple(size[::-1])) > 0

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
    sam: Sam2,
    clip: Clip,
    keyframes: Sequence[int],
    anchor: int,
    masks: dict[int, np.ndarray],
    max_gap: float,
    progress: Progress,
) -> list[Followed]:
    """
    Args:
        masks: By id, bool [h, w] in the keyframe `anchor`.
        max_gap: An object that is unseen for so many seconds is given up.
    """
    frame, starts = Frame(sam, clip.images[anchor]), {}
    for track_id, mask in masks.items():
        each = Followed(track_id, anchor)
        each.add(anchor, mask.astype(np.float32) * 20 - 10)
        starts[each] = History(sam.prompt(frame, Prompt(mask=torch.from_numpy(mask))))
    position = keyframes.index(anchor)
    for way in (keyframes[position + 1 :], keyframes[:position][::-1]):
        histories, seen_at = dict(starts), dict.fromkeys(starts, clip.times[anchor])
        for index in way:
            if histories:
                found = sam.propagate(Frame(sam, clip.images[index]), list(histories.values()))
                for each, segment in zip(list(histories), found, strict=True):
                    histories[each] = histories[each].then(segment)
                    if segment.box.any():
                        each.add(index, segment.logits)
                        seen_at[each] = clip.times[index]
                    elif abs(clip.times[index] - seen_at[each]) > max_gap:
                        del histories[each]
            progress(1)
    return list(starts)
