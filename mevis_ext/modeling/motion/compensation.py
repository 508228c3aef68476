"""Taking the camera's motion out. A map is [..., 2, 3], as a row of `Tracks.camera`."""

import numpy as np
from torch import Tensor

from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import centres

_MIN_SIZE = 0.01


def warp(maps: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where background points [..., 2] go."""
    return (maps[..., :2] * points[..., None, :]).sum(-1) + maps[..., 2]


def zoom(maps: np.ndarray) -> np.ndarray:
    """How many times longer the background's lengths become."""
    return np.sqrt(np.abs(np.linalg.det(maps[..., :2])))


def accumulate(camera: np.ndarray) -> np.ndarray:
    """Returns: [T, 3, 3], the maps from the view before the first step to that after each."""
    maps = np.tile(np.eye(3), (len(camera), 1, 1))
    maps[:, :2] = camera
    for frame in range(1, len(maps)):
        maps[frame] = maps[frame] @ maps[frame - 1]
    return maps


def steady_path(tracks: Tracks) -> tuple[Tensor, Tensor]:
    """The boxes as a camera that kept the first frame's view would see them.

    Both results are in frame heights, so that x and y compare.

    Returns:
        The centres [N, T, 2], and the sizes [N, T]: the root of each box's area.
    """
    height, width = tracks.image_size
    boxes = tracks.boxes.detach().double().cpu().numpy()
    to_first = np.linalg.pinv(accumulate(tracks.camera.float().cpu().numpy()))[:, :2]
    path = warp(to_first, centres(boxes)) * [width / height, 1]
    areas = (boxes[..., 2:] - boxes[..., :2]).clip(min=0).prod(-1) * width / height
    sizes = (np.sqrt(areas) * zoom(to_first)).clip(min=_MIN_SIZE)
    like = tracks.boxes.float()
    return like.new_tensor(path), like.new_tensor(sizes)
