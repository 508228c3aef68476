"""What the model answers for one video."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch

from mevis_ext.common.usage import total_usage
from mevis_ext.modeling.stages import Renderer, Selection
from mevis_ext.structures import Clip, Tracks


@dataclass(frozen=True, eq=False)
class FrameMasks:
    """One frame's masks, bool [H, W] at the original size. Treat them as read-only.

    Attributes:
        objects: By row of the tracks, for every track that some sentence chose.
        sentences: For each sentence, the union of its objects.
    """

    objects: dict[int, np.ndarray]
    sentences: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class VideoPrediction:
    """The tracks and each sentence's choice. Masks are drawn only as `frames` is read."""

    clip: Clip
    tracks: Tracks
    selections: Sequence[Selection]
    renderer: Renderer

    @property
    def usage(self) -> dict[str, int]:
        """The sums of the selections' own."""
        return total_usage(each.usage for each in self.selections)

    @torch.no_grad()
    def frames(self) -> Iterator[FrameMasks]:
        """Draws each chosen track once, however many sentences chose it."""
        rows = sorted({row for selection in self.selections for row in selection.chosen})
        empty = np.zeros(self.clip.size, bool)
        if not rows:
            for _ in range(len(self.clip)):
                yield FrameMasks({}, [empty] * len(self.selections))
            return
        for masks in self.renderer.render(self.clip, self.tracks[rows]):
            objects = dict(zip(rows, masks.cpu().numpy(), strict=True))
            unions = {
                chosen: reduce(np.logical_or, (objects[row] for row in chosen)) if chosen else empty
                for chosen in {selection.chosen for selection in self.selections}
            }
            yield FrameMasks(objects, [unions[selection.chosen] for selection in self.selections])
