"""A video as the model sees it in inference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor


@dataclass(frozen=True)
class Clip:
    """
    Attributes:
        images: T frames, uint8 RGB [3, h, w] on the CPU, at the config's test size. They are
            decoded when asked for and never kept. Reading forwards is cheap; in a video file,
            each step backwards may cost a seek.
        times: [T], in seconds, rising.
        size: The original height and width, which masks come back in.
        digest: Returns a hash of the frames' content, for the track cache.
    """

    images: Sequence[Tensor]
    times: Sequence[float]
    size: tuple[int, int]
    digest: Callable[[], str]

    def __len__(self) -> int:
        return len(self.images)

    def pixels(self, frame: int) -> np.ndarray:
        """Returns: uint8 RGB [h, w, 3]."""
        return self.images[frame].permute(1, 2, 0).contiguous().numpy()
