"""The tracks of one kind of part, on each of some owners, for as long as those are in view."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np
import torch

from mevis_ext.common.progress import StageProgress, begin_stage
from mevis_ext.language.parts import Part
from mevis_ext.language.vocabulary import GROUPS
from mevis_ext.modeling.part_ids import SLOTS, PartId
from mevis_ext.modeling.proposals.parts import CLEAR, FAINT, PartDetection, PartDetector
from mevis_ext.modeling.trackers.parts.follower import Follower
from mevis_ext.modeling.trackers.parts.owners import Owners
from mevis_ext.structures import Clip, Timeline, Tracks


def find_parts(
    detector: PartDetector,
    clip: Clip,
    tracks: Tracks,
    asked: Collection[int],
    part: Part,
    fps: float,
    progress: StageProgress,
) -> Tracks | None:
    """No owner's parts depend on which others are asked about.

    Args:
        asked: The ids of some tracks of one family, such as people or vehicles, and NOBODY.
        fps: Of the keyframes.
    """
    families = dict(zip(tracks.ids.tolist(), map(_family, tracks.labels or ()), strict=True))
    own = {families.get(each, part.owner.name.lower()) for each in asked}
    kin = tracks[[row for row, each in enumerate(families.values()) if each in own]]
    owners, keyframes = Owners(kin), clip.keyframes(fps)
    followers = {each: Follower(detector, part, owners, each, clip.times) for each in sorted(asked)}
    advance = begin_stage(progress, len(keyframes), "Looking at close-ups")
    frames: dict[int, np.ndarray] = {}
    before: set[int] = set()
    for start, end in pairwise([-1, *keyframes]):
        now = followers.keys() & owners.in_view(end)
        if now or before:
            wanted = range(max(start, 0), end + 1)
            frames = {x: frames[x] if x in frames else clip.original(x) for x in wanted}
        for owner in now:
            followers[owner].detect(frames, end)
        for owner in now | before if end - start > 1 else ():
            followers[owner].fill(frames, start, end)
        before = now
        advance(1)
    found = [
        _track(kin, part, owner, slot, seen, follower.is_full)
        for owner, follower in followers.items()
        for slot, seen in follower.parts().items()
    ]
    return Tracks.cat(found) if found else None


def _family(label: str) -> str:
    return next((name for name, labels in GROUPS.items() if label in labels), label)


def _track(
    video: Tracks, part: Part, owner: int, slot: int, seen: dict[int, PartDetection], is_full: bool
) -> Tracks:
    frames, times = np.array(list(seen)), video.times
    boxes = np.stack([each.box for each in seen.values()])
    presence = np.interp(
        [each.evidence for each in seen.values()], [FAINT, 2 * CLEAR - FAINT], [0.5, 1]
    )
    limit = f"only {SLOTS} parts of a kind are followed on one owner, and there are more"
    return Tracks(
        image_size=video.image_size,
        times=times,
        camera=video.camera,
        ids=torch.tensor([int(PartId(part, owner, slot))]),
        boxes=Timeline.of_rows(times, [(frames, boxes)], [4], holds=True),
        presence=Timeline.of_rows(times, [(frames, presence)]),
        embeddings=Timeline.of(times, video[:0].embeddings).zeros(1),
        labels=[part.name],
        fields={"outline": torch.tensor([part.outline]), "limit": [limit if is_full else None]},
    )
