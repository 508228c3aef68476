"""The camera's motion from frame to frame. One estimator serves every tracker."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from mevis_ext.modeling.motion.shots import is_cut

LONG_SIDE = 320
_GRID_SIDES = (7, 14)  # The fewest and the most points along a side.
_POINT_SPACING = 14
_MIN_POINTS = 10
_MIN_MATCHES = 7
_MIN_SPREAD = (
    0.03  # Of the frame's area. What is smaller may be one object, and not the background.
)
_MAX_ZOOM = 1.6
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02)
_IDENTITY = np.eye(2, 3, dtype=np.float32)


class CameraEstimator:
    """Fits a shift, turn and zoom to the flow of a grid of points. Most must be background.

    Where frames are too far apart for flow, it matches SIFT features.

    Attributes:
        is_sound, cuts: For the frames so far, as `Tracks.camera_is_sound` and `Tracks.cuts`.
    """

    def __init__(self) -> None:
        self.is_sound: list[bool] = []
        self.cuts: list[bool] = []
        self._previous: tuple[Tensor, np.ndarray] | None = None

    def marks(self) -> dict[str, Any]:
        """Those two, as arguments of `Tracks`."""
        return {"camera_is_sound": torch.tensor(self.is_sound), "cuts": torch.tensor(self.cuts)}

    def step(self, image: Tensor, boxes: Tensor | None = None) -> Tensor:
        """
        Args:
            image: The next frame, uint8 RGB [3, H, W].
            boxes: [N, 4], objects to look past, as in `Tracks`.

        Returns:
            [2, 3], as a row of `Tracks.camera`. The identity where nothing can be matched.
        """
        current = _small_grey(image)
        last, self._previous = self._previous, (image, current)
        objects = np.zeros((0, 4)) if boxes is None else boxes.detach().float().cpu().numpy()
        motion = _IDENTITY if last is None else _estimate(last[1], current, objects)
        self.is_sound.append(motion is not None)
        # A fast pan changes the picture as much as a cut, but leaves something to match.
        self.cuts.append(motion is None and last is not None and is_cut(last[0], image))
        if motion is None:
            return torch.tensor(_IDENTITY)
        size = np.array(current.shape[::-1], np.float32)
        # From pixels to shares of the width and height.
        return torch.tensor(motion * np.append(size, 1) / size[:, None], dtype=torch.float32)


def estimate_camera(images: Iterable[Tensor]) -> Tensor:
    """Returns: [T, 2, 3], as `Tracks.camera`."""
    estimator = CameraEstimator()
    return torch.stack([estimator.step(image) for image in images])


def _estimate(previous: np.ndarray, current: np.ndarray, boxes: np.ndarray) -> np.ndarray | None:
    """Returns: [2, 3], in pixels."""
    size = np.array(current.shape[::-1], np.float32)
    count = int(np.clip(size.max() // _POINT_SPACING, *_GRID_SIDES))
    ticks = (np.arange(count, dtype=np.float32) + 0.5) / count
    grid = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    grid = grid[_outside(grid, boxes)] * size
    later, earlier = _follow(current, previous, grid)
    if (motion := _fit(earlier, later, size, 1.0, max(_MIN_POINTS, len(grid) // 8))) is not None:
        return motion
    before, after = _match(previous, current)
    kept = _outside(after / size, boxes)
    for first, second, least in (
        (before[kept], after[kept], _MIN_MATCHES),
        (earlier, later, _MIN_POINTS),
    ):
        if (motion := _fit(first, second, size, 4.0, least)) is not None:
            return motion
    return None


def _match(previous: np.ndarray, current: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places [K, 2] in both frames of features that have one clear partner."""
    sift = cv2.SIFT_create(800, contrastThreshold=0.005)  # A panning camera blurs the background.
    (before, first), (after, second) = (sift.detectAndCompute(x, None) for x in (previous, current))
    pairs = []
    if min(len(before), len(after)) >= _MIN_MATCHES:
        for best, next_best in cv2.BFMatcher().knnMatch(first, second, k=2):
            if best.distance < 0.85 * next_best.distance:
                pairs.append([before[best.queryIdx].pt, after[best.trainIdx].pt])
    places = np.array(pairs, np.float32).reshape(-1, 2, 2)
    return places[:, 0], places[:, 1]


def _outside(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Which points are in no box. If too few are, the largest count as background: a bed, say."""
    inside = ((points >= boxes[:, None, :2]) & (points <= boxes[:, None, 2:])).all(-1)
    covered = np.logical_or.accumulate(inside[np.argsort(inside.sum(1))])
    affordable = covered[(~covered).sum(1) >= max(2 * _MIN_POINTS, len(points) // 6)]
    return ~affordable[-1] if len(affordable) else np.ones(len(points), bool)


def _small_grey(image: Tensor) -> np.ndarray:
    green = image[1].cpu().numpy()
    scale = LONG_SIDE / max(green.shape)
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


def _fit(
    before: np.ndarray, after: np.ndarray, size: np.ndarray, tolerance: float, least: int
) -> np.ndarray | None:
    """The motion on which at least `least` points agree, to within `tolerance` pixels."""
    if len(before) < least:
        return None
    motion, agrees = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=tolerance)
    agreeing = np.unique(after[agrees[:, 0] > 0].round(), axis=0)
    if len(agreeing) < least or np.ptp(agreeing, axis=0).prod() < _MIN_SPREAD * size.prod():
        return None
    return motion if 1 / _MAX_ZOOM < np.linalg.norm(motion[0, :2]) < _MAX_ZOOM else None
