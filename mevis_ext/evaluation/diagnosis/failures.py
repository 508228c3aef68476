"""Why a sentence lost points: the kind of failure, and the stage to blame."""

from collections.abc import Sequence

import numpy as np
import torch

from mevis_ext.evaluation.protocols.scoring import FrameScore, SentenceScore
from mevis_ext.structures import Tracks
from mevis_ext.visualization.report import GOOD_ENOUGH, Diagnosis

_MUCH = 0.3  # A share of the predicted or the true pixels that is more than a poor outline's.


def verdict_on(
    score: SentenceScore,
    frames: Sequence[FrameScore],
    predicted: np.ndarray,
    targets: Sequence[np.ndarray],
    others: np.ndarray,
) -> Diagnosis:
    """
    Args:
        predicted: bool [T, h, w], small, on some of the frames.
        targets: The same for each object that the sentence names.
        others: The same for all other annotated objects, together.
    """
    if (score.j + score.f) / 2 >= GOOD_ENOUGH:
        return "good"
    if not score.true:
        return "false alarm" if score.predicted else "missed target"
    if not score.predicted:
        return "missed target"
    in_absence = sum(frame.predicted for frame in frames if not frame.true) / score.predicted
    if (
        score.shared < (1 - in_absence) * score.predicted * _MUCH
        or _share(others, predicted) > _MUCH
    ):
        return "wrong object"
    unseen = sum(frame.true > 0 and not frame.predicted for frame in frames)
    invented = sum(frame.predicted > 0 and not frame.true for frame in frames)
    lost = sum(1 - frame.j for frame in frames)
    if max(unseen, invented) > lost / 2:
        return "missed target" if unseen >= invented else "false alarm"
    if any(target.any() and _share(predicted, target) < _MUCH for target in targets):
        return "missed target"
    return "poor outline"


def _share(part: np.ndarray, whole: np.ndarray) -> float:
    return float(np.count_nonzero(part & whole) / (np.count_nonzero(whole) or 1))


class TrackChoices:
    """How well choices among a video's tracks fit a target, by their masks or else their boxes."""

    def __init__(self, tracks: Tracks, frames: Sequence[int], size: tuple[int, int]) -> None:
        self._by_boxes = tracks.masks is None
        shapes = np.zeros((len(tracks), len(frames), *size), bool)
        for column, frame in enumerate(frames if len(tracks) else ()):
            shapes[:, column] = _shapes(tracks, frame, size)
        self._shapes = shapes

    def regret(self, chosen: Sequence[int], targets: Sequence[np.ndarray]) -> float:
        """How much more J the best choice of tracks gives than the chosen rows.

        Args:
            targets: bool [T, h, w] for each true object, on the frames given at the start.
        """
        true = np.zeros(self._shapes.shape[1:], bool)
        for target in targets:
            true |= np.stack([_filled_box(mask) for mask in target]) if self._by_boxes else target
        # Only tracks that touch the target can help. They are added while they do.
        candidates = [shape for shape in self._shapes if (shape & true).any()]
        union = np.zeros_like(true)
        best = _mean_j(union, true)
        while candidates:
            gains = [_mean_j(union | shape, true) for shape in candidates]
            if max(gains) <= best:
                break
            best = max(gains)
            union |= candidates.pop(gains.index(best))
        return max(best - _mean_j(self._shapes[list(chosen)].any(axis=0), true), 0.0)


def _shapes(tracks: Tracks, frame: int, size: tuple[int, int]) -> np.ndarray:
    """Returns: bool [N, h, w]."""
    is_present = (tracks.presence[:, frame] > 0).cpu().numpy()[:, None, None]
    if tracks.masks is not None:
        logits = tracks.masks.get(frame, tracks.ids.tolist())[None]
        resized = torch.nn.functional.interpolate(logits, size, mode="bilinear")
        return (resized[0] > 0).numpy() & is_present
    x0, y0, x1, y1 = tracks.boxes[:, frame].detach().float().cpu().numpy().T[..., None, None]
    ys, xs = (np.arange(size[0])[:, None] + 0.5) / size[0], (np.arange(size[1]) + 0.5) / size[1]
    return (xs >= x0) & (xs < x1) & (ys >= y0) & (ys < y1) & is_present


def _filled_box(mask: np.ndarray) -> np.ndarray:
    rows, columns = (
        np.logical_or.accumulate(filled) & np.logical_or.accumulate(filled[::-1])[::-1]
        for filled in (mask.any(axis=1), mask.any(axis=0))
    )
    return rows[:, None] & columns


def _mean_j(predicted: np.ndarray, true: np.ndarray) -> float:
    counts = [
        (np.count_nonzero(shared), np.count_nonzero(union))
        for shared, union in zip(predicted & true, predicted | true, strict=True)
    ]
    return sum(shared / union if union else 1.0 for shared, union in counts) / len(counts)
