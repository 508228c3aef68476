"""The camera's motion from frame to frame. One estimator serves every tracker."""

from collections.abc import Iterable

import cv2
import numpy as np
import torch
from torch import Tensor

_LONG_SIDE = 320
_GRID_SIDES = (7, 14)  # The fewest and the most points along a side.
_POINT_SPACING = 14
_MIN_POINTS = 10
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02)
_IDENTITY = np.eye(2, 3, dtype=np.float32)


class CameraEstimator:
    """Fits a shift, turn and zoom to the flow of a grid of points. Most must be background."""

    def __init__(self) -> None:
        self._previous: np.ndarray | None = None

    def step(self, image: Tensor, boxes: Tensor | None = None) -> Tensor:
        """
        Args:
            image: The next frame, uint8 RGB [3, H, W].
            boxes: [N, 4], objects to look past, as in `Tracks`.

        Returns:
            [2, 3], as a row of `Tracks.camera`. The identity where nothing can be matched.
        """
        current = _small_grey(image)
        previous, self._previous = self._previous, current
        if previous is None:
            return torch.tensor(_IDENTITY)
        size = np.array(current.shape[::-1], np.float32)
        count = int(np.clip(size.max() // _POINT_SPACING, *_GRID_SIDES))
        ticks = (np.arange(count, dtype=np.float32) + 0.5) / count
        grid = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
        if boxes is not None:
            grid = _outside(grid, boxes.detach().float().cpu().numpy())
        motion = _fit(*_follow(current, previous, grid * size)[::-1])
        # From pixels to shares of the width and height.
        return torch.tensor(motion * np.append(size, 1) / size[:, None], dtype=torch.float32)


def estimate_camera(images: Iterable[Tensor]) -> Tensor:
    """Returns: [T, 2, 3], as `Tracks.camera`."""
    estimator = CameraEstimator()
    return torch.stack([estimator.step(image) for image in images])


def _outside(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The points in no box. If too few are, the largest boxes count as background: a bed, say."""
    inside = ((points >= boxes[:, None, :2]) & (points <= boxes[:, None, 2:])).all(-1)
    covered = np.logical_or.accumulate(inside[np.argsort(inside.sum(1))])
    affordable = covered[(~covered).sum(1) >= max(2 * _MIN_POINTS, len(points) // 6)]
    return points[~affordable[-1]] if len(affordable) else points


def _small_grey(image: Tensor) -> np.ndarray:
    green = image[1].cpu().numpy()
    scale = _LONG_SIDE / max(green.shape)
    if scale >= 1:
        return np.ascontiguousarray(green)
    size = [max(1, round(side * scale)) for side in green.shape[::-1]]
    return cv2.resize(green, size, interpolation=cv2.INTER_AREA)


def _follow(
    source: np.ndarray, target: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The points of `source` that can be followed into `target` and back, and where they land."""
    options = {"winSize": (13, 13), "maxLevel": 4, "criteria": _STOP}
    landed, found, _ = cv2.calcOpticalFlowPyrLK(source, target, points, None, **options)
    returned, _, _ = cv2.calcOpticalFlowPyrLK(target, source, landed, None, **options)
    reliable = (found[:, 0] == 1) & (np.linalg.norm(returned - points, axis=1) < 1)
    return points[reliable], landed[reliable]


def _fit(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    if len(before) < _MIN_POINTS:
        return _IDENTITY
    motion, _ = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=1.0)
    return _IDENTITY if motion is None else motion
