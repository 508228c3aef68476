"""How far a track can be trusted: when it is really there, and whether it follows one object."""

from collections.abc import Iterable

import numpy as np

from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import iou, is_cut_off, share_inside, sizes

_SEEN = 0.3  # The presence from which a track is in view.
_BRIDGED_SECONDS = 0.7  # Between detections further apart, a box is only a guess.
# A fragment lasts less than both of these: seconds, and a share of the video.
_BRIEF_SECONDS, _BRIEF_SHARE = 1.0, 0.2
_DUPLICATE_IOU = 0.7
_MOSTLY = 0.8  # Of a track's frames.
_JUMP = 1.5  # The ratio of a box's sizes in two frames in a row.
_OVERLAP = 0.5  # Of the smaller of two boxes.


def in_view(tracks: Tracks) -> np.ndarray:
    """Returns: bool [N, T]."""
    presence, times = tracks.presence.numpy(), tracks.times.numpy()
    seen = (presence > 0) & (presence >= np.minimum(_SEEN, presence.max(1, keepdims=True)))
    for row in range(len(tracks)) if tracks.has("observed") else ():
        found = tracks.frames_of(row, "observed").numpy()
        for gap in np.flatnonzero(np.diff(times[found]) > _BRIDGED_SECONDS):
            seen[row, found[gap] + 1 : found[gap + 1]] = False
    return seen


def is_fragment(tracks: Tracks, row: int, others: Iterable[int]) -> bool:
    """Whether it is very brief, or duplicates one of the rows `others`."""
    frames, times = np.flatnonzero(in_view(tracks[row])), tracks.times.numpy()
    share = len(frames) / len(times)
    if not len(frames) or (share < _BRIEF_SHARE and share * np.ptp(times) < _BRIEF_SECONDS):
        return True
    own, theirs, is_there = _beside(tracks, row, list(others), frames)
    return bool((((iou(own, theirs) > _DUPLICATE_IOU) & is_there).mean(1) > _MOSTLY).any())


def is_in_doubt(tracks: Tracks, row: int) -> bool:
    """Whether it may be on several objects: it has gaps, jumps in size, or covers look-alikes."""
    frames, labels = np.flatnonzero(in_view(tracks[row])), tracks.labels or [""] * len(tracks)
    if len(frames) < _MOSTLY * (np.ptp(frames) + 1):
        return True
    kin = [other for other, label in enumerate(labels) if label == labels[row] and other != row]
    own, theirs, is_there = _beside(tracks, row, kin, frames)
    steps, is_whole = np.abs(np.diff(np.log(sizes(own)))), ~is_cut_off(own)
    overlaps = np.maximum(share_inside(own, theirs), share_inside(theirs, own)) > _OVERLAP
    is_alone = ~(overlaps & is_there).any(0)
    return bool((steps > np.log(_JUMP))[is_whole[1:] & is_whole[:-1]].any()) or (
        is_alone.mean() < _MOSTLY
    )


def _beside(
    tracks: Tracks, row: int, others: list[int], frames: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns: its boxes [F, 4], the others' [K, F, 4], and bool [K, F] where those are present."""
    rows = np.array([row, *others])[:, None]
    boxes, presence = (tracks.at(name, rows, frames).numpy() for name in ("boxes", "presence"))
    return boxes[0], boxes[1:], presence[1:] >= _SEEN
