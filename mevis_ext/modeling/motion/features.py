"""Summing up tracks of any length and frame rate in a fixed number of values."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mevis_ext.modeling.motion.compensation import steady_path
from mevis_ext.structures import Tracks

FEATURES_PER_WINDOW = 11
PLACE_FEATURES = 4


def time_windows(tracks: Tracks, time_scales: Sequence[int]) -> Tensor:
    """Returns: [sum(time_scales), T], how much each frame counts in each window."""
    times = tracks.times - tracks.times[0]
    shares = times / times[-1].clamp(min=1e-3)
    middles = times.new_tensor([(i + 0.5) / scale for scale in time_scales for i in range(scale)])
    widths = times.new_tensor([0.4 / scale for scale in time_scales for _ in range(scale)])
    # The floor lets a window that holds one frame or none lean on the frames around it.
    return torch.exp(-0.5 * ((shares - middles[:, None]) / widths[:, None]) ** 2) + 1e-3


def trajectory_features(tracks: Tracks, time_scales: Sequence[int]) -> Tensor:
    """Each track's motion in overlapping windows of time: one for scale 1, two for scale 2, ...

    A line is fitted in each window, so the values are per second, and come out nearly the same
    from a few spread frames as from all of them.

    Returns:
        [N, sum(time_scales) * FEATURES_PER_WINDOW].
    """
    centres, sizes = steady_path(tracks)
    times = tracks.times - tracks.times[0]
    span, nearness = times[-1].clamp(min=1e-3), time_windows(tracks, time_scales)
    weights = nearness * tracks.presence[:, None]  # [N, windows, T]
    presence = weights.sum(2) / nearness.sum(1)
    weights = weights / weights.sum(2, keepdim=True).clamp(min=1e-9)

    offsets = times - (weights @ times)[..., None]
    spread = (weights * offsets**2).sum(2, keepdim=True) + 1e-5 * span**2
    rates = (weights * offsets) @ torch.cat([centres, sizes.log()[..., None]], dim=2) / spread
    velocity, growth = rates[..., :2], rates[..., 2:]
    relative = velocity / (weights @ sizes[..., None]).clamp(min=1e-3)
    # Against the first window of the finest scale, so that turning back shows as a sign.
    start = relative[:, -time_scales[-1], None]
    motion = [
        4 * velocity,
        4 * velocity.norm(dim=2, keepdim=True),
        relative,
        relative.norm(dim=2, keepdim=True),
        (relative * start).sum(2, keepdim=True),
        growth,
    ]
    places = weights @ (tracks.boxes[..., :2] + tracks.boxes[..., 2:] - 1)
    return torch.cat([torch.cat(motion, 2).asinh(), places / 2, presence[..., None]], 2).flatten(1)


def appearance_features(tracks: Tracks) -> tuple[Tensor, Tensor]:
    """Returns: the mean embeddings [N, D]; and [N, PLACE_FEATURES]: x, y, size, presence."""
    weights = (tracks.presence / tracks.presence.sum(1, keepdim=True).clamp(min=1e-6))[:, None]
    boxes = (weights @ tracks.boxes)[:, 0]
    size = (boxes[:, 2:] - boxes[:, :2]).clamp(min=0).prod(1, keepdim=True).sqrt()
    place = [boxes[:, :2] + boxes[:, 2:] - 1, 2 * size, tracks.presence.mean(1, keepdim=True)]
    return (weights @ tracks.embeddings.float())[:, 0], torch.cat(place, dim=1)
