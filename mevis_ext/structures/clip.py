"""A video as the model sees it in inference."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from torch import Tensor

from mevis_ext.common.cache import digest
from mevis_ext.structures.limits import check_frames

_NESTED_FPS = 4  # Below it, keyframes are among those of twice the rate, which stages then share.


@dataclass(frozen=True)
class Clip:
    """
    Attributes:
        images: T frames, uint8 RGB [3, h, w] on the CPU, at the config's test size. They are
            decoded when asked for and never kept. Reading forwards is cheap; in a video file,
            each step backwards may cost a seek. If the sequence has the methods `original` and
            `retain`, they serve the clip's.
        times: [T], in seconds, rising.
        size: The original height and width, which masks come back in.
        digest: Returns a hash of the frames' content, for the caches.
        earlier_times: Of the frames before an excerpt. They are negative.
    """

    images: Sequence[Tensor]
    times: Sequence[float]
    size: tuple[int, int]
    digest: Callable[[], str]
    earlier_times: Sequence[float] = ()

    def __post_init__(self) -> None:
        check_frames(len(self.times))

    def __len__(self) -> int:
        return len(self.images)

    def fingerprint(self) -> str:
        """Names all of it. The first frame stands for how a mapper has scaled or changed them."""
        times = [round(time, 4) for time in (*self.earlier_times, *self.times)]
        return digest(self.digest(), times, self.size, self.images[0].numpy())

    def keyframes(self, fps: float) -> list[int]:
        """The first frame, the last, and about `fps` a second between them. 0 takes every frame.

        An excerpt has the keyframes of its video, so that what is cached of them serves both.
        """
        chosen, first = _due([*self.earlier_times, *self.times], fps), len(self.earlier_times)
        return sorted({0, len(self) - 1, *(frame - first for frame in chosen if frame > first)})

    def pixels(self, frame: int) -> np.ndarray:
        """Returns: uint8 RGB [h, w, 3]."""
        return self.images[frame].permute(1, 2, 0).contiguous().numpy()

    def original(self, frame: int) -> np.ndarray:
        """
        Returns:
            uint8 RGB [H, W, 3], not to be changed: the frame at its own full size, or `pixels`
            if `images` know of no other.
        """
        original: np.ndarray = getattr(self.images, "original", self.pixels)(frame)
        return original

    def retain(self, frames: Iterable[int]) -> None:
        """Says, before they are first read, that these frames will be read again out of order."""
        if hasattr(self.images, "retain"):
            self.images.retain(frames)


def _due(times: Sequence[float], fps: float) -> list[int]:
    frames = _due(times, 2 * fps) if 0 < fps < _NESTED_FPS else range(len(times))
    chosen = [0]
    for before, frame in pairwise(frames):
        # It is due if the next frame, coming after as long a step, would be further from due.
        step = times[frame] - times[before]
        if not fps or times[frame] - times[chosen[-1]] + step / 2 > 1.001 / fps:
            chosen.append(frame)
    return chosen
