"""Where tracks go, once the camera's motion is taken out."""

import torch
from torch import Tensor

from mevis_ext.structures import Tracks

_MIN_SIZE = 0.01


def steady_path(tracks: Tracks) -> tuple[Tensor, Tensor]:
    """The boxes as a camera that kept the first frame's view would see them.

    Both results are in frame heights, so that x and y compare.

    Returns:
        The centres [N, T, 2], and the sizes [N, T]: the root of each box's area.
    """
    height, width = tracks.image_size
    boxes = tracks.boxes.float()
    to_first = _to_first_view(tracks.camera).to(boxes)
    centres = (boxes[..., :2] + boxes[..., 2:]) / 2
    centres = (to_first[:, :, :2] * centres[:, :, None]).sum(-1) + to_first[:, :, 2]
    zoom = to_first[:, 0, 0] * to_first[:, 1, 1] - to_first[:, 0, 1] * to_first[:, 1, 0]
    areas = (boxes[..., 2:] - boxes[..., :2]).clamp(min=0).prod(-1) * zoom.abs() * width / height
    return centres * centres.new_tensor([width / height, 1]), areas.sqrt().clamp(min=_MIN_SIZE)


def _to_first_view(camera: Tensor) -> Tensor:
    """Returns: [T, 2, 3], the maps from each frame to the first."""
    steps = torch.eye(3, dtype=torch.float64).repeat(len(camera), 1, 1)
    steps[:, :2] = camera.cpu()
    back = torch.linalg.pinv(steps)
    for frame in range(1, len(back)):
        back[frame] = back[frame - 1] @ back[frame]
    return back[:, :2]
