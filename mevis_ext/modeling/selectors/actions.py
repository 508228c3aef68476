"""What a track does on the spot, from how its appearance changes."""

import torch
from torch import Tensor, nn

from mevis_ext.modeling.motion.features import time_windows
from mevis_ext.structures import Tracks

_TIME_SCALES = (1, 2)


class ActionEncoder(nn.Module):
    """Compares each frame with the track's mean, and not with the frame before it. So a few
    spread frames in training say the same as all of them in inference.
    """

    def __init__(self, embedding_dim: int, width: int) -> None:
        super().__init__()
        self.appearance = nn.Sequential(
            nn.LayerNorm(embedding_dim), nn.Linear(embedding_dim, width)
        )
        self.frame = nn.Sequential(nn.Linear(3 * width, width), nn.GELU())
        self.output = nn.Linear(sum(_TIME_SCALES) * width, width)
        nn.init.zeros_(self.output.weight)

    def forward(self, tracks: Tracks) -> Tensor:
        """Returns: [N, width]."""
        weights = time_windows(tracks, _TIME_SCALES) * tracks.presence[:, None]
        weights = weights / weights.sum(2, keepdim=True).clamp(min=1e-9)  # [N, windows, T]
        frames = self.appearance(tracks.embeddings.float())
        change = 4 * (frames - weights[:, :1] @ frames)
        return self.output(
            (weights @ self.frame(torch.cat([frames, change, change.abs()], 2))).flatten(1)
        )
